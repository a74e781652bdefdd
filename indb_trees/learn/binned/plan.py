"""The portable plan for growing trees."""

from __future__ import annotations

from indb_trees.engines.base.plan import Plan
from indb_trees.learn.binned.layouts.dense import ColumnLayout, DenseLayout


class GrowthPlan(Plan):
    """Chooses the layout of the binned rows, which writes their histograms."""

    def dense_layout(self, input_count: int) -> DenseLayout:
        """Return the layout for dense rows that are narrow enough for a column of each input."""
        return ColumnLayout(self.dialect, input_count)
