"""The SQL that sends binned rows through trees."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.draws import Candidates
from indb_trees.learn.tree.trees import Rule, Trees
from indb_trees.learn.workspace.binned import Binned

_ABOVE_EVERY_BIN = 0xFFFF
# Up to this many nodes, writing out each split is quicker than looking its parts up.
_FEW_NODES = 8


class Move(NamedTuple):
    """The rows in the nodes from `low` to `high` go to `node`."""

    node: str
    low: int
    high: int


def route(data: Binned, level: Trees, start: int, candidates: Candidates) -> Move:
    """From the nodes of one level, numbered from `start`, to their children."""
    if len(level.children) > 2:
        return _follow(data, level, start, _rules(data, level), candidates)
    split = np.flatnonzero(level.input >= 0)
    own = slice(split[0], split[-1] + 1)
    low, high = start + own.start, start + own.stop - 1
    if high - low < _FEW_NODES and not (candidates.is_per_node or data.is_uniform):
        return Move(_one_of(data, level, start, range(own.start, own.stop)), low, high)
    nodes, place = np.arange(own.start, own.stop), f"(node - {data.dialect.varying(low)})"
    return Move(_step(data, level, nodes, level.children[:, own], place, candidates), low, high)


def _step(data: Binned, trees: Trees, nodes: Integers, children: Integers, place: str, candidates: Candidates) -> str:
    """The child that a row reaches from the node at `place` in `nodes`, by look-ups alone."""

    def each(values: Integers) -> str:
        is_constant = (values == values[0]).all() and not data.is_uniform
        return str(values[0]) if is_constant else data.dialect.lookup(values.tolist(), "INTEGER", place)

    is_split = trees.input[nodes] >= 0
    inputs = np.where(is_split, trees.input[nodes], trees.input[nodes[is_split][0]])
    found = f"{data.bin_per_node(inputs, place, candidates)}::INTEGER"
    listed = np.flatnonzero(is_split & data.is_categorical[inputs])
    # Taking 1 from the bins wraps the missing bin around to the top.
    shift = (~trees.missing_first[nodes] & data.has_missing[inputs]).astype(np.int64)
    cut = trees.cut[nodes] - shift
    cut[listed] = _ABOVE_EVERY_BIN
    side = f"((({found} - {each(shift)}) & {_ABOVE_EVERY_BIN}) > {each(cut)})::INTEGER"
    if len(listed) or (data.is_uniform and data.is_categorical.any()):
        # One bit for each bin of each categorical split, after a run of zeros for all other nodes.
        sides = [np.zeros(data.stride, dtype=bool), *(~_goes_first(data, trees, node) for node in nodes[listed])]
        offsets = np.zeros(len(inputs), dtype=np.int64)
        offsets[listed] = np.cumsum([len(bits) for bits in sides[:-1]])
        side += f" + {data.dialect.bit(np.concatenate(sides), f'{each(offsets)} + {found}')}"
    return data.dialect.lookup(children.T.ravel().tolist(), "INTEGER", f"2 * {place} + {side}")


def store_leaves(data: Binned, trees: Trees, count: int, candidates: Candidates) -> list[str]:
    """Store `descend` of each of so many trees in a column. Returns their names."""
    names = [f"leaf{root}" for root in range(count)]
    if not data.is_uniform:
        data.assign("INTEGER", {name: descend(data, trees, root) for root, name in enumerate(names)})
        return names
    steps = {}
    for root, name in enumerate(names):
        if len(nodes := trees.nodes_of(root)) > 1:
            steps[name] = _step(data, trees, nodes, np.searchsorted(nodes, trees.children[:, nodes]), name, candidates)
    for values in [dict.fromkeys(names, "0"), *[steps] * int(trees.depth.max())]:
        data.assign("INTEGER", values)
    data.storage.settle()
    return names


def descend(data: Binned, trees: Trees, root: int) -> str:
    """One expression for the leaf that a row reaches in a shallow tree, as a position in `nodes_of(root)`."""
    positions = {node: position for position, node in enumerate(trees.nodes_of(root).tolist())}

    def below(node: int) -> str:
        cases = []
        while trees.input[node] >= 0:
            test, passed, node = _test(data, trees, node)
            cases.append(f"WHEN {test} THEN {below(passed)}")
        return f"CASE {' '.join(cases)} ELSE {positions[node]} END" if cases else str(positions[node])

    return below(root)


def _test(data: Binned, trees: Trees, node: int) -> tuple[str, int, int]:
    """A split as a condition, the child of rows that pass it, and the other child."""
    input, (first, second) = int(trees.input[node]), trees.children[:, node].tolist()
    found = data.bin(input)
    if trees.rules[node] is not None:
        return f"{data.dialect.bit(_goes_first(data, trees, node), found)} = 1", first, second
    # A CASE is quickest if most rows fail its tests.
    is_first_larger = trees.first_rows[node] * 2 > trees.stats[0, node]
    if trees.missing_first[node] or not data.has_missing[input]:
        return (
            (f"{found} > {trees.cut[node]}", second, first)
            if is_first_larger
            else (f"{found} <= {trees.cut[node]}", first, second)
        )
    return f"{found} BETWEEN 1 AND {trees.cut[node]}", first, second


def _one_of(data: Binned, level: Trees, start: int, places: range) -> str:
    """The child of each row in a few nodes, by a binary search for its node."""
    if len(places) > 1:
        half = len(places) // 2
        below, above = (_one_of(data, level, start, part) for part in (places[:half], places[half:]))
        return f"CASE WHEN node < {start + places[half]} THEN {below} ELSE {above} END"
    if level.input[places[0]] < 0:
        return "node"
    test, passed, failed = _test(data, level, places[0])
    return f"{failed} + ({test})::INTEGER * {passed - failed}"


def _goes_first(data: Binned, trees: Trees, node: int) -> NDArray[np.bool_]:
    """For each bin of a categorical split's input."""
    return np.asarray(trees.rules[node].by_level(data.bins[trees.input[node]]) == 0)


