"""DuckDB's tables and macros, and what its query plans say that a FROM item reads."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from indb_trees.engines.base.catalog import Catalog, Location, TableName
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.errors import Error

_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')
_STORED_SCANS = {"SEQ_SCAN", "PARQUET_SCAN", "READ_PARQUET"}
_PLAIN_SCAN_FACTS = {"Table", "Type", "Function", "Projections", "Estimated Cardinality"}
_ORDERED_OPERATORS = {
    *_STORED_SCANS,
    *("READ_CSV", "READ_CSV_AUTO", "COLUMN_DATA_SCAN", "RANGE", "PANDAS_SCAN", "ARROW_SCAN"),
    *("PROJECTION", "FILTER"),
}


class DuckDBCatalog(Catalog):
    engine: DuckDBEngine

    def _locate_temporary(self, name: str) -> Location:
        return "temp", "main", name

    def _locate_permanent(self, table: TableName) -> Location:
        *place, name = table.parts
        database, schema = self.row("SELECT current_database(), current_schema()")
        options: list[Location] = [(database, schema)]
        if place:
            # One name may be a schema's or a database's.
            options = [(database, *place), (*place, "main"), tuple(place)]
        schemas = self.rows(
            "SELECT database_name, schema_name, readonly FROM duckdb_schemas() "
            "JOIN duckdb_databases() USING (database_name)"
        )
        is_read_only = {_lowered(row[:2]): row[2] for row in schemas}
        for option in options:
            if _lowered(option) not in is_read_only:
                continue
            if is_read_only[_lowered(option)]:
                raise Error(f"Cannot create {table}: the database is read-only. Use OUT VOLATILE TABLE.")
            return *option, name
        raise Error(f"Cannot create {table}: there is no schema or database named {'.'.join(place)}.")

    def kind_of(self, location: Location) -> str | None:
        parts = ", ".join(f"lower({self.dialect.text(part)})" for part in location)
        found = self.rows(
            "SELECT table_type FROM information_schema.tables "
            f"WHERE [lower(table_catalog), lower(table_schema), lower(table_name)] = [{parts}]"
        )
        if not found:
            return None
        return "view" if found[0][0] == "VIEW" else "table"

    def keywords(self) -> set[str]:
        found = self.rows("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        return {word for (word,) in found}

    def table_columns(self) -> dict[str, list[str]]:
        found = self.rows("SELECT table_name, list(column_name) FROM duckdb_columns() WHERE NOT internal GROUP BY 1")
        return dict(found)

    def commented(self, comment: str) -> list[Location]:
        return self.rows(
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() "
            f"WHERE contains(comment, {self.dialect.text(comment)})"
        )

    def macro_body(self, location: Location) -> str | None:
        """Return the SQL of the macro with this name: empty for a built-in function, and None if there is neither."""
        name = self.dialect.text(location[-1])
        schema = self.dialect.text(".".join(location[:-1]))
        found = self.rows(
            "SELECT coalesce(macro_definition, '') FROM duckdb_functions() "
            f"WHERE lower(function_name) = lower({name}) "
            f"AND (internal OR lower(database_name || '.' || schema_name) = lower({schema}))"
        )
        return found[0][0] if found else None

    def create(self, location: Location, query: str, is_temporary: bool, replaces: bool) -> None:
        verb = "CREATE OR REPLACE" if replaces else "CREATE"
        kind = "TEMPORARY TABLE" if is_temporary else "TABLE"
        self.run(f"{verb} {kind} {self.dialect.name(*location)} AS {query}")

    def check_writable_together(self, created: Sequence[TableName], changed: tuple[str, ...] | None) -> None:
        # DuckDB lets a transaction write to one database.
        locations: list[Location] = []
        # A table that cannot be found is for its own call or statement to report.
        with suppress(Error):
            for table in created:
                locations.append(self.locate(table))
            if changed:
                locations += self.tables_read(self.dialect.name(*changed)) - {()}
        stored = {location[0].lower(): location for location in locations if location[0] != "temp"}
        if len(stored) > 1:
            raise Error(
                f"This statement writes to the databases {' and '.join(stored)}, but DuckDB commits to one at a time. "
                "Put its tables in one database, or use OUT VOLATILE TABLE, and copy them afterwards."
            )
        for database, schema, _ in stored.values():
            if self.engine.transactions.is_open() and self._is_in_duckdbs_format(database):
                # This changes nothing, but fails if the caller's transaction has written to another database.
                self.run(f"CREATE SCHEMA IF NOT EXISTS {self.dialect.name(database, schema)}")

    def _is_in_duckdbs_format(self, database: str) -> bool:
        is_named = f"lower(database_name) = lower({self.dialect.text(database)})"
        return bool(self.rows(f"FROM duckdb_databases() WHERE {is_named} AND type = 'duckdb'"))

    # From query plans

    def reads(self, relation: str, location: Location) -> bool:
        return _lowered(location) in self.tables_read(relation)

    def tables_read(self, relation: str) -> set[Location]:
        """Return the full names, in lower case, of the tables that a FROM item reads, and () for any other step."""
        # The first plan is the one before the optimiser, which removes tables that cannot add a row.
        with self.engine.settings.changed({"explain_output": "all"}):
            steps = self._steps(relation, which_plan=0)
        return {_lowered(_parts(step["extra_info"].get("Table", ""))) for step in steps}

    def is_plain_scan(self, relation: str) -> bool:
        """Return whether a FROM item only reads one stored table, so that reading it again is cheap and the same."""
        step, *others = self._steps(relation)
        return not others and step["name"] in _STORED_SCANS and set(step["extra_info"]) <= _PLAIN_SCAN_FACTS

    def is_ordered_scan(self, relation: str) -> bool:
        """Return whether a FROM item only scans, filters and projects, none of which reorders rows."""
        return all(step["name"] in _ORDERED_OPERATORS for step in self._steps(relation))

    def _steps(self, relation: str, which_plan: int = -1) -> list[dict[str, Any]]:
        """Return every step of the plan for reading a FROM item, the last step first."""
        plans = self.rows(f"EXPLAIN (FORMAT json) SELECT * FROM {relation}")
        steps: list[dict[str, Any]] = json.loads(plans[which_plan][1])
        for step in steps:
            steps.extend(step["children"])
        return steps


def _parts(name: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, bare in _NAME_PART.findall(name)]


def _lowered(parts: Sequence[str]) -> Location:
    return tuple(part.lower() for part in parts)
