"""The one grower. It grows a batch of trees depth by depth: count, find the splits, move the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from indb_trees.arrays import Flags, Floats
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates
from indb_trees.learn.tree.frontier import Frontier, may_split
from indb_trees.learn.tree.histogram import Histogram, per_statistic
from indb_trees.learn.tree.seeds import uniform
from indb_trees.learn.tree.split.context import SearchContext, Splits
from indb_trees.learn.tree.split.search import best_splits
from indb_trees.learn.tree.split.surrogates import best_surrogates
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Moving, Workspace

# A forest's node of fewer rows may become a leaf if its inputs offer no split. That is better on noisy data.
_LARGE_NODE = 100


class Grower:
    """Grows the batch of trees whose rows a workspace holds."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.batch = workspace.batch
        self.frontiers: list[Frontier] = []

    @property
    def trees(self) -> Trees:
        """The trees as far as they have grown."""
        return Trees.concatenated([frontier.nodes for frontier in self.frontiers])

    def grow(self, to_leaves: bool, on_depth: Callable[[int], None] | None = None) -> Trees:
        """Grow the trees. Unless the rows are wanted `to_leaves`, their last move is saved."""
        frontier, histogram = self._roots()
        self.frontiers = [frontier]
        while frontier.is_open.any():
            candidates = self.batch.candidates.for_nodes(frontier.seeds[: frontier.counted + frontier.derived])
            if frontier.depth:
                histogram = self._histogram(frontier, candidates, histogram)
            splits = self._splits(frontier, candidates, histogram)
            if not len(splits.node):
                break
            parents = frontier
            frontier = parents.split(self.batch, splits, self.workspace.scales)
            self.frontiers.append(frontier)
            if self.batch.settings.num_surrogates:
                self._advance_with_surrogates(parents, frontier)
            elif to_leaves or frontier.is_open.any():
                self.workspace.advance(parents.nodes, parents.start, Moving.ALL)
            if on_depth:
                on_depth(frontier.depth)
        return self.trees

    def _roots(self) -> tuple[Frontier, Histogram]:
        batch, workspace = self.batch, self.workspace
        roots = range(len(batch.seeds))
        histogram = workspace.histogram(roots, batch.candidates.for_nodes(batch.seeds))
        if batch.binning.implied_bins is None:
            totals = histogram.unpacked(workspace.packing, batch.criterion).node_totals(len(roots))
        else:
            totals = workspace.totals(roots)
        return Frontier.of_roots(batch, totals, workspace.scales), histogram

    def _histogram(self, frontier: Frontier, candidates: Candidates, of_parents: Histogram) -> Histogram:
        counted = self.workspace.histogram(frontier.first(frontier.counted), candidates)
        if not frontier.derived:
            return counted
        parents = of_parents.renumbered(frontier.derived_children)
        siblings = counted.renumbered(frontier.derived_siblings)
        return counted.followed_by(parents.minus(siblings))

    def _splits(self, frontier: Frontier, candidates: Candidates, histogram: Histogram) -> Splits:
        workspace = self.workspace
        context = self._context(frontier, candidates)
        splits = best_splits(context, histogram, workspace.packing, workspace.threads)
        if not isinstance(candidates, NodeCandidates):
            return splits

        retries = context.is_open & self._deserves_more_inputs(frontier, candidates)
        retries[splits.node] = False
        if not retries.any():
            return splits
        others = candidates.following()
        histogram = workspace.histogram(frontier.first(frontier.counted), others, retries)
        more = best_splits(replace(context, candidates=others), histogram, workspace.packing, workspace.threads)
        return Splits.concatenated([splits, more])

    def _context(self, frontier: Frontier, candidates: Candidates) -> SearchContext:
        batch, settings = self.batch, self.batch.settings
        noise, variance = self._dispersion(frontier)
        allowed = None
        if settings.mtry and 0 < settings.mtry < candidates.slots and not isinstance(candidates, NodeCandidates):
            # The histograms cover every input, so a node's draw only limits its choice.
            allowed = NodeCandidates(np.arange(settings.mtry), batch.binning.input_count, frontier.seeds)
        return SearchContext(
            batch.binning,
            settings,
            batch.criterion,
            candidates,
            units=1 / self.workspace.scales,
            errors=per_statistic(self.workspace.packing.errors, batch.criterion),
            totals=frontier.totals,
            is_open=frontier.is_open & (variance >= settings.min_variance),
            variance=variance,
            noise=noise if batch.needs_noise else None,
            allowed=allowed,
            bounds=frontier.bounds if settings.monotone_directions else None,
            draws=uniform(frontier.seeds) if settings.is_bagged else None,
        )

    def _dispersion(self, frontier: Frontier) -> tuple[Floats, Floats]:
        """Return each node's noise and variance, or zeros if the search needs neither."""
        noise, variance = np.zeros((2, len(frontier.nodes)))
        if self.batch.needs_noise or self.batch.needs_variance:
            count = frontier.counted + frontier.derived
            stats = frontier.nodes.stats[:, :count]
            noise[:count], variance[:count] = self.workspace.dispersion(frontier.first(count), stats)
        return noise, variance

    def _deserves_more_inputs(self, frontier: Frontier, candidates: NodeCandidates) -> Flags:
        """Return which nodes try further inputs if those that they drew offer no split.

        A large node does, and one that drew only inputs which may offer none anywhere: constants, or many levels.
        """
        binning = self.batch.binning
        is_doubtful = (binning.bin_counts <= 2) | binning.has_many_levels
        deserves: Flags = frontier.nodes.stats[0] >= _LARGE_NODE
        if is_doubtful.any():
            deserves[: frontier.counted] |= is_doubtful[candidates.matrix()].all(axis=1)
        return deserves

    def _advance_with_surrogates(self, parents: Frontier, children: Frontier) -> None:
        """Move the rows that have their node's input, learn surrogates from them, move the rest, and count again."""
        workspace = self.workspace
        workspace.advance(parents.nodes, parents.start, Moving.PRESENT)
        self._learn_surrogates(parents, children)
        workspace.advance(parents.nodes, parents.start, Moving.MISSING)
        children.totals = workspace.totals(children.first(len(children.nodes)))
        children.nodes.stats = children.totals / workspace.scales
        children.is_open = may_split(self.batch, children.nodes.stats, children.depth)

    def _learn_surrogates(self, parents: Frontier, children: Frontier) -> None:
        batch, workspace = self.batch, self.workspace
        every_input = replace(batch.candidates, inputs=np.arange(batch.binning.input_count)).for_nodes(children.seeds)
        histogram = workspace.histogram(children.first(children.counted), every_input)
        histogram = histogram.unpacked(workspace.packing, batch.criterion)

        pairs, bins = histogram.numbering.pairs_and_bins(histogram.cells)
        child, slots = histogram.numbering.nodes_and_slots(pairs)
        inputs = every_input.input_of(child, slots)
        cover = batch.criterion.cover(histogram.sums / workspace.scales)
        parent = children.nodes.parent[child] - parents.start
        branches = children.start + child - parents.nodes.children[0, parent]
        for cells in np.split(np.arange(len(parent)), np.flatnonzero(np.diff(parent)) + 1):
            node = parent[cells[0]]
            cells = cells[(inputs[cells] != parents.nodes.input[node]) & (bins[cells] > 0)]
            parents.nodes.surrogates[node] = best_surrogates(
                batch.binning, branches[cells], inputs[cells], bins[cells], cover[cells], batch.settings.num_surrogates
            )
