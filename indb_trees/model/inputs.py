"""Reading a column as a model's input. Training and scoring share this, so that they agree on every value."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from indb_trees.engines.dialect import Column, Dialect, Family
from indb_trees.errors import Error, Span, suggestion


class Kind(StrEnum):
    NUMBER = "number"
    TIME = "time"
    INTERVAL = "interval"
    TEXT = "text"
    CODE = "code"  # a category whose levels are numbers

    @property
    def is_categorical(self) -> bool:
        return self in (Kind.TEXT, Kind.CODE)

    @classmethod
    def of(cls, column: Column, categorical: bool) -> Kind:
        if categorical:
            return cls.CODE if column.family is Family.NUMBER else cls.TEXT
        return {Family.TIME: cls.TIME, Family.INTERVAL: cls.INTERVAL}.get(column.family, cls.NUMBER)


@dataclass(frozen=True)
class Input:
    name: str
    kind: Kind


def read(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str:
    """A DOUBLE or a text. It is NULL where the value is missing, and where it is `unreadable`."""
    if kind is Kind.TEXT:
        return dialect.as_level(sql)
    if kind is Kind.CODE:
        return dialect.as_code(f"CAST({sql} AS INTEGER)" if column.family is Family.BOOLEAN else sql, column)
    if column.family is Family.UNKNOWN:
        return dialect.as_number(sql, Family(kind))
    if _is_native(column, kind):
        return dialect.as_number(sql, column.family, column.type)
    if column.family is not Family.TEXT:
        return dialect.cast("NULL", "DOUBLE")
    if kind is Kind.NUMBER:
        return dialect.as_number(dialect.cast(sql, "VARCHAR"), Family.TEXT)
    return dialect.parse_seconds(sql, Family(kind))


def read_label(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str:
    """A class keeps its leading blanks, so that a prediction equals the response that it was learned from."""
    return dialect.as_text(sql) if kind is Kind.TEXT else read(dialect, sql, column, kind)


def identity(dialect: Dialect, sql: str, column: Column) -> str:
    """A value as it is hashed or grouped: the session's collation must not make two texts one."""
    return dialect.bytewise(sql) if column.type == "VARCHAR" else sql


def unreadable(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str | None:
    """A condition that holds for a value that is present but not of this kind; None if there can be none."""
    number = Kind.NUMBER if kind is Kind.CODE else kind
    if kind is Kind.TEXT or _is_native(column, number):
        return None
    present = f"lower(trim({dialect.cast(sql, 'VARCHAR')})) NOT IN ('', 'nan', '-nan')"
    return f"CASE WHEN {read(dialect, sql, column, number)} IS NULL THEN {present} END"


def as_level(text: str) -> str:
    """What `read` makes of this text."""
    return unicodedata.normalize("NFC", text.strip(" "))


def level_spellings(levels: Iterable[str]) -> dict[float, str]:
    """The text levels that a numeric column can stand for, by value."""
    spellings = {}
    for level in sorted(levels, reverse=True):
        with suppress(ValueError):
            spellings[float({"true": "1", "false": "0"}.get(level, level))] = level
    return spellings


def _is_native(column: Column, kind: Kind) -> bool:
    return column.family.value == kind.value or (kind is Kind.NUMBER and column.family is Family.BOOLEAN)


def class_number(labels: Sequence[str], text: str, span: Span) -> int:
    """The class that a user means: by its text, or else by its value, so that 1.0 is 1 and True is true."""
    label = text.rstrip(" ")
    if label not in labels:
        for value in level_spellings([label.lower()]):
            label = level_spellings(labels).get(value, label)
    if label not in labels:
        raise Error(f"The model has no class '{label}'. {suggestion(label, labels)}", span)
    return labels.index(label)
