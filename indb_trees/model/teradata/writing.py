"""Writing one of our trees in Teradata's layout."""

from __future__ import annotations

import json
import math

import numpy as np
import pandas as pd

from indb_trees.errors import Error
from indb_trees.model.combiner import Combiner
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node
from indb_trees.model.teradata.layout import MISSING, SIDES, format_list

# The column that stands for each of our split measures, where that is not gini.
_MEASURE_COLUMNS = {"entropy": "entropy", "gainratio": "entropy", "chisquare": "chisq_pv", "chaid": "chisq_pv"}


def tree_columns(model: Model) -> dict[str, str]:
    """Return the columns of `write_tree`, with their types."""
    header = model.header
    if header.function != "DecisionTree" or not header.labels or model.is_teradata_layout or not model.is_binary:
        raise Error(
            "Teradata's layout holds one DecisionTree of ours that classifies, with two branches and no surrogates."
        )
    chosen = _MEASURE_COLUMNS.get(header.split_measure or "", "gini")
    measures = {f"{name}_p" if name == chosen else name: "DOUBLE" for name in ("gini", "entropy", "chisq_pv")}
    id = "INTEGER" if model.depth < 31 else "BIGINT"
    is_weighted = header.weight_column is not None or header.class_weights is not None
    major = {"majorfreq": "DOUBLE"} if is_weighted else {"majorvotes": "INTEGER"}
    parts = [
        ("node", {"id": id, "size": "INTEGER", **measures, "label": "VARCHAR", **major}),
        ("split", {"value": "DOUBLE", **measures}),
        *((side, {"id": id, "size": "INTEGER", "label": "VARCHAR", **major}) for side in SIDES),
    ]
    texts = [f"{side}_{part}" for part in ("bucket", "label_probdist") for side in SIDES]
    columns = {f"{prefix}_{name}": type for prefix, types in parts for name, type in types.items()}
    return columns | dict.fromkeys([*texts, "prob_label_order", "attribute"], "VARCHAR")


def write_tree(model: Model) -> pd.DataFrame:
    """Return a row for each split of a model's tree, or one for its root if it has no split."""
    columns = list(tree_columns(model))
    writer = _TreeWriter(model)
    nodes = model.trees[0]
    rows = [writer.split_row(left, right) for left, right in zip(nodes[1::2], nodes[2::2], strict=True)]
    return pd.DataFrame(rows or [writer.root_row()], columns=columns, dtype=object)


class _TreeWriter:
    """Makes the cells of rows, in the order of `tree_columns`."""

    def __init__(self, model: Model) -> None:
        from scipy.stats import entropy

        self.header = model.header
        self.nodes = model.trees[0]
        self.label_order = format_list(list(model.header.labels))
        self.totals = np.array([json.loads(node.class_totals) for node in self.nodes], dtype=np.float64)
        self.weights = self.totals.sum(axis=1)
        gini = 1 - ((self.totals / self.weights[:, None]) ** 2).sum(axis=1)
        self.impurities = np.stack([gini, entropy(self.totals, base=2, axis=1)])
        self.shares = [",".join(f"{share:.5f}" for share in row) for row in Combiner(model).added_by()]
        self.ids = [0]
        for node in self.nodes[1:]:
            # A left child has an odd number.
            self.ids.append(2 * self.ids[node.parent] + (1 if node.node % 2 else 2))

    def split_row(self, left: Node, right: Node) -> list[object]:
        return [
            *self._node_cells(self.nodes[left.parent]),
            *self._split_cells(left, right),
            *self._child_cells(left),
            *self._child_cells(right),
            *self._buckets(left, right),
            *(self.shares[left.node], self.shares[right.node], self.label_order, left.input),
        ]

    def root_row(self) -> list[object]:
        no_split = [None] * 14
        return [*self._node_cells(self.nodes[0]), *no_split, self.shares[0], self.shares[0], self.label_order, None]

    def _node_cells(self, node: Node) -> list[object]:
        id, size, label, votes = self._child_cells(node)
        return [id, size, *self.impurities[:, node.node], 1.0, label, votes]

    def _child_cells(self, node: Node) -> list[object]:
        return [self.ids[node.node], node.size, node.label, self.totals[node.node].max()]

    def _split_cells(self, left: Node, right: Node) -> list[object]:
        from scipy.stats import chi2_contingency

        cut = None
        if left.comparison == "<":
            cut = math.inf if math.isnan(left.high) else left.high
        pair = [left.node, right.node]
        impurities = self.impurities[:, pair] @ self.weights[pair] / self.weights[left.parent]
        present_classes = self.totals[left.parent] > 0
        return [cut, *impurities, chi2_contingency(self.totals[pair][:, present_classes], correction=False).pvalue]

    def _buckets(self, left: Node, right: Node) -> list[str]:
        buckets: list[list[str]] = [[], []]
        if left.comparison == "in":
            known = self.header.training_levels.get(left.input, [])
            buckets[0] = json.loads(left.levels)
            buckets[1] = [level for level in known if level not in buckets[0]]
            if not any(buckets):
                raise Error(
                    f"Teradata's layout cannot hold a split of the missing values of {left.input} from all its levels."
                )
        if left.missing == (right.size > left.size):
            buckets[int(right.missing)].append(MISSING)
        return [format_list(bucket) if bucket else "" for bucket in buckets]
