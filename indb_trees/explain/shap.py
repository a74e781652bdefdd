"""Exact path-dependent TreeSHAP as arithmetic in SQL.

For one input on a leaf's path, let z be the share of the cover that its splits let through, and o be 1 if they let the
row through, or else 0. With u = o - z and f = z + u t, the input's Shapley value for that leaf is the integral, over t
from 0 to 1, of the leaf's value times u / f times the product of every input's f. That is a polynomial of a degree
below the number of inputs, so Gauss-Legendre points give it exactly. Each row is paired with each point.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from indb_trees.engines.base.dialect import Dialect
from indb_trees.explain.additive import Additive
from indb_trees.score.cases import NumberedCases

# More leaves in one query would no longer fit the processor's cache.
_LEAVES_PER_QUERY = 64


def shap_queries(
    cases: NumberedCases, scores: Additive, tree: Sequence[Any], rows: str
) -> list[tuple[str, set[int], int]]:
    """Queries of `row_id`, `score` and a part `v{slot}` of some inputs' values, with their slots and terms."""
    siblings = defaultdict(list)
    for node in tree[1:]:
        siblings[node.parent].append(node)
    # For each node and each input on its path, the last node that tests it; and for each node, its z and its tests.
    paths: list[dict[int, int]] = [{}]
    edges: list[tuple[float, list[str]]] = [(1.0, [])]
    for node in tree[1:]:
        slot, others = cases.slots[node.input], [n for n in siblings[node.parent] if not n.missing]
        taken = (
            f"({' OR '.join(f'({cases.is_taken(n)})' for n in others)}) IS NOT TRUE"
            if node.missing
            else f"({cases.is_taken(node)}) IS TRUE"
        )
        share, tests = edges[paths[node.parent].get(slot, 0)]
        paths.append({**paths[node.parent], slot: node.node})
        edges.append((max(share * scores.shares[node.Index], 1e-30), [*tests, taken]))
    leaves = sorted((node for node in tree[1:] if node.is_leaf), key=lambda node: _route(tree, node))
    parts = (leaves[start : start + _LEAVES_PER_QUERY] for start in range(0, len(leaves), _LEAVES_PER_QUERY))
    return [_query(cases.dialect, scores, own, paths, edges, rows) for own in parts]


def _route(tree: Sequence[Any], node: Any) -> list[int]:
    """It sorts together the leaves that share most of their paths."""
    route = []
    while node.node:
        route.append(node.node)
        node = tree[node.parent]
    return route[::-1]


def _query(
    dialect: Dialect,
    scores: Additive,
    leaves: list[Any],
    paths: list[dict[int, int]],
    edges: list[tuple[float, list[str]]],
    rows: str,
) -> tuple[str, set[int], int]:
    number, values = dialect.number, scores.values[[leaf.Index for leaf in leaves]]
    outputs = np.flatnonzero(values.any(axis=0)).tolist() or [0]
    points, weights = np.polynomial.legendre.leggauss((max(len(paths[leaf.node]) for leaf in leaves) + 1) // 2)
    pairs = ", ".join(
        f"({k}, {number((t + 1) / 2)}, {number(w / 2)})" for k in outputs for t, w in zip(points, weights, strict=True)
    )
    used, kept = sorted({edge for leaf in leaves for edge in paths[leaf.node].values()}), ["row_id", "score"]
    query = dialect.select(
        [*kept, "t", "w", *(f"({' AND '.join(edges[e][1])})::INTEGER - {number(edges[e][0])} AS u{e}" for e in used)],
        f"SELECT * FROM {rows} CROSS JOIN (VALUES {pairs}) AS points (score, t, w)",
    )
    query = dialect.select([*kept, "w", *(f"u{e}, {number(edges[e][0])} + u{e} * t AS f{e}" for e in used)], query)
    products, terms = [], defaultdict[int, dict[int, list[str]]](lambda: defaultdict(list))
    for leaf, own in zip(leaves, values, strict=True):
        value = number(own[outputs[0]]) if len(outputs) == 1 else dialect.lookup(own.tolist(), "DOUBLE", "score")
        products.append(f"{' * '.join([value, *(f'f{e}' for e in paths[leaf.node].values())])} AS l{leaf.node}")
        for slot, edge in paths[leaf.node].items():
            terms[slot][edge].append(f"l{leaf.node}")
    query = dialect.select([*kept, "w", *(f"u{e} / f{e} AS a{e}" for e in used), *products], query)
    sums = (
        f"w * {dialect.total([f'a{edge} * {dialect.total(own)}' for edge, own in by_edge.items()])} AS v{slot}"
        for slot, by_edge in terms.items()
    )
    return dialect.select([*kept, *sums], query), set(terms), sum(len(paths[leaf.node]) for leaf in leaves)
