"""The portable plan for scoring."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.plan import Plan
from indb_trees.model.model import Model
from indb_trees.score.compiled import compiled_list_scores
from indb_trees.score.rows import ScoringRows, dense_rows
from indb_trees.score.task import ScoringTask


class ScoringPlan(Plan):
    """How an engine scores what does not suit a column of CASE for each tree. `predictions` decides what does."""

    # The most trees and carried columns that one select list holds.
    most_compiled_trees: ClassVar[float] = math.inf
    # With more nodes than this in its mean tree, a model's CASE is slower for each row than `large_model_scores`.
    most_quick_tree_nodes: ClassVar[float] = math.inf
    # `large_model_scores` reads the model from a table.
    needs_node_table: ClassVar[bool] = False

    def large_model_scores(self, task: ScoringTask) -> str:
        """Write the scores of any task, however large its model."""
        return compiled_list_scores(self.dialect, task)

    def view_rows(
        self, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]
    ) -> ScoringRows:
        """Return the dense rows to score, for SQL that a view stores."""
        return dense_rows(self.dialect, model, relation, carried, inputs)
