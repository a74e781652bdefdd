"""DecisionForest: trees on Poisson bootstrap samples, grown in batches."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from indb_trees.errors import Error
from indb_trees.learn.data.sample import FEW_DRAWS, rows_for_response, salt
from indb_trees.learn.data.source import Weighting
from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.trainers.decision_tree import add_response_trees
from indb_trees.learn.trainers.nodes import NodeRows
from indb_trees.learn.tree.draws import Candidates, inputs_per_node, seeded
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.workspace import arena
from indb_trees.learn.workspace.arena import Arena, Statistics
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.lanes import Lane, Packing
from indb_trees.learn.workspace.out_of_bag import OutOfBag
from indb_trees.model.model import Combine

MAX_RATE = 100
_AUTO_TREE_SIZE = 120_000
_AUTO_ROWS_PER_LEAF = 30
_AUTO_ROWS_PER_LEVEL = 20
# Rows times inputs in one batch, which bounds its histograms.
_BATCH_CELLS = 2_000_000


def decision_forest(data: Binned, settings: Settings, progress: Progress) -> Fit:
    rows, inputs, classes = data.source.count, len(data.bins), len(data.source.labels)
    tried = inputs if settings.mtry == -1 else settings.mtry or max(1, math.isqrt(inputs) if classes else inputs // 3)
    wanted = max(1, min(rows, round(data.table_rows * (settings.sample_fraction or 1))))
    size = settings.tree_size or (_enough_rows(data, settings, wanted) if settings.row_sampling == "auto" else wanted)
    if size > MAX_RATE * rows:
        raise Error(f"TreeSize is {size}, but may be at most {MAX_RATE} times the {rows} usable rows.")
    criterion, statistics = arena.response_fit(data, settings.split_measure, data.weight)
    bootstrap = _Bootstrap(data, settings, statistics, size / rows)
    nodes, out_of_bag = NodeRows(data), OutOfBag(data) if settings.out_of_bag else None
    candidates = inputs_per_node(inputs, tried)
    counted = inputs if settings.num_surrogates else min(tried, data.cells_per_row)
    batch = max(1, _BATCH_CELLS // (min(rows, size) * counted))

    def fit() -> Fit:
        return Fit(nodes.frame(), Combine.MEAN, (0.0,) * (classes or 1), surrogates=nodes.surrogate_frame())

    for start in range(0, settings.num_trees, batch):
        numbers = range(start, min(start + batch, settings.num_trees))
        drawn = bootstrap.arena(numbers, candidates)
        grower = Grower(data, drawn, criterion, candidates, settings)
        trees = grower.grow(to_leaves=False)
        drawn.storage.drop()
        add_response_trees(nodes, trees, criterion)
        if out_of_bag:
            out_of_bag.add(f"{bootstrap.pairs(numbers)} WHERE times = 0", grower, criterion.means(trees.stats))
        progress.show("tree", numbers.stop, settings.num_trees)
        if start < settings.num_trees / 3 <= numbers.stop < settings.num_trees:
            progress.checkpoint(1, fit)

    figures = out_of_bag.figures() if out_of_bag else {}
    notes = [
        f"Inputs tried at each split: {tried}",
        f"Rows drawn for each tree: {size} (Poisson rate {size / rows:.4g})",
    ]
    notes += [f"{name}: {value:.6g}" for name, value in figures.items()]
    if out_of_bag and data.source.is_grouped:
        notes.append("Warning: out-of-bag rows share ids with drawn rows. For new ids, use ValidationFraction.")
    if out_of_bag and not figures:
        notes.append("Out-of-bag error is unknown: every tree drew every row.")
    sample_size = size if size < wanted and not settings.tree_size else None
    return replace(fit(), sample_size=sample_size, notes=notes, statistics=figures)


def _enough_rows(data: Binned, settings: Settings, wanted: int) -> int:
    """How many rows each tree draws under RowSampling('auto'): fewer than `wanted` only if that saves half."""
    enough = max(_AUTO_TREE_SIZE, _AUTO_ROWS_PER_LEAF << min(settings.max_depth, 40))
    # A level that a tree does not draw goes with the majority.
    enough = max(enough, _AUTO_ROWS_PER_LEVEL * int(data.bins[data.is_categorical].max(initial=0)))
    if wanted > 2 * enough:
        enough = max(enough, rows_for_response(data.db, data.table, data.weight, len(data.source.labels)))
    return enough if wanted > 2 * enough else wanted


class _Bootstrap:
    def __init__(self, data: Binned, settings: Settings, statistics: Statistics, rate: float) -> None:
        self.data, self.settings, self.rate = data, settings, rate
        # An out-of-bag row must be left out with all its copies.
        self.draws_copies = not settings.out_of_bag and _weights_count_copies(data)
        most = math.ceil(rate + 7 * math.sqrt(rate) + 5)
        self.limits = list(accumulate(math.exp(k * math.log(rate) - rate - math.lgamma(k + 1)) for k in range(most)))
        self.statistics = statistics.times("times")
        totals = arena.measure(data, [statistics])[0] or [data.source.count]
        lanes = [
            Lane(most * total, is_whole=sql == "1")
            for sql, total in zip(statistics.values or ["1"], totals, strict=True)
        ]
        self.packing = Packing([Lane(data.source.count, is_whole=True), *lanes], data.source.count)

    def pairs(self, numbers: range) -> str:
        """A FROM item: each row with each tree as `root`, and how many `times` that tree draws it."""
        data, dialect = self.data, self.data.dialect
        trees = (
            f"SELECT i - {numbers.start} AS root, {salt(dialect, self.settings.seed, 'bootstrap', 'i')} AS salt "
            f"FROM {dialect.range(numbers.start, numbers.stop)} AS trees (i)"
        )
        draws = f"SELECT *, {dialect.uniform('key', 'salt')} AS draw FROM {data.table} CROSS JOIN ({trees})"
        cases = " ".join(f"WHEN draw < {dialect.number(limit)} THEN {k}" for k, limit in enumerate(self.limits))
        times = f"CASE {cases} ELSE {len(self.limits)} END"
        if self.draws_copies:
            times = f"{_poisson(f'(w * {dialect.number(self.rate)})', 'draw')} / w"
        if self.rate * data.source.count < FEW_DRAWS:
            times = f"greatest({times}, (draw = max(draw) OVER (PARTITION BY root))::INTEGER)"
        return f"(SELECT *, {times} AS times FROM ({draws}))"

    def arena(self, numbers: range, candidates: Candidates) -> Arena:
        items = arena.row_items(self.data, self.settings, candidates, self.packing, self.statistics, "times", count="1")
        query = arena.select(self.data, candidates, "root", items, f"{self.pairs(numbers)} WHERE times > 0")
        rows = round(len(numbers) * self.data.source.count * -math.expm1(-self.rate))
        seed = self.settings.seed if self.settings.mtry_seed is None else self.settings.mtry_seed
        return Arena(
            self.data.db.scratch.updatable("arena", query, rows), rows, self.packing, seeded(seed, np.array(numbers))
        )


def _weights_count_copies(data: Binned) -> bool:
    """Whether each row stands for `w` copies. It does not if the weights only weigh one class against another."""
    if not (data.source.is_weighted and data.source.has_copies):
        return False
    if data.source.weighting is Weighting.COUNTS:
        return True
    by_class = "GROUP BY y" if data.source.labels else ""
    return any(varies for (varies,) in data.db.rows(f"SELECT min(w) < max(w) FROM {data.table} {by_class}"))


def _poisson(mean: str, draw: str) -> str:
    """SQL for a Poisson count, from a uniform draw. It is exact up to 2, and then the Cornish-Fisher approximation."""
    none = f"exp(-least({mean}, 100))"
    # Tukey's approximation of the normal quantile.
    normal = f"((pow({draw}, 0.135e0) - pow(1 - {draw}, 0.135e0)) / 0.1975e0)"
    return (
        f"CASE WHEN {mean} < 100 AND {draw} < {none} * (1 + {mean} + {mean} * {mean} / 2) "
        f"THEN ({draw} >= {none})::INTEGER + ({draw} >= {none} * (1 + {mean}))::INTEGER "
        f"ELSE greatest(3, floor({mean} + sqrt({mean}) * {normal} + (pow({normal}, 2) - 1) / 6 + 0.5e0)) END"
    )
