"""PublishModel: a scorer as a table macro, which needs only DuckDB."""

from __future__ import annotations

import hashlib

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.engines.duckdb.shipping import for_duckdb
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.learn.settings import Progress
from indb_trees.model.table import is_current
from indb_trees.syntax.parser import parse_table_name

_PARAMETER = "indb_input_table"


class Publishing(Job):
    db: DuckDBEngine

    def check(self) -> None:
        db, given = self.db, self.call.given["Name"]
        if not isinstance(db, DuckDBEngine):
            raise Error(
                f"PublishModel cannot work on {self.dialect.title}, which has no macro that takes a table. "
                "Create a view over Predict instead.",
                self.call.span,
            )
        self.db = db
        self.columns, self.model = {"message": "VARCHAR"}, self.stored_model()
        with pointing_at(given.items[0].span):
            self.location = db.catalog.locate(TableName(parse_table_name(given.value)))
            if (body := db.catalog.macro_body(self.location)) is not None and _PARAMETER not in body:
                raise Error(f"There is already a function {given.value}, and it is not a published model.")

    def run(self, progress: Progress) -> None:
        model, self.stored = self.model, self._lasting_table()
        # A macro finds tables among its caller's, who may have attached its file under any name. So it holds the model.
        self.query = for_duckdb(model, f"query_table({_PARAMETER})", may_join=True)
        self.publish(
            RESULT, self.columns, [(f"Published {self.call['Name']}: SELECT * FROM {self.call['Name']}('table')",)]
        )

    def write(self) -> None:
        dialect, query = self.dialect, self.query
        if self.stored:
            is_stale = f"({self._is_in_reach(self.stored)} OR {self._is_attached(self.stored)}) IS NOT TRUE"
            message = f"The model {self.table('Model').shown} has changed since this was made. Publish it again."
            query += f" WHERE {dialect.checked('TRUE', is_stale, dialect.text(message))}"
            column = dialect.name(*self.stored, self.db.columns(dialect.name(*self.stored))[0].name)
            self.db.run(f"COMMENT ON COLUMN {column} IS {dialect.text(self._mark(self.stored))}")
        self.db.run(f"CREATE OR REPLACE MACRO {dialect.name(*self.location)}({_PARAMETER}) AS TABLE {query}")

    def _is_in_reach(self, table: tuple[str, ...]) -> str:
        """A condition: the caller's own database holds the model. Naming a table that it lacks would be an error."""
        check = self.dialect.text(f"SELECT {self._holds_model(table)}")
        can_run = f"json_extract_string(json_serialize_plan({check}), 'error') = 'false'"
        return f"(FROM query(CASE WHEN {can_run} THEN {check} ELSE 'SELECT FALSE' END))"

    def _is_attached(self, table: tuple[str, ...]) -> str:
        """A condition: an attached database holds the model. Only its catalogue can be read without its name.

        Replacing the table removes its comment, and replacing its rows changes its size, which counts deleted rows.
        """
        text = self.dialect.text
        sizes = self.db.row(
            f"SELECT (SELECT count(*) FROM {self.dialect.name(*table)}), estimated_size FROM duckdb_tables() "
            f"WHERE [database_name, schema_name, table_name] = [{self.dialect.texts(table)}]"
        )
        return (
            "EXISTS (FROM duckdb_columns() AS own JOIN duckdb_tables() USING (database_name, table_oid) "
            f"WHERE database_name <> current_database() AND own.comment = {text(self._mark(table))} "
            f"AND own.table_name = {text(table[-1])} AND estimated_size IN {sizes})"
        )

    def _holds_model(self, table: tuple[str, ...]) -> str:
        # Without the database's name, which can change.
        return is_current(self.dialect, self.dialect.name(*table[1:]), self.model)

    def _mark(self, table: tuple[str, ...]) -> str:
        return f"Published model {hashlib.sha256(self._holds_model(table).encode()).hexdigest()[:32]}."

    def _lasting_table(self) -> tuple[str, ...] | None:
        """The full name of the model's table, if it lies beside the macro."""
        relation = self.table("Model").sql
        tables = self.db.catalog.tables_read(relation) - {()}
        if len(tables) != 1 or not self.db.catalog.is_plain_scan(relation):
            return None
        if (table := tables.pop())[0] != self.location[0].lower():
            return None
        # Spelt as the catalogue spells it, because DuckDB ignores the case only of ASCII letters.
        return self.db.row(
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() "
            f"WHERE [lower(database_name), lower(schema_name), lower(table_name)] = [{self.dialect.texts(table)}]"
        )
