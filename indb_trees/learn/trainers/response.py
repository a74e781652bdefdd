"""Trees that predict the response itself, as those of DecisionTree, DecisionForest and AdaBoost do."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.binned.statistics import RowStatistics, Term
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.node_rows import NodeRows
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.trees import Trees


def response_statistics(data: Binned, weight: Term, counts_second_class: bool = False) -> RowStatistics:
    """Return what a row adds to such a tree. Regression works around the mean of `data`, to keep its digits."""
    if data.classes:
        return RowStatistics(weight, counts_second_class=counts_second_class)
    return RowStatistics(weight, Term(f"{weight.sql} * (y - {data.dialect.number(data.mean_response)})"))


def mean_responses(data: Binned, trees: Trees, criterion: Criterion) -> Floats:
    """Return what each node of regression trees predicts."""
    return np.asarray(data.mean_response + criterion.means(trees.stats)[0])


def add_response_trees(
    nodes: NodeRows, data: Binned, trees: Trees, criterion: Criterion, weight: float = 1
) -> Integers:
    """Add such trees to `nodes`, and return each node's number within its tree."""
    if data.classes:
        return nodes.add(trees, criterion, None, None, weight)
    outputs = np.zeros(len(trees), dtype=np.int64)
    return nodes.add(trees, criterion, mean_responses(data, trees, criterion), outputs, weight)
