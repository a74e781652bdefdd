"""Writing SQL that reads the user's values as numbers, times and texts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from indb_trees.engines.base.dialect.spelling import Spelling
from indb_trees.engines.base.dialect.types import Clock, Column, Family

# How a text starts if it has a date, or only a time; and how a time zone follows the time.
_DATED = r"^\s*([-+]?\d{4,}[-/]|[-+]?infinity\s*$)"
_FAR_DATE = r"^\s*[-+]?\d{6,}-[^:]*$"
_TIME_OF_DAY = r"^\s*\d+:[\d:.]+(z|[-+][\d:]+)?\s*$"
_ZONED = r":\d\d(\.\d+)?\s*([-+]|[ac-z]|b[^c])"


class Conversions(Spelling, ABC):
    """The part of a dialect that converts values. No setting of the session may change what its SQL gives."""

    def try_cast(self, sql: str, type: str) -> str:
        """Write a cast that gives NULL where a plain one would fail."""
        return f"TRY_CAST({sql} AS {self.type(type)})"

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Write the condition that a regular expression is found in a text, ignoring case."""

    # To numbers

    @abstractmethod
    def as_number(self, sql: str, family: Family, type: str = "") -> str:
        """Write a value as a DOUBLE: NULL for NaN and for text that is no number, seconds for times and intervals."""

    def plain_value(self, sql: str, type: str, is_level: bool) -> str:
        """Write `as_level` or `as_number` of a column of this type, in a form for people to read."""
        if is_level:
            return self.as_level(sql)
        if type in ("FLOAT", "DOUBLE"):
            return self.as_number(sql, Family.NUMBER)
        if type == "BOOLEAN":
            return self.as_number(sql, Family.BOOLEAN)
        return self.as_number(self.cast(sql, "VARCHAR"), Family.TEXT)

    # To times

    def parse_time(self, sql: str, clock: Clock) -> str:
        """Write the time that a text spells, or NULL. The year comes first, and only an instant has a time zone."""
        text = self.cast(sql, "VARCHAR")
        is_dated = self.matches(text, _DATED)
        has_zone = self.matches(text, _ZONED)
        conditions = {
            Clock.INSTANT: f"{is_dated} AND {has_zone}",
            Clock.LOCAL: f"{is_dated} AND NOT {has_zone} AND NOT {self.matches(text, _FAR_DATE)}",
            Clock.TIME_OF_DAY: self.matches(text, _TIME_OF_DAY),
        }
        return f"CASE WHEN {conditions[clock]} THEN {self.time_from(text, clock)} END"

    def parse_far_date(self, sql: str) -> str:
        """Write the date that a text spells if its year may be beyond any timestamp's, or else NULL."""
        text = self.cast(sql, "VARCHAR")
        return f"CASE WHEN {self.matches(text, _FAR_DATE)} THEN {self.try_cast(text, 'DATE')} END"

    def time_from(self, text: str, clock: Clock) -> str:
        """Write a text that is known to be of this clock as a time, or NULL."""
        return self.try_cast(text, clock)

    @abstractmethod
    def parse_interval(self, sql: str) -> str:
        """Write the interval that a text spells, or NULL."""

    # To texts

    @abstractmethod
    def spelt(self, sql: str, type: str) -> str:
        """Write a value of this type as text. An instant is given in UTC."""

    @abstractmethod
    def bytewise(self, sql: str) -> str:
        """Write a text so that it is compared, grouped and hashed in the same way under any collation."""

    @abstractmethod
    def as_text(self, sql: str) -> str:
        """Write a value as `bytewise` text without trailing blanks."""

    @abstractmethod
    def as_level(self, sql: str) -> str:
        """Write `as_text`, also without leading blanks, and with accents composed (NFC) if the engine can."""

    def spellings(self, level: str) -> set[str]:
        """Return the texts that `as_level` may give for a level."""
        return {level}

    def _numbers_by_spelling(self, levels: Sequence[str]) -> dict[str, int]:
        """Return the position of the level that each spelling stands for. A level always stands for itself."""
        exact = {level: number for number, level in enumerate(levels)}
        return {spelling: number for level, number in exact.items() for spelling in self.spellings(level)} | exact

    def respelt(self, text: str, levels: Collection[str]) -> str:
        """Write a result of `as_level` as one of the `spellings` of the level that it is, if it is among `levels`."""
        return text

    @abstractmethod
    def as_code(self, sql: str, column: Column) -> str:
        """Write one text for a number, whatever its type: 3, 3.0 and '3.0' all give '3'."""
