"""The SQL that sends binned rows down trees. Nothing here runs a statement."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Flags, Integers
from indb_trees.learn.binned.layouts.layout import Layout, node_position
from indb_trees.learn.tree.bins import Binning
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates
from indb_trees.learn.tree.trees import Rule, Trees
from indb_trees.learn.tree.workspace import Moving

_ABOVE_EVERY_BIN = 0xFFFF
# Up to this many nodes, writing out each split is quicker than looking its parts up.
_FEW_NODES = 8


class NodeSql(NamedTuple):
    """SQL for the number of a node, and how many CASE branches it holds."""

    sql: str
    branches: int = 0


class Move(NamedTuple):
    """The rows in `nodes` go to `child`."""

    nodes: range
    child: NodeSql


@dataclass(frozen=True)
class Router:
    """Writes splits as SQL over rows of one layout, which were copied for `candidates` if at all."""

    layout: Layout
    binning: Binning
    candidates: Candidates
    # For each input, whether any row may be in bin 0.
    has_missing: Flags

    def moves(self, frontier: Trees, start: int, moving: Moving) -> list[Move]:
        """Write the updates that take rows from the nodes of one depth, numbered from `start`, to their children."""
        if moving is Moving.ALL and len(frontier.children) == 2:
            return [self._binary_move(frontier, start)]
        split_nodes = np.flatnonzero(frontier.is_split).tolist()
        rules = {node: frontier.rule(node, self.binning.bin_counts) for node in split_nodes}
        if moving is Moving.PRESENT:
            rules = {node: replace(rule, missing=-1) for node, rule in rules.items()}
        turns = _surrogates_by_rank(frontier) if moving is Moving.MISSING else []
        return [self._move_by_rules(frontier, start, turn) for turn in [*turns, rules]]

    def leaf(self, trees: Trees, root: int) -> NodeSql:
        """Write one expression for the leaf that a row reaches in a shallow tree, as a position in `nodes_of`."""
        nodes = trees.nodes_of(root)
        positions = {node: position for position, node in enumerate(nodes.tolist())}

        def below(node: int) -> str:
            cases = []
            while trees.input[node] >= 0:
                test, passed, node = self._test(trees, node)
                cases.append(f"WHEN {test} THEN {below(passed)}")
            return f"CASE {' '.join(cases)} ELSE {positions[node]} END" if cases else str(positions[node])

        return NodeSql(below(root), branches=int(trees.is_split[nodes].sum()))

    def next_node(self, trees: Trees, root: int, position: str) -> str:
        """Write SQL for one step down a tree from `position`. Both are positions in `nodes_of`."""
        nodes = trees.nodes_of(root)
        return self._by_lookups(trees, nodes, np.searchsorted(nodes, trees.children[:, nodes]), position)

    def _binary_move(self, frontier: Trees, start: int) -> Move:
        split_nodes = np.flatnonzero(frontier.is_split)
        positions = range(split_nodes[0], split_nodes[-1] + 1)
        nodes = range(start + positions.start, start + positions.stop)
        needs_lookups = self.layout.has_uniform_sql or isinstance(self.candidates, NodeCandidates)
        if len(nodes) <= _FEW_NODES and not needs_lookups:
            return Move(nodes, NodeSql(self._written_out(frontier, start, positions), branches=len(nodes) - 1))
        position = node_position(self.layout.dialect, nodes)
        child = self._by_lookups(frontier, np.array(positions), frontier.children[:, positions], position)
        return Move(nodes, NodeSql(child))

    def _written_out(self, frontier: Trees, start: int, positions: range) -> str:
        """Write SQL for the child of a row in a few nodes, by a binary search for its node."""
        if len(positions) > 1:
            half = len(positions) // 2
            below = self._written_out(frontier, start, positions[:half])
            above = self._written_out(frontier, start, positions[half:])
            return f"CASE WHEN node < {start + positions[half]} THEN {below} ELSE {above} END"
        if not frontier.is_split[positions[0]]:
            return "node"
        test, passed, failed = self._test(frontier, positions[0])
        return f"{failed} + ({test})::INTEGER * {passed - failed}"

    def _test(self, trees: Trees, node: int) -> tuple[str, int, int]:
        """Write a split as a condition. Also return the child of the rows that meet it, and the other child."""
        input, cut = int(trees.input[node]), trees.cut[node]
        first, second = trees.children[:, node].tolist()
        bin = self.layout.bin(input)
        if trees.rules[node] is not None:
            return f"{self.layout.dialect.bit(self._goes_first(trees, node), bin)} = 1", first, second
        if self.has_missing[input] and not trees.missing_first[node]:
            return f"{bin} BETWEEN 1 AND {cut}", first, second
        # A CASE is quickest if most rows fail its tests.
        if trees.first_rows[node] * 2 > trees.stats[0, node]:
            return f"{bin} > {cut}", second, first
        return f"{bin} <= {cut}", first, second

    def _goes_first(self, trees: Trees, node: int) -> Flags:
        """Return whether each bin of a categorical split's input takes the first branch."""
        return np.asarray(trees.rules[node].branch_by_bin(self.binning.bin_counts[trees.input[node]]) == 0)

    def _by_lookups(self, trees: Trees, nodes: Integers, children: Integers, position: str) -> str:
        """Write SQL for the child that a row reaches from the node at `position` in `nodes`, by look-ups alone."""
        dialect, is_uniform = self.layout.dialect, self.layout.has_uniform_sql

        def of_node(values: Integers) -> str:
            if (values == values[0]).all() and not is_uniform:
                return str(values[0])
            return dialect.lookup(values.tolist(), "INTEGER", position)

        # A leaf is its own child on both sides, so any input will do for it.
        is_split = trees.is_split[nodes]
        inputs = np.where(is_split, trees.input[nodes], trees.input[nodes[is_split][0]])
        bin = f"{self.layout.looked_up_bin(inputs, position, self.candidates)}::INTEGER"
        categorical = np.flatnonzero(is_split & self.binning.is_categorical[inputs])

        # Taking 1 from the bins wraps the missing bin around to the top.
        shifts = (~trees.missing_first[nodes] & self.has_missing[inputs]).astype(np.int64)
        cuts = trees.cut[nodes] - shifts
        cuts[categorical] = _ABOVE_EVERY_BIN
        side = f"((({bin} - {of_node(shifts)}) & {_ABOVE_EVERY_BIN}) > {of_node(cuts)})::INTEGER"

        if len(categorical) or (is_uniform and self.binning.is_categorical.any()):
            # One bit for each bin of each categorical split, after a run of zeros for all other nodes.
            runs = [np.zeros(self.binning.most_bins, dtype=bool)]
            runs += [~self._goes_first(trees, node) for node in nodes[categorical]]
            offsets = np.zeros(len(nodes), dtype=np.int64)
            offsets[categorical] = np.cumsum([len(run) for run in runs[:-1]])
            side += " + " + dialect.bit(np.concatenate(runs), f"{of_node(offsets)} + {bin}")
        return dialect.lookup(children.T.ravel().tolist(), "INTEGER", f"2 * {position} + {side}")

    def _move_by_rules(self, frontier: Trees, start: int, rules: Mapping[int, Rule]) -> Move:
        """Write the move for any rules. Each node has a run of outcomes: for missing, then for each range or level."""
        dialect, is_categorical = self.layout.dialect, self.binning.is_categorical
        nodes = range(start, start + len(frontier))
        most_ranges = max((len(rule.bins) for rule in rules.values() if not is_categorical[rule.input]), default=1)

        # In a node without a rule, rows stay where they are.
        inputs = np.full(len(nodes), next(iter(rules.values())).input)
        cuts = np.full((most_ranges - 1, len(nodes)), _ABOVE_EVERY_BIN)
        by_level = np.zeros(len(nodes), dtype=np.int64)
        outcomes = [np.full(2, node) for node in nodes]
        for position, rule in rules.items():
            inputs[position] = rule.input
            if is_categorical[rule.input]:
                by_level[position] = 1
                branches = rule.branch_by_bin(self.binning.bin_counts[rule.input])
            else:
                cuts[: len(rule.bins) - 1, position] = rule.bins[:-1]
                branches = np.append(rule.missing, rule.branches)
            outcomes[position] = np.where(branches < 0, nodes[position], frontier.children[branches, position])

        def of_node(values: Integers) -> str:
            return dialect.lookup(values.tolist(), "INTEGER", node_position(dialect, nodes))

        bin = f"{self.layout.looked_up_bin(inputs, node_position(dialect, nodes), self.candidates)}::INTEGER"
        outcome = " + ".join(f"({bin} > {bound})::INTEGER" for bound in ["0", *map(of_node, cuts)])
        if by_level.any():
            outcome = f"CASE {of_node(by_level)} WHEN 1 THEN {bin} ELSE {outcome} END"
        offsets = np.cumsum([0, *map(len, outcomes[:-1])])
        child = dialect.lookup(np.concatenate(outcomes).tolist(), "INTEGER", f"{of_node(offsets)} + {outcome}")
        return Move(nodes, NodeSql(child, branches=int(by_level.any())))


def _surrogates_by_rank(frontier: Trees) -> list[dict[int, Rule]]:
    """Return, for each rank, the surrogate of that rank of each node that has one."""
    lists = {position: rules for position, rules in enumerate(frontier.surrogates) if rules}
    most = max(map(len, lists.values()), default=0)
    return [{position: rules[rank] for position, rules in lists.items() if rank < len(rules)} for rank in range(most)]
