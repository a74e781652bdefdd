"""DuckDB's plan for binning."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from indb_trees.learn.data.binning.plan import BinningPlan, Grid, batches
from indb_trees.learn.data.source import Source

_INPUTS_PER_QUERY = 25


class DuckDBBinningPlan(BinningPlan):
    """Scans each input on its own. DuckDB reads only the columns that a scan needs, so that beats unpivoting."""

    def grouped(
        self, source: Source, inputs: Sequence[int], sizes: str, aggregates: str, grid: Grid | None
    ) -> Iterator[str]:
        for batch in batches(inputs, _INPUTS_PER_QUERY):
            branches = []
            for j in batch:
                values = f"SELECT x{j} AS x, {sizes} FROM {source.rows_with([j])}"
                group = grid.group(self.dialect, j, "x") if grid else "x"
                branches.append(
                    f"SELECT {j} AS input, {aggregates} FROM ({values}) AS q WHERE x IS NOT NULL GROUP BY {group}"
                )
            yield " UNION ALL ".join(branches)
