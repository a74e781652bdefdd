"""Surrogates: rules on other inputs that send rows where a split's own rule does (Breiman's method)."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.bins import Binning, Levels, Scale
from indb_trees.learn.tree.trees import Rule


def best_surrogates(
    binning: Binning, branches: Integers, inputs: Integers, bins: Integers, cover: Floats, most: int
) -> list[Rule]:
    """Return one split's surrogates, by falling agreement.

    The arrays give the `cover` of each branch's rows in each bin of the other inputs, without their missing values.
    """
    found = []
    for input in np.unique(inputs).tolist():
        cells = inputs == input
        used_bins, columns = np.unique(bins[cells], return_inverse=True)
        table = np.zeros((branches.max() + 1, len(used_bins)))
        table[branches[cells], columns] = cover[cells]
        chosen = table.argmax(axis=0) if binning.is_categorical[input] else _monotone_branches(table)
        agreeing = table[chosen, np.arange(len(used_bins))].sum()
        # It must beat sending every row to the largest branch.
        lead = agreeing - table.sum(axis=1).max()
        if lead > 1e-9 * agreeing:
            rule = _rule(binning.scales[input], input, used_bins, chosen, agreeing / table.sum())
            found.append((-lead, input, rule))
    best = [rule for *_, rule in sorted(found)[:most]]
    return sorted(best, key=lambda rule: -rule.agreement)


def _monotone_branches(table: Floats) -> Integers:
    """Choose the branch for each bin that agrees with most rows, if the branches must rise or fall with the bins."""
    running = np.hstack([np.zeros((len(table), 1)), np.cumsum(table, axis=1)])
    rising = range(len(table))
    options = [_branches_in_order(running, rising), _branches_in_order(running, rising[::-1])]
    _, chosen = max(options, key=lambda option: option[0])
    return chosen


def _branches_in_order(running: Floats, order: range) -> tuple[float, Integers]:
    """Share the bins out among the branches in this order, by dynamic programming. Also return the agreeing weight."""
    # For each count of bins, the most that the branches so far can agree with.
    agreeing = running[order[0]]
    leads = []
    for branch in order[1:]:
        leads.append(agreeing - running[branch])
        agreeing = np.maximum.accumulate(leads[-1]) + running[branch]

    end = running.shape[1] - 1
    chosen = np.full(end, order[0])
    for branch, lead in zip(order[:0:-1], leads[::-1], strict=True):
        start = int(np.argmax(lead[: end + 1]))
        chosen[start:end] = branch
        end = start
    return agreeing[-1], chosen


def _rule(scale: Scale, input: int, bins: Integers, branches: Integers, agreement: float) -> Rule:
    if isinstance(scale, Levels):
        is_named = bins <= len(scale.names)
        return Rule(input, bins[is_named], branches[is_named], missing=-1, agreement=agreement)
    lasts = np.flatnonzero(np.diff(branches))
    ends = np.append((bins[lasts] + bins[lasts + 1] - 1) // 2, scale.bins - 1)
    return Rule(input, ends, np.append(branches[lasts], branches[-1]), missing=-1, agreement=agreement)
