"""Spark's plan for scoring."""

from __future__ import annotations

from indb_trees.engines.spark.dialect import list_sum
from indb_trees.score.walked import WalkingScoringPlan


class SparkScoringPlan(WalkingScoringPlan):
    """Walks a large model with lambda functions over lists."""

    def mapped(self, array: str, item: str, value: str) -> str:
        return f"transform({array}, {item} -> {value})"

    def sum_of(self, array: str) -> str:
        return list_sum(array)

    def walked(self, starts: str, step: str, most_steps: int) -> str:
        walk = f"aggregate(array_repeat(0, {most_steps}), start, (here, turn) -> if(here < 0, here, {step}))"
        return self.mapped(starts, "start", walk)
