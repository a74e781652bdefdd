"""DuckDB's histograms. A GROUP BY whose key has few bits indexes an array, and needs no hash table."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from indb_trees.learn.binned.layouts.dense import ColumnLayout, DenseLayout
from indb_trees.learn.binned.layouts.layout import HistogramRequest, cell_sql
from indb_trees.learn.binned.plan import GrowthPlan
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates

# Below this many rows, planning a GROUP BY for each input costs more than one GROUP BY over unpivoted rows.
_FEW_ROWS = 30_000
_INPUTS_PER_SCAN = 10
_MOST_GROUPED_APART = 250


class DuckDBGrowthPlan(GrowthPlan):
    def dense_layout(self, input_count: int) -> DenseLayout:
        return DuckDBColumnLayout(self.dialect, input_count)


class DuckDBColumnLayout(ColumnLayout):
    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        if request.table_rows < _FEW_ROWS or candidates.slots > _MOST_GROUPED_APART:
            return super().histogram(request, candidates)
        bins = self.slot_bins(request, candidates)
        if isinstance(candidates, NodeCandidates):
            return _slot_by_slot(request, bins)
        return _by_grouping_sets(request, bins)


def _slot_by_slot(request: HistogramRequest, bins: list[str]) -> str:
    """Write a query for each slot, grouped by one key: the cell's number if this were the only slot."""
    numbering = request.numbering
    alone = replace(numbering, slots=1)
    queries = []
    for slot, bin in enumerate(bins):
        keys = f"SELECT {request.carried}, {cell_sql(alone, request.node, bin=bin)} AS k {request.from_where}"
        shift = f"k // {alone.node_step} * {numbering.node_step - alone.node_step} + {slot * numbering.slot_step}"
        queries.append(f"SELECT k + {shift} AS cell, {request.sums} FROM ({keys}) AS q GROUP BY k")
    return " UNION ALL ".join(queries)


def _by_grouping_sets(request: HistogramRequest, bins: list[str]) -> str:
    """Write a few scans, each with a grouping set for each of its columns of bins."""
    numbering = request.numbering
    # An even number of scans keeps two threads busy on a table too small to be shared out.
    scans = min(len(bins), 2 * math.ceil(len(bins) / (2 * _INPUTS_PER_SCAN)))
    queries = []
    for slots in np.array_split(np.arange(len(bins)), scans):
        # In a grouping set, every column but its own is NULL.
        in_node = ", ".join(cell_sql(numbering, slot=str(slot), bin=bins[slot]) for slot in slots)
        sets = ", ".join(bins[slot] for slot in slots)
        queries.append(
            f"SELECT {cell_sql(numbering, request.node)} + coalesce({in_node}) AS cell, {request.sums} "
            f"{request.from_where} GROUP BY {request.node_and_class}, GROUPING SETS ({sets})"
        )
    return " UNION ALL ".join(queries)
