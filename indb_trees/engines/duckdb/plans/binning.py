"""DuckDB's plan for binning."""

from __future__ import annotations

from indb_trees.learn.data.plan import BinningPlan


class DuckDBBinningPlan(BinningPlan):
    pass
