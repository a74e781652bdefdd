"""Trees as SQL over dense rows, which hold the model's used inputs as `x0`, `x1`, and so on."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Dialect, Spelling
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node, TreeNodes


class Cases(ABC):
    """A writer of trees as CASE expressions. The branch that takes missing values is the ELSE, where a NULL falls."""

    def __init__(self, dialect: Spelling, model: Model) -> None:
        self.dialect = dialect
        self.model = model
        self.slots = model.slots

    def leaf_number(self, nodes: TreeNodes) -> str:
        """Write the number of the leaf that a row reaches."""
        return self._case(nodes, lambda leaf: str(leaf.node))

    def leaf_value(self, nodes: TreeNodes, values: Floats) -> str:
        """Write the value of the leaf that a row reaches, given one for each node."""
        return self._case(nodes, lambda leaf: self.dialect.number(values[leaf.node]))

    def _case(self, nodes: TreeNodes, result: Callable[[Node], str]) -> str:
        # For each split, from the leaves up: the clauses of its other branches, and of the one for missing values.
        whens = [""] * len(nodes)
        elses = [""] * len(nodes)
        sql = ""
        for node in reversed(nodes):
            if node.is_leaf:
                sql = result(node)
                clauses = f"ELSE {sql}"
            else:
                clauses = whens[node.node] + elses[node.node]
                sql = f"CASE {clauses} END"
            if node.node and node.missing:
                # Continuing the parent's CASE is quicker than nesting a new one.
                elses[node.parent] = clauses
            elif node.node:
                whens[node.parent] += f"WHEN {self.is_taken(node)} THEN {sql} "
        return sql

    def is_taken(self, node: Node) -> str:
        """Write the condition of a branch that does not take missing values. It is false or NULL for other rows."""
        rules = self.model.surrogate_rules(node.tree, node.parent)
        if not rules:
            return self._condition(node)
        # Numbers are compared because in some engines TRUE could name a column.
        others = " ".join(f"WHEN {self._condition(rule)} THEN {rule.node} = {node.node}" for rule in rules)
        return f"CASE WHEN x{self.slots[node.input]} IS NOT NULL THEN {self._condition(node)} {others} END"

    def _condition(self, node: Node) -> str:
        if node.comparison != "<":
            return self._is_listed(node)
        value = f"x{self.slots[node.input]}"
        bounds = [(">=", node.low), ("<", node.high)]
        tests = [f"{value} {sign} {self.dialect.number(bound)}" for sign, bound in bounds if not math.isnan(bound)]
        return " AND ".join(tests) or f"{value} IS NOT NULL"

    @abstractmethod
    def _is_listed(self, node: Node) -> str:
        """Write the condition of a rule that lists levels."""


class NumberedCases(Cases):
    """Cases that number the levels which rules name, so that a rule tests one bit instead of comparing texts."""

    dialect: Dialect

    def __init__(self, dialect: Dialect, model: Model) -> None:
        super().__init__(dialect, model)
        self.levels = {
            item.name: {level: number for number, level in enumerate(sorted(model.named_levels(item.name)))}
            for item in model.used_inputs
            if item.kind.is_categorical
        }

    def numbered(self, rows: str) -> str:
        """Add to a query of dense rows the number `n{slot}` of each level. All unnamed levels share the last."""
        items = ["*"]
        for name, levels in self.levels.items():
            slot = self.slots[name]
            named = self.dialect.level_number(f"x{slot}", list(levels))
            unnamed = f"CASE WHEN x{slot} IS NOT NULL THEN {len(levels)} END"
            items.append(f"coalesce({named}, {unnamed}) AS n{slot}")
        return f"SELECT {', '.join(items)} FROM ({rows}) AS q"

    def _is_listed(self, node: Node) -> str:
        levels = self.levels[node.input]
        listed = np.zeros(len(levels) + 1, dtype=bool)
        listed[[levels[level] for level in json.loads(node.levels)]] = True
        bit = self.dialect.bit(listed, f"n{self.slots[node.input]}")
        return f"{bit} = {int(node.comparison == 'in')}"
