"""The compiled scorers, in which each tree becomes one CASE expression."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Dialect
from indb_trees.model.combiner import Combiner, TreeTerms
from indb_trees.score.cases import NumberedCases
from indb_trees.score.leaves import scores_from_leaves
from indb_trees.score.rows import densified, named_items
from indb_trees.score.task import ScoringTask


class _WrittenTerms(TreeTerms):
    """Terms that are written out one by one."""

    def __init__(self, dialect: Dialect, combiner: Combiner) -> None:
        self.dialect = dialect
        self.combiner = combiner
        self.by_output: list[list[str]] = [[] for _ in range(combiner.header.outputs)]

    def look_up(self, tree: int, leaf: str) -> None:
        """Add a tree's terms, given SQL for the number of the row's leaf in it."""
        nodes = self.combiner.model.trees[tree]
        added = self.combiner.added_by_tree(nodes)
        for output in self.combiner.outputs_of(nodes):
            self.by_output[output].append(self.dialect.lookup(added[:, output].tolist(), "DOUBLE", leaf))

    def total(self, output: int) -> str:
        return self.dialect.total(self.by_output[output])

    def median(self, weights: Sequence[float]) -> str:
        values = self.dialect.array(self.by_output[0])
        return self.dialect.weighted_median(values, self.dialect.constants(weights, "DOUBLE"))

    def spread(self) -> str:
        return self.dialect.spread(self.dialect.array(self.by_output[0]))


def compiled_scores(dialect: Dialect, task: ScoringTask) -> str:
    """Write a task's scores with a column for each tree. It is the quickest way, but gives no rows `per_tree`."""
    model, combiner = task.model, task.combiner
    cases = NumberedCases(dialect, model)
    terms = _WrittenTerms(dialect, combiner)
    columns = {}
    for tree, nodes in enumerate(model.trees):
        column = f"t{tree}"
        outputs = combiner.outputs_of(nodes)
        if len(outputs) == 1 and not model.header.averages_classes and not task.with_leaves:
            columns[column] = cases.leaf_value(nodes, combiner.added_by_tree(nodes)[:, outputs[0]])
            terms.by_output[outputs[0]].append(column)
        else:
            # Find the leaf once, and look up what it adds to each output.
            columns[column] = cases.leaf_number(nodes)
            terms.look_up(tree, column)

    scores = combiner.scores(terms)
    if task.with_leaves:
        type = "SMALLINT" if max(map(len, model.trees)) < 2**15 else "INTEGER"
        scores["leaves"] = dialect.array([f"{column}::{type}" for column in columns])
    carried = task.rows.carried_columns
    rows = cases.numbered(densified(dialect, model, task.rows).sql)
    trees = dialect.select([*carried, *named_items(columns)], rows)
    return dialect.select([*carried, *named_items(scores)], trees)


def compiled_list_scores(dialect: Dialect, task: ScoringTask) -> str:
    """Write a task's scores with all the trees in one list, so that no limit on columns bounds their number."""
    model = task.model
    cases = NumberedCases(dialect, model)
    terms = _WrittenTerms(dialect, task.combiner)
    for tree in range(model.tree_count):
        terms.look_up(tree, dialect.element("leaves", str(tree)))
    leaves = dialect.array([cases.leaf_number(nodes) for nodes in model.trees], "INTEGER")
    rows = cases.numbered(densified(dialect, model, task.rows).sql)
    return scores_from_leaves(dialect, task, rows, leaves, terms)
