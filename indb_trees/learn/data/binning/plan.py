"""The portable SQL for choosing bins and for finding a value's bin."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.plan import Plan
from indb_trees.learn.data.binning.edge_search import EdgeSearch, binary_search
from indb_trees.learn.data.source import Source


@dataclass(frozen=True)
class Grid:
    """A rule that puts nearby values of an input into one group."""

    # Writes a value's group, given SQL for the value and for each of the `constants`.
    formula: Callable[..., str]
    # Each has a number for every input.
    constants: Sequence[Mapping[int, float]]

    def group(self, dialect: Dialect, j: int, value: str) -> str:
        """Write the group of a value of input number `j`."""
        return self.formula(value, *(dialect.number(by_input[j]) for by_input in self.constants))


class BinningPlan(Plan):
    """How to group the values of many inputs, and how to find a value among an input's edges."""

    # More would make the hash table of an aggregate outgrow the processor's cache.
    inputs_per_scan: ClassVar[int] = 40

    def search(self, column: str, edges: Floats) -> EdgeSearch:
        """Write SQL that counts the sorted `edges` at or below a column's value, and gives NULL for a NULL."""
        return binary_search(self.dialect, column, edges)

    def grouped(
        self, source: Source, inputs: Sequence[int], sizes: str, aggregates: str, grid: Grid | None
    ) -> Iterator[str]:
        """Write queries of `input` and the `aggregates`, for each value of the `inputs` or for each group on a `grid`.

        The aggregates read a value as `x`, and the select items `sizes` of its row. NULLs are left out.
        """
        for batch in batches(inputs, self.inputs_per_scan):
            values = self.unpivoted(source, batch, sizes, grid)
            group = "k" if grid else "x"
            yield f"SELECT input, {aggregates} FROM ({values}) AS q GROUP BY input, {group}"

    def unpivoted(self, source: Source, inputs: Sequence[int], sizes: str, grid: Grid | None = None) -> str:
        """Write a query with a row for each value but NULL: its `input`, `x`, its group `k` on a grid, and `sizes`."""
        dialect = self.dialect
        arrays = {"input": dialect.constants(inputs, "INTEGER"), "x": dialect.array([f"x{j}" for j in inputs])}
        if grid:
            arrays["k"] = dialect.array([grid.group(dialect, j, f"x{j}") for j in inputs])
        values = f"SELECT {dialect.unnested(arrays)}, {sizes} FROM {source.rows_with(inputs)}"
        return f"SELECT * FROM ({values}) AS q WHERE x IS NOT NULL"


def batches(inputs: Sequence[int], size: int) -> list[Sequence[int]]:
    return [inputs[start : start + size] for start in range(0, len(inputs), size)]
