"""SQL for the rank of a value among sorted edges: the number of edges at or below it."""

from __future__ import annotations

from collections.abc import Mapping

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.binning.plan import BinningPlan


def ranked(dialect: Dialect, rows: str, edges: Mapping[str, Floats]) -> tuple[str, dict[str, str]]:
    """Return a FROM item that extends `rows`, and SQL over it for each column's rank, which is NULL for a NULL."""
    plan = BinningPlan.of(dialect)
    searches = {column: plan.search(column, column_edges) for column, column_edges in edges.items()}
    depth = max((len(search.steps) for search in searches.values()), default=0)
    # Each step is a level of subquery, which names its result for the next.
    for step in range(depth):
        items = [search.steps[step] for search in searches.values() if step < len(search.steps)]
        rows = f"(SELECT *, {', '.join(items)} FROM {rows}) AS q"
    return rows, {column: search.rank for column, search in searches.items()}
