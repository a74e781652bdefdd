"""The workspace in the database. It sends every statement that the grower needs."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Flags, Floats, Integers
from indb_trees.engines.base.scratch import UpdatableTable
from indb_trees.learn.binned.layouts.layout import HistogramRequest, is_in_nodes
from indb_trees.learn.binned.statistics import word_columns
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.tree.candidates import Candidates
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.histogram import CellNumbering, Histogram
from indb_trees.learn.tree.packing import Packing
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch, Moving, Workspace
from indb_trees.learn.workspace.dispersion import dispersion_query
from indb_trees.learn.workspace.routing import Router


class SqlWorkspace(Workspace):
    """A scratch table with a row for each row of each tree: its bins, `y`, its packed words, and its `node`."""

    def __init__(self, data: Binned, batch: Batch, packing: Packing, storage: UpdatableTable, row_count: int) -> None:
        super().__init__(batch, packing, data.db.threads)
        self.data = data
        self.storage = storage
        self.row_count = row_count

    def histogram(self, nodes: range, candidates: Candidates, chosen: Flags | None = None) -> Histogram:
        request = self._request(nodes, self.batch.numbering(candidates), chosen)
        cells, *sums = self.data.db.arrays(self.data.layout.histogram(request, candidates))
        return Histogram.from_unsorted(cells, sums, request.numbering)

    def totals(self, nodes: range) -> Integers:
        return node_totals(self.data, self.storage.rows, nodes, self.packing, self.batch.criterion)

    def dispersion(self, nodes: range, stats: Floats) -> tuple[Floats, Floats]:
        request = self._request(nodes, CellNumbering(1, 1))
        noise, variance = np.zeros((2, len(nodes)))
        with np.errstate(divide="ignore", invalid="ignore"):
            positions, squares, variances = self.data.db.arrays(dispersion_query(request, self.batch, stats))
            noise[positions] = squares / self.batch.criterion.cover(stats)[positions]
        variance[positions] = variances
        return noise, variance

    def advance(self, frontier: Trees, start: int, moving: Moving) -> None:
        _advance(router(self.data, self.batch.candidates), self.storage, frontier, start, moving)

    def _request(self, nodes: range, numbering: CellNumbering, chosen: Flags | None = None) -> HistogramRequest:
        words = word_columns(self.packing)
        return HistogramRequest(self.data.dialect, self.storage.rows, self.row_count, nodes, numbering, words, chosen)


def router(data: Binned, candidates: Candidates) -> Router:
    return Router(data.layout, data.binning, candidates, data.has_missing)


def node_totals(data: Binned, rows: str, nodes: range, packing: Packing, criterion: Criterion) -> Integers:
    """Sum the integer statistics of each node, over a FROM item that has `node`, `y` and the packed words."""
    numbering = CellNumbering(1, 1, criterion.grouped_classes)
    request = HistogramRequest(data.dialect, rows, data.source.count, nodes, numbering, word_columns(packing))
    cells, *sums = data.db.arrays(request.totals())
    return Histogram.from_unsorted(cells, sums, numbering).unpacked(packing, criterion).node_totals(len(nodes))


def send_to_leaves(data: Binned, storage: UpdatableTable, batch: Batch, trees: Trees) -> None:
    """Move rows that are binned like `data`, and stand at their trees' roots, to the leaves of grown trees."""
    movings = [Moving.PRESENT, Moving.MISSING] if batch.settings.num_surrogates else [Moving.ALL]
    for nodes in trees.by_depth()[:-1]:
        for moving in movings:
            _advance(router(data, batch.candidates), storage, trees.selected(nodes), int(nodes[0]), moving)


def _advance(router: Router, storage: UpdatableTable, frontier: Trees, start: int, moving: Moving) -> None:
    for move in router.moves(frontier, start, moving):
        where = is_in_nodes(router.layout.dialect, move.nodes)
        storage.update({"node": move.child.sql}, {}, where, move.child.branches)
