"""Reading a table whose columns' types are not known yet, as shipped SQL must.

The SQL asks each column for its type when it runs, and has a branch for each answer. The database checks even the
branches that it will not take, so a conversion must be valid SQL for a column of any type.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from indb_trees.engines.base.dialect import Column, Dialect, Family

# What shipped SQL calls the user's table.
TABLE = "indb_table"
ZONED = "TIMESTAMP WITH TIME ZONE"
_FAMILIES = {
    **dict.fromkeys(["DOUBLE", "BIGINT", "FLOAT", "NUMERIC"], Family.NUMBER),
    **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMP_NS", ZONED, "TIMESTAMPTZ_NS"], Family.TIME),
    **dict.fromkeys(["TIME", "TIME_NS", "TIME WITH TIME ZONE"], Family.TIME),
    "BOOLEAN": Family.BOOLEAN,
    "INTERVAL": Family.INTERVAL,
    "VARCHAR": Family.TEXT,
}


class ShippingTarget(ABC):
    """How one database's SQL reads the columns of `TABLE` that have these `names`. A `slot` is a position in them."""

    # For each type that is read in its own way, the database's types that convert to it without loss.
    types: ClassVar[Mapping[str, str]]

    def __init__(self, dialect: Dialect, names: Sequence[str]) -> None:
        self.dialect = dialect
        self.names = names

    def possible_columns(self, slot: int) -> list[Column]:
        """Return the column once for each type that it may turn out to have."""
        return [Column(self.names[slot], type, _FAMILIES[type], type == "BIGINT") for type in self.types]

    def column(self, slot: int) -> str:
        """Write the column as it is."""
        return f"{TABLE}.{self.dialect.name(self.names[slot])}"

    @abstractmethod
    def has_type(self, slot: int, type: str) -> str:
        """Write whether the column is read as this type. That holds for at most one of `types`."""

    @abstractmethod
    def converted(self, slot: int, type: str) -> str:
        """Write the column's value, given that it `has_type`. Any column converts to VARCHAR."""
