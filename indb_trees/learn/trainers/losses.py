"""What gradient boosting minimises. Each loss keeps the rows' predictions in the form that is cheapest to read."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from indb_trees.learn.data.exact import scale_for
from indb_trees.learn.settings import Settings, reported
from indb_trees.learn.trainers.rounds import Batch
from indb_trees.learn.tree.arrays import Floats
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.workspace.arena import Statistics
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics import figures as metrics
from indb_trees.model.model import Combine

# Past these log odds, a DOUBLE cannot tell a probability from 1.
_MAX_LOG_ODDS = 36
# For each tree of a batch, by its position in the round: SQL for a row's leaf, and what each node adds.
Steps = Mapping[int, tuple[str, Floats]]


class Loss(ABC):
    name: str
    # The model's output that each tree of a round adds to.
    outputs: range
    # The longest Newton step. Without a penalty, a leaf of confident errors would take one without bound.
    max_step: float = _MAX_LOG_ODDS

    combine = Combine.SUM

    def __init__(self, data: Binned) -> None:
        self.data, self.weight, self.number = data, data.weight, data.dialect.number

    @abstractmethod
    def base_score(self, given: float | None) -> list[float]: ...

    @abstractmethod
    def start(self, base_score: list[float]) -> None: ...

    def steps(self, batch: Batch, criterion: SecondOrder, rows: Binned) -> Floats:
        """What each node would add at a learning rate of 1. The trees grew on `rows`."""
        return criterion.step(batch.trees.stats).clip(-self.max_step, self.max_step)

    def mean(self, value: str) -> float:
        data = self.data
        return reported(data.db.row(f"SELECT sum({self.weight} * ({value})) FROM {data.table}")[0] / data.total_weight)

    @abstractmethod
    def statistics(self) -> list[Statistics]:
        """The negative gradient and the curvature for each tree of the next round."""

    @abstractmethod
    def take(self, steps: Steps) -> None: ...

    @abstractmethod
    def row_loss(self) -> str: ...

    @abstractmethod
    def row_accuracy(self) -> str: ...

    def class_weights(self) -> list[float]:
        data = self.data
        return [
            data.exact_sum(f"{self.weight} * (y = {k})::INTEGER", data.total_weight) or 1e-300
            for k in range(len(data.source.labels))
        ]

    def _at(self, leaf: str, values: Floats) -> str:
        return self.data.dialect.lookup(values.tolist(), "DOUBLE", leaf)

    def _logistic(self, chance: str, outcome: str, curvature: int) -> Statistics:
        plain = Statistics(
            f"{f'{curvature} * ' * (curvature > 1)}({chance} * (1 - {chance}) + 1e-16)", f"{outcome} - {chance}", True
        )
        return plain if self.weight == "1" else Statistics(f"{self.weight} * {plain.h}", f"{self.weight} * ({plain.g})")


class Squared(Loss):
    name, outputs, max_step = "mse", range(1), math.inf

    def base_score(self, given: float | None) -> list[float]:
        return [self.data.mean_response if given is None else given]

    def start(self, base_score: list[float]) -> None:
        self.data.assign("DOUBLE", {"residual": f"y - {self.number(base_score[0])}"})

    def statistics(self) -> list[Statistics]:
        return [Statistics(self.weight, f"{self.weight} * residual")]

    def take(self, steps: Steps) -> None:
        self.data.assign("DOUBLE", {"residual": f"residual - {self._at(*steps[0])}"})

    def row_loss(self) -> str:
        return metrics.squared_error("residual")

    def row_accuracy(self) -> str:
        return metrics.squared_error("residual")


class Quantile(Squared):
    """Splits follow the signs of the residuals, and a leaf takes their quantile."""

    name = "quantile"

    def __init__(self, data: Binned, share: float) -> None:
        super().__init__(data)
        self.share = share

    def base_score(self, given: float | None) -> list[float]:
        return [float(self._quantiles(self.data, "0", "y", 1)[0]) if given is None else given]

    def statistics(self) -> list[Statistics]:
        # A row that is predicted exactly pulls neither way.
        up, down = self.number(self.share), self.number(self.share - 1)
        pull = f"CASE WHEN residual > 0 THEN {up} WHEN residual < 0 THEN {down} ELSE 0 END"
        return [Statistics(self.weight, f"{self.weight} * {pull}")]

    def steps(self, batch: Batch, criterion: SecondOrder, rows: Binned) -> Floats:
        trees = batch.trees
        leaves, mass = self._quantiles(rows, batch.leaves[0], "residual", len(trees.tree)), criterion.mass(trees.stats)
        return np.where(trees.input < 0, leaves, trees.summed((leaves * mass)[None])[0] / np.where(mass > 0, mass, 1))

    def row_loss(self) -> str:
        return metrics.pinball(self.data.dialect, "residual", self.share)

    def _quantiles(self, rows: Binned, node: str, value: str, count: int) -> Floats:
        """Of each node's values, by weight. Where it falls between two values, their mean."""
        weight = f"ceil({self.weight} * {self.number(scale_for(rows.total_weight, 50))})::BIGINT"
        double = rows.dialect.type("DOUBLE")
        nodes, found = rows.db.arrays(
            "SELECT node, min(value) FILTER (WHERE upto >= enough * 0.999999999999e0) / 2 "
            "+ min(value) FILTER (WHERE upto > enough * 1.000000000001e0) / 2 "
            f"FROM (SELECT *, (sum(n) OVER (PARTITION BY node ORDER BY value ASC))::{double} AS upto, "
            f"(sum(n) OVER (PARTITION BY node))::{double} * {self.number(self.share)} AS enough "
            f"FROM (SELECT {node} AS node, {value} AS value, {weight} AS n FROM {rows.table})) GROUP BY node"
        )
        quantiles = np.zeros(count)
        quantiles[nodes] = found
        return quantiles


