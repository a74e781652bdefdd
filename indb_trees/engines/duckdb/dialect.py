"""Writing SQL for DuckDB."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family, bit_digits
from indb_trees.engines.base.idioms import Idioms
from indb_trees.engines.duckdb.teradata import IDIOMS

_LONG_LIST = 3000
# Up to this many, searching a list from its start is the quickest.
_FEW_LEVELS = 64


class DuckDBDialect(Dialect):
    title = "DuckDB"
    # Its own NUMERIC has three decimals.
    types: ClassVar = {"NUMERIC": "DOUBLE"}

    def name(self, *parts: str) -> str:
        return super().name(*(part or " " for part in parts))

    def text(self, value: str) -> str:
        # The parser stops at a NUL.
        pieces = [Dialect.text(self, piece) for piece in value.split("\0")]
        return pieces[0] if len(pieces) == 1 else f"({' || chr(0) || '.join(pieces)})"

    def idioms(self) -> Idioms:
        return IDIOMS

    def plans(self) -> Sequence[type]:
        from indb_trees.engines.duckdb.plans import PLANS

        return PLANS

    def file(self, path: str) -> str:
        return self.text(path)

    def as_number(self, sql: str, family: Family, type: str = "") -> str:
        if family is Family.TIME:
            # epoch() gives NULL for an infinite date, whose text reads as an infinite number.
            moment = f"TRY_CAST({sql} AS TIMESTAMP)" if type in ("TIMESTAMP_S", "TIMESTAMP_MS") else sql
            return f"coalesce(epoch({moment}), CASE WHEN {sql} IS NOT NULL THEN TRY_CAST({sql}::VARCHAR AS DOUBLE) END)"
        if family is Family.INTERVAL:
            return f"epoch({sql})"
        # Adding zero turns -0 into 0.
        return f"nullif(TRY_CAST({sql} AS DOUBLE) + 0e0, 'nan'::DOUBLE)"

    def parse_interval(self, sql: str) -> str:
        return f"TRY_CAST(replace({sql}::VARCHAR, '+', '') AS INTERVAL)"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.text(pattern)}, 'i')"

    def spelt(self, sql: str, type: str) -> str:
        text = f"CAST({sql} AS VARCHAR)"
        if Clock.of(type) is not Clock.INSTANT:
            return text
        in_utc = f"make_timestamp_ns(epoch_ns({sql}))" if type.endswith("_NS") else f"make_timestamp(epoch_us({sql}))"
        # An infinite one has no microseconds.
        return f"coalesce({in_utc}::VARCHAR || '+00', {text})"

    def as_text(self, sql: str) -> str:
        # Trimming decodes the whole text, so it is done only where it is needed.
        text = f"CAST({sql} AS VARCHAR)"
        return self.bytewise(f"CASE WHEN suffix({text}, ' ') THEN rtrim({text}, ' ') ELSE {text} END")

    def as_level(self, sql: str) -> str:
        text = f"CAST({sql} AS VARCHAR)"
        trimmed = f"CASE WHEN prefix({text}, ' ') OR suffix({text}, ' ') THEN trim({text}, ' ') ELSE {text} END"
        return self.bytewise(f"nfc_normalize({trimmed})")

    def bytewise(self, sql: str) -> str:
        return f'(({sql}) COLLATE "binary")'

    def as_code(self, sql: str, column: Column) -> str:
        text = f"CAST({sql} AS VARCHAR)"
        if column.is_integer:
            return self.bytewise(text)
        number = f"TRY_CAST({text} AS DOUBLE)"
        return self.bytewise(
            f"CASE WHEN isnan({number}) THEN NULL "
            f"WHEN abs({number}) >= 1e38 AND {text} SIMILAR TO '-?[1-9][0-9]*' THEN {text} "
            f"WHEN {number} = trunc({number}) AND abs({number}) < 1e38 THEN TRY_CAST({text} AS HUGEINT)::VARCHAR "
            f"ELSE coalesce({number}::VARCHAR, rtrim({text}, ' ')) END"
        )

    def plain_value(self, sql: str, type: str, is_level: bool) -> str:
        return f"nfc_normalize(trim({sql}::VARCHAR, ' '))" if is_level else f"nullif(TRY_CAST({sql} AS DOUBLE), 'NaN')"

    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        if not levels:
            return "CAST(NULL AS INTEGER)"
        text = self.bytewise(sql)
        if len(levels) <= _FEW_LEVELS:
            return f"(list_position([{self.texts(levels)}], {text}) - 1)"
        # A join would lose the rows' order, and a cast to an ENUM takes the list's length for each text that it lacks.
        # So a subquery builds a hash table, once: a list of small maps.
        buckets = len(levels) // 2
        table = (
            f"SELECT list(coalesce(numbers, MAP {{}}) ORDER BY bucket ASC) FROM range({buckets}) AS buckets (bucket) "
            f'LEFT JOIN (SELECT hash(level COLLATE "binary") % {buckets} AS bucket, '
            'map(list(level COLLATE "binary"), list(number::INTEGER - 1)) AS numbers '
            f"FROM unnest({self._text_list(levels)}) WITH ORDINALITY AS levels (level, number) GROUP BY 1) AS q "
            "USING (bucket)"
        )
        return f"({table})[(hash({text}) % {buckets})::INTEGER + 1][{text}]"

    def text_at(self, texts: Sequence[str], index: str) -> str:
        constant = self._text_list(texts)
        return self.element(f"SELECT {constant}" if len(texts) > _FEW_LEVELS else constant, index)

    def _text_list(self, texts: Sequence[str]) -> str:
        return f"""from_json({self.text(json.dumps(list(texts), ensure_ascii=False))}, '["VARCHAR"]')"""

    def array(self, items: Sequence[str], type: str | None = None) -> str:
        array = f"[{', '.join(items)}]"
        return f"{array}::{self.type(type)}[]" if type else array

    def constants(self, values: Iterable[object], type: str) -> str:
        items = list(map(str, values))
        constant = f"'[{','.join(items)}]'::{type}[]"
        # A constant list is copied for each chunk of rows; a subquery's result is not.
        return f"(SELECT {constant})" if len(items) > _LONG_LIST else constant

    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        return f"get_bit('{bit_digits(bits)}'::BIT, {index})"

    def quotient(self, sql: str, divisor: object) -> str:
        return f"({sql} // {divisor})"

    def key(self, bits: int) -> str:
        return f"{bits}::UBIGINT"

    def hash(self, *expressions: str) -> str:
        # Hashes of several values are only combined, not mixed: the outer call makes the bits independent.
        return f"hash(hash({', '.join(expressions)}))"

    def uniform(self, key: str, salt: str) -> str:
        return f"((hash(xor({key}, {salt})) >> 11)::BIGINT * {self.number(2.0**-53)})"

    def checked(self, value: str, is_wrong: str, *message: str) -> str:
        return f"CASE WHEN {is_wrong} THEN error(concat({', '.join(message)})) ELSE {value} END"

    def extreme(self, which: str, sql: str, column: Column) -> str:
        return f"{which}({self.bytewise(sql) if column.type == 'VARCHAR' else sql})"

    def quantiles(self, sql: str, shares: Sequence[float]) -> str:
        return f"quantile_cont({sql}, {list(shares)})"

    def has_repeats(self, array: str) -> str:
        return f"list_count({array}) > len(list_distinct({array}))"

    def spread(self, array: str) -> str:
        return f"list_stddev_samp({array})"

    def weighted_median(self, values: str, weights: str) -> str:
        return (
            f"list_reduce(list_sort(list_zip({values}, {weights}), 'ASC'), lambda seen, item: "
            f"CASE WHEN seen[2] >= list_sum({weights}) * 0.4999999999 THEN seen "
            "ELSE row(item[1], seen[2] + item[2]) END)[1]"
        )
