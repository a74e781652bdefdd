"""The walking scorer. The trees become constant lists of tests, so its expression is small for any model."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from indb_trees.engines.base.dialect import RowDialect
from indb_trees.model.model import Combine, Model
from indb_trees.score.rows import Rows, listed, listed_value


class _Test(NamedTuple):
    """Whether a number is below `cut`; or, if that is NaN, whether a text is among `levels`."""

    slot: int
    cut: float
    levels: Sequence[str]
    # Where a row goes if it fails, passes or lacks the value: to another test, or to the leaf -1 - that.
    exits: tuple[int, int, int]


class _Tests(list[_Test]):
    def __init__(self, model: Model) -> None:
        self.model, self.slots = model, {item.name: slot for slot, item in enumerate(model.used_inputs)}
        # For each test, the most that a row can meet from there on.
        self.lengths: list[int] = []
        self.starts = [self._tree(nodes) for nodes in model.trees]

    def _tree(self, nodes: Sequence[Any]) -> int:
        entries, children = [-1 - node.node for node in nodes], defaultdict[int, list[Any]](list)
        for node in reversed(nodes):
            if branches := children.pop(node.node, None):
                otherwise = missing = next(entries[own.node] for own in branches if own.missing)
                for rule in reversed(self.model.stand_ins.get((node.tree, node.node), [])):
                    missing = self._rule(rule, entries[rule.node], missing, missing)
                # As in a CASE, the branch that takes missing values also takes what no other does.
                for rule in (own for own in branches if not own.missing):
                    otherwise = self._rule(rule, entries[rule.node], otherwise, missing)
                entries[node.node] = otherwise
            children[node.parent].append(node)
        return int(entries[0])

    def _rule(self, rule: Any, passed: int, failed: int, missing: int) -> int:
        slot = self.slots[rule.input]
        if rule.comparison == "missing":
            return self._add(slot, math.nan if self._is_text(slot) else 0, (), (failed, failed, missing))
        if rule.comparison != "<":
            exits = (failed, passed) if rule.comparison == "in" else (passed, failed)
            return self._add(slot, math.nan, json.loads(rule.levels), (*exits, missing))
        if not math.isnan(rule.high):
            passed = self._add(slot, rule.high, (), (failed, passed, missing))
            if math.isnan(rule.low):
                return passed
        return self._add(slot, -math.inf if math.isnan(rule.low) else rule.low, (), (passed, failed, missing))

    def _is_text(self, slot: int) -> bool:
        return self.model.used_inputs[slot].kind.is_categorical

    def _add(self, slot: int, cut: float, levels: Sequence[str], exits: tuple[int, int, int]) -> int:
        self.append(_Test(slot, float(cut), levels, exits))
        self.lengths.append(1 + max((self.lengths[own] for own in exits if own >= 0), default=0))
        return len(self) - 1


def walked_scores(dialect: RowDialect, model: Model, rows: Rows, per_tree: bool, with_leaves: bool) -> str:
    """The columns of `joined_scores`."""
    header, kept, count = model.header, rows.carried_columns, model.tree_count
    leaves = dialect.mapped(_walk(dialect, model, rows), "reached", "-1 - reached")
    lists = dialect.select(
        [*kept, *(f"{dialect.loaded(own)} AS {own}" for own in rows.lists)], listed(dialect, model, rows)
    )
    query = dialect.select([*kept, f"{dialect.loaded(leaves)} AS leaves"], lists)
    added = [_Added(dialect, model, values) for values in _values(model)]
    if header.combine is Combine.MEDIAN:
        weights = dialect.constants(model.nodes["weight"].to_numpy(float)[model.roots].tolist(), "DOUBLE")
        scores = {"s0": dialect.weighted_median(added[0].by_each_tree, weights)}
    else:
        mean = f" / {count}" * (header.combine is Combine.MEAN)
        scores = {f"s{k}": f"coalesce({dialect.sum_of(own.by_each_tree)}, 0){mean}" for k, own in enumerate(added)}
    if header.combine is Combine.MEAN and not header.labels:
        scores["spread"] = dialect.spread(added[0].by_each_tree)
    items = [*kept, *(f"{sql} AS {name}" for name, sql in scores.items()), *["leaves"] * (with_leaves or per_tree)]
    query = dialect.select(items, query)
    if not per_tree:
        return query
    turns = dialect.select(["*", dialect.unnested({"turn": dialect.constants(range(count + 1), "INTEGER")})], query)
    alone = {f"s{k}": f"coalesce({own.by('turn')}, 0)" for k, own in enumerate(added)}
    items = [f"CASE turn WHEN {count} THEN {name} ELSE {alone.get(name, 'NULL')} END AS {name}" for name in scores]
    return dialect.select([*kept, *items, f"nullif(turn, {count}) AS tree"], turns)


def _walk(dialect: RowDialect, model: Model, rows: Rows) -> str:
    tests = _Tests(model)
    starts = dialect.constants(tests.starts, "INTEGER")
    if not tests:
        return starts
    slot = dialect.lookup((test.slot for test in tests), "INTEGER", "here")
    number, text = (listed_value(dialect, model, rows, slot, categorical) for categorical in (False, True))
    outcome = f"({number} < {dialect.lookup((test.cut for test in tests), 'DOUBLE', 'here')})::INTEGER"
    if any(is_text := [math.isnan(test.cut) for test in tests]):
        pairs = [f"{at}:{level}" for at, test in enumerate(tests) for level in test.levels]
        found = dialect.level_number(f"({dialect.cast('here', 'VARCHAR')} || ':' || {text})", pairs)
        outcome = (
            f"CASE WHEN NOT {dialect.lookup(is_text, 'BOOLEAN', 'here')} THEN {outcome} "
            f"WHEN {text} IS NOT NULL THEN ({found} IS NOT NULL)::INTEGER END"
        )
    step = dialect.lookup(
        (own for test in tests for own in test.exits), "INTEGER", f"3 * here + coalesce({outcome}, 2)"
    )
    return dialect.walked(starts, step, max(tests.lengths))


def _values(model: Model) -> list[Any]:
    """For each output, what each node adds to it."""
    if model.header.averages_classes:
        return list(model.distributions().T)
    value, output = (model.nodes[name].fillna(0).to_numpy(float) for name in ("value", "output"))
    return [np.where(output == k, value, 0) for k in range(model.header.outputs)]


class _Added:
    """What trees add to one output. Those that add nothing to a sum are left out."""

    def __init__(self, dialect: RowDialect, model: Model, values: Any) -> None:
        sizes = np.diff(model.roots, append=len(values))
        is_kept = np.logical_or.reduceat(values != 0, model.roots) | (model.header.combine is not Combine.SUM)
        self.dialect, self.values = dialect, values[np.repeat(is_kept, sizes)].tolist()
        self.starts = np.where(is_kept, np.cumsum(sizes * is_kept) - sizes, len(self.values)).tolist()
        trees = dialect.constants(np.flatnonzero(is_kept).tolist(), "INTEGER")
        self.by_each_tree = dialect.mapped(trees, "turn", self.by("turn"))

    def by(self, tree: str) -> str:
        """NULL for a tree that is left out."""
        place = f"{self.dialect.lookup(self.starts, 'INTEGER', tree)} + {self.dialect.element('leaves', tree)}"
        return self.dialect.lookup(self.values, "DOUBLE", place)
