"""Which inputs a node may split on. A draw depends only on the node's place in its tree, not on the batch."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.keyvalue import MAX_PIVOTED
from indb_trees.learn.tree.arrays import Integers

Hashes = NDArray[np.uint64]
_LEAST_FOLLOWING = 8


def mixed(hashes: Hashes, number: int | Integers) -> Hashes:
    """SplitMix64."""
    z = hashes + (np.atleast_1d(number).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def uniform(hashes: Hashes) -> NDArray[np.float64]:
    """A number from 0 to 1 for each hash."""
    return np.asarray(mixed(hashes, -2) / 2.0**64)


def seeded(seed: int, numbers: Integers) -> Hashes:
    return mixed(mixed(np.array([seed % 2**64], dtype=np.uint64), 0), numbers)


@dataclass(frozen=True)
class Candidates:
    """The same inputs for every node. A histogram names an input by its slot, its position in `inputs`."""

    inputs: Integers
    input_count: int
    is_per_node = False

    @property
    def slots(self) -> int:
        return len(self.inputs)

    def at(self, nodes: Hashes) -> Candidates:
        return self

    def input_of(self, places: Integers, slots: Integers) -> Integers:
        return self.inputs[slots]

    def matrix(self) -> Integers:
        """A row of inputs for each node."""
        raise NotImplementedError

    def slot_sql(self, dialect: Dialect, input: str, place: str) -> str:
        """An input's slot, or `slots` and above if it is no candidate."""
        if self.slots == self.input_count:
            return input
        slots = np.full(self.input_count, self.slots)
        slots[self.inputs] = np.arange(self.slots)
        return dialect.lookup(slots.tolist(), "INTEGER", input)


@dataclass(frozen=True)
class NodeCandidates(Candidates):
    """A new draw of as many inputs as `inputs` holds, for each node.

    Among very many inputs a draw is a random arithmetic progression, which SQL can test without a list for each node.
    """

    nodes: Hashes
    # How many inputs of each node's random order come before these.
    skipped: int = 0
    is_per_node = True

    def at(self, nodes: Hashes) -> NodeCandidates:
        return NodeCandidates(self.inputs, self.input_count, nodes)

    def following(self) -> NodeCandidates:
        """Further inputs of each node's order, for a node in which these offer no split."""
        count = min(self.input_count - self.slots, max(3 * self.slots, _LEAST_FOLLOWING))
        return replace(self, inputs=np.arange(count), skipped=self.slots)

    def holds(self, places: Integers, inputs: Integers) -> NDArray[np.bool_]:
        """Whether each node drew each input."""
        if self.input_count <= MAX_PIVOTED:
            return np.asarray((self.matrix()[places] == inputs[:, None]).any(axis=1))
        start, _, inverse = self._progression()
        return np.asarray((inputs - start[places]) * inverse[places] % self.input_count < self.slots)

    def input_of(self, places: Integers, slots: Integers) -> Integers:
        if self.input_count <= MAX_PIVOTED:
            return self.matrix()[places, slots]
        start, step, _ = self._progression()
        return (start[places] + step[places] * slots) % self.input_count

    def matrix(self) -> Integers:
        if self.input_count > MAX_PIVOTED:
            return self.input_of(np.arange(len(self.nodes))[:, None], np.arange(self.slots))
        return self._shuffled

    @cached_property
    def _shuffled(self) -> Integers:
        order = np.argsort(mixed(self.nodes[:, None], np.arange(self.input_count) + 2), axis=1)
        return order[:, self.skipped : self.skipped + self.slots]

    def slot_sql(self, dialect: Dialect, input: str, place: str) -> str:
        start, _, inverse = (dialect.lookup(v.tolist(), "BIGINT", place) for v in self._progression())
        return f"(({input} + {self.input_count} - {start}) * {inverse}) % {self.input_count}"

    def _progression(self) -> tuple[Integers, Integers, Integers]:
        steps = _steps(self.input_count)
        step, inverse = steps[mixed(self.nodes, 2) % np.uint64(len(steps))].T
        start = (mixed(self.nodes, 3) % np.uint64(self.input_count)).astype(np.int64)
        return (start + self.skipped * step) % self.input_count, step, inverse


@cache
def _steps(count: int) -> Integers:
    """The steps that visit every input, each with its inverse."""
    return np.array([(step, pow(step, -1, count)) for step in range(1, count) if math.gcd(step, count) == 1])


def all_inputs(count: int) -> Candidates:
    return Candidates(np.arange(count), count)


def some_inputs(count: int, share: float, seed: int, round: int) -> Candidates:
    order = np.argsort(mixed(seeded(seed, np.array([round])), np.arange(count)))
    return Candidates(np.sort(order[: max(1, int(share * count + 1e-9))]), count)


def inputs_per_node(count: int, tried: int) -> Candidates:
    return NodeCandidates(np.arange(tried), count, np.empty(0, np.uint64)) if tried < count else all_inputs(count)
