"""Histograms: sums for each node, input, bin and class that has rows, in sorted order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.criteria import Criterion


@dataclass(frozen=True)
class Histogram:
    cells: Integers
    # A row for each packed word.
    sums: Integers
    # A cell, divided by this, is its node's place in the level.
    per_node: int

    @classmethod
    def fetch(cls, db: Database, query: str, per_node: int) -> Histogram:
        cells, *sums = db.arrays(query)
        order = np.argsort(cells)
        return cls(cells[order], np.stack([word[order] for word in sums]), per_node)

    def moved(self, places: Integers) -> Histogram:
        """Each node's cells at its new place, or gone if that is -1. The places must keep their order."""
        sizes = np.diff(np.searchsorted(self.cells, np.arange(len(places) + 1) * self.per_node))
        kept = np.flatnonzero(np.repeat(places >= 0, sizes))
        shifts = np.repeat((places - np.arange(len(places))) * self.per_node, sizes * (places >= 0))
        return Histogram(self.cells[kept] + shifts, self.sums.take(kept, axis=1, mode="clip"), self.per_node)

    def minus(self, part: Histogram) -> Histogram:
        sums, at = self.sums.copy(), np.searchsorted(self.cells, part.cells)
        for word, taken in zip(sums, part.sums, strict=True):
            word[at] -= taken
        # The first word holds the row count.
        kept = np.flatnonzero(sums[0])
        return Histogram(self.cells[kept], sums.take(kept, axis=1, mode="clip"), self.per_node)

    def followed_by(self, other: Histogram) -> Histogram:
        return Histogram(np.append(self.cells, other.cells), np.hstack([self.sums, other.sums]), self.per_node)

    def pieces(self, size: int) -> Iterator[Histogram]:
        """Runs of whole nodes with about `size` cells each."""
        starts = np.unique(np.searchsorted(self.cells, self.cells[::size] // self.per_node * self.per_node))
        for start, end in zip(starts, [*starts[1:], len(self.cells)], strict=False):
            yield Histogram(self.cells[start:end], self.sums[:, start:end], self.per_node)


def run_starts(values: Integers) -> Integers:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])


def by_class(cells: Integers, lanes: Integers, criterion: Criterion) -> tuple[Integers, Integers]:
    """From a (count, weight) for each cell and class, to a count and a weight for each class in each cell."""
    if criterion.counts_second:
        return cells, np.stack([lanes[0], lanes[0] - lanes[1], lanes[1]])
    if not (classes := criterion.classes):
        return cells, lanes
    merged = cells // classes
    starts = run_starts(merged)
    stats = np.zeros((1 + classes, len(starts)), dtype=np.int64)
    stats[0] = np.add.reduceat(lanes[0], starts)
    columns = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(cells)))
    stats[1 + cells - merged * classes, columns] = lanes[-1]
    return merged[starts], stats
