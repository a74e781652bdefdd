"""Splits of any number of branches, under any measure and any rule for missing values.

Each input's cells are cut again and again where that gains most. The inputs then compete by the split measure.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.histogram import run_starts
from indb_trees.learn.tree.split.context import TIE, Splits
from indb_trees.learn.tree.split.histograms import InputHistograms, Ordering
from indb_trees.learn.tree.split.measures import Branches, gain_and_quality
from indb_trees.learn.tree.split.rules import category_rule, cut_bins, heaviest_branch
from indb_trees.learn.tree.trees import Rule

# With more levels in a node, CHAID cuts them in order of their response instead of merging them two by two.
_MOST_MERGED_LEVELS = 16


@dataclass(frozen=True)
class _Partitions:
    """The best split of each pair of one ordering."""

    ordering: Ordering
    # Where each pair's cells start in the ordering, and one more for the end.
    cell_starts: Integers
    # For each cell, whether it is the last of its branch.
    ends_branch: Flags
    branches: Branches
    # The branch of the rows that were set aside for being missing, or -1.
    missing: Integers
    gain: Floats
    quality: Floats


def best_multiway_splits(histograms: InputHistograms) -> Splits:
    """Find each node's best split."""
    found = [_partitioned(histograms, ordering) for ordering in _orderings(histograms) if len(ordering.pairs)]
    winners = _winners(histograms, found)
    pairs = np.array([partitions.ordering.pairs[i] for partitions, i in winners], dtype=np.int64)
    rules = np.full(len(winners), None, dtype=object)
    cut = np.zeros(len(winners), dtype=np.int64)
    missing_first = np.zeros(len(winners), dtype=bool)
    totals = []
    for number, (partitions, i) in enumerate(winners):
        rule, branch_totals = _rule(histograms, partitions, i)
        totals.append(branch_totals)
        if branch_totals.shape[1] > 2 or histograms.is_categorical[pairs[number]]:
            rules[number] = rule
        else:
            cut[number] = rule.bins[0]
            missing_first[number] = rule.missing == 0
    return Splits(
        node=histograms.nodes[pairs],
        input=histograms.inputs[pairs],
        gain=np.array([partitions.gain[i] for partitions, i in winners]),
        branch_count=np.array([branch_totals.shape[1] for branch_totals in totals], dtype=np.int64),
        totals=np.hstack([histograms.totals[:, :0], *totals]),
        rules=rules,
        cut=cut,
        missing_first=missing_first,
    )


def _winners(histograms: InputHistograms, found: list[_Partitions]) -> list[tuple[_Partitions, int]]:
    """Return each node's first partition of the best quality, as a position among some partitions."""
    if not found:
        return []
    which = np.repeat(np.arange(len(found)), [len(partitions.quality) for partitions in found])
    positions = np.concatenate([np.arange(len(partitions.quality)) for partitions in found])
    pairs = np.concatenate([partitions.ordering.pairs for partitions in found])
    quality = np.concatenate([partitions.quality for partitions in found])
    nodes = histograms.nodes[pairs]

    best = np.zeros(len(histograms.context.is_open))
    np.maximum.at(best, nodes, quality)
    tied = np.flatnonzero((quality > 0) & (quality >= best[nodes] * (1 - TIE)))
    tied = tied[np.lexsort((which[tied], pairs[tied]))]
    return [(found[which[i]], positions[i]) for i in tied[run_starts(nodes[tied])].tolist()]


def _orderings(histograms: InputHistograms) -> Iterator[Ordering]:
    is_wanted = histograms.is_usable
    is_merged = is_wanted & histograms.is_categorical & (histograms.sizes <= _MOST_MERGED_LEVELS)
    if histograms.context.settings.split_measure == "chaid" and is_merged.any():
        yield _merged_levels(histograms, is_merged)
        is_wanted = is_wanted & ~is_merged
    yield from histograms.orderings(is_wanted)


def _merged_levels(histograms: InputHistograms, is_wanted: Flags) -> Ordering:
    """Order the levels by CHAID's clusters, and allow cuts only between clusters."""
    pairs, cells = histograms.pairs_and_cells(is_wanted)
    cells_by_pair = np.split(cells, np.cumsum(histograms.sizes[pairs])[:-1])
    clusters = np.concatenate([_clusters(histograms, pair_cells) for pair_cells in cells_by_pair])
    order = np.lexsort((clusters, histograms.pair[cells]))
    ends_cluster = np.diff(clusters[order], append=-1) != 0
    return Ordering(pairs, cells[order], gain_factor=ends_cluster.astype(np.float64))


def _clusters(histograms: InputHistograms, cells: Integers) -> Integers:
    """Return each cell's cluster, after joining the two most alike until few enough are left."""
    context = histograms.context
    stats = histograms.stats[:, cells] * context.units
    clusters = np.arange(len(cells))
    remaining = clusters.copy()
    while len(remaining) > context.settings.max_branches:
        first, second = (remaining[side] for side in np.triu_indices(len(remaining), 1))
        closest = np.argmin(context.criterion.gain(stats[:, first], stats[:, second]))
        stats[:, first[closest]] += stats[:, second[closest]]
        clusters[clusters == second[closest]] = first[closest]
        remaining = np.unique(clusters)
    return clusters


