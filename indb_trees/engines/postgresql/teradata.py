"""How PostgreSQL says what Teradata's SQL means."""

from indb_trees.engines.base.idioms import SAMPLE_COUNT, SAMPLE_FRACTION, Idioms


def _sample_template(size: str) -> str:
    """Write a template that draws `size` rows of the query `$0`.

    PostgreSQL cannot leave columns out of `*`, so each row travels as one value.
    """
    placed = "SELECT indb_row, row_number() OVER () AS indb_place FROM ($0) AS indb_row"
    ranks = "row_number() OVER (ORDER BY random()) AS indb_rank, count(*) OVER () AS indb_rows"
    shuffled = f"SELECT *, {ranks} FROM ({placed}) AS q"
    return f"SELECT (indb_row).* FROM ({shuffled}) AS q WHERE indb_rank <= {size} ORDER BY indb_place"


IDIOMS = Idioms(
    title="PostgreSQL",
    # A script that goes back to 'duckdb' runs on every engine.
    dialect_names=("duckdb", "postgresql"),
    has_question_operators=True,
    # Only versions before 16 do, but an alias does no harm in the later ones.
    needs_subquery_aliases=True,
    types={"DOUBLE": "float8", "TINYINT": "smallint", "VARCHAR": "text", "BLOB": "bytea"},
    # No branch may fail on a constant of another type, because the planner works them all out.
    whole_part="""(trunc(CASE pg_typeof($0)::text WHEN 'boolean' THEN (($0)::text = 'true')::integer::text
    WHEN 'date' THEN replace(($0)::text, '-', '') ELSE ($0)::text END::numeric)
    - 19000000 * (pg_typeof($0)::text = 'date')::integer)""",
    try_cast="",
    is_text="pg_typeof($0)::text IN ('text', 'character varying', 'unknown')",
    add_months="(($0) + make_interval(months => $1))",
    sample_count=_sample_template(SAMPLE_COUNT),
    sample_fraction=_sample_template(SAMPLE_FRACTION),
    describe="""SELECT attname::text AS column_name, format_type(atttypid, atttypmod) AS column_type FROM pg_attribute
    WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = pg_typeof(NULL::$0)) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum""",
    use="SET search_path TO $0",
)
