"""Sending SQL to DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import duckdb
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.engine import Engine, log
from indb_trees.engines.base.results import Fetched, Result, Row
from indb_trees.engines.base.statements import Bindings, Delivery, Parameters, Request
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.duckdb.driver import Driver
from indb_trees.engines.duckdb.results import Deferred, Held
from indb_trees.engines.duckdb.transactions import DuckDBSettings, DuckDBTransactions
from indb_trees.engines.duckdb.values import column_of, wrapped_errors

if TYPE_CHECKING:
    import pandas as pd


class DuckDBEngine(Engine):
    """DuckDB's connection. If it `is_shared`, other code may use it between two fetches, so no result streams."""

    connection: duckdb.DuckDBPyConnection
    interruptions = (KeyboardInterrupt, duckdb.InterruptException)

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_shared: bool = False) -> None:
        self.driver = Driver(connection)
        self.settings = DuckDBSettings(self.driver)
        super().__init__(connection, DuckDBDialect(), DuckDBTransactions(self.driver, self.settings))
        self._is_shared = is_shared
        # The views of DataFrames that no later statement needs.
        self.stale_views: list[str] = []

    def errors(self) -> AbstractContextManager[None]:
        return wrapped_errors()

    def make_ready(self) -> None:
        with wrapped_errors():
            self.driver.end_stream()
        # An aborted transaction refuses this, so it is tried again before later statements.
        with suppress(duckdb.Error):
            while self.stale_views:
                self.connection.unregister(self.stale_views[-1])
                self.stale_views.pop()
        self.settings.restore()

    def takes_whole(self, parameters: Parameters) -> bool:
        return True

    def send(self, request: Request, bindings: Bindings) -> Result:
        parameters = self._mentioned(request.sql, bindings) if request.is_rewritten else request.parameters
        if request.delivery is Delivery.STREAMED and not self._is_shared:
            self.driver.execute(request.sql, parameters, bindings.variables)
            return self.driver.stream()
        log(request.sql)
        self.driver.drop_open_result()
        # This runs any statement but a query.
        relation = self.driver.call(partial(self.connection.sql, request.sql, params=parameters), bindings.variables)
        if relation is None:
            return Fetched()
        if request.delivery is Delivery.DEFERRED:
            return Deferred(relation)
        with wrapped_errors():
            return Held(relation, self.driver.end_stream)

    def rehearse(self, request: Request, bindings: Bindings) -> None:
        if request.command != "EXPLAIN":
            self.run(f"EXPLAIN {request.sql}", bindings)

    def rows(self, sql: str, bindings: Bindings) -> list[Row]:
        self._execute(sql, bindings)
        with wrapped_errors():
            return self.connection.fetchall()

    def arrays(self, sql: str, bindings: Bindings) -> Sequence[NDArray[Any]]:
        self._execute(sql, bindings)
        with wrapped_errors():
            columns: dict[str, Any] = self.connection.fetchnumpy()
        return list(columns.values())

    def frame(self, sql: str, bindings: Bindings) -> pd.DataFrame:
        self._execute(sql, bindings)
        with wrapped_errors():
            return self.connection.df()

    def columns(self, relation: str, bindings: Bindings) -> list[Column]:
        self.run(f"SELECT * FROM {relation} LIMIT 0", bindings)
        return [column_of(name, type) for name, type, *_ in self.connection.description]

    def _execute(self, sql: str, bindings: Bindings) -> None:
        self.driver.execute(sql, self._mentioned(sql, bindings), bindings.variables)

    def _mentioned(self, sql: str, bindings: Bindings) -> dict[str, object]:
        """Return the parameters that DuckDB's parser finds in `sql`, because DuckDB refuses any others."""
        if not bindings.parameters:
            return {}
        statements = self.driver.call(partial(self.connection.extract_statements, sql), bindings.variables)
        names = {name for statement in statements for name in statement.named_parameters}
        return {name: value for name, value in bindings.parameters.items() if name in names}
