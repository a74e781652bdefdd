"""To change a scratch table, Spark and PostgreSQL copy it. One lacks UPDATE, and the other's is slow."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from indb_trees.engines.base.engine import Engine

if TYPE_CHECKING:
    import pandas as pd


class CopyingEngine(Engine):
    """A few cheap changes are put off, and worked out anew by each query."""

    # How much work may be put off. A change counts 1, a WHERE 2 more, and each WHEN 1 more.
    most_pending: ClassVar[int]

    def __init__(self) -> None:
        super().__init__()
        self._pending: dict[str, float] = {}
        self._types: dict[str, dict[str, str]] = {}

    def update(self, table: str, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None) -> None:
        def item(name: str, type: str) -> str:
            if name not in values:
                return name
            value = f"CASE WHEN {where} THEN {values[name]} ELSE {name} END" if where else values[name]
            return f"{self.dialect.cast(value, type)} AS {name}"

        known = self._types.get(table) or {column.name: column.type for column in self.columns(table)}
        self._types[table] = {**known, **added}
        items = (item(column, type) for column, type in self._types[table].items())
        self._redefine(table, f"SELECT {', '.join(items)} FROM {table}")
        text = " ".join(values.values())
        work = math.inf if self.dialect.serial in text else 1 + 2 * bool(where) + text.count("WHEN")
        self._pending[table] = self._pending.get(table, 0) + work
        if self._pending[table] > self.most_pending:
            self.settle(table)

    def settle(self, table: str) -> None:
        if self._pending.pop(table, 0):
            self._refill(table)

    def drop(self, *names: str) -> None:
        for name in names:
            self._pending.pop(name, None)
            self._types.pop(name, None)
        super().drop(*names)

    @abstractmethod
    def _redefine(self, table: str, query: str) -> None:
        """From now on, the name stands for `query`, which reads it."""

    @abstractmethod
    def _refill(self, table: str) -> None:
        """Store what the name stands for, and free what it read."""


def with_integers(frame: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """The columns of `types`. One that holds integers or booleans as floats, to have NaN, holds them as integers."""
    is_float = frame.dtypes.map(lambda dtype: dtype.kind == "f")
    whole = [name for name, type in types.items() if type.endswith(("INT", "INTEGER", "BOOLEAN")) and is_float[name]]
    return frame[list(types)].astype(dict.fromkeys(whole, "Int64"))
