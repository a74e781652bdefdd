"""Time awkward but ordinary columns on each engine: `uv run --extra all python benchmarks/awkward.py [ENGINE ...]`.

It starts servers of its own, and prints a Markdown table for docs/performance.md.
"""

import argparse
import tempfile
from contextlib import contextmanager

import duckdb
import psycopg
from contestants import THREADS
from engines import copy_to, servers, timed
from run import heading, line

import indb_trees

COLUMNS = {
    "None": "NULL::VARCHAR",
    "Distinct text": "'user' || hash(i) || '@example.com'",
    "100,000 levels": "'k' || level",
    "Distinct text of 1,000 bytes": "repeat(md5(i::VARCHAR), 31)",
    "NULL in 99.9% of rows": "CASE WHEN i % 1000 = 0 THEN 'v' || i % 7 END",
}
SIZES = {"duckdb": 100_000, "postgresql": 50_000, "spark": 50_000}
TRAIN = (
    "SELECT * FROM XGBoost (ON t OUT TABLE OutputTable (m) "
    "USING ResponseColumn('y') InputColumns({}) IterNum(5) DropOutputTable('true'))"
)
SCORE = "SELECT avg(prob) FROM Predict (ON t ON m USING OutputProb('true')) AS p"
EXPLAIN = "SELECT avg(shap_a), avg(base_value) FROM SHAP (ON (SELECT * FROM t WHERE b < 0.1) ON m) AS s"


def table(column, rows):
    """Two numbers and the column. The response follows the numbers, and the level where the column shows it."""
    effect = "(hash(level) % 2) / 3" if "level" in column else "0"
    drawn = {name: f"hash(hash(i, {k})) % 1000000 / 1e6" for k, name in enumerate(["a", "b", "draw"])}
    items = ", ".join(f"{sql} AS {name}" for name, sql in drawn.items())
    return duckdb.sql(
        f"SELECT a, b, {column} AS z, (draw < a * b + {effect})::INTEGER AS y "
        f"FROM (SELECT i, hash(i) % 100000 AS level, {items} FROM range({rows}) AS r(i))"
    ).to_arrow_table()


@contextmanager
def on_duckdb():
    with indb_trees.connect(config={"threads": THREADS}) as con:
        yield con, lambda rows: con.execute("CREATE OR REPLACE TABLE t AS FROM rows").fetchall()


@contextmanager
def on_postgresql():
    with servers.postgresql(servers.postgresql_programs()) as url, psycopg.connect(url, autocommit=True) as server:

        def load(rows):
            server.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (a float8, b float8, z text, y integer)")
            copy_to(server, "t", rows)

        yield indb_trees.connect(server), load


@contextmanager
def on_spark():
    settings = {"spark.driver.memory": "8g"}
    with tempfile.TemporaryDirectory() as folder, servers.spark(f"local[{THREADS}]", folder, **settings) as session:

        def load(rows):
            path = f"{tempfile.mkdtemp(dir=folder)}/t.parquet"
            duckdb.from_arrow(rows).write_parquet(path)
            session.read.parquet(path).createOrReplaceTempView("t")

        yield indb_trees.connect(session), load


ENGINES = {"duckdb": on_duckdb, "postgresql": on_postgresql, "spark": on_spark}


def seconds(con, sql):
    """The better of two runs, so that it does not pay for starting a compiler."""
    return min(timed(lambda: con.execute(sql).fetchall())[0] for _ in range(2))


def measure(engine):
    sizes, plain = (SIZES[engine], 10 * SIZES[engine]), {}
    with ENGINES[engine]() as (con, load):
        for title, column in COLUMNS.items():
            found = []
            for rows in sizes:
                load(table(column, rows))
                inputs = "a, b" if title == "None" else "a, b, z"
                training = seconds(con, TRAIN.format(inputs))
                shipped = f"SELECT avg(prob_1) FROM ({con.model('m').to_sql('t', engine)}) AS p"
                cells = [f"{training:.2f} ({training / plain.setdefault(rows, training):.1f}x)"]
                found.append(cells + [f"{seconds(con, sql):.2f}" for sql in (SCORE, EXPLAIN, shipped)])
            line(f"{con._engine.dialect.title}, {sizes[0]:,}", title, *map(", ".join, zip(*found, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", help=f"any of: {', '.join(ENGINES)}")
    heading("Engine, rows", "The added column", "Training", "Scoring", "SHAP", "`to_sql`")
    for name in parser.parse_args().engines or ENGINES:
        measure(name)
