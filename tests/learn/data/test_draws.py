"""Bootstraps and samples draw each row on its own. Folds and splits keep an id's rows together."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SMALL, TRAINERS, assert_same_trees, load, mixed_table, nodes, predict, scores, train

from indb_trees import Error
from indb_trees.learn.data import sample
from indb_trees.learn.trainers import forest
from indb_trees.learn.trainers.boosting import rounds

# The first rows are identical. Each way of keying leaves them with one key, or with none.
KEYS = {
    "no id": ("", lambda i, copies: None),
    "one id for the copies": ("IDColumn('who')", lambda i, copies: np.where(i < copies, 0, i)),
    "NULL for the copies": ("IDColumn('who')", lambda i, copies: np.where(i < copies, np.nan, i)),
    "ids of ten rows": ("IDColumn('who')", lambda i, copies: i // 10),
}
every_key = pytest.mark.parametrize("key", KEYS)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sample, "WORKING_ROWS", 20_000)
    monkeypatch.setattr(sample, "_RARE_ROWS", 20)
    monkeypatch.setattr(rounds, "_MOST_SAMPLE_ROWS", 2_000)
    monkeypatch.setattr(forest, "_AUTO_TREE_SIZE", 2_000)
    monkeypatch.setattr(forest, "_AUTO_ROWS_PER_LEAF", 0)


def load_keyed(con, frame, key, copies):
    """Returns the call's ON and its id argument. A join has no fixed order."""
    argument, ids = KEYS[key]
    load(con, frame.assign(who=ids(np.arange(len(frame)), copies)) if argument else frame)
    return "(SELECT t.* FROM t CROSS JOIN (SELECT count(*) FROM t) AS one)", argument


@every_key
def test_a_forest_predicts_what_identical_rows_say(engine, connected, key):
    con, i = connected(engine), np.arange(2000)
    on, id = load_keyed(con, pd.DataFrame({"x": (i >= 400) * i, "y": (i >= 400) * (100.0 + i % 3)}), key, 400)
    train(con, "DecisionForest", f"{id} NumTrees(12) MaxDepth(2)", on)
    assert predict(con, "(SELECT 0 AS x)")["prediction"].item() == pytest.approx(0, abs=1e-9)
    assert nodes(con).query("node == 0")["size"].between(1180, 1350).all()


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
@every_key
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("DecisionForest", "NumTrees(8) Mtry(-1)"),
        ("XGBoost", "IterNum(8) ShrinkageFactor(0.7)"),
        ("XGBoost", "IterNum(8) ShrinkageFactor(0.7) SampleFraction(0.5)"),
    ],
)
def test_each_segments_mean_is_the_exact_models(con, function, arguments, key):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"segment": np.arange(40_000) // 8000, "x": random.integers(0, 5000, 40_000)})
    frame.loc[:7999, "x"] = 0
    frame["y"] = random.random(40_000) < 0.1 + 0.15 * frame["segment"]
    on, id = load_keyed(con, frame, key, 8000)
    messages = train(con, function, f"{id} {arguments} MaxDepth(3) ModelType('classification')", on)
    assert "weighted sample" in messages
    scored = predict(con, "t", "Accumulate('segment', 'y') OutputProb('t') Responses('true')").groupby("segment").mean()
    np.testing.assert_allclose(scored["prob_true"], scored["y"], atol=0.035)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("response", ["rare class", "rare amount"])
def test_a_sampled_forest_does_not_overstate_what_is_rare(con, response):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((120_000, 4))).add_prefix("x").rename_axis("id").reset_index()
    happens = random.random(len(frame)) < 0.02
    load(con, frame.assign(y=happens if response == "rare class" else happens * 50.0))
    assert "weighted sample" in train(
        con, "DecisionForest", "IDColumn('id') NumTrees(40)", "(FROM t WHERE id < 100000)"
    )
    found = scores(con, "(FROM t WHERE id >= 100000)")
    mean = found[:, 1].mean() if response == "rare class" else found.mean() / 50
    assert mean == pytest.approx(happens[:100_000].mean(), rel=0.2)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("others", ["0", "i % 2 * 2"])
