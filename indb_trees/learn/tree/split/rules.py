"""Extending a split from the bins that its node has to all the bins of its input."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Integers
from indb_trees.learn.tree.bins import Cuts, Levels
from indb_trees.learn.tree.split.context import TIE, SearchContext
from indb_trees.learn.tree.split.histograms import InputHistograms
from indb_trees.learn.tree.trees import Rule


def cut_bins(histograms: InputHistograms, cells: Integers) -> Integers:
    """Return the last bin of a branch that ends with each cell. A gap of empty bins is cut in its middle."""
    binning = histograms.context.binning
    pair = histograms.pair[cells]
    inputs = histograms.inputs[pair]
    cut = histograms.bins[cells]
    is_last = cells == histograms.starts[pair] + histograms.sizes[pair] - 1
    following = histograms.bins[np.minimum(cells + 1, len(histograms.bins) - 1)]
    gaps = np.flatnonzero(~is_last & (following > cut + 1) & ~histograms.is_categorical[pair])
    for input in np.unique(inputs[gaps]):
        scale = binning.scales[input]
        if isinstance(scale, Cuts) and scale.centers is not None:
            at = gaps[inputs[gaps] == input]
            middle = scale.centers[cut[at] - 1] / 2 + scale.centers[following[at] - 1] / 2
            cut[at] = np.searchsorted(scale.centers, middle, side="right").clip(cut[at], following[at] - 1)
    return np.where(is_last, binning.bin_counts[inputs] - 1, cut)


def heaviest_branch(context: SearchContext, totals: Integers) -> int:
    cover = context.criterion.cover(totals * context.units)
    return int(np.argmax(cover >= cover.max() * (1 - TIE)))


def category_rule(
    histograms: InputHistograms, cells: Integers, branches: Integers, totals: Integers, missing: int | None = None
) -> tuple[Rule, Integers]:
    """Return the rule that sends each of a pair's cells to its branch, and the branches' totals in the rule's order.

    The rule's last branch takes every level that the others do not list.
    """
    pair = histograms.pair[cells[0]]
    input = int(histograms.inputs[pair])
    scale = histograms.context.binning.scales[input]
    bins = histograms.bins[cells]
    if isinstance(scale, Levels) and scale.has_rest and bins.max() == scale.bins - 1:
        other = branches[bins.argmax()]
    else:
        other = _branch_for_unseen(histograms.context, histograms.nodes[pair], input, totals)
    if missing is None:
        missing = branches[bins.argmin()] if bins.min() == 0 else other

    last = totals.shape[1] - 1
    old_numbers = np.arange(last + 1)
    numbers = np.where(old_numbers == other, last, old_numbers - (old_numbers > other))
    listed = np.flatnonzero((branches != other) & (bins > 0))
    listed = listed[np.argsort(bins[listed])]
    rule = Rule(input, bins[listed], numbers[branches[listed]], int(numbers[missing]), other=last)
    return rule, totals[:, np.argsort(numbers)]


def _branch_for_unseen(context: SearchContext, node: int, input: int, totals: Integers) -> int:
    """Choose the branch of the levels that a node did not see. Of few levels, and in a single tree, the heaviest.

    Many levels leave many unseen, and the heaviest branch would pull a forest's mean towards the commonest
    response. So a forest draws the branch by weight, which on average gives them the node's own mean.
    """
    if context.draws is None or not context.binning.has_many_levels[input]:
        return heaviest_branch(context, totals)
    running = np.cumsum(context.criterion.cover(totals * context.units))
    return int(np.searchsorted(running, context.draws[node] * running[-1]))
