"""What makes a split good.

An array of `stats` has a column for each node. Its first row is the count of rows, and the criterion gives the others.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Flags, Floats, Integers

_ROUNDING = 1e-13
_MAX_ORDERINGS = 4
_TIE = 1e-12


class Criterion(ABC):
    """The statistics of a node, and the gain of splitting it."""

    # If not 0, the statistics are the weight of each of so many classes.
    classes: int = 0
    # The rows of two unweighted classes need no grouping by class: a sum counts those of the second.
    counts_second_class: bool = False

    @property
    def grouped_classes(self) -> int:
        """How many classes a histogram has separate cells for."""
        return 1 if self.counts_second_class or not self.classes else self.classes

    @abstractmethod
    def cover(self, stats: Floats) -> Floats:
        """Return each node's summed weight, or summed hessian."""

    @abstractmethod
    def means(self, stats: Floats) -> Floats:
        """Return a row for each quantity that the nodes predict."""

    @abstractmethod
    def gain(self, left: Floats, right: Floats) -> Floats:
        """Return the gain of each split in two."""

    def branch_gains(self, branches: Floats, parents: Floats) -> Floats:
        """Return each branch's part of the gain of a split into any number of branches."""
        squared_distance = ((self.means(branches) - self.means(parents)) ** 2).sum(axis=0)
        return np.asarray(self.cover(branches) * squared_distance)

    @abstractmethod
    def exceeds_rounding(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> Flags:
        """Return whether a gain is more than rounding. One row adds at most `errors` to each statistic's error."""

    @abstractmethod
    def is_impure(self, stats: Floats) -> Flags:
        """Return whether a split of each node could gain."""

    @abstractmethod
    def sort_keys(self, totals: Floats) -> Iterator[Integers]:
        """Yield each way to sort a category's levels, as the row of `means` that each node sorts by."""


@dataclass(frozen=True)
class Impurity(Criterion):
    """Gini, entropy in bits, or Pearson's chi-square. The statistics are each class's weight."""

    classes: int
    measure: str = "gini"
    counts_second_class: bool = False

    def cover(self, stats: Floats) -> Floats:
        return np.asarray(stats[1:].sum(axis=0))

    def means(self, stats: Floats) -> Floats:
        return stats[1:] / self.cover(stats)

    def impurity(self, stats: Floats) -> Floats:
        shares = self.means(stats)
        if self.measure == "entropy":
            return np.asarray(0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=0))
        return np.asarray(1 - (shares**2).sum(axis=0))

    def gain(self, left: Floats, right: Floats) -> Floats:
        a, b = self.cover(left), self.cover(right)
        if self.measure == "entropy":
            return (a + b) * self.impurity(left + right) - a * self.impurity(left) - b * self.impurity(right)
        if self.measure == "gini" and self.classes == 2:
            return np.asarray(2 * a * b / (a + b) * (left[1] / a - right[1] / b) ** 2)
        squares = (left[1:] / a - right[1:] / b) ** 2
        if self.measure == "chisquare":
            squares /= np.where(squares > 0, self.means(left + right), 1)
        return np.asarray(a * b / (a + b) * squares.sum(axis=0))

    def branch_gains(self, branches: Floats, parents: Floats) -> Floats:
        if self.measure == "gini":
            return super().branch_gains(branches, parents)
        shares, expected = self.means(branches), self.means(parents)
        ratios = shares / np.where(expected > 0, expected, 1)
        if self.measure == "entropy":
            return np.asarray((branches[1:] * np.log2(np.where(shares > 0, ratios, 1))).sum(axis=0))
        return np.asarray(self.cover(branches) * (expected * (ratios - 1) ** 2).sum(axis=0))

    def exceeds_rounding(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> Flags:
        error = errors[1] * (left[0] / self.cover(left) + right[0] / self.cover(right))
        difference = np.abs(self.means(left) - self.means(right)).max(axis=0)
        return np.asarray((gain > 0) & (difference > error + _ROUNDING))

    def is_impure(self, stats: Floats) -> Flags:
        return np.asarray((stats[1:] > 0).sum(axis=0) > 1)

    def sort_keys(self, totals: Floats) -> Iterator[Integers]:
        # One order holds the best subset for two classes. For more, try the node's commonest classes.
        count = 1 if self.classes == 2 else _MAX_ORDERINGS
        yield from np.argsort(-totals[1:], axis=0, kind="stable")[:count]


@dataclass(frozen=True)
class SecondOrder(Criterion):
    """The gain of a Newton step. The statistics are the summed hessian and the summed negative gradient.

    With a weight for the hessian and a weighted response for the gradient, the gain is the fall in squared error.
    """

    l2_penalty: float = 0
    l1_penalty: float = 0

    def cover(self, stats: Floats) -> Floats:
        return np.asarray(stats[1])

    def means(self, stats: Floats) -> Floats:
        return np.asarray(stats[2:] / stats[1])

    def step(self, stats: Floats) -> Floats:
        """Return each node's Newton step."""
        hessian = stats[1] + self.l2_penalty
        gradient = stats[2] - stats[2].clip(-self.l1_penalty, self.l1_penalty)
        return np.asarray(gradient / np.where(hessian > 0, hessian, np.inf))

    def gain(self, left: Floats, right: Floats) -> Floats:
        if self.l1_penalty:
            return self.bounded_gain(left, right, np.array([-np.inf, np.inf]), 0)
        # G_l^2/a + G_r^2/b - G^2/(H + penalty), arranged so that large terms do not cancel.
        a, b = left[1] + self.l2_penalty, right[1] + self.l2_penalty
        both = a + b
        gain = (left[2] / a - right[2] / b) ** 2 * (a * b / both)
        if self.l2_penalty:
            gain -= (left[2] + right[2]) ** 2 * self.l2_penalty / (both * (both - self.l2_penalty))
        return np.asarray(gain)

    def bounded_gain(self, left: Floats, right: Floats, bounds: Floats, direction: Floats | float) -> Floats:
        """Return the gain with each step kept within `bounds`. It is 0 if the steps go against `direction`."""
        left_step, left_gain = self._bounded_step(left, bounds)
        right_step, right_gain = self._bounded_step(right, bounds)
        _, parent_gain = self._bounded_step(left + right, bounds)
        is_allowed = (direction * (right_step - left_step) >= 0) & (left_step != right_step)
        return np.where(is_allowed, left_gain + right_gain - parent_gain, 0)

    def _bounded_step(self, stats: Floats, bounds: Floats) -> tuple[Floats, Floats]:
        """Return each node's best step within `bounds`, and twice the fall in the loss that it brings."""
        step = self.step(stats).clip(bounds[0], bounds[1])
        gain = step * (2 * stats[2] - (stats[1] + self.l2_penalty) * step) - 2 * self.l1_penalty * np.abs(step)
        return step, gain

    def exceeds_rounding(self, gain: Floats, left: Floats, right: Floats, errors: Floats) -> Flags:
        error = self._step_error(left, errors) + self._step_error(right, errors)
        return (gain > 0) & (np.abs(self.step(left) - self.step(right)) > error)

    def _step_error(self, stats: Floats, errors: Floats) -> Floats:
        size = np.abs(self.step(stats))
        return np.asarray(stats[0] * (errors[2] + size * errors[1]) / (stats[1] + self.l2_penalty) + size * _ROUNDING)

    def is_impure(self, stats: Floats) -> Flags:
        return np.ones(stats.shape[1], dtype=bool)

    def sort_keys(self, totals: Floats) -> Iterator[Integers]:
        yield np.zeros(totals.shape[1], dtype=np.int64)


def response_criterion(classes: int, split_measure: str, counts_second_class: bool = False) -> Criterion:
    """Return the criterion of a tree that predicts the response itself."""
    if not classes:
        return SecondOrder()
    # These measures only compare inputs. Each input's cuts are chosen by a simpler one.
    measure = {"gainratio": "entropy", "chaid": "chisquare"}.get(split_measure, split_measure)
    return Impurity(classes, measure, counts_second_class)


def majority(stats: Floats) -> Integers:
    """Return each node's heaviest class. The first wins a tie."""
    return np.asarray(np.argmax(stats[1:] >= stats[1:].max(axis=0) * (1 - _TIE), axis=0))
