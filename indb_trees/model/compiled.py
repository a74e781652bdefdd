"""The compiled scorer: each tree becomes one CASE expression."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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
    cases = _Cases(dialect, model)
    shares = model.distributions() if header.averages_classes else None
    trees: list[str] = []
    terms: list[list[str]] = [[] for _ in range(header.outputs)]
    for tree, (start, end) in enumerate(pairwise(starts)):
        own: Sequence[Any] = nodes[start:end]
        outputs = {node.output for node in own if node.is_leaf}
        if shares is None and len(outputs) == 1:
            trees.append(cases.of(own, lambda node: number(node.value)))
            terms[outputs.pop()].append(f"t{tree}")
            continue
        # The tree adds to several outputs: find its leaf once, and look each of them up.
        trees.append(cases.of(own, lambda node: str(node.node)))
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
    values = cases.numbered(densified(dialect, model, rows).sql)
    return f"SELECT {', '.join(items)} FROM (SELECT {', '.join(leaves)} FROM ({values}))"


class _Cases:
    """Writes each tree's CASE. The branch that takes missing values is the ELSE, where a NULL falls."""

    def __init__(self, dialect: Dialect, model: Model) -> None:
        self.dialect = dialect
        self.slots = {item.name: slot for slot, item in enumerate(model.used_inputs)}
        # Each level that a rule names gets a number, so that a rule tests one bit instead of comparing texts.
        self.levels = {
            item.name: {level: number for number, level in enumerate(sorted(model.named_levels(item.name)))}
            for item in model.used_inputs
            if item.kind.is_categorical
        }
        self.surrogates: dict[tuple[int, int], list[Any]] = defaultdict(list)
        rules: Iterable[Any] = () if model.surrogates is None else model.surrogates.sort_values("output").itertuples()
        for rule in rules:
            self.surrogates[rule.tree, rule.parent].append(rule)

    def numbered(self, rows: str) -> str:
        items = ["*"]
        for name, levels in self.levels.items():
            x = f"x{self.slots[name]}"
            unnamed = f"CASE WHEN {x} IS NOT NULL THEN {len(levels)} END"
            items.append(f"coalesce({self.dialect.level_number(x, list(levels))}, {unnamed}) AS n{self.slots[name]}")
        return f"SELECT {', '.join(items)} FROM ({rows})"

    def of(self, nodes: Sequence[Any], leaf: Callable[[Any], str]) -> str:
        whens, elses = [""] * len(nodes), [""] * len(nodes)
        sql = ""
        for node in reversed(nodes):
            rest = f"ELSE {leaf(node)}" if node.is_leaf else whens[node.node] + elses[node.node]
            sql = leaf(node) if node.is_leaf else f"CASE {rest} END"
            if node.node and node.missing:
                # Continuing the parent's CASE is quicker than nesting a new one.
                elses[int(node.parent)] = rest
            elif node.node:
                whens[int(node.parent)] += f"WHEN {self._is_taken(node)} THEN {sql} "
        return sql

    def _is_taken(self, node: Any) -> str:
        if not (rules := self.surrogates.get((node.tree, node.parent))):
            return self._condition(node)
        others = " ".join(f"WHEN {self._condition(rule)} THEN {rule.node == node.node}" for rule in rules)
        return f"CASE WHEN x{self.slots[node.input]} IS NOT NULL THEN {self._condition(node)} {others} END"

    def _condition(self, node: Any) -> str:
        slot, number = self.slots[node.input], self.dialect.number
        if node.comparison == "<":
            bounds = [(">=", node.low), ("<", node.high)]
            tests = [f"x{slot} {sign} {number(bound)}" for sign, bound in bounds if not math.isnan(bound)]
            return " AND ".join(tests) or f"x{slot} IS NOT NULL"
        levels = self.levels[node.input]
        listed = np.zeros(len(levels) + 1, dtype=bool)
        listed[[levels[level] for level in json.loads(node.levels)]] = True
        return f"{self.dialect.bit(listed, f'n{slot}')} = {int(node.comparison == 'in')}"
