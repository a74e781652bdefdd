"""Surrogates: rules on other inputs that send rows where a split's own rule does (Breiman's method)."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.bins import Levels
from indb_trees.learn.tree.trees import Rule
from indb_trees.learn.workspace.binned import Binned


def best_surrogates(
    data: Binned, own_input: int, branch: Integers, input: Integers, bin: Integers, mass: Floats, most: int
) -> list[Rule]:
    """From the weight of each branch's rows in each bin of each input. They come by falling agreement."""
    kept = (input != own_input) & (bin > 0)
    branch, input, bin, mass = branch[kept], input[kept], bin[kept], mass[kept]
    found = []
    for j in np.unique(input).tolist():
        own = input == j
        bins, columns = np.unique(bin[own], return_inverse=True)
        table = np.zeros((branch.max() + 1, len(bins)))
        table[branch[own], columns] = mass[own]
        sent = table.argmax(axis=0) if data.is_categorical[j] else _in_order(table)
        agreeing = table[sent, np.arange(len(bins))].sum()
        # It must beat sending every row to the largest branch.
        if (lead := agreeing - table.sum(axis=1).max()) > 1e-9 * agreeing:
            found.append((-lead, j, _rule(data, j, bins, sent, agreeing / table.sum())))
    return sorted((rule for *_, rule in sorted(found)[:most]), key=lambda rule: -rule.agreement)


def _in_order(table: Floats) -> Integers:
    """The branch for each bin that agrees with most rows, if the branches must rise or fall with the bins."""
    best, choice = -1.0, np.zeros(table.shape[1], dtype=np.int64)
    upto = np.hstack([np.zeros((len(table), 1)), np.cumsum(table, axis=1)])
    for order in (range(len(table)), range(len(table))[::-1]):
        # For each count of bins, the most that the branches so far can agree with.
        agreeing, before = upto[order[0]], []
        for branch in order[1:]:
            before.append(agreeing - upto[branch])
            agreeing = np.maximum.accumulate(before[-1]) + upto[branch]
        if agreeing[-1] > best:
            best, end, choice = agreeing[-1], table.shape[1], np.full(table.shape[1], order[0])
            for branch, gains in zip(order[:0:-1], before[::-1], strict=True):
                start = int(np.argmax(gains[: end + 1]))
                choice[start:end], end = branch, start
    return choice


def _rule(data: Binned, input: int, bins: Integers, sent: Integers, agreement: float) -> Rule:
    scale = data.scales[input]
    if isinstance(scale, Levels):
        is_named = bins <= len(scale.names)
        return Rule(input, bins[is_named], sent[is_named], missing=-1, agreement=agreement)
    lasts = np.flatnonzero(np.diff(sent))
    ends = np.append((bins[lasts] + bins[lasts + 1] - 1) // 2, scale.bins - 1)
    return Rule(input, ends, np.append(sent[lasts], sent[-1]), missing=-1, agreement=agreement)
