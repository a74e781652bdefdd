"""The portable plan for scoring."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.plan import Plan
from indb_trees.model.model import Model
from indb_trees.score.rows import Rows, dense_rows


class ScoringPlan(Plan):
    def view_rows(self, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]) -> Rows:
        """The dense rows to score, for SQL that a view stores."""
        return dense_rows(self.dialect, model, relation, carried, inputs)
