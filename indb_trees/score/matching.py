"""Reading a column that is scored as the input that a model was trained on, although their types may differ."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family
from indb_trees.model.inputs import Input, Kind, levels_by_code, read, unreadable
from indb_trees.model.model import Model
from indb_trees.model.times import parsed_time

_NEEDED_TIMES = {
    Clock.INSTANT: "timestamps with a time zone",
    Clock.LOCAL: "dates or timestamps without a time zone",
    Clock.TIME_OF_DAY: "times of day",
}
# How an engine writes a time that Python cannot hold.
_FAR_TIME = re.compile(r"-?infinity$|[-+]?\d{5,}-|\d{4}-.*BC|-\d{4}-|\d+:[\d:.]+[-+]")


class _Reading(NamedTuple):
    """SQL that reads a column as an input."""

    value: str
    # A condition that holds for a value which cannot be the input's, if there can be one; and what is needed instead.
    is_wrong: str | None
    needed: str


def input_value(dialect: Dialect, model: Model, item: Input, sql: str, column: Column, name: str | None = None) -> str:
    """Write one input's value. It ends the query at a value that cannot be one. `name` is SQL for the input's name."""
    reading = _Matcher(dialect, model, item, sql, column).reading()
    if reading.is_wrong is None:
        return reading.value
    holds = dialect.text(" holds '")
    needs = dialect.text(f"', but the model needs {reading.needed}.")
    message = "'The input '", name or dialect.text(item.name), holds, sql, needs
    return dialect.checked(reading.value, reading.is_wrong, *message)


class _Matcher:
    """Chooses how to read one column as one input, from the column's type now and its type in training."""

    def __init__(self, dialect: Dialect, model: Model, item: Input, sql: str, column: Column) -> None:
        self.dialect = dialect
        self.model = model
        self.item = item
        self.sql = sql
        self.column = column
        self.trained_type = model.header.input_type(item.name)

    def reading(self) -> _Reading:
        if self.item.kind is Kind.TEXT:
            return self._level()
        if self.item.kind in (Kind.TIME, Kind.INTERVAL):
            return self._seconds(self.item.kind, Clock.of(self.trained_type))
        if self.item.kind is Kind.CODE:
            return self._code()
        return self._number()

    def _read_as(self, kind: Kind, needed: str) -> _Reading:
        arguments = self.dialect, self.sql, self.column, kind
        return _Reading(read(*arguments), unreadable(*arguments), needed)

    def _number(self) -> _Reading:
        dialect = self.dialect
        plain = self._read_as(Kind.NUMBER, "number values")
        if self.column.family is not Family.TEXT:
            return plain
        if self.trained_type == "BOOLEAN":
            text = f"trim({dialect.cast(self.sql, 'VARCHAR')})"
            truth = dialect.as_number(dialect.try_cast(text, "BOOLEAN"), Family.BOOLEAN)
            return _Reading(f"coalesce({plain.value}, {truth})", f"{truth} IS NULL AND {plain.is_wrong}", plain.needed)
        if self.trained_type == "FLOAT":
            return plain._replace(value=self._as_float(lambda sql: dialect.cast(sql, "DOUBLE"), plain.value))
        return plain

    def _as_float(self, then: Callable[[str], str], otherwise: str) -> str:
        """Write `then` of the nearest FLOAT, if there is one. A FLOAT's text and its DOUBLE have different digits."""
        dialect = self.dialect
        number = read(self.dialect, self.sql, self.column, Kind.NUMBER)
        fits = f"abs({number}) BETWEEN {dialect.number(1e-45)} AND {dialect.number(3.4028235e38)}"
        return f"CASE WHEN {fits} THEN {then(dialect.cast(number, 'FLOAT'))} ELSE {otherwise} END"

    def _code(self) -> _Reading:
        plain = self._read_as(Kind.CODE, "number values")
        if self.trained_type == "FLOAT" and self.column.type in ("DOUBLE", "VARCHAR"):
            narrow = Column(self.column.name, "FLOAT", Family.NUMBER)
            return plain._replace(value=self._as_float(lambda sql: self.dialect.as_code(sql, narrow), plain.value))
        if self.column.is_integer or self.item.name not in self.model.header.whole_number_inputs:
            return plain
        # The library that trained it would drop a fraction, where a rule would see an unknown level.
        number = read(self.dialect, self.sql, self.column, Kind.NUMBER)
        return _Reading(plain.value, f"({plain.is_wrong or 'FALSE'}) OR {number} <> floor({number})", "whole numbers")

    def _seconds(self, kind: Kind, clock: Clock | None) -> _Reading:
        """Read a time or an interval as seconds. `clock` is that of the times in training, if it is known."""
        plain = self._read_as(kind, _NEEDED_TIMES[clock] if clock else f"{kind} values")
        if clock is None:
            return plain
        if self.column.family is Family.TEXT:
            given = {other: self.dialect.parse_time(self.sql, other) for other in Clock}
        else:
            given = {other: self.sql for other in Clock if other is Clock.of(self.column.type)}
        misfits = [self._misfit(value, other, clock) for other, value in given.items() if other is not clock]
        return plain._replace(is_wrong=" OR ".join(filter(None, [plain.is_wrong, *misfits])) or None)

    def _misfit(self, value: str, clock: Clock, needed: Clock) -> str:
        """Write a condition that holds for a time of another clock, unless the session's time zone changes nothing."""
        if Clock.TIME_OF_DAY in (clock, needed):
            return f"{value} IS NOT NULL"
        converted = self.dialect.as_number(self.dialect.cast(value, needed), Family.TIME, needed)
        return f"{converted} <> {self.dialect.as_number(value, Family.TIME, clock)}"

    def _level(self) -> _Reading:
        family = self.column.family
        plain = self._read_as(Kind.TEXT, "text values")
        if self.trained_type == "BOOLEAN":
            return plain if family is Family.BOOLEAN else self._truth()
        if self.trained_type == "UUID" and family is Family.TEXT:
            return plain._replace(value=f"lower({plain.value})")
        was_time = Clock.of(self.trained_type) is not None or self.trained_type.upper().startswith("INTERVAL")
        levels = sorted(self.model.named_levels(self.item.name))
        if not levels:
            return plain
        if self.column.type == "UUID":
            spellings = {level.lower(): level for level in levels}
            return plain._replace(value=f"coalesce({self.dialect.translated(plain.value, spellings)}, {plain.value})")
        if family is Family.TEXT and not was_time:
            return plain._replace(value=self.dialect.respelt(plain.value, levels))
        if was_time or family in (Family.TIME, Family.INTERVAL):
            return self._time_level(levels, was_time)
        return self._number_level(levels)

    def _truth(self) -> _Reading:
        """Read a boolean's level from another type. A file may spell it Yes, T or 1."""
        text = self.dialect.as_code(self.sql, replace(self.column, is_integer=False))
        value = self.dialect.as_text(self.dialect.try_cast(text, "BOOLEAN"))
        return _Reading(value, f"{value} IS NULL AND {text} <> ''", "boolean values")

    def _number_level(self, levels: list[str]) -> _Reading:
        """Read the level that has a number's or a boolean's value, as 3 has that of '3.0'."""
        is_boolean = self.column.family is Family.BOOLEAN
        code = read(self.dialect, self.sql, self.column, Kind.CODE)
        by_code = levels_by_code({level for level in levels if not is_boolean or level.lower() in ("true", "false")})
        if not by_code:
            return _Reading(code, f"{code} IS NOT NULL", "text values")
        return _Reading(f"coalesce({self.dialect.translated(code, by_code)}, {code})", None, "text values")

    def _time_level(self, levels: list[str], was_time: bool) -> _Reading:
        """Read the level that has a time's or an interval's text, or else its value."""
        dialect = self.dialect
        text = read(self.dialect, self.sql, self.column, Kind.TEXT)
        parsed = {level: parsed_time(level) for level in levels}
        times = {level: time for level, time in parsed.items() if time}
        clock = Clock.of(self.trained_type if was_time else self.column.type)
        if clock in (Clock.INSTANT, Clock.LOCAL) and not was_time:
            clock = next((found for _, found in times.values() if found), clock)
        # An interval's text is like that of a time of day.
        written = None if clock is Clock.TIME_OF_DAY else clock
        alike = {level: seconds for level, (seconds, found) in times.items() if found is written}
        by_value = {str(round(seconds * 1e6)): level for level, seconds in alike.items()}
        is_known = [level in alike or bool(_FAR_TIME.match(level)) for level in levels]
        if was_time and not all(is_known):
            # A stored model may have its levels in the style of the session that trained it.
            return _Reading(dialect.as_level(self.sql), None, "text values")
        if not any(is_known):
            return _Reading(text, f"{self.sql} IS NOT NULL", "text values")
        seconds = self._seconds(Kind.TIME if clock else Kind.INTERVAL, clock)
        is_held = f"abs({seconds.value}) < {dialect.number(1e12)}"
        microseconds = dialect.rounded(f"{seconds.value} * 1000000")
        key = dialect.cast(f"CASE WHEN {is_held} THEN {microseconds} END", "VARCHAR")
        is_level = f"{dialect.level_number(text, levels)} IS NOT NULL"
        value = f"CASE WHEN {is_level} THEN {text} ELSE coalesce({dialect.translated(key, by_value)}, {text}) END"
        return seconds._replace(value=value)
