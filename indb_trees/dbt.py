"""A dbt-duckdb plugin that lets a dbt model hold calls. In profiles.yml: `plugins: [{module: indb_trees.dbt}]`."""

from __future__ import annotations

from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from indb_trees.client.connection import Connection
from indb_trees.engines.duckdb.backend import DuckDBBackend
from indb_trees.errors import NotSupportedError


class _DbtConnection(Connection):
    """A connection whose `cursor` is another connection to the same database, as dbt expects of DuckDB."""

    def cursor(self) -> Any:
        return _wrapped(self._engine.connection.cursor())


def _wrapped(connection: DuckDBPyConnection) -> Connection:
    return _DbtConnection(DuckDBBackend(connection), is_owned=True, dialect="default")


class Plugin(BasePlugin):
    """The plugin, which dbt finds by this name. It wraps each connection that dbt uses."""

    def initialize(self, plugin_config: dict[str, Any]) -> None:
        # An older one would load the plugin and never use it.
        if not hasattr(BasePlugin, "modify_cursor"):
            raise NotSupportedError("The plugin indb_trees.dbt needs dbt-duckdb 1.12 or later.")

    def modify_cursor(self, cursor: DuckDBPyConnection) -> Connection:
        return _wrapped(cursor)
