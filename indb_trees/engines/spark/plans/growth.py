"""Spark's plan for growth."""

from __future__ import annotations

from indb_trees.learn.workspace.plan import GrowthPlan


class SparkGrowthPlan(GrowthPlan):
    pass
