"""Sending SQL to Spark, in a session of its own or through Spark Connect."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow
from numpy.typing import NDArray
from pyspark.sql import DataFrame, SparkSession

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.engine import Engine, log
from indb_trees.engines.base.results import Fetched, Result, Row, frame_of
from indb_trees.engines.base.statements import Bindings, Delivery, Request
from indb_trees.engines.base.transactions import Transactions
from indb_trees.engines.spark.dialect import SparkDialect
from indb_trees.engines.spark.results import CollectedResult, LazyResult, LazyRows, rows_of
from indb_trees.engines.spark.settings import SCORING_SETTINGS, with_settings
from indb_trees.engines.spark.values import column_of, wrapped_errors
from indb_trees.errors import Error, NotSupportedError

if TYPE_CHECKING:
    import pandas as pd

_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE"}


class SparkTransactions(Transactions):
    """Spark has no transactions, so none of their statements is sent."""

    def __init__(self) -> None:
        super().__init__(run=lambda sql: None)

    def is_open(self) -> bool:
        return False

    def end(self, commits: bool) -> None:
        if not commits:
            raise NotSupportedError("Spark has no transactions to roll back.")


class SparkEngine(Engine):
    """A Spark session, and the views that we keep in it until `close`."""

    connection: SparkSession

    def __init__(self, session: SparkSession) -> None:
        if int(session.version.partition(".")[0]) < 4:
            raise Error(f"This is Spark {session.version}, but it must be 4.0 or later.")
        super().__init__(session, SparkDialect(), SparkTransactions())
        # For each VOLATILE table's name in lower case, the hidden table that holds its rows.
        self.volatile_tables: dict[str, str] = {}
        # The views of the user's DataFrames. They outlive their statement, because its result is read later.
        self.frame_views: list[str] = []
        # Kept, because Spark takes seconds to list them.
        self.keywords: set[str] = set()

    def errors(self) -> AbstractContextManager[None]:
        return wrapped_errors()

    def close(self, is_owned: bool) -> None:
        with suppress(Error):
            for name in [*self.frame_views, *self.volatile_tables]:
                self.drop_view(name)
            self.frame_views.clear()
        if is_owned:
            self.connection.stop()

    def drop_view(self, name: str) -> None:
        """Drop a temporary view if it exists, and the hidden table if the view is a VOLATILE table."""
        with wrapped_errors():
            self.connection.catalog.dropTempView(name)
        if hidden := self.volatile_tables.pop(name.lower(), None):
            self.run(f"DROP TABLE IF EXISTS {hidden}", Bindings())

    def query(self, sql: str, bindings: Bindings) -> DataFrame:
        """Return the DataFrame of a statement. Any but a query runs at once."""
        log(sql)
        try:
            with wrapped_errors():
                # Spark ignores the parameters that a statement does not mention.
                return self.connection.sql(sql, bindings.parameters or None)
        except (AttributeError, TypeError, ValueError) as error:
            if not bindings.parameters:
                raise
            kinds = ", ".join(sorted({type(value).__name__ for value in bindings.parameters.values()}))
            raise Error(f"Spark cannot take one of the parameters, whose types are: {kinds}.") from error

    def send(self, request: Request, bindings: Bindings) -> Result:
        settings = partial(with_settings, self.connection, SCORING_SETTINGS if request.is_rewritten else {})
        with wrapped_errors(), settings():
            lazy = LazyRows(self.query(request.sql, bindings), settings)
            schema = lazy.frame.schema
            if not schema.fields:
                return Fetched()
            rowcount = -1
            # Only some table formats, such as Delta, tell how many rows a statement changed.
            if request.command in _CHANGES and schema.fields[0].name == "num_affected_rows":
                rowcount = next(lazy.rows(), (-1,))[0]
            if request.delivery is Delivery.MATERIALIZED:
                return CollectedResult(lazy.to_arrow_table(), schema, rowcount)
        return LazyResult(lazy, schema, rowcount)

    def rehearse(self, request: Request, bindings: Bindings) -> None:
        # Any other statement would run at once, and EXPLAIN does not raise.
        if request.command == "SELECT":
            self.columns(f"({request.sql}\n) AS q", bindings)

    def run(self, sql: str, bindings: Bindings) -> None:
        self.query(sql, bindings)

    def rows(self, sql: str, bindings: Bindings) -> list[Row]:
        return rows_of(self._table(sql, bindings))

    def arrays(self, sql: str, bindings: Bindings) -> Sequence[NDArray[Any]]:
        return [column.to_numpy() for column in self._table(sql, bindings).columns]

    def frame(self, sql: str, bindings: Bindings) -> pd.DataFrame:
        columns = self.columns(f"({sql}) AS q", bindings)
        return frame_of(columns, (values.to_pandas() for values in self._table(sql, bindings).columns))

    def columns(self, relation: str, bindings: Bindings) -> list[Column]:
        with wrapped_errors():
            schema = self.query(f"SELECT * FROM {relation}", bindings).schema
        return [column_of(field.name, field.dataType) for field in schema]

    def _table(self, sql: str, bindings: Bindings) -> pyarrow.Table:
        with wrapped_errors():
            return self.query(sql, bindings).toArrow()
