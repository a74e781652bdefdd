"""DuckDB's plan for publishing."""

from __future__ import annotations

from indb_trees.functions.export.plan import PublishingPlan


class DuckDBPublishingPlan(PublishingPlan):
    pass
