"""Which values of an input each bin holds. Bin 0 always holds the missing values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Flags, Floats, Integers

# Numeric inputs pay nothing for their choice of cut, so a category of up to this many levels needs no guard either.
FEW_LEVELS = 16


@dataclass(frozen=True)
class Cuts:
    """The bins of a numeric input. A value is in bin 1 + the number of edges at or below it."""

    edges: Floats
    # A typical value of each bin from 1, if known.
    centers: Floats | None = None
    is_id_like: bool = False

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def coarsened(self, bins: int) -> Cuts:
        """Return cuts with at most `bins` bins of values, by joining about equally many neighbours."""
        if len(self.edges) < bins:
            return self
        kept = np.arange(1, bins) * (len(self.edges) + 1) // bins - 1
        return Cuts(self.edges[kept])


@dataclass(frozen=True)
class Levels:
    """The bins of a category. Level i is in bin i + 1. If `has_rest`, one more bin holds every other level."""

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


class Binning:
    """The bins of all inputs, with an entry for each input in each array."""

    def __init__(self, scales: Sequence[Scale], implied_bins: Integers | None = None) -> None:
        self.scales = scales
        # For sparse rows, the bin of an absent value. Histograms leave it out, and it is found by subtraction.
        self.implied_bins = implied_bins
        self.bin_counts: Integers = np.array([scale.bins for scale in scales])
        self.most_bins = int(self.bin_counts.max())
        self.is_categorical: Flags = np.array([isinstance(scale, Levels) for scale in scales])
        self.has_many_levels: Flags = self.is_categorical & (self.bin_counts > FEW_LEVELS)

    @property
    def input_count(self) -> int:
        return len(self.scales)
