"""Finding each node's best split in a level's histograms, for all nodes at once."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.groups import TIE, Groups, Level, Splits
from indb_trees.learn.tree.histogram import run_starts
from indb_trees.learn.tree.partitions import best_partitions
from indb_trees.learn.tree.worth import is_plain_gain


def best_splits(level: Level, cells: Integers, stats: Integers) -> Splits:
    settings = level.settings
    without_missing = settings.missing_values != "learn" or settings.num_surrogates > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        groups = Groups(level, cells, stats, without_missing)
        is_plain = settings.max_branches == 2 and is_plain_gain(settings) and not without_missing
        return _best_cuts(groups) if is_plain else best_partitions(groups)


def _best_cuts(groups: Groups) -> Splits:
    """Where the greatest gain of one cut decides, only each node's winner needs a closer look."""
    level, criterion = groups.level, groups.criterion
    orderings = list(groups.orderings())
    scans = [groups.scan(own, groups.sizes[own.groups], groups.totals[:, own.groups]) for own in orderings]
    top = np.zeros(len(level.is_open))
    for own, (_, gain) in zip(orderings, scans, strict=True):
        sizes = groups.sizes[own.groups]
        np.maximum.at(top, groups.places[own.groups], np.maximum.reduceat(gain, np.cumsum(sizes) - sizes))
    enough = np.where(top > level.settings.min_gain, top * (1 - TIE), np.inf)
    hits = [
        np.flatnonzero(gain >= np.repeat(enough[groups.places[own.groups]], groups.sizes[own.groups]))
        for own, (_, gain) in zip(orderings, scans, strict=True)
    ]
    which, at = np.repeat(np.arange(len(hits)), [len(hit) for hit in hits]), np.concatenate(hits)
    cell = np.concatenate([own.cells[hit] for own, hit in zip(orderings, hits, strict=True)])
    first = np.hstack([sums[:, hit] for (sums, _), hit in zip(scans, hits, strict=True)])
    group = groups.group[cell]
    # Drawn inputs come in a random order, which spreads a forest's ties among them.
    order = np.lexsort((at, which, group))
    won = order[run_starts(groups.places[group[order]])]

    totals = np.stack([first[:, won], groups.totals[:, group[won]] - first[:, won]], axis=-1)
    left, right = totals[..., 0] * level.units, totals[..., 1] * level.units
    gain = groups.gain(left, right, cell[won])
    real = criterion.is_real(gain, left, right, level.errors)
    won, totals = won[real], totals[:, real]
    group, cell, which, at = group[won], cell[won], which[won], at[won]

    first_is_larger = criterion.mass(left[:, real]) >= criterion.mass(right[:, real]) * (1 - TIE)
    missing_last = np.array([own.missing_last for own in orderings])[which]
    missing_first = np.where(groups.has_missing[group], ~missing_last, first_is_larger)
    rules = np.full(len(won), None, dtype=object)
    categorical = np.flatnonzero(groups.is_categorical[group])
    starts = np.cumsum(groups.sizes * (groups.is_usable & groups.is_categorical)) - groups.sizes
    for i in categorical.tolist():
        places = np.arange(starts[group[i]], starts[group[i]] + groups.sizes[group[i]])
        rules[i], totals[:, i] = groups.category_rule(
            orderings[which[i]].cells[places], 1 * (places > at[i]), totals[:, i]
        )
    return Splits(
        groups.places[group],
        groups.inputs[group],
        gain[real],
        np.full(len(won), 2),
        totals.reshape(len(totals), -1),
        missing_first,
        groups.cuts(cell),
        rules,
    )
