"""Each row's reasons: the inputs that contributed most to its score, each in the words of its strongest step."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.explain.contributions import leaf_contributions, ranked_steps
from indb_trees.explain.plan import ReasonsPlan, ReasonsTask
from indb_trees.explain.wording import Wording
from indb_trees.model.model import Model
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import ScoringRows, named_items, sparse_value

_PHRASE_COLUMNS = {"step": "INTEGER", "phrase": "VARCHAR"}
_PUSH_COLUMNS = {"id": "INTEGER", "slot": "INTEGER", "step": "INTEGER", "push": "DOUBLE"}


def with_reasons(db: Database, model: Model, table: str, rows: ScoringRows, count: int) -> str:
    """Write a query over scratch tables, with the columns of `predictions` and `reason_1` onwards.

    `table` is a FROM item of the stored model.
    """
    dialect = db.dialect
    wording = Wording(dialect, model, db.catalog.keywords())
    steps = ranked_steps(model)
    phrases = db.scratch.from_frame("phrases", _phrases(wording, steps), _PHRASE_COLUMNS)

    # The row's own values come along, to word a reason whose input is a category or is missing.
    values = rows.lists if rows.is_sparse else [f"x{slot}" for slot in range(len(model.used_inputs))]
    packing = {f"c{rows.carried + at}": name for at, name in enumerate(values)}
    packed = f"SELECT {', '.join(['*', *named_items(packing)])} FROM ({rows.sql}) AS q"
    carrying = replace(rows, sql=packed, carried=rows.carried + len(values))
    scored = db.scratch.numbered("scored", predictions(dialect, model, carrying, lambda: table, with_leaves=True))
    unpacking = {name: carried for carried, name in packing.items()}
    unpacked = f"SELECT {', '.join(['*', *named_items(unpacking)])} FROM {scored}"

    task = ReasonsTask(
        leaves=_leaf_ids(dialect, model, scored),
        pushes=db.scratch.from_frame("pushes", leaf_contributions(model, steps), _PUSH_COLUMNS),
        inputs=len(model.used_inputs),
        ranks=range(1, count + 1),
        has_classes=bool(model.header.labels),
    )
    best = ReasonsPlan.of(dialect).strongest_inputs(db, task)
    reasons = ", ".join(f"{_reason(wording, rows, rank)} AS reason_{rank}" for rank in task.ranks)
    joins = "".join(f" LEFT JOIN {phrases} AS phrases_{k} ON phrases_{k}.step = step_{k}" for k in task.ranks)
    return (
        f"SELECT scored.*, {reasons} FROM ({unpacked}) AS scored "
        f"LEFT JOIN ({best}) AS best USING (row_id){joins} ORDER BY row_id ASC"
    )


def _phrases(wording: Wording, steps: pd.DataFrame) -> pd.DataFrame:
    """Return the `phrase` of each `step`. That of a category is empty, as the row's own level words it."""
    nodes = [node for tree in wording.model.trees for node in tree]
    rules = np.array([wording.present(node) if node.comparison == "<" else "" for node in nodes], dtype=object)
    return pd.DataFrame({"step": steps["step"], "phrase": pd.Series(rules[steps["node"].to_numpy()], dtype=object)})


def _leaf_ids(dialect: Dialect, model: Model, scored: str) -> str:
    """Write a query of `row_id`, and the `id` in `leaf_contributions` of the row's leaf in each tree."""
    labels, outputs = model.header.labels, model.header.outputs
    predicted_class = dialect.level_number("label", labels) if labels else 0
    lists = {"root": dialect.constants((model.roots * outputs).tolist(), "INTEGER"), "leaf": "leaves"}
    query = f"SELECT row_id, leaves, {predicted_class} AS decided FROM {scored}"
    query = f"SELECT row_id, decided, {dialect.unnested(lists)} FROM ({query}) AS q"
    return f"SELECT row_id, root + leaf::INTEGER * {outputs} + decided AS id FROM ({query}) AS q"


def _reason(wording: Wording, rows: ScoringRows, rank: int) -> str:
    """Write a row's reason of this rank: the step's rule for a number, or else its level, or that it is missing."""
    dialect, model = wording.dialect, wording.model
    slot = f"slot_{rank}"
    number = _value_in(dialect, model, rows, slot, categorical=False)
    text = _value_in(dialect, model, rows, slot, categorical=True)
    names = dialect.array([dialect.text(wording.name(item.name)) for item in model.used_inputs], "VARCHAR")
    equals = dialect.text(" = '")
    quote = dialect.text("'")
    level = f"coalesce({equals} || replace({text}, {quote}, {quote} || {quote}) || {quote}, ' IS NULL')"
    return (
        f"CASE WHEN {number} IS NOT NULL THEN phrases_{rank}.phrase ELSE {dialect.element(names, slot)} || {level} END"
    )


def _value_in(dialect: Dialect, model: Model, rows: ScoringRows, slot: str, categorical: bool) -> str:
    """Write the row's text or number for the input in a slot, or NULL if that input is of the other sort."""
    are_text = [item.kind.is_categorical for item in model.used_inputs]
    if rows.is_sparse:
        is_text = dialect.lookup(are_text, "BOOLEAN", slot)
        is_wanted = is_text if categorical else f"NOT {is_text}"
        return f"CASE WHEN {is_wanted} THEN {sparse_value(dialect, model, slot, categorical)} END"
    # There may be no such input, and a CASE needs a WHEN and a type.
    whens = [f"WHEN -1 THEN {dialect.cast('NULL', 'VARCHAR' if categorical else 'DOUBLE')}"]
    whens += [f"WHEN {j} THEN x{j}" for j in range(len(are_text)) if are_text[j] == categorical]
    return f"CASE {slot} {' '.join(whens)} END"
