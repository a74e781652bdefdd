"""Turning grown trees, which speak of bins, into node rows, which speak of the inputs' own values."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.errors import Error
from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.bins import Cuts, Levels
from indb_trees.learn.tree.criteria import Criterion, Impurity
from indb_trees.learn.tree.trees import Rule, Trees
from indb_trees.learn.workspace.binned import Binned
from indb_trees.model.model import NODE_COLUMNS

MAX_NODES = 10_000_000
_TIE = 1e-12


class NodeRows:
    """Collects batch after batch of trees."""

    def __init__(self, data: Binned) -> None:
        self.data = data
        self.tree_count = self._count = 0
        self._batches: list[dict[str, Any]] = []
        self._surrogates: list[dict[str, Any]] = []
        self._names = np.array([item.name for item in data.source.inputs], dtype=object)
        # After an input's last bin comes NaN: a split of the present from the missing has no threshold.
        edges = [np.append(s.edges, np.nan) if isinstance(s, Cuts) else np.array([np.nan]) for s in data.scales]
        self._edges, self._first_edge = np.concatenate(edges), np.cumsum([0, *map(len, edges)])

    def add(
        self, trees: Trees, criterion: Criterion, value: Floats | None, output: Integers | None, weight: float = 1
    ) -> Integers:
        """Returns each node's number within its tree."""
        count = len(trees.tree)
        self._count += count
        if self._count > MAX_NODES:
            raise Error(
                f"The model has grown past {MAX_NODES:,} nodes, which is the limit. Use fewer or smaller trees."
            )
        is_root = trees.parent < 0
        parent = trees.parent.clip(0)
        is_first = trees.children[0, parent] == np.arange(count)
        order = _breadth_first(trees)
        numbers = np.empty(count, dtype=np.int64)
        numbers[order] = np.arange(count) - np.searchsorted(trees.tree[order], trees.tree[order])

        input = trees.input[parent].clip(0)
        # Most splits are one cut of a number. The others write their own rules below.
        is_cut = ~is_root & (trees.rules[parent] == None)  # noqa: E711
        edge = np.where(is_cut, self._edges[self._first_edge[input] + (trees.cut[parent] - 1) * is_cut], np.nan)
        kinds = np.array([None, "missing", "<"], dtype=object)
        comparison = np.select([is_root, np.isnan(edge) & ~is_first], [0, 1], 2)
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
            "levels": np.full(count, None, dtype=object),
            "missing": np.where(is_root, np.nan, trees.missing_first[parent] == is_first),
            "size": trees.stats[0].round().astype(np.int64),
            "cover": criterion.mass(trees.stats),
            "gain": trees.gain,
            "output": np.full(count, np.nan) if output is None else output,
            "value": np.full(count, np.nan) if value is None else value,
            "weight": np.full(count, weight),
            **self._classes(trees, criterion),
        }
        for node in np.flatnonzero(trees.rules != None).tolist():  # noqa: E711
            rule = trees.rules[node]
            for branch, child in enumerate(trees.children[:, node].tolist()):
                for name, cell in self._branch_rule(rule, branch).items() if child >= 0 else ():
                    columns[name][child] = cell
        self._add_surrogates(trees, numbers)
        self._batches.append({name: values[order] for name, values in columns.items()})
        self.tree_count += int(is_root.sum())
        return numbers

    def frame(self) -> pd.DataFrame:
        columns = {name: np.concatenate([batch[name] for batch in self._batches]) for name in NODE_COLUMNS}
        return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})

    def surrogate_frame(self) -> pd.DataFrame | None:
        if not self._surrogates:
            return None
        frame = pd.DataFrame(self._surrogates, columns=list(NODE_COLUMNS), dtype=object)
        frame = frame.astype({name: float for name, kind in NODE_COLUMNS.items() if kind != "VARCHAR"})
        return frame.sort_values(["tree", "node", "output"], ignore_index=True)

    def _branch_rule(self, rule: Rule, branch: int) -> dict[str, Any]:
        scale, own = self.data.scales[rule.input], np.flatnonzero(rule.branches == branch)
        cells = {"missing": branch == rule.missing, "low": np.nan, "high": np.nan}
        if isinstance(scale, Levels):
            bins = rule.bins if branch == rule.other else rule.bins[own]
            levels = json.dumps([scale.names[i - 1] for i in bins.tolist()], ensure_ascii=False)
            return {**cells, "comparison": "not in" if branch == rule.other else "in", "levels": levels}
        if not len(own):
            return {**cells, "comparison": "missing"}
        bounds = np.append(np.nan, self._edges[self._first_edge[rule.input] + rule.bins - 1])
        return {**cells, "comparison": "<", "low": bounds[own[0]], "high": bounds[own[0] + 1]}

    def _add_surrogates(self, trees: Trees, numbers: Integers) -> None:
        for node in np.flatnonzero(trees.surrogates != None).tolist():  # noqa: E711
            self._surrogates += [
                {
                    "tree": self.tree_count + trees.tree[node],
                    "node": numbers[trees.children[branch, node]],
                    "parent": numbers[node],
                    "input": self._names[rule.input],
                    "output": rank,
                    "gain": rule.agreement,
                    **self._branch_rule(rule, branch),
                }
                for rank, rule in enumerate(trees.surrogates[node])
                for branch in np.unique(rule.branches).tolist()
            ]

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
        children = trees.children[:, splits].T.ravel()
        levels.append(children[children >= 0])
    order = np.concatenate(levels)
    return order[np.argsort(trees.tree[order], kind="stable")]
