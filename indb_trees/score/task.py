"""What every scorer is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from indb_trees.model.combiner import Combiner
from indb_trees.model.model import Model
from indb_trees.score.rows import ScoringRows


@dataclass(frozen=True)
class ScoringTask:
    """A model and the rows that it is to score.

    A scorer answers with a query of `kept_columns` and the columns of `Combiner.scores`.
    """

    combiner: Combiner
    rows: ScoringRows
    # Makes a FROM item of the model's node table, if there can be one.
    node_table: Callable[[], str] | None
    # Each row also gets one for each tree alone. The column `tree` names it, and is NULL for the whole model.
    per_tree: bool
    # The column `leaves` lists the number of the row's leaf in each tree.
    with_leaves: bool

    @property
    def model(self) -> Model:
        return self.combiner.model

    @property
    def kept_columns(self) -> list[str]:
        """The columns that pass from the scores to the predictions unchanged."""
        columns = self.rows.carried_columns
        if self.per_tree:
            columns.append("tree")
        if self.with_leaves:
            columns.append("leaves")
        return columns
