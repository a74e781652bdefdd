"""How good predictions are. Whatever judges a model measures with these: training, tuning, explaining, evaluating.

A row's loss is SQL. A figure is measured on rows with the observed `y` and the weight `w`, and is NaN if undefined.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.templates import template
from indb_trees.model.model import Combine, Header

Floats = NDArray[np.float64]
Figures = dict[str, float]

CLASS_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks", "brier")
VALUE_METRICS = ("mse", "mae", "rmse", "msle", "pinball", "poisson_deviance")
# These speak of one class, the event. They are also the only ones for which higher is better.
EVENT_METRICS = ("auc", "f1", "ks")
# These follow from a leaf's totals, so pruning can use them.
LEAF_METRICS = ("brier", "log_loss", "misclassification", "mse")
_LOSS_METRICS = {"absolute": "mae", "quantile": "pinball", "poisson": "poisson_deviance"}
# A probability of 0 counts as this, so that a log loss is finite.
_LEAST_PROBABILITY = 1e-15


def own_metric(trainer: str, has_classes: bool, loss_function: str | None = None) -> str:
    """The proper score that judges a model unless the user names another.

    Pure leaves and AdaBoost's votes give probabilities of 0, and a few such rows would decide a log loss.
    """
    if has_classes:
        return "log_loss" if trainer == "XGBoost" else "brier"
    return _LOSS_METRICS.get(loss_function or "", "mse")


def own_metric_of(header: Header) -> str:
    """`own_metric` of a stored model. An imported one has no arguments, but its link tells of counts."""
    loss_function = "poisson" if header.combine is Combine.EXP_SUM else header.arguments.get("LossFunction")
    return own_metric(header.function, bool(header.labels), loss_function)


def usual_metrics(header: Header) -> list[str]:
    """The figures that are reported of a model."""
    if header.labels:
        return ["misclassification", "log_loss", "brier"]
    return list(dict.fromkeys(["mse", "mae", own_metric_of(header)]))


def as_loss(metric: str, figure: float) -> float:
    """Turn a figure so that lower is better, or turn it back."""
    return -figure if metric in EVENT_METRICS else figure


# A row's loss


def squared_error(residual: str) -> str:
    return f"({residual}) * ({residual})"


def absolute_error(residual: str) -> str:
    return f"abs({residual})"


def pinball(dialect: Dialect, residual: str, quantile: float) -> str:
    return f"({residual}) * ({dialect.number(quantile)} - ({residual} < 0)::INTEGER)"


def poisson_deviance(y: str, p: str) -> str:
    return f"2 * CASE WHEN {y} > 0 THEN {y} * {_above_logarithm(p, y)} ELSE {p} END"


def gamma_deviance(y: str, p: str) -> str:
    return f"2 * {_above_logarithm(y, p)}"


def _above_logarithm(a: str, b: str) -> str:
    """r - ln(1 + r), where 1 + r is a / b. For a small r the two terms would cancel, so there it is their series."""
    r = f"(({a} - {b}) / {b})"
    series = f"{r} * {r} * (210 - {r} * (140 - {r} * (105 - {r} * (84 - {r} * (70 - {r} * 60))))) / 420"
    return f"(CASE WHEN abs({r}) < 0.01e0 THEN {series} ELSE {r} - (ln({a}) - ln({b})) END)"


def log_loss(chance: str) -> str:
    """`chance` is the probability of the row's own class."""
    return f"(0 - ln(greatest({chance}, {_LEAST_PROBABILITY})))"


def brier(dialect: Dialect, chances: Sequence[str]) -> str:
    """The sum of the classes' squared errors. Of two classes only the second counts, as is usual."""
    classes = [1] if len(chances) == 2 else range(len(chances))
    # Adding 1 drops a tiny probability, whose square PostgreSQL would refuse as an underflow.
    return dialect.total([f"pow((1 + {chances[k]}) - (1 + (y = {k})::INTEGER), 2)" for k in classes])


def leaf_losses(metric: str, chances: Floats, totals: Floats) -> Floats:
    """Each leaf's summed `log_loss` or `brier`, from a row for each class of its probabilities and its rows' weight."""
    if metric == "log_loss":
        losses = -np.log(chances.clip(_LEAST_PROBABILITY))
    else:
        losses = (chances**2).sum(axis=0) - 2 * chances + 1
        losses = losses / 2 if len(chances) == 2 else losses
    return np.asarray((totals * losses).sum(axis=0))


# Figures


def model_figures(db: Database, header: Header, rows: str, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a model's predictions, of classes or of values."""
    if header.labels:
        return class_figures(db, rows, len(header.labels), metrics, event)
    return value_figures(db, rows, metrics, header.arguments.get("Quantile", 0.5))


def value_figures(db: Database, rows: str, metrics: Sequence[str], quantile: float = 0.5) -> Figures:
    """Measure the predictions `p` of a FROM item. It is read twice for `r2` and `ev`."""
    dialect, error = db.dialect, "y - p"
    mse, msle = _mean(squared_error(error)), _mean_squared_log_error("p")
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
    """The weighted mean, or NULL if the value is not `defined` for some row."""
    if defined is None:
        return f"sum(w * ({value})) / sum(w)"
    return f"CASE WHEN bool_and({defined}) THEN {_mean(f'CASE WHEN {defined} THEN {value} END')} END"


def _mean_squared_log_error(p: str) -> str:
    return _mean(f"pow(ln((1 + y) / (1 + {p})), 2)", f"y > -1 AND {p} > -1")


def _variances(db: Database, rows: str, values: Sequence[str]) -> list[str]:
    """An aggregate for each value's weighted variance. It works around the mean, so that an offset costs no digits."""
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
    dialect, chances = db.dialect, [f"p{k}" for k in range(classes)]
    losses = f"sum(w * {log_loss(dialect.pick(chances, 'y'))}), sum(w * {brier(dialect, chances)})"
    sums = np.zeros((3, classes, classes))
    for y, guess, *own in db.rows(f"SELECT y, guess, sum(w), {losses} FROM {rows} GROUP BY y, guess"):
        sums[:, y, guess] = own
    counts, log_losses, briers = sums
    if not (total := counts.sum()):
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
        means = db.row(f"SELECT avg(auc), avg(ks) FROM ({ranking})")
        figures["auc"], figures["ks"] = (math.nan if mean is None else mean for mean in means)
    return {name: float(figures[name]) for name in metrics}


def ranked_rows(rows: str, events: Sequence[int]) -> str:
    """A FROM item with each row once for each event, the `model`: its `score`, `positive` and `negative` weight."""
    parts = (
        f"SELECT {k} AS model, p{k} AS score, w * (y = {k})::INTEGER AS positive, "
        f"w * (y <> {k})::INTEGER AS negative FROM {rows}"
        for k in events
    )
    return f"({' UNION ALL '.join(parts)})"


def precision_recall_f1(counts: Floats) -> Floats:
    """A row of each, from counts by observed and predicted class. Where there is nothing to divide by, it is 0."""
    right, observed, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    wholes = np.stack([predicted, observed, (predicted + observed) / 2])
    return np.asarray(right / np.where(wholes > 0, wholes, 1))
