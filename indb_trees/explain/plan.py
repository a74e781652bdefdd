"""The portable plan for reasons."""

from __future__ import annotations

from dataclasses import dataclass

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.plan import Plan
from indb_trees.engines.base.templates import template


@dataclass(frozen=True)
class ReasonsTask:
    """What is needed to find the inputs that contributed most to each row's score."""

    # A query of `row_id` and `id`, which names the row's leaf in one tree, and its predicted class.
    leaves: str
    # A scratch table of `id`, `slot`, `push` and `step`: see `contributions.py`.
    pushes: str
    inputs: int
    ranks: range
    has_classes: bool

    def strength(self, push: str) -> str:
        """Write the aggregate that ranks an input. For classes, only a push towards the prediction counts."""
        return f"sum({push})" if self.has_classes else f"abs(sum({push}))"


class ReasonsPlan(Plan):
    """How an engine adds up and ranks each row's contributions."""

    def strongest_inputs(self, db: Database, task: ReasonsTask) -> str:
        """Write a query of `row_id`, and `slot_{rank}` and `step_{rank}` for each rank."""
        items = [
            f"max({column}) FILTER (WHERE place = {rank}) AS {column}_{rank}"
            for rank in task.ranks
            for column in ("slot", "step")
        ]
        return template(
            __file__,
            "reasons_by_rows",
            leaves=task.leaves,
            pushes=task.pushes,
            strength=self.dialect.cast(task.strength("push"), "FLOAT"),
            items=", ".join(items),
        )
