"""The connection that `connect` returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import duckdb

from indb_trees.engines.duckdb_engine import DuckDBEngine, wrapped_errors
from indb_trees.engines.engine import TableName
from indb_trees.errors import Error, suggestion
from indb_trees.front.cursor import Cursor, Parameters, Session
from indb_trees.syntax.parser import parse_table_name

if TYPE_CHECKING:
    from indb_trees.front.handle import StoredModel

DIALECTS = ("duckdb", "teradata")


class Connection:
    """A DuckDB connection that also knows the tree functions. Other attributes are the DuckDB connection's."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_owned: bool, dialect: str) -> None:
        self._engine, self._is_owned = DuckDBEngine(connection), is_owned
        self._session = Session(self._engine, dialect == "teradata")
        self._cursor = Cursor(self._session)

    def cursor(self) -> Cursor:
        return Cursor(self._session)

    def execute(self, sql: str, parameters: Parameters = None) -> Cursor:
        """Run a script. Its last statement's rows can be fetched until the next `execute` on this connection."""
        return self._cursor.execute(sql, parameters)

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        return self._cursor.executemany(sql, parameter_sets)

    def call(
        self, function: str, on: object, out: str | Mapping[str, str] | None = None, **arguments: object
    ) -> Cursor:
        """Run one call. `on` is a table's name, a file's path, a `(query)` or a DataFrame.

        The other keywords are the function's arguments and further inputs, such as `max_depth=3` and `model="m"`.
        """
        from indb_trees.front.keywords import written_call

        sql, parameters, self._session.frames = written_call(self._engine, function, on, out, arguments)
        try:
            return self.execute(sql, parameters)
        finally:
            self._session.frames = {}

    def model(self, name: str) -> StoredModel:
        """Read and check a stored model."""
        from indb_trees.front.handle import StoredModel

        self._engine.hand_over(None)
        return StoredModel(self._session, name)

    def import_model(self, fitted: object, name: str, inputs: Sequence[str] | None = None) -> StoredModel:
        """Store a model of scikit-learn, XGBoost or LightGBM, or a file that the last two saved, in a new table.

        `inputs` names its features' columns, in their order, if the model's own names will not do.
        """
        from indb_trees.model.imports import imported
        from indb_trees.model.table import store

        engine, model = self._engine, imported(fitted, inputs)
        engine.hand_over(None)
        location = engine.locate(TableName(parse_table_name(name)))
        if engine.kind_of(location):
            raise Error(f"The table {name} already exists. Drop it first.")
        with engine.scratch_space():
            engine.run(f"CREATE TABLE {engine.dialect.name(*location)} AS SELECT * FROM {store(engine, model)}")
        return self.model(name)

    def commit(self) -> None:
        self._engine.hand_over(None)
        with wrapped_errors():
            self._engine.connection.commit()

    def rollback(self) -> None:
        self._engine.hand_over(None)
        with wrapped_errors():
            self._engine.connection.rollback()
        self._engine.restore_settings()

    def close(self) -> None:
        """A DuckDB connection that was passed to `connect` stays open."""
        if self._is_owned:
            self._engine.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("description", "rowcount", "fetchone", "fetchmany", "fetchall", "df", "to_arrow_table"):
            return getattr(self._cursor, name)
        return getattr(self._engine.connection, name)


def connect(
    database: str | os.PathLike[str] | duckdb.DuckDBPyConnection = ":memory:",
    *,
    dialect: str = "duckdb",
    **options: Any,
) -> Connection:
    """Open a DuckDB database, or wrap an open connection. `options` go to `duckdb.connect`.

    With the dialect 'teradata', every statement has Teradata's meaning, and not only those in its own spelling.
    """
    if dialect not in DIALECTS:
        raise Error(f"There is no dialect {dialect}. {suggestion(str(dialect), DIALECTS)}")
    if isinstance(database, duckdb.DuckDBPyConnection):
        if options:
            raise Error(f"An open connection takes no option, such as {min(options)}.")
        return Connection(database, is_owned=False, dialect=dialect)
    if not isinstance(database, str | os.PathLike) or "://" in os.fspath(database):
        raise Error("connect takes the path of a DuckDB database, or an open DuckDB connection.")
    with wrapped_errors():
        return Connection(duckdb.connect(os.fspath(database), **options), is_owned=True, dialect=dialect)
