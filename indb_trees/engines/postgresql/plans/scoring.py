"""PostgreSQL's plan for scoring."""

from __future__ import annotations

from indb_trees.score.plan import ScoringPlan


class PostgreSQLScoringPlan(ScoringPlan):
    pass
