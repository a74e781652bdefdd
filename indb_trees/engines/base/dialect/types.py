"""Columns and their types, described alike on every engine.

A type has a portable name, in capitals, such as VARCHAR, DOUBLE or HUGEINT. Models store these names, and
`Spelling.type` turns one into an engine's.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Family(StrEnum):
    """What a column's type means to a tree."""

    NUMBER = "number"
    TIME = "time"
    INTERVAL = "interval"
    BOOLEAN = "boolean"
    TEXT = "text"
    OTHER = "other"


class Clock(StrEnum):
    """What the values of a time type count from. Each is named for the type that its text is read as."""

    INSTANT = "TIMESTAMP WITH TIME ZONE"
    LOCAL = "TIMESTAMP"
    TIME_OF_DAY = "TIME"

    @classmethod
    def of(cls, type: str) -> Clock | None:
        """Return the clock of a type, or None if it is no time type."""
        name = type.upper()
        if name.startswith(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ")):
            return cls.INSTANT
        if name.startswith(("TIMESTAMP", "DATE")):
            return cls.LOCAL
        return cls.TIME_OF_DAY if name.startswith("TIME") else None


@dataclass(frozen=True)
class Column:
    """A column of a table or a query."""

    name: str
    # The portable name. A type that has none goes by the engine's name for it, in lower case.
    type: str
    family: Family
    is_integer: bool = False
