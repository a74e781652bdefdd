"""The layout of key-value rows with many attributes."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Integers
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.binned.layouts.layout import HistogramRequest, Layout
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates


class SparseLayout(Layout):
    """Two lists in each row: some `inputs`, and their `bins`. Every other input is in its implied bin."""

    def __init__(self, dialect: Dialect, implied_bins: Integers) -> None:
        super().__init__(dialect, ["inputs", "bins"])
        self.implied_bins = implied_bins

    def bin(self, input: int) -> str:
        return self._listed_or(str(input), str(self.implied_bins[input]))

    def looked_up_bin(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        input = self.dialect.lookup(inputs.tolist(), "INTEGER", index)
        implied = self.dialect.lookup(self.implied_bins[inputs].tolist(), "INTEGER", index)
        return self._listed_or(input, implied)

    def _listed_or(self, input: str, implied: str) -> str:
        listed = self.dialect.element("bins", self.dialect.position("inputs", input))
        return f"coalesce({listed}, {implied})"

    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        unnested = self.dialect.unnested({"input": "inputs", "bin": "bins"})
        cells = f"SELECT {request.carried}, {unnested} {request.from_where}"
        slotted = f"SELECT *, {self._slot(request, candidates)} AS slot FROM ({cells}) AS q"
        return request.by_slot_and_bin(f"SELECT * FROM ({slotted}) AS q WHERE slot < {candidates.slots}")

    def _slot(self, request: HistogramRequest, candidates: Candidates) -> str:
        """Write SQL for the slot of `input`. It is past the last one if the input is no candidate."""
        count = candidates.input_count
        if isinstance(candidates, NodeCandidates):
            progression = candidates.progression()
            start = self.dialect.lookup(progression.start.tolist(), "BIGINT", request.node)
            inverse = self.dialect.lookup(progression.inverse.tolist(), "BIGINT", request.node)
            return f"((input + {count} - {start}) * {inverse}) % {count}"
        if candidates.slots == count:
            return "input"
        slots = np.full(count, candidates.slots)
        slots[candidates.inputs] = np.arange(candidates.slots)
        return self.dialect.lookup(slots.tolist(), "INTEGER", "input")
