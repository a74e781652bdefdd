"""A batch of grown trees, and the SQL that sends binned rows through them."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import Floats
from indb_trees.learn.draws import Candidates
from indb_trees.learn.lanes import Integers

_ABOVE_EVERY_BIN = 0xFFFF
# Up to this many nodes, writing out each split is quicker than looking its parts up.
_FEW_NODES = 8


@dataclass
class Trees:
    """One entry for each node. A node's number is its position: roots first, then level after level."""

    tree: Integers
    parent: Integers
    depth: Integers
    stats: Floats
    # The rest describes a node's split. A leaf has input -1, and is its own child.
    input: Integers
    gain: Floats
    cut: Integers
    members: NDArray[np.object_]
    missing_first: NDArray[np.bool_]
    first_rows: Integers
    children: Integers

    @classmethod
    def leaves(cls, start: int, tree: Integers, parent: Integers, depth: int, stats: Floats) -> Trees:
        count = len(tree)
        return cls(
            tree,
            parent,
            np.full(count, depth),
            stats,
            input=np.full(count, -1),
            gain=np.full(count, np.nan),
            cut=np.zeros(count, dtype=np.int64),
            members=np.full(count, None, dtype=object),
            missing_first=np.ones(count, dtype=bool),
            first_rows=np.zeros(count, dtype=np.int64),
            children=np.tile(start + np.arange(count), (2, 1)),
        )

    @classmethod
    def joined(cls, parts: list[Trees]) -> Trees:
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(cls)))

    def nodes_of(self, root: int) -> Integers:
        return np.flatnonzero(self.tree == root)

    def with_leaf_stats(self, stats: Floats) -> None:
        """Replace the leaves' statistics, and add them up to the roots."""
        self.stats = stats
        for depth in reversed(range(int(self.depth.max()))):
            own = np.flatnonzero((self.depth == depth) & (self.input >= 0))
            stats[:, own] = stats[:, self.children[0, own]] + stats[:, self.children[1, own]]


def route(data: Binned, table: str, level: Trees, start: int, candidates: Candidates) -> str:
    """The statement that moves rows from the nodes of one level, numbered from `start`, to their children."""
    split = np.flatnonzero(level.input >= 0)
    own = slice(split[0], split[-1] + 1)
    low, high = start + own.start, start + own.stop - 1
    place, rows = f"(node - {low})", f"WHERE node BETWEEN {low} AND {high}"
    if high - low < _FEW_NODES and not candidates.is_per_node:
        return f"UPDATE {table} SET node = {_one_of(data, level, start, range(own.start, own.stop))} {rows}"

    def each(values: Integers) -> str:
        return str(values[0]) if (values == values[0]).all() else data.dialect.lookup(values.tolist(), "INTEGER", place)

    inputs = np.where(level.input[own] >= 0, level.input[own], level.input[split[0]])
    found = f"{data.bin_per_node(inputs, place, candidates)}::INTEGER"
    listed = np.flatnonzero((level.input[own] >= 0) & data.is_categorical[inputs])
    # Taking 1 from the bins wraps the missing bin around to the top.
    shift = (~level.missing_first[own] & data.has_missing[inputs]).astype(np.int64)
    cut = level.cut[own] - shift
    cut[listed] = _ABOVE_EVERY_BIN
    side = f"((({found} - {each(shift)}) & {_ABOVE_EVERY_BIN}) > {each(cut)})::INTEGER"
    if len(listed):
        # One bit for each bin of each categorical split, after a run of zeros for all other nodes.
        sides = [np.zeros(data.stride, dtype=bool), *(~_goes_first(data, level, own.start + i) for i in listed)]
        offsets = np.zeros(len(inputs), dtype=np.int64)
        offsets[listed] = np.cumsum([len(bits) for bits in sides[:-1]])
        side += f" + {data.dialect.bit(np.concatenate(sides), f'{each(offsets)} + {found}')}"
    child = data.dialect.lookup(level.children[:, own].T.ravel().tolist(), "INTEGER", f"2 * {place} + {side}")
    return f"UPDATE {table} SET node = {child} {rows}"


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
    if trees.members[node] is not None:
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
    bits = np.zeros(data.bins[trees.input[node]], dtype=bool)
    bits[trees.members[node]], bits[0] = True, trees.missing_first[node]
    return bits
