"""Reading a table whose columns' types are not known yet, as shipped SQL must.

The SQL asks each column for its type when it runs, and has a branch for each answer. The database checks even the
branches that it will not take, so a conversion must be valid SQL for a column of any type.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import ClassVar

from indb_trees.engines.dialect import Column, Dialect, Family, Spelling, Unquoted
from indb_trees.engines.duckdb_dialect import DuckDBDialect
from indb_trees.engines.postgresql_dialect import MAX_NAME_BYTES, PostgreSQLDialect, folded
from indb_trees.engines.spark_dialect import SparkDialect
from indb_trees.errors import Error

# What shipped SQL calls the user's table.
TABLE = "indb_table"
_ZONED = "TIMESTAMP WITH TIME ZONE"
_FAMILIES = {
    **dict.fromkeys(["DOUBLE", "BIGINT", "FLOAT", "NUMERIC"], Family.NUMBER),
    **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMP_NS", _ZONED], Family.TIME),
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


class DuckDB(Target):
    types: ClassVar = {
        "DOUBLE": "DOUBLE",
        "BIGINT": "U?(TINYINT|SMALLINT|INTEGER)|BIGINT",
        "FLOAT": "FLOAT",
        "NUMERIC": "DECIMAL[(0-9,)]*|UBIGINT|U?HUGEINT|BIGNUM",
        "BOOLEAN": "BOOLEAN",
        "DATE": "DATE",
        "TIMESTAMP": "TIMESTAMP(_M?S)?",
        **{type: type for type in ("TIMESTAMP_NS", _ZONED, "TIME", "TIME_NS", "TIME WITH TIME ZONE", "INTERVAL")},
        "VARCHAR": "(?s)VARCHAR( COLLATE .*)?|JSON|UUID|ENUM[(].*[)]",
    }

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(DuckDBDialect(), names)

    def has_type(self, slot: int, type: str) -> str:
        return f"typeof({self.column(slot)}) SIMILAR TO '{self.types[type]}'"

    def converted(self, slot: int, type: str) -> str:
        # No one type holds every exact number, and reading one casts it anyway.
        return self.column(slot) if type == "NUMERIC" else self.dialect.try_cast(self.column(slot), type)


class Spark(Target):
    types: ClassVar = {
        "DOUBLE": "double",
        "BIGINT": "(tiny|small|big)?int",
        "FLOAT": "float",
        "NUMERIC": "decimal.*",
        "BOOLEAN": "boolean",
        "DATE": "date",
        "TIMESTAMP": "timestamp_ntz",
        _ZONED: "timestamp",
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
        if type == _ZONED:
            # Its plain text has no offset, so the hour that repeats in autumn would be ambiguous.
            form = "map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX')"
            return f"get(from_json(to_json(array({self.column(slot)}), {form}), 'ARRAY<TIMESTAMP_LTZ>', {form}), 0)"
        if type == "INTERVAL":
            # Its text can be cast only to an interval of the same fields.
            fields = ["DAY", "HOUR", "MINUTE", "SECOND"]
            spans = [*fields, *map(" TO ".join, combinations(fields, 2))]
            return f"coalesce({', '.join(f'try_cast({text} AS INTERVAL {span})' for span in spans)})"
        return f"try_cast({text} AS {self.dialect.type(type)})"


class PostgreSQL(Target):
    """Its expressions read the FROM items of `sources`."""

    types: ClassVar = {
        "DOUBLE": "float8",
        "BIGINT": "int2,int4,int8",
        "FLOAT": "float4",
        "NUMERIC": "numeric",
        "BOOLEAN": "bool",
        "DATE": "date",
        "TIMESTAMP": "timestamp",
        _ZONED: "timestamptz",
        "TIME": "time",
        "INTERVAL": "interval",
        "VARCHAR": "text,varchar,bpchar,uuid",
    }

    def __init__(self, names: Sequence[str], composes_accents: bool) -> None:
        super().__init__(PostgreSQLDialect(is_unicode=composes_accents), names)
        if len({name.encode()[:MAX_NAME_BYTES] for name in names}) < len(names):
            raise Error(
                f"Two inputs' names are alike in their first {MAX_NAME_BYTES} bytes, which is PostgreSQL's limit."
            )

    def column(self, slot: int) -> str:
        return f"indb_columns.v{slot}"

    def has_type(self, slot: int, type: str) -> str:
        # The coalesce turns a domain into the type that it is built on.
        own = f"pg_typeof(coalesce({self.column(slot)}, NULL))"
        condition = f"{own} = ANY ('{{{self.types[type]}}}'::regtype[])"
        if type == "VARCHAR":
            return f"({condition} OR {own} IN (SELECT oid FROM pg_catalog.pg_type WHERE typcategory IN ('S', 'E')))"
        return condition

    def converted(self, slot: int, type: str) -> str:
        return self.dialect.cast(f"indb_texts.v{slot}", "numeric" if type == "NUMERIC" else type)

    def sources(self) -> str:
        """FROM items over the current row of `TABLE`.

        A name that a subquery's own row lacks is looked up among the items before it. So the input `Income` is the
        column "Income", or else the column income, or else a point, which no model can read.
        """
        # The server cuts a long name short, as it did when the table was made.
        quoted, row = Spelling().name, f"FROM (SELECT {TABLE}.*) AS own"
        lower = {name: own for name in self.names if (own := folded(Unquoted(name))) != name}
        absent = ", ".join(f"point(0, 0) AS {quoted(own)}" for own in dict.fromkeys(lower.values()))
        renamed = ", ".join(f"{quoted(own)} AS {quoted(name)}" for name, own in lower.items())
        columns = ", ".join(f"{quoted(name)} AS v{slot}" for slot, name in enumerate(self.names))
        texts = ", ".join(f'{self._exact_text(slot)} COLLATE "C" AS v{slot}' for slot in range(len(self.names)))
        items = [f"(SELECT {absent}) AS indb_absent", f"(SELECT {renamed} {row}) AS indb_folded"] if lower else []
        items += [f"(SELECT {columns} {row}) AS indb_columns", f"(SELECT {texts} OFFSET 0) AS indb_texts"]
        return ", LATERAL ".join(items)

    def _exact_text(self, slot: int) -> str:
        """Text that gives the value back under any DateStyle and extra_float_digits."""
        column = self.column(slot)
        is_dated = " OR ".join(self.has_type(slot, type) for type in ("DATE", "TIMESTAMP", _ZONED))
        is_rounded = "(SELECT current_setting('extra_float_digits')::integer < 1)"
        is_rounded += f" AND {column}::text COLLATE \"C\" NOT IN ('NaN', 'Infinity', '-Infinity')"
        return (
            f"CASE WHEN {is_dated} THEN to_jsonb({column}) #>> '{{}}' WHEN {is_rounded} THEN CASE "
            f"WHEN {self.has_type(slot, 'DOUBLE')} THEN {_in_hexadecimal(column, 64, 52)} "
            f"WHEN {self.has_type(slot, 'FLOAT')} THEN {_in_hexadecimal(column, 32, 23)} "
            f"ELSE {column}::text END ELSE {column}::text END"
        )


def _in_hexadecimal(column: str, size: int, fraction_size: int) -> str:
    """A finite float as text such as 0x18p-4. Its `size` bits follow the 12 bytes that start a binary record."""
    most_exponent = 2 ** (size - fraction_size - 1) - 1
    exponent = f"(bits >> {fraction_size} & {most_exponent})"
    digits = f"to_hex((bits & {2**fraction_size - 1}) + (least({exponent}, 1) << {fraction_size}))"
    power = f"greatest({exponent}, 1) - {most_exponent // 2 + fraction_size}"
    bits = f"('x' || encode(substr(record_send(ROW({column})), 13), 'hex'))::bit({size})::bigint"
    return (
        f"(SELECT concat(repeat('-', (bits >> {size - 1} & 1)::integer), '0x', {digits}, 'p', {power}) "
        f"FROM (SELECT {bits} AS bits) AS own)"
    )
