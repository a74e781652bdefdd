"""Publishing a model as a DuckDB table macro, which fails once the model's table has changed."""

from __future__ import annotations

import hashlib
from typing import cast

from indb_trees.engines.base.database import Database
from indb_trees.engines.duckdb.catalog import DuckDBCatalog
from indb_trees.engines.duckdb.shipping import for_duckdb
from indb_trees.functions.export.plan import Publisher, PublishingPlan
from indb_trees.functions.framework.outputs import Location
from indb_trees.functions.framework.relation import Relation
from indb_trees.model.model import Model
from indb_trees.model.table import is_current

# The macro's parameter. Its name also tells a published macro from any other.
_PARAMETER = "indb_input_table"


class DuckDBPublishingPlan(PublishingPlan):
    def publisher(self, db: Database) -> Publisher:
        return DuckDBPublisher(db)


class DuckDBPublisher(Publisher):
    # Set by `prepare`.
    _location: Location
    _query: str
    _guard: _ChangeGuard | None

    def __init__(self, db: Database) -> None:
        self._db = db
        self._catalog = cast(DuckDBCatalog, db.catalog)

    def may_write(self, location: Location) -> bool:
        body = self._catalog.macro_body(location)
        return body is None or _PARAMETER in body

    def prepare(self, location: Location, model: Model, table: Relation) -> None:
        self._location = location
        stored = self._table_beside_macro(table.sql)
        self._guard = _ChangeGuard(self._db, model, stored, table.shown) if stored else None
        # A macro finds tables among its caller's, who may have attached its file under any name. So it holds the model.
        self._query = for_duckdb(model, f"query_table({_PARAMETER})", may_join=True)

    def write(self) -> None:
        query = self._query
        if self._guard:
            query += f" WHERE {self._guard.condition()}"
            self._guard.mark_table()
        name = self._db.dialect.name(*self._location)
        self._db.run(f"CREATE OR REPLACE MACRO {name}({_PARAMETER}) AS TABLE {query}")

    def _table_beside_macro(self, relation: str) -> Location | None:
        """Return the full name of the model's table, if `relation` is all of one table in the macro's database."""
        tables = self._catalog.tables_read(relation) - {()}
        if len(tables) != 1 or not self._catalog.is_plain_scan(relation):
            return None
        (table,) = tables
        if table[0] != self._location[0].lower():
            return None
        # Spelt as the catalogue spells it, because DuckDB ignores the case only of ASCII letters.
        return self._db.row(
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() "
            f"WHERE [lower(database_name), lower(schema_name), lower(table_name)] = [{self._db.dialect.texts(table)}]"
        )


class _ChangeGuard:
    """A macro's check that `table`, which messages call `shown`, still holds the published model."""

    def __init__(self, db: Database, model: Model, table: Location, shown: str) -> None:
        self._db = db
        self._dialect = db.dialect
        self._table = table
        self._shown = shown
        # Without the database's name, which can change.
        self._holds_model = is_current(db.dialect, db.dialect.name(*table[1:]), model)
        self._mark = f"Published model {hashlib.sha256(self._holds_model.encode()).hexdigest()[:32]}."

    def condition(self) -> str:
        """Write SQL that is true while the table holds the model, and else raises an error."""
        is_stale = f"({self._is_in_reach()} OR {self._is_attached()}) IS NOT TRUE"
        message = f"The model {self._shown} has changed since this was made. Publish it again."
        return self._dialect.checked("TRUE", is_stale, self._dialect.text(message))

    def mark_table(self) -> None:
        """Put on the table's first column the comment that `_is_attached` looks for."""
        dialect = self._dialect
        first = self._db.columns(dialect.name(*self._table))[0]
        self._db.run(f"COMMENT ON COLUMN {dialect.name(*self._table, first.name)} IS {dialect.text(self._mark)}")

    def _is_in_reach(self) -> str:
        """Write the condition that the caller's own database holds the model."""
        # The check is planned first, because naming a table that the database lacks would be an error.
        check = self._dialect.text(f"SELECT {self._holds_model}")
        can_run = f"json_extract_string(json_serialize_plan({check}), 'error') = 'false'"
        return f"(FROM query(CASE WHEN {can_run} THEN {check} ELSE 'SELECT FALSE' END))"

    def _is_attached(self) -> str:
        """Write the condition that an attached database holds the model.

        Only its catalogue can be read without its name. Replacing the table removes its comment, and replacing its
        rows changes its size, which counts deleted rows.
        """
        dialect, table = self._dialect, self._table
        rows, estimated_rows = self._db.row(
            f"SELECT (SELECT count(*) FROM {dialect.name(*table)}), estimated_size FROM duckdb_tables() "
            f"WHERE [database_name, schema_name, table_name] = [{dialect.texts(table)}]"
        )
        return (
            "EXISTS (FROM duckdb_columns() AS own JOIN duckdb_tables() USING (database_name, table_oid) "
            f"WHERE database_name <> current_database() AND own.comment = {dialect.text(self._mark)} "
            f"AND own.table_name = {dialect.text(table[-1])} AND estimated_size IN ({rows}, {estimated_rows}))"
        )
