"""DecisionTree: one tree on every row, pruned if asked."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from indb_trees.learn.data import holdout
from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.trainers.nodes import NodeRows
from indb_trees.learn.tree import pruning
from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.draws import all_inputs, seeded
from indb_trees.learn.tree.grower import Grower, leaf_stats
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.workspace import arena
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics.figures import own_metric
from indb_trees.model.model import Combine, Distribution

# Under RowSampling('auto'), cross-validation stops once its folds have held out this many rows.
ENOUGH_HELD_OUT = 200_000
_PATH_POINTS = 100
_CHECKED_DEPTHS = range(8, 60, 2)


def decision_tree(data: Binned, settings: Settings, progress: Progress) -> Fit:
    grown = _Tree(data, settings, progress)
    return grown.fit(grown.tree) if settings.prune == "none" else _pruned(grown, progress)


class _Costs(NamedTuple):
    """For each node as a leaf, its part of the error on some rows, and of the objective."""

    errors: Floats
    losses: Floats


class _Tree:
    def __init__(self, data: Binned, settings: Settings, progress: Progress) -> None:
        self.data, self.settings = data, settings
        self.objective = settings.objective or own_metric("DecisionTree", bool(data.source.labels))
        self.criterion, statistics = arena.response_fit(data, settings.split_measure, data.weight, data.weight == "1")
        candidates, (totals,) = all_inputs(len(data.bins)), arena.measure(data, [statistics])
        rows = arena.in_place(data, settings, candidates, statistics, totals, seeded(0, np.arange(1)))
        self.grower = Grower(data, rows, self.criterion, candidates, settings)

        def on_level(depth: int) -> None:
            progress.show("level", depth, settings.max_depth)
            if depth in _CHECKED_DEPTHS and depth < settings.max_depth and settings.prune == "none":
                progress.checkpoint(depth, lambda: self.fit(self.grower.trees))

        self.tree = self.grower.grow(to_leaves=settings.assigns_rows, on_level=on_level)

    def fit(self, tree: Trees, holders: Integers | None = None) -> Fit:
        data, nodes, depth = self.data, NodeRows(self.data), int(tree.depth.max())
        numbers = add_response_trees(nodes, tree, self.criterion)
        node_id = data.dialect.lookup((numbers if holders is None else numbers[holders]).tolist(), "INTEGER", "node")
        return Fit(
            nodes.frame(),
            Combine.MEAN,
            base_score=(0.0,) * (len(data.source.labels) or 1),
            distribution=Distribution(self.settings.response_prob_dist_type),
            notes=[
                f"Depth of the tree: {depth}" if depth else "No split improves the root, so the tree is a single leaf."
            ],
            assignments=f"SELECT *, {node_id} AS node_id FROM {data.table}",
            surrogates=nodes.surrogate_frame(),
        )

    def squares(self, rows: Binned) -> float:
        if rows.source.labels:
            return 0
        centered = f"pow(y - {rows.dialect.number(self.data.mean_response)}, 2)"
        (largest,) = rows.db.row(f"SELECT max({centered}) FROM {rows.table}")
        return rows.exact_sum(f"{rows.weight} * {centered}", largest * rows.total_weight)

    def impurities(self) -> Floats:
        return pruning.impurities(self.tree, self.criterion, self.squares(self.data)) / self.data.total_weight

    def costs(self, rows: Binned) -> _Costs:
        """Judge each node on the training rows, or on others."""
        tree = self.tree
        stats = tree.stats if rows is self.data else self._stats_of(rows)
        errors = losses = pruning.errors(tree, self.criterion, stats, self.squares(rows))
        if self.objective in ("brier", "log_loss"):
            is_smoothed = self.settings.response_prob_dist_type == Distribution.LAPLACE
            losses = pruning.probability_losses(tree, self.objective, stats, is_smoothed)
        return _Costs(errors / rows.total_weight, losses / rows.total_weight)

    def estimated_errors(self, errors: Floats) -> Floats:
        """C4.5's estimate from each node's part of the training error.

        It counts rows. Whole weights stand for copies of a row, and others only share out the errors.
        """
        mass = self.criterion.mass(self.tree.stats)
        rows = mass if self.data.source.has_copies else self.tree.stats[0]
        wrong = errors * self.data.total_weight * rows / mass
        return np.asarray(pruning.pessimistic_errors(rows, wrong, self.settings.confidence) / rows[0])

    def _stats_of(self, rows: Binned) -> Floats:
        criterion, statistics = arena.response_fit(rows, self.settings.split_measure, rows.weight, like=self.data)
        totals, plain = arena.measure(rows, [statistics])[0], Settings(self.settings.max_depth)
        packed = arena.in_place(rows, plain, self.grower.candidates, statistics, totals, self.grower.arena.seeds)
        self.grower.replay(rows, rows.storage)
        return self.tree.summed(leaf_stats(rows, rows.table, packed.packing, criterion, len(self.tree.tree)))


def _pruned(grown: _Tree, progress: Progress) -> Fit:
    data, settings, tree = grown.data, grown.settings, grown.tree
    impurities, notes = grown.impurities(), list[str]()
    training = grown.costs(data)
    validation = None if data.validation is None else grown.costs(data.validation)
    if settings.prune == "c45":
        costs = grown.estimated_errors(training.errors)
    else:
        costs = validation.losses if settings.prune == "reducederror" and validation else impurities
    path = pruning.weakest_links(tree, costs)
    leaves = path.totals(np.ones(len(costs))).round().astype(np.int64)
    held_errors, held_losses = map(path.totals, validation) if validation else np.full((2, len(leaves)), np.nan)
    if settings.num_leaves:
        judged = (leaves > settings.num_leaves) - leaves / (2 * leaves[0])
    elif settings.prune != "costcomplexity":
        judged = path.totals(costs)
    elif validation is None and len(leaves) > 1:
        (held_errors, held_losses), notes = _cross_validated(grown, path.alphas, progress)
        judged = held_losses
    else:
        judged = np.nan_to_num(held_losses)
    # Among equals, the smallest tree.
    chosen = int(np.flatnonzero(judged <= judged.min() + 1e-9 * np.ptp(judged))[-1])
    fit = grown.fit(*tree.pruned((path.step > 0) & (path.step <= chosen)))
    history = {
        "step": np.arange(len(leaves)),
        "alpha": path.alphas,
        "leaves": leaves,
        "impurity": path.totals(impurities).clip(0),
        "training_error": path.totals(training.errors).clip(0),
        "estimated_error": path.totals(costs) if settings.prune == "c45" else np.nan,
        "validation_error": held_errors.clip(0),
        "is_chosen": np.arange(len(leaves)) == chosen,
        "training_loss": path.totals(training.losses).clip(0),
        "validation_loss": held_losses.clip(0),
    }
    notes = [f"Pruned by {settings.prune} from {leaves[0]} leaves to {leaves[chosen]}", *notes]
    if settings.prune != "c45" and not settings.num_leaves:
        notes.append(f"Pruning objective: {grown.objective}")
    table = pd.DataFrame(history)
    shown = table.iloc[
        np.unique([chosen, *(len(table) - np.geomspace(1, len(table), _PATH_POINTS).round().astype(int))])
    ]
    # The model keeps the curves that chose the subtree.
    curves = "leaves|chosen|error" if settings.prune == "c45" else "leaves|chosen|loss"
    return replace(
        fit,
        notes=fit.notes * bool(chosen == 0 or leaves[chosen] > 1) + notes,
        statistics={"pruning_path": shown.filter(regex=curves).dropna(axis=1).to_dict("records")},
        history=table,
    )


def _cross_validated(grown: _Tree, alphas: Floats, progress: Progress) -> tuple[Floats, list[str]]:
    """The held-out error and loss of each step, in two rows.

    Each fold's own tree is pruned at a price between that step's and the next.
    """
    data, settings = grown.data, grown.settings
    roots = np.sqrt(alphas.clip(0))
    prices = np.append(roots[:-1] * roots[1:], np.inf)
    sums, weight, rows, done = np.zeros((2, len(prices))), 0.0, 0, 0
    for fold in holdout.folds(data.db, data.table, data.source, settings.num_folds, settings.seed, "pruning"):
        with data.db.scratch.space():
            own, held = _Tree(data.subset(f"NOT {fold}"), settings, Progress()), data.subset(fold)
            path = pruning.weakest_links(own.tree, own.impurities())
            steps = np.searchsorted(path.alphas[1:], prices, side="right")
            sums += [held.total_weight * path.totals(costs)[steps] for costs in own.costs(held)]
            weight, rows, done = weight + held.total_weight, rows + held.source.count, done + 1
        progress.show("fold", done, settings.num_folds)
        if settings.row_sampling == "auto" and rows >= ENOUGH_HELD_OUT:
            break
    return sums / weight, [f"Cross-validation: {done} of {settings.num_folds} folds, which hold out {rows} rows"]


def add_response_trees(nodes: NodeRows, trees: Trees, criterion: Criterion, weight: float = 1) -> Integers:
    """Store trees that predict the response itself."""
    if nodes.data.source.labels:
        return nodes.add(trees, criterion, None, None, weight)
    values = nodes.data.mean_response + criterion.means(trees.stats)[0]
    return nodes.add(trees, criterion, values, np.zeros(len(values), dtype=np.int64), weight)
