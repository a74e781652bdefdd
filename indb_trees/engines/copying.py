"""To change a scratch table, Spark and PostgreSQL copy it. One lacks UPDATE, and the other's is slow."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from indb_trees.engines.engine import Engine

if TYPE_CHECKING:
    import pandas as pd


class CopyingEngine(Engine):
    def update(self, table: str, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None) -> None:
        def item(name: str, type: str) -> str:
            if name not in values:
                return name
            value = f"CASE WHEN {where} THEN {values[name]} ELSE {name} END" if where else values[name]
            return f"{self.dialect.cast(value, type)} AS {name}"

        items = (item(name, type) for name, type in {**self._types_of(table), **added}.items())
        self._refill(table, f"SELECT {', '.join(items)} FROM {table}")

    @abstractmethod
    def _types_of(self, table: str) -> Mapping[str, str]: ...

    @abstractmethod
    def _refill(self, table: str, query: str) -> None:
        """From now on, the name stands for the result of `query`, which reads it."""


def with_integers(frame: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """The columns of `types`. One that holds integers or booleans as floats, to have NaN, holds them as integers."""
    is_float = frame.dtypes.map(lambda dtype: dtype.kind == "f")
    whole = [name for name, type in types.items() if type.endswith(("INT", "INTEGER", "BOOLEAN")) and is_float[name]]
    return frame[list(types)].astype(dict.fromkeys(whole, "Int64"))
