"""Cuts that put about equal weight in each bin.

The database groups an input's values, sorts the groups and sums them into a few buckets for each bin. Python then
merges the buckets into bins. Sorting is dear, so the groups are the cells of a grid if one is fine enough, and only
otherwise the distinct values.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.binning.plan import Grid
from indb_trees.learn.data.binning.values import InputValues, ValueRange
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Cuts

_GRID_CELLS = 8_000
# The logarithmic grid covers sizes down to e to the minus this of the largest.
_E_FOLDS = 20


class _Buckets(NamedTuple):
    """Runs of one input's sorted values. Each array has an item for each run."""

    low: Floats
    high: Floats
    weight: Floats
    # The weight of its heaviest grid cell that holds different values, or 0.
    heaviest_mixed_cell: Floats


def quantile_cuts(db: Database, source: Source, bins: int) -> dict[int, Cuts]:
    """Cut each numeric input into at most `bins` bins of about equal weight."""
    values = InputValues(db, source, categorical=False)
    ranges = values.ranges()
    fit_a_grid = {j: found for j, found in ranges.items() if 1e-250 < found.high - found.low < math.inf}

    buckets: dict[int, _Buckets] = {}
    for grid in (_even_grid(fit_a_grid), _logarithmic_grid(fit_a_grid)):
        tried = _fetch_buckets(values, [j for j in fit_a_grid if j not in buckets], bins, grid)
        buckets |= {j: found for j, found in tried.items() if _is_fine_enough(found, bins)}
    buckets |= _fetch_buckets(values, [j for j in values.inputs if j not in buckets], bins, grid=None)

    cuts = {}
    for j in values.inputs:
        if j in buckets:
            cuts[j] = _merged(buckets[j], bins, _is_id_like(ranges[j], buckets[j], source.count))
        else:
            cuts[j] = Cuts(np.empty(0))
    return cuts


def _even_grid(ranges: Mapping[int, ValueRange]) -> Grid:
    def cell(x: str, low: str, factor: str) -> str:
        return f"floor(({x} - {low}) * {factor})::SMALLINT"

    lows = {j: low for j, (low, _, _) in ranges.items()}
    factors = {j: _GRID_CELLS / (high - low) for j, (low, high, _) in ranges.items()}
    return Grid(cell, [lows, factors])


def _logarithmic_grid(ranges: Mapping[int, ValueRange]) -> Grid:
    def cell(x: str, factor: str) -> str:
        return f"floor(sign({x}) * ln(1 + abs({x}) * {factor}) * {_GRID_CELLS // _E_FOLDS})::SMALLINT"

    factors = {j: math.exp(_E_FOLDS) / max(abs(low), abs(high)) for j, (low, high, _) in ranges.items()}
    return Grid(cell, [factors])


def _fetch_buckets(values: InputValues, inputs: Sequence[int], bins: int, grid: Grid | None) -> dict[int, _Buckets]:
    groups = values.grouped(inputs, "min(x) AS low, max(x) AS high, sum(n) AS n", grid)
    found = values.fetch(_buckets_query(values.db.dialect, query, steps=2 * bins) for query in groups)
    return {j: _Buckets(*np.array(rows, dtype=np.float64).T) for j, rows in found.items()}


def _buckets_query(dialect: Dialect, groups: str, steps: int) -> str:
    """Write a query that sums sorted groups into buckets.

    A bucket ends wherever the weight so far, or the number of groups so far, passes one of so many even `steps`.
    """
    double = dialect.type("DOUBLE")
    running = (
        f"SELECT *, (sum(n) OVER sorted)::{double} AS after, row_number() OVER sorted AS place, "
        f"(sum(n) OVER whole)::{double} AS total, count(*) OVER whole AS places FROM ({groups}) AS q "
        "WINDOW whole AS (PARTITION BY input), sorted AS (PARTITION BY input ORDER BY low ASC)"
    )
    steps_by_weight = f"floor((after - n) * {steps} / total) + floor(after * {steps} / total)"
    steps_by_count = dialect.quotient(f"place::BIGINT * {steps}", "places")
    return (
        f"SELECT input, min(low), max(high), sum(n)::{double}, max(CASE WHEN low < high THEN n ELSE 0 END)::{double} "
        f"FROM ({running}) AS q GROUP BY input, {steps_by_weight} + {steps_by_count} ORDER BY 1, 2 ASC"
    )


def _is_fine_enough(buckets: _Buckets, bins: int) -> bool:
    """Whether a grid has separated the values about as well as sorting them would."""
    heaviest = buckets.heaviest_mixed_cell.max()
    if heaviest == 0:
        return True
    mixed_weight = sum(buckets.weight[buckets.low < buckets.high].tolist())
    return bool(len(buckets.weight) >= 2 * bins and heaviest <= mixed_weight / bins)


def _is_id_like(values: ValueRange, buckets: _Buckets, rows: int) -> bool:
    """Whether the values look like consecutive whole numbers, one for each row."""
    width = values.high - values.low + 1
    if not (rows > 20 and values.is_whole and rows <= width <= 1.5 * rows):
        return False
    share_of_weight = buckets.weight.cumsum() / buckets.weight.sum()
    share_of_width = (buckets.high - values.low + 1) / width
    return bool(np.abs(share_of_weight - share_of_width).max() < 0.15)


def _merged(buckets: _Buckets, bins: int, is_id_like: bool) -> Cuts:
    """Merge buckets into bins, and cut halfway between each bin and the next."""
    count = len(buckets.weight)
    starts = np.arange(count) if count <= bins else _bin_starts(buckets.weight, bins)
    ends = np.append(starts[1:], count) - 1
    low, high = buckets.low[starts], buckets.high[ends]
    below, above = high[:-1], low[1:]
    with np.errstate(invalid="ignore"):
        midpoints = below / 2 + above / 2
        centers = low / 2 + high / 2
    # The midpoint of neighbouring doubles, or with an infinity, does not lie between them.
    is_between = (below < midpoints) & (midpoints <= above)
    return Cuts(np.where(is_between, midpoints, above), centers, is_id_like)


def _bin_starts(weights: Floats, bins: int) -> Integers:
    """Return the first bucket of each bin. A bucket that outweighs a bin has one to itself."""
    share = _weight_per_bin(weights, bins)
    bins_filled = np.minimum(weights, share) / share
    bin_numbers = np.floor(np.cumsum(bins_filled) - bins_filled / 2).clip(0, bins - 1)
    is_heavy = bins_filled >= 1
    is_start = np.append(True, (np.diff(bin_numbers) > 0) | is_heavy[1:] | is_heavy[:-1])
    starts = np.flatnonzero(is_start)
    while len(starts) > bins:
        # Join the lightest pair of neighbours.
        sizes = np.add.reduceat(weights, starts)
        starts = np.delete(starts, 1 + np.argmin(sizes[:-1] + sizes[1:]))
    return starts


def _weight_per_bin(weights: Floats, bins: int) -> float:
    """Return a bin's share of the weight. A heavier bucket takes only one bin, so that the rest get its spare ones."""
    ascending = np.sort(weights)
    heaviest = ascending[::-1][:bins]
    # Item i is the share of the other bins if the i heaviest buckets have a bin each.
    shares = np.cumsum(ascending)[::-1][:bins] / np.arange(bins, 0, -1)
    return float(shares[np.argmax(heaviest <= shares)])
