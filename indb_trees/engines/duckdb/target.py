"""How SQL that is shipped to DuckDB finds the types of a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from indb_trees.engines.base.targets import ZONED, ShippingTarget
from indb_trees.engines.duckdb.dialect import DuckDBDialect


class DuckDBTarget(ShippingTarget):
    """Asks `typeof` for a column's type, and matches its name with a pattern."""

    types: ClassVar = {
        "DOUBLE": "DOUBLE",
        "BIGINT": "U?(TINYINT|SMALLINT|INTEGER)|BIGINT",
        "FLOAT": "FLOAT",
        "NUMERIC": "DECIMAL[(0-9,)]*|UBIGINT|U?HUGEINT|BIGNUM",
        "BOOLEAN": "BOOLEAN",
        "DATE": "DATE",
        "TIMESTAMP": "TIMESTAMP(_M?S)?",
        **{type: type for type in ("TIMESTAMP_NS", ZONED, "TIMESTAMPTZ_NS")},
        **{type: type for type in ("TIME", "TIME_NS", "TIME WITH TIME ZONE", "INTERVAL")},
        "VARCHAR": "(?s)VARCHAR( COLLATE .*)?|JSON|UUID|ENUM[(].*[)]",
    }

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(DuckDBDialect(), names)

    def has_type(self, slot: int, type: str) -> str:
        return f"typeof({self.column(slot)}) SIMILAR TO '{self.types[type]}'"

    def converted(self, slot: int, type: str) -> str:
        # No one type holds every exact number, and reading one casts it anyway.
        return self.column(slot) if type == "NUMERIC" else self.dialect.try_cast(self.column(slot), type)
