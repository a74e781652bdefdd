"""DuckDB's plan for scoring."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.duckdb.plans.join_scorer import joined_scores
from indb_trees.engines.duckdb.target import DuckDBTarget
from indb_trees.model.model import Model
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import ScoringRows, rows_from
from indb_trees.score.standalone import values_of_any_types
from indb_trees.score.task import ScoringTask


class DuckDBScoringPlan(ScoringPlan):
    """Joins the rows to a large model's node table."""

    most_quick_tree_nodes = 2500
    needs_node_table = True

    def large_model_scores(self, task: ScoringTask) -> str:
        assert task.node_table is not None
        return joined_scores(self.dialect, task, task.node_table())

    def view_rows(
        self, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]
    ) -> ScoringRows:
        """Return rows that read columns of any types, because a view's table may be made anew with others."""
        values = values_of_any_types(DuckDBTarget([column.name for column in inputs]), model)
        names = [self.dialect.name(column.name) for column in carried]
        return rows_from(f"(SELECT * FROM {relation}) AS {TABLE}", names, values)
