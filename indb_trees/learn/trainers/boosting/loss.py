"""What a loss is. CONTRIBUTING.md shows how to add one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from indb_trees.arrays import Floats
from indb_trees.learn.binned.statistics import RowStatistics, Term
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.boosting.rounds import GrownBatch
from indb_trees.learn.trainers.settings import BoostingSettings
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.workspace.routing import NodeSql
from indb_trees.metrics import row_losses
from indb_trees.model.header import Combine


class Derivatives(NamedTuple):
    """SQL for the derivatives of an unweighted row's loss by its raw score."""

    negative_gradient: str
    # It must be above 0. None stands for 1.
    hessian: str | None = None
    # The hessian is of like size in all rows, so its sums need fewer bits.
    has_similar_hessians: bool = False


class TreeOutput(NamedTuple):
    """What a new tree adds to each row's raw score."""

    # The tree's position in its round.
    position: int
    leaf: NodeSql
    # For each node.
    values: Floats


class Loss(ABC):
    """What gradient boosting minimises, on some binned rows with the response `y`.

    A loss keeps each row's prediction in columns of its own, in the form that is cheapest to read.
    """

    # Its name in LossFunction.
    name: ClassVar[str]
    # The metric that judges its models unless the user names another.
    metric: ClassVar[str]
    classifies: ClassVar[bool] = False
    # The link: how the trees' sum becomes a prediction.
    combine: ClassVar[Combine] = Combine.SUM
    # For classes: whether it takes more than two, with a raw score for each.
    has_score_per_class: ClassVar[bool] = False
    # It reads the argument Quantile.
    takes_quantile: ClassVar[bool] = False
    # The longest Newton step. Without a penalty, a leaf of confident errors would take one without bound.
    max_step: ClassVar[float] = float("inf")
    # For regression: SQL for the response less the prediction.
    residual: ClassVar[str] = "residual"

    def __init__(self, data: Binned, settings: BoostingSettings) -> None:
        self.data = data
        self.settings = settings
        self.dialect = data.dialect

    @property
    def outputs(self) -> range:
        """The model's output that each tree of a round adds to."""
        return range(1)

    @abstractmethod
    def base_score(self, given: float | None) -> list[float]:
        """Return each output's raw score before the first tree. `given` is the argument BaseScore."""

    @abstractmethod
    def initial_columns(self, base_score: list[float]) -> dict[str, str]:
        """Write SQL for the loss's columns before the first tree."""

    @abstractmethod
    def updated_columns(self, tree: TreeOutput) -> dict[str, str]:
        """Write SQL for the columns that a new tree changes."""

    @abstractmethod
    def derivatives(self) -> list[Derivatives]:
        """Write the derivatives for each tree of the next round."""

    @abstractmethod
    def row_loss(self) -> str:
        """Write SQL for an unweighted row's loss."""

    def row_accuracy(self) -> str:
        """Write SQL for whether a row's class is right, or for its squared error."""
        return row_losses.squared_error(self.residual)

    def steps(self, grown: GrownBatch, criterion: SecondOrder, rows: Binned) -> Floats:
        """Return what each node would add at a learning rate of 1. The trees grew on `rows`."""
        return criterion.step(grown.trees.stats).clip(-self.max_step, self.max_step)

    def at_leaf(self, tree: TreeOutput, values: Floats) -> str:
        """Write SQL for the one of `values` that belongs to a row's leaf."""
        return self.dialect.lookup(values.tolist(), "DOUBLE", tree.leaf.sql)

    # What the booster calls

    def start(self, base_score: list[float]) -> None:
        self.data.assign(self.initial_columns(base_score))

    def add_trees(self, trees: Sequence[TreeOutput]) -> None:
        columns = {name: sql for tree in trees for name, sql in self.updated_columns(tree).items()}
        self.data.assign(columns, branches=sum(tree.leaf.branches for tree in trees))

    def statistics(self) -> list[RowStatistics]:
        """Return the weighted derivatives for each tree of the next round."""
        return [self._weighted(derivatives) for derivatives in self.derivatives()]

    def mean(self) -> float:
        """Measure the rows' weighted mean loss."""
        return self.data.mean(self.row_loss())

    def _weighted(self, derivatives: Derivatives) -> RowStatistics:
        gradient, hessian, has_similar_values = derivatives
        weight = self.data.weight
        if not self.data.source.is_weighted:
            return RowStatistics(
                Term(f"({hessian})", has_similar_values=has_similar_values) if hessian else weight, Term(gradient)
            )
        weighted_hessian = Term(f"{weight.sql} * ({hessian})") if hessian else weight
        return RowStatistics(weighted_hessian, Term(f"{weight.sql} * ({gradient})"))


class ResidualLoss(Loss):
    """A loss of regression that depends only on the column `residual`. It starts from the mean."""

    def base_score(self, given: float | None) -> list[float]:
        return [self.data.mean_response if given is None else given]

    def initial_columns(self, base_score: list[float]) -> dict[str, str]:
        return {"residual": f"y - {self.dialect.number(base_score[0])}"}

    def updated_columns(self, tree: TreeOutput) -> dict[str, str]:
        return {"residual": f"residual - {self.at_leaf(tree, tree.values)}"}
