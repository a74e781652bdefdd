"""Models that run where this package is not."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from support import load, mixed_table, predict, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.score import predictions as scoring

STORED = Path(__file__).parents[1] / "stored"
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


@pytest.mark.slow
@pytest.mark.parametrize("limit", [scoring.MAX_COMPILED_NODES, 0])
@pytest.mark.parametrize(
    "change",
    [
        "CREATE OR REPLACE TABLE m AS FROM other",
        "DELETE FROM m; INSERT INTO m FROM other",
        "DROP TABLE m; ALTER TABLE other RENAME TO m",
        "DROP TABLE m",
    ],
)
def test_an_attached_macro_and_view_score_until_their_model_changes(con, tmp_path, change, limit, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", limit)
    load(con, mixed_table(60, "value"))
    # The caller's own table of that name is another model.
    train(con, "DecisionTree", "MaxDepth(1)")
    with indb_trees.connect(path := tmp_path / "models.duckdb") as maker:
        load(maker, mixed_table(60, "value"))
        maker.execute("BEGIN")
        train(maker, "XGBoost", "IDColumn('id') IterNum(2)")
        train(maker, "AdaBoost", "IDColumn('id') IterNum(2)", out="other")
        maker.execute("FROM PublishModel (ON m USING Name(score)); COMMIT")
        maker.execute("CREATE VIEW scored AS FROM Predict (ON t ON m USING IDColumn('id'))")
        expected = scores(maker)
    con.execute(f"ATTACH '{path}' AS shelf")
    queries = ["SELECT prediction FROM shelf.score('t') ORDER BY id", "SELECT prediction FROM shelf.scored ORDER BY id"]
    for query in queries:
        np.testing.assert_allclose(con.execute(query).df()["prediction"], expected)
    con.execute(f"USE shelf; {change}")
    for database in ("shelf", "memory"):
        con.execute(f"USE {database}")
        with pytest.raises(Error, match="Publish it again"):
            con.execute(queries[0]).fetchall()


def test_a_large_model_is_published_from_a_temporary_table(con, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)
    load(con, mixed_table(60, "value"))
    train(con, "DecisionTree", "IDColumn('id') NumSurrogates(1)")
    expected = scores(con)
    con.execute("CREATE TEMP TABLE copy AS FROM m; FROM PublishModel (ON copy USING Name(score))")
    found = con.execute("DROP TABLE m; DROP TABLE copy; FROM score('t') ORDER BY id").df()
    np.testing.assert_allclose(found["prediction"], expected)


def test_views_and_macros_of_the_first_release_keep_their_scores():
    with duckdb.connect() as plain:
        plain.execute(f"SET file_search_path = '{STORED}'")
        plain.execute((STORED / "views_and_macros.sql").read_text(encoding="utf-8"))
        for query, expected in json.loads((STORED / "views_and_macros.json").read_text(encoding="utf-8")).items():
            np.testing.assert_allclose(plain.execute(query).fetchall(), expected, rtol=1e-12)
        con = indb_trees.connect(plain)
        # Such a macro can be published anew.
        before = con.execute("FROM score_small('t')").df()
        con.execute("FROM PublishModel (ON xgboost USING Name(score_small))")
        pd.testing.assert_frame_equal(con.execute("FROM score_small('t')").df(), before)


def test_a_model_whose_name_has_capitals_outside_ascii_is_published(con):
    load(con, mixed_table(60, "value"))
    train(con, "DecisionTree", "IDColumn('id')", out='"Ü m"')
    found = con.execute("""FROM PublishModel (ON "Ü m" USING Name(score)); FROM score('t') ORDER BY id""").df()
    np.testing.assert_allclose(found["prediction"], scores(con, model='"Ü m"'))
