"""What makes a split good. Statistics have a row per lane, the first of them the row count, and a column per node."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.tree.arrays import Floats

# Writes the SQL that gives each row its node's value.
PerNode = Callable[[Floats], str]
_ROUNDING = 1e-13
_MAX_ORDERINGS = 4


class Criterion(ABC):
    # If not 0, the weight lane becomes one lane for each class.
    classes: int = 0
    # Whether a lane counts the second of two classes, which spares grouping by class.
    counts_second: bool = False

    @property
    def grouped_classes(self) -> int:
        return 0 if self.counts_second else self.classes

    @abstractmethod
    def mass(self, stats: Floats) -> Floats: ...

    @abstractmethod
    def means(self, stats: Floats) -> Floats:
        """A row for each quantity that the node predicts."""

    @abstractmethod
    def gain(self, left: Floats, right: Floats) -> Floats: ...

    def departure(self, branches: Floats, parents: Floats) -> Floats:
        """Each branch's part of the gain of a split into any number of branches."""
        return np.asarray(self.mass(branches) * ((self.means(branches) - self.means(parents)) ** 2).sum(axis=0))

    @abstractmethod
    def is_real(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> NDArray[np.bool_]:
        """Whether a gain is more than rounding. `errors` is the most that one row adds to each lane's error."""

    @abstractmethod
    def is_mixed(self, stats: Floats) -> NDArray[np.bool_]:
        """False where no split can gain."""

    @abstractmethod
    def orderings(self, totals: Floats) -> Iterator[NDArray[np.intp]]:
        """For each way to sort the levels of a category: the row of `means` that each node sorts by."""

    @abstractmethod
    def squared_deviation(self, totals: Floats, per_node: PerNode) -> str:
        """SQL: the square of how far a row's weighted statistics lie from what its node predicts."""

    @abstractmethod
    def variance_sql(self, totals: Floats, per_node: PerNode) -> str:
        """SQL: the aggregate that the argument Variance limits."""


@dataclass(frozen=True)
class Impurity(Criterion):
    """Gini, entropy in bits, or Pearson's chi-square. Rows hold their class `y` and their weight `h`."""

    classes: int
    measure: str = "gini"
    counts_second: bool = False

    def mass(self, stats: Floats) -> Floats:
        return np.asarray(stats[1:].sum(axis=0))

    def means(self, stats: Floats) -> Floats:
        return stats[1:] / self.mass(stats)

    def impurity(self, stats: Floats) -> Floats:
        shares = self.means(stats)
        if self.measure == "entropy":
            return np.asarray(0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=0))
        return np.asarray(1 - (shares**2).sum(axis=0))

    def gain(self, left: Floats, right: Floats) -> Floats:
        a, b = self.mass(left), self.mass(right)
        if self.measure == "entropy":
            return (a + b) * self.impurity(left + right) - a * self.impurity(left) - b * self.impurity(right)
        if self.measure == "gini" and self.classes == 2:
            return np.asarray(2 * a * b / (a + b) * (left[1] / a - right[1] / b) ** 2)
        squares = (left[1:] / a - right[1:] / b) ** 2
        if self.measure == "chisquare":
            squares /= np.where(squares > 0, self.means(left + right), 1)
        return np.asarray(a * b / (a + b) * squares.sum(axis=0))

    def departure(self, branches: Floats, parents: Floats) -> Floats:
        if self.measure == "gini":
            return super().departure(branches, parents)
        shares, expected = self.means(branches), self.means(parents)
        ratios = shares / np.where(expected > 0, expected, 1)
        if self.measure == "entropy":
            return np.asarray((branches[1:] * np.log2(np.where(shares > 0, ratios, 1))).sum(axis=0))
        return np.asarray(self.mass(branches) * (expected * (ratios - 1) ** 2).sum(axis=0))

    def is_real(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> NDArray[np.bool_]:
        blur = errors[1] * (left[0] / self.mass(left) + right[0] / self.mass(right))
        return np.asarray((gain > 0) & (np.abs(self.means(left) - self.means(right)).max(axis=0) > blur + _ROUNDING))

    def is_mixed(self, stats: Floats) -> NDArray[np.bool_]:
        return np.asarray((stats[1:] > 0).sum(axis=0) > 1)

    def orderings(self, totals: Floats) -> Iterator[NDArray[np.intp]]:
        # One ordering holds the best subset for two classes. For more, try the node's commonest classes.
        yield from np.argsort(-totals[1:], axis=0, kind="stable")[: 1 if self.classes == 2 else _MAX_ORDERINGS]

    def squared_deviation(self, totals: Floats, per_node: PerNode) -> str:
        shares = self.means(totals)
        return f"h * h * ({per_node(1 + (shares**2).sum(axis=0))} - 2 * {per_node(shares)})"

    def variance_sql(self, totals: Floats, per_node: PerNode) -> str:
        return f"min({per_node(1 - (self.means(totals) ** 2).sum(axis=0))})"


@dataclass(frozen=True)
class SecondOrder(Criterion):
    """The gain of a Newton step. Rows hold `h` and `g`: a weight and a weighted residual give variance reduction."""

    penalty: float = 0
    # The L1 penalty.
    lasso: float = 0

    def mass(self, stats: Floats) -> Floats:
        return np.asarray(stats[1])

    def means(self, stats: Floats) -> Floats:
        return np.asarray(stats[2:] / stats[1])

    def step(self, stats: Floats) -> Floats:
        mass = stats[1] + self.penalty
        pull = stats[2] - stats[2].clip(-self.lasso, self.lasso)
        return np.asarray(pull / np.where(mass > 0, mass, np.inf))

    def bounded_gain(self, left: Floats, right: Floats, bounds: Floats, direction: Floats | float) -> Floats:
        """With each step kept within `bounds`. A split gains nothing if its steps go against `direction`."""

        def best(stats: Floats) -> tuple[Floats, Floats]:
            step = self.step(stats).clip(bounds[0], bounds[1])
            return step, step * (2 * stats[2] - (stats[1] + self.penalty) * step) - 2 * self.lasso * np.abs(step)

        (low, first), (high, second), (_, whole) = best(left), best(right), best(left + right)
        return np.where((direction * (high - low) >= 0) & (low != high), first + second - whole, 0)

    def gain(self, left: Floats, right: Floats) -> Floats:
        if self.lasso:
            return self.bounded_gain(left, right, np.array([-np.inf, np.inf]), 0)
        # G_l^2/a + G_r^2/b - G^2/(H + penalty), arranged so that large terms do not cancel.
        a, b = left[1] + self.penalty, right[1] + self.penalty
        both = a + b
        gain = (left[2] / a - right[2] / b) ** 2 * (a * b / both)
        if self.penalty:
            gain -= (left[2] + right[2]) ** 2 * self.penalty / (both * (both - self.penalty))
        return np.asarray(gain)

    def is_real(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> NDArray[np.bool_]:
        def blur(side: Floats) -> Floats:
            size = np.abs(self.step(side))
            return np.asarray(side[0] * (errors[2] + size * errors[1]) / (side[1] + self.penalty) + size * _ROUNDING)

        return (gain > 0) & (np.abs(self.step(left) - self.step(right)) > blur(left) + blur(right))

    def is_mixed(self, stats: Floats) -> NDArray[np.bool_]:
        return np.ones(stats.shape[1], dtype=bool)

    def orderings(self, totals: Floats) -> Iterator[NDArray[np.intp]]:
        yield np.zeros(totals.shape[1], dtype=np.intp)

    def squared_deviation(self, totals: Floats, per_node: PerNode) -> str:
        return f"pow(g - h * {per_node(self.means(totals)[0])}, 2)"

    def variance_sql(self, totals: Floats, per_node: PerNode) -> str:
        # Around the node's mean where h is the weight, so that large terms do not cancel.
        away = f"(g / mass - CASE WHEN h = mass THEN {per_node(self.means(totals)[0])} ELSE 0 END)"
        return f"greatest(sum(mass * pow({away}, 2)) / sum(mass) - pow(sum(mass * {away}) / sum(mass), 2), 0)"
