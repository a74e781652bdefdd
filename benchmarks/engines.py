"""Time training on PostgreSQL and on Spark: `uv run --extra all python benchmarks/engines.py [SECTION ...]`.

It starts servers of its own. Each section prints a Markdown table for docs/engines.md.
"""

import argparse
import io
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import psycopg
import pyarrow.csv
import tables
from contestants import OURS, THREADS, fit_lightgbm, quality
from run import MODELS, NAMES, M, heading, line

import indb_trees
from indb_trees.engines.postgresql.database import TRAINING_SETTINGS
from indb_trees.engines.spark import engine as spark_engine

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import servers

scale = 1.0


def task_of(model, **changes):
    return dict(zip(("trees", "depth"), MODELS[model], strict=True)) | {"model": model, "regression": False} | changes


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def parts(rows):
    with duckdb.connect(tables.database("binary", int(rows * scale)), read_only=True) as con:
        return {name: con.table(name).to_arrow_table() for name in ("train", "test")}


def train(con, task, on="train"):
    function, arguments = OURS[task["model"]]
    con.execute(
        f"SELECT * FROM {function} (ON {on} OUT TABLE OutputTable (m) USING ResponseColumn('y') "
        f"ModelType('classification') DropOutputTable('true') {arguments.format(**task)} {task.get('extra', '')})"
    )


def ours(con, task):
    """The seconds to train and to score, and the held-out loss."""
    seconds, _ = timed(lambda: train(con, task))
    query = "SELECT y, prob_1 FROM Predict (ON test ON m USING Accumulate('y') OutputProb('t') Responses(1))"
    scoring, scored = timed(lambda: con.execute(query).df())
    return seconds, scoring, quality(task, scored["y"], scored["prob_1"])


def race(title, own, peer):
    (seconds, scoring, loss), (their_seconds, their_scoring, their_loss) = own, peer
    losses = f"{loss:.5g} ({loss / their_loss - 1:+.2%})"
    scored = f"{scoring:.1f} s, {their_scoring:.1f} s"
    line(title, f"{seconds:.1f} s", f"{their_seconds:.1f} s", f"{their_seconds / seconds:.2f}x", losses, scored)


@contextmanager
def on_spark(rows):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"spark.driver.memory": "8g"}
        with servers.spark(f"local[{THREADS}]", folder, **settings) as session:
            session.sparkContext.setCheckpointDir(f"{folder}/checkpoints")
            for name, table in parts(rows).items():
                duckdb.from_arrow(table).write_parquet(f"{folder}/{name}.parquet")
                session.read.parquet(f"{folder}/{name}.parquet").createOrReplaceTempView(name)
            yield session


def mllib(session, task):
    from pyspark.ml.classification import GBTClassifier, RandomForestClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.functions import vector_to_array

    options = {"labelCol": "y", "maxDepth": task["depth"], "seed": 1, "maxMemoryInMB": 1024}
    if task["model"] == "boost":
        learner = GBTClassifier(maxIter=task["trees"], stepSize=0.1, **options)
    else:
        learner = RandomForestClassifier(numTrees=task["trees"], **options)
    known, test = session.table("train"), session.table("test")
    assembler = VectorAssembler(inputCols=known.drop("y").columns, outputCol="features")
    seconds, model = timed(lambda: learner.fit(assembler.transform(known)))
    scored = model.transform(assembler.transform(test)).select("y", vector_to_array("probability")[1])
    scoring, table = timed(scored.toArrow)
    return seconds, scoring, quality(task, *(column.to_numpy() for column in table.columns))


def spark():
    heading("Spark, 2M rows", "Ours", "MLlib", "Speed-up", "Our held-out loss", "Scoring 1M rows: ours, MLlib")
    with on_spark(2 * M) as session:
        con = indb_trees.connect(session)
        for model in ("boost", "forest"):
            # Neither side pays for starting Java's compiler.
            train(con, task_of(model, trees=2))
            mllib(session, task_of(model, trees=2))
            race(NAMES[model], ours(con, task_of(model)), mllib(session, task_of(model)))


def copy_to(server, name, table):
    pyarrow.csv.write_csv(table, text := io.BytesIO())
    with server.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(text.getvalue())


@contextmanager
def on_postgresql(rows):
    with servers.postgresql(servers.postgresql_programs()) as url, psycopg.connect(url, autocommit=True) as server:
        for name, table in parts(rows).items():
            columns = ", ".join(f"{own} {'integer' if own == 'y' else 'float8'}" for own in table.column_names)
            server.execute(f"CREATE TABLE {name} ({columns})")
            copy_to(server, name, table)
        server.execute("VACUUM ANALYZE")
        server.execute("CHECKPOINT")
        yield server


