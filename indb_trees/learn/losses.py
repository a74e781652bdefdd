"""What gradient boosting minimises. A row's margin for tree k of a round is its column `m{k}`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

from indb_trees.learn.arena import Statistics
from indb_trees.learn.binned import Binned

# Past these log odds, a DOUBLE cannot tell a probability from 1.
_MAX_LOG_ODDS = 36


class Loss(ABC):
    name: str
    # The model's output that each tree of a round adds to.
    outputs: range
    # The longest Newton step. Without a penalty, a leaf of confident errors would take one without bound.
    max_step: float = _MAX_LOG_ODDS

    def __init__(self, data: Binned) -> None:
        self.data, self.weight = data, data.weight

    @abstractmethod
    def base_score(self, given: float | None) -> list[float]: ...

    @abstractmethod
    def statistics(self) -> list[Statistics]:
        """The negative gradient and the curvature for each tree of the next round."""

    @abstractmethod
    def row_loss(self) -> str: ...

    @abstractmethod
    def row_accuracy(self) -> str: ...

    def margins_changed(self) -> None:
        return

    def class_weights(self) -> list[float]:
        data = self.data
        return [
            data.exact_sum(f"{self.weight} * (y = {k})::INTEGER", data.total_weight) or 1e-300
            for k in range(len(data.source.labels))
        ]

    def _logistic(self, chance: str, label: int, curvature: int) -> Statistics:
        h = f"{self.weight} * {curvature} * ({chance} * (1 - {chance}) + 1e-16)"
        return Statistics(h, f"{self.weight} * ((y = {label})::INTEGER - {chance})", is_even=self.weight == "1")


class Squared(Loss):
    name, outputs, max_step = "mse", range(1), math.inf

    def base_score(self, given: float | None) -> list[float]:
        return [self.data.mean_response if given is None else given]

    def statistics(self) -> list[Statistics]:
        return [Statistics(self.weight, f"{self.weight} * (y - m0)")]

    def row_loss(self) -> str:
        return "pow(y - m0, 2)"

    def row_accuracy(self) -> str:
        return self.row_loss()


class Binomial(Loss):
    name, outputs = "binomial", range(1, 2)
    _margin = f"least(greatest(m0, -{_MAX_LOG_ODDS}), {_MAX_LOG_ODDS})"

    def base_score(self, given: float | None) -> list[float]:
        first, second = self.class_weights() if given is None else (1 - given, given)
        return [0.0, math.log(second) - math.log(first)]

    def statistics(self) -> list[Statistics]:
        return [self._logistic("(1 / (1 + exp(least(-m0, 700))))", label=1, curvature=1)]

    def row_loss(self) -> str:
        return f"ln(1 + exp((1 - 2 * y) * {self._margin}))"

    def row_accuracy(self) -> str:
        return "((m0 > 0) = (y = 1))::INTEGER"


class Softmax(Loss):
    name = "softmax"

    def __init__(self, data: Binned) -> None:
        super().__init__(data)
        self.outputs = range(len(data.source.labels))
        self.margins = [f"m{k}" for k in self.outputs]

    def base_score(self, given: float | None) -> list[float]:
        weights = self.class_weights() if given is None else [given] * len(self.outputs)
        return [math.log(weight) - math.log(sum(weights)) for weight in weights]

    def margins_changed(self) -> None:
        top = f"greatest({', '.join(self.margins)})"
        shares = self.data.dialect.total([f"exp(greatest({margin} - top, -700))" for margin in self.margins])
        self.data.assign("DOUBLE", {"top": top})
        self.data.assign("DOUBLE", {"log_total": f"top + ln({shares})"})

    def statistics(self) -> list[Statistics]:
        # Twice the diagonal of the Hessian bounds the whole of it, so all classes can step at once.
        return [self._logistic(f"exp(greatest(m{k} - log_total, -700))", k, curvature=2) for k in self.outputs]

    def row_loss(self) -> str:
        return f"log_total - {self.data.dialect.pick(self.margins, 'y')}"

    def row_accuracy(self) -> str:
        return f"(list_position([{', '.join(self.margins)}], top) = y + 1)::INTEGER"


def choose_loss(data: Binned, name: str | None) -> Loss:
    classes = len(data.source.labels)
    if not classes:
        return Squared(data)
    return Binomial(data) if classes == 2 and name != "softmax" else Softmax(data)