class Absolute(Quantile):
    name = "absolute"

    def row_loss(self) -> str:
        return metrics.absolute_error("residual")


class Poisson(Loss):
    """A row holds its `expected` count, which a step multiplies."""

    name, outputs, combine = "poisson", range(1), Combine.EXP_SUM
    # A full Newton step overshoots where the count is far above its prediction.
    max_step = 10
    _CAUTION = 2

    def base_score(self, given: float | None) -> list[float]:
        return [math.log(max(self.data.mean_response, 1e-300) if given is None else given)]

    def start(self, base_score: list[float]) -> None:
        self.data.assign("DOUBLE", {"expected": self.number(math.exp(base_score[0]))})

    def statistics(self) -> list[Statistics]:
        return [Statistics(f"{self.weight} * {self._CAUTION} * expected", f"{self.weight} * (y - expected)")]

    def take(self, steps: Steps) -> None:
        leaf, values = steps[0]
        self.data.assign("DOUBLE", {"expected": f"expected * {self._at(leaf, np.exp(values))} + 1e-300"})

    def row_loss(self) -> str:
        return metrics.poisson_deviance("y", "expected")

    def row_accuracy(self) -> str:
        return metrics.squared_error("y - expected")


class Binomial(Loss):
    """A row holds its `odds` against the second class, which a step multiplies. So no row needs an exponential."""

    name, outputs = "binomial", range(1, 2)

    def base_score(self, given: float | None) -> list[float]:
        first, second = self.class_weights() if given is None else (1 - given, given)
        return [0.0, math.log(second) - math.log(first)]

    def start(self, base_score: list[float]) -> None:
        self.data.assign("DOUBLE", {"odds": self.number(math.exp(min(-base_score[1], 700)))})

    def statistics(self) -> list[Statistics]:
        return [self._logistic("(1 / (1 + odds))", "y", curvature=1)]

    def take(self, steps: Steps) -> None:
        leaf, values = steps[0]
        self.data.assign("DOUBLE", {"odds": f"odds * {self._at(leaf, np.exp(-values))}"})

    def row_loss(self) -> str:
        return metrics.log_loss("1 / (1 + CASE y WHEN 1 THEN odds ELSE 1 / (odds + 1e-300) END)")

    def row_accuracy(self) -> str:
        return "((odds < 1) = (y = 1))::INTEGER"


class Softmax(Loss):
    """A row's probability of class k is `e{k}` over `total`."""

    name = "softmax"

    def __init__(self, data: Binned) -> None:
        super().__init__(data)
        self.outputs = range(len(data.source.labels))
        self.shares = [f"e{k}" for k in self.outputs]

    def base_score(self, given: float | None) -> list[float]:
        weights = self.class_weights() if given is None else [given] * len(self.outputs)
        return [math.log(weight) - math.log(sum(weights)) for weight in weights]

    def start(self, base_score: list[float]) -> None:
        shares = {name: self.number(math.exp(score)) for name, score in zip(self.shares, base_score, strict=True)}
        self.data.assign("DOUBLE", {**shares, "total": "1"})

    def statistics(self) -> list[Statistics]:
        # Twice the diagonal of the Hessian bounds the whole of it, so all classes can step at once.
        return [self._logistic(f"(e{k} / total)", f"(y = {k})::INTEGER", curvature=2) for k in self.outputs]

    def take(self, steps: Steps) -> None:
        grown = {f"e{k}": f"e{k} / total * {self._at(leaf, np.exp(v))} + 1e-300" for k, (leaf, v) in steps.items()}
        self.data.assign("DOUBLE", grown)
        if self.outputs[-1] in steps:
            self.data.assign("DOUBLE", {"total": self.data.dialect.total(self.shares)})

    def row_loss(self) -> str:
        return metrics.log_loss(f"{self.data.dialect.pick(self.shares, 'y')} / total")

    def row_accuracy(self) -> str:
        return f"({self.data.dialect.greatest_of(self.shares)} = y)::INTEGER"


def choose_loss(data: Binned, settings: Settings) -> Loss:
    classes, name = len(data.source.labels), settings.loss_function
    if classes:
        return Binomial(data) if classes == 2 and name != "softmax" else Softmax(data)
    if name in ("absolute", "quantile"):
        return Absolute(data, 0.5) if name == "absolute" else Quantile(data, settings.quantile)
    return Poisson(data) if name == "poisson" else Squared(data)
