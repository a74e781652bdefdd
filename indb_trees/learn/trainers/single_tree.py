"""Growing one tree on every row, and judging its nodes on those rows or on others."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.default_metric import default_metric
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.node_rows import NodeRows
from indb_trees.learn.trainers.response import add_response_trees, response_statistics
from indb_trees.learn.trainers.settings import Settings
from indb_trees.learn.tree import pruning
from indb_trees.learn.tree.candidates import all_inputs
from indb_trees.learn.tree.criteria import response_criterion
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.tree.seeds import seeded
from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.batches import in_place
from indb_trees.learn.workspace.sql_workspace import send_to_leaves
from indb_trees.metrics.row_losses import leaf_losses
from indb_trees.model.header import Combine, Distribution

_CHECKPOINT_DEPTHS = range(8, 60, 2)


class LeafCosts(NamedTuple):
    """For each node as a leaf, its part of the error on some rows, and of the pruning objective."""

    errors: Floats
    losses: Floats


class SingleTree:
    """One tree, which is grown when this is made."""

    def __init__(self, data: Binned, settings: Settings, progress: Progress) -> None:
        self.data = data
        self.settings = settings
        self.objective = settings.pruning.objective or default_metric("DecisionTree", bool(data.classes))

        counts_second_class = data.classes == 2 and not data.source.is_weighted
        self.criterion = response_criterion(data.classes, settings.tree.split_measure, counts_second_class)
        candidates = all_inputs(data.binning.input_count)
        self.batch = Batch(data.binning, settings.tree, self.criterion, candidates, seeded(0, np.arange(1)))
        statistics = response_statistics(data, data.weight, counts_second_class)
        (totals,) = data.absolute_sums([statistics])
        grower = Grower(in_place(data, self.batch, statistics, totals))

        def on_depth(depth: int) -> None:
            progress.show("level", depth, settings.tree.max_depth)
            if depth in _CHECKPOINT_DEPTHS and depth < settings.tree.max_depth and settings.pruning.method == "none":
                progress.checkpoint(depth, lambda: self.fit(grower.trees))

        self.tree = grower.grow(to_leaves=settings.assigns_rows, on_depth=on_depth)

    def fit(self, tree: Trees, holders: Integers | None = None) -> Fit:
        """Return the fit of this tree or of a subtree, whose nodes `holders` hold the rows of this one's."""
        data = self.data
        nodes = NodeRows(data.source, data.scales)
        numbers = add_response_trees(nodes, data, tree, self.criterion)
        if holders is not None:
            numbers = numbers[holders]
        node_id = data.dialect.lookup(numbers.tolist(), "INTEGER", "node")
        depth = tree.depth.max()
        note = f"Depth of the tree: {depth}" if depth else "No split improves the root, so the tree is a single leaf."
        return Fit(
            nodes.frame(),
            Combine.MEAN,
            base_score=(0.0,) * (data.classes or 1),
            distribution=self.settings.distribution,
            surrogates=nodes.surrogate_frame(),
            notes=[note],
            assignments=f"SELECT *, {node_id} AS node_id FROM {data.table}",
        )

    def impurities(self) -> Floats:
        """Return each node's part of the impurity of the training rows."""
        return pruning.impurities(self.tree, self.criterion, self._sum_of_squares(self.data)) / self.data.total_weight

    def costs(self, rows: Binned) -> LeafCosts:
        """Judge each node on the training rows, or on others."""
        stats = self.tree.stats if rows is self.data else self._stats_of(rows)
        errors = pruning.errors(self.tree, self.criterion, stats, self._sum_of_squares(rows))
        losses = errors
        if self.objective in ("brier", "log_loss"):
            smoothing = 1 if self.settings.distribution is Distribution.LAPLACE else 0
            class_totals = self.tree.stats[1:] + smoothing
            losses = leaf_losses(self.objective, class_totals / class_totals.sum(axis=0), stats[1:])
        return LeafCosts(errors / rows.total_weight, losses / rows.total_weight)

    def pessimistic_errors(self, errors: Floats) -> Floats:
        """Return C4.5's estimate of each node's part of the error, from its part of the training error.

        It counts rows. Whole weights stand for copies of a row, and others only share out the errors.
        """
        cover = self.criterion.cover(self.tree.stats)
        rows = cover if self.data.source.has_copies else self.tree.stats[0]
        wrong = errors * self.data.total_weight * rows / cover
        return np.asarray(pruning.pessimistic_errors(rows, wrong, self.settings.pruning.confidence) / rows[0])

    def _sum_of_squares(self, rows: Binned) -> float:
        """Return the rows' weighted squared distance from the training mean, or 0 for classes."""
        if rows.classes:
            return 0
        square = f"pow(y - {rows.dialect.number(self.data.mean_response)}, 2)"
        (largest,) = rows.aggregates(f"max({square})")
        return rows.exact_sum(f"{rows.weight.sql} * {square}", largest * rows.total_weight)

    def _stats_of(self, rows: Binned) -> Floats:
        """Send other rows down the tree, and return each node's statistics of them."""
        criterion = response_criterion(rows.classes, self.settings.tree.split_measure)
        only_counting = replace(self.batch, criterion=criterion, settings=TreeSettings(self.settings.tree.max_depth))
        statistics = response_statistics(self.data, rows.weight)
        (totals,) = rows.absolute_sums([statistics])
        workspace = in_place(rows, only_counting, statistics, totals)
        send_to_leaves(rows, rows.storage, self.batch, self.tree)
        return self.tree.summed_up(workspace.totals(range(len(self.tree))) / workspace.scales)
