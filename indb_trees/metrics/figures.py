"""How good predictions are. Whatever judges a model measures with these: training, tuning, explaining, evaluating.

A figure is measured on rows with the observed `y` and the weight `w`, and is NaN if undefined.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.templates import template
from indb_trees.metrics.row_losses import (
    absolute_error,
    brier,
    gamma_deviance,
    log_loss,
    pinball,
    poisson_deviance,
    squared_error,
)
from indb_trees.model.header import Header

Figures = dict[str, float]


def model_figures(db: Database, header: Header, rows: str, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a model's predictions, of classes or of values."""
    if header.labels:
        return class_figures(db, rows, len(header.labels), metrics, event)
    return value_figures(db, rows, metrics, header.quantile)


def value_figures(db: Database, rows: str, metrics: Sequence[str], quantile: float = 0.5) -> Figures:
    """Measure the predictions `p` of a FROM item. It is read twice for `r2` and `ev`."""
    dialect = db.dialect
    error = "y - p"
    mse = _mean(squared_error(error))
    msle = _mean_squared_log_error("p")
    aggregates = {
        "rows": "count(*)",
        "mse": mse,
        "mae": _mean(absolute_error(error)),
        "rmse": f"sqrt({mse})",
        # One prediction below zero should not leave a trial without a logarithmic error.
        "msle": _mean_squared_log_error("greatest(p, 0)"),
        "strict_msle": msle,
        "rmsle": f"sqrt({msle})",
        "mape": _mean(f"100 * abs(({error}) / y)", "y <> 0"),
        "mpe": _mean(f"100 * ({error}) / y", "y <> 0"),
        "max_error": f"max({absolute_error(error)})",
        "pinball": _mean(pinball(dialect, error, quantile)),
        "poisson_deviance": _mean(poisson_deviance("y", "p"), "y >= 0 AND p > 0"),
        "gamma_deviance": _mean(gamma_deviance("y", "p"), "y > 0 AND p > 0"),
    }
    if {"r2", "ev"} & set(metrics):
        variance, error_variance = _variances(db, rows, ["y", error])
        aggregates["r2"] = f"1 - {mse} / nullif({variance}, 0)"
        aggregates["ev"] = f"1 - {error_variance} / nullif({variance}, 0)"
    found = db.row(f"SELECT {', '.join(aggregates[name] for name in metrics)} FROM {rows}")
    return {name: math.nan if value is None else value for name, value in zip(metrics, found, strict=True)}


def _mean(value: str, defined: str | None = None) -> str:
    """Write the weighted mean, or NULL if the value is not `defined` for some row."""
    if defined is None:
        return f"sum(w * ({value})) / sum(w)"
    guarded = f"CASE WHEN {defined} THEN {value} END"
    return f"CASE WHEN bool_and({defined}) THEN {_mean(guarded)} END"


def _mean_squared_log_error(p: str) -> str:
    return _mean(f"pow(ln((1 + y) / (1 + {p})), 2)", f"y > -1 AND {p} > -1")


def _variances(db: Database, rows: str, values: Sequence[str]) -> list[str]:
    """Write an aggregate for each value's weighted variance, around its mean so that an offset costs no digits."""
    # Rounding must not move the mean of a constant.
    means = (f"least(greatest({_mean(value)}, min({value})), max({value}))" for value in values)
    variances = []
    for value, mean in zip(values, db.row(f"SELECT {', '.join(means)} FROM {rows}"), strict=True):
        away = f"{value} - {db.dialect.number(mean or 0)}"
        variances.append(f"({_mean(squared_error(away))} - pow({_mean(away)}, 2))")
    return variances


def class_figures(db: Database, rows: str, classes: int, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a FROM item's predicted class `guess` and its probabilities `p0`, `p1`, ...

    AUC, F1 and KS are those of the class `event`. Without one they are the second of two classes', or the mean.
    """
    dialect = db.dialect
    chances = [f"p{k}" for k in range(classes)]
    losses = f"sum(w * {log_loss(dialect.pick(chances, 'y'))}), sum(w * {brier(dialect, chances)})"
    sums = np.zeros((3, classes, classes))
    for y, guess, *cell in db.rows(f"SELECT y, guess, sum(w), {losses} FROM {rows} GROUP BY y, guess"):
        sums[:, y, guess] = cell
    counts, log_losses, briers = sums
    total = counts.sum()
    if not total:
        return dict.fromkeys(metrics, math.nan)
    observed, predicted = counts.sum(axis=1), counts.sum(axis=0)
    if event is None and classes == 2:
        event = 1
    events = np.flatnonzero(observed + predicted).tolist() if event is None else [event]
    figures = {
        "misclassification": counts[~np.eye(classes, dtype=bool)].sum() / total,
        "log_loss": log_losses.sum() / total,
        "brier": briers.sum() / total,
        "f1": precision_recall_f1(counts)[2, events].mean() if observed[events].any() else math.nan,
    }
    if {"auc", "ks"} & set(metrics):
        ranking = template(__file__, "ranking", rows=ranked_rows(rows, events), double=dialect.type("DOUBLE"))
        means = db.row(f"SELECT avg(auc), avg(ks) FROM ({ranking}) AS q")
        figures["auc"], figures["ks"] = (math.nan if mean is None else mean for mean in means)
    return {name: float(figures[name]) for name in metrics}


def ranked_rows(rows: str, events: Sequence[int]) -> str:
    """Write a FROM item of each row for each event (`model`), with its `score`, `positive` and `negative` weight."""
    parts = (
        f"SELECT {k} AS model, p{k} AS score, w * (y = {k})::INTEGER AS positive, "
        f"w * (y <> {k})::INTEGER AS negative FROM {rows}"
        for k in events
    )
    return f"({' UNION ALL '.join(parts)}) AS q"


def precision_recall_f1(counts: Floats) -> Floats:
    """Return a row of each, from counts by observed and predicted class. With nothing to divide by, it is 0."""
    right = np.diag(counts)
    observed, predicted = counts.sum(axis=1), counts.sum(axis=0)
    wholes = np.stack([predicted, observed, (predicted + observed) / 2])
    return np.asarray(right / np.where(wholes > 0, wholes, 1))
