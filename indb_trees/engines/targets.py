"""The other databases for which a model can be written as one SELECT. Types are named as DuckDB names them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import ClassVar

from indb_trees.engines.dialect import Spelling
from indb_trees.engines.postgresql_dialect import PostgreSQLSpelling
from indb_trees.engines.spark_dialect import SparkSpelling
from indb_trees.errors import Error

_NUMERIC = re.compile(r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*")


class Target(Spelling):
    """The table is read as `indb_row`. Its row passes through the query as one value, `c0`."""

    whole_row: str

    def text(self, value: str) -> str:
        if "\0" in value:
            raise Error("A level or a label holds a NUL character, which only DuckDB's SQL can spell.")
        return super().text(value)

    def label(self, text: str, type: str) -> str:
        is_plain = (type == "BOOLEAN" and text in ("true", "false")) or (
            _NUMERIC.fullmatch(type) and re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", text)
        )
        return text if is_plain else self.text(text)

    def as_number(self, sql: str) -> str:
        raise NotImplementedError

    def as_text(self, sql: str) -> str:
        return f"trim({self.cast(sql, 'VARCHAR')})"

    def as_seconds(self, sql: str, type: str) -> str:
        raise Error(f"{self.__class__.__name__} has no type like {type}, which the input {sql} has.")

    def result(self, items: Sequence[str], query: str, table: str) -> str:
        """The table's columns, and `items` of `query`."""
        return self.select(["c0.*", *items], query)


class PostgreSQL(Target, PostgreSQLSpelling):
    whole_row = "indb_row"

    def as_number(self, sql: str) -> str:
        return f"nullif({sql}::float8, 'NaN')"

    def as_seconds(self, sql: str, type: str) -> str:
        return f"extract(epoch FROM {sql})::float8"

    def result(self, items: Sequence[str], query: str, table: str) -> str:
        return self.select(["(c0).*", *items], query)


class Spark(Target, SparkSpelling):
    whole_row = "struct(indb_row.*)"

    def as_number(self, sql: str) -> str:
        return f"nanvl(CAST({sql} AS DOUBLE), NULL)"

    def as_seconds(self, sql: str, type: str) -> str:
        is_moment = type == "DATE" or type.startswith("TIMESTAMP")
        return self.since_1970(sql, type) if is_moment else super().as_seconds(sql, type)


class SQLite(Target):
    whole_row = "indb_row._rowid_"
    types: ClassVar = {"VARCHAR": "TEXT"}

    def number(self, value: float) -> str:
        return super().number(value) if math.isfinite(value) else f"({'-' * (value < 0)}9e999)"

    def greatest(self, terms: Sequence[str]) -> str:
        # A function takes at most 127 arguments.
        half = len(terms) // 2
        return f"max({self.greatest(terms[:half])}, {self.greatest(terms[half:])})" if half else terms[0]

    def select(self, items: Sequence[str], query: str) -> str:
        return f"SELECT {', '.join(items)} FROM ({query} LIMIT -1 OFFSET 0)"

    def as_number(self, sql: str) -> str:
        return f"CAST(nullif({sql}, '') AS REAL)"

    def as_seconds(self, sql: str, type: str) -> str:
        if type == "DATE" or type.startswith("TIMESTAMP"):
            return f"(strftime('%s', {sql}) + (strftime('%f', {sql}) - strftime('%S', {sql})))"
        return super().as_seconds(sql, type)

    def result(self, items: Sequence[str], query: str, table: str) -> str:
        return (
            f"SELECT t.*, {', '.join(f'q.{item}' for item in items)} "
            f"FROM ({query}) AS q CROSS JOIN {table} AS t ON t._rowid_ = q.c0"
        )


TARGETS: dict[str, Target] = {
    "postgresql": PostgreSQL(),
    "postgres": PostgreSQL(),
    "spark": Spark(),
    "sqlite": SQLite(),
}
