"""From rows to predictions: choose a scorer, and pass its scores to the combiner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from indb_trees.engines.base.dialect import Dialect
from indb_trees.model.combiner import Combiner
from indb_trees.model.model import Model
from indb_trees.score.compiled import compiled_list_scores, compiled_scores
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import ScoringRows
from indb_trees.score.task import ScoringTask

# Past these, planning an expression costs more than the other scorer's slower rows.
MAX_COMPILED_NODES = 50_000
MAX_COMPILED_DEPTH = 60
MAX_COMPILED_ATTRIBUTES = 100


def predictions(
    dialect: Dialect,
    model: Model,
    rows: ScoringRows,
    model_table: Callable[[], str] | None = None,
    *,
    per_tree: bool = False,
    with_leaves: bool = False,
    reads_all_rows: bool = False,
) -> str:
    """Write a query of the carried columns and those of `Combiner.predictions`.

    `model_table` makes a FROM item of the stored model, if a scorer needs one. `ScoringTask` describes `per_tree` and
    `with_leaves`. A caller that `reads_all_rows` has no filter that could be pushed below a CASE.
    """
    # A table in Teradata's layout holds no nodes.
    node_table = None if model.is_teradata_layout else model_table
    task = ScoringTask(Combiner(model), rows, node_table, per_tree, with_leaves)
    scorer = _choose_scorer(ScoringPlan.of(dialect), task, reads_all_rows)

    def query(rows_sql: str, carries: bool) -> str:
        given = replace(task, rows=replace(rows, sql=rows_sql, carried=rows.carried if carries else 0))
        return task.combiner.predictions(dialect, scorer(given), given.kept_columns)

    return dialect.beside(rows.sql, rows.carried_columns, query)


def _choose_scorer(plan: ScoringPlan, task: ScoringTask, reads_all_rows: bool) -> Callable[[ScoringTask], str]:
    model = task.model
    if plan.needs_node_table and task.node_table is None:
        return partial(compiled_list_scores if task.per_tree else compiled_scores, plan.dialect)
    has_slow_trees = len(model.nodes) > plan.most_quick_tree_nodes * model.tree_count
    if task.per_tree or _is_large(plan, model, task.rows) or (reads_all_rows and has_slow_trees):
        return plan.large_model_scores
    return partial(compiled_scores, plan.dialect)


def _is_large(plan: ScoringPlan, model: Model, rows: ScoringRows) -> bool:
    most_inputs = MAX_COMPILED_ATTRIBUTES if rows.is_sparse else plan.dialect.most_columns
    return (
        len(model.rules) > MAX_COMPILED_NODES
        or model.tree_count + rows.carried > plan.most_compiled_trees
        or model.depth > MAX_COMPILED_DEPTH
        or len(model.used_inputs) > most_inputs
    )
