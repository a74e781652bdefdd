"""Searching the histograms of one depth, piece by piece and on several threads."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from indb_trees.learn.tree.histogram import Histogram
from indb_trees.learn.tree.packing import Packing
from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.learn.tree.split.binary import best_binary_splits
from indb_trees.learn.tree.split.context import SearchContext, Splits
from indb_trees.learn.tree.split.histograms import InputHistograms
from indb_trees.learn.tree.split.multiway import best_multiway_splits

# The search works on this many numbers at a time, so that they stay in the processor's cache.
_PIECE_SIZE = 130_000


def best_splits(context: SearchContext, histogram: Histogram, packing: Packing, threads: int) -> Splits:
    """Find the best split of each open node that has one."""
    find = best_binary_splits if is_binary_by_gain(context.settings) else best_multiway_splits

    def search(piece: Histogram) -> Splits:
        with np.errstate(divide="ignore", invalid="ignore"):
            return find(InputHistograms(context, piece.unpacked(packing, context.criterion)))

    pieces = list(histogram.pieces(_PIECE_SIZE // len(context.units)))
    if len(pieces) < 2:
        return search(histogram)
    # The database is idle meanwhile, and numpy lets other threads run.
    return Splits.concatenated(list(_pool(threads, os.getpid()).map(search, pieces)))


def is_binary_by_gain(settings: TreeSettings) -> bool:
    """Return whether the greatest gain of one cut decides, which a quicker search finds."""
    # Between splits in two, the larger chi-square statistic has the smaller p-value.
    is_by_gain = settings.split_measure not in ("gainratio", "chaid", "ftest") and settings.alpha is None
    return is_by_gain and settings.max_branches == 2 and not settings.sets_missing_aside


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return the pool of this process. A fork inherits no threads, so it needs its own."""
    # Once it has freed a block this large, glibc keeps smaller ones for reuse instead of mapping fresh pages.
    np.empty(30 << 20, dtype=np.uint8)
    return ThreadPoolExecutor(threads, "indb_trees")
