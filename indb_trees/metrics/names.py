"""The names of the metrics, and what each needs."""

from __future__ import annotations

from typing import NamedTuple

CLASS_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks", "brier")
VALUE_METRICS = ("mse", "mae", "rmse", "msle", "pinball", "poisson_deviance")
# These speak of one class, the event. They are also the only ones for which higher is better.
EVENT_METRICS = ("auc", "f1", "ks")
# These follow from a leaf's totals, so pruning can use them.
LEAF_METRICS = ("brier", "log_loss", "misclassification", "mse")


class LowerBound(NamedTuple):
    value: float
    is_strict: bool = False

    def admits(self, number: float) -> bool:
        return number > self.value if self.is_strict else number >= self.value

    def __str__(self) -> str:
        return f"above {self.value}" if self.is_strict else f"at least {self.value}"


# The metrics that are undefined for low responses. A loss refuses the responses that its metric does.
RESPONSE_BOUNDS = {"msle": LowerBound(-1, is_strict=True), "poisson_deviance": LowerBound(0)}


def as_loss(metric: str, figure: float) -> float:
    """Turn a figure so that lower is better, or turn it back."""
    return -figure if metric in EVENT_METRICS else figure
