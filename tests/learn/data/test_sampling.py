"""RowSampling('auto'), with its sizes turned down so that small tables are sampled."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same_trees, leaves_reached, load, mixed_table, nodes, scores, train

from indb_trees.learn.data import sample
from indb_trees.learn.trainers import forest
from indb_trees.learn.trainers.boosting import rounds

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sample, "WORKING_ROWS", 20_000)
    monkeypatch.setattr(rounds, "_MOST_SAMPLE_ROWS", 4_000)
    monkeypatch.setattr(forest, "_AUTO_TREE_SIZE", 10_000)


@pytest.mark.parametrize("response", ["binary", "classes", "value"])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("XGBoost", "IterNum(10) ShrinkageFactor(0.4)"),
        ("AdaBoost", "IterNum(10)"),
        ("DecisionForest", "NumTrees(20) Mtry(3)"),
    ],
)
def test_a_sampled_model_is_about_as_good_and_repeats(con, function, arguments, response):
    frame = mixed_table(100_000, response).sort_values("y")
    load(con, frame)
    load(con, frame.sample(frac=1, random_state=0), "shuffled")
    arguments += " IDColumn('id') MaxDepth(3)"
    assert "Row sampling: none" in train(con, function, f"{arguments} RowSampling('none')", out="exact")
    assert "Row sampling: auto" in train(con, function, arguments)
    train(con, function, arguments, "shuffled", "again")
    assert_same_trees(nodes(con), nodes(con, "again"))
    y = frame.sort_values("id")["y"].to_numpy()
    truth = y if response == "value" else y[:, None] == np.unique(y)
    assert np.mean((scores(con) - truth) ** 2) < 1.05 * np.mean((scores(con, model="exact") - truth) ** 2)


def test_leaf_values_come_from_all_working_rows(con):
    frame = mixed_table(20_000, "value")
    load(con, frame)
    assert "auto" in train(
        con, "XGBoost", "IDColumn('id') IterNum(1) MaxDepth(3) ShrinkageFactor(1) RegularizationLambda(0)"
    )
    leaves = [leaf["node"] for (leaf,) in leaves_reached(nodes(con), frame)]
    np.testing.assert_allclose(scores(con), frame.groupby(np.array(leaves))["y"].transform("mean"), atol=1e-9)


def test_size_limits_count_the_tables_rows(con):
    load(con, mixed_table(100_000, "value"))
    train(con, "XGBoost", "IDColumn('id') IterNum(2) MaxDepth(3) MinLeafSize(8000)")
    sizes = nodes(con)["size"]
    assert sizes[0] == pytest.approx(100_000, rel=0.05) and 6500 < sizes.min() < 16_000


@pytest.mark.parametrize(
    ("columns", "rare_rows"),
    [
        ("i % 10000 AS x, (x = 0)::INTEGER AS y", "y = 1"),
        (
            "CASE WHEN i % 10000 = 0 THEN 'rare' ELSE 'k' || i % 7 END AS x, (x IN ('rare', 'k1'))::INTEGER AS y",
            "x = 'rare'",
        ),
        ("i % 10000 AS x, CASE WHEN x = 0 THEN 1e6 ELSE sin(i) END AS y", "x = 0"),
    ],
    ids=["class", "level", "response"],
)
def test_what_is_rare_survives_sampling(con, columns, rare_rows):
    con.execute(f"CREATE TABLE t AS SELECT i AS id, {columns} FROM range(300000) r(i)")
    train(con, "XGBoost", "IDColumn('id') IterNum(25) MaxDepth(3) ShrinkageFactor(0.5) NumBins(10000)")
    found = con.execute(
        f"SELECT prediction / y FROM Predict (ON (FROM t WHERE {rare_rows}) ON m USING Accumulate('y'))"
    )
    np.testing.assert_allclose(found.fetchall(), 1, rtol=0.02)


def test_trees_use_all_working_rows_while_they_explain_most_of_the_residual(con):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((20_000, 6))).add_prefix("x").rename_axis("id").reset_index()
    load(con, frame.assign(y=frame["x0"] * frame["x1"]))
    errors = []
    for sampling in ("auto", "none"):
        train(con, "XGBoost", f"IDColumn('id') IterNum(25) MaxDepth(3) ShrinkageFactor(0.2) RowSampling('{sampling}')")
        errors.append(np.mean((scores(con) - frame["x0"] * frame["x1"]) ** 2))
    assert errors[0] < 1.15 * errors[1]


def test_a_shortlist_on_a_wide_table_finds_every_input_that_matters(con):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (12_000, 80))).add_prefix("x")
    useful = [f"x{j}" for j in range(0, 80, 4)]
    load(con, frame.assign(y=frame[useful].sum(axis=1) + random.normal(size=len(frame))))
    train(con, "XGBoost", "IterNum(40) MaxDepth(2) ShrinkageFactor(0.5)")
    assert set(nodes(con)["input"].value_counts().index[:20]) == set(useful)


def test_sizes_estimate_the_tables_rows_without_bias(con):
    load(con, mixed_table(32_000, "binary"))
    assert "weighted sample" in train(con, "XGBoost", "IDColumn('id') IterNum(1) MaxDepth(1)")
    assert nodes(con)["size"][0] == pytest.approx(32_000, rel=0.02)


def test_an_input_that_matters_only_late_returns_to_the_shortlist(con):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (12_000, 20))).add_prefix("x")
    load(con, frame.assign(y=1000 * frame["x0"] + frame["x9"] + random.normal(size=len(frame))))
    train(con, "XGBoost", "IterNum(20) MaxDepth(1) ShrinkageFactor(0.7)")
    assert nodes(con).query("input == 'x9'")["tree"].min() <= 10
