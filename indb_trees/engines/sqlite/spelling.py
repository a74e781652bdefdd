"""Writing SQL for SQLite, which runs shipped models and is no engine. There each value has a type of its own."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import ClassVar

from indb_trees.engines.base.dialect import Spelling
from indb_trees.errors import Error

_NUMERIC = re.compile(r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*")


class SQLiteSpelling(Spelling):
    """SQLite's names, constants and conversions."""

    types: ClassVar = {"VARCHAR": "TEXT"}

    def text(self, value: str) -> str:
        if "\0" in value:
            raise Error("A level or a label holds a NUL character, which SQLite's SQL cannot spell.")
        return super().text(value)

    def number(self, value: float) -> str:
        if math.isinf(value):
            return "9e999" if value > 0 else "(-9e999)"
        return super().number(value)

    def label(self, text: str, type: str) -> str:
        if type == "BOOLEAN" and text in ("true", "false"):
            return str(int(text == "true"))
        if not (_NUMERIC.fullmatch(type) and re.fullmatch(r"-?([\d.]+(e[+-]?\d+)?|inf)", text)):
            return self.text(text)
        if "INT" not in type or not text.lstrip("-").isdecimal():
            return self.number(float(text))
        if not -(2**63) <= int(text) < 2**63:
            raise Error(f"The level or label {text} is too large for SQLite's integers.")
        return text

    def greatest(self, terms: Sequence[str]) -> str:
        # A function takes at most 127 arguments.
        half = len(terms) // 2
        return f"max({self.greatest(terms[:half])}, {self.greatest(terms[half:])})" if half else terms[0]

    def joined(self, texts: Sequence[str]) -> str:
        """Concatenate texts, bracketed in halves because an expression's depth is limited."""
        half = len(texts) // 2
        return f"({self.joined(texts[:half])} || {self.joined(texts[half:])})" if half else texts[0]

    def select(self, items: Sequence[str], query: str) -> str:
        return f"SELECT {', '.join(items)} FROM ({self.once(query)}) AS q"

    def once(self, query: str) -> str:
        """Mark a query so that the planner will not merge it into one that reads it."""
        return f"{query} LIMIT -1 OFFSET 0"

    def failure(self, *message: str) -> str:
        """Write SQL that ends the query with a message.

        Only a trigger can raise an error, but the error for a wrong JSON path quotes the path.
        """
        return f"json_extract('{{}}', {' || '.join(message)})"

    def as_number(self, sql: str, failure: str) -> str:
        """Read a value as an INTEGER or a REAL. A CAST reads any text as some number, so the two are compared."""
        number = f"CAST({sql} AS NUMERIC)"
        return f"CASE WHEN {number} = {sql} THEN {number} {self._unless_missing(sql, failure)} END"

    def as_seconds(self, sql: str, is_time_of_day: bool, failure: str) -> str:
        """Read ISO text of a date, a timestamp or a time as seconds. SQLite's own functions keep only milliseconds."""
        text = f"('1970-01-01 ' || trim({sql}))" if is_time_of_day else f"trim({sql})"
        # SQLite takes an offset only as +09:00.
        text = (
            f"(CASE WHEN {text} GLOB '*:*[-+][0-9][0-9]' THEN {text} || ':00' "
            f"WHEN {text} GLOB '*:*[-+][0-9][0-9][0-9][0-9]' "
            f"THEN substr({text}, 1, length({text}) - 2) || ':' || substr({text}, -2) ELSE {text} END)"
        )
        day = f"substr({text}, 1, 10)"
        rest = f"substr({text}, 20)"
        fraction = f"CASE WHEN {rest} GLOB '.*' THEN round(CAST({rest} AS REAL) * 1e6) ELSE 0 END"
        zone = f"CASE WHEN {rest} GLOB '.*' THEN ltrim({rest}, '.0123456789') ELSE {rest} END"
        whole = f"strftime('%s', substr({text}, 1, 19) || {zone})"
        # SQLite would also take a number, the word now, and February 31.
        is_valid = f"date({day}, '+0 days') = {day} AND {whole} IS NOT NULL"
        seconds = f"({whole} * 1000000 + CAST({fraction} AS INTEGER)) / 1e6"
        return f"CASE WHEN {is_valid} THEN {seconds} {self._unless_missing(sql, failure)} END"

    def _unless_missing(self, sql: str, failure: str) -> str:
        """Write the last WHENs of a CASE that reads a value: infinities, and a failure for all but missing values."""
        text = f"lower(trim({sql}))"
        return (
            f"WHEN {text} IN ('inf', '+inf', 'infinity', '+infinity') THEN 9e999 "
            f"WHEN {text} IN ('-inf', '-infinity') THEN -9e999 WHEN {text} NOT IN ('', 'nan', '-nan') THEN {failure}"
        )


SQLITE = SQLiteSpelling()
