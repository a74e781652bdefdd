"""The proper score that judges a model unless the user names another."""

from __future__ import annotations

from indb_trees.learn.trainers.boosting.losses import LOSSES
from indb_trees.model.header import Header


def default_metric(trainer: str, has_classes: bool, loss_function: str | None = None) -> str:
    """Return the metric for a model of this trainer and loss."""
    if loss_function in LOSSES:
        return LOSSES[loss_function].metric
    if not has_classes:
        return "mse"
    # Pure leaves and AdaBoost's votes give probabilities of 0, and a few such rows would decide a log loss.
    return "log_loss" if trainer == "XGBoost" else "brier"


def default_metric_of(header: Header) -> str:
    """Return the metric for a stored model."""
    return default_metric(header.function, bool(header.labels), header.loss_function)


def usual_metrics(header: Header) -> list[str]:
    """Return the metrics that are reported of a model."""
    if header.labels:
        return ["misclassification", "log_loss", "brier"]
    return list(dict.fromkeys(["mse", "mae", default_metric_of(header)]))