def exported(server, table):
    """A binary COPY that numpy reads at once. It is quicker than any cursor."""
    with server.cursor().copy(f"COPY {table} TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    layout = [("count", ">i2"), ("x", [("size", ">i4"), ("value", ">f8")], 20), ("size", ">i4"), ("y", ">i4")]
    rows = np.frombuffer(data[19:-2], layout)
    return rows["x"]["value"].astype(np.float32), rows["y"].astype(np.int32)


def library(server, task):
    from sklearn.tree import DecisionTreeClassifier

    if task["model"] == "tree":
        tree = DecisionTreeClassifier(max_depth=task["depth"], random_state=0)
        seconds, _ = timed(lambda: tree.fit(*exported(server, "train")))
    else:
        seconds, booster = timed(lambda: fit_lightgbm(*exported(server, "train"), task))

    def loss():
        x, y = exported(server, "test")
        return quality(task, y, tree.predict_proba(x)[:, 1] if task["model"] == "tree" else booster.predict(x))

    return seconds, *timed(loss)


def postgresql():
    import lightgbm  # noqa: F401 (loading a library is not timed)

    heading("PostgreSQL, 1M rows", "Ours", "Export", "Speed-up", "Our held-out loss", "Scoring 1M rows: ours, export")
    with on_postgresql(M) as server:
        con = indb_trees.connect(server)
        for model, peer in (("tree", "scikit-learn"), ("boost", "LightGBM")):
            race(f"{NAMES[model]}, beside {peer}", ours(con, task_of(model)), library(server, task_of(model)))


def postgresql_settings():
    heading("PostgreSQL, 1M rows", "As we run it", "Otherwise")
    with on_postgresql(M) as server:
        con = indb_trees.connect(server)
        for title, task in (("DecisionTree", task_of("tree")), ("20 rounds of XGBoost", task_of("boost", trees=20))):
            plain = timed(partial(train, con, task))[0]
            with patch.dict(TRAINING_SETTINGS, jit="on"):
                compiled = timed(partial(train, con, task))[0]
            line(f"{title}, without JIT and with it", f"{plain:.1f} s", f"{compiled:.1f} s")
        con.execute("CREATE VIEW scored AS SELECT * FROM Predict (ON test ON m)")
        calls = ("Predict (ON test ON m)", "scored")
        plain, compiled = (timed(partial(con.execute, f"SELECT avg(prediction) FROM {on}"))[0] for on in calls)
        line("Scoring with those rounds, in a call and through a view with JIT", f"{plain:.1f} s", f"{compiled:.1f} s")
        server.execute("SET jit = off; SET work_mem = '256MB'")
        bins = ", ".join(f"width_bucket(x{j}, -4, 4, 254)::smallint AS b{j}" for j in range(20))
        keys = ", ".join(f"b{j}" for j in range(20))
        # Grouping sets never run in parallel, so each table gets the quicker of two forms.
        cells = ", ".join(f"b{j} + {256 * j}" for j in range(20))
        forms = [
            f"SELECT sum(y) FROM bins GROUP BY GROUPING SETS ({keys})",
            f"SELECT sum(y) FROM (SELECT y, unnest(ARRAY[{cells}]) AS cell FROM bins) AS cells GROUP BY cell",
        ]
        seconds = []
        for kind in ("TEMPORARY", "UNLOGGED"):
            server.execute(f"CREATE {kind} TABLE bins AS SELECT y, {bins} FROM train; ANALYZE bins")
            seconds.append(min(timed(partial(server.execute, form))[0] for form in forms * 2))
            server.execute("DROP TABLE bins")
        line("A root's histogram, on a temporary and on an unlogged table", *(f"{own:.1f} s" for own in seconds))


def traffic():
    heading("Spark", "Rows", "Statements", "MB to Python", "Jobs", "Jobs on every row", "Their seconds")
    with on_spark(4 * M) as session:
        train(indb_trees.connect(session), task_of("boost", trees=2))
        for model, changes in (("tree", {}), ("boost", {"trees": 10}), ("forest", {"trees": 4})):
            for on in ("test", "train"):
                line(NAMES[model], f"{session.table(on).count():,}", *counted(session, task_of(model, **changes), on))


def counted(session, task, on):
    engine, starts, sizes, context = spark_engine.SparkEngine, [], [], session.sparkContext
    query, table = engine.query, engine._table

    def grouped(self, sql, bindings):
        # An ensemble's binned rows are a sample.
        on_every_row = "_snapshot_" in sql or ("_binned_" in sql and task["model"] == "tree")
        starts.append((time.perf_counter(), on_every_row))
        context.setJobGroup(f"{task} {on} {on_every_row}", "")
        return query(self, sql, bindings)

    def measured(self, sql, bindings):
        sizes.append((result := table(self, sql, bindings)).nbytes)
        return result

    with patch.multiple(engine, query=grouped, _table=measured):
        train(indb_trees.connect(session), task, on)
    few, every = (
        len(context.statusTracker().getJobIdsForGroup(f"{task} {on} {is_large}")) for is_large in (False, True)
    )
    seconds = sum(end - start for (start, on_every_row), (end, _) in pairwise(starts) if on_every_row)
    return len(starts), f"{sum(sizes) / 1e6:.0f}", few + every, every, f"{seconds:.1f}"


if __name__ == "__main__":
    sections = {section.__name__: section for section in (postgresql, postgresql_settings, spark, traffic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every count of rows, for a quick trial")
    options = parser.parse_args()
    scale = options.scale
    for name in options.sections or sections:
        sections[name]()
        print()
