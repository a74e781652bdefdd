"""Applying trees that grew on a copy or a sample to the binned rows themselves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.learn.binned.statistics import RowStatistics, packed
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.tree.histogram import per_statistic
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.batches import exact_packing
from indb_trees.learn.workspace.routing import NodeSql
from indb_trees.learn.workspace.sql_workspace import node_totals, router


def leaf_expressions(data: Binned, batch: Batch, trees: Trees) -> list[NodeSql]:
    """Write SQL for the leaf that a row reaches in each tree, as a position in `Trees.nodes_of`."""
    return [router(data, batch.candidates).leaf(trees, root) for root in range(len(batch.seeds))]


def stored_leaves(data: Binned, batch: Batch, trees: Trees) -> list[NodeSql]:
    """Store each of the `leaf_expressions` in a column, and return the columns."""
    names = [f"leaf{root}" for root in range(len(batch.seeds))]
    types = dict.fromkeys(names, "INTEGER")
    if data.layout.has_uniform_sql:
        steps = {
            name: router(data, batch.candidates).next_node(trees, root, name)
            for root, name in enumerate(names)
            if trees.is_split[root]
        }
        data.assign(dict.fromkeys(names, "0"), types)
        for _ in range(trees.depth.max()):
            data.assign(steps)
        data.storage.settle()
    else:
        leaves = leaf_expressions(data, batch, trees)
        values = {name: leaf.sql for name, leaf in zip(names, leaves, strict=True)}
        data.assign(values, types, sum(leaf.branches for leaf in leaves))
    return [NodeSql(name) for name in names]


def recounted_stats(
    data: Binned,
    batch: Batch,
    trees: Trees,
    leaves: Sequence[NodeSql],
    statistics: Sequence[RowStatistics],
    totals: list[list[float]],
) -> Floats:
    """Sum every node's statistics over all rows. The last three arguments have an entry for each tree."""
    packing = exact_packing(data, statistics[0], totals)
    # The query numbers the nodes tree after tree.
    nodes = [trees.nodes_of(root) for root in range(len(leaves))]
    queries = []
    start = 0
    for tree_nodes, leaf, tree_statistics in zip(nodes, leaves, statistics, strict=True):
        words = packed(data.dialect, packing, [data.row_count, *tree_statistics.terms])
        items = ", ".join(f"{sql} AS {name}" for name, sql in words.items())
        queries.append(f"SELECT y, {start} + {leaf.sql} AS node, {items} FROM {data.table}")
        start += len(tree_nodes)

    rows = f"({' UNION ALL '.join(queries)}) AS q"
    sums = node_totals(data, rows, range(len(trees)), packing, batch.criterion)
    stats = sums / per_statistic(packing.scales, batch.criterion)[:, None]
    return trees.summed_up(stats[:, np.argsort(np.concatenate(nodes))])
