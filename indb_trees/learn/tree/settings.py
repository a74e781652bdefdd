"""What limits and shapes a tree's splits."""

from __future__ import annotations

from dataclasses import dataclass

# The split measures that are statistical tests.
TESTS = ("chisquare", "chaid", "ftest")


@dataclass(frozen=True)
class TreeSettings:
    """The arguments that decide a tree's splits, under every trainer."""

    max_depth: int
    min_node_size: int = 1
    min_leaf_size: int = 1
    min_variance: float = 0
    min_gain: float = 0
    split_measure: str = "gini"
    # The largest p-value of a split, under a test.
    alpha: float | None = None
    max_branches: int = 2
    num_surrogates: int = 0
    missing_values: str = "learn"
    # How many inputs each node draws; -1 for all.
    mtry: int | None = None
    # For each input, 1 if the prediction must rise with it, -1 if it must fall, or 0. Empty if none is constrained.
    monotone_directions: tuple[int, ...] = ()
    # The tree is one of several whose predictions are averaged.
    is_bagged: bool = False

    @property
    def sets_missing_aside(self) -> bool:
        """Whether splits are found on the present values alone, and the missing ones placed afterwards."""
        return self.missing_values != "learn" or self.num_surrogates > 0
