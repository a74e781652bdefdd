"""Trees as CASE expressions that SQLite can parse."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable

from indb_trees.engines.sqlite.inputs import level_numbers, level_spellings
from indb_trees.engines.sqlite.spelling import SQLITE
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node, TreeNodes
from indb_trees.score.cases import Cases


class FlatCases(Cases):
    """Cases in which a split's most nested branch continues its CASE, as SQLite's parser nests only about ten."""

    def __init__(self, model: Model) -> None:
        super().__init__(SQLITE, model)
        self.numbers = {item.name: level_numbers(model, item) for item in model.used_inputs if item.kind.is_categorical}

    def _case(self, nodes: TreeNodes, result: Callable[[Node], str]) -> str:
        children = defaultdict[int, list[Node]](list)
        # For each node: how deep its CASE nests, and what follows the word CASE.
        nesting = [0] * len(nodes)
        clauses = [""] * len(nodes)

        def whole(node: Node) -> str:
            return result(node) if node.is_leaf else f"CASE {clauses[node.node]} END"

        for node in reversed(nodes):
            children[node.parent].append(node)
            if node.is_leaf:
                clauses[node.node] = f"ELSE {result(node)}"
                continue
            # In the end come the branch that takes missing values, and then the one that continues.
            last = max(children[node.node], key=lambda child: (nesting[child.node], child.missing))
            others = sorted(
                (child for child in children[node.node] if child is not last), key=lambda child: child.missing
            )
            for child in others:
                condition = f"({self.is_taken(last)}) IS NOT 1" if child.missing else self.is_taken(child)
                clauses[node.node] += f"WHEN {condition} THEN {whole(child)} "
            clauses[node.node] += clauses[last.node]
            nesting[node.node] = max(nesting[last.node], *(nesting[child.node] + 1 for child in others))
        return whole(nodes[0])

    def _is_listed(self, node: Node) -> str:
        # SQLite makes an index of a constant list, so its length hardly counts.
        value = f"x{self.slots[node.input]}"
        levels = json.loads(node.levels)
        if not levels:
            return "0" if node.comparison == "in" else f"{value} IS NOT NULL"
        if self.model.header.input_kinds[node.input] is Kind.CODE:
            constants = [SQLITE.label(level, "BIGINT") for level in levels]
        else:
            constants = [SQLITE.text(spelling) for level in levels for spelling in level_spellings(level)]
        numbers = self.numbers[node.input]
        constants += [SQLITE.number(numbers[level]) for level in levels if level in numbers]
        return f"{value} {node.comparison.upper()} ({', '.join(constants)})"
