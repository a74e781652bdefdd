"""How Spark says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SAMPLE, SIZES, Idioms

IDIOMS = Idioms(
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
    samples=tuple(SAMPLE.format(without="EXCEPT", serial="monotonically_increasing_id()", rows=n) for n in SIZES),
    sources=("AS SELECT * FROM ($2) AS indb_rows $1", "AS SELECT * FROM ($2) AS indb_rows $1 LIMIT 0"),
    unique="",
    analyze="ANALYZE TABLE $0 COMPUTE STATISTICS NOSCAN",
)
