"""A batch of grown trees, which speak of bins."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.tree.arrays import Floats, Integers


@dataclass(frozen=True)
class Rule:
    """Which branch each bin takes; -1 is none.

    For a category, `bins` lists levels, and the others take `other`. For a number, each ends a stretch of bins.
    """

    input: int
    bins: Integers
    branches: Integers
    missing: int
    other: int = -1
    # Of a surrogate: the share of rows that it sends where the split's own rule does.
    agreement: float = 1

    def by_level(self, bins: int) -> Integers:
        branches = np.full(bins, self.other)
        branches[self.bins], branches[0] = self.branches, self.missing
        return branches


@dataclass
class Trees:
    """One entry for each node. A node's number is its position: roots first, then level after level."""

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
    missing_first: NDArray[np.bool_]
    first_rows: Integers
    # A list of Rules, or None.
    surrogates: NDArray[np.object_]
    # A row for each branch, with -1 where a split has no such branch. A leaf is its own child.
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
            rules=np.full(count, None, dtype=object),
            cut=np.zeros(count, dtype=np.int64),
            missing_first=np.ones(count, dtype=bool),
            first_rows=np.zeros(count, dtype=np.int64),
            surrogates=np.full(count, None, dtype=object),
            children=np.tile(start + np.arange(count), (2, 1)),
        )

    @classmethod
    def joined(cls, parts: list[Trees]) -> Trees:
        width = max(len(part.children) for part in parts)
        parts = [part.widened(width) for part in parts]
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(cls)))

    def widened(self, branches: int) -> Trees:
        if (more := branches - len(self.children)) <= 0:
            return self
        return replace(self, children=np.vstack([self.children, np.full((more, len(self.tree)), -1)]))

    def rule(self, node: int, bins: Integers) -> Rule:
        """`bins` is each input's number of bins."""
        if isinstance(rule := self.rules[node], Rule):
            return rule
        input = int(self.input[node])
        ends = np.unique([self.cut[node], bins[input] - 1])
        return Rule(input, ends, np.arange(len(ends)), int(not self.missing_first[node]))

    def nodes_of(self, root: int) -> Integers:
        return np.flatnonzero(self.tree == root)

    def levels(self) -> list[Integers]:
        return np.split(np.arange(len(self.depth)), np.flatnonzero(np.diff(self.depth)) + 1)

    def summed(self, leaves: Floats) -> Floats:
        """From a column for each leaf, and zeros for the other nodes, to every node's total."""
        totals = leaves.copy()
        for level in self.levels()[:0:-1]:
            np.add.at(totals.T, self.parent[level], totals.T[level])
        return totals

    def pruned(self, is_collapsed: NDArray[np.bool_]) -> tuple[Trees, Integers]:
        """With some splits turned into leaves. Also, for each old node, the new one that holds its rows."""
        holder = np.arange(len(self.tree))
        for level in self.levels()[1:]:
            above = holder[self.parent[level]]
            holder[level] = np.where(is_collapsed[above], above, level)
        is_kept = holder == np.arange(len(holder))
        numbers = (np.cumsum(is_kept) - 1)[holder]
        trees = Trees(*(getattr(self, f.name)[..., is_kept] for f in fields(self)))
        trees.parent, trees.children = (np.where(old < 0, -1, numbers[old]) for old in (trees.parent, trees.children))
        leaves = is_collapsed[is_kept]
        trees.input[leaves], trees.gain[leaves], trees.rules[leaves], trees.surrogates[leaves] = -1, np.nan, None, None
        return trees, numbers
