"""Turning grown trees, which speak of bins, into node rows, which speak of the inputs' own values."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import Criterion, Floats, Impurity
from indb_trees.learn.cuts import Cuts, Levels
from indb_trees.learn.lanes import Integers
from indb_trees.learn.trees import Trees
from indb_trees.model.model import NODE_COLUMNS

_TIE = 1e-12


class NodeRows:
    """Collects batch after batch of trees."""

    def __init__(self, data: Binned) -> None:
        self.data = data
        self.tree_count = 0
        self._batches: list[dict[str, Any]] = []
        self._names = np.array([item.name for item in data.source.inputs], dtype=object)
        # After an input's last bin comes NaN: a split of the present from the missing has no threshold.
        edges = [np.append(s.edges, np.nan) if isinstance(s, Cuts) else np.array([np.nan]) for s in data.scales]
        self._edges, self._first_edge = np.concatenate(edges), np.cumsum([0, *map(len, edges)])

    def add(
        self, trees: Trees, criterion: Criterion, value: Floats | None, output: Integers | None, weight: float = 1
    ) -> Integers:
        """Returns each node's number within its tree."""
        count = len(trees.tree)
        is_root = trees.parent < 0
        parent = trees.parent.clip(0)
        is_first = trees.children[0, parent] == np.arange(count)
        order = _breadth_first(trees)
        numbers = np.empty(count, dtype=np.int64)
        numbers[order] = np.arange(count) - np.searchsorted(trees.tree[order], trees.tree[order])

        input = trees.input[parent].clip(0)
        is_listed = self.data.is_categorical[input] & ~is_root
        edge = np.where(
            is_root, np.nan, self._edges[self._first_edge[input] + (trees.cut[parent] - 1) * ~is_listed * ~is_root]
        )
        kinds = np.array([None, "in", "not in", "missing", "<"], dtype=object)
        comparison = np.select([is_root, is_listed & is_first, is_listed, np.isnan(edge) & ~is_first], range(4), 4)
        columns = {
            "tree": self.tree_count + trees.tree,
            "node": numbers,
            "parent": np.where(is_root, np.nan, numbers[parent]),
            "depth": trees.depth,
            "is_leaf": trees.input < 0,
            "input": np.where(is_root, None, self._names[input]),
            "comparison": kinds[comparison],
            "low": np.where(is_first, np.nan, edge),
            "high": np.where(is_first, edge, np.nan),
            "levels": np.where(is_root, None, self._level_lists(trees)[parent]),
            "missing": np.where(is_root, np.nan, trees.missing_first[parent] == is_first),
            "size": trees.stats[0].round().astype(np.int64),
            "cover": criterion.mass(trees.stats),
            "gain": trees.gain,
            "output": np.full(count, np.nan) if output is None else output,
            "value": np.full(count, np.nan) if value is None else value,
            "weight": np.full(count, weight),
            **self._classes(trees, criterion),
        }
        self._batches.append({name: values[order] for name, values in columns.items()})
        self.tree_count += int(is_root.sum())
        return numbers

    def frame(self) -> pd.DataFrame:
        columns = {name: np.concatenate([batch[name] for batch in self._batches]) for name in NODE_COLUMNS}
        return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})

    def _level_lists(self, trees: Trees) -> Any:
        lists = np.full(len(trees.tree), None, dtype=object)
        for node in np.flatnonzero((trees.input >= 0) & self.data.is_categorical[trees.input]):
            scale = self.data.scales[trees.input[node]]
            assert isinstance(scale, Levels)
            lists[node] = json.dumps([scale.names[i - 1] for i in trees.members[node].tolist()], ensure_ascii=False)
        return lists

    def _classes(self, trees: Trees, criterion: Criterion) -> dict[str, Any]:
        if not isinstance(criterion, Impurity):
            nothing = np.full(len(trees.tree), None, dtype=object)
            return {"impurity": np.full(len(nothing), np.nan), "label": nothing, "class_totals": nothing}
        totals = trees.stats[1:].T
        shown = totals.astype(np.int64) if ((totals == totals.round()) & (totals < 2**53)).all() else totals
        return {
            "impurity": criterion.impurity(trees.stats),
            "label": np.array(self.data.source.labels, dtype=object)[majority(trees.stats)],
            "class_totals": np.array(list(map(str, shown.tolist())), dtype=object),
        }


def majority(stats: Floats) -> Integers:
    """Each node's heaviest class; the smallest label wins a tie."""
    return np.asarray(np.argmax(stats[1:] >= stats[1:].max(axis=0) * (1 - _TIE), axis=0))


def _breadth_first(trees: Trees) -> Integers:
    levels = [np.flatnonzero(trees.parent < 0)]
    while len(splits := levels[-1][trees.input[levels[-1]] >= 0]):
        levels.append(trees.children[:, splits].T.ravel())
    order = np.concatenate(levels)
    return order[np.argsort(trees.tree[order], kind="stable")]
