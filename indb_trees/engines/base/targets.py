"""Reading a table whose columns' types are not known yet, as shipped SQL must.

The SQL asks each column for its type when it runs, and has a branch for each answer. The database checks even the
branches that it will not take, so a conversion must be valid SQL for a column of any type.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import ClassVar

from indb_trees.engines.base.dialect import Column, Dialect, Family
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.spark.dialect import SparkDialect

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


class Target(ABC):
    """The columns of `TABLE` that have these `names`. A `slot` is a position among them."""

    # For each type that is read in its own way, the database's types that convert to it without loss.
    types: ClassVar[Mapping[str, str]]

    def __init__(self, dialect: Dialect, names: Sequence[str]) -> None:
        self.dialect, self.names = dialect, names

    def possible_columns(self, slot: int) -> list[Column]:
        return [Column(self.names[slot], type, _FAMILIES[type], type == "BIGINT") for type in self.types]

    def column(self, slot: int) -> str:
        return f"{TABLE}.{self.dialect.name(self.names[slot])}"

    @abstractmethod
    def has_type(self, slot: int, type: str) -> str:
        """A condition. It holds for at most one of `types`."""

    @abstractmethod
    def converted(self, slot: int, type: str) -> str:
        """The column's value, if it `has_type`. Any column converts to VARCHAR."""


class DuckDBTarget(Target):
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


class SparkTarget(Target):
    types: ClassVar = {
        "DOUBLE": "double",
        "BIGINT": "(tiny|small|big)?int",
        "FLOAT": "float",
        "NUMERIC": "decimal.*",
        "BOOLEAN": "boolean",
        "DATE": "date",
        "TIMESTAMP": "timestamp_ntz",
        ZONED: "timestamp",
        "INTERVAL": "interval (day|hour|minute|second).*",
        # The dialect reads a time of day from its text.
        "VARCHAR": "(string|varchar|char|time[(]).*",
    }

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(SparkDialect(), names)

    def has_type(self, slot: int, type: str) -> str:
        return f"typeof({self.column(slot)}) RLIKE '^({self.types[type]})$'"

    def converted(self, slot: int, type: str) -> str:
        text = f"CAST({self.column(slot)} AS STRING)"
        if type in ("VARCHAR", "NUMERIC"):
            return text
        if type == ZONED:
            # Its plain text has no offset, so the hour that repeats in autumn would be ambiguous.
            form = "map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX')"
            return f"get(from_json(to_json(array({self.column(slot)}), {form}), 'ARRAY<TIMESTAMP_LTZ>', {form}), 0)"
        if type == "INTERVAL":
            # Its text can be cast only to an interval of the same fields.
            fields = ["DAY", "HOUR", "MINUTE", "SECOND"]
            spans = [*fields, *map(" TO ".join, combinations(fields, 2))]
            return f"coalesce({', '.join(f'try_cast({text} AS INTERVAL {span})' for span in spans)})"
        return f"try_cast({text} AS {self.dialect.type(type)})"
