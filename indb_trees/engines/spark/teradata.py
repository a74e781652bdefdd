"""How Spark says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SAMPLE_COUNT, SAMPLE_FRACTION, Idioms, sample_template

_SERIAL = "monotonically_increasing_id()"

IDIOMS = Idioms(
    title="Spark",
    # A script that goes back to 'duckdb' runs on every engine.
    dialect_names=("duckdb", "spark"),
    has_backslashed_texts=True,
    types={"VARCHAR": "STRING", "BLOB": "BINARY"},
    # The operands' type picks the function when the query is planned.
    division="IDENTIFIER(if(typeof(($0) * ($1)) LIKE '%int', 'div', '`/`'))($0, $1)",
    trimmed="IDENTIFIER(if(typeof($0) LIKE 'string%', 'rtrim', 'coalesce'))($0)",
    whole_part="""CASE typeof($0) WHEN 'boolean' THEN CAST(CAST(CAST($0 AS STRING) AS BOOLEAN) AS INTEGER)
    WHEN 'date' THEN try_cast(replace(CAST($0 AS STRING), '-', '') AS INTEGER) - 19000000
    ELSE CAST(CAST($0 AS STRING) AS DECIMAL(38, 18)) END""",
    try_whole_part="try_cast(CAST($0 AS STRING) AS DECIMAL(38, 18))",
    ignoring_case="COLLATE UTF8_LCASE",
    sample_count=sample_template(SAMPLE_COUNT, without="EXCEPT", serial=_SERIAL),
    sample_fraction=sample_template(SAMPLE_FRACTION, without="EXCEPT", serial=_SERIAL),
    create_with_data="AS SELECT * FROM ($2) AS indb_rows $1",
    create_without_data="AS SELECT * FROM ($2) AS indb_rows $1 LIMIT 0",
    has_table_rules=False,
    analyze="ANALYZE TABLE $0 COMPUTE STATISTICS NOSCAN",
)
