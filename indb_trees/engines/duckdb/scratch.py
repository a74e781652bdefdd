"""Scratch tables on DuckDB: temporary tables, which are updated in place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import duckdb

from indb_trees.engines.base.scratch import Scratch, UpdatableTable
from indb_trees.engines.duckdb.catalog import DuckDBCatalog

if TYPE_CHECKING:
    import pandas as pd


class DuckDBUpdatableTable(UpdatableTable):
    def update(
        self, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None, branches: int = 0
    ) -> None:
        for name, type in added.items():
            self._scratch.run(f"ALTER TABLE {self.rows} ADD COLUMN {name} {type} DEFAULT 0")
        changes = ", ".join(f"{name} = {sql}" for name, sql in values.items())
        update = f"UPDATE {self.rows} SET {changes}"
        self._scratch.run(f"{update} WHERE {where}" if where else update)

    def number_rows(self, column: str) -> None:
        self.update({column: "rowid"}, {column: "BIGINT"})


class DuckDBScratch(Scratch):
    updatable_type = DuckDBUpdatableTable

    def numbered(self, purpose: str, query: str) -> str:
        # Numbering the rows on the way would keep to one thread.
        return f"(SELECT rowid AS row_id, * FROM {self.create(purpose, query)}) AS q"

    def in_place(self, relation: str) -> str | None:
        return relation if DuckDBCatalog(self.engine, self.bindings).is_plain_scan(relation) else None

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        name = self.engine.fresh_name("upload")
        self.engine.connection.register(name, frame)
        try:
            yield f"(SELECT {self.dialect.typed(types)} FROM {name}) AS q"
        finally:
            with suppress(duckdb.TransactionException):
                self.engine.connection.unregister(name)
