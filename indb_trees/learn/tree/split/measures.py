"""How the best splits of a node's inputs compete: by gain, by gain ratio, or by a test's p-value."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.settings import TESTS
from indb_trees.learn.tree.split.context import SearchContext

_USUAL_ALPHA = {"chaid": 0.3, "ftest": 0.3, "chisquare": 1}
# Below this p-value, which is about to underflow, the leading term of the distribution's tail takes its place.
_LEAST_P_VALUE = 1e-290


@dataclass(frozen=True)
class Branches:
    """The branches of some splits."""

    # The integer statistics, with a column for each branch, split after split.
    totals: Integers
    # How many branches each split has.
    counts: Integers

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.counts) - self.counts

    def of_split(self, i: int) -> Integers:
        return self.totals[:, self.starts[i] : self.starts[i] + self.counts[i]]


def gain_and_quality(
    context: SearchContext, branches: Branches, gain_factor: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """Return each split's gain or test statistic, and the quality by which splits compete.

    Under a test the quality is minus the logarithm of the p-value, or 0 if the split is not significant.
    """
    criterion, measure = context.criterion, context.settings.split_measure
    starts, counts = branches.starts, branches.counts
    stats = branches.totals * context.units
    parents = np.add.reduceat(stats, starts, axis=1)
    gain = np.add.reduceat(criterion.branch_gains(stats, np.repeat(parents, counts, axis=1)), starts)
    cover = criterion.cover(parents)
    if measure == "gainratio":
        shares = criterion.cover(stats) / np.repeat(cover, counts)
        split_entropy = np.add.reduceat(-shares * np.log2(shares), starts)
        return gain, gain * gain_factor / (cover * split_entropy)
    if measure not in TESTS:
        return gain, gain * gain_factor

    if criterion.classes:
        classes = (parents[1:] > 0).sum(axis=0)
        statistic = gain
        log_p = _chi_square_log_p(statistic * gain_factor, (counts - 1) * (classes - 1))
    else:
        within = np.maximum(variance * cover - gain, gain * 1e-15)
        statistic = (gain / (counts - 1)) / (within / (cover - counts))
        log_p = _f_log_p(statistic * gain_factor, counts - 1, cover - counts)
    alpha = context.settings.alpha or _USUAL_ALPHA[measure]
    return statistic, np.where(log_p <= np.log(alpha), -log_p, 0)


def _chi_square_log_p(statistic: Floats, degrees_of_freedom: Integers) -> Floats:
    from scipy import special

    p = special.chdtrc(degrees_of_freedom, statistic)
    half = statistic / 2
    tail = half - (degrees_of_freedom / 2 - 1) * np.log(half) + special.gammaln(degrees_of_freedom / 2)
    return np.asarray(np.where(p > _LEAST_P_VALUE, np.log(p), -tail))


def _f_log_p(statistic: Floats, degrees_between: Integers, degrees_within: Floats) -> Floats:
    from scipy import special

    a, b = degrees_within / 2, degrees_between / 2
    x = degrees_within / (degrees_within + degrees_between * statistic)
    p = special.betainc(a, b, x)
    tail = np.log(a) + special.betaln(a, b) - a * np.log(x) - (b - 1) * np.log1p(-x)
    return np.asarray(np.where(p > _LEAST_P_VALUE, np.log(p), -tail))
