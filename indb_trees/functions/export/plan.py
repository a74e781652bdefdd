"""The portable plan for publishing."""

from __future__ import annotations

from indb_trees.engines.base.plan import Plan


class PublishingPlan(Plan):
    pass
