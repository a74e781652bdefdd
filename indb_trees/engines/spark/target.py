"""How SQL that is shipped to Spark finds the types of a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import ClassVar

from indb_trees.engines.base.targets import ZONED, ShippingTarget
from indb_trees.engines.spark.dialect import SparkDialect


class SparkTarget(ShippingTarget):
    """Asks `typeof` for a column's type, and matches its name with a pattern."""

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
            casts = ", ".join(f"try_cast({text} AS INTERVAL {span})" for span in spans)
            return f"coalesce({casts})"
        return f"try_cast({text} AS {self.dialect.type(type)})"
