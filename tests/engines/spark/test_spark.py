"""What only Spark has: jobs, lineage, caches, executors of their own, and Spark Connect."""

import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import assert_same_trees, load, mixed_table, nodes, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.learn.tree.grower import Grower

PROGRAM = Path(sys.executable).with_name("indb-trees")
TREE = "IDColumn('id') MaxDepth(2)"


@pytest.fixture
def cluster(spark, connected):
    con = connected("spark")
    load(con, mixed_table(response="binary"))
    return con


def held(spark):
    """The cached RDDs, the tables and views, and the settings."""
    names = {table.name for table in spark.catalog.listTables()}
    return set(spark.sparkContext._jsc.getPersistentRDDs()), names - {"m"}, spark.conf.getAll


def test_tables_views_files_and_frames_give_one_model(cluster, spark, tmp_path):
    train(cluster, "DecisionTree", TREE, out="expected")
    frame, path = spark.table("t").repartition(3), str(tmp_path / "rows")
    frame.write.parquet(path)
    frame.createOrReplaceTempView("shown")
    for on in ("shown", f"'{path}'", f"parquet.`{path}`"):
        train(cluster, "DecisionTree", TREE, on=on)
        assert_same_trees(nodes(cluster), nodes(cluster, "expected"))
    cluster.call("DecisionTree", on=frame, out="called", response_column="y", id_column="id", max_depth=2)
    assert_same_trees(nodes(cluster, "called"), nodes(cluster, "expected"))


def test_plans_lineage_caches_and_jobs_stay_bounded(cluster, spark, monkeypatch):
    before, sizes, grow, rounds = held(spark), [], Grower.grow, 120

    def watched(grower, **options):
        plan = spark.table(grower.workspace.data.table)._jdf.queryExecution()
        lineage = plan.toRdd().toDebugString().count("\n")
        sizes.append(
            (plan.analyzed().treeString().count("\n"), lineage, len(spark.sparkContext._jsc.getPersistentRDDs()))
        )
        return grow(grower, **options)

    monkeypatch.setattr(Grower, "grow", watched)
    spark.sparkContext.setJobGroup("bounded", "")
    train(cluster, "XGBoost", f"IDColumn('id') InputColumns('amount') IterNum({rounds}) MaxDepth(1)")
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup("bounded")
    spark.sparkContext.setJobGroup("other", "")
    assert len(sizes) == rounds and (np.max(sizes[20:], axis=0) <= np.max(sizes[:20], axis=0)).all()
    assert rounds < len(jobs) < 4 * rounds + 40
    assert held(spark) == before


def test_a_failure_leaves_nothing_and_keeps_the_old_model(cluster, spark, monkeypatch):
    train(cluster, "DecisionTree", TREE)
    before, old = held(spark), nodes(cluster)
    monkeypatch.setattr(Grower, "_splits", lambda *_: 1 / 0)
    with pytest.raises(indb_trees.InternalError, match="ZeroDivisionError"):
        train(cluster, "XGBoost")
    assert held(spark) == before
    assert_same_trees(nodes(cluster), old)


def test_settings_change_nothing(con, cluster, spark):
    frame = mixed_table(response="value").assign(day=lambda own: np.datetime64("2021-03-01") + own["id"].to_numpy())
    load(con, frame), load(cluster, frame)
    train(con, "DecisionTree", "IDColumn('id') InputColumns('day', 'shop') MaxDepth(2)")
    settings = {
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.caseSensitive": "true",
    }
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        on = "(SELECT * EXCEPT (day), CAST(day AS DATE) AS day FROM t)"
        train(cluster, "DecisionTree", "IDColumn('id') InputColumns('day', 'shop') MaxDepth(2)", on=on)
        np.testing.assert_allclose(scores(cluster, on), scores(con))
    finally:
        for name in settings:
            spark.conf.unset(name)


def test_a_volatile_table_goes_with_its_connection(cluster, spark):
    before = held(spark)
    with indb_trees.connect(spark) as con:
        con.execute("SET dialect = 'teradata'; CREATE VOLATILE TABLE v (a INTEGER) ON COMMIT PRESERVE ROWS")
        con.execute("INS v VALUES (1); INS v VALUES (2); RESET dialect")
        assert con.execute("SELECT sum(a), 'it\\'s; (ON' FROM v").fetchall() == [(3, "it's; (ON")]
        with pytest.raises(Error, match=r"SET, UNIQUE .* is not supported on Spark"):
            con.execute("SET dialect = 'teradata'; CREATE SET TABLE s (a INTEGER)")
    assert held(spark) == before


def test_only_a_view_over_a_volatile_table_is_temporary(cluster, spark):
    cluster.execute("CREATE TEMPORARY TABLE v AS SELECT * FROM t WHERE id < 9")
    cluster.execute("CREATE OR REPLACE VIEW brief AS SELECT id FROM V; CREATE VIEW lasting AS SELECT id AS v FROM t")
    assert spark.catalog.getTable("brief").isTemporary and not spark.catalog.getTable("lasting").isTemporary
    assert cluster.execute("SELECT count(*) FROM brief; ").fetchall() == [(9,)]
    cluster.execute("DROP VIEW brief")


