"""How DuckDB says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SAMPLE_COUNT, SAMPLE_FRACTION, Idioms, sample_template

_SERIAL = "row_number() OVER ()"

IDIOMS = Idioms(
    title="DuckDB",
    dialect_names=("duckdb",),
    division_operator="//",
    # Every branch binds for every type, and the planner keeps one. So joins and filters keep their speed.
    whole_part="""CASE
    WHEN typeof($0) IN ('DOUBLE', 'FLOAT') THEN trunc(TRY_CAST($0 AS DOUBLE))::HUGEINT
    WHEN typeof($0) = 'DATE' THEN strftime(TRY_CAST($0 AS DATE), '%Y%m%d')::HUGEINT - 19000000
    WHEN typeof($0) SIMILAR TO '.*INT.*|BOOLEAN' THEN ($0)::HUGEINT
    ELSE trunc(($0)::VARCHAR::DECIMAL(38, 18))::HUGEINT END""",
    trimmed="CASE WHEN typeof($0) LIKE 'VARCHAR%' THEN cast_to_type(rtrim(($0)::VARCHAR, ' '), $0) ELSE $0 END",
    try_whole_part="TRY($1)",
    evaluate_once="list_transform([$0], lambda indb_value: $1)[1]",
    ignoring_case="COLLATE NOCASE",
    add_months="cast_to_type(($0) + to_months($1), $0)",
    top_percent="$0 LIMIT $1 %",
    sample_count=sample_template(SAMPLE_COUNT, without="EXCLUDE", serial=_SERIAL),
    sample_fraction=sample_template(SAMPLE_FRACTION, without="EXCLUDE", serial=_SERIAL),
)
