"""The guard for categories of many levels, whose best subset would otherwise mostly fit noise.

Arrays have an entry for each level of each group, a group being one input in one node.
"""

from __future__ import annotations

import numpy as np

from indb_trees.learn.tree.arrays import Floats, Integers

# Numeric inputs pay nothing for their choice of cut, so this many levels are free too.
FEW_LEVELS = 16


def credibility(group: Integers, mass: Floats, deviations: Floats, noise: Floats) -> Floats:
    """The empirical Bayes share of each level's deviation that is real. `noise` is a group's variance per unit mass."""

    def total(values: Floats | None) -> Floats:
        return np.asarray(np.bincount(group, values, len(noise)), dtype=np.float64)

    whole, squares = total(mass), total(mass**2)
    # Squared sums, not squared means: a level of one row then adds exactly what chance does, however light it is.
    found = total(mass**2 * (deviations**2).sum(axis=0))
    by_chance = noise * (whole - squares / whole + 2 * np.sqrt(2 * squares))
    unfree = 1 - FEW_LEVELS / total(None).clip(FEW_LEVELS)
    spread = (found - by_chance * unfree).clip(0) / squares
    doubt = (noise * unfree)[group]
    return np.where(doubt > 0, mass * spread[group] / (mass * spread[group] + doubt), 1)


def believed_share(sizes: Integers, mass: Floats, deviation: Floats, belief: Floats) -> Floats:
    """For the split after each level, in order: the share of the difference between its sides that is real."""
    ends = np.cumsum(sizes) - 1

    def running(values: Floats) -> Floats:
        sums = np.cumsum(values)
        return np.asarray(sums - np.repeat(np.append(0, sums[ends[:-1]]), sizes))

    side, seen, believed = running(mass), running(mass * deviation), running(mass * deviation * belief)
    believed -= side * np.repeat(believed[ends] / side[ends], sizes)
    is_whole = np.repeat(np.minimum.reduceat(belief, ends - sizes + 1) == 1, sizes)
    return np.where(is_whole, 1, np.nan_to_num(believed / seen).clip(0, 1))
