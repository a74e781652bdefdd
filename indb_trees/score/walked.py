"""The walking scorer. The trees become constant lists of tests, so its expression is small for any model."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from indb_trees.model.combiner import Combiner, TreeTerms
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node, TreeNodes
from indb_trees.score.leaves import scores_from_leaves, term_tables
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import ScoringRows, listed, listed_value
from indb_trees.score.task import ScoringTask


class WalkingScoringPlan(ScoringPlan, ABC):
    """The plan of an engine that can loop within a row. It walks down each tree of a large model."""

    @abstractmethod
    def mapped(self, array: str, item: str, value: str) -> str:
        """Write a list of `value`, which reads each of the list's items under the name `item`."""

    @abstractmethod
    def sum_of(self, array: str) -> str:
        """Write the sum of a list of numbers."""

    @abstractmethod
    def walked(self, starts: str, step: str, most_steps: int) -> str:
        """Write a list of the first negative integer that `step` leads to from each start. `step` reads `here`."""

    def large_model_scores(self, task: ScoringTask) -> str:
        dialect, rows = self.dialect, task.rows
        lists = [f"{dialect.loaded(name)} AS {name}" for name in rows.lists]
        query = dialect.select([*rows.carried_columns, *lists], listed(dialect, task.model, rows))
        leaves = self.mapped(self._walk(task.model, rows), "reached", "-1 - reached")
        return scores_from_leaves(dialect, task, query, leaves, _MappedTerms(self, task.combiner))

    def _walk(self, model: Model, rows: ScoringRows) -> str:
        """Write a list of the exit at which a row leaves each tree."""
        dialect = self.dialect
        graph = _TestGraph(model)
        starts = dialect.constants(graph.starts, "INTEGER")
        if not graph.tests:
            return starts
        exits = [target for test in graph.tests for target in test.exits]
        outcome = self._outcome(model, rows, graph.tests)
        step = dialect.lookup(exits, "INTEGER", f"3 * here + coalesce({outcome}, 2)")
        return self.walked(starts, step, max(graph.lengths))

    def _outcome(self, model: Model, rows: ScoringRows, tests: Sequence[_Test]) -> str:
        """Write the outcome of the test numbered `here`: 0 or 1, or NULL if the row lacks the value."""
        dialect = self.dialect
        slot = dialect.lookup([test.slot for test in tests], "INTEGER", "here")
        number = listed_value(dialect, model, rows, slot, categorical=False)
        cut = dialect.lookup([test.cut for test in tests], "DOUBLE", "here")
        is_below = f"({number} < {cut})::INTEGER"
        tests_text = [math.isnan(test.cut) for test in tests]
        if not any(tests_text):
            return is_below
        text = listed_value(dialect, model, rows, slot, categorical=True)
        pairs = [f"{at}:{level}" for at, test in enumerate(tests) for level in test.levels]
        found = dialect.level_number(f"({dialect.cast('here', 'VARCHAR')} || ':' || {text})", pairs)
        return (
            f"CASE WHEN NOT {dialect.lookup(tests_text, 'BOOLEAN', 'here')} THEN {is_below} "
            f"WHEN {text} IS NOT NULL THEN ({found} IS NOT NULL)::INTEGER END"
        )


class _MappedTerms(TreeTerms):
    """Terms that are worked out by a loop over the trees, into a list for each output."""

    def __init__(self, plan: WalkingScoringPlan, combiner: Combiner) -> None:
        self.plan = plan
        self.dialect = plan.dialect
        self.by_output = [
            plan.mapped(self.dialect.constants(table.trees, "INTEGER"), "turn", table.term("turn"))
            for table in term_tables(self.dialect, combiner)
        ]

    def total(self, output: int) -> str:
        return f"coalesce({self.plan.sum_of(self.by_output[output])}, 0)"

    def median(self, weights: Sequence[float]) -> str:
        return self.dialect.weighted_median(self.by_output[0], self.dialect.constants(weights, "DOUBLE"))

    def spread(self) -> str:
        return self.dialect.spread(self.by_output[0])


class _Test(NamedTuple):
    """A test of whether a number is below `cut`; or, if that is NaN, of whether a text is among `levels`."""

    slot: int
    cut: float
    levels: Sequence[str]
    # Where a row goes if it fails, passes or lacks the value: to another test, or to the leaf -1 - that.
    exits: tuple[int, int, int]


class _TestGraph:
    """A model's splits as tests with three exits. A split with many branches or with surrogates becomes a chain."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tests: list[_Test] = []
        # For each test, the most that a row can meet from there on.
        self.lengths: list[int] = []
        self.starts = [self._add_tree(nodes) for nodes in model.trees]

    def _add_tree(self, nodes: TreeNodes) -> int:
        """Add a tree's tests from its leaves up, and return where a row enters it."""
        entries = [-1 - node.node for node in nodes]
        children = defaultdict[int, list[Node]](list)
        for node in reversed(nodes):
            if not node.is_leaf:
                entries[node.node] = self._add_split(node, children.pop(node.node), entries)
            children[node.parent].append(node)
        return int(entries[0])

    def _add_split(self, node: Node, branches: list[Node], entries: list[int]) -> int:
        default = next(entries[branch.node] for branch in branches if branch.missing)
        missing = default
        for rule in reversed(self.model.surrogate_rules(node.tree, node.node)):
            missing = self._add_rule(rule, entries[rule.node], missing, missing)
        # As in a CASE, the branch that takes missing values also takes what no other does.
        entry = default
        for branch in branches:
            if not branch.missing:
                entry = self._add_rule(branch, entries[branch.node], entry, missing)
        return entry

    def _add_rule(self, rule: Node, passed: int, failed: int, missing: int) -> int:
        slot = self.model.slots[rule.input]
        if rule.comparison == "missing":
            cut = math.nan if self.model.used_inputs[slot].kind.is_categorical else 0
            return self._add(slot, cut, (), (failed, failed, missing))
        if rule.comparison == "in":
            return self._add(slot, math.nan, json.loads(rule.levels), (failed, passed, missing))
        if rule.comparison == "not in":
            return self._add(slot, math.nan, json.loads(rule.levels), (passed, failed, missing))
        if not math.isnan(rule.high):
            passed = self._add(slot, rule.high, (), (failed, passed, missing))
            if math.isnan(rule.low):
                return passed
        return self._add(slot, -math.inf if math.isnan(rule.low) else rule.low, (), (passed, failed, missing))

    def _add(self, slot: int, cut: float, levels: Sequence[str], exits: tuple[int, int, int]) -> int:
        self.tests.append(_Test(slot, float(cut), levels, exits))
        self.lengths.append(1 + max((self.lengths[target] for target in exits if target >= 0), default=0))
        return len(self.tests) - 1
