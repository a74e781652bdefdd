"""A batch of grown trees, whose splits speak of bins."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from indb_trees.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Rule:
    """The branch that each bin of an input takes, or -1 for none.

    For a category, `bins` lists levels, and the others take `other`. For a number, each of `bins` ends a range of bins.
    """

    input: int
    bins: Integers
    branches: Integers
    missing: int
    other: int = -1
    # Of a surrogate: the share of rows that it sends where the split's own rule does.
    agreement: float = 1

    def branch_by_bin(self, bin_count: int) -> Integers:
        """Return the branch of every bin of a category."""
        branches = np.full(bin_count, self.other)
        branches[self.bins] = self.branches
        branches[0] = self.missing
        return branches


@dataclass
class Trees:
    """Arrays with an entry for each node. A node's number is its position: roots first, then depth after depth."""

    tree: Integers
    parent: Integers
    depth: Integers
    stats: Floats
    # The rest describes a node's split. A leaf has input -1.
    input: Integers
    gain: Floats
    # A Rule, or None where the bins up to `cut` take the first of two branches.
    rules: NDArray[np.object_]
    cut: Integers
    missing_first: Flags
    # How many rows take the first branch.
    first_rows: Integers
    # A list of Rules, or None.
    surrogates: NDArray[np.object_]
    # A row for each branch, with -1 where a split has no such branch. A leaf is its own child.
    children: Integers

    @classmethod
    def leaves(cls, start: int, tree: Integers, parent: Integers, depth: int, stats: Floats) -> Trees:
        """Make the nodes of one depth, numbered from `start`, which have no splits yet."""
        count = len(tree)
        return cls(
            tree,
            parent,
            np.full(count, depth),
            stats,
            input=np.full(count, -1),
            gain=np.full(count, np.nan),
            rules=np.full(count, None, dtype=object),
            cut=np.zeros(count, dtype=np.int64),
            missing_first=np.ones(count, dtype=bool),
            first_rows=np.zeros(count, dtype=np.int64),
            surrogates=np.full(count, None, dtype=object),
            children=np.tile(start + np.arange(count), (2, 1)),
        )

    @classmethod
    def concatenated(cls, parts: list[Trees]) -> Trees:
        branches = max(len(part.children) for part in parts)
        parts = [part.widened(branches) for part in parts]
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.tree)

    @property
    def is_split(self) -> Flags:
        return self.input >= 0

    def widened(self, branches: int) -> Trees:
        """Return these nodes, with room for at least so many children each."""
        more = branches - len(self.children)
        if more <= 0:
            return self
        return replace(self, children=np.vstack([self.children, np.full((more, len(self)), -1)]))

    def selected(self, nodes: Integers | Flags) -> Trees:
        """Copy some nodes. Their parents and children keep their numbers."""
        part = Trees(*(getattr(self, f.name)[..., nodes] for f in fields(self)))
        return replace(part, children=part.children[(part.children >= 0).any(axis=1)])

    def rule(self, node: int, bin_counts: Integers) -> Rule:
        """Return a node's split as a Rule, also if it is a plain cut."""
        rule = self.rules[node]
        if isinstance(rule, Rule):
            return rule
        input = int(self.input[node])
        ends = np.unique([self.cut[node], bin_counts[input] - 1])
        return Rule(input, ends, np.arange(len(ends)), missing=0 if self.missing_first[node] else 1)

    def nodes_of(self, root: int) -> Integers:
        return np.flatnonzero(self.tree == root)

    def by_depth(self) -> list[Integers]:
        """Return the nodes of each depth."""
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.depth)) + 1)

    def summed_up(self, leaf_values: Floats) -> Floats:
        """Return every node's total over its leaves. `leaf_values` has zeros in the columns of the other nodes."""
        totals = leaf_values.copy()
        for nodes in self.by_depth()[:0:-1]:
            np.add.at(totals.T, self.parent[nodes], totals.T[nodes])
        return totals

    def pruned(self, is_collapsed: Flags) -> tuple[Trees, Integers]:
        """Turn some splits into leaves. Also return, for each old node, the new node that holds its rows."""
        holder = np.arange(len(self))
        for nodes in self.by_depth()[1:]:
            above = holder[self.parent[nodes]]
            holder[nodes] = np.where(is_collapsed[above], above, nodes)
        is_kept = holder == np.arange(len(self))
        numbers = (np.cumsum(is_kept) - 1)[holder]

        trees = self.selected(is_kept)
        trees.parent = np.where(trees.parent < 0, -1, numbers[trees.parent])
        trees.children = np.where(trees.children < 0, -1, numbers[trees.children])
        new_leaves = is_collapsed[is_kept]
        trees.input[new_leaves] = -1
        trees.gain[new_leaves] = np.nan
        trees.rules[new_leaves] = None
        trees.surrogates[new_leaves] = None
        return trees, numbers