def test_a_sampled_forest_finds_a_rare_class(con, others):
    columns = f"i AS id, i % 1000 AS x, i % 2 AS z, if(x = 0, 1, {others}) AS y"
    con.execute(f"CREATE TABLE t AS SELECT {columns} FROM range(90000) r(i)")
    train(con, "DecisionForest", "IDColumn('id') NumTrees(9) Mtry(-1) NumBins(2000) ModelType('classification')")
    assert predict(con, "(SELECT 0 AS x, 0 AS z)")["prediction"].item() == 1


@pytest.mark.parametrize("weight", [2, 5, 18])
def test_a_forest_draws_each_copy_that_a_weight_stands_for(engine, connected, weight):
    con, i = connected(engine), np.arange(200)
    load(con, pd.DataFrame({"id": i, "x": 1, "w": np.where(i < 100, 1, weight), "y": i % 20}))
    train(con, "DecisionForest", "IDColumn('id') WeightColumn('w') NumTrees(50) ModelType('classification')")
    drawn, copies = np.array(nodes(con)["class_totals"].map(json.loads).tolist()), 5 + 5 * weight
    # Each total is a Poisson count.
    assert drawn.mean() == pytest.approx(copies, rel=0.04) and drawn.var() == pytest.approx(copies, rel=0.15)


def test_a_forest_on_a_table_of_counts_predicts_each_cells_rate(con):
    cells = pd.DataFrame({"x": range(30), "rate": np.linspace(0.02, 0.3, 30)})
    counts = [cells.assign(y=True, n=1000 * cells["rate"]), cells.assign(y=False, n=1000 * (1 - cells["rate"]))]
    load(con, pd.concat(counts).round({"n": 0}))
    train(con, "DecisionForest", "InputColumns('x') WeightColumn('n') NumTrees(20)")
    found = predict(con, arguments="Accumulate('rate') OutputProb('t') Responses('true')")
    np.testing.assert_allclose(found["prob_true"], found["rate"], atol=0.015)


