"""The table that a batch of trees grows on: a row for each row of each tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.engines.base.scratch import UpdatableTable
from indb_trees.learn.data.sample import steady
from indb_trees.learn.settings import Settings
from indb_trees.learn.tree.credibility import FEW_LEVELS
from indb_trees.learn.tree.criteria import Criterion, Impurity, SecondOrder
from indb_trees.learn.tree.draws import Candidates, Hashes
from indb_trees.learn.tree.worth import CUT_MEASURES, needs_variance
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.lanes import Lane, Packing

# The part of a sample that is drawn evenly, which bounds the weight of any drawn row.
_EVEN_SHARE = 0.05
# Most of the rest follows the gradient, whose sums decide the gains.
_CURVATURE_SHARE = 0.15


@dataclass(frozen=True)
class Arena:
    """`table` holds the bins, `y`, the packed statistics, and `node`, which starts as the tree's number.

    If `needs_squares`, it also holds the statistics `g` and `h` unpacked, the row's weight as `mass`, and `copies`.
    """

    storage: UpdatableTable
    rows: int
    packing: Packing
    # One for each tree: the start of its random draws.
    seeds: Hashes

    @property
    def table(self) -> str:
        return self.storage.rows


@dataclass(frozen=True)
class Statistics:
    """What a row adds to one tree's sums, as SQL: a weight `h`, and unless it counts classes, a gradient `g`."""

    h: str
    g: str | None = None
    # The values of h are of like size.
    is_even: bool = False
    counts_second: bool = False

    @property
    def values(self) -> list[str]:
        """The lanes after the count."""
        return [self.h, self.g] if self.g else [self.h] * (self.h != "1") + ["y"] * self.counts_second

    def lanes(self, rows: float, totals: Sequence[float]) -> list[Lane]:
        own = [
            Lane(total, sql in ("1", "y"), self.is_even and sql == self.h)
            for sql, total in zip(self.values, totals, strict=True)
        ]
        return [Lane(rows, is_whole=True), *own]

    def times(self, factor: str) -> Statistics:
        return Statistics(f"({self.h}) * {factor}", self.g and f"({self.g}) * {factor}", self.is_even)


def response_fit(
    data: Binned, measure: str, weight: str, is_plain: bool = False, like: Binned | None = None
) -> tuple[Criterion, Statistics]:
    """How to grow a tree that predicts the response itself. Regression works around the mean, to keep its digits.

    `is_plain` if every row counts once, undrawn. `like` lends its mean.
    """
    if classes := len(data.source.labels):
        counts_second = is_plain and classes == 2
        return Impurity(classes, CUT_MEASURES.get(measure, measure), counts_second), Statistics(
            weight, counts_second=counts_second
        )
    return SecondOrder(), Statistics(weight, f"{weight} * (y - {data.dialect.number((like or data).mean_response)})")


def needs_squares(data: Binned, settings: Settings, candidates: Candidates) -> bool:
    return needs_variance(settings, len(data.source.labels)) or has_many_levels(data, candidates)


def has_many_levels(data: Binned, candidates: Candidates) -> bool:
    is_many = data.is_categorical & (data.bins > FEW_LEVELS)
    return bool((is_many if candidates.is_per_node else is_many[candidates.inputs]).any())


def measure(data: Binned, trees: Sequence[Statistics]) -> list[list[float]]:
    """For each tree, the sum of each lane's absolute values."""
    wanted = list({sql: None for tree in trees for sql in tree.values if sql != "1"})
    sums = data.db.row(f"SELECT {', '.join(f'sum(abs({sql}))' for sql in wanted)} FROM {data.table}") if wanted else ()
    found = {"1": data.source.count, **dict(zip(wanted, sums, strict=True))}
    return [[float(found[sql]) for sql in tree.values] for tree in trees]


def exact_packing(data: Binned, tree: Statistics, totals: Sequence[Sequence[float]]) -> Packing:
    return Packing(tree.lanes(data.total_rows, np.max(totals, axis=0).tolist()), data.source.count)


