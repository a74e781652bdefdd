"""The losses of gradient boosting."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.boosting.loss import Derivatives, Loss, ResidualLoss, TreeOutput
from indb_trees.learn.trainers.boosting.rounds import GrownBatch
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.metrics import row_losses
from indb_trees.model.header import Combine


class SquaredLoss(ResidualLoss):
    name = "mse"
    metric = "mse"

    def derivatives(self) -> list[Derivatives]:
        return [Derivatives("residual")]

    def row_loss(self) -> str:
        return row_losses.squared_error("residual")


class QuantileLoss(ResidualLoss):
    """The pinball loss. Splits follow the signs of the residuals, and a leaf takes their quantile."""

    name = "quantile"
    metric = "pinball"
    takes_quantile = True

    @property
    def quantile(self) -> float:
        return self.settings.quantile

    def base_score(self, given: float | None) -> list[float]:
        return [float(self.data.quantiles("y", self.quantile)[0]) if given is None else given]

    def derivatives(self) -> list[Derivatives]:
        up = self.dialect.number(self.quantile)
        down = self.dialect.number(self.quantile - 1)
        # A row that is predicted exactly pulls neither way.
        return [Derivatives(f"CASE WHEN residual > 0 THEN {up} WHEN residual < 0 THEN {down} ELSE 0 END")]

    def steps(self, grown: GrownBatch, criterion: SecondOrder, rows: Binned) -> Floats:
        tree, (leaf,) = grown.trees, grown.leaves
        of_leaves = rows.quantiles("residual", self.quantile, leaf.sql, len(tree))
        # A split takes the mean of its leaves.
        cover = criterion.cover(tree.stats)
        means = tree.summed_up((of_leaves * cover)[None])[0] / np.where(cover > 0, cover, 1)
        return np.where(tree.is_split, means, of_leaves)

    def row_loss(self) -> str:
        return row_losses.pinball(self.dialect, "residual", self.quantile)


class AbsoluteLoss(QuantileLoss):
    name = "absolute"
    metric = "mae"
    takes_quantile = False

    @property
    def quantile(self) -> float:
        return 0.5

    def row_loss(self) -> str:
        return row_losses.absolute_error("residual")


class PoissonLoss(Loss):
    """Poisson's deviance, with a log link. A row holds its `expected` count, which a tree multiplies."""

    name = "poisson"
    metric = "poisson_deviance"
    combine = Combine.EXP_SUM
    max_step = 10
    residual = "y - expected"

    def base_score(self, given: float | None) -> list[float]:
        return [math.log(max(self.data.mean_response, 1e-300) if given is None else given)]

    def initial_columns(self, base_score: list[float]) -> dict[str, str]:
        return {"expected": self.dialect.number(math.exp(base_score[0]))}

    def updated_columns(self, tree: TreeOutput) -> dict[str, str]:
        return {"expected": f"expected * {self.at_leaf(tree, np.exp(tree.values))} + 1e-300"}

    def derivatives(self) -> list[Derivatives]:
        # Twice the hessian, because a full Newton step overshoots where the count is far above its prediction.
        return [Derivatives("y - expected", hessian="2 * expected")]

    def row_loss(self) -> str:
        return row_losses.poisson_deviance("y", "expected")


class _LogLoss(Loss):
    metric = "log_loss"
    classifies = True
    # Past these log odds, a DOUBLE cannot tell a probability from 1.
    max_step = 36

    def class_totals(self) -> list[float]:
        """Return each class's weight, which is never quite 0."""
        data = self.data
        weights = (f"{data.weight.sql} * (y = {k})::INTEGER" for k in range(data.classes))
        return [data.exact_sum(weight, data.total_weight) or 1e-300 for weight in weights]


class BinomialLoss(_LogLoss):
    """The log loss of two classes. A row holds its `odds` against the second, so that it needs no exponential."""

    name = "binomial"

    @property
    def outputs(self) -> range:
        return range(1, 2)

    def base_score(self, given: float | None) -> list[float]:
        first, second = self.class_totals() if given is None else (1 - given, given)
        return [0.0, math.log(second) - math.log(first)]

    def initial_columns(self, base_score: list[float]) -> dict[str, str]:
        return {"odds": self.dialect.number(math.exp(min(-base_score[1], 700)))}

    def updated_columns(self, tree: TreeOutput) -> dict[str, str]:
        return {"odds": f"odds * {self.at_leaf(tree, np.exp(-tree.values))}"}

    def derivatives(self) -> list[Derivatives]:
        p = "(1 / (1 + odds))"
        return [Derivatives(f"y - {p}", hessian=f"{p} * (1 - {p}) + 1e-16", has_similar_hessians=True)]

    def row_loss(self) -> str:
        return row_losses.log_loss("1 / (1 + CASE y WHEN 1 THEN odds ELSE 1 / (odds + 1e-300) END)")

    def row_accuracy(self) -> str:
        return "((odds < 1) = (y = 1))::INTEGER"


class SoftmaxLoss(_LogLoss):
    """The log loss of any number of classes. A row's probability of class k is its column `e{k}` over `total`."""

    name = "softmax"
    has_score_per_class = True

    @property
    def outputs(self) -> range:
        return range(self.data.classes)

    @property
    def _exponentials(self) -> list[str]:
        return [f"e{k}" for k in self.outputs]

    def base_score(self, given: float | None) -> list[float]:
        totals = self.class_totals() if given is None else [given] * len(self.outputs)
        return [math.log(total) - math.log(sum(totals)) for total in totals]

    def initial_columns(self, base_score: list[float]) -> dict[str, str]:
        columns = {f"e{k}": self.dialect.number(math.exp(score)) for k, score in enumerate(base_score)}
        return {**columns, "total": "1"}

    def updated_columns(self, tree: TreeOutput) -> dict[str, str]:
        column = f"e{tree.position}"
        return {column: f"{column} / total * {self.at_leaf(tree, np.exp(tree.values))} + 1e-300"}

    def add_trees(self, trees: Sequence[TreeOutput]) -> None:
        super().add_trees(trees)
        if trees[-1].position == self.outputs[-1]:
            self.data.assign({"total": self.dialect.total(self._exponentials)})

    def derivatives(self) -> list[Derivatives]:
        derivatives = []
        for k in self.outputs:
            p = f"(e{k} / total)"
            # Twice the diagonal of the hessian bounds the whole of it, so all classes can step at once.
            hessian = f"2 * ({p} * (1 - {p}) + 1e-16)"
            derivatives.append(Derivatives(f"(y = {k})::INTEGER - {p}", hessian, has_similar_hessians=True))
        return derivatives

    def row_loss(self) -> str:
        return row_losses.log_loss(f"{self.dialect.pick(self._exponentials, 'y')} / total")

    def row_accuracy(self) -> str:
        return f"({self.dialect.greatest_of(self._exponentials)} = y)::INTEGER"


# The argument LossFunction, its checks and each model's default metric all follow from this table.
LOSSES: dict[str, type[Loss]] = {
    loss.name: loss for loss in (SoftmaxLoss, BinomialLoss, SquaredLoss, PoissonLoss, AbsoluteLoss, QuantileLoss)
}


def loss_class(name: str | None, classes: int) -> type[Loss]:
    """Return the loss of this name, or else the usual one for so many classes."""
    if not classes:
        return LOSSES[name] if name else SquaredLoss
    if classes != 2:
        return SoftmaxLoss
    return LOSSES[name] if name else BinomialLoss
