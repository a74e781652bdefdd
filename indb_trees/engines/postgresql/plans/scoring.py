"""PostgreSQL's plan for scoring."""

from __future__ import annotations

from indb_trees.score.walked import WalkingScoringPlan


class PostgreSQLScoringPlan(WalkingScoringPlan):
    """Walks a large model with a recursive query for each row."""

    # A query has at most 1,664 columns.
    most_compiled_trees = 1500

    def mapped(self, array: str, item: str, value: str) -> str:
        return f"ARRAY(SELECT {value} FROM unnest({array}) AS {item})"

    def sum_of(self, array: str) -> str:
        return f"(SELECT sum(item) FROM unnest({array}) AS item)"

    def walked(self, starts: str, step: str, most_steps: int) -> str:
        return (
            f"ARRAY(WITH RECURSIVE walk (here, start) AS (SELECT * FROM unnest({starts}) WITH ORDINALITY "
            f"UNION ALL SELECT {step}, start FROM walk "
            "WHERE here >= 0) SELECT here FROM walk WHERE here < 0 ORDER BY start)"
        )