def row_items(
    data: Binned,
    settings: Settings,
    candidates: Candidates,
    packing: Packing,
    tree: Statistics,
    factor: str = "1",
    count: str | None = None,
    dither: str | None = None,
) -> dict[str, str]:
    """The arena's own columns, but for `node`. `tree` already includes `factor`."""
    items = dict(
        zip(packing.columns, packing.pack(data.dialect, [count or data.stands_for, *tree.values], dither), strict=True)
    )
    if needs_squares(data, settings, candidates):
        copies = data.weight if data.source.has_copies else "1"
        items |= {"g": tree.g or "0", "h": tree.h, "mass": f"{data.weight} * {factor}", "copies": copies}
    return items


def select(data: Binned, candidates: Candidates, node: str, items: dict[str, str], rows: str) -> str:
    own = (
        f"{data.dialect.cast(sql, 'BIGINT' if name.startswith('s') else 'DOUBLE')} AS {name}"
        for name, sql in items.items()
    )
    columns = [*data.copied(candidates), *["y"] * bool(data.source.labels), f"{node}::INTEGER AS node", *own]
    return f"SELECT {', '.join(columns)} FROM {rows}"


def in_place(
    data: Binned, settings: Settings, candidates: Candidates, tree: Statistics, totals: list[float], seeds: Hashes
) -> Arena:
    """One tree on every row needs no copy of the bins."""
    packing = exact_packing(data, tree, [totals])
    types = {"node": "INTEGER", **dict.fromkeys(packing.columns, "BIGINT")}
    data.assign("DOUBLE", {"node": "0", **row_items(data, settings, candidates, packing, tree)}, types)
    return Arena(data.storage, data.source.count, packing, seeds)


def stacked(
    data: Binned,
    settings: Settings,
    candidates: Candidates,
    trees: Sequence[Statistics],
    totals: list[list[float]],
    seeds: Hashes,
) -> Arena:
    packing = exact_packing(data, trees[0], totals)
    parts = (
        select(data, candidates, str(i), row_items(data, settings, candidates, packing, tree), data.table)
        for i, tree in enumerate(trees)
    )
    rows = len(trees) * data.source.count
    return Arena(data.db.scratch.updatable("arena", " UNION ALL ".join(parts), rows), rows, packing, seeds)


def sampled(
    data: Binned,
    settings: Settings,
    candidates: Candidates,
    trees: Sequence[Statistics],
    totals: list[list[float]],
    seeds: Hashes,
    size: int,
) -> Arena:
    """About `size` rows for each tree, drawn in proportion to their statistics and weighted to make up for it."""
    dialect, rows = data.dialect, data.source.count
    # Size limits count the table's rows, which a drawn row can only estimate.
    counts_all = max(settings.min_node_size, settings.min_leaf_size) > 1
    lanes = (
        trees[0].times("1").lanes(2 * data.total_rows if counts_all else 1.1 * size, np.max(totals, axis=0).tolist())
    )
    packing = Packing(lanes, size, coarse=True)
    parts = []
    for i, (tree, own, seed) in enumerate(zip(trees, totals, seeds.tolist(), strict=True)):
        shares = [_CURVATURE_SHARE, 1 - _EVEN_SHARE - _CURVATURE_SHARE] if tree.g else [1 - _EVEN_SHARE]
        terms = [
            f"abs({sql}) * {dialect.varying(size * share / steady(total))}"
            for sql, total, share in zip(tree.values, own, shares, strict=True)
            if total > 1e-280
        ]
        rate, draw = (
            " + ".join([dialect.number(size * _EVEN_SHARE / rows), *terms]),
            dialect.uniform("key", dialect.key(seed)),
        )
        drawn = f"(SELECT *, least(1, {rate}) AS chance, {draw} AS draw FROM {data.table} WHERE {draw} < {rate})"
        count = f"{data.stands_for} / chance" if counts_all else "1"
        # Among the drawn rows, draw / chance is uniform again.
        items = row_items(
            data, settings, candidates, packing, tree.times("1 / chance"), "1 / chance", count, "draw / chance"
        )
        parts.append(select(data, candidates, str(i), items, drawn))
    return Arena(
        data.db.scratch.updatable("arena", " UNION ALL ".join(parts), len(trees) * size),
        len(trees) * size,
        packing,
        seeds,
    )
