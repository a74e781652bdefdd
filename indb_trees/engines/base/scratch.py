"""Scratch tables, which last no longer than a statement."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indb_trees.engines.base.engine import Engine


class Scratch:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.create, self.space, self.drop = engine.create_scratch, engine.scratch_space, engine.drop
        self.from_frame, self.numbered = engine.scratch_frame, engine.numbered
        self.in_place, self.uploaded = engine.in_place, engine.uploaded

    def updatable(self, purpose: str, query: str, rows: int | None = None) -> UpdatableTable:
        """Like `create`, for a table whose columns will change."""
        return UpdatableTable(self._engine, self.create(purpose, query, rows))


class UpdatableTable:
    """A scratch table whose columns change. An engine may put changes off."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name = engine, name

    @property
    def rows(self) -> str:
        """A FROM item of the rows as they are now. It is good only until the next `update` or `settle`."""
        return self._name

    def update(
        self, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None, branches: int = 0
    ) -> None:
        """Set columns. `added` has the types of the new ones. `branches` is how many CASE branches `values` hold."""
        self._engine.update(self._name, values, added, where)

    def number_rows(self, column: str) -> None:
        """Add a BIGINT column that differs for each row."""
        dialect = self._engine.dialect
        self._engine.update(self._name, {column: dialect.row_id or dialect.serial}, {column: "BIGINT"})

    def settle(self) -> None:
        """Carry out the changes that were put off, because many queries will read the table."""
        self._engine.settle(self._name)

    def drop(self) -> None:
        self._engine.drop(self._name)
