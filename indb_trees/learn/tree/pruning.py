"""Pruning. Each method gives every node a cost as a leaf. Splits then collapse in order of cost per leaf saved."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.criteria import Criterion, Impurity, majority
from indb_trees.learn.tree.trees import Trees

_TIE = 1e-12
# Splits by minus their alpha, so that the one which lasts longest is on top.
_Heap = list[tuple[float, int]]


@dataclass(frozen=True)
class PruningPath:
    """Nested subtrees, from the whole tree at step 0 down to the root."""

    tree: Trees
    # For each node, the step at which it stops being a split; 0 for a leaf.
    step: Integers
    # For each step, the price of a leaf from which its subtree is the cheapest.
    alphas: Floats

    def totals(self, costs: Floats) -> Floats:
        """Sum `costs` over the leaves of each step's subtree."""
        added = np.bincount(self.step, _added_by_collapsing(self.tree, costs), len(self.alphas))
        return np.asarray(costs[~self.tree.is_split].sum() + np.cumsum(added))

    def subtree(self, step: int) -> tuple[Trees, Integers]:
        """Return a step's subtree, and for each node of the whole tree the subtree's node that holds its rows."""
        return self.tree.pruned((self.step > 0) & (self.step <= step))


def weakest_links(tree: Trees, costs: Floats) -> PruningPath:
    """Find the cost-complexity pruning path of one tree.

    From the leaves up, a split absorbs those below it that would outlast it, and they all collapse in one step.
    """
    added = _added_by_collapsing(tree, costs).tolist()
    saved = _added_by_collapsing(tree, -np.ones(len(tree))).tolist()
    parents = tree.parent.tolist()
    absorbed_by = np.arange(len(tree))
    heaps: list[_Heap] = [[] for _ in parents]
    for node in np.flatnonzero(tree.is_split)[::-1].tolist():
        heap = heaps[node]
        while heap and -heap[0][0] >= added[node] / saved[node] - _TIE * abs(heap[0][0]):
            _, below = heapq.heappop(heap)
            added[node] += added[below]
            saved[node] += saved[below]
            absorbed_by[below] = node
        heapq.heappush(heap, (-added[node] / saved[node], node))
        if node:
            heaps[parents[node]] = _merged(heap, heaps[parents[node]])

    weakest_first = sorted(heaps[0], reverse=True)
    step = np.zeros(len(tree), dtype=np.int64)
    step[[node for _, node in weakest_first]] = np.arange(1, len(weakest_first) + 1)
    for nodes in tree.by_depth():
        step[nodes] = step[absorbed_by[nodes]]
    return PruningPath(tree, step, np.array([0.0, *(-alpha for alpha, _ in weakest_first)]))


def _merged(first: _Heap, second: _Heap) -> _Heap:
    smaller, larger = sorted((first, second), key=len)
    for entry in smaller:
        heapq.heappush(larger, entry)
    return larger


def _added_by_collapsing(tree: Trees, costs: Floats) -> Floats:
    """Return each split's cost as a leaf, less that of its children as leaves."""
    of_children = np.bincount(tree.parent[1:], costs[1:], len(costs))
    return np.where(tree.is_split, costs - of_children, 0)


def impurities(tree: Trees, criterion: Criterion, sum_of_squares: float) -> Floats:
    """Return each node's weight times its impurity. For regression, only their sums over leaves are true."""
    if isinstance(criterion, Impurity):
        return criterion.cover(tree.stats) * criterion.impurity(tree.stats)
    return errors(tree, criterion, tree.stats, sum_of_squares)


def errors(tree: Trees, criterion: Criterion, stats: Floats, sum_of_squares: float) -> Floats:
    """Return each node's error on rows with these `stats`: the weight of the misclassified, or the squared error.

    The rows' `sum_of_squares` is shared out by weight, since every subtree's leaves add up to all of it.
    """
    if criterion.classes:
        correct = stats[1 + majority(tree.stats), np.arange(len(tree))]
        return np.asarray(criterion.cover(stats) - correct)
    value = criterion.means(tree.stats)[0]
    return np.asarray(stats[1] * (sum_of_squares / stats[1, 0] + value**2) - 2 * value * stats[2])


def pessimistic_errors(rows: Floats, wrong: Floats, confidence: float) -> Floats:
    """Return C4.5's estimate: the rows times the error rate at which so few errors have the chance `confidence`."""
    from scipy.special import betaincinv

    return np.asarray(rows * betaincinv(wrong + 1, rows - wrong, 1 - confidence))
