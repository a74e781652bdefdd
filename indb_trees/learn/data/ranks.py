"""SQL that counts the edges at or below a value: a jump on an even grid, then a short binary search."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Dialect

_GRID_CELLS_PER_EDGE = (2, 4, 10)


def ranked(dialect: Dialect, rows: str, edges: Mapping[str, NDArray[np.float64]]) -> tuple[str, dict[str, str]]:
    """A FROM item that extends `rows`, and the name in it of each column's rank, which is NULL for a NULL."""
    if dialect.ranks_natively:
        return rows, {x: f"width_bucket({x}, {dialect.constants(own.tolist(), 'DOUBLE')})" for x, own in edges.items()}
    searches = {x: _steps(dialect, own, x) for x, own in edges.items()}
    # Each step is a level of subquery, which names its result for the next.
    for step in range(max(map(len, searches.values()), default=0)):
        found = (f"{steps[step]} AS {x}_{step}" for x, steps in searches.items() if step < len(steps))
        rows = f"(SELECT *, {', '.join(found)} FROM {rows})"
    return rows, {x: f"{x}_{len(steps) - 1}" for x, steps in searches.items()}


def _steps(dialect: Dialect, edges: NDArray[np.float64], x: str) -> list[str]:
    first, most = _jump(dialect, edges, x)
    steps = [first]
    for power in reversed(range(most.bit_length())):
        found = f"{x}_{len(steps) - 1}"
        # No value is at or above NaN, which pads the list.
        edge = dialect.lookup([*edges[(1 << power) - 1 :].tolist(), *[math.nan] * (1 << power)], "DOUBLE", found)
        steps.append(f"{found} + {f'{1 << power} * ' * (power > 0)}({x} >= {edge})::INTEGER")
    return steps


def _jump(dialect: Dialect, edges: NDArray[np.float64], x: str) -> tuple[str, int]:
    """The count of edges before the grid cell of `x`, and the most edges in one cell."""
    finite, number = edges[np.isfinite(edges)], dialect.number
    width = float(finite[-1]) - float(finite[0]) if len(finite) > 4 else 0
    if not 1e-290 < width < math.inf:
        return f"CASE WHEN {x} IS NOT NULL THEN 0 END", len(edges)
    grids = {}
    for size in (cells * len(edges) for cells in _GRID_CELLS_PER_EDGE):
        cells = np.floor((edges - finite[0]) * (size / width)).clip(0, size)
        grids[size] = np.searchsorted(cells, np.arange(size + 2))
    # The coarsest grid that leaves the fewest steps.
    size = min(grids, key=lambda size: int(np.diff(grids[size]).max()).bit_length())
    cell = f"floor(({x} - {number(finite[0])}) * {number(size / width)})"
    # LEAST and GREATEST would take longer.
    outside = f"WHEN {x} < {number(finite[0])} THEN 0 WHEN {x} > {number(finite[-1])} THEN {size}"
    cell = f"CASE {outside} ELSE {cell}::INTEGER END"
    return dialect.lookup(grids[size].tolist(), "INTEGER", cell), int(np.diff(grids[size]).max())
