"""Histograms: sums for each cell that has rows. A cell is one node, input, bin and perhaps class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.packing import Packing


@dataclass(frozen=True)
class CellNumbering:
    """How a cell gets its one number: node * node_step + slot * slot_step + bin * bin_step + class.

    Nodes count from 0 within the histogram. A node and a slot together are a pair, numbered node * slots + slot.
    """

    slots: int
    bins: int
    classes: int = 1

    @property
    def bin_step(self) -> int:
        return self.classes

    @property
    def slot_step(self) -> int:
        return self.bins * self.classes

    @property
    def node_step(self) -> int:
        return self.slots * self.slot_step

    def cells(self, pairs: Integers, bins: Integers) -> Integers:
        return pairs * self.slot_step + bins * self.bin_step

    def pairs_and_bins(self, cells: Integers) -> tuple[Integers, Integers]:
        pairs = cells // self.slot_step
        rest = cells - pairs * self.slot_step
        return pairs, rest // self.bin_step if self.classes > 1 else rest

    def nodes_and_slots(self, pairs: Integers) -> tuple[Integers, Integers]:
        return np.divmod(pairs, self.slots)


@dataclass(frozen=True)
class Histogram:
    """The cells that have rows, in rising order, with a column of sums for each."""

    cells: Integers
    # A row for each packed word, or once it is `unpacked`, for each statistic. The first holds the count of rows.
    sums: Integers
    numbering: CellNumbering

    @classmethod
    def from_unsorted(cls, cells: Integers, sums: Sequence[Integers], numbering: CellNumbering) -> Histogram:
        order = np.argsort(cells)
        return cls(cells[order], np.stack([word[order] for word in sums]), numbering)

    def renumbered(self, new_nodes: Integers) -> Histogram:
        """Move each node's cells to its new number, or drop them if that is -1. The nodes must keep their order."""
        node_step = self.numbering.node_step
        old_nodes = np.arange(len(new_nodes))
        sizes = np.diff(np.searchsorted(self.cells, np.arange(len(new_nodes) + 1) * node_step))
        kept = np.flatnonzero(np.repeat(new_nodes >= 0, sizes))
        shifts = np.repeat((new_nodes - old_nodes) * node_step, sizes * (new_nodes >= 0))
        return Histogram(self.cells[kept] + shifts, self.sums.take(kept, axis=1, mode="clip"), self.numbering)

    def minus(self, part: Histogram) -> Histogram:
        """Subtract the histogram of some of the same rows."""
        sums = self.sums.copy()
        positions = np.searchsorted(self.cells, part.cells)
        for word, subtracted in zip(sums, part.sums, strict=True):
            word[positions] -= subtracted
        kept = np.flatnonzero(sums[0])
        return Histogram(self.cells[kept], sums.take(kept, axis=1, mode="clip"), self.numbering)

    def followed_by(self, other: Histogram) -> Histogram:
        """Append the histogram of later nodes."""
        return Histogram(np.append(self.cells, other.cells), np.hstack([self.sums, other.sums]), self.numbering)

    def pieces(self, size: int) -> Iterator[Histogram]:
        """Yield runs of whole nodes, with about `size` cells each."""
        node_step = self.numbering.node_step
        starts = np.unique(np.searchsorted(self.cells, self.cells[::size] // node_step * node_step))
        for start, end in zip(starts, [*starts[1:], len(self.cells)], strict=False):
            yield Histogram(self.cells[start:end], self.sums[:, start:end], self.numbering)

    def unpacked(self, packing: Packing, criterion: Criterion) -> Histogram:
        """Return the criterion's statistics, still as integers. The cells of a bin's classes become one."""
        sums = packing.unpack(self.sums)
        if criterion.counts_second_class:
            rows, second = sums
            return replace(self, sums=np.stack([rows, rows - second, second]))
        if not criterion.classes:
            return replace(self, sums=sums)
        merged = self.cells // criterion.classes
        classes = self.cells - merged * criterion.classes
        starts = run_starts(merged)
        columns = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(merged)))
        stats = np.zeros((1 + criterion.classes, len(starts)), dtype=np.int64)
        stats[0] = np.add.reduceat(sums[0], starts)
        stats[1 + classes, columns] = sums[-1]
        return Histogram(merged[starts], stats, replace(self.numbering, classes=1))

    def node_totals(self, count: int) -> Integers:
        """Sum the cells of the first slot, which hold each row once, for each of `count` nodes."""
        pairs, _ = self.numbering.pairs_and_bins(self.cells)
        nodes, slots = self.numbering.nodes_and_slots(pairs)
        totals = np.zeros((len(self.sums), count), dtype=np.int64)
        np.add.at(totals.T, nodes[slots == 0], self.sums.T[slots == 0])
        return totals


def per_statistic(per_field: Floats, criterion: Criterion) -> Floats:
    """Turn an entry for each field of a packing into one for each statistic of an `unpacked` histogram."""
    if not criterion.classes:
        return per_field
    return np.append(per_field[0], np.full(criterion.classes, per_field[-1]))


def run_starts(values: Integers) -> Integers:
    """Return where each run of equal values starts."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
