"""Exact path-dependent TreeSHAP as arithmetic in SQL.

For one input on a leaf's path, let z be the share of the cover that its splits let through, and o be 1 if they let the
row through, or else 0. With u = o - z and f = z + u t, the input's Shapley value for that leaf is the integral, over t
from 0 to 1, of the leaf's value times u / f times the product of every input's f. That is a polynomial of a degree
below the number of inputs, so Gauss-Legendre points give it exactly. Each row is paired with each point.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indb_trees.engines.base.dialect import Dialect
from indb_trees.explain.additive import Additive
from indb_trees.model.nodes import Node, TreeNodes
from indb_trees.score.cases import NumberedCases

# More leaves in one query would no longer fit the processor's cache.
_LEAVES_PER_QUERY = 64


class ShapQuery(NamedTuple):
    """A query of `row_id`, `score`, and `v{slot}`: what some leaves add to the Shapley value for each of `slots`."""

    sql: str
    slots: set[int]
    # The number of its products' factors, which measures the cost of planning it.
    terms: int


class _InputTests(NamedTuple):
    """All the tests of one input on the path to a node."""

    # The z of the module's formula.
    share: float
    # Where all of these hold, its o is 1.
    conditions: list[str]


def shap_queries(cases: NumberedCases, scores: Additive, tree: TreeNodes, rows: str) -> list[ShapQuery]:
    """Write the queries whose values add up to one tree's Shapley values, over the scratch table `rows`."""
    paths = _TreePaths(cases, scores, tree)
    leaves = sorted((node for node in tree[1:] if node.is_leaf), key=lambda node: _route(tree, node))
    parts = [leaves[start : start + _LEAVES_PER_QUERY] for start in range(0, len(leaves), _LEAVES_PER_QUERY)]
    return [_query(cases.dialect, scores, paths, part, rows) for part in parts]


class _TreePaths:
    """What the path to each node of a tree tests."""

    def __init__(self, cases: NumberedCases, scores: Additive, tree: TreeNodes) -> None:
        # For each node and each slot on its path, the last node that tests that input.
        self.last_tests: list[dict[int, int]] = [{}]
        # For each node, the tests of its own input.
        self.tests = [_InputTests(1.0, [])]
        for node, condition in _branch_conditions(cases, tree):
            slot = cases.slots[node.input]
            above = self.last_tests[node.parent]
            earlier = self.tests[above.get(slot, 0)]
            share = max(earlier.share * scores.shares[node.Index], 1e-30)
            self.last_tests.append({**above, slot: node.node})
            self.tests.append(_InputTests(share, [*earlier.conditions, condition]))


def _branch_conditions(cases: NumberedCases, tree: TreeNodes) -> Iterator[tuple[Node, str]]:
    """Yield each node but the root, with a condition for its branch that is never NULL."""
    children = defaultdict[int, list[Node]](list)
    for node in tree[1:]:
        children[node.parent].append(node)
    for node in tree[1:]:
        if node.missing:
            others = [f"({cases.is_taken(sibling)})" for sibling in children[node.parent] if not sibling.missing]
            yield node, f"({' OR '.join(others)}) IS NOT TRUE"
        else:
            yield node, f"({cases.is_taken(node)}) IS TRUE"


def _route(tree: TreeNodes, node: Node) -> list[int]:
    """Return the path to a node. As a key, it sorts together the leaves that share most of their paths."""
    route = []
    while node.node:
        route.append(node.node)
        node = tree[node.parent]
    return route[::-1]


def _query(dialect: Dialect, scores: Additive, paths: _TreePaths, leaves: list[Node], rows: str) -> ShapQuery:
    kept = ["row_id", "score"]
    values = scores.values[[leaf.Index for leaf in leaves]]
    outputs = np.flatnonzero(values.any(axis=0)).tolist() or [0]
    leaf_paths = [paths.last_tests[leaf.node] for leaf in leaves]
    tested = sorted({node for path in leaf_paths for node in path.values()})

    differences = []
    factors = []
    for node in tested:
        share = dialect.number(paths.tests[node].share)
        differences.append(f"({' AND '.join(paths.tests[node].conditions)})::INTEGER - {share} AS u{node}")
        factors.append(f"u{node}, {share} + u{node} * t AS f{node}")
    query = _paired_with_points(dialect, rows, outputs, max(map(len, leaf_paths)))
    query = dialect.select([*kept, "t", "w", *differences], query)
    query = dialect.select([*kept, "w", *factors], query)

    products = []
    # The leaves' products, by slot and by the last node that tests it.
    terms = defaultdict[int, dict[int, list[str]]](lambda: defaultdict(list))
    for leaf, path, added in zip(leaves, leaf_paths, values, strict=True):
        value = dialect.lookup(added.tolist(), "DOUBLE", "score") if outputs[1:] else dialect.number(added[outputs[0]])
        product = " * ".join([value, *(f"f{node}" for node in path.values())])
        products.append(f"{product} AS l{leaf.node}")
        for slot, node in path.items():
            terms[slot][node].append(f"l{leaf.node}")
    query = dialect.select([*kept, "w", *(f"u{node} / f{node} AS a{node}" for node in tested), *products], query)

    sums = []
    for slot, by_node in terms.items():
        parts = [f"a{node} * {dialect.total(below)}" for node, below in by_node.items()]
        sums.append(f"w * {dialect.total(parts)} AS v{slot}")
    return ShapQuery(dialect.select([*kept, *sums], query), set(terms), sum(map(len, leaf_paths)))


def _paired_with_points(dialect: Dialect, rows: str, outputs: list[int], most_inputs: int) -> str:
    """Write a query that repeats each row for each output (`score`) and each point `t`, whose weight is `w`."""
    points, weights = np.polynomial.legendre.leggauss((most_inputs + 1) // 2)
    values = ", ".join(
        f"({output}, {dialect.number((point + 1) / 2)}, {dialect.number(weight / 2)})"
        for output in outputs
        for point, weight in zip(points, weights, strict=True)
    )
    return f"SELECT * FROM {rows} CROSS JOIN (VALUES {values}) AS points (score, t, w)"
