"""Each row's reasons, by Saabas's method: a step down a tree changes the expected score, to its input's credit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.engines.engine import Engine
from indb_trees.model.additive import additive
from indb_trees.model.model import Model
from indb_trees.model.rows import Rows, sparse_value
from indb_trees.model.scoring import compiles, predictions
from indb_trees.model.templates import template
from indb_trees.model.wording import Wording

_WIDEST_BLOCK = 48


def with_reasons(engine: Engine, model: Model, table: str, rows: Rows, count: int) -> str:
    """A query over scratch tables, with the columns of `predictions` and `reason_1` onwards."""
    dialect, used, labels = engine.dialect, model.used_inputs, model.header.labels
    wording = Wording(dialect, model, engine.keywords())
    pushes, phrases = _pushes(model, wording)
    worded = engine.scratch_frame("phrases", phrases, {"step": "INTEGER", "phrase": "VARCHAR"})
    width = max(1, len(used)) if len(used) <= _WIDEST_BLOCK else 1
    columns = (
        f"coalesce(sum(push) FILTER (slot % {width} = {j}), 0) AS p{j}, "
        f"coalesce(max(step) FILTER (slot % {width} = {j}), 0) AS s{j}"
        for j in range(width)
    )
    long = engine.scratch_frame("pushes", pushes, dict.fromkeys(["id", "slot", "step"], "INTEGER") | {"push": "DOUBLE"})
    pushed = engine.scratch(
        "pushes", f"SELECT id, slot - slot % {width} AS block, {', '.join(columns)} FROM {long} GROUP BY ALL"
    )
    strength = "sum(p{})" if labels else "abs(sum(p{}))"
    inputs = (
        f"struct_pack(weakness := -{strength.format(j)}::FLOAT, slot := block + {j}, step := max(s{j}))"
        for j in range(width)
    )

    # The row's own values come along, to word a reason whose input is a category or is missing.
    lists = ["slots", "numbers", "texts"] if rows.is_sparse else [f"x{slot}" for slot in range(len(used))]
    packed = (
        f"SELECT *, struct_pack({', '.join(f'{name} := {name}' for name in lists) or 'none := 0'}) AS c{rows.carried} "
        f"FROM ({rows.sql})"
    )
    carrying = replace(rows, sql=packed, carried=rows.carried + 1)
    scored = engine.scratch(
        "scored", predictions(dialect, model, None if compiles(model, rows) else table, carrying, with_leaves=True)
    )
    best = template("reasons").format(
        scored=scored,
        roots=(model.roots * (len(labels) or 1)).tolist(),
        classes=len(labels) or 1,
        decided=dialect.level_number("label", labels) if labels else 0,
        pushes=pushed,
        inputs=", ".join(inputs),
        count=count,
    )
    names = f"[{dialect.texts(wording.name(item.name) for item in used)}]::VARCHAR[]"

    def reason(rank: int) -> str:
        slot = f"best[{rank}].slot"
        if rows.is_sparse:
            number, text = (sparse_value(dialect, model, slot, categorical) for categorical in (False, True))
            is_text = dialect.lookup([item.kind.is_categorical for item in used], "BOOLEAN", slot)
            number, text = f"CASE WHEN NOT {is_text} THEN {number} END", f"CASE WHEN {is_text} THEN {text} END"
        else:
            number, text = (
                f"CASE {slot} WHEN -1 THEN NULL::{type} "
                + "".join(
                    f"WHEN {j} THEN x{j} " for j, item in enumerate(used) if item.kind.is_categorical == categorical
                )
                + "END"
                for categorical, type in ((False, "DOUBLE"), (True, "VARCHAR"))
            )
        return (
            f"CASE WHEN {number} IS NOT NULL THEN (SELECT list(phrase "
            f"ORDER BY step ASC) FROM {worded})[best[{rank}].step + 1] "
            f"ELSE ({names})[{slot} + 1] || coalesce(' = ''' || replace({text}, "
            f"'''', '''''') || '''', ' IS NULL') END AS reason_{rank}"
        )

    joined = (
        f"SELECT s.rowid AS place, s.* EXCLUDE (leaves), c{rows.carried}.*, best "
        f"FROM {scored} AS s LEFT JOIN ({best}) ON row_id = s.rowid"
    )
    return f"SELECT *, {', '.join(map(reason, range(1, count + 1)))} FROM ({joined}) ORDER BY place ASC"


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
