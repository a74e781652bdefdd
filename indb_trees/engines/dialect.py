"""Writing SQL: what every database shares, and the pieces that each must supply."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray


class Family(StrEnum):
    """What a column's type means to a tree."""

    NUMBER = "number"
    TIME = "time"
    INTERVAL = "interval"
    BOOLEAN = "boolean"
    TEXT = "text"
    OTHER = "other"
    # In a macro, whose table is not yet known.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    family: Family
    is_integer: bool = False


class Spelling:
    """Names, constants and the plainest expressions."""

    def name(self, *parts: str) -> str:
        return ".".join('"' + part.replace('"', '""') + '"' for part in parts)

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A DOUBLE literal that reads back as exactly `value`. Without an exponent it would be a DECIMAL."""
        digits = repr(float(value))
        if not math.isfinite(value):
            return f"CAST('{digits}' AS DOUBLE)"
        digits = digits if "e" in digits else f"{digits}e0"
        return f"({digits})" if digits.startswith("-") else digits

    def texts(self, values: Iterable[str]) -> str:
        return ", ".join(map(self.text, values))

    def typed(self, types: Mapping[str, str], value: str | None = None) -> str:
        """Select items that cast each column, or `value` in its place, to its SQL type."""
        return ", ".join(f"CAST({value or self.name(n)} AS {kind}) AS {self.name(n)}" for n, kind in types.items())

    def total(self, terms: Sequence[str]) -> str:
        """The sum of `terms`, bracketed in halves so that its depth is logarithmic."""
        if len(terms) <= 1:
            return terms[0] if terms else self.number(0)
        half = len(terms) // 2
        return f"({self.total(terms[:half])} + {self.total(terms[half:])})"

    def greatest(self, terms: Sequence[str]) -> str:
        return f"greatest({', '.join(terms)})" if terms[1:] else terms[0]

    def label(self, text: str, type: str) -> str:
        """A constant of one of DuckDB's types."""
        return f"CAST({self.text(text)} AS {type})"

    def select(self, items: Sequence[str], query: str) -> str:
        """Each item of `query` is worked out once, however often `items` use it."""
        return f"SELECT {', '.join(items)} FROM ({query})"


class Dialect(Spelling, ABC):
    @abstractmethod
    def as_number(self, sql: str, family: Family) -> str:
        """A DOUBLE, NULL for NaN and for text that is no number. Times and intervals count seconds."""

    @abstractmethod
    def parse_seconds(self, sql: str, family: Family) -> str:
        """`as_number` of the time or interval that a text spells, or NULL."""

    @abstractmethod
    def as_text(self, sql: str) -> str:
        """Text without trailing blanks that compares byte by byte, whatever the collation."""

    @abstractmethod
    def as_level(self, sql: str) -> str:
        """`as_text`, also without leading blanks, and with accents composed (NFC)."""

    @abstractmethod
    def as_code(self, sql: str, column: Column) -> str:
        """One text for a number, whatever its type: 3, 3.0 and '3.0' all give '3'."""

    @abstractmethod
    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        """The position of a text in `levels`, from 0, or NULL."""

    @abstractmethod
    def lookup(self, values: Iterable[object], type: str, index: str) -> str:
        """The constant `values[index]`, counted from 0."""

    @abstractmethod
    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        """The constant `bits[index]` as 0 or 1."""

    @abstractmethod
    def pick(self, expressions: Sequence[str], index: str) -> str:
        """The value of `expressions[index]`, counted from 0."""

    @abstractmethod
    def hash(self, *expressions: str) -> str:
        """A 64-bit key that depends on every expression."""

    @abstractmethod
    def uniform(self, key: str, salt: str) -> str:
        """A draw from [0, 1) that `key` and `salt`, both results of `hash`, fix."""

    @abstractmethod
    def unpivot(self, expressions: Sequence[str]) -> tuple[str, str]:
        """Two select items that turn a row into one row per expression: its position and its value."""

    @abstractmethod
    def fail(self, *message: str) -> str:
        """An expression that ends the query with the texts of `message`, joined."""

    @abstractmethod
    def weighted_median(self, values: str, weights: str) -> str:
        """The least of a list of values at which their weights reach half of the total."""
