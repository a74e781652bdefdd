"""Turning grown trees, which speak of bins, into rows of the model table, which speak of the inputs' own values."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from indb_trees.arrays import Floats, Integers
from indb_trees.errors import Error
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Cuts, Levels, Scale
from indb_trees.learn.tree.criteria import Criterion, Impurity, majority
from indb_trees.learn.tree.trees import Rule, Trees
from indb_trees.model.nodes import NODE_COLUMNS

MAX_NODES = 10_000_000
_Columns = dict[str, NDArray[Any]]


class NodeRows:
    """Collects the rows of batch after batch of trees."""

    def __init__(self, source: Source, scales: Sequence[Scale]) -> None:
        self._scales = scales
        self._names = np.array([item.name for item in source.inputs], dtype=object)
        self._labels = np.array(source.labels, dtype=object)
        self._tree_count = 0
        self._node_count = 0
        self._batches: list[_Columns] = []
        self._surrogates: list[dict[str, Any]] = []
        # The upper edges of all inputs' bins, from bin 1. A last bin has NaN, as it has no upper edge.
        edges = [np.append(scale.edges if isinstance(scale, Cuts) else [], np.nan) for scale in scales]
        self._edges = np.concatenate(edges)
        self._first_edge = np.cumsum([0, *map(len, edges)])

    def add(
        self, trees: Trees, criterion: Criterion, value: Floats | None, output: Integers | None, weight: float = 1
    ) -> Integers:
        """Add a batch whose nodes add `value` to `output`. Returns each node's number within its tree."""
        count = len(trees)
        self._node_count += count
        if self._node_count > MAX_NODES:
            raise Error(
                f"The model has grown past {MAX_NODES:,} nodes, which is the limit. Use fewer or smaller trees."
            )
        order = _breadth_first(trees)
        numbers = np.empty(count, dtype=np.int64)
        numbers[order] = np.arange(count) - np.searchsorted(trees.tree[order], trees.tree[order])
        is_root = trees.parent < 0
        columns: _Columns = {
            "tree": self._tree_count + trees.tree,
            "node": numbers,
            "parent": np.where(is_root, np.nan, numbers[trees.parent]),
            "depth": trees.depth,
            "is_leaf": ~trees.is_split,
            "size": trees.stats[0].round().astype(np.int64),
            "cover": criterion.cover(trees.stats),
            "gain": trees.gain,
            "output": np.full(count, np.nan) if output is None else output,
            "value": np.full(count, np.nan) if value is None else value,
            "weight": np.full(count, weight),
            **self._branch_columns(trees),
            **self._class_columns(trees, criterion),
        }
        self._batches.append({name: values[order] for name, values in columns.items()})
        self._add_surrogates(trees, numbers)
        self._tree_count += int(is_root.sum())
        return numbers

    def frame(self) -> pd.DataFrame:
        columns = {name: np.concatenate([batch[name] for batch in self._batches]) for name in NODE_COLUMNS}
        return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})

    def surrogate_frame(self) -> pd.DataFrame | None:
        if not self._surrogates:
            return None
        frame = pd.DataFrame(self._surrogates, columns=list(NODE_COLUMNS), dtype=object)
        frame = frame.astype({name: float for name, type in NODE_COLUMNS.items() if type != "VARCHAR"})
        return frame.sort_values(["tree", "node", "output"], ignore_index=True)

    def _branch_columns(self, trees: Trees) -> _Columns:
        """Describe the branch that leads to each node. Plain cuts, which most are, are done all at once."""
        is_root = trees.parent < 0
        parent = trees.parent.clip(0)
        input = trees.input[parent].clip(0)
        is_first = trees.children[0, parent] == np.arange(len(trees))
        has_rule = pd.notna(trees.rules)
        is_cut = ~is_root & ~has_rule[parent]
        edge = np.full(len(trees), np.nan)
        edge[is_cut] = self._upper_edges(input[is_cut], trees.cut[parent[is_cut]])

        comparison = np.full(len(trees), "<", dtype=object)
        # A cut without an edge parts the present values from the missing.
        comparison[np.isnan(edge) & ~is_first] = "missing"
        names = self._names[input]
        comparison[is_root] = names[is_root] = None
        columns: _Columns = {
            "input": names,
            "comparison": comparison,
            "low": np.where(is_first, np.nan, edge),
            "high": np.where(is_first, edge, np.nan),
            "levels": np.full(len(trees), None, dtype=object),
            "missing": np.where(is_root, np.nan, trees.missing_first[parent] == is_first),
        }
        for node in np.flatnonzero(has_rule).tolist():
            children = trees.children[:, node]
            for branch, child in enumerate(children[children >= 0].tolist()):
                for name, cell in self._branch_cells(trees.rules[node], branch).items():
                    columns[name][child] = cell
        return columns

    def _upper_edges(self, inputs: Integers | int, bins: Integers) -> Floats:
        return np.asarray(self._edges[self._first_edge[inputs] + bins - 1])

    def _branch_cells(self, rule: Rule, branch: int) -> dict[str, Any]:
        """Describe one branch of a rule."""
        scale = self._scales[rule.input]
        positions = np.flatnonzero(rule.branches == branch)
        cells = {"missing": branch == rule.missing, "low": np.nan, "high": np.nan}
        if isinstance(scale, Levels):
            is_other = branch == rule.other
            bins = rule.bins if is_other else rule.bins[positions]
            levels = json.dumps([scale.names[bin - 1] for bin in bins.tolist()], ensure_ascii=False)
            return {**cells, "comparison": "not in" if is_other else "in", "levels": levels}
        if not len(positions):
            return {**cells, "comparison": "missing"}
        bounds = np.append(np.nan, self._upper_edges(rule.input, rule.bins))
        return {**cells, "comparison": "<", "low": bounds[positions[0]], "high": bounds[positions[0] + 1]}

    def _add_surrogates(self, trees: Trees, numbers: Integers) -> None:
        for node in np.flatnonzero(pd.notna(trees.surrogates)).tolist():
            for rank, rule in enumerate(trees.surrogates[node]):
                for branch in np.unique(rule.branches).tolist():
                    row = {
                        "tree": self._tree_count + trees.tree[node],
                        "node": numbers[trees.children[branch, node]],
                        "parent": numbers[node],
                        "input": self._names[rule.input],
                        "output": rank,
                        "gain": rule.agreement,
                    }
                    self._surrogates.append(row | self._branch_cells(rule, branch))

    def _class_columns(self, trees: Trees, criterion: Criterion) -> _Columns:
        if not isinstance(criterion, Impurity):
            nothing = np.full(len(trees), None, dtype=object)
            return {"impurity": np.full(len(trees), np.nan), "label": nothing, "class_totals": nothing}
        totals: NDArray[Any] = trees.stats[1:].T
        if ((totals == totals.round()) & (totals < 2**53)).all():
            totals = totals.astype(np.int64)
        return {
            "impurity": criterion.impurity(trees.stats),
            "label": self._labels[majority(trees.stats)],
            "class_totals": np.array(list(map(str, totals.tolist())), dtype=object),
        }


def _breadth_first(trees: Trees) -> Integers:
    """Order the nodes tree after tree, and within a tree breadth first, with siblings side by side."""
    by_depth = []
    nodes = np.flatnonzero(trees.parent < 0)
    while len(nodes):
        by_depth.append(nodes)
        children = trees.children[:, nodes[trees.is_split[nodes]]].T.ravel()
        nodes = children[children >= 0]
    order = np.concatenate(by_depth)
    return order[np.argsort(trees.tree[order], kind="stable")]
