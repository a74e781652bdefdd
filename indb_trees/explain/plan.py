"""The portable plan for reasons."""

from __future__ import annotations

from indb_trees.engines.base.plan import Plan


class ReasonsPlan(Plan):
    pass
