"""A model in memory: a header, and a frame with one row per node."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from indb_trees.model.inputs import Input

# docs/model-table.md describes each column.
NODE_COLUMNS = {
    "tree": "INTEGER",
    "node": "INTEGER",
    "parent": "INTEGER",
    "depth": "INTEGER",
    "is_leaf": "BOOLEAN",
    "input": "VARCHAR",
    "comparison": "VARCHAR",
    "low": "DOUBLE",
    "high": "DOUBLE",
    "levels": "VARCHAR",
    "missing": "BOOLEAN",
    "size": "BIGINT",
    "cover": "DOUBLE",
    "impurity": "DOUBLE",
    "gain": "DOUBLE",
    "label": "VARCHAR",
    "class_totals": "VARCHAR",
    "output": "INTEGER",
    "value": "DOUBLE",
    "weight": "DOUBLE",
}


class Combine(StrEnum):
    """How the leaves that a row reaches become its prediction."""

    MEAN = "mean"  # of values, or of class distributions
    SUM = "sum"  # of values, per output; classes then pass through a softmax
    EXP_SUM = "exp_sum"  # the exponential of the sum of values
    MEDIAN = "median"  # of values, by the trees' weights


class Distribution(StrEnum):
    """How a leaf's class totals become probabilities."""

    LAPLACE = "laplace"
    FREQUENCY = "frequency"
    RAWCOUNT = "rawcount"


@dataclass(frozen=True)
class Header:
    function: str
    response: str
    response_type: str
    # Empty for regression.
    labels: tuple[str, ...]
    inputs: tuple[Input, ...]
    combine: Combine
    # One for each label, or one for regression.
    base_score: tuple[float, ...]
    trees_per_round: int = 1
    distribution: Distribution = Distribution.FREQUENCY
    absent_value: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    statistics: dict[str, Any] = field(default_factory=dict)

    @property
    def input_types(self) -> Mapping[str, str]:
        """Each input's SQL type in training, where the model knows it."""
        return cast("Mapping[str, str]", self.statistics.get("types", {}))

    @property
    def has_probabilities(self) -> bool:
        return bool(self.statistics.get("has_probabilities", True))

    @property
    def weight_column(self) -> str | None:
        return cast("str | None", self.arguments.get("WeightColumn"))

    @property
    def class_weights(self) -> list[str] | None:
        """The items of the argument ClassWeights."""
        return cast("list[str] | None", self.arguments.get("ClassWeights"))

    def judged_with(self, class_weights: list[str] | None, quantile: float | None) -> Header:
        """This header, with the given arguments in place of those of training."""
        given = {"ClassWeights": class_weights, "Quantile": quantile}
        return replace(self, arguments=self.arguments | {name: own for name, own in given.items() if own is not None})

    @property
    def outputs(self) -> int:
        return len(self.labels) or 1

    @property
    def averages_classes(self) -> bool:
        return self.combine is Combine.MEAN and bool(self.labels)


@dataclass(frozen=True)
class Model:
    header: Header
    # Ordered by tree and node. A parent comes before its children, and siblings are neighbours.
    nodes: pd.DataFrame
    # Rules that lead to `node` if its parent's input is missing. `output` is the rank, and `gain` the agreement.
    surrogates: pd.DataFrame | None = None
    # It was read from Teradata's layout, so no table holds these nodes.
    is_foreign: bool = False
    # Inputs to read from the rows, besides those that rules test.
    also_used: tuple[str, ...] = ()

    @cached_property
    def rules(self) -> pd.DataFrame:
        columns = ["input", "comparison", "levels"]
        return pd.concat([frame[columns] for frame in (self.nodes, self.surrogates) if frame is not None])

    @cached_property
    def trees(self) -> list[list[Any]]:
        """Each tree's nodes, as named tuples whose `Index` is their position in `nodes`."""
        nodes = list(
            self.nodes.reset_index(drop=True).assign(parent=self.nodes["parent"].fillna(-1).to_numpy(int)).itertuples()
        )
        return [nodes[start:end] for start, end in pairwise([*self.roots.tolist(), len(nodes)])]

    @cached_property
    def roots(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.nodes["node"] == 0)

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        """Each node's parent's position. A root is its own."""
        return np.asarray(self.roots[self.nodes["tree"].to_numpy(int)] + self.nodes["parent"].fillna(0).to_numpy(int))

    @cached_property
    def stand_ins(self) -> dict[tuple[int, int], list[Any]]:
        """By tree and node, the rules of a split's surrogates, the best first."""
        found = defaultdict[tuple[int, int], list[Any]](list)
        rules: Iterable[Any] = () if self.surrogates is None else self.surrogates.sort_values("output").itertuples()
        for rule in rules:
            found[rule.tree, rule.parent].append(rule)
        return dict(found)

    @property
    def is_binary(self) -> bool:
        """Whether each split is one test with two outcomes."""
        return self.surrogates is None and len(self.nodes) == self.tree_count + 2 * (~self.nodes["is_leaf"]).sum()

    @property
    def tree_count(self) -> int:
        return int(self.nodes["tree"].iloc[-1]) + 1

    @property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    @cached_property
    def used_inputs(self) -> list[Input]:
        names = {*self.rules["input"].dropna(), *self.also_used}
        return [item for item in self.header.inputs if item.name in names]

    def named_levels(self, name: str) -> set[str]:
        """The levels of a categorical input that some rule names."""
        return self._named_levels.get(name, set())

    @cached_property
    def _named_levels(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for name, text in self.rules[["input", "levels"]].dropna().drop_duplicates().itertuples(index=False):
            found[name].update(json.loads(text))
        return dict(found)

    def first_rounds(self, rounds: int) -> Model:
        return replace(self, nodes=self.nodes[self.nodes["tree"] < rounds * self.header.trees_per_round])

    def distributions(self) -> NDArray[np.float64]:
        """A row of class probabilities for each node."""
        totals = np.array(json.loads(f"[{','.join(self.nodes['class_totals'])}]"), dtype=np.float64)
        if self.header.distribution is Distribution.RAWCOUNT:
            return totals
        totals += self.header.distribution is Distribution.LAPLACE
        shares: NDArray[np.float64] = totals / totals.sum(axis=1, keepdims=True)
        return shares
