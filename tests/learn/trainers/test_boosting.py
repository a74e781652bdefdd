"""XGBoost's penalties, constraints, losses and early stopping."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from support import assert_same_trees, leaves_reached, load, mixed_table, nodes, predict, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.learn.trainers.boosting import rounds
from indb_trees.score import predictions as scoring


def wavy(rows, seed):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.integers(0, 40, (rows, 4))).add_prefix("x")
    return x, x["x0"] / 20 + np.sin(x["x0"] / 2) / 2 - x["x1"] / 30 + (x["x2"] > 15) * np.cos(x["x3"] / 5), random


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("RegularizationAlpha(15)", {"alpha": 15}),
        ("MinGain(8)", {"gamma": 8}),
        ("Monotone('x0:+', 'X1 : -')", {"monotone_constraints": "(1,-1,0,0)"}),
    ],
)
def test_an_option_gives_xgboosts_predictions(con, ours, theirs):
    x, signal, random = wavy(2000, 0)
    y = signal + random.normal(size=2000)
    load(con, x.assign(y=y))
    train(con, "XGBoost", f"IterNum(5) MaxDepth(4) ShrinkageFactor(0.5) {ours}")
    options = {"max_depth": 4, "eta": 0.5, "min_child_weight": 0, "base_score": y.mean(), **theirs}
    expected = xgboost.train(options, xgboost.DMatrix(x, y), 5).inplace_predict(x)
    np.testing.assert_allclose(predict(con)["prediction"], expected, atol=1e-4)


@pytest.mark.slow
@given(
    seed=st.integers(0, 99),
    loss=st.sampled_from(["mse", "binomial", "poisson", "quantile", "absolute"]),
    extra=st.sampled_from(["", "SampleFraction(0.5)", "RegularizationAlpha(1) Mtry(2)"]),
    is_sampled=st.booleans(),
)
@settings(max_examples=25)
def test_a_monotone_model_is_monotone(seed, loss, extra, is_sampled):
    x, signal, random = wavy(7000 if is_sampled else 400, seed)
    y = random.poisson(np.exp(signal / 2))
    with indb_trees.connect() as con, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rounds, "_MOST_SAMPLE_ROWS", 100)
        patch.setattr(rounds, "_SAMPLE_ROWS_PER_LEAF", 10)
        load(con, x.mask(random.random(x.shape) < 0.1).assign(y=y > 1 if loss == "binomial" else y))
        train(
            con,
            "XGBoost",
            f"IterNum(6) MaxDepth(4) ShrinkageFactor(0.6) LossFunction('{loss}') Monotone('x0:+', 'x1:-') {extra}",
        )
        for name, sign in (("x0", 1), ("x1", -1)):
            grid = x[:30].drop(columns=name).merge(pd.DataFrame({name: range(-1, 42)}), how="cross")
            load(con, grid.assign(id=range(len(grid))), "grid")
            steps = sign * np.diff(scores(con, "grid").reshape(30, 43, -1)[..., -1])
            assert steps.min() > -1e-12 and (steps.max() > 0 or loss in ("quantile", "absolute"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "theirs", "loss"),
    [
        ("LossFunction('poisson')", {"objective": "poisson"}, metrics.mean_poisson_deviance),
        ("LossFunction('absolute')", {"objective": "l1"}, metrics.mean_absolute_error),
        (
            "LossFunction('quantile') Quantile(0.9)",
            {"objective": "quantile", "alpha": 0.9},
            lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9),
        ),
    ],
    ids=["poisson", "absolute", "quantile"],
)
def test_a_loss_comes_within_two_percent_of_lightgbms(con, ours, theirs, loss, monkeypatch):
    x, signal, random = wavy(30_000, 0)
    y = random.poisson(np.exp(signal)) if "poisson" in ours else signal + random.standard_t(3, len(x))
    load(con, x.assign(y=y)[:10_000])
    load(con, x.assign(y=y)[10_000:], "held")
    train(con, "XGBoost", f"{ours} HistoryTable(h)", "t ON held AS ValidationTable")
    options = {"max_depth": 6, "num_leaves": 64, "lambda_l2": 1, "verbose": -1, **theirs}
    peer = lightgbm.train(options, lightgbm.Dataset(x[:10_000], y[:10_000]), 100).predict(x[10_000:])
    found = predict(con, "held")["prediction"]
    assert loss(y[10_000:], found) < 1.02 * loss(y[10_000:], peer)
    assert con.execute("FROM h").df()["validation_loss"].iloc[-1] == pytest.approx(loss(y[10_000:], found))
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)
    np.testing.assert_allclose(predict(con, "(FROM held LIMIT 9)")["prediction"], found[:9])


def test_a_leaf_takes_the_weighted_quantile_of_its_rows(con):
    load(con, frame := mixed_table(response="value").assign(w=lambda frame: np.sqrt(frame["id"] + 1)))
    train(
        con,
        "XGBoost",
        "IDColumn('id') WeightColumn('w') IterNum(1) MaxDepth(2) ShrinkageFactor(1) "
        "LossFunction('quantile') Quantile(0.8)",
    )
    for _, own in frame.assign(p=scores(con)).groupby(
        np.array([leaf["node"] for (leaf,) in leaves_reached(nodes(con), frame)])
    ):
        assert own["p"].iloc[0] == pytest.approx(np.quantile(own["y"], 0.8, weights=own["w"], method="inverted_cdf"))


@pytest.mark.slow
@pytest.mark.parametrize("response", ["binary", "classes", "value"])
def test_early_stopping_keeps_the_best_round(con, response):
    load(con, mixed_table(response=response))
    arguments = "IDColumn('id') ShrinkageFactor(0.5)"
    assert "Validation rows: 120" in train(con, "XGBoost", f"{arguments} EarlyStoppingRounds(4) HistoryTable(h)")
    history = con.execute("FROM h").df().set_index("round")
    best = history["validation_loss"].idxmin()
    assert len(history) == best + 4 < 100 and history["training_loss"].is_monotonic_decreasing
    curve = pd.DataFrame(con.model("m").header.statistics["learning_curve"]).set_index("round")
    assert curve["validation_loss"].idxmin() == best and curve.index[-1] == len(history)
    train(con, "XGBoost", f"{arguments} IterNum({best}) ValidationFraction(0.3)", out="short")
    assert_same_trees(nodes(con), nodes(con, "short"))


def test_each_round_draws_its_rows_and_each_split_its_inputs(con):
    x, signal, _ = wavy(4000, 0)
    load(con, x.assign(y=100 * x["x0"] + signal))
    train(con, "XGBoost", "IterNum(12) MaxDepth(2) SampleFraction(0.25) Mtry(1)")
    table = nodes(con)
    sizes = table.query("node == 0")["size"]
    assert sizes.between(880, 1120).all() and sizes.nunique() > 6
    assert table["input"].nunique() == 4 and table.groupby("tree")["input"].nunique().max() > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("LossFunction('poisson')", "at least 0"),
        ("Monotone('shop:+')", "is a category"),
        ("Monotone('amont:+')", "Did you mean amount"),
        ("Monotone('amount')", "takes items such as"),
        ("ClassWeights('balanced')", "is for classification"),
    ],
)
def test_a_mistake_is_named(con, arguments, message):
    load(con, mixed_table(response="value").eval("y = y - 4"))
    with pytest.raises(Error, match=message):
        train(con, "XGBoost", arguments)
