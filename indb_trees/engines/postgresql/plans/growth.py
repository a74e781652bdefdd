"""PostgreSQL's histograms. It works a row at a time, so one scan should serve many inputs."""

from __future__ import annotations

import math

import numpy as np

from indb_trees.learn.binned.layouts.dense import ColumnLayout, DenseLayout
from indb_trees.learn.binned.layouts.layout import HistogramRequest, cell_sql
from indb_trees.learn.binned.plan import GrowthPlan
from indb_trees.learn.tree.candidates import Candidates

_SETS_PER_SCAN = 24
_DOUBLE_BITS = 53


class PostgreSQLGrowthPlan(GrowthPlan):
    def dense_layout(self, input_count: int) -> DenseLayout:
        return PostgreSQLColumnLayout(self.dialect, input_count)


class PostgreSQLColumnLayout(ColumnLayout):
    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        """Group by sets of one short key each. The rows come node after node, so the cells in use stay cached."""
        numbering = request.numbering
        bins = self.slot_bins(request, candidates)
        rows = f"SELECT *, {cell_sql(numbering, request.node)} AS first {request.from_where}"
        if len(request.nodes) > 2:
            rows += " ORDER BY node"
        # A DOUBLE adds short words exactly, and a sum of BIGINTs would be a NUMERIC.
        words = [f"{word}::float8 AS {word}" if bits <= _DOUBLE_BITS else word for word, bits in request.words.items()]

        scans = []
        for slots in np.array_split(np.arange(len(bins)), math.ceil(len(bins) / _SETS_PER_SCAN)):
            keys = [f"first + {cell_sql(numbering, bin=bins[slot])} AS k{slot}" for slot in slots]
            cells = ", ".join(f"k{slot} + {slot * numbering.slot_step}" for slot in slots)
            sets = ", ".join(f"k{slot}" for slot in slots)
            scans.append(
                f"SELECT coalesce({cells}) AS cell, {request.sums} "
                f"FROM ({self.dialect.select(words + keys, rows)}) AS q GROUP BY GROUPING SETS ({sets})"
            )
        return " UNION ALL ".join(scans)
