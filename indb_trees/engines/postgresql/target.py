"""How SQL that is shipped to PostgreSQL finds a table's columns and their types."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from indb_trees.engines.base.dialect import Family, Spelling, Unquoted
from indb_trees.engines.base.targets import TABLE, ZONED, ShippingTarget
from indb_trees.engines.postgresql.dialect import MAX_NAME_BYTES, PostgreSQLDialect, folded
from indb_trees.errors import Error


class PostgreSQLTarget(ShippingTarget):
    """Reads columns through the FROM items of `sources`, which read those of `table`.

    The other databases drop the branches that they will not take. This one compiles them all, so each costs time.
    """

    types: ClassVar = {
        "DOUBLE": "float8",
        "BIGINT": "int2,int4,int8",
        "FLOAT": "float4",
        "NUMERIC": "numeric",
        "BOOLEAN": "bool",
        "DATE": "date",
        "TIMESTAMP": "timestamp",
        ZONED: "timestamptz",
        "TIME": "time",
        "INTERVAL": "interval",
        "VARCHAR": "text,varchar,uuid",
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
        types = "indb_facts.text_types" if type == "VARCHAR" else f"'{{{self.types[type]}}}'::regtype[]"
        # The coalesce turns a domain into the type that it is built on.
        return f"pg_typeof(coalesce({self.column(slot)}, NULL)) = ANY ({types})"

    def converted(self, slot: int, type: str) -> str:
        return self.dialect.cast(f"indb_texts.v{slot}", "numeric" if type == "NUMERIC" else type)

    def as_double(self, slot: int, may_be_boolean: bool) -> str:
        """Write the column as a DOUBLE, in far less SQL than a branch for each type. It fails for other values."""
        if not may_be_boolean:
            return self.dialect.cast(self.column(slot), "DOUBLE")
        return (
            f"CASE WHEN {self.has_type(slot, 'BOOLEAN')} THEN {self.converted(slot, 'BOOLEAN')}::integer "
            f"WHEN {self.has_type(slot, 'FLOAT')} THEN {self.converted(slot, 'FLOAT')}::float8 "
            f"ELSE {self.converted(slot, 'DOUBLE')} END"
        )

    def table(self, name: tuple[str, ...]) -> str:
        """Write two FROM items: one row of facts about the session, and the table."""
        others = "ARRAY(SELECT oid::regtype FROM pg_catalog.pg_type WHERE typcategory IN ('S', 'E'))"
        text_types = f"(SELECT '{{{self.types['VARCHAR']}}}'::regtype[] || {others}) AS text_types"
        rounds_floats = "(SELECT current_setting('extra_float_digits')::integer < 1) AS rounds_floats"
        return f"(SELECT {text_types}, {rounds_floats} OFFSET 0) AS indb_facts, {self.dialect.name(*name)} AS {TABLE}"

    def sources(self, converted: Mapping[int, Collection[Family]]) -> str:
        """Write FROM items over the current row of `TABLE`. `converted` has the families that some slots may have.

        A name that a subquery's own row lacks is looked up among the items before it. So the input `Income` is the
        column "Income", or else the column income, or else an error.
        """
        # The server cuts a long name short, as it did when the table was made.
        quoted = Spelling().name
        row = f"FROM (SELECT {TABLE}.*) AS own"
        in_lower_case = {name: folded(Unquoted(name)) for name in self.names}
        absent, renamed = {}, []
        for name, lower in in_lower_case.items():
            if lower != name:
                absent[lower] = self._failure(f"The table lacks the input {name}.")
                renamed.append(f"{quoted(lower)} AS {quoted(name)}")
        items = []
        if renamed:
            failures = ", ".join(f"{failure} AS {quoted(lower)}" for lower, failure in absent.items())
            items.append(f"(SELECT {failures}) AS indb_absent")
            items.append(f"(SELECT {', '.join(renamed)} {row}) AS indb_folded")
        columns = ", ".join(f"{quoted(name)} AS v{slot}" for slot, name in enumerate(self.names))
        items.append(f"(SELECT {columns} {row}) AS indb_columns")
        return ", LATERAL ".join([*items, *self._exact_texts(converted)])

    def _failure(self, message: str) -> str:
        return self.dialect.checked("NULL::text", "TRUE", self.dialect.text(message))

    def _exact_texts(self, converted: Mapping[int, Collection[Family]]) -> list[str]:
        """Write FROM items that end in `indb_texts`, whose text gives a value back under any session setting."""
        texts, records = [], []
        for slot, families in converted.items():
            column = self.column(slot)
            cases = []
            if Family.TIME in families:
                is_dated = " OR ".join(self.has_type(slot, type) for type in ("DATE", "TIMESTAMP", ZONED))
                cases.append(f"WHEN {is_dated} THEN to_jsonb({column}) #>> '{{}}'")
            if Family.NUMBER in families:
                records.append(f"record_send(ROW({column}))")
                is_float = " OR ".join(self.has_type(slot, type) for type in ("DOUBLE", "FLOAT"))
                cases.append(f"WHEN indb_facts.rounds_floats AND ({is_float}) THEN indb_floats.texts[{len(records)}]")
            text = f"coalesce(CASE {' '.join(cases)} END, {column}::text)" if cases else f"{column}::text"
            texts.append(f'{text} COLLATE "C" AS v{slot}')
        items = [f"(SELECT {', '.join(texts)} OFFSET 0) AS indb_texts"] if texts else []
        if records:
            floats = f"CASE WHEN indb_facts.rounds_floats THEN {_in_hexadecimal(records)} END"
            items.insert(0, f"(SELECT {floats} AS texts OFFSET 0) AS indb_floats")
        return items


def _in_hexadecimal(records: Sequence[str]) -> str:
    """Write a list of texts such as 0x18p-4 for binary records of one float each, with NULL where it is not finite."""
    # The value follows a count, a type and a length. Its bits are a sign, an exponent up to `top`, and a fraction.
    parts = (
        "SELECT ('x' || encode(substr(bytes, 13), 'hex'))::bit(64)::bigint AS bits, "
        "CASE length(bytes) WHEN 20 THEN 52 ELSE 55 END AS shift, "
        "CASE length(bytes) WHEN 20 THEN 2047 ELSE 255 END AS top, length(bytes) = 12 AS is_null "
        f"FROM unnest(ARRAY[{', '.join(records)}]) AS bytes OFFSET 0"
    )
    exponent = "(bits >> shift & top)"
    digits = f"to_hex((bits & ((1::bigint << shift) - 1)) + (least({exponent}, 1) << shift))"
    text = f"concat(repeat('-', (bits < 0)::integer), '0x', {digits}, 'p', greatest({exponent}, 1) - top / 2 - shift)"
    return f"ARRAY(SELECT CASE WHEN {exponent} < top AND NOT is_null THEN {text} END FROM ({parts}) AS parts)"
