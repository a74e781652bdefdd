"""What the split search is given, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from indb_trees.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.bins import Binning
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.settings import TreeSettings

# Gains this close are a tie, which the first candidate wins.
TIE = 1e-9


@dataclass(frozen=True)
class SearchContext:
    """All that the search needs besides the histograms. From `totals` on, arrays have an entry for each node."""

    binning: Binning
    settings: TreeSettings
    criterion: Criterion
    candidates: Candidates
    # Statistics are integers. Multiplying by these gives their values.
    units: Floats
    # The most that rounding one row adds to each statistic.
    errors: Floats
    totals: Integers
    is_open: Flags
    variance: Floats
    # The gain that one more degree of freedom finds by chance; None if no input has many levels.
    noise: Floats | None = None
    # Among the candidates, those that each node may use; None for all.
    allowed: NodeCandidates | None = None
    # The least and the greatest value that each node may take; None without monotone constraints.
    bounds: Floats | None = None
    # In a forest, a uniform draw; otherwise None.
    draws: Floats | None = None


@dataclass(frozen=True)
class Splits:
    """The best splits of some nodes, with an entry for each in each array."""

    node: Integers
    input: Integers
    gain: Floats
    branch_count: Integers
    # The integer statistics, with a column for each branch, split after split.
    totals: Integers
    # A Rule, or None where the bins up to `cut` take the first of two branches.
    rules: NDArray[np.object_]
    cut: Integers
    missing_first: Flags

    @classmethod
    def concatenated(cls, parts: Sequence[Splits]) -> Splits:
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(cls)))
