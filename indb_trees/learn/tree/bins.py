"""Which values of an input each bin holds. Bin 0 always holds the missing values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from indb_trees.learn.tree.arrays import Floats


@dataclass(frozen=True)
class Cuts:
    """A value is in bin 1 + the number of edges at or below it."""

    edges: Floats
    # A typical value of each bin from 1, if known.
    centers: Floats | None = None
    is_id_like: bool = False

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def coarsened(self, bins: int) -> Cuts:
        """With at most so many bins of values, each of about as many of these."""
        if len(self.edges) < bins:
            return self
        return Cuts(self.edges[np.arange(1, bins) * (len(self.edges) + 1) // bins - 1])


@dataclass(frozen=True)
class Levels:
    """Level i is in bin i + 1. If `has_rest`, one more bin holds every other level."""

    names: tuple[str, ...]
    weights: tuple[float, ...]
    has_rest: bool
    is_id_like: bool
    # How many different values the input has.
    distinct: int = 0
    # Some of the values that were left out as too rare, each with the weight that it stands for.
    examples: tuple[tuple[str, float], ...] = ()

    @property
    def bins(self) -> int:
        return len(self.names) + 1 + self.has_rest


Scale = Cuts | Levels
