"""How PostgreSQL says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SIZES, Idioms

IDIOMS = Idioms(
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
        for rows in SIZES
    ),
    describe="""SELECT attname::text AS column_name, format_type(atttypid, atttypmod) AS column_type FROM pg_attribute
    WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = pg_typeof(NULL::$0)) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum""",
    use="SET search_path TO $0",
)
