"""The portable plan for growth."""

from __future__ import annotations

from indb_trees.engines.base.plan import Plan


class GrowthPlan(Plan):
    pass
