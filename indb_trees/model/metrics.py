"""How good predictions are. The evaluators, validation and tuning all measure with these."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _mean(value: str, defined: str | None = None) -> str:
    if defined is None:
        return f"sum(w * ({value})) / sum(w)"
    return f"CASE WHEN bool_and({defined}) THEN {_mean(f'CASE WHEN {defined} THEN {value} END')} END"


def squared_log_error(p: str) -> str:
    return _mean(f"pow(ln((1 + y) / (1 + {p})), 2)", f"y > -1 AND {p} > -1")


_MSE, _MSLE = _mean("(y - p) * (y - p)"), squared_log_error("p")
# Aggregates over the observed `y`, the predicted `p` and the weight `w`. One that a row leaves undefined is NULL.
REGRESSION = {
    "MAE": _mean("abs(y - p)"),
    "MSE": _MSE,
    "MSLE": _MSLE,
    "MAPE": _mean("100 * abs((y - p) / y)", "y <> 0"),
    "MPE": _mean("100 * (y - p) / y", "y <> 0"),
    "RMSE": f"sqrt({_MSE})",
    "RMSLE": f"sqrt({_MSLE})",
    "ME": "max(abs(y - p))",
    # These two take no weights.
    "R2": f"1 - {_MSE} / nullif(var_pop(y), 0)",
    "EV": "1 - var_pop(y - p) / nullif(var_pop(y), 0)",
    "MPD": _mean("2 * (p - y + CASE WHEN y > 0 THEN y * ln(y / p) ELSE 0 END)", "y >= 0 AND p > 0"),
    "MGD": _mean("2 * (y / p - ln(y / p) - 1)", "y > 0 AND p > 0"),
}


def precision_recall_f1(counts: Floats) -> Floats:
    """A row of each, from counts by observed and predicted class. Where there is nothing to divide by, it is 0."""
    right, observed, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    wholes = np.stack([predicted, observed, (predicted + observed) / 2])
    return np.asarray(right / np.where(wholes > 0, wholes, 1))
