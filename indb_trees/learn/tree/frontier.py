"""The nodes at one depth, and how their splits give the nodes at the next."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from indb_trees.arrays import Flags, Floats, Hashes, Integers
from indb_trees.learn.tree.candidates import NodeCandidates
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.tree.seeds import mixed
from indb_trees.learn.tree.split import monotone
from indb_trees.learn.tree.split.context import Splits
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch


@dataclass
class Frontier:
    """The nodes at one depth of a batch of trees.

    First come those whose histograms are counted, then those whose histograms are derived, then the rest.
    """

    # The number of the first node.
    start: int
    nodes: Trees
    # The nodes' statistics as integers.
    totals: Integers
    seeds: Hashes
    # Which nodes may be split.
    is_open: Flags
    # The least and the greatest value that monotone constraints allow each node.
    bounds: Floats
    counted: int
    derived: int = 0
    # The position of each parent's derived child, and of each counted node's derived sibling; or -1.
    derived_children: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    derived_siblings: Integers = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of_roots(cls, batch: Batch, totals: Integers, scales: Floats) -> Frontier:
        count = len(batch.seeds)
        roots = Trees.leaves(0, np.arange(count), np.full(count, -1), 0, totals / scales)
        is_open = may_split(batch, roots.stats, depth=0)
        return cls(0, roots, totals, batch.seeds, is_open, monotone.unbounded(count), counted=count)

    @property
    def depth(self) -> int:
        return int(self.nodes.depth[0])

    def first(self, count: int) -> range:
        """Return the numbers of the first `count` nodes."""
        return range(self.start, self.start + count)

    def split(self, batch: Batch, splits: Splits, scales: Floats) -> Frontier:
        """Record the splits in these nodes, and return their children."""
        # Until they are put in `order`, the children come split after split.
        first_children = np.cumsum(splits.branch_count) - splits.branch_count
        parents = np.repeat(splits.node, splits.branch_count)
        branches = np.arange(len(parents)) - np.repeat(first_children, splits.branch_count)
        stats = splits.totals / scales
        is_open = may_split(batch, stats, self.depth + 1)

        counted, derived = _counted_and_derived(batch, splits, first_children, is_open)
        is_left_out = np.ones(len(parents), dtype=bool)
        is_left_out[counted] = is_left_out[derived] = False
        order = np.concatenate([counted, derived, np.flatnonzero(is_left_out)])
        positions = np.argsort(order)

        start = self.start + len(self.nodes)
        self._record(splits, first_children)
        self.nodes.children[branches, parents] = start + positions
        derived_children = np.full(len(self.nodes), -1)
        derived_children[parents[derived]] = positions[derived]
        bounds = self._child_bounds(batch, splits, stats)

        parents = parents[order]
        return Frontier(
            start,
            Trees.leaves(start, self.nodes.tree[parents], self.start + parents, self.depth + 1, stats[:, order]),
            totals=splits.totals[:, order],
            seeds=mixed(self.seeds[parents], branches[order]),
            is_open=is_open[order],
            bounds=bounds[:, order],
            counted=len(counted),
            derived=len(derived),
            derived_children=derived_children,
            derived_siblings=derived_children[parents[: len(counted)]],
        )

    def _record(self, splits: Splits, first_children: Integers) -> None:
        nodes = self.nodes = self.nodes.widened(splits.branch_count.max())
        nodes.input[splits.node] = splits.input
        nodes.gain[splits.node] = splits.gain
        nodes.cut[splits.node] = splits.cut
        nodes.rules[splits.node] = splits.rules
        nodes.missing_first[splits.node] = splits.missing_first
        nodes.first_rows[splits.node] = splits.totals[0, first_children]

    def _child_bounds(self, batch: Batch, splits: Splits, stats: Floats) -> Floats:
        bounds = self.bounds[:, splits.node]
        if not (batch.settings.monotone_directions and isinstance(batch.criterion, SecondOrder)):
            return np.repeat(bounds, splits.branch_count, axis=1)
        directions = np.array(batch.settings.monotone_directions)[splits.input]
        return monotone.child_bounds(bounds, batch.criterion.step(stats).reshape(-1, 2), directions)


def may_split(batch: Batch, stats: Floats, depth: int) -> Flags:
    """Return which nodes are shallow, large and impure enough to be split."""
    settings = batch.settings
    is_large: Flags = stats[0] >= max(settings.min_node_size, 2 * settings.min_leaf_size)
    return is_large & batch.criterion.is_impure(stats) & (depth < settings.max_depth)


def _counted_and_derived(
    batch: Batch, splits: Splits, first_children: Integers, is_open: Flags
) -> tuple[Integers, Integers]:
    """Choose the children to count, and those whose histogram is their parent's minus their sibling's."""
    nothing = np.empty(0, np.int64)
    if batch.settings.num_surrogates:
        return np.arange(len(is_open)), nothing
    if isinstance(batch.candidates, NodeCandidates) or splits.branch_count.max() > 2:
        # A parent's histogram covers other inputs than its children need, or more than two children.
        return np.flatnonzero(is_open), nothing
    rows = splits.totals[0]
    second_is_smaller = rows[first_children + 1] < rows[first_children]
    smaller = first_children + second_is_smaller
    larger = first_children + ~second_is_smaller
    return smaller[is_open[smaller] | is_open[larger]], larger[is_open[larger]]
