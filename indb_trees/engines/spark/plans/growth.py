"""Spark's layout of the binned rows."""

from __future__ import annotations

from indb_trees.learn.binned.layouts.dense import DenseLayout, ListLayout
from indb_trees.learn.binned.plan import GrowthPlan


class SparkGrowthPlan(GrowthPlan):
    def dense_layout(self, input_count: int) -> DenseLayout:
        # Spark compiles each query to Java, and reuses the code if only its lists differ.
        return ListLayout(self.dialect)
