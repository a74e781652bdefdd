"""The portable plan for binning."""

from __future__ import annotations

from indb_trees.engines.base.plan import Plan


class BinningPlan(Plan):
    pass
