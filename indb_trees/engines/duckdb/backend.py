"""Opening a DuckDB file, and offering the methods of DuckDB's connection on ours."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import duckdb

from indb_trees.engines.base.backend import Backend, Host
from indb_trees.engines.base.statements import Delivery, Parameters
from indb_trees.engines.duckdb.database import DuckDBDatabase
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.engines.duckdb.results import Deferred, Held
from indb_trees.engines.duckdb.values import wrapped_errors
from indb_trees.errors import Error, ProgrammingError, also_ours, is_unicode, public, wrong_type

# Another thread calls these while a statement runs.
_WATCHING = ("interrupt", "query_progress")


def connected(path: str, options: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    """Open a database file, or a database in memory."""
    if "\0" in path or not is_unicode(path):
        raise Error("The database's path must be Unicode text without a NUL character.")
    try:
        with wrapped_errors():
            return duckdb.connect(path, **options)
    except TypeError:
        raise Error("For DuckDB, the options are read_only, True or False, and config, a dictionary.") from None


class DuckDBBackend(Backend):
    engine: DuckDBEngine
    database_type = DuckDBDatabase

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_shared: bool = False) -> None:
        super().__init__(DuckDBEngine(connection, is_shared))

    def attribute(self, name: str, host: Host) -> Any:
        # JupySQL takes a connection with `pl` for DuckDB's, and sends it DuckDB's settings. So no other engine has it.
        if name == "pl":
            return host.cursor.pl
        if name == "abort":
            return lambda: host.cursor.forget_result()
        if name == "complete":
            return partial(_read_to_the_end, host)
        found = super().attribute(name, host)
        if name in ("sql", "query", "from_query"):
            return _sql_method(host)
        if name in _WATCHING or not callable(found):
            return found
        return self._forwarded(found, host)

    def _forwarded(self, found: Callable[..., Any], host: Host) -> Callable[..., Any]:
        """Wrap a method so that it raises our errors, and returns our connection where it would return DuckDB's."""

        @wraps(found)
        def method(*arguments: object, **options: object) -> object:
            with host.database() as db:
                try:
                    result = self.engine.driver.call(partial(found, *arguments, **options), db.bindings.variables)
                except TypeError as error:
                    raise also_ours(error, str(error), ProgrammingError) from None
            return host.connection if result is self.engine.connection else result

        return method


def _read_to_the_end(host: Host) -> None:
    while host.cursor.description and host.cursor.fetchmany(10_000):
        pass


def _sql_method(host: Host) -> Callable[..., Any]:
    @public
    def sql(query: str, *, alias: str = "", params: Parameters = None) -> Any:
        """Return a DuckDB relation. A trainer runs now, and a scorer each time that the relation is read."""
        if not isinstance(alias, str):
            raise wrong_type("alias", "text", alias)
        result = host.run(query, params, Delivery.DEFERRED)
        if not isinstance(result, Deferred | Held):
            return None
        return result.relation.set_alias(alias) if alias else result.relation

    return sql
