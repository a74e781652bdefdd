"""DuckDB's join scorer, whose SQL is in sql/. Its size does not depend on the model's."""

from __future__ import annotations

from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.templates import template
from indb_trees.model.model import Combine, Distribution, Model
from indb_trees.model.table import typed_nodes
from indb_trees.score.rows import Rows, listed, listed_value

_SHARES = {
    Distribution.RAWCOUNT: "totals",
    Distribution.FREQUENCY: "list_transform(totals, lambda n: n / list_sum(totals))",
    Distribution.LAPLACE: "list_transform(totals, lambda n: (n + 1) / (list_sum(totals) + len(totals)))",
}


def joined_scores(dialect: Dialect, model: Model, table: str, rows: Rows, per_tree: bool, with_leaves: bool) -> str:
    """The columns of `compiled_scores`. `per_tree` adds a row for each tree, and a column `tree` that names it."""
    header, used = model.header, model.used_inputs
    slot = "split.slot" if model.is_binary else "rule.slot"
    prepared, values = listed(dialect, model, rows), ", ".join(rows.lists)
    number, text = (listed_value(dialect, model, rows, slot, categorical) for categorical in (False, True))
    if header.averages_classes:
        scores = [f"avg(shares[{output + 1}]) AS s{output}" for output in range(header.outputs)]
    elif header.combine is Combine.MEAN:
        scores = ["avg(value) AS s0", "stddev_samp(value) AS spread"]
    elif header.combine is Combine.MEDIAN:
        scores = [f"{dialect.weighted_median('list(value)', 'list(weight)')} AS s0"]
    else:
        scores = [f"sum(CASE WHEN output = {k} THEN value ELSE 0 END) AS s{k}" for k in range(header.outputs)]

    ranks = _ranks_with_levels(model)
    if model.is_binary:
        form, level_slots, listing = "binary", "slot AS slot_0", "listing_0.id" if ranks else "NULL"
    else:
        form = "general"
        level_slots = ", ".join(f"min(slot) FILTER (rank = {rank}) AS slot_{rank}" for rank in ranks or [0])
        cases = " ".join(f"WHEN {rank} THEN listing_{rank}.id" for rank in ranks)
        listing = f"CASE rule.rank {cases} END" if ranks else "NULL"
    child = template(__file__, f"score_{form}_child", number=number, text=text, listing=listing)
    joins = "".join(_level_join(dialect, model, rows, rank) for rank in ranks)
    steps = (
        template(__file__, "score_step", level=level + 1, previous=level, values=values, child=child, level_joins=joins)
        for level in range(model.depth)
    )
    return template(
        __file__,
        "score_join",
        rows=prepared,
        nodes=typed_nodes(dialect, table),
        tree_count=model.tree_count,
        surrogates=typed_nodes(dialect, table, surrogates=True),
        slot=dialect.level_number("input", [item.name for item in used]),
        splits=template(__file__, f"score_{form}_splits", level_slots=level_slots),
        distribution=_SHARES[header.distribution],
        values=values,
        steps="".join(steps),
        depth=model.depth,
        scores=", ".join(
            scores + ["tree"] * per_tree + ["list((id & 4294967295)::INTEGER ORDER BY id ASC) AS leaves"] * with_leaves
        ),
        groups="GROUPING SETS ((row_id, tree), (row_id))" if per_tree else "row_id",
        carried="".join(f"{column}, " for column in rows.carried_columns),
        order="row_id ASC, tree ASC NULLS LAST" if per_tree else "row_id ASC",
    )


def _ranks_with_levels(model: Model) -> list[int]:
    """The ranks at which some rule lists levels: 0 for a split's own rules, and from 1 for its surrogates."""
    ranks = [0] if (model.nodes["comparison"] == "in").any() else []
    if model.surrogates is not None:
        listing = model.surrogates[model.surrogates["comparison"] == "in"]
        ranks += sorted({int(rank) + 1 for rank in listing["output"]})
    return ranks


def _level_join(dialect: Dialect, model: Model, rows: Rows, rank: int) -> str:
    """A join that gives, as `listing_{rank}.id`, the branch whose rule of this rank lists the row's level."""
    text, name = listed_value(dialect, model, rows, f"split.slot_{rank}", categorical=True), f"listing_{rank}"
    return (
        f"\n    LEFT JOIN (SELECT * FROM indb_levels WHERE rank = {rank}) AS {name} "
        f"ON {name}.parent_id = pair.id AND {dialect.bytewise(f'{name}.level')} = {dialect.bytewise(text)}"
    )
