"""Models that run where this package is not."""

import json
import sqlite3
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from support import KINDS, load, mixed_table, predict, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.model import scoring

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["indb_trees"] = None
import duckdb
con = duckdb.connect(sys.argv[1], read_only=True)
print(json.dumps(con.sql("SELECT COLUMNS('^prob_') FROM score('t')").fetchall()))
"""
ODD = {"north": "it's \\ ${x} 100%", "a": "a'\"`", "s1": "S2"}


def awkward_table(response, seed=0):
    frame = mixed_table(300, response, seed).replace(ODD).rename(columns={"grade": 'Net "pay"'})
    order = frame["y"].rank().to_numpy().astype(int) + np.random.default_rng(seed).integers(0, 400, 300)
    return frame.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(order, "D"), flag=order > 300, code=order // 150
    )


@pytest.mark.parametrize("limit", [scoring.MAX_COMPILED_NODES, 0])
def test_a_published_model_runs_without_the_package(tmp_path, limit, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", limit)
    with indb_trees.connect(tmp_path / "a.duckdb") as con:
        load(con, awkward_table("classes"))
        train(con, "XGBoost", "IDColumn('id') IterNum(5)")
        con.execute("FROM PublishModel (ON m USING Name('score'))")
        expected = scores(con)
    path = (tmp_path / "a.duckdb").rename(tmp_path / "b.duckdb")
    done = subprocess.run([sys.executable, "-c", WITHOUT_THE_PACKAGE, path], capture_output=True, check=True)
    np.testing.assert_allclose(json.loads(done.stdout), expected)


def test_a_published_model_is_never_stale_and_replaces_only_its_own_kind(con):
    load(con, frame := mixed_table(response="value"))
    for depth in (2, 3):
        train(con, "DecisionTree", f"IDColumn('id') MaxDepth({depth})")
        if depth == 3:
            with pytest.raises(Error, match="Publish it again"):
                con.execute("FROM score('t')").fetchall()
        found = con.execute("FROM PublishModel (ON m USING Name(score)); FROM score('t')").df()
        assert list(found) == [*frame, "prediction"] and found["prediction"].equals(predict(con)["prediction"])
    plan = json.loads(con.execute("EXPLAIN (FORMAT json) FROM score('t') WHERE id = 7").fetchone()[1])
    for step in plan:
        plan += step["children"]
    assert any("id" in str(step["extra_info"].get("Filters")) for step in plan if "SCAN" in step["name"])
    con.execute("CREATE MACRO mine(x) AS x + 1")
    for name in ("mine", "read_csv"):
        with pytest.raises(Error, match="not a published model"):
            con.execute(f"FROM PublishModel (ON m USING Name('{name}'))")


@pytest.mark.parametrize(
    ("change", "message"),
    [("EXCLUDE (amount)", "amount"), ("REPLACE ('x' AS amount)", "holds 'x'"), ("REPLACE (1 AS shop)", "needs text")],
)
def test_a_published_model_refuses_rows_that_cannot_be_its_own(con, change, message):
    load(con, mixed_table())
    train(con, "DecisionTree", "IDColumn('id')")
    con.execute(f"FROM PublishModel (ON m USING Name(score)); CREATE TABLE other AS SELECT * {change} FROM t")
    with pytest.raises(Error, match=message):
        con.execute("FROM score('other')").fetchall()


def on_duckdb(frame, sql):
    with duckdb.connect() as other:
        other.from_df(frame).create("new_rows")
        return other.sql(sql).df()


def on_sqlite(frame, sql):
    other = sqlite3.connect(":memory:")
    frame.to_sql("new_rows", other, index=False)
    return pd.read_sql(sql, other)


def on_postgresql(frame, sql, server):
    types = {"i": "bigint", "f": "float8", "b": "boolean", "M": "timestamp"}
    columns = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), types.get(own.kind, "text")) for name, own in frame.dtypes.items()
    )
    with server.transaction(force_rollback=True), server.cursor() as cursor:
        cursor.execute(f"CREATE TABLE new_rows ({columns})")
        with cursor.copy("COPY new_rows FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
                copy.write_row(row)
        return pd.DataFrame(cursor.execute(sql).fetchall(), columns=[column.name for column in cursor.description])


def on_spark(frame, sql, session, folder):
    frame.to_parquet(folder / "rows.parquet", coerce_timestamps="us")
    session.read.parquet(str(folder / "rows.parquet")).createOrReplaceTempView("new_rows")
    result = session.sql(sql)
    return pd.DataFrame(result.collect(), columns=result.columns)


@pytest.mark.parametrize("response", ["classes", "value"])
@pytest.mark.parametrize(("function", "arguments"), KINDS)
@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgresql", "spark"])
@pytest.mark.every_case
def test_standalone_sql_gives_the_same_scores(con, dialect, function, arguments, response, request, tmp_path):
    load(con, awkward_table(response))
    train(con, function, f"IDColumn('id') InputColumns('[:]') CategoricalInputs('code') {arguments}")
    load(con, frame := awkward_table(response, seed=1).replace({"south": "unseen", "west": "west  "}))
    sql = con.model("m").to_sql("new_rows", dialect)
    run = {
        "duckdb": lambda: on_duckdb(frame, sql),
        "sqlite": lambda: on_sqlite(frame, sql),
        "postgresql": lambda: on_postgresql(frame, sql, request.getfixturevalue("postgresql")),
        "spark": lambda: on_spark(frame, sql, request.getfixturevalue("spark"), tmp_path),
    }
    found = run[dialect]().sort_values("id")
    assert list(found)[: len(frame.columns) + 1] == [*frame, "prediction"]
    assert found["prediction"].tolist() == pytest.approx(predict(con)["prediction"].tolist())
    np.testing.assert_allclose(
        found.filter(like="prob_") if response == "classes" else found["prediction"], scores(con)
    )
