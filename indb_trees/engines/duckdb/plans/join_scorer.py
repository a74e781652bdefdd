"""DuckDB's join scorer, whose SQL is in sql/. Its size does not depend on the model's."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.templates import template
from indb_trees.model.combiner import Combiner, TreeTerms
from indb_trees.model.model import Model
from indb_trees.model.table import typed_nodes
from indb_trees.score.rows import ScoringRows, listed, listed_value, named_items
from indb_trees.score.task import ScoringTask


class _AggregatedTerms(TreeTerms):
    """Terms that lie in a row for each tree, which has the columns of its leaf."""

    def __init__(self, dialect: Dialect, combiner: Combiner) -> None:
        self.dialect = dialect
        self.by_output = [
            combiner.added_by_stored_leaf(output, f"shares[{output + 1}]") for output in range(combiner.header.outputs)
        ]

    def total(self, output: int) -> str:
        return f"sum({self.by_output[output]})"

    def mean(self, output: int, trees: int) -> str:
        # A group may also hold one tree alone.
        return f"avg({self.by_output[output]})"

    def median(self, weights: Sequence[float]) -> str:
        # The rows come in any order, so each brings its own weight.
        return self.dialect.weighted_median(f"list({self.by_output[0]})", "list(weight)")

    def spread(self) -> str:
        return f"stddev_samp({self.by_output[0]})"


def joined_scores(dialect: Dialect, task: ScoringTask, table: str) -> str:
    """Write a task's scores by joining its rows to the FROM item `table`, which holds the model."""
    model, rows = task.model, task.rows
    scores = named_items(task.combiner.scores(_AggregatedTerms(dialect, task.combiner)))
    if task.per_tree:
        scores.append("tree")
    if task.with_leaves:
        scores.append("list((id & 4294967295)::INTEGER ORDER BY id ASC) AS leaves")
    ranks = _ranks_with_levels(model)
    return template(
        __file__,
        "score_join",
        rows=listed(dialect, model, rows),
        nodes=typed_nodes(dialect, table),
        tree_count=model.tree_count,
        surrogates=typed_nodes(dialect, table, surrogates=True),
        slot=dialect.level_number("input", list(model.slots)),
        splits=_splits(model, ranks),
        class_share=task.combiner.class_share("n", "list_sum(totals)"),
        values=", ".join(rows.lists),
        steps=_steps(dialect, model, rows, ranks),
        depth=model.depth,
        scores=", ".join(scores),
        groups="GROUPING SETS ((row_id, tree), (row_id))" if task.per_tree else "row_id",
        carried="".join(f"{column}, " for column in rows.carried_columns),
        order="row_id ASC, tree ASC NULLS LAST" if task.per_tree else "row_id ASC",
    )


def _splits(model: Model, ranks: list[int]) -> str:
    """Write a query with a row for each split. `slot_{rank}` is the input that its rules of that rank test."""
    if model.is_binary:
        return template(__file__, "score_binary_splits", level_slots="slot AS slot_0")
    level_slots = ", ".join(f"min(slot) FILTER (rank = {rank}) AS slot_{rank}" for rank in ranks or [0])
    return template(__file__, "score_general_splits", level_slots=level_slots)


def _steps(dialect: Dialect, model: Model, rows: ScoringRows, ranks: list[int]) -> str:
    """Write a common table for each level of the trees."""
    parts = {
        "values": ", ".join(rows.lists),
        "child": _child(dialect, model, rows, ranks),
        "level_joins": "".join(_level_join(dialect, model, rows, rank) for rank in ranks),
    }
    steps = [template(__file__, "score_step", level=level + 1, previous=level, **parts) for level in range(model.depth)]
    return "".join(steps)


def _child(dialect: Dialect, model: Model, rows: ScoringRows, ranks: list[int]) -> str:
    """Write the id of the node to which a split sends a row."""
    if not ranks:
        listing = "NULL"
    elif model.is_binary:
        listing = "listing_0.id"
    else:
        whens = " ".join(f"WHEN {rank} THEN listing_{rank}.id" for rank in ranks)
        listing = f"CASE rule.rank {whens} END"
    slot = "split.slot" if model.is_binary else "rule.slot"
    return template(
        __file__,
        "score_binary_child" if model.is_binary else "score_general_child",
        number=listed_value(dialect, model, rows, slot, categorical=False),
        text=listed_value(dialect, model, rows, slot, categorical=True),
        listing=listing,
    )


def _ranks_with_levels(model: Model) -> list[int]:
    """Return the ranks at which some rule lists levels: 0 for a split's own rules, and from 1 for its surrogates."""
    ranks = [0] if (model.nodes["comparison"] == "in").any() else []
    if model.surrogates is not None:
        listing = model.surrogates[model.surrogates["comparison"] == "in"]
        ranks += sorted({int(rank) + 1 for rank in listing["output"]})
    return ranks


def _level_join(dialect: Dialect, model: Model, rows: ScoringRows, rank: int) -> str:
    """Write a join that gives, as `listing_{rank}.id`, the branch whose rule of this rank lists the row's level."""
    name = f"listing_{rank}"
    level = dialect.bytewise(f"{name}.level")
    text = dialect.bytewise(listed_value(dialect, model, rows, f"split.slot_{rank}", categorical=True))
    return (
        f"\n    LEFT JOIN (SELECT * FROM indb_levels WHERE rank = {rank}) AS {name} "
        f"ON {name}.parent_id = pair.id AND {level} = {text}"
    )
