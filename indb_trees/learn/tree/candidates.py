"""Which inputs a node may split on. A draw depends only on the node's path in its tree, and not on the batch."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from indb_trees.arrays import Flags, Hashes, Integers
from indb_trees.learn.tree.seeds import mixed, seeded

# Up to so many inputs are shuffled for each node. Sparse rows always have more.
_MOST_SHUFFLED = 64
_LEAST_FOLLOWING = 8


@dataclass(frozen=True)
class Candidates:
    """The same inputs for every node. A histogram names an input by its slot, which is its position in `inputs`."""

    inputs: Integers
    input_count: int

    @property
    def slots(self) -> int:
        return len(self.inputs)

    def for_nodes(self, seeds: Hashes) -> Candidates:
        """Return the candidates of the nodes that have these seeds."""
        return self

    def input_of(self, nodes: Integers, slots: Integers) -> Integers:
        """Return the input that each node has in each slot."""
        return self.inputs[slots]


class Progression(NamedTuple):
    """For each node, the inputs `start + slot * step`, modulo their number. Multiplying by `inverse` undoes `step`."""

    start: Integers
    step: Integers
    inverse: Integers


@dataclass(frozen=True)
class NodeCandidates(Candidates):
    """A new draw for each node, of as many inputs as `inputs` holds.

    Among very many inputs a draw is a random arithmetic progression, which can be tested without a list for each node.
    """

    seeds: Hashes
    # How many inputs of each node's random order come before these.
    skipped: int = 0

    def for_nodes(self, seeds: Hashes) -> NodeCandidates:
        return NodeCandidates(self.inputs, self.input_count, seeds)

    def following(self) -> NodeCandidates:
        """Return further inputs of each node's order, for a node in which these offer no split."""
        count = min(self.input_count - self.slots, max(3 * self.slots, _LEAST_FOLLOWING))
        return replace(self, inputs=np.arange(count), skipped=self.slots)

    def includes(self, nodes: Integers, inputs: Integers) -> Flags:
        """Return whether each node drew each input."""
        if self.input_count <= _MOST_SHUFFLED:
            return np.asarray((self._shuffled[nodes] == inputs[:, None]).any(axis=1))
        start, _, inverse = self.progression()
        slots = (inputs - start[nodes]) * inverse[nodes] % self.input_count
        return np.asarray(slots < self.slots)

    def input_of(self, nodes: Integers, slots: Integers) -> Integers:
        if self.input_count <= _MOST_SHUFFLED:
            return self._shuffled[nodes, slots]
        start, step, _ = self.progression()
        return (start[nodes] + step[nodes] * slots) % self.input_count

    def matrix(self) -> Integers:
        """Return a row of inputs for each node."""
        return self.input_of(np.arange(len(self.seeds))[:, None], np.arange(self.slots))

    def progression(self) -> Progression:
        steps = _coprime_steps(self.input_count)
        step, inverse = steps[mixed(self.seeds, 2) % np.uint64(len(steps))].T
        start = (mixed(self.seeds, 3) % np.uint64(self.input_count)).astype(np.int64)
        return Progression((start + self.skipped * step) % self.input_count, step, inverse)

    @cached_property
    def _shuffled(self) -> Integers:
        order = np.argsort(mixed(self.seeds[:, None], np.arange(self.input_count) + 2), axis=1)
        return order[:, self.skipped : self.skipped + self.slots]


@cache
def _coprime_steps(count: int) -> Integers:
    """Return the steps that visit every input, each with its inverse."""
    return np.array([(step, pow(step, -1, count)) for step in range(1, count) if math.gcd(step, count) == 1])


def all_inputs(count: int) -> Candidates:
    return Candidates(np.arange(count), count)


def inputs_per_round(count: int, share: float, seed: int, round: int) -> Candidates:
    """Draw a share of the inputs, and at least one, for all the nodes of a boosting round."""
    order = np.argsort(mixed(seeded(seed, np.array([round])), np.arange(count)))
    drawn = max(1, int(share * count + 1e-9))
    return Candidates(np.sort(order[:drawn]), count)


def inputs_per_node(count: int, drawn: int) -> Candidates:
    """Return candidates from which each node draws so many inputs."""
    if drawn >= count:
        return all_inputs(count)
    return NodeCandidates(np.arange(drawn), count, np.empty(0, np.uint64))
