"""The names of the metrics, and which of them judge a model."""

from __future__ import annotations

from indb_trees.model.header import Header

CLASS_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks", "brier")
VALUE_METRICS = ("mse", "mae", "rmse", "msle", "pinball", "poisson_deviance")
# These speak of one class, the event. They are also the only ones for which higher is better.
EVENT_METRICS = ("auc", "f1", "ks")
# These follow from a leaf's totals, so pruning can use them.
LEAF_METRICS = ("brier", "log_loss", "misclassification", "mse")
_LOSS_METRICS = {"absolute": "mae", "quantile": "pinball", "poisson": "poisson_deviance"}


def own_metric(trainer: str, has_classes: bool, loss_function: str | None = None) -> str:
    """Return the proper score that judges a model unless the user names another.

    Pure leaves and AdaBoost's votes give probabilities of 0, and a few such rows would decide a log loss.
    """
    if has_classes:
        return "log_loss" if trainer == "XGBoost" else "brier"
    return _LOSS_METRICS.get(loss_function or "", "mse")


def own_metric_of(header: Header) -> str:
    """Return `own_metric` of a stored model."""
    return own_metric(header.function, bool(header.labels), header.loss_function)


def usual_metrics(header: Header) -> list[str]:
    """Return the metrics that are reported of a model."""
    if header.labels:
        return ["misclassification", "log_loss", "brier"]
    return list(dict.fromkeys(["mse", "mae", own_metric_of(header)]))


def as_loss(metric: str, figure: float) -> float:
    """Turn a figure so that lower is better, or turn it back."""
    return -figure if metric in EVENT_METRICS else figure