def route_present(data: Binned, level: Trees, start: int, candidates: Candidates) -> Move:
    """Like `route`, but rows that lack their node's input stay where they are."""
    rules = {place: replace(rule, missing=-1) for place, rule in _rules(data, level).items()}
    return _follow(data, level, start, rules, candidates)


def route_missing(data: Binned, level: Trees, start: int, candidates: Candidates) -> list[Move]:
    """Those rows move: by each surrogate in turn, and then to the branch for missing values."""
    lists = {place: rules for place, rules in enumerate(level.surrogates) if rules}
    ranks = range(max(map(len, lists.values()), default=0))
    turns = [{place: rules[rank] for place, rules in lists.items() if rank < len(rules)} for rank in ranks]
    return [_follow(data, level, start, rules, candidates) for rules in [*turns, _rules(data, level)]]


def _rules(data: Binned, level: Trees) -> dict[int, Rule]:
    return {place: level.rule(place, data.bins) for place in np.flatnonzero(level.input >= 0).tolist()}


def _follow(data: Binned, level: Trees, start: int, rules: Mapping[int, Rule], candidates: Candidates) -> Move:
    """Any rules, by node. Each node has a run of outcomes: for a missing value, then for each stretch or level."""
    count, place = len(level.tree), f"(node - {start})"
    stretches = max((len(rule.bins) for rule in rules.values() if not data.is_categorical[rule.input]), default=1)
    inputs, cuts = np.full(count, next(iter(rules.values())).input), np.full((stretches - 1, count), _ABOVE_EVERY_BIN)
    outcomes, by_level = [np.full(2, start + node) for node in range(count)], np.zeros(count, dtype=np.int64)
    for node, rule in rules.items():
        inputs[node], by_level[node] = rule.input, data.is_categorical[rule.input]
        if by_level[node]:
            branches = rule.by_level(data.bins[rule.input])
        else:
            branches, cuts[: len(rule.bins) - 1, node] = np.append(rule.missing, rule.branches), rule.bins[:-1]
        outcomes[node] = np.where(branches < 0, start + node, level.children[branches, node])

    def each(values: Integers) -> str:
        return data.dialect.lookup(values.tolist(), "INTEGER", place)

    found = f"{data.bin_per_node(inputs, place, candidates)}::INTEGER"
    stretch = " + ".join(f"({found} > {bound})::INTEGER" for bound in ["0", *map(each, cuts)])
    position = f"CASE {each(by_level)} WHEN 1 THEN {found} ELSE {stretch} END" if by_level.any() else stretch
    offsets = np.cumsum([0, *map(len, outcomes[:-1])])
    child = data.dialect.lookup(np.concatenate(outcomes).tolist(), "INTEGER", f"{each(offsets)} + {position}")
    return Move(child, start, start + count - 1)
