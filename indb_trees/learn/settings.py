"""What a trainer is told, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from indb_trees.model.model import Combine, Distribution


class Progress:
    """Hears how far training has come. This one tells nobody."""

    is_watched = False

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        return

    def checkpoint(self, stage: int, so_far: Callable[[], Fit]) -> None:
        """Called a few times on the way, so that a search can give up, by raising."""


@dataclass(frozen=True)
class Settings:
    max_depth: int
    min_node_size: int = 1
    min_leaf_size: int = 1
    variance: float = 0
    seed: int = 1
    row_sampling: str = "none"
    num_bins: int = 255
    num_splits: int | None = None
    split_measure: str = "gini"
    response_prob_dist_type: str = "laplace"
    iter_num: int = 1
    num_trees: int = 1
    tree_size: int | None = None
    mtry: int | None = None
    mtry_seed: int | None = None
    out_of_bag: bool = False
    loss_function: str | None = None
    shrinkage_factor: float = 1
    regularization_lambda: float = 0
    column_sub_sampling: float = 1
    base_score: float | None = None
    output_accuracy: bool = False
    max_branches: int = 2
    num_surrogates: int = 0
    missing_values: str = "learn"
    alpha: float | None = None
    prune: str = "none"
    # The metric that judges subtrees; otherwise the tree's own.
    objective: str | None = None
    confidence: float = 0.25
    num_folds: int = 10
    num_leaves: int | None = None
    regularization_alpha: float = 0
    sample_fraction: float | None = None
    min_gain: float = 0
    # For each input, 1 if the prediction must rise with it, -1 if it must fall, or 0. Empty if none is held.
    directions: tuple[int, ...] = ()
    early_stopping_rounds: int | None = None
    quantile: float = 0.5
    keeps_history: bool = False
    # Each training row's leaf is wanted.
    assigns_rows: bool = False

    @property
    def needs_validation(self) -> bool:
        return self.prune == "reducederror" or self.early_stopping_rounds is not None

    @property
    def takes_parts(self) -> bool:
        """Whether whole rows are held out, or left out of some trees."""
        is_drawn = self.out_of_bag or (self.sample_fraction or 1) < 1
        return is_drawn or self.needs_validation or self.prune == "costcomplexity"

    @property
    def uses_validation(self) -> bool:
        return self.prune != "none" or self.early_stopping_rounds is not None or self.keeps_history


@dataclass(frozen=True)
class Fit:
    nodes: pd.DataFrame
    combine: Combine
    base_score: tuple[float, ...]
    trees_per_round: int = 1
    distribution: Distribution = Distribution.FREQUENCY
    # About how many rows each tree's splits were found on; None if on all of them.
    sample_size: int | None = None
    notes: list[str] = field(default_factory=list)
    statistics: dict[str, Any] = field(default_factory=dict)
    # For a single tree: a query with each training row's ids, `response` and `node_id`.
    assignments: str | None = None
    surrogates: pd.DataFrame | None = None
    # A row for each round of boosting, or for each subtree on the way of pruning.
    history: pd.DataFrame | None = None


def reported(figure: float) -> float:
    """Without the digits that depend on the order of a sum."""
    return float(f"{figure:.8g}")
