"""What a trainer is told. A field is named for the argument that sets it."""

from __future__ import annotations

from dataclasses import dataclass

from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.model.header import Distribution


@dataclass(frozen=True, kw_only=True)
class PruningSettings:
    method: str = "none"
    # The metric that judges subtrees; otherwise the tree's default.
    objective: str | None = None
    confidence: float = 0.25
    num_folds: int = 10
    num_leaves: int | None = None


@dataclass(frozen=True, kw_only=True)
class ForestSettings:
    num_trees: int = 1
    mtry_seed: int | None = None
    out_of_bag: bool = False


@dataclass(frozen=True, kw_only=True)
class BoostingSettings:
    iter_num: int = 1
    loss_function: str | None = None
    quantile: float = 0.5
    shrinkage_factor: float = 1
    regularization_lambda: float = 0
    regularization_alpha: float = 0
    column_sub_sampling: float = 1
    base_score: float | None = None
    early_stopping_rounds: int | None = None
    output_accuracy: bool = False
    # Every round's figures are wanted.
    keeps_history: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of all four trainers. Each reads the parts that concern it."""

    tree: TreeSettings
    pruning: PruningSettings = PruningSettings()
    forest: ForestSettings = ForestSettings()
    boosting: BoostingSettings = BoostingSettings()
    seed: int = 1
    # RowSampling('auto').
    may_sample: bool = False
    # The rows that each tree of an ensemble draws, as a share or as a number.
    sample_fraction: float | None = None
    tree_size: int | None = None
    # How a single tree's class totals become probabilities.
    distribution: Distribution = Distribution.LAPLACE
    # Each training row's leaf is wanted.
    assigns_rows: bool = False

    @property
    def needs_validation(self) -> bool:
        """Whether the trainer cannot work without validation rows."""
        return self.pruning.method == "reducederror" or self.boosting.early_stopping_rounds is not None

    @property
    def uses_validation(self) -> bool:
        """Whether the trainer looks at validation rows if there are any."""
        return self.pruning.method != "none" or self.needs_validation or self.boosting.keeps_history

    @property
    def leaves_rows_out(self) -> bool:
        """Whether whole rows are held out, or left out of some trees."""
        is_drawn = self.forest.out_of_bag or (self.sample_fraction or 1) < 1
        return is_drawn or self.needs_validation or self.pruning.method == "costcomplexity"
