"""Writing SQL for PostgreSQL."""

from __future__ import annotations

import hashlib
import json
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family, Spelling, Unquoted, bit_digits
from indb_trees.engines.base.idioms import Idioms
from indb_trees.engines.postgresql.teradata import IDIOMS
from indb_trees.engines.postgresql.texts import date_text, float_text, instant_text, interval_text
from indb_trees.errors import Error

MAX_NAME_BYTES = 63
# SQL cannot raise an error, so `checked` casts its message, after this mark, to a boolean.
FAILURE_MARK = "indb_trees: "
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Before version 16, the only cast that does not fail is one of a text that matches.
_NUMBER = r"^\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)\s*$"
_DATE, _TIME = r"[0-9]{4,}[-/][0-9]+[-/][0-9]+", r"[0-9]+:[0-9:.]+"
_READABLE = {
    "DOUBLE": _NUMBER,
    "BOOLEAN": r"^\s*(t|true|y|yes|1|f|false|n|no|0)\s*$",
    "DATE": rf"^\s*{_DATE}\s*$",
    "TIMESTAMP": rf"^\s*({_DATE}([ t]{_TIME})?( bc)?|-?infinity)\s*$",
    "TIMESTAMP WITH TIME ZONE": rf"^\s*{_DATE}[ t]{_TIME} ?(z|utc|[-+][0-9:]+)( bc)?\s*$",
    "TIME": rf"^\s*{_TIME}(z|[-+][0-9:]+)?\s*$",
    "INTERVAL": rf"^\s*([-+]?[0-9.]+ *(year|mon|month|week|day|hour|min|minute|sec|second)s? *|[-+]?{_TIME} *)+$",
}


def folded(name: str) -> str:
    """Return a name as the server takes it: in lower case, if the user wrote it without quotes."""
    return name.translate(_LOWER) if isinstance(name, Unquoted) else name


class PostgreSQLSpelling(Spelling):
    types: ClassVar = {
        **dict.fromkeys(["TINYINT", "UTINYINT"], "smallint"),
        **dict.fromkeys(["HUGEINT", "UHUGEINT", "UBIGINT", "BIGNUM"], "numeric"),
        **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "timestamp"),
        **dict.fromkeys(["VARCHAR", "ENUM"], "text"),
        "USMALLINT": "integer",
        "UINTEGER": "bigint",
        "FLOAT": "real",
        "DOUBLE": "float8",
    }

    def number(self, value: float) -> str:
        return f"'{float(value)!r}'::float8"

    def text(self, value: str) -> str:
        if "\0" in value:
            raise Error("A level or a label holds a NUL character, which PostgreSQL's text cannot.")
        # An E string means the same under any setting of standard_conforming_strings.
        if "\\" in value:
            return "E" + super().text(value.replace("\\", "\\\\"))
        return super().text(value)

    def select(self, items: Sequence[str], query: str) -> str:
        return f"SELECT {', '.join(items)} FROM ({query} OFFSET 0) AS q"


