"""Spark's plan for binning."""

from __future__ import annotations

from indb_trees.learn.data.binning.plan import BinningPlan


class SparkBinningPlan(BinningPlan):
    pass
