"""Splits of any number of branches, under any measure and any rule for missing values.

Each input's cells are cut again and again where that gains most. The inputs then compete by their worth.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from indb_trees.learn.tree.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.groups import TIE, Groups, Ordering, Splits
from indb_trees.learn.tree.histogram import run_starts
from indb_trees.learn.tree.trees import Rule
from indb_trees.learn.tree.worth import worth

# With more levels in a node, CHAID cuts them in order of their response instead of merging them pair by pair.
_MOST_MERGED_LEVELS = 16


@dataclass(frozen=True)
class _Partitions:
    """One for each group of an ordering."""

    ordering: Ordering
    # Where each group's cells and branches start, and one more for the end.
    cell_starts: Integers
    branch_starts: Integers
    ends_branch: Flags
    totals: Integers
    # The branch of the rows that were set aside for being missing, or -1.
    missing: Integers
    gain: Floats
    worth: Floats


def best_partitions(groups: Groups) -> Splits:
    found = [_partitioned(groups, ordering) for ordering in _orderings(groups) if len(ordering.groups)]
    which = np.repeat(np.arange(len(found)), [len(own.worth) for own in found])
    at, group = (
        np.concatenate([np.empty(0, np.int64), *parts])
        for parts in ([np.arange(len(own.worth)) for own in found], [own.ordering.groups for own in found])
    )
    worths, top = np.concatenate([[], *(own.worth for own in found)]), np.zeros(len(groups.level.is_open))
    np.maximum.at(top, groups.places[group], worths)
    hits = np.flatnonzero((worths > 0) & (worths >= top[groups.places[group]] * (1 - TIE)))
    hits = hits[np.lexsort((which[hits], group[hits]))]
    won = hits[run_starts(groups.places[group[hits]])]

    rules, totals = np.full(len(won), None, dtype=object), [groups.totals[:, :0]]
    cut, missing_first = np.zeros(len(won), dtype=np.int64), np.zeros(len(won), dtype=bool)
    for i, winner in enumerate(won.tolist()):
        rule, own = _rule(groups, found[which[winner]], at[winner])
        totals.append(own)
        if own.shape[1] > 2 or groups.is_categorical[group[winner]]:
            rules[i] = rule
        else:
            cut[i], missing_first[i] = rule.bins[0], rule.missing == 0
    return Splits(
        groups.places[group[won]],
        groups.inputs[group[won]],
        np.array([found[which[winner]].gain[at[winner]] for winner in won]),
        np.array([own.shape[1] for own in totals[1:]], dtype=np.int64),
        np.hstack(totals),
        missing_first,
        cut,
        rules,
    )


def _orderings(groups: Groups) -> Iterator[Ordering]:
    merged = groups.is_usable & groups.is_categorical & (groups.sizes <= _MOST_MERGED_LEVELS)
    if groups.level.settings.split_measure == "chaid" and merged.any():
        groups.is_usable &= ~merged
        chosen, cells = groups.chosen(merged)
        clusters = np.concatenate(
            [_clusters(groups, own) for own in np.split(cells, np.cumsum(groups.sizes[chosen])[:-1])]
        )
        order = np.lexsort((clusters, groups.group[cells]))
        yield Ordering(chosen, cells[order], (np.diff(clusters[order], append=-1) != 0).astype(np.float64))
    yield from groups.orderings()


def _clusters(groups: Groups, cells: Integers) -> Integers:
    """Join the two most alike until few enough are left."""
    stats, clusters = groups.stats[:, cells] * groups.level.units, np.arange(len(cells))
    while len(alive := np.unique(clusters)) > groups.level.settings.max_branches:
        first, second = (alive[side] for side in np.triu_indices(len(alive), 1))
        pair = np.argmin(groups.criterion.gain(stats[:, first], stats[:, second]))
        stats[:, first[pair]] += stats[:, second[pair]]
        clusters[clusters == second[pair]] = first[pair]
    return clusters


def _partitioned(groups: Groups, ordering: Ordering) -> _Partitions:
    level, sizes = groups.level, groups.sizes[ordering.groups]
    cell_starts, owner = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(len(sizes)), sizes)
    ends_branch, belief = np.zeros(len(owner), dtype=bool), np.ones(len(sizes))
    ends_branch[cell_starts[1:] - 1] = True
    lengths, totals = sizes, groups.totals[:, ordering.groups]
    for done in range(level.settings.max_branches - 1):
        first, gain = groups.scan(ordering, lengths, totals)
        top = np.maximum.reduceat(gain, cell_starts[:-1])
        cuts = np.flatnonzero(gain >= np.repeat(np.where(top > 0, top * (1 - TIE), np.inf), sizes))
        cuts = cuts[run_starts(owner[cuts])]
        parts = np.searchsorted(np.cumsum(lengths), cuts, side="right")
        left, right = first[:, cuts], totals[:, parts] - first[:, cuts]
        real = groups.criterion.is_real(gain[cuts], left * level.units, right * level.units, level.errors)
        cuts, parts = cuts[real], parts[real]
        if not len(cuts):
            break
        if ordering.belief is not None and not done:
            belief[owner[cuts]] = ordering.belief[cuts]
        ends_branch[cuts], totals[:, parts] = True, right[:, real]
        lengths, totals = (
            np.diff(np.flatnonzero(ends_branch), prepend=-1),
            np.insert(totals, parts, left[:, real], axis=1),
        )

    present, present_arity = totals, np.bincount(owner[ends_branch])
    totals, arity, missing = _with_missing(groups, ordering.groups, present, present_arity)
    # Surrogates will share out the missing, so only the others can speak for the split.
    judged = (present, present_arity) if level.settings.num_surrogates else (totals, arity)
    variance = level.variance[groups.places[ordering.groups]]
    gain, worths = worth(level.settings, groups.criterion, judged[0] * level.units, judged[1], belief, variance)
    worths = np.where((judged[1] > 1) & (worths > 0), worths, 0)
    return _Partitions(
        ordering, cell_starts, np.append(0, np.cumsum(arity)), ends_branch, totals, missing, gain, worths
    )


def _with_missing(
    groups: Groups, chosen: Integers, totals: Integers, arity: Integers
) -> tuple[Integers, Integers, Integers]:
    """Give the rows that were set aside a branch: their own, the heaviest, or the one most like them."""
    settings, criterion, units = groups.level.settings, groups.criterion, groups.level.units
    missing, starts, owner = (
        groups.missing[:, chosen],
        np.cumsum(arity) - arity,
        np.repeat(np.arange(len(arity)), arity),
    )
    if not missing.any():
        return totals, arity, np.full(len(arity), -1)
    branches: Floats = totals * units
    theirs: Floats = (missing * units)[:, owner]
    harm = criterion.gain(branches, theirs)
    taken = np.lexsort((harm if settings.missing_values == "learn" else -criterion.mass(branches), owner))[starts]
    is_apart = np.zeros(len(arity), dtype=bool)
    if settings.missing_values == "branch":
        is_apart = np.minimum(missing[0], groups.totals[0, chosen]) >= settings.min_leaf_size
        is_apart &= (arity > 1) | criterion.is_real(harm, branches, theirs, groups.level.errors)[starts]
    totals = totals.copy()
    totals[:, taken] += missing * ~is_apart
    totals = np.insert(totals, (starts + arity)[is_apart], missing[:, is_apart], axis=1)
    return totals, arity + is_apart, np.select([is_apart, missing[0] > 0], [arity, taken - starts], -1)


def _rule(groups: Groups, found: _Partitions, at: int) -> tuple[Rule, Integers]:
    own = slice(*found.cell_starts[at : at + 2])
    cells, ends, group = found.ordering.cells[own], found.ends_branch[own], found.ordering.groups[at]
    branches: Integers = np.cumsum(ends) - ends
    totals = found.totals[:, slice(*found.branch_starts[at : at + 2])]
    missing = int(found.missing[at]) if found.missing[at] >= 0 else None
    if groups.is_categorical[group]:
        return groups.category_rule(cells, branches, totals, missing)
    is_present = groups.bins[cells] > 0
    if missing is None:
        missing = groups.heaviest(totals) if is_present.all() else int(branches[~is_present][0])
    lasts = cells[is_present][np.diff(branches[is_present], append=-1) != 0]
    return Rule(int(groups.inputs[group]), groups.cuts(lasts), np.arange(len(lasts)), missing), totals
