"""Scoring from a list of each row's leaves, however they were found."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Dialect
from indb_trees.model.combiner import Combiner, TreeTerms
from indb_trees.score.rows import named_items
from indb_trees.score.task import ScoringTask


class TermTable:
    """What every node adds to one output, as a constant list. Trees that add nothing to a sum are left out."""

    def __init__(self, dialect: Dialect, combiner: Combiner, added: Floats) -> None:
        roots = combiner.model.roots
        sizes = np.diff(roots, append=len(added))
        is_kept = np.logical_or.reduceat(added != 0, roots) if combiner.sums_trees else np.ones(len(roots), bool)
        self.dialect = dialect
        self.trees: list[int] = np.flatnonzero(is_kept).tolist()
        self._values = added[np.repeat(is_kept, sizes)].tolist()
        # Where each tree's nodes start in the list. A tree that is left out starts past its end.
        self._starts = np.where(is_kept, np.cumsum(sizes * is_kept) - sizes, len(self._values)).tolist()

    def term(self, tree: str) -> str:
        """Write what a tree adds for a row that has `leaves`. It is NULL for a tree that is left out."""
        start = self.dialect.lookup(self._starts, "INTEGER", tree)
        leaf = self.dialect.element("leaves", tree)
        return self.dialect.lookup(self._values, "DOUBLE", f"{start} + {leaf}")


def term_tables(dialect: Dialect, combiner: Combiner) -> list[TermTable]:
    """Return a table for each output."""
    return [TermTable(dialect, combiner, added) for added in combiner.added_by().T]


def scores_from_leaves(dialect: Dialect, task: ScoringTask, rows: str, leaves: str, terms: TreeTerms) -> str:
    """Write a task's scores. `leaves` is a list over the query `rows`, and `terms` read it under that name."""
    carried = task.rows.carried_columns
    query = dialect.select([*carried, f"{dialect.loaded(leaves)} AS leaves"], rows)
    scores = task.combiner.scores(terms)
    items = [*carried, *named_items(scores)]
    if task.with_leaves or task.per_tree:
        items.append("leaves")
    query = dialect.select(items, query)
    return _with_row_per_tree(dialect, task, query, list(scores)) if task.per_tree else query


def _with_row_per_tree(dialect: Dialect, task: ScoringTask, query: str, scores: list[str]) -> str:
    """Repeat each row of `query` for each tree, with that tree's terms as its scores, and once more as it is."""
    whole = task.model.tree_count
    turns = dialect.unnested({"turn": dialect.constants(range(whole + 1), "INTEGER")})
    tables = term_tables(dialect, task.combiner)
    alone = {f"s{output}": f"coalesce({table.term('turn')}, 0)" for output, table in enumerate(tables)}
    items = [f"CASE turn WHEN {whole} THEN {name} ELSE {alone.get(name, 'NULL')} END AS {name}" for name in scores]
    items.append(f"nullif(turn, {whole}) AS tree")
    return dialect.select([*task.rows.carried_columns, *items], dialect.select(["*", turns], query))
