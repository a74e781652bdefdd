"""PublishModel: a scorer as a table macro, which needs only DuckDB."""

from __future__ import annotations

from indb_trees.engines.duckdb_engine import DuckDBEngine
from indb_trees.engines.engine import TableName
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.running import RESULT, Job
from indb_trees.learn.settings import Progress
from indb_trees.model.rows import Rows
from indb_trees.model.scoring import compiles
from indb_trees.model.standalone import for_duckdb
from indb_trees.syntax.parser import parse_table_name

_PARAMETER = "indb_input_table"


class Publishing(Job):
    engine: DuckDBEngine

    def check(self) -> None:
        engine, given = self.engine, self.call.given["Name"]
        if not isinstance(engine, DuckDBEngine):
            raise Error(
                f"PublishModel cannot work on {self.dialect.title}, which has no macro that takes a table. "
                "Create a view over Predict instead.",
                self.call.span,
            )
        self.engine = engine
        self.columns, self.model = {"message": "VARCHAR"}, self.stored_model()
        with pointing_at(given.items[0].span):
            self.location = engine.locate(TableName(parse_table_name(given.value)))
            if (body := engine.macro_body(self.location)) is not None and _PARAMETER not in body:
                raise Error(f"There is already a function {given.value}, and it is not a published model.")

    def run(self, progress: Progress) -> None:
        model, table = self.model, self._lasting_table()
        is_compiled = compiles(self.dialect, model, Rows("", 0))
        if not (is_compiled or table):
            raise Error("So large a model is scored from its table, which must be stored in the macro's database.")
        self.query = for_duckdb(self.dialect, model, f"query_table({_PARAMETER})", None if is_compiled else table)
        if table:
            self.query = self.while_current(self.query, model, table, "Publish it again")
        self.publish(
            RESULT, self.columns, [(f"Published {self.call['Name']}: SELECT * FROM {self.call['Name']}('table')",)]
        )

    def write(self) -> None:
        self.engine.run(
            f"CREATE OR REPLACE MACRO {self.dialect.name(*self.location)}({_PARAMETER}) AS TABLE {self.query}"
        )

    def _lasting_table(self) -> str | None:
        """The model's table, if it lies beside the macro. Without the database's name, which can change."""
        relation = self.table("Model").sql
        tables = self.engine.tables_read(relation) - {()}
        if len(tables) != 1 or not self.engine.is_plain_scan(relation):
            return None
        database, *name = tables.pop()
        return self.dialect.name(*name) if database == self.location[0].lower() else None