@dataclass(frozen=True)
class PostgreSQLDialect(PostgreSQLSpelling, Dialect):
    # Only then can it compose accents.
    is_unicode: bool = True

    title = "PostgreSQL"
    # A row must fit a page of 8 kB, a table has at most 1,600 columns, and a query 1,664.
    most_columns = 700

    def name(self, *parts: str) -> str:
        return super().name(*(_shortened(folded(part) or " ") for part in parts))

    def own_name(self, name: str) -> str:
        # So that a script finds it under any spelling without quotes.
        return folded(Unquoted(name))

    def idioms(self) -> Idioms:
        return IDIOMS

    def plans(self) -> Sequence[type]:
        from indb_trees.engines.postgresql.plans import PLANS

        return PLANS

    def file(self, path: str) -> str:
        raise Error("PostgreSQL cannot read a file in ON. Load it into a table first.")

    def range(self, start: int, stop: int) -> str:
        return f"generate_series({start}, {stop - 1})"

    def beside(self, rows: str, kept: Sequence[str], query: Callable[[str, bool], str]) -> str:
        # A filter cannot pass the OFFSET in `select`, so the rows stay outside it.
        items = ", ".join([*kept, "indb_own.*"])
        for_one_row = query("SELECT indb_row.*", False)
        return f"SELECT {items} FROM ({rows}) AS indb_row, LATERAL ({for_one_row}) AS indb_own"

    def as_number(self, sql: str, family: Family, type: str = "") -> str:
        if family in (Family.TIME, Family.INTERVAL):
            return f"extract(epoch FROM {sql})::float8"
        if family is Family.BOOLEAN:
            return f"({sql})::integer::float8"
        number = self.try_cast(sql, "DOUBLE") if family is Family.TEXT else self.cast(sql, "DOUBLE")
        # Adding zero turns -0 into 0.
        return f"nullif({number} + 0, 'NaN')"

    def parse_interval(self, sql: str) -> str:
        # Under IntervalStyle sql_standard, a leading minus would also apply to the fields that have no sign.
        return self.try_cast(f"regexp_replace(({sql})::text COLLATE \"C\", ' (?=[0-9])', ' +', 'g')", "INTERVAL")

    def matches(self, text: str, pattern: str) -> str:
        return f'({text} COLLATE "C" ~* {self.text(pattern)})'

    def spelt(self, sql: str, type: str) -> str:
        if type in ("FLOAT", "DOUBLE"):
            return float_text(sql, self.type(type))
        if type == "INTERVAL":
            return interval_text(sql)
        clock = Clock.of(type)
        is_portable = type.isupper()
        if is_portable and clock in (Clock.INSTANT, Clock.LOCAL):
            return instant_text(sql) if clock is Clock.INSTANT else date_text(sql)
        return f"({sql})::text"

    def try_cast(self, sql: str, type: str) -> str:
        text = f"({sql})::text"
        if type not in _READABLE:
            return self.cast(text, type)
        return f"CASE WHEN {self.matches(text, _READABLE[type])} THEN {self.cast(text, type)} END"

    def as_text(self, sql: str) -> str:
        return f'(rtrim(({sql})::text) COLLATE "C")'

    def as_level(self, sql: str) -> str:
        # Trimming and composing decode the whole text, slowly. Most text is ASCII without padding, and needs neither.
        text = f'(({sql})::text COLLATE "C")'
        tidied = f"normalize(btrim({text}))" if self.is_unicode else f"btrim({text})"
        is_tidy = f"octet_length({text}) = length({text}) AND ascii({text}) <> 32 AND {text} NOT LIKE '% '"
        return f'(CASE WHEN {is_tidy} THEN {text} ELSE {tidied} END COLLATE "C")'

    def bytewise(self, sql: str) -> str:
        return f'(({sql}) COLLATE "C")'

    def spellings(self, level: str) -> set[str]:
        return {level} if self.is_unicode else {level, unicodedata.normalize("NFD", level)}

    def as_code(self, sql: str, column: Column) -> str:
        if column.is_integer:
            return self.as_text(sql)
        # The subquery names the text, so that it is written only once.
        number = "indb_text::float8"
        return self.as_text(
            f"SELECT CASE WHEN NOT {self.matches('indb_text', _NUMBER)} THEN indb_text WHEN {number} = 'NaN' THEN NULL "
            f"WHEN {self.is_whole(number)} AND abs({number}) < 1e38 THEN round(indb_text::numeric)::text "
            f"ELSE replace({self.spelt(number, 'DOUBLE')}, 'Infinity', 'inf') END "
            f"FROM (SELECT {self.spelt(sql, column.type)} AS indb_text OFFSET 0) AS indb_code"
        )

    def checked(self, value: str, is_wrong: str, *message: str) -> str:
        # The subquery keeps the planner from trying the cast of a constant message.
        failure = f"concat((SELECT {self.text(FAILURE_MARK)}), {', '.join(message)})::boolean"
        return f"CASE WHEN CASE WHEN {is_wrong} THEN {failure} ELSE TRUE END THEN {value} END"

    def quotient(self, sql: str, divisor: object) -> str:
        return f"({sql} / {divisor})"

    def hash(self, *expressions: str) -> str:
        return f"hash_record_extended(ROW({', '.join(expressions)}), 0)"

    def uniform(self, key: str, salt: str) -> str:
        return f"((hashint8extended({key}, {salt}) & {2**53 - 1}) * {self.number(2.0**-53)})"

    def about_distinct(self, sql: str) -> str:
        return f"count(DISTINCT {sql})"

    def extreme(self, which: str, sql: str, column: Column) -> str:
        if column.family is Family.BOOLEAN:
            return f"bool_and({sql})" if which == "min" else f"bool_or({sql})"
        if column.type == "UUID":
            return f"{which}({sql}::text)::uuid"
        return f"{which}({sql})"

    def quantiles(self, sql: str, shares: Sequence[float]) -> str:
        return f"percentile_cont({self.constants(shares, 'DOUBLE')}) WITHIN GROUP (ORDER BY {sql})"

    def constants(self, values: Iterable[object], type: str) -> str:
        items = ",".join(map(str, values))
        return f"'{{{items}}}'::{self.type(type)}[]"

    def pick(self, expressions: Sequence[str], index: str) -> str:
        if len(expressions) > 32 or len(expressions) == 1:
            return super().pick(expressions, index)
        # Quicker than building the list.
        branches = " ".join(f"WHEN {position} THEN {sql}" for position, sql in enumerate(expressions))
        return f"CASE {index} {branches} END"

    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        return f"get_bit(B'{bit_digits(bits)}', {index})"

    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        # The keys of a jsonb are searched by halves.
        numbers = self._numbers_by_spelling(levels)
        numbers = {spelling: number for spelling, number in numbers.items() if "\0" not in spelling}
        return f"({self.text(json.dumps(numbers, ensure_ascii=False))}::jsonb -> {sql})::integer"

    def text_at(self, texts: Sequence[str], index: str) -> str:
        # An array of texts is searched from its start.
        return f"({self.text(json.dumps(list(texts), ensure_ascii=False))}::jsonb ->> {index})"

    def loaded(self, array: str) -> str:
        # Each subscript would decompress a long one again.
        return f"array_cat({array}, '{{}}')"

    def has_repeats(self, array: str) -> str:
        return f"(SELECT count(item) > count(DISTINCT item) FROM unnest({array}) AS item)"

    def spread(self, array: str) -> str:
        return f"(SELECT stddev_samp(item) FROM unnest({array}) AS item)"

    def weighted_median(self, values: str, weights: str) -> str:
        return (
            "(SELECT min(item) "
            "FROM (SELECT item, sum(weight) OVER (ORDER BY item) AS upto, sum(weight) OVER () AS total "
            f"FROM unnest({values}, {weights}) AS items (item, weight)) AS sums WHERE upto >= total * 0.4999999999)"
        )


def _shortened(name: str) -> str:
    """Return a name that fits, because the server would cut a long one short, and so could make two alike."""
    encoded = name.encode()
    if len(encoded) <= MAX_NAME_BYTES:
        return name
    return f"{encoded[: MAX_NAME_BYTES - 9].decode(errors='ignore')}_{hashlib.sha256(encoded).hexdigest()[:8]}"
