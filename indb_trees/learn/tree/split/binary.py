"""Splits in two, where the greatest gain decides. Only each node's winning cut needs a closer look."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Flags, Integers
from indb_trees.learn.tree.histogram import run_starts
from indb_trees.learn.tree.split.context import TIE, Splits
from indb_trees.learn.tree.split.histograms import InputHistograms, Ordering
from indb_trees.learn.tree.split.rules import category_rule, cut_bins


class _ChosenCuts(NamedTuple):
    """Some cuts, each after one cell of one ordering."""

    ordering: Integers
    # The cell's position in its ordering.
    position: Integers
    cell: Integers
    # The integer statistics up to the cut.
    before: Integers

    def selected(self, which: Integers | Flags) -> _ChosenCuts:
        return _ChosenCuts(*(array[..., which] for array in self))


def best_binary_splits(histograms: InputHistograms) -> Splits:
    """Find each node's best split in two."""
    context, criterion = histograms.context, histograms.context.criterion
    orderings = list(histograms.orderings(histograms.is_usable))
    cuts = _best_cuts(histograms, orderings)

    after = histograms.totals[:, histograms.pair[cuts.cell]] - cuts.before
    left, right = cuts.before * context.units, after * context.units
    gain = histograms.gain(left, right, cuts.cell)
    is_real = criterion.exceeds_rounding(gain, left, right, context.errors)
    first_is_heavier = criterion.cover(left) >= criterion.cover(right) * (1 - TIE)
    totals = np.stack([cuts.before, after], axis=-1)[:, is_real]
    cuts = cuts.selected(is_real)

    pair = histograms.pair[cuts.cell]
    missing_last = np.array([ordering.missing_last for ordering in orderings])[cuts.ordering]
    rules = np.full(len(pair), None, dtype=object)
    # Every ordering of levels holds the same pairs, so a pair starts at the same position in each.
    sizes = histograms.sizes
    starts = np.cumsum(sizes * (histograms.is_usable & histograms.is_categorical)) - sizes
    for i in np.flatnonzero(histograms.is_categorical[pair]).tolist():
        positions = starts[pair[i]] + np.arange(sizes[pair[i]])
        cells = orderings[cuts.ordering[i]].cells[positions]
        branches = (positions > cuts.position[i]).astype(np.int64)
        rules[i], totals[:, i] = category_rule(histograms, cells, branches, totals[:, i])
    return Splits(
        node=histograms.nodes[pair],
        input=histograms.inputs[pair],
        gain=gain[is_real],
        branch_count=np.full(len(pair), 2),
        totals=totals.reshape(len(totals), -1),
        rules=rules,
        cut=cut_bins(histograms, cuts.cell),
        missing_first=np.where(histograms.has_missing_cell[pair], ~missing_last, first_is_heavier[is_real]),
    )


def _best_cuts(histograms: InputHistograms, orderings: list[Ordering]) -> _ChosenCuts:
    """Return the first of each node's best cuts, if it gains more than the least that is asked."""
    context = histograms.context
    best_gain = np.zeros(len(context.is_open))
    scans = []
    for ordering in orderings:
        sizes = histograms.sizes[ordering.pairs]
        before, gain = histograms.scan(ordering, sizes, histograms.totals[:, ordering.pairs])
        np.maximum.at(best_gain, histograms.nodes[ordering.pairs], np.maximum.reduceat(gain, np.cumsum(sizes) - sizes))
        scans.append((before, gain))

    enough = np.where(best_gain > context.settings.min_gain, best_gain * (1 - TIE), np.inf)
    parts = []
    for number, (ordering, (before, gain)) in enumerate(zip(orderings, scans, strict=True)):
        needed = np.repeat(enough[histograms.nodes[ordering.pairs]], histograms.sizes[ordering.pairs])
        positions = np.flatnonzero(gain >= needed)
        numbers = np.full(len(positions), number)
        parts.append(_ChosenCuts(numbers, positions, ordering.cells[positions], before[:, positions]))
    tied = _ChosenCuts(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    # Drawn inputs come in a random order, which spreads a forest's ties among them.
    pair = histograms.pair[tied.cell]
    order = np.lexsort((tied.position, tied.ordering, pair))
    return tied.selected(order[run_starts(histograms.nodes[pair[order]])])
