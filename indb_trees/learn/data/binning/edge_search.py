"""The portable way to find a value among sorted edges: a jump on an even grid, then a short binary search."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.engines.base.dialect import Dialect

_GRID_CELLS_PER_EDGE = (2, 4, 10)
# So few edges need no grid.
_FEW_EDGES = 4


class EdgeSearch(NamedTuple):
    """SQL that counts the edges at or below a value."""

    # Select items, each of which may read those before it.
    steps: list[str]
    # The count, which may read them all.
    rank: str


def binary_search(dialect: Dialect, x: str, edges: Floats) -> EdgeSearch:
    """Write the search for the column `x`. Its steps are named after it."""
    start, most_left = _jump(dialect, x, edges)
    rank = f"{x}_0"
    steps = [f"{start} AS {rank}"]
    for power in reversed(range(most_left.bit_length())):
        stride = 1 << power
        # No value is at or above NaN, which pads the list.
        padded = np.append(edges[stride - 1 :], np.full(stride, math.nan))
        edge = dialect.lookup(padded.tolist(), "DOUBLE", rank)
        advance = f"({x} >= {edge})::INTEGER"
        if stride > 1:
            advance = f"{stride} * {advance}"
        next_rank = f"{x}_{len(steps)}"
        steps.append(f"{rank} + {advance} AS {next_rank}")
        rank = next_rank
    return EdgeSearch(steps, rank)


def _jump(dialect: Dialect, x: str, edges: Floats) -> tuple[str, int]:
    """Return SQL for the number of edges before the grid cell of `x`, and the most edges in one cell."""
    finite = edges[np.isfinite(edges)]
    width = float(finite[-1]) - float(finite[0]) if len(finite) > _FEW_EDGES else 0
    if not 1e-290 < width < math.inf:
        return f"CASE WHEN {x} IS NOT NULL THEN 0 END", len(edges)

    sizes = [cells * len(edges) for cells in _GRID_CELLS_PER_EDGE]
    edges_before = {size: _edges_before_cells(edges, finite[0], width, size) for size in sizes}
    most_in_a_cell = {size: int(np.diff(edges_before[size]).max()) for size in sizes}
    # The coarsest grid that leaves the fewest steps.
    size = min(sizes, key=lambda size: most_in_a_cell[size].bit_length())

    low, high = dialect.number(finite[0]), dialect.number(finite[-1])
    inside = f"floor(({x} - {low}) * {dialect.number(size / width)})::INTEGER"
    # LEAST and GREATEST would take longer.
    cell = f"CASE WHEN {x} < {low} THEN 0 WHEN {x} > {high} THEN {size} ELSE {inside} END"
    return dialect.lookup(edges_before[size].tolist(), "INTEGER", cell), most_in_a_cell[size]


def _edges_before_cells(edges: Floats, low: float, width: float, size: int) -> Integers:
    """Count the edges before each of the cells 0 to `size` of an even grid, and before its end."""
    cells = np.floor((edges - low) * (size / width)).clip(0, size)
    return np.searchsorted(cells, np.arange(size + 2))
