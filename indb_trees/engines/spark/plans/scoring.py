"""Spark's plan for scoring."""

from __future__ import annotations

from indb_trees.score.plan import ScoringPlan


class SparkScoringPlan(ScoringPlan):
    pass
