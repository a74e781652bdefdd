"""The loss of one row as SQL, and of one leaf's rows from their totals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Dialect

# A probability of 0 counts as this, so that a log loss is finite.
_LEAST_PROBABILITY = 1e-15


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
    """Write r - ln(1 + r), where 1 + r is a / b. For a small r the terms would cancel, so there it is their series."""
    r = f"(({a} - {b}) / {b})"
    series = f"{r} * {r} * (210 - {r} * (140 - {r} * (105 - {r} * (84 - {r} * (70 - {r} * 60))))) / 420"
    return f"(CASE WHEN abs({r}) < 0.01e0 THEN {series} ELSE {r} - (ln({a}) - ln({b})) END)"


def log_loss(chance: str) -> str:
    """Write a row's log loss, from the probability of its own class."""
    return f"(0 - ln(greatest({chance}, {_LEAST_PROBABILITY})))"


def brier(dialect: Dialect, chances: Sequence[str]) -> str:
    """Write the sum of the classes' squared errors. Of two classes only the second counts, as is usual."""
    classes = [1] if len(chances) == 2 else range(len(chances))
    # Adding 1 drops a tiny probability, whose square some engines would refuse as an underflow.
    return dialect.total([f"pow((1 + {chances[k]}) - (1 + (y = {k})::INTEGER), 2)" for k in classes])


def leaf_losses(metric: str, chances: Floats, totals: Floats) -> Floats:
    """Return each leaf's summed `log_loss` or `brier`. Its probabilities and its weights have a row for each class."""
    if metric == "log_loss":
        losses = -np.log(chances.clip(_LEAST_PROBABILITY))
    else:
        losses = (chances**2).sum(axis=0) - 2 * chances + 1
        losses = losses / 2 if len(chances) == 2 else losses
    return np.asarray((totals * losses).sum(axis=0))
