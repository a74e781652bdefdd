"""DuckDB's plan for scoring."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column
from indb_trees.model.model import Model
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import Rows
from indb_trees.score.standalone import rows_of_any_types


class DuckDBScoringPlan(ScoringPlan):
    def view_rows(self, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]) -> Rows:
        return rows_of_any_types(model, relation, carried, inputs)
