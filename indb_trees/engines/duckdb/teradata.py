"""How DuckDB says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SAMPLE, SIZES, Idioms

IDIOMS = Idioms(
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
    samples=tuple(SAMPLE.format(without="EXCLUDE", serial="row_number() OVER ()", rows=rows) for rows in SIZES),
)
