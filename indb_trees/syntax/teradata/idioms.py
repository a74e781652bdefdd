"""How each engine says what Teradata's SQL means. `$0` and so on stand for parts. An empty text: it cannot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from indb_trees.errors import Error
from indb_trees.syntax.groups import Node

# SAMPLE applies to the query's result, and ORDER BY still holds.
_SAMPLE = """SELECT * {without} (indb_place, indb_draw, indb_rank, indb_rows) FROM (
    SELECT *, row_number() OVER (ORDER BY indb_draw) AS indb_rank, count(*) OVER () AS indb_rows
    FROM (SELECT *, {serial} AS indb_place, random() AS indb_draw FROM ($0))
) WHERE indb_rank <= {rows} ORDER BY indb_place"""
_SIZES = ("$1", "round($1 * indb_rows)")


@dataclass(frozen=True, kw_only=True)
class Idioms:
    title: str
    types: Mapping[str, str] = field(default_factory=dict)
    has_own_quotes: bool = False
    has_question_operators: bool = False
    # An operator, or a template, that drops the fraction between integers only.
    division: str = "/"
    # What a CAST to an integer starts from.
    whole_part: str = "$0"
    try_cast: str = "TRY_CAST"
    # The same for TRYCAST. `$1` is `whole_part`.
    attempt: str = "$1"
    # `$0` without trailing blanks if it is a text; or else whether it is one.
    trimmed: str = ""
    is_text: str = ""
    # Works `$0` out once, for an expression that reads it as `indb_value`.
    once: str = ""
    ignoring_case: str = ""
    add_months: str = "add_months($0, $1)"
    top_percent: str = ""
    # For a count, and for a fraction.
    samples: tuple[str, ...]
    # The columns and the query of CREATE TABLE, with data and without. `$3` says which.
    sources: tuple[str, str] = ("$1 AS $2 $3", "$1 AS $2 $3")
    unique: str = "UNIQUE"
    analyze: str = "ANALYZE $0"
    describe: str = "DESCRIBE $0"
    use: str = "USE $0"

    def type(self, name: str) -> str:
        return self.types.get(name, name)

    def needed(self, idiom: str, what: str, at: Node) -> str:
        if not idiom:
            raise Error(f"{what} is not supported on {self.title}.", at.span)
        return idiom


_DUCKDB = Idioms(
    title="DuckDB",
    division="//",
    # Every branch binds for every type, and the planner keeps one. So joins and filters keep their speed.
    whole_part="""CASE
    WHEN typeof($0) IN ('DOUBLE', 'FLOAT') THEN trunc(TRY_CAST($0 AS DOUBLE))::HUGEINT
    WHEN typeof($0) = 'DATE' THEN strftime(TRY_CAST($0 AS DATE), '%Y%m%d')::HUGEINT - 19000000
    WHEN typeof($0) SIMILAR TO '.*INT.*|BOOLEAN' THEN ($0)::HUGEINT
    ELSE trunc(($0)::VARCHAR::DECIMAL(38, 18))::HUGEINT END""",
    trimmed="CASE WHEN typeof($0) LIKE 'VARCHAR%' THEN cast_to_type(rtrim(($0)::VARCHAR, ' '), $0) ELSE $0 END",
    attempt="TRY($1)",
    once="list_transform([$0], lambda indb_value: {})[1]",
    ignoring_case="COLLATE NOCASE",
    add_months="cast_to_type(($0) + to_months($1), $0)",
    top_percent="$0 LIMIT $1 %",
    samples=tuple(_SAMPLE.format(without="EXCLUDE", serial="row_number() OVER ()", rows=rows) for rows in _SIZES),
)
_POSTGRESQL = Idioms(
    title="PostgreSQL",
    types={"DOUBLE": "float8", "TINYINT": "smallint", "VARCHAR": "text", "BLOB": "bytea"},
    has_question_operators=True,
    # No branch may fail on a constant of another type, because the planner works them all out.
    whole_part="""(trunc(CASE pg_typeof($0)::text WHEN 'boolean' THEN (($0)::text = 'true')::integer::text
    WHEN 'date' THEN replace(($0)::text, '-', '') ELSE ($0)::text END::numeric)
    - 19000000 * (pg_typeof($0)::text = 'date')::integer)""",
    try_cast="",
    is_text="pg_typeof($0)::text IN ('text', 'character varying', 'unknown')",
    add_months="(($0) + make_interval(months => $1))",
    samples=tuple(
        "SELECT (indb_row).* FROM (SELECT *, row_number() OVER (ORDER BY random()) AS indb_rank, count(*) OVER () "
        "AS indb_rows FROM (SELECT indb_row, row_number() OVER () AS indb_place FROM ($0) AS indb_row)) "
        f"WHERE indb_rank <= {rows} ORDER BY indb_place"
        for rows in _SIZES
    ),
    describe="""SELECT attname::text AS column_name, format_type(atttypid, atttypmod) AS column_type FROM pg_attribute
    WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = pg_typeof(NULL::$0)) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum""",
    use="SET search_path TO $0",
)
_SPARK = Idioms(
    title="Spark",
    types={"VARCHAR": "STRING", "BLOB": "BINARY"},
    has_own_quotes=True,
    # The operands' type picks the function when the query is planned.
    division="IDENTIFIER(if(typeof(($0) * ($1)) LIKE '%int', 'div', '`/`'))($0, $1)",
    trimmed="IDENTIFIER(if(typeof($0) LIKE 'string%', 'rtrim', 'coalesce'))($0)",
    whole_part="""CASE typeof($0) WHEN 'boolean' THEN CAST(CAST(CAST($0 AS STRING) AS BOOLEAN) AS INTEGER)
    WHEN 'date' THEN try_cast(replace(CAST($0 AS STRING), '-', '') AS INTEGER) - 19000000
    ELSE CAST(CAST($0 AS STRING) AS DECIMAL(38, 18)) END""",
    attempt="try_cast(CAST($0 AS STRING) AS DECIMAL(38, 18))",
    ignoring_case="COLLATE UTF8_LCASE",
    samples=tuple(_SAMPLE.format(without="EXCEPT", serial="monotonically_increasing_id()", rows=n) for n in _SIZES),
    sources=("AS SELECT * FROM ($2) AS indb_rows $1", "AS SELECT * FROM ($2) AS indb_rows $1 LIMIT 0"),
    unique="",
    analyze="ANALYZE TABLE $0 COMPUTE STATISTICS NOSCAN",
)
IDIOMS = {own.title: own for own in (_DUCKDB, _POSTGRESQL, _SPARK)}
