"""What gradient boosting minimises. Each loss keeps the rows' predictions in the form that is cheapest to read."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from indb_trees.learn.arena import Statistics
from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import Floats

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

    def __init__(self, data: Binned) -> None:
        self.data, self.weight, self.number = data, data.weight, data.dialect.number

    @abstractmethod
    def start(self, given: float | None) -> list[float]:
        """Give every row the base score, and return that."""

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

    def start(self, given: float | None) -> list[float]:
        base = self.data.mean_response if given is None else given
        self.data.assign("DOUBLE", {"residual": f"y - {self.number(base)}"})
        return [base]

    def statistics(self) -> list[Statistics]:
        return [Statistics(self.weight, f"{self.weight} * residual")]

    def take(self, steps: Steps) -> None:
        self.data.assign("DOUBLE", {"residual": f"residual - {self._at(*steps[0])}"})

    def row_loss(self) -> str:
        return "residual * residual"

    def row_accuracy(self) -> str:
        return self.row_loss()


class Binomial(Loss):
    """A row holds its `odds` against the second class, which a step multiplies. So no row needs an exponential."""

    name, outputs = "binomial", range(1, 2)

    def start(self, given: float | None) -> list[float]:
        first, second = self.class_weights() if given is None else (1 - given, given)
        self.data.assign("DOUBLE", {"odds": self.number(first / second)})
        return [0.0, math.log(second) - math.log(first)]

    def statistics(self) -> list[Statistics]:
        return [self._logistic("(1 / (1 + odds))", "y", curvature=1)]

    def take(self, steps: Steps) -> None:
        leaf, values = steps[0]
        self.data.assign("DOUBLE", {"odds": f"odds * {self._at(leaf, np.exp(-values))}"})

    def row_loss(self) -> str:
        return f"least(ln(1 + CASE y WHEN 1 THEN odds ELSE 1 / (odds + 1e-300) END), {_MAX_LOG_ODDS})"

    def row_accuracy(self) -> str:
        return "((odds < 1) = (y = 1))::INTEGER"


class Softmax(Loss):
    """A row's probability of class k is `e{k}` over `total`."""

    name = "softmax"

    def __init__(self, data: Binned) -> None:
        super().__init__(data)
        self.outputs = range(len(data.source.labels))
        self.shares = [f"e{k}" for k in self.outputs]

    def start(self, given: float | None) -> list[float]:
        weights = self.class_weights() if given is None else [given] * len(self.outputs)
        shares = {name: self.number(weight / sum(weights)) for name, weight in zip(self.shares, weights, strict=True)}
        self.data.assign("DOUBLE", {**shares, "total": "1"})
        return [math.log(weight) - math.log(sum(weights)) for weight in weights]

    def statistics(self) -> list[Statistics]:
        # Twice the diagonal of the Hessian bounds the whole of it, so all classes can step at once.
        return [self._logistic(f"(e{k} / total)", f"(y = {k})::INTEGER", curvature=2) for k in self.outputs]

    def take(self, steps: Steps) -> None:
        grown = {f"e{k}": f"e{k} / total * {self._at(leaf, np.exp(v))} + 1e-300" for k, (leaf, v) in steps.items()}
        self.data.assign("DOUBLE", grown)
        if self.outputs[-1] in steps:
            self.data.assign("DOUBLE", {"total": self.data.dialect.total(self.shares)})

    def row_loss(self) -> str:
        return f"ln(total / {self.data.dialect.pick(self.shares, 'y')})"

    def row_accuracy(self) -> str:
        shares = ", ".join(self.shares)
        return f"(list_position([{shares}], greatest({shares})) = y + 1)::INTEGER"


def choose_loss(data: Binned, name: str | None) -> Loss:
    classes = len(data.source.labels)
    if not classes:
        return Squared(data)
    return Binomial(data) if classes == 2 and name != "softmax" else Softmax(data)
