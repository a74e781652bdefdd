"""Scratch tables, which last no longer than a statement."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from indb_trees.engines.base.engine import Engine, Executor
from indb_trees.engines.base.statements import Bindings
from indb_trees.errors import Error

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False)
class ScratchTable:
    """The record of a scratch table that has yet to be dropped."""

    # It changes when the rows move to another table.
    name: str
    # About how many rows it has, if that is known.
    size: int | None = None


class UpdatableTable:
    """A scratch table whose columns change.

    This portable kind copies the table, because some engines lack UPDATE and on others it is slow. A few cheap
    changes are put off, and worked out anew by each query.
    """

    # How much work may be put off. A change counts 1, a WHERE 2 more, and each CASE branch 1 more.
    most_pending: ClassVar[int] = 1

    def __init__(self, scratch: Scratch, table: ScratchTable) -> None:
        self._scratch = scratch
        self._table = table
        self._types: dict[str, str] = {}
        self._pending = 0.0
        self._changed_rows: str | None = None

    @property
    def rows(self) -> str:
        """A FROM item of the rows as they are now. It is good only until the next `update` or `settle`."""
        return self._changed_rows or self._table.name

    def update(
        self, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None, branches: int = 0
    ) -> None:
        """Set columns. `added` has the types of the new ones. `branches` is how many CASE branches `values` hold."""
        work = 1 + branches + (2 if where else 0)
        self._change(values, added, where, work)

    def number_rows(self, column: str) -> None:
        """Add a BIGINT column that differs for each row."""
        # It cannot be put off, because another query might number the rows otherwise.
        self._change({column: self._scratch.dialect.serial}, {column: "BIGINT"}, None, math.inf)

    def settle(self) -> None:
        """Carry out the changes that were put off, because many queries will read the table."""
        if self._pending:
            self._scratch.refill(self._table, f"SELECT * FROM {self.rows}")
            self._pending = 0
            self._changed_rows = None

    def drop(self) -> None:
        self._scratch.drop(self._table.name)

    def _change(self, values: Mapping[str, str], added: Mapping[str, str], where: str | None, work: float) -> None:
        if not self._types:
            self._types = {column.name: column.type for column in self._scratch.columns(self.rows)}
        self._types.update(added)
        items = []
        for name, type in self._types.items():
            if name in values:
                value = f"CASE WHEN {where} THEN {values[name]} ELSE {name} END" if where else values[name]
                items.append(f"{self._scratch.dialect.cast(value, type)} AS {name}")
            else:
                items.append(name)
        self._put_off(f"SELECT {', '.join(items)} FROM {self.rows}")
        self._pending += work
        if self._pending > self.most_pending:
            self.settle()

    def _put_off(self, query: str) -> None:
        """Make `rows` stand for a query that reads the present `rows`."""
        self._changed_rows = f"({query}) AS q"


class Scratch(Executor, ABC):
    """The scratch tables of one statement. By default they are temporary tables."""

    updatable_type: ClassVar[type[UpdatableTable]] = UpdatableTable

    def __init__(self, engine: Engine, bindings: Bindings) -> None:
        super().__init__(engine, bindings)
        self._tables: list[ScratchTable] = []

    @contextmanager
    def space(self) -> Iterator[None]:
        """Drop every scratch table that the block makes, however it ends."""
        before = set(self._tables)
        try:
            yield
        finally:
            for table in [table for table in self._tables if table not in before]:
                # A failed transaction refuses the DROP; its rollback removes the table.
                with suppress(Error):
                    self._drop(table)

    def create(self, purpose: str, query: str, rows: int | None = None) -> str:
        """Store a query, of about so many `rows`, until `drop` or the end of the `space`. Return its name."""
        return self._created(purpose, query, rows).name

    def updatable(self, purpose: str, query: str, rows: int | None = None) -> UpdatableTable:
        """Store a query as `create` does, in a table whose columns will change."""
        return self.updatable_type(self, self._created(purpose, query, rows))

    def numbered(self, purpose: str, query: str) -> str:
        """Store a query, and return a FROM item that adds `row_id`, which rises in the order of the rows."""
        return self.create(purpose, f"SELECT {self.dialect.serial} AS row_id, * FROM ({query}) AS q")

    def from_frame(self, purpose: str, frame: pd.DataFrame, types: Mapping[str, str]) -> str:
        """Store the columns of `frame` that `types` names, each cast to its type, and return the table's name."""
        with self.uploaded(frame, types) as relation:
            return self.create(purpose, f"SELECT * FROM {relation}")

    @abstractmethod
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> AbstractContextManager[str]:
        """Give the block a FROM item of these columns of `frame`, with these types. NaN becomes NULL."""

    def in_place(self, relation: str) -> str | None:
        """Return a FROM item that can serve instead of a copy of `relation`, or None.

        Reading it again must be cheap, and give the same rows during a reading transaction.
        """
        return None

    def drop(self, *names: str) -> None:
        """Drop tables before their `space` ends. A later table may get the same name."""
        by_name = {table.name: table for table in self._tables}
        for name in names:
            self._drop(by_name[name])

    def refill(self, table: ScratchTable, query: str) -> None:
        """Replace a table's rows with those of a query that reads it. Its name may change."""
        copy = self._created("copy", query, table.size)
        # The first record keeps its place, because it may belong to an outer space.
        table.name, copy.name = copy.name, table.name
        self._drop(copy)

    def _record(self, name: str, size: int | None = None) -> ScratchTable:
        """Record a table before it is made, so that no interruption can leave it behind."""
        table = ScratchTable(name, size)
        self._tables.append(table)
        return table

    def _created(self, purpose: str, query: str, size: int | None) -> ScratchTable:
        table = self._record(self.engine.fresh_name(purpose), size)
        self._store(table, query)
        return table

    def _drop(self, table: ScratchTable) -> None:
        self._discard(table.name)
        self._tables.remove(table)

    def _store(self, table: ScratchTable, query: str) -> None:
        """Make a table of the rows of a query. An engine may give it another name."""
        self.run(f"CREATE TEMPORARY TABLE {table.name} AS {query}")

    def _discard(self, name: str) -> None:
        """Free a table's rows, if it was ever made."""
        self.run(f"DROP TABLE IF EXISTS {name}")


def with_integers(frame: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """Return the columns that `types` names. Integers and booleans held as floats, for NaN, become integers."""
    whole = [name for name, type in types.items() if type.endswith(("INT", "INTEGER", "BOOLEAN"))]
    changes = {name: "Int64" for name in whole if frame[name].dtype.kind == "f"}
    return frame[list(types)].astype(changes)
