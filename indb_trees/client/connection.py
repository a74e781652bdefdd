"""The connection that `connect` returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from indb_trees import errors
from indb_trees.client import native
from indb_trees.client.cursor import Cursor
from indb_trees.client.frames import Frames
from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.engine import Engine, Parameters
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.engines.opening import opened
from indb_trees.errors import public
from indb_trees.session.parameters import check_writable
from indb_trees.session.session import Session
from indb_trees.syntax.parser import parse_table_name
from indb_trees.syntax.switch import names_teradata

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from psycopg import Connection as PostgreSQLConnection
    from pyspark.sql import SparkSession

    from indb_trees.client.handle import StoredModel


# These speak of the last statement. The engine's connection must never answer for them, because its last is another.
_OF_RESULT = {"description", "rowcount", "fetchone", "fetchmany", "fetchall", "df"}
_OF_RESULT |= {name for name in vars(Frames) if not name.startswith("_")}


class Connection:
    """A connection that also knows the tree functions. Other attributes are those of the engine's connection."""

    Warning = errors.Warning
    Error = errors.Error
    InterfaceError = errors.InterfaceError
    DatabaseError = errors.DatabaseError
    DataError = errors.DataError
    OperationalError = errors.OperationalError
    IntegrityError = errors.IntegrityError
    InternalError = errors.InternalError
    ProgrammingError = errors.ProgrammingError
    NotSupportedError = errors.NotSupportedError

    def __init__(self, engine: Engine, is_owned: bool, dialect: str) -> None:
        self._engine, self._is_owned = engine, is_owned
        self._session = Session(self._engine, names_teradata(dialect, engine.dialect))
        self._cursor = Cursor(self._session)

    @property
    def dialect(self) -> str:
        """'teradata', or 'default' for the engine's own SQL. The statement `SET dialect` changes it."""
        return "teradata" if self._session.is_teradata else "default"

    def cursor(self) -> Cursor:
        self._session.check_open()
        return Cursor(self._session, self)

    def _next_cursor(self) -> Cursor:
        """A new one for each statement, so that an earlier one never gives a later statement's rows."""
        self._cursor.replace_result()
        self._cursor = Cursor(self._session)
        return self._cursor

    @public
    def execute(self, sql: str, parameters: Parameters = None) -> Cursor:
        """Run a script. Its last statement's rows can be fetched until the next `execute` on this connection."""
        return self._next_cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        return self._next_cursor().executemany(sql, parameter_sets)

    @public
    def call(
        self, function: str, on: object, out: str | Mapping[str, str] | None = None, **arguments: object
    ) -> Cursor:
        """Run one call. `on` is a table's name, a file's path, a `(query)` or a DataFrame.

        The other keywords are the function's arguments and further inputs, such as `max_depth=3` and `model="m"`.
        """
        from indb_trees.client.keywords import written_call

        self._session.check_open()
        self._cursor.forget_result()
        sql, parameters, frames = written_call(self._engine, function, on, out, arguments)
        with self._engine.showing(frames):
            return self.execute(sql, parameters)

    @public
    def model(self, name: str) -> StoredModel:
        """Read and check a stored model."""
        from indb_trees.client.handle import StoredModel

        with self._session.in_use():
            return StoredModel(self._session, name)

    @public
    def import_model(
        self, fitted: object, name: str, inputs: Sequence[str] | None = None, sample: object = None
    ) -> StoredModel:
        """Store a model of scikit-learn, XGBoost or LightGBM, or a file that the last two saved, in a new table.

        `inputs` names its features' columns, in their order, if the model's own names will not do. `sample` has
        some rows as the library's `predict` takes them, for a model that does not store all that scoring needs.
        """
        from indb_trees.model.imports import imported
        from indb_trees.model.table import store

        table, model = TableName(parse_table_name(name)), imported(fitted, inputs, sample)
        with self._session.in_use() as engine:
            location = engine.catalog.locate(table)
            if engine.catalog.kind_of(location):
                raise errors.Error(f"The table {name} already exists. Drop it first.")
            with engine.scratch.space():
                engine.catalog.create(
                    location, f"SELECT * FROM {store(engine, model)}", is_temporary=False, replaces=False
                )
        return self.model(name)

    @public
    def table_columns(self) -> dict[str, list[str]]:
        """The names of the columns of each table."""
        with self._session.in_use() as engine:
            return engine.table_columns()

    @public
    def commit(self) -> None:
        with self._session.in_use() as engine:
            engine.end_transaction(commits=True)

    @public
    def rollback(self) -> None:
        with self._session.in_use() as engine:
            engine.end_transaction(commits=False)

    @public
    def close(self) -> None:
        """A connection or a session that was passed to `connect` stays open."""
        if not self._session.is_closed:
            self._session.is_closed = True
            self._cursor.forget_result()
            self._engine.close(self._is_owned)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        # JupySQL takes a connection with `pl` for DuckDB's, and sends it DuckDB's settings.
        if name in _OF_RESULT or (name == "pl" and isinstance(self._engine, DuckDBEngine)):
            return getattr(self._cursor, name)
        if name in ("abort", "complete") and isinstance(self._engine, DuckDBEngine):
            return self._abort if name == "abort" else self._complete
        return native.attribute(self._session, name, self)

    def __setattr__(self, name: str, value: object) -> None:
        """A setting of the engine's connection, such as psycopg's `autocommit`, must reach it."""
        if not name.startswith("_") and not hasattr(type(self), name) and hasattr(self._engine.connection, name):
            with self._engine.errors():
                setattr(self._engine.connection, name, value)
        else:
            super().__setattr__(name, value)

    def _abort(self) -> None:
        self._cursor.forget_result()

    def _complete(self) -> None:
        while self._cursor.description and self._cursor.fetchmany(10_000):
            pass


@public
def connect(
    database: str | os.PathLike[str] | DuckDBPyConnection | PostgreSQLConnection[Any] | SparkSession = ":memory:",
    *,
    dialect: str = "default",
    **options: Any,
) -> Connection:
    """Open a DuckDB file, a postgresql:// URL or an sc:// URL, with the driver's `options`; or wrap what is open.

    The default dialect is the engine's own SQL. With 'teradata', every statement has Teradata's meaning.
    """
    names_teradata(dialect)  # so that a misspelt name leaves no new file
    check_writable(options)
    is_owned = isinstance(database, str | os.PathLike)
    if options and not is_owned:
        raise errors.Error(f"An open connection takes no option, such as {min(options)}.")
    return Connection(opened(database, options), is_owned, dialect)
