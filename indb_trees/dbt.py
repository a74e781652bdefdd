"""A dbt-duckdb plugin that lets a dbt model hold calls. In profiles.yml: `plugins: [{module: indb_trees.dbt}]`."""

from __future__ import annotations

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from indb_trees.engines.duckdb_engine import DuckDBEngine
from indb_trees.front.connection import Connection


class Plugin(BasePlugin):
    def modify_cursor(self, cursor: DuckDBPyConnection) -> Connection:
        return Connection(DuckDBEngine(cursor), is_owned=True, dialect="default")
