"""Trees as SQL over dense rows, which hold the model's used inputs as `x0`, `x1`, and so on."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from indb_trees.engines.base.dialect import Dialect, Spelling
from indb_trees.model.model import Model


class Cases(ABC):
    """In SQL that any database runs. The branch that takes missing values is the ELSE, where a NULL falls."""

    def __init__(self, dialect: Spelling, model: Model) -> None:
        self.dialect, self.model = dialect, model
        self.slots = {item.name: slot for slot, item in enumerate(model.used_inputs)}

    def of(self, nodes: Sequence[Any], leaf: Callable[[Any], str]) -> str:
        whens, elses = [""] * len(nodes), [""] * len(nodes)
        sql = ""
        for node in reversed(nodes):
            rest = f"ELSE {leaf(node)}" if node.is_leaf else whens[node.node] + elses[node.node]
            sql = leaf(node) if node.is_leaf else f"CASE {rest} END"
            if node.node and node.missing:
                # Continuing the parent's CASE is quicker than nesting a new one.
                elses[node.parent] = rest
            elif node.node:
                whens[node.parent] += f"WHEN {self.is_taken(node)} THEN {sql} "
        return sql

    def is_taken(self, node: Any) -> str:
        """Of a branch that does not take missing values. It is false or NULL for the rows of the others."""
        if not (rules := self.model.stand_ins.get((node.tree, node.parent))):
            return self._condition(node)
        # In SQLite, TRUE could name a column.
        others = " ".join(f"WHEN {self._condition(rule)} THEN {rule.node} = {node.node}" for rule in rules)
        return f"CASE WHEN x{self.slots[node.input]} IS NOT NULL THEN {self._condition(node)} {others} END"

    def _condition(self, node: Any) -> str:
        if node.comparison != "<":
            return self._is_listed(node)
        x, bounds = f"x{self.slots[node.input]}", [(">=", node.low), ("<", node.high)]
        tests = [f"{x} {sign} {self.dialect.number(bound)}" for sign, bound in bounds if not math.isnan(bound)]
        return " AND ".join(tests) or f"{x} IS NOT NULL"

    @abstractmethod
    def _is_listed(self, node: Any) -> str:
        """The condition of a rule that lists levels."""


class NumberedCases(Cases):
    """Each level that a rule names gets a number, so that a rule tests one bit instead of comparing texts."""

    dialect: Dialect

    def __init__(self, dialect: Dialect, model: Model) -> None:
        super().__init__(dialect, model)
        self.levels = {
            item.name: {level: number for number, level in enumerate(sorted(model.named_levels(item.name)))}
            for item in model.used_inputs
            if item.kind.is_categorical
        }

    def numbered(self, rows: str) -> str:
        items = ["*"]
        for name, levels in self.levels.items():
            x = f"x{self.slots[name]}"
            unnamed = f"CASE WHEN {x} IS NOT NULL THEN {len(levels)} END"
            items.append(f"coalesce({self.dialect.level_number(x, list(levels))}, {unnamed}) AS n{self.slots[name]}")
        return f"SELECT {', '.join(items)} FROM ({rows})"

    def _is_listed(self, node: Any) -> str:
        levels = self.levels[node.input]
        listed = np.zeros(len(levels) + 1, dtype=bool)
        listed[[levels[level] for level in json.loads(node.levels)]] = True
        return f"{self.dialect.bit(listed, f'n{self.slots[node.input]}')} = {int(node.comparison == 'in')}"
