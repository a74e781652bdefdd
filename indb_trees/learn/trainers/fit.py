"""What a trainer gives back, at the end and on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from indb_trees.model.header import Combine, Distribution


@dataclass(frozen=True)
class Fit:
    """The grown trees as rows of the model table, and what the trainer has to say of them."""

    nodes: pd.DataFrame
    combine: Combine
    base_score: tuple[float, ...]
    trees_per_round: int = 1
    distribution: Distribution = Distribution.FREQUENCY
    surrogates: pd.DataFrame | None = None
    # About how many rows each tree's splits were found on; None if on all of them.
    sample_size: int | None = None
    notes: list[str] = field(default_factory=list)
    statistics: dict[str, Any] = field(default_factory=dict)
    # For a single tree: a query with each training row's ids, `response` and `node_id`.
    assignments: str | None = None
    # A row for each round of boosting, or for each subtree on the pruning path.
    history: pd.DataFrame | None = None


class Progress:
    """Is told how far training has come. This base class shows it to nobody."""

    is_watched = False

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        """Report that so many rounds, trees or other units are done."""

    def checkpoint(self, stage: int, so_far: Callable[[], Fit]) -> None:
        """Offer the model so far, a few times on the way. A search gives up by raising here."""
