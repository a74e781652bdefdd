"""Pruning. Each method gives every node a cost as a leaf. Splits then collapse in order of cost per leaf saved."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from indb_trees.learn.trainers.nodes import majority
from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.criteria import Criterion, Impurity
from indb_trees.learn.tree.trees import Trees
from indb_trees.metrics.figures import leaf_losses

_TIE = 1e-12


@dataclass(frozen=True)
class Path:
    """Nested subtrees, from the whole tree at step 0 down to the root."""

    tree: Trees
    # For each node, the step at which it stops being a split; 0 for a leaf.
    step: Integers
    # For each step, the price of a leaf from which its subtree is the cheapest.
    alphas: Floats

    def totals(self, costs: Floats) -> Floats:
        """For each step, the sum of `costs` over its subtree's leaves."""
        added = _added_by_collapsing(self.tree, costs)
        return np.asarray(costs[self.tree.input < 0].sum() + np.cumsum(np.bincount(self.step, added, len(self.alphas))))


def weakest_links(tree: Trees, costs: Floats) -> Path:
    """From the leaves up, a split absorbs those below it that would outlast it, and they all go in one step."""
    added, saved = (_added_by_collapsing(tree, own).tolist() for own in (costs, -np.ones(len(costs))))
    parents, leader = tree.parent.tolist(), np.arange(len(costs))
    heaps: list[list[tuple[float, int]]] = [[] for _ in parents]
    for node in np.flatnonzero(tree.input >= 0)[::-1].tolist():
        heap = heaps[node]
        while heap and -heap[0][0] >= added[node] / saved[node] - _TIE * abs(heap[0][0]):
            _, below = heapq.heappop(heap)
            added[node], saved[node], leader[below] = added[node] + added[below], saved[node] + saved[below], node
        heapq.heappush(heap, (-added[node] / saved[node], node))
        if node:
            smaller, heaps[parents[node]] = sorted((heap, heaps[parents[node]]), key=len)
            for entry in smaller:
                heapq.heappush(heaps[parents[node]], entry)
    ranked = sorted(heaps[0], reverse=True)
    step = np.zeros(len(costs), dtype=np.int64)
    step[[node for _, node in ranked]] = np.arange(1, len(ranked) + 1)
    for level in tree.levels():
        step[level] = step[leader[level]]
    return Path(tree, step, np.array([0.0, *(-alpha for alpha, _ in ranked)]))


def _added_by_collapsing(tree: Trees, costs: Floats) -> Floats:
    return np.where(tree.input >= 0, costs - np.bincount(tree.parent[1:], costs[1:], len(costs)), 0)


def impurities(tree: Trees, criterion: Criterion, squares: float) -> Floats:
    """Each node's weight times its impurity. For regression only their sums over leaves are true."""
    if isinstance(criterion, Impurity):
        return criterion.mass(tree.stats) * criterion.impurity(tree.stats)
    return errors(tree, criterion, tree.stats, squares)


def errors(tree: Trees, criterion: Criterion, stats: Floats, squares: float) -> Floats:
    """Of each node's prediction, on rows with the given `stats`: the weight of the misclassified, or the squared error.

    The rows' sum of `squares` is shared out by weight, since every subtree's leaves add up to all of it.
    """
    if criterion.classes:
        return np.asarray(criterion.mass(stats) - stats[1 + majority(tree.stats), np.arange(len(tree.tree))])
    value = criterion.means(tree.stats)[0]
    return np.asarray(stats[1] * (squares / stats[1, 0] + value**2) - 2 * value * stats[2])


def probability_losses(tree: Trees, metric: str, stats: Floats, is_smoothed: bool) -> Floats:
    """The loss of each node's probabilities, on rows with the given `stats`. Laplace smoothing adds 1 to each class."""
    totals = tree.stats[1:] + is_smoothed
    return leaf_losses(metric, totals / totals.sum(axis=0), stats[1:])


def pessimistic_errors(rows: Floats, wrong: Floats, confidence: float) -> Floats:
    """C4.5's estimate: the rows times the error rate at which so few errors have the chance `confidence`."""
    from scipy.special import betaincinv

    return np.asarray(rows * betaincinv(wrong + 1, rows - wrong, 1 - confidence))
