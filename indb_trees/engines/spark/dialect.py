"""Writing SQL for Spark. It must mean the same with ANSI mode on and off."""

from __future__ import annotations

import json
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family, Spelling
from indb_trees.engines.base.idioms import Idioms
from indb_trees.engines.spark.teradata import IDIOMS
from indb_trees.errors import Error

# A map is searched from its start, so more levels than this are dealt into several.
_LEVELS_PER_MAP = 8


class SparkSpelling(Spelling):
    types: ClassVar = {
        **dict.fromkeys(["VARCHAR", "ENUM", "UUID", "TIME", "TIME WITH TIME ZONE", "INTERVAL"], "STRING"),
        **dict.fromkeys(["HUGEINT", "UHUGEINT", "UBIGINT", "BIGNUM"], "DECIMAL(38, 0)"),
        **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "TIMESTAMP_NTZ"),
        "UTINYINT": "SMALLINT",
        "USMALLINT": "INTEGER",
        "UINTEGER": "BIGINT",
        "NUMERIC": "DOUBLE",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ",
    }

    def name(self, *parts: str) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def text(self, value: str) -> str:
        # Spark would replace ${...} before it parses.
        return "'" + re.sub(r"['\\$\0]", lambda match: f"\\u{ord(match[0]):04x}", value) + "'"

    def since_1970(self, sql: str, type: str) -> str:
        """Write the seconds of a date or a timestamp since 1970, which do not depend on the session's time zone."""
        if type == "TIMESTAMP WITH TIME ZONE":
            return f"unix_micros({sql}) / 1e6"
        return f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({sql} AS TIMESTAMP_NTZ)) / 1e6"


