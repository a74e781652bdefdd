"""Reading a column as a model's input. Training and scoring share this, so that they agree on every value."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family
from indb_trees.model.labels import label_value


class Kind(StrEnum):
    """How a model reads an input."""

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
    """One of the columns or attributes that a model predicts from."""

    name: str
    kind: Kind


def read(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str:
    """Write a column's value as a DOUBLE or a text. It is NULL where the value is missing or `unreadable`."""
    if kind is Kind.TEXT:
        return dialect.as_level(dialect.spelt(sql, column.type))
    if kind is Kind.CODE:
        return dialect.as_code(f"CAST({sql} AS INTEGER)" if column.family is Family.BOOLEAN else sql, column)
    if _is_native(column, kind):
        return dialect.as_number(sql, column.family, column.type)
    if column.family is not Family.TEXT:
        return dialect.cast("NULL", "DOUBLE")
    if kind is Kind.NUMBER:
        return dialect.as_number(dialect.cast(sql, "VARCHAR"), Family.TEXT)
    if kind is Kind.INTERVAL:
        return dialect.as_number(dialect.parse_interval(sql), Family.INTERVAL)
    times = {**{clock.value: dialect.parse_time(sql, clock) for clock in Clock}, "DATE": dialect.parse_far_date(sql)}
    seconds = (dialect.as_number(time, Family.TIME, type) for type, time in times.items())
    return f"coalesce({', '.join(seconds)})"


def read_label(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str:
    """Write a response's value. A class keeps its leading blanks, so that a prediction equals the response."""
    return dialect.as_text(dialect.spelt(sql, column.type)) if kind is Kind.TEXT else read(dialect, sql, column, kind)


def identity(dialect: Dialect, sql: str, column: Column) -> str:
    """Write a value as it is hashed or grouped: the session's collation must not make two texts one."""
    return dialect.bytewise(sql) if column.type == "VARCHAR" else sql


def unreadable(dialect: Dialect, sql: str, column: Column, kind: Kind) -> str | None:
    """Write a condition that holds for a value that is present but not of this kind; None if there can be none."""
    number = Kind.NUMBER if kind is Kind.CODE else kind
    if kind is Kind.TEXT or _is_native(column, number):
        return None
    present = f"lower(trim({dialect.cast(sql, 'VARCHAR')})) NOT IN ('', 'nan', '-nan')"
    return f"CASE WHEN {read(dialect, sql, column, number)} IS NULL THEN {present} END"


def as_level(text: str) -> str:
    """Return what `read` makes of this text for a category of texts."""
    return unicodedata.normalize("NFC", text.strip(" "))


def as_code(text: str) -> str:
    """Return what `read` makes of this text for a category of numbers."""
    number = label_value(text)
    if number is None:
        return text
    return str(int(number)) if isinstance(number, Decimal) and abs(number) < 1e38 else repr(float(number))


def levels_by_code(levels: Collection[str]) -> dict[str, str]:
    """Return the text levels that a number can stand for, by its code. Of '3' and '3.0', the first is 3's."""
    numeric = sorted((level for level in levels if label_value(level) is not None), reverse=True)
    found = {as_code(level): level for level in numeric}
    return found | {code: code for code in found if code in levels}


def absent_as(kind: Kind, absent: str) -> str | float | None:
    """Return what AbsentValue is for an input of this kind: a level, or a number if it spells one."""
    if kind.is_categorical:
        return as_code(absent) if kind is Kind.CODE else absent
    number = label_value(absent)
    return None if number is None else float(number)


def _is_native(column: Column, kind: Kind) -> bool:
    return column.family.value == kind.value or (kind is Kind.NUMBER and column.family is Family.BOOLEAN)
