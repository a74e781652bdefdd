"""DuckDB's plan for reasons."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.templates import template
from indb_trees.explain.plan import ReasonsPlan, ReasonsTask

# The most inputs that are added up side by side.
_WIDEST_BLOCK = 48


class DuckDBReasonsPlan(ReasonsPlan):
    """Holds a block of inputs side by side in a row, which is quicker to add up than a row for each."""

    def strongest_inputs(self, db: Database, task: ReasonsTask) -> str:
        width = max(1, task.inputs) if task.inputs <= _WIDEST_BLOCK else 1
        columns = []
        inputs = []
        for j in range(width):
            columns.append(f"coalesce(sum(push) FILTER (slot % {width} = {j}), 0) AS p{j}")
            columns.append(f"coalesce(max(step) FILTER (slot % {width} = {j}), 0) AS s{j}")
            strength = task.strength(f"p{j}")
            inputs.append(f"struct_pack(weakness := -{strength}::FLOAT, slot := block + {j}, step := max(s{j}))")
        blocks = f"SELECT id, slot - slot % {width} AS block, {', '.join(columns)} FROM {task.pushes} GROUP BY ALL"
        items = [f"best[{rank}].{column} AS {column}_{rank}" for rank in task.ranks for column in ("slot", "step")]
        return template(
            __file__,
            "reasons_by_blocks",
            leaves=task.leaves,
            pushes=db.scratch.create("pushes", blocks),
            inputs=", ".join(inputs),
            items=", ".join(items),
        )
