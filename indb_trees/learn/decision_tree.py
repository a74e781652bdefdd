"""DecisionTree: one tree on every row."""

from __future__ import annotations

import numpy as np

from indb_trees.learn import arena
from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import Criterion
from indb_trees.learn.draws import all_inputs, seeded
from indb_trees.learn.grower import Grower
from indb_trees.learn.lanes import Integers
from indb_trees.learn.nodes import NodeRows
from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.trees import Trees
from indb_trees.model.model import Combine, Distribution


def decision_tree(data: Binned, settings: Settings, progress: Progress) -> Fit:
    criterion, statistics = arena.response_fit(data, settings.split_measure, data.weight, data.weight == "1")
    candidates, (totals,) = all_inputs(len(data.bins)), arena.measure(data, [statistics])
    rows = arena.in_place(data, settings, candidates, statistics, totals, seeded(0, np.arange(1)))
    grower = Grower(data, rows, criterion, candidates, settings)
    tree = grower.grow(to_leaves=True, on_level=lambda depth: progress.show("level", depth, settings.max_depth))
    nodes = NodeRows(data)
    numbers = add_response_trees(nodes, tree, criterion)
    node_id = data.dialect.lookup(numbers.tolist(), "INTEGER", "node")
    depth = int(tree.depth.max())
    return Fit(
        nodes.frame(),
        Combine.MEAN,
        base_score=(0.0,) * (len(data.source.labels) or 1),
        distribution=Distribution(settings.response_prob_dist_type),
        notes=[f"Depth of the tree: {depth}" if depth else "No split improves the root, so the tree is a single leaf."],
        assignments=f"SELECT *, {node_id} AS node_id FROM {data.table}",
    )


def add_response_trees(nodes: NodeRows, trees: Trees, criterion: Criterion, weight: float = 1) -> Integers:
    """Store trees that predict the response itself."""
    if nodes.data.source.labels:
        return nodes.add(trees, criterion, None, None, weight)
    values = nodes.data.mean_response + criterion.means(trees.stats)[0]
    return nodes.add(trees, criterion, values, np.zeros(len(values), dtype=np.int64), weight)
