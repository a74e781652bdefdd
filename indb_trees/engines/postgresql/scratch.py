"""Scratch tables on PostgreSQL.

A transaction keeps the lock and the files of each table that it drops. So a table that is done with is emptied and
used again, and all are dropped at the end.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.engine import log
from indb_trees.engines.base.scratch import Scratch, ScratchTable, with_integers
from indb_trees.engines.base.statements import Bindings
from indb_trees.engines.postgresql.driver import new_cursor
from indb_trees.engines.postgresql.engine import PostgreSQLEngine
from indb_trees.errors import Error

if TYPE_CHECKING:
    import pandas as pd

# How a plan shows a column, perhaps with its table.
_PLAIN_OUTPUT = re.compile(r'(("[^"]*")+|\w+)(\.(("[^"]*")+|\w+))?')


class PostgreSQLScratch(Scratch):
    engine: PostgreSQLEngine

    def __init__(self, engine: PostgreSQLEngine, bindings: Bindings) -> None:
        super().__init__(engine, bindings)
        # Of each temporary table, in use or not.
        self._columns: dict[str, list[Column]] = {}
        self._filled: set[str] = set()
        self._emptied: list[str] = []
        self._open_spaces = 0

    @contextmanager
    def space(self) -> Iterator[None]:
        with self.engine.transactions.holding_connection():
            self._open_spaces += 1
            try:
                with super().space():
                    yield
            finally:
                self._open_spaces -= 1
                if not self._open_spaces:
                    self._drop_all()

    def _drop_all(self) -> None:
        names = ", ".join(f"pg_temp.{name}" for name in self._columns)
        self._columns.clear()
        self._filled.clear()
        self._emptied.clear()
        self._tables.clear()
        # The caller's transaction refuses this if it has failed, and its rollback removes the tables.
        with suppress(Error):
            self.engine.transactions.recover()
            if names:
                self.run(f"DROP TABLE IF EXISTS {names}")

    def _store(self, table: ScratchTable, query: str) -> None:
        columns = self.columns(f"({query}) AS q")
        if name := self._take_emptied(columns):
            self.run(f"INSERT INTO {name} {query}")
        else:
            name = self.engine.fresh_name("table")
            self._create_table(name, columns, query)
        table.name = name
        self._filled.add(name)

    def _take_emptied(self, columns: list[Column]) -> str | None:
        # A text column keeps the collation of the query that made it.
        if any(column.family is Family.TEXT for column in columns):
            return None
        for name in self._emptied:
            if self._columns[name] == columns:
                self._emptied.remove(name)
                return name
        return None

    def _create_table(self, name: str, columns: list[Column], query: str) -> None:
        self._columns[name] = columns
        self.run(f"CREATE TEMPORARY TABLE {name} AS {query}")

    def _discard(self, name: str) -> None:
        if name in self._filled:
            # It is tried only once. After a failure, rolling back to a savepoint may have removed the table.
            self._filled.remove(name)
            self.run(f"TRUNCATE {name}")
            self._emptied.append(name)

    def in_place(self, relation: str) -> str | None:
        # Under READ COMMITTED, each statement would see other sessions' latest rows.
        if self.row("SHOW transaction_isolation")[0] not in ("repeatable read", "serializable"):
            return None
        (plans,) = self.row(f"EXPLAIN (VERBOSE, FORMAT json) SELECT * FROM {relation}")
        return relation if _is_plain_scan(plans[0]["Plan"]) else None

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        name = self.create("upload", self._no_rows(types))
        self._copy(name, with_integers(frame, types))
        yield name
        self.drop(name)

    def upload_as(self, name: str, frame: pd.DataFrame, types: Mapping[str, str]) -> None:
        """Store a DataFrame under a name that the statement already has for it, until the outermost `space` ends."""
        query = self._no_rows(types)
        self._create_table(name, self.columns(f"({query}) AS q"), query)
        self._copy(name, frame)

    def _no_rows(self, types: Mapping[str, str]) -> str:
        return f"SELECT {self.dialect.typed(types, 'NULL')} WHERE FALSE"

    def _copy(self, name: str, frame: pd.DataFrame) -> None:
        sql = f"COPY {name} FROM STDIN"
        log(sql)
        cells = frame.astype(object).where(frame.notna(), None)
        with self.engine.in_unicode(), self.engine.errors(), new_cursor(self.engine.connection).copy(sql) as copy:
            for row in cells.itertuples(index=False, name=None):
                copy.write_row(row)


def _is_plain_scan(plan: dict[str, Any]) -> bool:
    """Return whether a plan only reads stored columns, so that running it again is cheap and gives the same."""
    if plan["Node Type"] in ("Append", "Gather"):
        return all(map(_is_plain_scan, plan["Plans"]))
    is_scan = plan["Node Type"] == "Seq Scan" and "Filter" not in plan
    return is_scan and all(map(_PLAIN_OUTPUT.fullmatch, plan["Output"]))
