"""Growing the trees of one boosting round, on all rows or on a fresh sample."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.learn.data.sample import FEW_DRAWS, salt
from indb_trees.learn.settings import Settings
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.draws import Candidates, Hashes, mixed, seeded
from indb_trees.learn.tree.grower import Grower, leaf_stats
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.workspace import arena
from indb_trees.learn.workspace.arena import Statistics
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.routing import descend, store_leaves

# A larger table supports a better model, and so needs larger samples to match it. The most is one row group.
_LEAST_SAMPLE_ROWS = 48_000
_MOST_SAMPLE_ROWS = 120_000
_SAMPLE_SHARE = 0.04
_SAMPLE_ROWS_PER_LEAF = 400
# Of the squared mean absolute residual.
_MOST_EXPLAINED = 0.5
_BATCH_ROWS = 400_000
_MAX_BATCH_TREES = 64
# A tree that grew on a copy of the rows is applied as one expression, which must be shallow.
_MAX_COPIED_DEPTH = 30


@dataclass(frozen=True)
class Batch:
    # The positions of its trees in the round.
    positions: range
    trees: Trees
    # For each tree, SQL for the leaf of a row of the binned table, as a position in `Trees.nodes_of`.
    leaves: list[str]


class Rounds:
    def __init__(self, data: Binned, settings: Settings, criterion: Criterion, trees: int = 1) -> None:
        """A round has so many `trees`."""
        self.data, self.settings, self.criterion = data, settings, criterion
        size = min(max(round(_SAMPLE_SHARE * data.table_rows), _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
        # One class among many has its gradient in few rows, which the draw favours.
        size = round(size * min(1, math.sqrt(2 / trees)))
        size = max(size, _SAMPLE_ROWS_PER_LEAF << min(settings.max_depth, _MAX_COPIED_DEPTH))
        self.sample_size = size if settings.row_sampling == "auto" and data.source.count > 2 * size else None
        self._is_sampling = self.sample_size is not None
        self.fraction = settings.sample_fraction or (settings.tree_size or data.table_rows) / data.table_rows
        # The rows that this round's trees may see.
        self.drawn = data

    def grow(self, round: int, wanted: Sequence[Statistics], candidates: Candidates) -> Iterator[Batch]:
        if self.fraction < 1:
            self.drawn = self._fraction_of_rows(round)
        totals = arena.measure(self.data, wanted)
        seeds = mixed(seeded(self.settings.seed, np.array([round])), np.arange(len(wanted)))
        rows = self.sample_size if self.sample_size and self._is_sampling else self.data.source.count
        size = (
            int(np.clip(_BATCH_ROWS // rows, 1, _MAX_BATCH_TREES))
            if self.settings.max_depth <= _MAX_COPIED_DEPTH
            else 1
        )
        gain = 0.0
        for start in range(0, len(wanted), size):
            own = slice(start, start + size)
            batch = Batch(range(len(wanted))[own], *self._batch(wanted[own], totals[own], seeds[own], candidates))
            gain += float(np.nansum(batch.trees.gain))
            yield batch
        if self.sample_size and wanted[0].g:
            # While trees explain much of what is left, the final loss is far smaller than today's, and the
            # small errors of sampled splits would make up much of it.
            self._is_sampling = gain <= _MOST_EXPLAINED * sum(g * g / h for h, g in totals if h)

    def _fraction_of_rows(self, round: int) -> Binned:
        """The rows that SampleFraction draws for a round. There is at least one."""
        data, dialect, limit = self.data, self.data.dialect, self.fraction
        draw = dialect.uniform("key", salt(dialect, self.settings.seed, "round", str(round)))
        if self.fraction * data.source.count < FEW_DRAWS:
            limit = max(limit, data.db.row(f"SELECT min({draw}) FROM {data.table}")[0])
        return data.where(f"{draw} <= {dialect.number(limit)}")

    def _batch(
        self, wanted: Sequence[Statistics], totals: list[list[float]], seeds: Hashes, candidates: Candidates
    ) -> tuple[Trees, list[str]]:
        data, settings = self.data, self.settings
        if self.sample_size and self._is_sampling:
            rows = arena.sampled(self.drawn, settings, candidates, wanted, totals, seeds, self.sample_size)
        elif len(wanted) > 1 or self.drawn is not data:
            rows = arena.stacked(self.drawn, settings, candidates, wanted, totals, seeds)
        else:
            rows = arena.in_place(data, settings, candidates, wanted[0], totals[0], seeds)
        is_in_place = rows.storage is data.storage
        trees = Grower(data, rows, self.criterion, candidates, settings).grow(to_leaves=is_in_place)
        if is_in_place:
            return trees, ["node"]
        rows.storage.drop()
        if not self._is_sampling and not (data.is_uniform and data.source.count > _LEAST_SAMPLE_ROWS):
            return trees, [descend(data, trees, root) for root in range(len(wanted))]
        leaves = store_leaves(data, trees, len(wanted), candidates)
        if self._is_sampling:
            self._recount(trees, wanted, totals, leaves)
        return trees, leaves

    def _recount(
        self, trees: Trees, wanted: Sequence[Statistics], totals: list[list[float]], leaves: list[str]
    ) -> None:
        """The sample chose the splits; every row sets the leaves' values."""
        data = self.drawn
        packing = arena.exact_packing(data, wanted[0], totals)
        own = [trees.nodes_of(root) for root in range(len(wanted))]
        starts, parts = np.cumsum([0, *map(len, own)]), []
        for start, tree, leaf in zip(starts, wanted, leaves, strict=False):
            words = zip(packing.pack(data.dialect, [data.stands_for, *tree.values]), packing.columns, strict=True)
            items = ", ".join(f"{sql} AS {name}" for sql, name in words)
            parts.append(f"SELECT y, {start} + {leaf} AS node, {items} FROM {data.table}")
        stats = leaf_stats(data, f"({' UNION ALL '.join(parts)})", packing, self.criterion, len(trees.tree))
        trees.stats = trees.summed(stats[:, np.argsort(np.concatenate(own))])