def _partitioned(histograms: InputHistograms, ordering: Ordering) -> _Partitions:
    context = histograms.context
    cell_starts = np.append(0, np.cumsum(histograms.sizes[ordering.pairs]))
    ends_branch, present, gain_factor = _cut_repeatedly(histograms, ordering, cell_starts)
    branches, missing = _with_missing(histograms, ordering.pairs, present)
    # Surrogates will share out the missing, so only the others can speak for the split.
    judged = present if context.settings.num_surrogates else branches
    variance = context.variance[histograms.nodes[ordering.pairs]]
    gain, quality = gain_and_quality(context, judged, gain_factor, variance)
    quality = np.where((judged.counts > 1) & (quality > 0), quality, 0)
    return _Partitions(ordering, cell_starts, ends_branch, branches, missing, gain, quality)


def _cut_repeatedly(
    histograms: InputHistograms, ordering: Ordering, cell_starts: Integers
) -> tuple[Flags, Branches, Floats]:
    """Give each pair its best cut, again and again.

    Returns which cells end a branch, the branches, and the gain factor of each pair's first cut.
    """
    context = histograms.context
    sizes = np.diff(cell_starts)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    ends_branch = np.zeros(len(owner), dtype=bool)
    ends_branch[cell_starts[1:] - 1] = True
    gain_factor = np.ones(len(sizes))
    branch_sizes = sizes
    totals = histograms.totals[:, ordering.pairs]
    for turn in range(context.settings.max_branches - 1):
        before, gain = histograms.scan(ordering, branch_sizes, totals)
        best = np.maximum.reduceat(gain, cell_starts[:-1])
        enough = np.where(best > 0, best * (1 - TIE), np.inf)
        tied = np.flatnonzero(gain >= np.repeat(enough, sizes))
        cuts = tied[run_starts(owner[tied])]

        cut_branches = np.searchsorted(np.cumsum(branch_sizes), cuts, side="right")
        left = before[:, cuts]
        right = totals[:, cut_branches] - left
        is_real = context.criterion.exceeds_rounding(
            gain[cuts], left * context.units, right * context.units, context.errors
        )
        cuts, cut_branches = cuts[is_real], cut_branches[is_real]
        if not len(cuts):
            break
        if turn == 0 and ordering.gain_factor is not None:
            gain_factor[owner[cuts]] = ordering.gain_factor[cuts]
        ends_branch[cuts] = True
        branch_sizes = np.diff(np.flatnonzero(ends_branch), prepend=-1)
        totals[:, cut_branches] = right[:, is_real]
        totals = np.insert(totals, cut_branches, left[:, is_real], axis=1)
    return ends_branch, Branches(totals, np.bincount(owner[ends_branch])), gain_factor


def _with_missing(histograms: InputHistograms, pairs: Integers, present: Branches) -> tuple[Branches, Integers]:
    """Give the rows that were set aside a branch: a new one, the heaviest, or the one most like them.

    Returns all the branches, and for each pair the one that took those rows, or -1.
    """
    context, criterion, settings = histograms.context, histograms.context.criterion, histograms.context.settings
    missing = histograms.missing[:, pairs]
    if not missing.any():
        return present, np.full(len(pairs), -1)

    starts, counts = present.starts, present.counts
    owner = np.repeat(np.arange(len(pairs)), counts)
    branch_stats: Floats = present.totals * context.units
    missing_stats: Floats = (missing * context.units)[:, owner]
    unlikeness = criterion.gain(branch_stats, missing_stats)
    sort_key = unlikeness if settings.missing_values == "learn" else -criterion.cover(branch_stats)
    joined = np.lexsort((sort_key, owner))[starts]

    is_apart = np.zeros(len(pairs), dtype=bool)
    if settings.missing_values == "branch":
        differs = criterion.exceeds_rounding(unlikeness, branch_stats, missing_stats, context.errors)[starts]
        is_apart = np.minimum(missing[0], histograms.totals[0, pairs]) >= settings.min_leaf_size
        is_apart &= (counts > 1) | differs

    totals = present.totals.copy()
    totals[:, joined[~is_apart]] += missing[:, ~is_apart]
    totals = np.insert(totals, (starts + counts)[is_apart], missing[:, is_apart], axis=1)
    return Branches(totals, counts + is_apart), np.select([is_apart, missing[0] > 0], [counts, joined - starts], -1)


def _rule(histograms: InputHistograms, partitions: _Partitions, i: int) -> tuple[Rule, Integers]:
    """Return the rule of one partition, and its branches' totals."""
    pair = partitions.ordering.pairs[i]
    positions = slice(*partitions.cell_starts[i : i + 2])
    cells = partitions.ordering.cells[positions]
    ends_branch = partitions.ends_branch[positions]
    branches: Integers = np.cumsum(ends_branch) - ends_branch
    totals = partitions.branches.of_split(i)
    missing = int(partitions.missing[i]) if partitions.missing[i] >= 0 else None
    if histograms.is_categorical[pair]:
        return category_rule(histograms, cells, branches, totals, missing)

    is_present = histograms.bins[cells] > 0
    if missing is None:
        missing = heaviest_branch(histograms.context, totals) if is_present.all() else int(branches[~is_present][0])
    last_cells = cells[is_present][np.diff(branches[is_present], append=-1) != 0]
    rule = Rule(int(histograms.inputs[pair]), cut_bins(histograms, last_cells), np.arange(len(last_cells)), missing)
    return rule, totals
