"""PEP 249's type objects and constructors."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

from duckdb.sqltypes import DuckDBPyType


class TypeObject:
    """Equal to the type code, in a cursor's `description`, of each type of one kind on any engine."""

    def __init__(self, name: str, pattern: str) -> None:
        self._name, self._pattern = name, re.compile(pattern)

    def __eq__(self, code: object) -> bool:
        return code is self or bool(self._pattern.fullmatch(_name_of(code)))

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"indb_trees.{self._name}"


def _name_of(code: object) -> str:
    """A type code is DuckDB's type, PostgreSQL's number of a type, or Spark's name of one."""
    if isinstance(code, DuckDBPyType):
        return code.id
    if isinstance(code, int):
        from psycopg.postgres import types

        # An array's number finds the type of its elements.
        return found.name if (found := types.get(code)) and found.oid == code else ""
    return re.split(r"\W", code)[0] if isinstance(code, str) else ""


def described(columns: Sequence[Any] | None) -> list[Any] | None:
    """A result's description, with names in place of Spark's types, which are equal to no type object."""
    if columns is None:
        return None
    return [(own[0], own[1].simpleString(), *own[2:]) if hasattr(own[1], "simpleString") else own for own in columns]


STRING = TypeObject("STRING", r'varchar|bpchar|"?char"?|text|name|string|enum|uuid|jsonb?|xml')
BINARY = TypeObject("BINARY", "blob|bytea|binary")
NUMBER = TypeObject(
    "NUMBER", r"u?(tiny|small|big|huge)?int(eger|\d)?|float\d?|double|decimal|numeric|bignum|bool(ean)?"
)
DATETIME = TypeObject("DATETIME", "date|time.*|interval")
ROWID = TypeObject("ROWID", "oid|tid")

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
