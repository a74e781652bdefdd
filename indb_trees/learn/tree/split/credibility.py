"""The guard for categories of many levels, whose best subset would otherwise mostly fit noise.

Arrays have an entry for each level of each pair of a node and an input. A deviation is a level's mean less its node's.
"""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.bins import FEW_LEVELS


def credibility(pair: Integers, cover: Floats, deviations: Floats, noise: Floats) -> Floats:
    """Estimate by empirical Bayes the share of each level's deviation that is real.

    `noise` is each pair's variance per unit of cover.
    """

    def sum_by_pair(values: Floats) -> Floats:
        return np.asarray(np.bincount(pair, values, len(noise)), dtype=np.float64)

    total = sum_by_pair(cover)
    squares = sum_by_pair(cover**2)
    # Squared sums, not squared means: a level of one row then adds exactly what chance does, however light it is.
    observed = sum_by_pair(cover**2 * (deviations**2).sum(axis=0))
    by_chance = noise * (total - squares / total + 2 * np.sqrt(2 * squares))
    # The first few levels are free.
    penalized = 1 - FEW_LEVELS / sum_by_pair(np.ones(len(pair))).clip(FEW_LEVELS)
    between_levels = ((observed - by_chance * penalized).clip(0) / squares)[pair]
    within_levels = (noise * penalized)[pair]
    return np.where(within_levels > 0, cover * between_levels / (cover * between_levels + within_levels), 1)


def credible_share(sizes: Integers, cover: Floats, deviation: Floats, factors: Floats) -> Floats:
    """Return, for a cut after each level, the share of the difference between its sides that is real.

    The levels are in their order, in runs of these `sizes`. `factors` is their `credibility`.
    """
    ends = np.cumsum(sizes) - 1

    def running_sum(values: Floats) -> Floats:
        sums = np.cumsum(values)
        return np.asarray(sums - np.repeat(np.append(0, sums[ends[:-1]]), sizes))

    side = running_sum(cover)
    observed = running_sum(cover * deviation)
    credible = running_sum(cover * deviation * factors)
    # The shrunken deviations need not add up to 0.
    credible -= side * np.repeat(credible[ends] / side[ends], sizes)
    is_fully_credible = np.repeat(np.minimum.reduceat(factors, ends - sizes + 1) == 1, sizes)
    return np.where(is_fully_credible, 1, np.nan_to_num(credible / observed).clip(0, 1))
