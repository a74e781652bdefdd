"""The layouts of rows that have a bin for every input."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from indb_trees.arrays import Integers
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.binned.layouts.layout import HistogramRequest, Layout, cell_sql
from indb_trees.learn.tree.bins import Binning, Cuts, Scale
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates


def bin_type(scale: Scale) -> str:
    return "UTINYINT" if scale.bins <= 256 else "USMALLINT"


class DenseLayout(Layout):
    @abstractmethod
    def items(self, bins: list[str]) -> list[str]:
        """Write the select items of the layout's columns, from SQL for each input's bin."""

    def coarsened_items(self, old: Binning, new: Binning) -> list[str]:
        """Write the select items that turn the bins of `old` into those of `new`, which joins some of them."""
        bins = [self.bin(input) for input in range(old.input_count)]
        for input, (fine, coarse) in enumerate(zip(old.scales, new.scales, strict=True)):
            if isinstance(fine, Cuts) and isinstance(coarse, Cuts) and coarse.bins < fine.bins:
                above_edges = 1 + np.searchsorted(coarse.edges, fine.edges, side="right")
                new_bins = [0, 1, *above_edges.tolist()]
                bins[input] = self.dialect.lookup(new_bins, bin_type(coarse), f"{bins[input]}::INTEGER")
        return self.items(bins)

    def _from_list(self, inputs: Integers, index: str) -> str:
        return self.dialect.element("bins", self.dialect.lookup(inputs.tolist(), "INTEGER", index))


class ColumnLayout(DenseLayout):
    """A column of bins for each input: `b0`, `b1`, and so on."""

    def __init__(self, dialect: Dialect, input_count: int) -> None:
        super().__init__(dialect, [self.bin(input) for input in range(input_count)])

    def items(self, bins: list[str]) -> list[str]:
        return [f"{sql} AS {name}" for sql, name in zip(bins, self.columns, strict=True)]

    def missing_aggregates(self) -> list[str]:
        return [f"min({column}) = 0" for column in self.columns]

    def copied(self, candidates: Candidates) -> list[str]:
        if isinstance(candidates, NodeCandidates):
            # Where each node reads other inputs, a stored list is the quickest to index.
            return [f"{self.dialect.array(self.columns)} AS bins"]
        return [self.bin(input) for input in candidates.inputs]

    def bin(self, input: int) -> str:
        return f"b{input}"

    def looked_up_bin(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        if isinstance(candidates, NodeCandidates):
            return self._from_list(inputs, index)
        used, positions = np.unique(inputs, return_inverse=True)
        position = self.dialect.lookup(positions.tolist(), "INTEGER", index)
        return self.dialect.pick([self.bin(input) for input in used], position)

    def slot_bins(self, request: HistogramRequest, candidates: Candidates) -> list[str]:
        """Write SQL for a row's bin in each slot."""
        if isinstance(candidates, NodeCandidates):
            return [self._from_list(inputs, request.node) for inputs in candidates.matrix().T]
        return [self.bin(input) for input in candidates.inputs]

    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        """Unpivot the rows, and group them once."""
        slots = self.dialect.constants(range(candidates.slots), "INTEGER")
        bins = self.dialect.array(self.slot_bins(request, candidates))
        unnested = self.dialect.unnested({"slot": slots, "bin": bins})
        return request.by_slot_and_bin(f"SELECT {request.carried}, {unnested} {request.from_where}")


class ListLayout(DenseLayout):
    """One list, `bins`, in each row. It needs no column for each input, and its SQL is the same for any inputs."""

    has_uniform_sql = True

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect, ["bins"])

    def items(self, bins: list[str]) -> list[str]:
        return [f"{self.dialect.array(bins)} AS bins"]

    def bin(self, input: int) -> str:
        return self.dialect.element("bins", str(input))

    def looked_up_bin(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        return self._from_list(inputs, index)

    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        dialect = self.dialect
        # The number of slots changes between rounds, so it stays out of the constants that number the cells.
        first_pair = f"{request.node}::BIGINT * {dialect.varying(candidates.slots)}"
        bins = dialect.loaded("bins")
        rows = f"SELECT {request.carried}, {first_pair} AS first_pair, {bins} AS bins {request.from_where}"
        slots = dialect.unnested({"slot": dialect.constants(range(candidates.slots), "INTEGER")})
        pairs = dialect.select(["*", slots], rows)

        pair = "(first_pair + slot)"
        if isinstance(candidates, NodeCandidates):
            bin = self._from_list(candidates.matrix().ravel(), pair)
        else:
            bin = self._from_list(candidates.inputs, "slot")
        cell = cell_sql(request.numbering, slot=pair, bin=bin)
        if request.numbering.classes > 1:
            cell += " + y"
        cells = f"SELECT {request.carried}, {cell} AS cell FROM ({pairs}) AS q"
        return f"SELECT cell, {request.sums} FROM ({cells}) AS q GROUP BY cell"