@pytest.mark.parametrize("refused", [("get", "set", "unset"), ("set", "unset")], ids=["hidden", "fixed"])
def test_a_restricted_platform(con, cluster, spark, refused, monkeypatch, caplog):
    """As on Databricks serverless, most settings are refused, and so are a managed table's files."""
    from pyspark.errors import AnalysisException

    from indb_trees.engines.spark import settings as spark_settings

    def refuse(*_):
        raise AnalysisException("[CONFIG_NOT_AVAILABLE] It is not available.")

    def restricted(method):
        return lambda conf, name, *rest: refuse() if name in tuning else method(conf, name, *rest)

    tuning = {*spark_settings.TRAINING_SETTINGS, *spark_settings.GROWING_SETTINGS, "spark.sql.shuffle.partitions"}
    load(con, mixed_table(response="binary"))
    train(con, "DecisionTree", TREE)
    cluster.execute("CREATE TABLE m (old INTEGER)")
    before = held(spark)
    with monkeypatch.context() as patch, caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        for name in refused:
            patch.setattr(type(spark.conf), name, restricted(getattr(type(spark.conf), name)))
        patch.setattr(type(spark.range(1)), "inputFiles", refuse)
        with indb_trees.connect(spark) as own:
            own.execute("CREATE TEMPORARY TABLE v AS SELECT * FROM t WHERE id < 9")
            own.execute("INSERT INTO v SELECT * FROM t WHERE id >= 9")
            train(own, "DecisionTree", TREE, on="v")
            np.testing.assert_allclose(scores(own), scores(con))
            with pytest.raises(Error, match="is an input of this call"):
                train(own, "DecisionTree", out="t")
    assert held(spark) == before
    assert "CREATE TABLE" in caplog.text and spark.conf.get("spark.sql.warehouse.dir").split(":")[-1] not in caplog.text


def test_the_command_line_trains_through_spark_connect(con, cluster, spark):
    load(con, mixed_table(response="binary"))
    url = f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}"
    sql = f"""USE {spark.catalog.currentDatabase()};
        SELECT * FROM XGBoost (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y') {TREE} IterNum(3));
        CREATE TEMPORARY TABLE v AS SELECT * FROM t WHERE id < 9;
        INSERT INTO v SELECT * FROM t WHERE id >= 9;
        SELECT count(*) AS n FROM Predict (ON v ON m USING Reasons(1))"""
    done = subprocess.run([PROGRAM, url, "--csv", "-c", sql], capture_output=True, text=True)
    assert done.stdout.split() == ["n", "400"], done.stderr
    train(con, "XGBoost", f"{TREE} IterNum(3)")
    np.testing.assert_allclose(scores(cluster), scores(con))


def test_a_wrong_address_is_refused_quickly_without_its_token(spark):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for rest in (f"{deaf.getsockname()[1]}/;token=hush", "port/;token=hush", "1/hush"):
            command = [PROGRAM, f"sc://127.0.0.1:{rest}", "-c", "SELECT 1"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=100)
            assert done.returncode == 1 and "Error: " in done.stderr and "hush" not in done.stderr


def test_accents_that_spark_cannot_match_are_refused(cluster):
    with pytest.raises(Error, match="partly composed"):
        train(cluster, "DecisionTree", on="(SELECT 'Vi\u00ea\u0323t' AS x, y FROM t)")


def test_two_executor_processes_grow_the_same_model(spark, tmp_path):
    with_support = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, __file__, tmp_path], capture_output=True, text=True, env=with_support)
    assert done.returncode == 0, done.stderr[-3000:]


def on_two_executors(folder):
    import servers
    from pyspark.find_spark_home import _find_spark_home

    from indb_trees.engines.spark import settings as spark_settings

    frame = mixed_table(5000, "binary")
    # So that each scratch table lies on both.
    spark_settings.ROWS_PER_PARTITION = 1000
    settings = {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2, "spark.executor.memory": "1g"}
    # An executor could not start Python, so no UDF can be at work.
    os.environ |= {"PYSPARK_PYTHON": "no-python", "SPARK_HOME": _find_spark_home(), "SPARK_SCALA_VERSION": "2.13"}
    with servers.spark("local-cluster[2,1,1024]", folder, **settings) as session, indb_trees.connect() as con:
        cluster = indb_trees.connect(session)
        load(con, frame), load(cluster, frame, "whole")
        session.table("whole").repartition(4).write.saveAsTable("t")
        for own in (con, cluster):
            train(own, "XGBoost", f"{TREE} IterNum(3) RowSampling('none')")
        np.testing.assert_allclose(scores(cluster), scores(con))
        executors = session.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
        # The driver is listed too.
        assert len(executors) == 3


if __name__ == "__main__":
    on_two_executors(sys.argv[1])


def test_accents_that_are_partly_composed_are_scored_as_their_level(cluster):
    load(cluster, pd.DataFrame({"x": ["d\u00e9j\u00e0", "deja", "deja"], "y": [1, 0, 0]}))
    train(cluster, "DecisionTree")
    load(cluster, pd.DataFrame({"id": range(3), "x": ["d\u00e9ja\u0300", "de\u0301ja\u0300", "d\u00e8ja\u0300"]}))
    assert scores(cluster).argmax(axis=1).tolist() == [1, 1, 0]
