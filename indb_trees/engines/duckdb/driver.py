"""Calling DuckDB's connection without losing the unread rows of its open result."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any
from weakref import ref

import duckdb

from indb_trees.engines.base.engine import log
from indb_trees.engines.base.results import Row
from indb_trees.engines.base.statements import Parameters
from indb_trees.engines.duckdb.results import Streamed
from indb_trees.engines.duckdb.values import wrapped_errors


class Driver:
    """DuckDB's connection, and the result that it is streaming to the user."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        # Weak, so that the rows of a result that nobody holds are not kept.
        self._streamed: ref[Streamed] | None = None

    def call(self, method: Callable[[], Any], variables: dict[str, Any]) -> Any:
        """Call a method of DuckDB's from a frame with the user's variables, where it looks for DataFrames."""
        variables.setdefault("__builtins__", builtins)  # its imports need them
        with wrapped_errors():
            self.end_stream()
            return FunctionType(_call.__code__, variables)(method)

    def execute(self, sql: str, parameters: Parameters, variables: dict[str, Any]) -> None:
        """Run SQL, whose result becomes the connection's open one."""
        log(sql)
        self.call(partial(self.connection.execute, sql, parameters), variables)

    def rows(self, sql: str) -> list[Row]:
        """Return the rows of SQL that reads nothing of the user's."""
        self.execute(sql, (), {})
        with wrapped_errors():
            return self.connection.fetchall()

    @property
    def is_streaming(self) -> bool:
        return self._streamed is not None

    def stream(self) -> Streamed:
        """Hand the open result to the user."""
        result = Streamed(self.connection)
        self._streamed = ref(result)
        return result

    def end_stream(self) -> None:
        """Free the connection. A result that the user still holds keeps its unread rows."""
        if self._streamed is None:
            return
        result = self._streamed()
        self._streamed = None
        if result is not None:
            result.keep_rest()
        self.connection.abort()

    def drop_open_result(self) -> None:
        """Close the open result, as `execute` does by itself. DuckDB's other methods refuse to work until then."""
        self.call(self.connection.abort, {})


def _call(_indb_method: Callable[[], Any]) -> Any:
    return _indb_method()
