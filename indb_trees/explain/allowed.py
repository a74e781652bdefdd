"""The set of an input's values that a branch, or a path of branches, lets through."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass

from indb_trees.model.nodes import Node


@dataclass(frozen=True)
class Allowed:
    """The values of one input that pass some branches: a range, or some levels, or all but some levels."""

    missing: bool
    low: float = -math.inf
    # None if there is no bound, which lets an infinity pass too.
    high: float | None = None
    only: frozenset[str] | None = None
    excluded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, node: Node) -> Allowed:
        """Return the values that take the branch to a node."""
        missing = bool(node.missing)
        if node.comparison == "<":
            low = -math.inf if math.isnan(node.low) else node.low
            high = None if math.isnan(node.high) else node.high
            return cls(missing, low, high)
        if node.comparison == "missing":
            return cls(missing, only=frozenset())
        levels = frozenset(json.loads(node.levels))
        return cls(missing, excluded=levels) if node.comparison == "not in" else cls(missing, only=levels)

    def __and__(self, other: Allowed) -> Allowed:
        high = min((bound for bound in (self.high, other.high) if bound is not None), default=None)
        excluded = self.excluded | other.excluded
        lists = [levels for levels in (self.only, other.only) if levels is not None]
        only = frozenset.intersection(*lists) - excluded if lists else None
        return Allowed(self.missing and other.missing, max(self.low, other.low), high, only, excluded)
