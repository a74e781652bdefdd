"""Spark's types, results and errors, as ours."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.results import Row
from indb_trees.errors import masked

if TYPE_CHECKING:
    import pandas as pd

_INTEGERS = {"tinyint": "TINYINT", "smallint": "SMALLINT", "int": "INTEGER", "bigint": "BIGINT"}
_TYPES = {
    Family.NUMBER: {**_INTEGERS, "float": "FLOAT", "double": "DOUBLE", "void": "DOUBLE"},
    Family.TEXT: dict.fromkeys(["string", "varchar", "char"], "VARCHAR"),
    Family.TIME: {"date": "DATE", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMP WITH TIME ZONE"},
    Family.BOOLEAN: {"boolean": "BOOLEAN"},
}


@dataclass
class Lazy:
    """The rows come to Python only if the user fetches them."""

    frame: DataFrame
    settings: Callable[[], AbstractContextManager[None]]

    def rows(self) -> Iterator[Row]:
        with self.settings():
            return map(tuple, self.frame.toLocalIterator())

    def to_arrow_table(self) -> pyarrow.Table:
        with self.settings():
            return self.frame.toArrow()

    def df(self) -> pd.DataFrame:
        table = self.to_arrow_table()
        fields = (f.with_type(pyarrow.float64()) if pyarrow.types.is_decimal(f.type) else f for f in table.schema)
        frame: pd.DataFrame = table.cast(pyarrow.schema(fields)).to_pandas()
        return frame


def rows_of(table: pyarrow.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def column_of(name: str, type: DataType) -> Column:
    own = type.simpleString()
    word = re.split(r"\W", own)[0]
    for family, names in _TYPES.items():
        if word in names:
            return Column(name, names[word], family, word in _INTEGERS)
    if word == "decimal":
        return Column(name, own.upper(), Family.NUMBER)
    if word == "interval" and not re.search("year|month", own):
        return Column(name, own, Family.INTERVAL)
    return Column(name, own, Family.TIME if word == "time" else Family.OTHER)


def message_of(error: Exception) -> str:
    """Without the plan, the statement and the stack that follow it."""
    text = str(error)
    if raised := re.search(r"\[USER_RAISED_EXCEPTION\] (.*?) SQLSTATE", text, re.DOTALL):
        return raised[1]
    return masked(re.split(r" SQLSTATE|\n\s+at |\n\nJVM stacktrace|\n== SQL", text)[0].strip())
