"""The metrics module, against scikit-learn and exact arithmetic."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import database_of, load, train

from indb_trees.metrics.figures import class_figures, value_figures
from indb_trees.metrics.names import CLASS_METRICS
from indb_trees.metrics.row_losses import leaf_losses

ENGINES = pytest.mark.parametrize("name", ["duckdb", "postgresql"])


def weighted_ks(is_event, score, w):
    false, true, _ = metrics.roc_curve(is_event, score, sample_weight=w, drop_intermediate=False)
    return np.abs(true - false).max()


@ENGINES
def test_weighted_class_figures_are_scikit_learns(connected, name):
    con = connected(name)
    for seed in range(8):
        random, classes = np.random.default_rng(seed), 2 + seed % 3
        # Few distinct rows of probabilities, so that scores tie.
        p = random.dirichlet(np.ones(classes), 12)[random.integers(0, 12, 90)]
        y, guess, w = np.arange(90) % classes, p.argmax(axis=1), random.lognormal(0, 2, 90) * 10.0 ** (seed - 4)
        load(con, pd.DataFrame(p).add_prefix("p").assign(y=y, guess=guess, w=w))
        events = [1] if classes == 2 else range(classes)
        expected = {
            "misclassification": metrics.zero_one_loss(y, guess, sample_weight=w),
            "log_loss": metrics.log_loss(y, p, sample_weight=w),
            "brier": metrics.brier_score_loss(y, p, sample_weight=w),
            "auc": np.mean([metrics.roc_auc_score(y == k, p[:, k], sample_weight=w) for k in events]),
            "f1": metrics.f1_score(y, guess, labels=events, average="macro", sample_weight=w),
            "ks": np.mean([weighted_ks(y == k, p[:, k], w) for k in events]),
        }
        assert class_figures(database_of(con), "t", classes, CLASS_METRICS) == pytest.approx(expected, rel=1e-9)
        # As if each row had a leaf of its own.
        totals = w * (y == np.arange(classes)[:, None])
        for metric in ("brier", "log_loss"):
            assert leaf_losses(metric, p.T, totals).sum() / w.sum() == pytest.approx(expected[metric])


@ENGINES
def test_certain_probabilities_have_finite_figures(connected, name):
    con = connected(name)
    load(con, pd.DataFrame({"y": [0, 1], "guess": 0, "w": 0.5, "p0": 1.0, "p1": [1e-304, 0]}))
    found = class_figures(database_of(con), "t", 2, ["log_loss", "brier"])
    assert found == pytest.approx({"log_loss": -math.log(1e-15) / 2, "brier": 0.5})


@ENGINES
def test_weighted_value_figures_are_scikit_learns(connected, name):
    con = connected(name)
    for seed in range(8):
        random, quantile = np.random.default_rng(seed), (seed + 1) / 10
        y, w = random.lognormal(size=70), random.lognormal(0, 2, 70)
        p = y * random.lognormal(0, 3.0**-seed, 70)
        load(con, pd.DataFrame({"y": y, "p": p, "w": w}))
        oracles = {
            "mse": metrics.mean_squared_error,
            "mae": metrics.mean_absolute_error,
            "rmse": metrics.root_mean_squared_error,
            "msle": metrics.mean_squared_log_error,
            "r2": metrics.r2_score,
            "ev": metrics.explained_variance_score,
            "poisson_deviance": metrics.mean_poisson_deviance,
            "gamma_deviance": metrics.mean_gamma_deviance,
        }
        expected = {metric: oracle(y, p, sample_weight=w) for metric, oracle in oracles.items()}
        expected["pinball"] = metrics.mean_pinball_loss(y, p, sample_weight=w, alpha=quantile)
        assert value_figures(database_of(con), "t", list(expected), quantile) == pytest.approx(
            expected, rel=1e-7, abs=0
        )


@ENGINES
@pytest.mark.parametrize("offset", [1e3, 1e9, 1e14])
def test_an_offset_costs_the_evaluator_no_digits(connected, name, offset):
    con, random = connected(name), np.random.default_rng(0)
    y = offset + random.integers(0, 20, 200)
    p = y + random.normal(0.5, 3, 200)
    load(con, pd.DataFrame({"y": y, "p": p}))
    with localcontext(prec=60):
        pairs = [(Decimal(a), Decimal(b)) for a, b in zip(y.tolist(), p.tolist(), strict=True)]
        poisson = sum(2 * (a * (a / b).ln() - a + b) for a, b in pairs) / 200
        gamma = sum(2 * (a / b - (a / b).ln() - 1) for a, b in pairs) / 200
    exact, errors = (np.array([Fraction(value) for value in own]) for own in (y, y - p))
    spread = ((exact - exact.mean()) ** 2).mean()
    r2, ev = 1 - (errors**2).mean() / spread, 1 - ((errors - errors.mean()) ** 2).mean() / spread
    call = "TD_RegressionEvaluator (ON t USING ObservationColumn(y) PredictionColumn(p) Metrics(MPD, MGD, R2, EV))"
    (found,) = con.execute(f"SELECT * FROM {call}").fetchall()
    assert found == pytest.approx(tuple(map(float, (poisson, gamma, r2, ev))), rel=1e-9, abs=0)


def test_a_constant_observation_has_no_r2(con):
    con.execute("CREATE TABLE t AS SELECT 0.1e0 AS y, i AS p FROM range(77) r(i)")
    call = "FROM TD_RegressionEvaluator (ON t USING ObservationColumn(y) PredictionColumn(p) Metrics(R2, EV))"
    assert con.execute(call).fetchall() == [(None, None)]


def test_a_boosters_deviance_of_large_counts_is_positive(con):
    con.execute("CREATE TABLE t AS SELECT i AS id, i % 5 AS x, 1e9 + i % 3 AS y FROM range(300) r(i)")
    train(con, "XGBoost", "IDColumn(id) LossFunction(poisson) IterNum(3) ValidationFraction(0.3) HistoryTable(h)")
    losses = con.execute("SELECT training_loss, validation_loss FROM h").df().to_numpy()
    # The variance over the mean.
    assert losses == pytest.approx(np.full((3, 2), 2 / 3 / 1e9), rel=0.2, abs=0)
    figure = con.model("m").header.statistics["validation"]["poisson_deviance"]
    assert figure == pytest.approx(losses[-1, 1], rel=1e-4, abs=0)
