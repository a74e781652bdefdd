"""PostgreSQL's plan for binning."""

from __future__ import annotations

from indb_trees.arrays import Floats
from indb_trees.learn.data.binning.edge_search import EdgeSearch
from indb_trees.learn.data.binning.plan import BinningPlan


class PostgreSQLBinningPlan(BinningPlan):
    """Leaves the search to width_bucket, which in PostgreSQL takes a list of edges."""

    inputs_per_scan = 5

    def search(self, column: str, edges: Floats) -> EdgeSearch:
        constants = self.dialect.constants(edges.tolist(), "DOUBLE")
        return EdgeSearch(steps=[], rank=f"width_bucket({column}, {constants})")
