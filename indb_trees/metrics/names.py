"""The names of the metrics."""

from __future__ import annotations

CLASS_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks", "brier")
VALUE_METRICS = ("mse", "mae", "rmse", "msle", "pinball", "poisson_deviance")
# These speak of one class, the event. They are also the only ones for which higher is better.
EVENT_METRICS = ("auc", "f1", "ks")
# These follow from a leaf's totals, so pruning can use them.
LEAF_METRICS = ("brier", "log_loss", "misclassification", "mse")


def as_loss(metric: str, figure: float) -> float:
    """Turn a figure so that lower is better, or turn it back."""
    return -figure if metric in EVENT_METRICS else figure
