"""The connection that `connect` returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from indb_trees.engines.engine import Engine, Parameters, TableName
from indb_trees.engines.opening import opened
from indb_trees.errors import Error
from indb_trees.front.cursor import Cursor, Session
from indb_trees.syntax.parser import parse_table_name
from indb_trees.syntax.switch import names_teradata

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from psycopg import Connection as PostgreSQLConnection
    from pyspark.sql import SparkSession

    from indb_trees.front.handle import StoredModel


class Connection:
    """A connection that also knows the tree functions. Other attributes are those of the engine's connection."""

    def __init__(self, engine: Engine, is_owned: bool, dialect: str) -> None:
        self._engine, self._is_owned = engine, is_owned
        self._session = Session(self._engine, names_teradata(dialect, engine.dialect))
        self._cursor = Cursor(self._session)

    @property
    def dialect(self) -> str:
        """'teradata', or 'default' for the engine's own SQL. The statement `SET dialect` changes it."""
        return "teradata" if self._session.is_teradata else "default"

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

        sql, parameters, frames = written_call(self._engine, function, on, out, arguments)
        with self._engine.showing(frames):
            return self.execute(sql, parameters)

    def model(self, name: str) -> StoredModel:
        """Read and check a stored model."""
        from indb_trees.front.handle import StoredModel

        self._engine.make_ready()
        return StoredModel(self._session, name)

    def import_model(
        self, fitted: object, name: str, inputs: Sequence[str] | None = None, sample: object = None
    ) -> StoredModel:
        """Store a model of scikit-learn, XGBoost or LightGBM, or a file that the last two saved, in a new table.

        `inputs` names its features' columns, in their order, if the model's own names will not do.
        `sample` is some rows as the library's `predict` takes them, which tell what the model does not store.
        """
        from indb_trees.model.imports import imported
        from indb_trees.model.table import store

        engine, model = self._engine, imported(fitted, inputs, sample)
        engine.make_ready()
        location = engine.locate(TableName(parse_table_name(name)))
        if engine.kind_of(location):
            raise Error(f"The table {name} already exists. Drop it first.")
        with engine.scratch_space():
            engine.create(location, f"SELECT * FROM {store(engine, model)}", is_temporary=False, replaces=False)
        return self.model(name)

    def table_columns(self) -> dict[str, list[str]]:
        """The names of the columns of each table."""
        self._engine.make_ready()
        return self._engine.table_columns()

    def commit(self) -> None:
        self._engine.make_ready()
        self._engine.end_transaction(commits=True)

    def rollback(self) -> None:
        self._engine.make_ready()
        self._engine.end_transaction(commits=False)

    def close(self) -> None:
        """A connection or a session that was passed to `connect` stays open."""
        self._engine.close(self._is_owned)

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
    database: str | os.PathLike[str] | DuckDBPyConnection | PostgreSQLConnection[Any] | SparkSession = ":memory:",
    *,
    dialect: str = "default",
    **options: Any,
) -> Connection:
    """Open a DuckDB file, a postgresql:// URL or an sc:// URL, with the driver's `options`; or wrap what is open.

    The default dialect is the engine's own SQL. With 'teradata', every statement has Teradata's meaning.
    """
    names_teradata(dialect)  # so that a misspelt name leaves no new file
    is_owned = isinstance(database, str | os.PathLike)
    if options and not is_owned:
        raise Error(f"An open connection takes no option, such as {min(options)}.")
    return Connection(opened(database, options), is_owned, dialect)
