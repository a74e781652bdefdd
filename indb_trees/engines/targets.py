"""The other databases for which a model can be written as one SELECT. Types are named as DuckDB names them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from indb_trees.engines.dialect import Spelling
from indb_trees.errors import Error

_NUMERIC = re.compile(r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*")


class Target(Spelling):
    """The table is read as `indb_row`. Its row passes through the query as one value, `c0`."""

    whole_row: str
    text_type: str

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
        return f"trim(CAST({sql} AS {self.text_type}))"

    def as_seconds(self, sql: str, type: str) -> str:
        raise Error(f"{self.__class__.__name__} has no type like {type}, which the input {sql} has.")

    def result(self, items: Sequence[str], query: str, table: str) -> str:
        """The table's columns, and `items` of `query`."""
        return self.select(["c0.*", *items], query)


class PostgreSQL(Target):
    whole_row, text_type = "indb_row", "TEXT"

    def number(self, value: float) -> str:
        return f"'{float(value)!r}'::float8"

    def text(self, value: str) -> str:
        # An E string means the same under any setting of standard_conforming_strings.
        return "E" + super().text(value).replace("\\", "\\\\") if "\\" in value else super().text(value)

    def select(self, items: Sequence[str], query: str) -> str:
        return f"SELECT {', '.join(items)} FROM ({query} OFFSET 0) AS q"

    def as_number(self, sql: str) -> str:
        return f"nullif({sql}::float8, 'NaN')"

    def as_seconds(self, sql: str, type: str) -> str:
        return f"extract(epoch FROM {sql})::float8"

    def result(self, items: Sequence[str], query: str, table: str) -> str:
        return self.select(["(c0).*", *items], query)


class Spark(Target):
    whole_row, text_type = "struct(indb_row.*)", "STRING"

    def name(self, *parts: str) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def text(self, value: str) -> str:
        # Spark would replace ${...} before it parses.
        return "'" + re.sub(r"['\\$\0]", lambda match: f"\\u{ord(match[0]):04x}", value) + "'"

    def as_number(self, sql: str) -> str:
        return f"nanvl(CAST({sql} AS DOUBLE), NULL)"

    def as_seconds(self, sql: str, type: str) -> str:
        if type == "TIMESTAMP WITH TIME ZONE":
            return f"unix_micros({sql}) / 1e6"
        if type == "DATE" or type.startswith("TIMESTAMP"):
            return f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({sql} AS TIMESTAMP_NTZ)) / 1e6"
        return super().as_seconds(sql, type)


class SQLite(Target):
    whole_row, text_type = "indb_row._rowid_", "TEXT"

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
