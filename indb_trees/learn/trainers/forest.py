"""DecisionForest: trees on Poisson bootstrap samples, grown in batches."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from indb_trees.errors import Error
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.node_rows import NodeRows
from indb_trees.learn.trainers.response import add_response_trees, response_statistics
from indb_trees.learn.trainers.settings import Settings
from indb_trees.learn.tree.candidates import inputs_per_node
from indb_trees.learn.tree.criteria import response_criterion
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.tree.seeds import seeded
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.bootstrap import Bootstrap
from indb_trees.learn.workspace.out_of_bag import OutOfBag
from indb_trees.model.header import Combine

MAX_RATE = 100
_AUTO_TREE_SIZE = 120_000
_AUTO_ROWS_PER_LEAF = 30
_AUTO_ROWS_PER_LEVEL = 20
# Rows times inputs in one batch, which bounds its histograms.
_BATCH_CELLS = 2_000_000


def decision_forest(data: Binned, settings: Settings, progress: Progress) -> Fit:
    """Grow a random forest."""
    forest, rows = settings.forest, data.source.count
    mtry = _mtry(data, settings)
    asked_size = settings.tree_size or max(1, min(rows, round(data.table_rows * (settings.sample_fraction or 1))))
    size = _enough_rows(data, settings, asked_size) if settings.may_sample and not settings.tree_size else asked_size
    if size > MAX_RATE * rows:
        raise Error(f"TreeSize is {size}, but may be at most {MAX_RATE} times the {rows} usable rows.")

    tree_settings = replace(settings.tree, is_bagged=forest.num_trees > 1)
    criterion = response_criterion(data.classes, settings.tree.split_measure)
    candidates = inputs_per_node(data.binning.input_count, mtry)
    mtry_seed = settings.seed if forest.mtry_seed is None else forest.mtry_seed
    # An out-of-bag row must be left out with all its copies.
    statistics = response_statistics(data, data.weight)
    bootstrap = Bootstrap(data, statistics, size / rows, settings.seed, draws_whole_rows=forest.out_of_bag)
    out_of_bag = OutOfBag(data) if forest.out_of_bag else None
    nodes = NodeRows(data.source, data.scales)

    def fit() -> Fit:
        return Fit(nodes.frame(), Combine.MEAN, (0.0,) * (data.classes or 1), surrogates=nodes.surrogate_frame())

    for numbers in _batches(data, settings, mtry, size):
        batch = Batch(data.binning, tree_settings, criterion, candidates, seeded(mtry_seed, np.array(numbers)))
        workspace = bootstrap.workspace(batch, numbers)
        trees = Grower(workspace).grow(to_leaves=False)
        workspace.storage.drop()
        add_response_trees(nodes, data, trees, criterion)
        if out_of_bag:
            out_of_bag.add(bootstrap.draws(numbers), batch, trees)
        progress.show("tree", numbers.stop, forest.num_trees)
        if numbers.start < forest.num_trees / 3 <= numbers.stop < forest.num_trees:
            progress.checkpoint(1, fit)

    notes = [
        f"Inputs tried at each split: {mtry}",
        f"Rows drawn for each tree: {size} (Poisson rate {size / rows:.4g})",
    ]
    figures = {}
    if out_of_bag:
        figures = out_of_bag.figures()
        notes += _out_of_bag_notes(figures, data.source.is_grouped)
    return replace(fit(), sample_size=size if size < asked_size else None, notes=notes, statistics=figures)


def _mtry(data: Binned, settings: Settings) -> int:
    """Return how many inputs each node draws."""
    inputs = data.binning.input_count
    if settings.tree.mtry == -1:
        return inputs
    return settings.tree.mtry or max(1, math.isqrt(inputs) if data.classes else inputs // 3)


def _enough_rows(data: Binned, settings: Settings, asked_size: int) -> int:
    """Return how many rows each tree draws under RowSampling('auto'): fewer than asked only if that saves half."""
    binning = data.binning
    most_leaves = 2 ** min(settings.tree.max_depth, 40)
    # A tree cannot learn a level that it does not draw.
    most_levels = int(binning.bin_counts[binning.is_categorical].max(initial=0))
    enough = max(_AUTO_TREE_SIZE, _AUTO_ROWS_PER_LEAF * most_leaves, _AUTO_ROWS_PER_LEVEL * most_levels)
    if asked_size > 2 * enough:
        enough = max(enough, data.rows_for_response())
    return enough if asked_size > 2 * enough else asked_size


def _batches(data: Binned, settings: Settings, mtry: int, size: int) -> list[range]:
    """Return the numbers of the trees of each batch."""
    counted_inputs = data.binning.input_count if settings.tree.num_surrogates else min(mtry, data.bins_per_row)
    step = max(1, _BATCH_CELLS // (min(data.source.count, size) * counted_inputs))
    numbers = range(settings.forest.num_trees)
    return [numbers[start : start + step] for start in numbers[::step]]


def _out_of_bag_notes(figures: dict[str, float], rows_share_ids: bool) -> list[str]:
    notes = [f"{name}: {value:.6g}" for name, value in figures.items()]
    if rows_share_ids:
        notes.append("Warning: out-of-bag rows share ids with drawn rows. For new ids, use ValidationFraction.")
    if not figures:
        notes.append("Out-of-bag error is unknown: every tree drew every row.")
    return notes
