"""Each row's reasons, by Saabas's method: a step down a tree changes the expected score, to its input's credit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import RowDialect
from indb_trees.engines.base.templates import template
from indb_trees.explain.additive import additive
from indb_trees.explain.wording import Wording
from indb_trees.model.model import Model
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import Rows, sparse_value

_WIDEST_BLOCK = 48


def with_reasons(db: Database, model: Model, table: str, rows: Rows, count: int) -> str:
    """A query over scratch tables, with the columns of `predictions` and `reason_1` onwards."""
    dialect, used, labels = db.dialect, model.used_inputs, model.header.labels
    wording = Wording(dialect, model, db.catalog.keywords())
    pushes, phrases = _pushes(model, wording)
    worded = db.scratch.from_frame("phrases", phrases, {"step": "INTEGER", "phrase": "VARCHAR"})
    # The row's own values come along, to word a reason whose input is a category or is missing.
    values = rows.lists if rows.is_sparse else [f"x{slot}" for slot in range(len(used))]
    carried = {f"c{rows.carried + i}": name for i, name in enumerate(values)}
    packed = f"SELECT {', '.join(['*', *(f'{name} AS {own}' for own, name in carried.items())])} FROM ({rows.sql})"
    carrying = replace(rows, sql=packed, carried=rows.carried + len(values))
    scored = db.scratch.numbered(
        "scored",
        predictions(dialect, model, carrying, lambda: table, with_leaves=True),
    )
    lists = {"root": dialect.constants((model.roots * (len(labels) or 1)).tolist(), "INTEGER"), "leaf": "leaves"}
    decided = dialect.level_number("label", labels) if labels else 0
    leaves = (
        f"SELECT row_id, root + leaf::INTEGER * {len(labels) or 1} + decided AS id FROM (SELECT row_id, decided, "
        f"{dialect.unnested(lists)} FROM (SELECT row_id, leaves, {decided} AS decided FROM {scored}))"
    )
    long = db.scratch.from_frame(
        "pushes", pushes, dict.fromkeys(["id", "slot", "step"], "INTEGER") | {"push": "DOUBLE"}
    )
    ranks, strength = range(1, count + 1), "sum({})" if labels else "abs(sum({}))"
    best = (_by_rows if isinstance(dialect, RowDialect) else _by_blocks)(db, leaves, long, len(used), strength, ranks)
    names = dialect.array([dialect.text(wording.name(item.name)) for item in used], "VARCHAR")

    def reason(rank: int) -> str:
        slot = f"slot_{rank}"
        if rows.is_sparse:
            number, text = (sparse_value(dialect, model, slot, categorical) for categorical in (False, True))
            is_text = dialect.lookup([item.kind.is_categorical for item in used], "BOOLEAN", slot)
            number, text = f"CASE WHEN NOT {is_text} THEN {number} END", f"CASE WHEN {is_text} THEN {text} END"
        else:
            number, text = (
                f"CASE {slot} WHEN -1 THEN {dialect.cast('NULL', type)} "
                + "".join(
                    f"WHEN {j} THEN x{j} " for j, item in enumerate(used) if item.kind.is_categorical == categorical
                )
                + "END"
                for categorical, type in ((False, "DOUBLE"), (True, "VARCHAR"))
            )
        equals, quote = dialect.text(" = '"), dialect.text("'")
        level = f"coalesce({equals} || replace({text}, {quote}, {quote} || {quote}) || {quote}, ' IS NULL')"
        return (
            f"CASE WHEN {number} IS NOT NULL THEN phrases_{rank}.phrase "
            f"ELSE {dialect.element(names, slot)} || {level} END AS reason_{rank}"
        )

    unpacked = f"SELECT {', '.join(['*', *(f'{own} AS {name}' for own, name in carried.items())])} FROM {scored}"
    joins = "".join(f" LEFT JOIN {worded} AS phrases_{rank} ON phrases_{rank}.step = step_{rank}" for rank in ranks)
    return (
        f"SELECT scored.*, {', '.join(map(reason, ranks))} FROM ({unpacked}) AS scored "
        f"LEFT JOIN ({best}) AS best USING (row_id){joins} ORDER BY row_id ASC"
    )


def _by_rows(db: Database, leaves: str, pushes: str, inputs: int, strength: str, ranks: range) -> str:
    """For each `row_id` of `leaves`, `slot_1` and `step_1` onwards."""
    items = (f"max({own}) FILTER (WHERE place = {rank}) AS {own}_{rank}" for rank in ranks for own in ("slot", "step"))
    strength = db.dialect.cast(strength.format("push"), "FLOAT")
    return template(
        __file__, "reasons_by_rows", leaves=leaves, pushes=pushes, strength=strength, items=", ".join(items)
    )


def _by_blocks(db: Database, leaves: str, pushes: str, inputs: int, strength: str, ranks: range) -> str:
    width = max(1, inputs) if inputs <= _WIDEST_BLOCK else 1
    columns = (
        f"coalesce(sum(push) FILTER (slot % {width} = {j}), 0) AS p{j}, "
        f"coalesce(max(step) FILTER (slot % {width} = {j}), 0) AS s{j}"
        for j in range(width)
    )
    blocks = f"SELECT id, slot - slot % {width} AS block, {', '.join(columns)} FROM {pushes} GROUP BY ALL"
    each = (
        f"struct_pack(weakness := -{strength.format(f'p{j}')}::FLOAT, slot := block + {j}, step := max(s{j}))"
        for j in range(width)
    )
    items = (f"best[{rank}].{own} AS {own}_{rank}" for rank in ranks for own in ("slot", "step"))
    return template(
        __file__,
        "reasons_by_blocks",
        leaves=leaves,
        pushes=db.scratch.create("pushes", blocks),
        inputs=", ".join(each),
        items=", ".join(items),
    )


def _pushes(model: Model, wording: Wording) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each leaf and class, numbered `id`, and each input on the path: its `push`, and its strongest `step`.

    Steps are numbered by their strength, and each has a phrase.
    """
    scores, parents, classes = additive(model), model.parents, len(model.header.labels) or 1
    changes = scores.values - scores.values[parents]
    changes = np.hstack([-changes, changes]) if classes == 2 else changes
    node, label = np.nonzero(changes)
    order = np.argsort(changes[node, label] if model.header.labels else np.abs(changes[node, label]), kind="stable")
    node, label = node[order], label[order]
    slots = model.nodes["input"].map({item.name: slot for slot, item in enumerate(model.used_inputs)}).to_numpy(float)
    steps = pd.DataFrame({"node": node, "label": label, "slot": slots[node], "push": changes[node, label]}).reset_index(
        names="step"
    )

    leaves = above = np.flatnonzero(model.nodes["is_leaf"])
    paths = []
    while len(leaves):
        paths.append(pd.DataFrame({"leaf": leaves, "node": above}))
        goes_on = parents[above] != above
        leaves, above = leaves[goes_on], parents[above[goes_on]]
    pushes = pd.concat(paths).merge(steps).assign(id=lambda frame: frame["leaf"] * classes + frame["label"])
    pushes = pushes.groupby(["id", "slot"], as_index=False).agg(push=("push", "sum"), step=("step", "max"))
    nodes = [node for tree in model.trees for node in tree]
    rules = np.array([wording.present(n) if n.comparison == "<" else "" for n in nodes], dtype=object)
    return pushes, pd.DataFrame({"step": steps["step"], "phrase": pd.Series(rules[node], dtype=object)})
