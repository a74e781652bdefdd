"""Spark's results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField, StructType

from indb_trees.engines.base.results import Fetched, Row

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class LazyRows:
    """A DataFrame whose rows come to Python only if they are asked for, and then under these `settings`."""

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
        fields = [
            field.with_type(pyarrow.float64()) if pyarrow.types.is_decimal(field.type) else field
            for field in table.schema
        ]
        frame: pd.DataFrame = table.cast(pyarrow.schema(fields)).to_pandas()
        return frame


class LazyResult(Fetched):
    """A result that Spark works out when it is read."""

    def __init__(self, lazy: LazyRows, schema: StructType, rowcount: int) -> None:
        super().__init__(_description(schema), lazy.rows, lazy, rowcount)
        self.frame = lazy.frame


class CollectedResult(Fetched):
    """A result whose rows are in Python already."""

    def __init__(self, table: pyarrow.Table, schema: StructType, rowcount: int) -> None:
        super().__init__(_description(schema), lambda: rows_of(table), rowcount=max(rowcount, table.num_rows))
        self._schema = schema

    def to_frame(self, session: SparkSession) -> DataFrame:
        """Return the unread rows as a DataFrame of Spark's."""
        fields = [StructField(field.name, field.dataType, nullable=True) for field in self._schema.fields]
        return session.createDataFrame(self.fetchall(), StructType(fields))


def rows_of(table: pyarrow.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _description(schema: StructType) -> list[tuple[Any, ...]]:
    # A type's name serves as its code, because Spark's types are equal to none of PEP 249's type objects.
    return [(field.name, field.dataType.simpleString(), None, None, None, None, field.nullable) for field in schema]