@pytest.mark.parametrize("loss", ["mse", "quantile", "poisson", "softmax"])
def test_a_round_that_would_draw_no_row_gets_one(con, loss):
    load(con, pd.DataFrame({"x": range(30), "y": np.arange(30) // 10}))
    train(con, "XGBoost", f"SampleFraction(0.01) IterNum(8) LossFunction('{loss}')")
    assert nodes(con).query("node == 0")["size"].min() == 1 and np.isfinite(nodes(con)["value"]).all()


@pytest.mark.parametrize("function", TRAINERS)
def test_with_repeated_ids_the_order_of_rows_does_not_matter(con, function):
    frame = mixed_table(300)
    frame = pd.concat([frame, frame[:50]]).assign(id=lambda rows: (rows["id"] // 3).where(rows["id"] % 7 > 0))
    models = []
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        load(con, rows)
        train(con, function, f"IDColumn('id') ValidationFraction(0.3) {SMALL[function]}")
        models.append(nodes(con))
    assert_same_trees(*models)


def subjects(count=200):
    """Each has 1 to 19 rows that are nearly alike, and a response that is pure noise."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(count), "x": random.random(count), "y": random.random(count) < 0.5})
    frame = frame.loc[frame.index.repeat(random.integers(1, 20, count))]
    return frame.assign(x=frame["x"] + 1e-7 * random.random(len(frame)))


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_held_out_rows_show_that_noise_cannot_be_learned(engine, connected, kind):
    con = connected(engine)
    load(con, subjects().astype({"y": int}))
    arguments = f"ResponseColumn('y') IDColumn('id') MaxDepth(9) NumBins(1000) ModelType('{kind}')"
    error = "misclassification" if kind == "classification" else "mse"
    folds = con.execute(f"SELECT * FROM CrossValidate (ON t USING Function('DecisionTree') NumFolds(2) {arguments})")
    assert folds.df()[error].mean() > 0.35


def test_pruning_and_early_stopping_do_not_see_an_ids_other_rows(con):
    load(con, subjects())
    for held_out in ("NumFolds(4)", "ValidationFraction(0.5)"):
        con.execute(
            "FROM DecisionTree (ON t OUT TABLE PruningTable (path) USING ResponseColumn('y') IDColumn('id') "
            f"MaxDepth(20) NumBins(1000) Prune('costcomplexity') {held_out} ReturnModel('t') DropOutputTable('t'))"
        )
        errors = con.execute("FROM path").df()["validation_error"]
        assert errors.min() > 0.7 * errors.iloc[-1]
    train(con, "XGBoost", "IDColumn('id') NumBins(1000) EarlyStoppingRounds(3) IterNum(40)")
    assert con.model("m").tree_count < 15


def test_rows_whose_id_is_null_are_dealt_one_by_one(con):
    load(con, mixed_table(400, "binary").assign(id=lambda rows: rows["id"].where(rows["id"] < 40)))
    call = "FROM CrossValidate (ON t USING Function('DecisionTree') NumFolds(4) ResponseColumn('y') IDColumn('id'))"
    assert con.execute(call).df()["validation_rows"].tolist() == [100] * 4
    con.execute("UPDATE t SET id = rowid % 3")
    with pytest.raises(Error, match="too few ids"):
        con.execute(call)


def split(con, arguments):
    found = con.execute(f"SELECT * FROM TD_TrainTestSplit (ON t USING {arguments}) AS s").df()
    return found.rename(columns={found.columns[0]: "trains"})


@pytest.mark.parametrize("strata", ["", "StratifyColumn('y')", "StratifyColumn('mixed', 'y')"])
def test_a_split_keeps_an_ids_rows_together(engine, connected, strata):
    con, frame = connected(engine), subjects()
    load(con, frame.assign(id=frame["id"].where(frame["id"] >= 20), mixed=np.arange(len(frame)) % 50 == 0))
    found = split(con, f"IDColumn('id') {strata}")
    assert len(found) == len(frame) and found.groupby("id")["trains"].nunique().max() == 1
    assert found["trains"].mean() == pytest.approx(0.75, abs=0.02)
    assert found["trains"][found["id"].isna()].mean() == pytest.approx(0.75, abs=0.06)
    if strata:
        np.testing.assert_allclose(found.groupby("y")["trains"].mean(), 0.75, atol=0.03)


def test_a_split_shares_out_identical_rows(con):
    load(con, pd.DataFrame({"x": np.arange(1000) % 2}))
    found = split(con, "TrainSize(0.7)")
    assert found["trains"].sum() == 700
    np.testing.assert_allclose(found.groupby("x")["trains"].mean(), 0.7, atol=0.05)


@pytest.mark.parametrize("arguments", ["", "IDColumn('id')", "IDColumn('pair')", "TrainSize(0.1)"])
def test_every_class_is_in_training(con, arguments):
    i = np.arange(200)
    load(con, pd.DataFrame({"id": i, "pair": i // 2, "y": np.minimum(i, 20)}))
    assert split(con, f"StratifyColumn('y') {arguments}").groupby("y")["trains"].max().all()


@pytest.mark.slow
@pytest.mark.parametrize("response", ["binary", "value"])
@pytest.mark.parametrize("scale", [1e-3, 1e-200, 0.5])
@pytest.mark.parametrize("function", TRAINERS)
def test_small_weights_give_the_model_that_they_give_at_a_mean_of_one(con, function, scale, response):
    frame = mixed_table(response=response)
    weights = 0.25 + frame["id"] % 4 / 2
    found = []
    for factor in (1, scale):
        load(con, frame.assign(w=weights * factor))
        train(con, function, f"IDColumn('id') WeightColumn('w') {SMALL[function]}")
        found.append(scores(con))
    np.testing.assert_allclose(*found, atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["regression", "classification"])
def test_a_forest_keeps_the_mean_where_nodes_see_few_of_many_levels(con, kind):
    random = np.random.default_rng(0)
    rates = 1 / (1 + np.exp(2.8 - 1.2 * random.normal(size=400)))
    shops = random.integers(0, 400, 30_000)
    frame = pd.DataFrame({"id": np.arange(30_000), "shop": [f"s{k}" for k in shops], "noise": random.random(30_000)})
    load(con, frame.assign(y=(random.random(30_000) < rates[shops]) * 1))
    train(con, "DecisionForest", f"IDColumn('id') NumTrees(40) ModelType('{kind}')", "(FROM t WHERE id < 20000)")
    (exact,) = con.execute("SELECT avg(y) FROM t WHERE id < 20000").fetchone()
    found = scores(con, "(FROM t WHERE id >= 20000)")
    assert (found if kind == "regression" else found[:, 1]).mean() == pytest.approx(exact, rel=0.05)
