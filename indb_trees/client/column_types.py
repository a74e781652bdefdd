"""PEP 249's type objects and constructors."""

from __future__ import annotations

import datetime

from indb_trees.engines.opening import type_group


class TypeObject:
    """An object that is equal to the type code, in a cursor's `description`, of each type of one kind on any engine."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __eq__(self, code: object) -> bool:
        return code is self or type_group(code) == self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"indb_trees.{self._name}"


STRING = TypeObject("STRING")
BINARY = TypeObject("BINARY")
NUMBER = TypeObject("NUMBER")
DATETIME = TypeObject("DATETIME")
ROWID = TypeObject("ROWID")

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
