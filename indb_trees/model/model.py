"""A model in memory: a header, and a frame with one row per node."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from indb_trees.model.header import Header
from indb_trees.model.inputs import Input
from indb_trees.model.nodes import Node, TreeNodes, nodes_of


@dataclass(frozen=True)
class Model:
    """Any trained or imported ensemble of trees."""

    header: Header
    # Ordered by tree and node. A parent comes before its children, and siblings are neighbours.
    nodes: pd.DataFrame
    # Rules that lead to `node` if its parent's input is missing. `output` is the rank, and `gain` the agreement.
    surrogates: pd.DataFrame | None = None
    # It was read from Teradata's layout, so no table holds these nodes.
    is_teradata_layout: bool = False
    # Inputs to read from the rows, besides those that rules test.
    extra_inputs: tuple[str, ...] = ()

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The `input`, `comparison` and `levels` of every node and surrogate."""
        columns = ["input", "comparison", "levels"]
        return pd.concat([frame[columns] for frame in (self.nodes, self.surrogates) if frame is not None])

    @cached_property
    def trees(self) -> list[TreeNodes]:
        parents = self.nodes["parent"].fillna(-1).to_numpy(int)
        nodes = nodes_of(self.nodes.reset_index(drop=True).assign(parent=parents))
        return [nodes[start:end] for start, end in pairwise([*self.roots.tolist(), len(nodes)])]

    @cached_property
    def roots(self) -> NDArray[np.intp]:
        """The position of each tree's root in `nodes`."""
        return np.flatnonzero(self.nodes["node"] == 0)

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        """The position of each node's parent in `nodes`. A root is its own parent."""
        return np.asarray(self.roots[self.nodes["tree"].to_numpy(int)] + self.nodes["parent"].fillna(0).to_numpy(int))

    def surrogate_rules(self, tree: int, node: int) -> list[Node]:
        """Return the rules of the surrogates of a node's split, the best first."""
        return self._surrogate_rules.get((tree, node), [])

    @cached_property
    def _surrogate_rules(self) -> dict[tuple[int, int], list[Node]]:
        found = defaultdict[tuple[int, int], list[Node]](list)
        if self.surrogates is not None:
            for rule in nodes_of(self.surrogates.sort_values("output")):
                found[rule.tree, rule.parent].append(rule)
        return dict(found)

    @property
    def is_binary(self) -> bool:
        """Whether each split is one test with two outcomes."""
        splits = int((~self.nodes["is_leaf"]).sum())
        return self.surrogates is None and len(self.nodes) == self.tree_count + 2 * splits

    @property
    def tree_count(self) -> int:
        return int(self.nodes["tree"].iloc[-1]) + 1

    @property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    @cached_property
    def used_inputs(self) -> list[Input]:
        """The inputs that scoring reads, in the header's order."""
        names = {*self.rules["input"].dropna(), *self.extra_inputs}
        return [item for item in self.header.inputs if item.name in names]

    @cached_property
    def slots(self) -> dict[str, int]:
        """Each used input's slot, which is its position in `used_inputs`."""
        return {item.name: slot for slot, item in enumerate(self.used_inputs)}

    def named_levels(self, name: str) -> set[str]:
        """Return the levels of a categorical input that some rule names."""
        return self._named_levels.get(name, set())

    @cached_property
    def _named_levels(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for name, text in self.rules[["input", "levels"]].dropna().drop_duplicates().itertuples(index=False):
            found[name].update(json.loads(text))
        return dict(found)

    def first_rounds(self, rounds: int) -> Model:
        """Return the model as it was after so many rounds of boosting."""
        return replace(self, nodes=self.nodes[self.nodes["tree"] < rounds * self.header.trees_per_round])
