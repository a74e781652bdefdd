"""The compiled scorer: each tree becomes one CASE expression."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from indb_trees.engines.dialect import Dialect
from indb_trees.model.model import Combine, Model
from indb_trees.model.rows import Rows, densified


def compiled_scores(dialect: Dialect, model: Model, rows: Rows) -> str:
    """The carried columns, a score `s{k}` for each output and, for a mean of values, their `spread`."""
    header, number = model.header, dialect.number
    nodes = list(model.nodes.itertuples(index=False))
    starts = [*np.flatnonzero(model.nodes["node"] == 0).tolist(), len(nodes)]
    slots = {item.name: f"x{slot}" for slot, item in enumerate(model.used_inputs)}
    shares = model.distributions() if header.averages_classes else None
    trees: list[str] = []
    terms: list[list[str]] = [[] for _ in range(header.outputs)]
    for tree, (start, end) in enumerate(pairwise(starts)):
        own: Sequence[Any] = nodes[start:end]
        outputs = {node.output for node in own if node.is_leaf}
        if shares is None and len(outputs) == 1:
            trees.append(_case(dialect, own, slots, lambda node: number(node.value)))
            terms[outputs.pop()].append(f"t{tree}")
            continue
        # The tree adds to several outputs: find its leaf once, and look each of them up.
        trees.append(_case(dialect, own, slots, lambda node: str(node.node)))
        for output in range(header.outputs) if shares is not None else outputs:
            added = shares[start:end, output] if shares is not None else [n.value * (n.output == output) for n in own]
            terms[output].append(dialect.lookup(map(float, added), "DOUBLE", f"t{tree}"))

    if header.combine is Combine.MEDIAN:
        weights = ", ".join(map(number, model.nodes["weight"].to_numpy()[starts[:-1]]))
        scores = [dialect.weighted_median(f"[{', '.join(terms[0])}]", f"[{weights}]")]
    elif header.combine is Combine.MEAN:
        scores = [f"{dialect.total(added)} / {len(trees)}" for added in terms]
    else:
        scores = [dialect.total(added) for added in terms]
    items = [*rows.carried_columns, *(f"{score} AS s{output}" for output, score in enumerate(scores))]
    if header.combine is Combine.MEAN and not header.labels:
        items.append(f"list_stddev_samp([{', '.join(terms[0])}]) AS spread")
    leaves = [*rows.carried_columns, *(f"{case} AS t{tree}" for tree, case in enumerate(trees))]
    return f"SELECT {', '.join(items)} FROM (SELECT {', '.join(leaves)} FROM ({densified(dialect, model, rows).sql}))"


def _case(dialect: Dialect, nodes: Sequence[Any], slots: dict[str, str], leaf: Callable[[Any], str]) -> str:
    """Built from the leaves up. The branch that takes missing values is the ELSE, where a NULL falls."""
    whens: list[list[str]] = [[] for _ in nodes]
    elses = [""] * len(nodes)
    sql = ""
    for node in reversed(nodes):
        sql = leaf(node) if node.is_leaf else f"CASE {' '.join(whens[node.node])} ELSE {elses[node.node]} END"
        whens[node.node], elses[node.node] = [], ""
        if node.node and node.missing:
            elses[node.parent] = sql
        elif node.node:
            whens[node.parent].append(f"WHEN {_condition(dialect, node, slots[node.input])} THEN {sql}")
    return sql


def _condition(dialect: Dialect, node: Any, value: str) -> str:
    if node.comparison == "<":
        bounds = [(">=", node.low), ("<", node.high)]
        tests = [f"{value} {sign} {dialect.number(bound)}" for sign, bound in bounds if not math.isnan(bound)]
        return " AND ".join(tests) or f"{value} IS NOT NULL"
    levels = json.loads(node.levels)
    if not levels:
        return "FALSE" if node.comparison == "in" else f"{value} IS NOT NULL"
    return f"{value} {'IN' if node.comparison == 'in' else 'NOT IN'} ({dialect.texts(map(str, levels))})"
