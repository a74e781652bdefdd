"""Growing the trees of one boosting round, on all rows or on a fresh sample."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.learn.binned.statistics import RowStatistics
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.settings import Settings
from indb_trees.learn.tree.candidates import Candidates
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.tree.seeds import mixed, seeded
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace import batches
from indb_trees.learn.workspace.leaves import leaf_expressions, recounted_stats, stored_leaves
from indb_trees.learn.workspace.routing import NodeSql

# A larger table supports a better model, and so needs larger samples to match it.
_LEAST_SAMPLE_ROWS = 48_000
_MOST_SAMPLE_ROWS = 120_000
_SAMPLE_SHARE = 0.04
_SAMPLE_ROWS_PER_LEAF = 400
# A round that gains more than this share of the squared mean absolute residual is followed by one on all rows.
_MOST_EXPLAINED = 0.5
_BATCH_ROWS = 400_000
_MAX_BATCH_TREES = 64
# A tree that grew on a copy of the rows is applied as one expression, which must be shallow.
_MAX_COPIED_DEPTH = 30


@dataclass(frozen=True)
class GrownBatch:
    """Some of a round's trees."""

    # Their positions in the round.
    positions: range
    batch: Batch
    trees: Trees
    # For each tree, the leaf of a row of the binned table, as a position in `Trees.nodes_of`.
    leaves: list[NodeSql]


class Rounds:
    """Grows round after round of trees, and decides which rows each round sees."""

    def __init__(self, data: Binned, settings: Settings, criterion: Criterion, trees_per_round: int = 1) -> None:
        self.data = data
        self.settings = settings
        self.criterion = criterion
        # About how many rows a sampled round draws for each tree; None if no round is sampled.
        self.sample_size = _sample_size(data, settings, trees_per_round)
        self._samples_next = self.sample_size is not None
        self._fraction = settings.sample_fraction or (settings.tree_size or data.table_rows) / data.table_rows
        # The rows that SampleFraction lets this round's trees see.
        self.drawn = data

    def grow(self, round: int, statistics: Sequence[RowStatistics], candidates: Candidates) -> Iterator[GrownBatch]:
        """Grow a tree for each of `statistics`, and yield them batch by batch."""
        data, settings = self.data, self.settings
        if self._fraction < 1:
            self.drawn = data.drawn(self._fraction, settings.seed, round)
        totals = data.absolute_sums(statistics)
        seeds = mixed(seeded(settings.seed, np.array([round])), np.arange(len(statistics)))
        sample_size = self.sample_size if self._samples_next else None

        gain = 0.0
        step = self._batch_size(sample_size or data.source.count)
        for start in range(0, len(statistics), step):
            part = slice(start, start + step)
            batch = Batch(data.binning, settings.tree, self.criterion, candidates, seeds[part])
            if sample_size:
                trees, leaves = self._on_sample(batch, statistics[part], totals[part], sample_size)
            else:
                trees, leaves = self._on_all_rows(batch, statistics[part], totals[part])
            gain += float(np.nansum(trees.gain))
            yield GrownBatch(range(len(statistics))[part], batch, trees, leaves)

        if self.sample_size and statistics[0].gradient:
            # While trees explain much of what is left, the final loss is far smaller than today's, and the
            # small errors of sampled splits would make up much of it.
            left_to_explain = sum(gradient * gradient / hessian for hessian, gradient in totals if hessian)
            self._samples_next = gain <= _MOST_EXPLAINED * left_to_explain

    def _batch_size(self, rows_per_tree: int) -> int:
        if self.settings.tree.max_depth > _MAX_COPIED_DEPTH:
            return 1
        return min(max(_BATCH_ROWS // rows_per_tree, 1), _MAX_BATCH_TREES)

    def _on_all_rows(
        self, batch: Batch, statistics: Sequence[RowStatistics], totals: list[list[float]]
    ) -> tuple[Trees, list[NodeSql]]:
        data = self.data
        if len(statistics) == 1 and self.drawn is data:
            workspace = batches.in_place(data, batch, statistics[0], totals[0])
            return Grower(workspace).grow(to_leaves=True), [NodeSql("node")]
        workspace = batches.stacked(data, self.drawn, batch, statistics, totals)
        trees = Grower(workspace).grow(to_leaves=False)
        workspace.storage.drop()
        if data.layout.has_uniform_sql and data.source.count > _LEAST_SAMPLE_ROWS:
            return trees, stored_leaves(data, batch, trees)
        return trees, leaf_expressions(data, batch, trees)

    def _on_sample(
        self, batch: Batch, statistics: Sequence[RowStatistics], totals: list[list[float]], size: int
    ) -> tuple[Trees, list[NodeSql]]:
        """Choose the splits on a sample. Every drawn row then sets the leaves' values."""
        workspace = batches.sampled(self.data, self.drawn, batch, statistics, totals, size)
        trees = Grower(workspace).grow(to_leaves=False)
        workspace.storage.drop()
        leaves = stored_leaves(self.data, batch, trees)
        trees.stats = recounted_stats(self.drawn, batch, trees, leaves, statistics, totals)
        return trees, leaves


def _sample_size(data: Binned, settings: Settings, trees_per_round: int) -> int | None:
    """Return how many rows are enough for a tree's splits, or None unless sampling them saves half."""
    size = min(max(round(_SAMPLE_SHARE * data.table_rows), _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    # One class among many has its gradient in few rows, which the draw favours.
    size = round(size * min(1, math.sqrt(2 / trees_per_round)))
    size = max(size, _SAMPLE_ROWS_PER_LEAF << min(settings.tree.max_depth, _MAX_COPIED_DEPTH))
    return size if settings.may_sample and data.source.count > 2 * size else None