class SparkDialect(SparkSpelling, Dialect):
    title = "Spark"
    serial = "monotonically_increasing_id()"

    def parameter(self, name: str) -> str:
        return f":{name}"

    def idioms(self) -> Idioms:
        return IDIOMS

    def plans(self) -> Sequence[type]:
        from indb_trees.engines.spark.plans import PLANS

        return PLANS

    def file(self, path: str) -> str:
        form = PurePosixPath(path.lower()).suffix.removeprefix(".") or "parquet"
        if form not in ("parquet", "orc", "json"):
            raise Error("On Spark, a file in ON is Parquet, ORC or JSON. Read any other into a temporary view first.")
        return f"{form}.{self.name(path)}"

    def as_number(self, sql: str, family: Family, type: str = "") -> str:
        if family is Family.INTERVAL:
            return f"CAST(CAST(CAST({sql} AS INTERVAL SECOND) AS DECIMAL(30, 6)) AS DOUBLE)"
        if family is Family.TIME:
            if type.startswith("time("):
                sql = self.time_from(f"CAST({sql} AS STRING)", Clock.TIME_OF_DAY)
            return f"({self.since_1970(sql, type)})"
        if family is Family.TEXT:
            # Java would read 1d and 1f as numbers.
            sql = f"regexp_replace({sql}, '(?i)(?<=[0-9.])[df] *$', 'x')"
        # Adding zero turns -0 into 0.
        return f"nanvl(try_cast({sql} AS DOUBLE) + 0e0, NULL)"

    def time_from(self, text: str, clock: Clock) -> str:
        # Not every release has a type for a time of day.
        if clock is Clock.TIME_OF_DAY:
            return self.try_cast(f"'1970-01-01 ' || trim({text})", "TIMESTAMP")
        return self.try_cast(text, clock)

    def parse_interval(self, sql: str) -> str:
        return f"try_cast(CAST({sql} AS STRING) AS INTERVAL DAY TO SECOND)"

    def matches(self, text: str, pattern: str) -> str:
        ignoring_case = self.text("(?i)" + pattern)
        return f"({text} RLIKE {ignoring_case})"

    def spelt(self, sql: str, type: str) -> str:
        if Clock.of(type) is Clock.INSTANT:
            in_utc = f"timestampadd(MICROSECOND, unix_micros({sql}), TIMESTAMP_NTZ '1970-01-01')"
            return f"(CAST({in_utc} AS STRING) || '+00')"
        if re.match(r"(?i)interval (day|hour|minute|second)", type):
            sql = f"CAST({sql} AS INTERVAL DAY TO SECOND)"
        return f"CAST({sql} AS STRING)"

    def as_text(self, sql: str) -> str:
        return f"rtrim(CAST({sql} AS STRING) COLLATE UTF8_BINARY)"

    def as_level(self, sql: str) -> str:
        return f"trim(CAST({sql} AS STRING) COLLATE UTF8_BINARY)"

    def bytewise(self, sql: str) -> str:
        return f"(({sql}) COLLATE UTF8_BINARY)"

    def spellings(self, level: str) -> set[str]:
        return {level, unicodedata.normalize("NFD", level)}

    def respelt(self, text: str, levels: Collection[str]) -> str:
        # Spark cannot compose accents, but its Unicode collation can compare a text in which only some are composed.
        accented = sorted(level for level in levels if len(self.spellings(level)) > 1)
        if not accented:
            return text
        is_mixed = " AND ".join(self.matches(text, pattern) for pattern in (r"\p{M}", r"[\p{L}&&\P{ASCII}]"))
        collated = self.array([f"{self.text(level)} COLLATE UNICODE" for level in accented])
        level = self.text_at(accented, self.position(collated, f"{text} COLLATE UNICODE"))
        return f"coalesce(CASE WHEN {is_mixed} THEN {level} END, {text})"

    def as_code(self, sql: str, column: Column) -> str:
        if column.is_integer:
            return self.as_text(sql)
        text = f"CAST({sql} AS STRING)"
        number = f"try_cast({text} AS DOUBLE)"
        # From Java's spelling to Python's: 1.0E7 is 10000000, and 1.0E-5 is 1e-05.
        plain = f"rtrim('0', CAST(CAST(CAST({number} AS STRING) AS DECIMAL(38, 21)) AS STRING))"
        exponent = f"regexp_replace(lower(CAST({number} AS STRING)), '([.]0)?e', 'e')"
        exponent = f"regexp_replace(regexp_replace({exponent}, 'e-(?=.$)', 'e-0'), 'e(?=[0-9])', 'e+')"
        return self.as_text(
            f"CASE WHEN {number} IS NULL THEN {text} WHEN isnan({number}) THEN NULL "
            f"WHEN abs({number}) >= 1e38 OR {number} <> 0 AND abs({number}) < 1e-4 "
            f"THEN replace({exponent}, 'infinity', 'inf') "
            f"WHEN {self.is_whole(number)} THEN CAST(try_cast({text} AS DECIMAL(38, 0)) AS STRING) ELSE {plain} END"
        )

    def checked(self, value: str, is_wrong: str, *message: str) -> str:
        texts = ", ".join(f"CAST({part} AS STRING)" for part in message)
        return f"CASE WHEN {is_wrong} THEN raise_error(concat_ws('', {texts})) ELSE {value} END"

    def varying(self, value: float) -> str:
        # Spark compiles each query, and reuses the code if only lists differ. New code runs slowly at first.
        return f"get(array({super().varying(value)}), 0 * spark_partition_id())"

    def rounded(self, sql: str) -> str:
        return f"CAST(rint({sql}) AS BIGINT)"

    def is_whole(self, sql: str) -> str:
        return f"{sql} = rint({sql})"

    def quotient(self, sql: str, divisor: object) -> str:
        return f"({sql} div {divisor})"

    def hash(self, *expressions: str) -> str:
        # It skips a NULL, so without the positions (1, NULL) and (NULL, 1) would be alike.
        arguments = ", ".join(f"{sql}, {position}" for position, sql in enumerate(expressions))
        return f"xxhash64({arguments})"

    def uniform(self, key: str, salt: str) -> str:
        return f"(shiftrightunsigned(xxhash64({key}, {salt}), 11) * {self.number(2.0**-53)})"

    def quantiles(self, sql: str, shares: Sequence[float]) -> str:
        return f"percentile({sql}, {self.constants(shares, 'DOUBLE')})"

    def sorted_text(self, sql: str) -> str:
        return f"array_join(array_sort(collect_list({sql})), '')"

    def collected(self, sql: str) -> str:
        return f"collect_list(named_struct('item', {sql})).item"

    def array(self, items: Sequence[str], type: str | None = None) -> str:
        array = f"array({', '.join(items)})"
        return f"CAST({array} AS ARRAY<{self.type(type)}>)" if type else array

    def constants(self, values: Iterable[object], type: str) -> str:
        text = ",".join(map(str, values))
        return f"CAST(split('{text}', ',') AS ARRAY<{self.type(type)}>)" if text else self.array([], type)

    def element(self, array: str, index: str) -> str:
        return f"get({array}, CAST({index} AS INTEGER))"

    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        padded = np.append(bits, np.zeros(-len(bits) % 64, bool))
        words = np.packbits(padded, bitorder="little").view("<i8")
        word = self.lookup(words.tolist(), "BIGINT", f"shiftright({index}, 6)")
        return f"CAST(getbit({word}, ({index}) & 63) AS INT)"

    def position(self, array: str, value: str) -> str:
        return f"nullif(CAST(array_position({array}, {value}) AS INTEGER) - 1, -1)"

    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        numbers = self._numbers_by_spelling(levels)
        maps: list[dict[str, int]] = [{} for _ in range(1 + len(numbers) // _LEVELS_PER_MAP)]
        for level, number in numbers.items():
            maps[zlib.crc32(level.encode()) % len(maps)][level] = number
        constant = f"from_json({self.text(json.dumps(maps, ensure_ascii=False))}, 'ARRAY<MAP<STRING, INTEGER>>')"
        which = f"crc32(CAST({sql} AS BINARY)) % {len(maps)}" if len(maps) > 1 else "0"
        return f"try_element_at({self.element(constant, which)}, {sql})"

    def text_at(self, texts: Sequence[str], index: str) -> str:
        constant = self.text(json.dumps(list(texts), ensure_ascii=False))
        return self.element(f"from_json({constant}, 'ARRAY<STRING>')", index)

    def unnested(self, arrays: Mapping[str, str]) -> str:
        if len(arrays) == 1:
            ((name, array),) = arrays.items()
            return f"explode({array}) AS {name}"
        return f"inline(arrays_zip({', '.join(arrays.values())})) AS ({', '.join(arrays)})"

    def loaded(self, array: str) -> str:
        # Otherwise the planner would build it anew inside the lambda that reads it.
        return f"if(spark_partition_id() >= 0, {array}, NULL)"

    def has_repeats(self, array: str) -> str:
        return f"size(array_compact({array})) > size(array_distinct(array_compact({array})))"

    def spread(self, array: str) -> str:
        # Welford's method.
        return (
            f"aggregate({array}, named_struct('n', 0, 'mean', 0e0, 'squares', 0e0), (seen, item) -> named_struct("
            "'n', seen.n + 1, 'mean', seen.mean + (item - seen.mean) / (seen.n + 1), "
            "'squares', seen.squares + pow(item - seen.mean, 2) * seen.n / (seen.n + 1)), "
            "seen -> sqrt(try_divide(seen.squares, seen.n - 1)))"
        )

    def weighted_median(self, values: str, weights: str) -> str:
        return (
            f"aggregate(sort_array(zip_with({values}, {weights}, (item, weight) -> struct(item, weight))), "
            f"named_struct('item', 0e0, 'weight', {list_sum(weights)} * 0.4999999999e0), (rest, next) -> "
            "if(rest.weight <= 0, rest, named_struct('item', next.item, 'weight', rest.weight - next.weight))).item"
        )


def list_sum(array: str) -> str:
    return f"aggregate({array}, 0e0, (total, item) -> total + item)"
