"""The connection that `connect` returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from indb_trees import errors
from indb_trees.client.context import callers_context
from indb_trees.client.cursor import Cursor
from indb_trees.client.frames import Frames
from indb_trees.engines.base.backend import Backend
from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Result
from indb_trees.engines.base.statements import Delivery, Parameters
from indb_trees.engines.opening import ENGINE_NAMES, Connectable, opened
from indb_trees.errors import guarded, public
from indb_trees.session.parameters import check_writable
from indb_trees.session.session import Script, Session
from indb_trees.syntax.parser import parse_table_name
from indb_trees.syntax.switch import checked_dialect_name, names_teradata

if TYPE_CHECKING:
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

    def __init__(self, backend: Backend, is_owned: bool, dialect: str) -> None:
        self._engine = backend.engine
        # We opened the driver's connection, so we close it.
        self._is_owned = is_owned
        self._session = Session(backend, names_teradata(dialect, self._engine.dialect))
        self._cursor = Cursor(self._session)

    @property
    def dialect(self) -> str:
        """'teradata', or 'default' for the engine's own SQL. The statement `SET dialect` changes it."""
        return "teradata" if self._session.is_teradata else "default"

    def cursor(self) -> Cursor:
        self._session.check_open()
        return Cursor(self._session, self)

    def _next_cursor(self) -> Cursor:
        """Return a new cursor for a statement, so that an earlier one never gives a later statement's rows."""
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
        call = written_call(self._engine, function, on, out, arguments)
        return self._next_cursor().execute_with_frames(call.sql, call.parameters, call.frames)

    @public
    def model(self, name: str) -> StoredModel:
        """Read and check a stored model."""
        from indb_trees.client.handle import StoredModel

        self._session.check_open()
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

        table = TableName(parse_table_name(name))
        model = imported(fitted, inputs, sample)
        with self._session.database() as db:
            location = db.catalog.locate(table)
            if db.catalog.kind_of(location):
                raise errors.Error(f"The table {name} already exists. Drop it first.")
            with db.scratch.space():
                db.catalog.create(location, f"SELECT * FROM {store(db, model)}", is_temporary=False, replaces=False)
        return self.model(name)

    @public
    def table_columns(self) -> dict[str, list[str]]:
        """Return the names of the columns of each table."""
        with self._session.database() as db:
            return db.catalog.table_columns()

    @public
    def commit(self) -> None:
        with self._session.database() as db:
            db.engine.transactions.end(commits=True)

    @public
    def rollback(self) -> None:
        with self._session.database() as db:
            db.engine.transactions.end(commits=False)

    @public
    def close(self) -> None:
        """Close this connection. One of a driver's that was passed to `connect` stays open."""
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
        if name in _OF_RESULT:
            return getattr(self._cursor, name)
        return self._session.backend.attribute(name, _ConnectionHost(self))

    def __setattr__(self, name: str, value: object) -> None:
        """Set an attribute. One that the driver's connection has, such as `autocommit`, is set there."""
        if not name.startswith("_") and not hasattr(type(self), name) and hasattr(self._engine.connection, name):
            with self._engine.errors():
                setattr(self._engine.connection, name, value)
        else:
            super().__setattr__(name, value)


@dataclass(frozen=True)
class _ConnectionHost:
    """A connection as a `Host`, whose methods it cannot have itself, because they would hide the driver's."""

    connection: Connection

    @property
    def cursor(self) -> Cursor:
        return self.connection._cursor

    def run(self, sql: str, parameters: Parameters, delivery: Delivery) -> Result:
        with guarded():
            script = self.connection._session.prepare(sql)
        return script.run(parameters, replace(callers_context(), delivery=delivery)).result

    def is_plain(self, sql: str) -> bool:
        return Script(self.connection._session, sql).is_plain

    def database(self) -> AbstractContextManager[Database]:
        return self.connection._session.database()


@public
def connect(database: Connectable = ":memory:", *, dialect: str = "default", **options: Any) -> Connection:
    """Open a DuckDB file, a postgresql:// URL or an sc:// URL, with the driver's `options`; or wrap what is open.

    The default dialect is the engine's own SQL. With 'teradata', every statement has Teradata's meaning.
    """
    checked_dialect_name(dialect, ENGINE_NAMES)  # so that a misspelt name leaves no new file
    check_writable(options)
    is_owned = isinstance(database, str | os.PathLike)
    if options and not is_owned:
        raise errors.Error(f"An open connection takes no option, such as {min(options)}.")
    return Connection(opened(database, options), is_owned, dialect)
