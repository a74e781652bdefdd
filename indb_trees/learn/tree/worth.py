"""How the best splits of a node's inputs compete: by gain, by gain ratio, or by a test's p-value."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.settings import Settings
from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.criteria import Criterion

TESTS = ("chisquare", "chaid", "ftest")
# What chooses an input's own cuts under each measure, if not the measure itself.
CUT_MEASURES = {"gainratio": "entropy", "chaid": "chisquare"}
_USUAL_ALPHA = {"chaid": 0.3, "ftest": 0.3}


def is_plain_gain(settings: Settings) -> bool:
    # Between splits in two, the larger chi-square statistic has the smaller p-value.
    return settings.split_measure not in ("gainratio", "chaid", "ftest") and settings.alpha is None


def needs_variance(settings: Settings, classes: int) -> bool:
    return settings.variance > 0 or (settings.split_measure in TESTS and not classes)


def worth(
    settings: Settings, criterion: Criterion, branches: Floats, arity: Integers, belief: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """For splits of `arity` branches each: the gain or test statistic, and the worth, which is 0 if refused."""
    starts = np.cumsum(arity) - arity
    parents = np.add.reduceat(branches, starts, axis=1)
    gain = np.add.reduceat(criterion.departure(branches, np.repeat(parents, arity, axis=1)), starts)
    mass, measure = criterion.mass(parents), settings.split_measure
    if measure == "gainratio":
        shares = criterion.mass(branches) / np.repeat(mass, arity)
        return gain, gain * belief / (mass * np.add.reduceat(-shares * np.log2(shares), starts))
    if measure not in TESTS:
        return gain, gain * belief
    if criterion.classes:
        surprise = _chi_square_surprise(gain * belief, (arity - 1) * ((parents[1:] > 0).sum(axis=0) - 1))
    else:
        within = np.maximum(variance * mass - gain, gain * 1e-15)
        gain = (gain / (arity - 1)) / (within / (mass - arity))
        surprise = _f_surprise(gain * belief, arity - 1, mass - arity)
    return gain, np.where(surprise >= -np.log(settings.alpha or _USUAL_ALPHA.get(measure, 1)), surprise, 0)


def _chi_square_surprise(statistic: Floats, freedom: Integers) -> Floats:
    """Minus the logarithm of the p-value. Where that underflows, the tail's leading term stands in."""
    from scipy import special

    p, half = special.chdtrc(freedom, statistic), statistic / 2
    tail = half - (freedom / 2 - 1) * np.log(half) + special.gammaln(freedom / 2)
    return np.asarray(np.where(p > 1e-290, -np.log(p), tail))


def _f_surprise(statistic: Floats, between: Integers, within: Floats) -> Floats:
    from scipy import special

    a, b, x = within / 2, between / 2, within / (within + between * statistic)
    p = special.betainc(a, b, x)
    tail = np.log(a) + special.betaln(a, b) - a * np.log(x) - (b - 1) * np.log1p(-x)
    return np.asarray(np.where(p > 1e-290, -np.log(p), tail))
