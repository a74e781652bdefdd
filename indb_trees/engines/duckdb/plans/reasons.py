"""DuckDB's plan for reasons."""

from __future__ import annotations

from indb_trees.explain.plan import ReasonsPlan


class DuckDBReasonsPlan(ReasonsPlan):
    pass
