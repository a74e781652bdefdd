"""Collecting another library's trees as node rows."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from indb_trees.model.header import Combine, Header, StoredArguments, StoredStatistics
from indb_trees.model.imports.levels import CategoryLevels, spelt
from indb_trees.model.imports.translation import Categories
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS

NodeId = TypeVar("NodeId")
NodeColumns = dict[str, Any]
_LABEL_TYPES = {"boolean": "BOOLEAN", "integer": "BIGINT", "floating": "DOUBLE"}
# Where the float32 after the greatest would be, which decides what rounds to infinity.
_PAST_FLOAT32 = 2.0**128


@dataclass(frozen=True)
class LibrarySplit:
    """A split in two, whose first child takes the categories with these `codes`, or else the values below `cut`."""

    feature: int
    missing_first: bool
    gain: float
    # NaN is no bound: the first child takes every value that is present.
    cut: float = math.nan
    codes: Sequence[int] | None = None


class ModelBuilder:
    """A model that grows by a tree at a time. A feature that is split by codes but has no `categories` holds codes."""

    def __init__(self, names: Sequence[str], categories: Categories) -> None:
        self.names = names
        self.levels = {feature: CategoryLevels(names[feature], values) for feature, values in categories.items()}
        self.kinds = {feature: levels.kind for feature, levels in self.levels.items()}
        self.rows: list[NodeColumns] = []
        self.trees = 0

    def add(
        self, root: NodeId, describe: Callable[[NodeId], tuple[NodeColumns, LibrarySplit | None, Sequence[NodeId]]]
    ) -> None:
        """Add a tree. `describe` gives a node's own columns, its split, and its two children."""
        waiting: list[tuple[NodeId, NodeColumns]] = [(root, {"depth": 0})]
        for number, (id, rule) in enumerate(waiting):
            columns, split, children = describe(id)
            place = {"tree": self.trees, "node": number, "is_leaf": not split, "weight": 1.0}
            self.rows.append({**place, "gain": split.gain if split else math.nan, **rule, **columns})
            if not split:
                continue
            if split.cut == -math.inf:
                # No value is below it, so the other child takes them all.
                split = replace(split, cut=math.nan, missing_first=not split.missing_first)
                children = children[::-1]
            shared = {"parent": number, "depth": rule["depth"] + 1, "input": self.names[split.feature]}
            first, second = self._rules(split)
            waiting.append((children[0], {**shared, **first, "missing": float(split.missing_first)}))
            waiting.append((children[1], {**shared, **second, "missing": float(not split.missing_first)}))
        self.trees += 1

    def _rules(self, split: LibrarySplit) -> tuple[NodeColumns, NodeColumns]:
        if split.codes is None:
            if math.isnan(split.cut):
                return {"comparison": "<"}, {"comparison": "missing"}
            return {"comparison": "<", "high": split.cut}, {"comparison": "<", "low": split.cut}
        if split.feature in self.levels:
            levels = json.dumps(self.levels[split.feature].listed(split.codes))
        else:
            self.kinds[split.feature] = Kind.CODE
            levels = json.dumps([str(code) for code in split.codes])
        return {"comparison": "in", "levels": levels}, {"comparison": "not in", "levels": levels}

    def model(
        self,
        function: str,
        classes: Any,
        combine: Combine,
        base: Sequence[float],
        trees_per_round: int = 1,
        quantile: float | None = None,
    ) -> Model:
        """Return the finished model. `classes` is empty for regression. `quantile` is what it predicts, if any."""
        if not self.trees:
            raise ValueError("it has no trees.")
        nodes = pd.DataFrame(self.rows, columns=list(NODE_COLUMNS), dtype=object)
        nodes = nodes.astype({name: float for name, type in NODE_COLUMNS.items() if type != "VARCHAR"})
        nodes = nodes.astype({"tree": int, "node": int, "depth": int, "is_leaf": bool})
        arguments = (
            StoredArguments() if quantile is None else StoredArguments(LossFunction="quantile", Quantile=quantile)
        )
        header = Header(
            function,
            response="",
            response_type=_LABEL_TYPES.get(pd.Index(classes).inferred_type, "VARCHAR") if len(classes) else "DOUBLE",
            labels=labels_of(classes),
            inputs=tuple(Input(name, self.kinds.get(j, Kind.NUMBER)) for j, name in enumerate(self.names)),
            combine=combine,
            base_score=tuple(map(float, base)),
            trees_per_round=trees_per_round,
            arguments=arguments,
            statistics=self._statistics(),
        )
        if len(base) != header.outputs:
            raise ValueError(f"its objective is for {len(base)} classes, but it has {len(classes)}.")
        return Model(header, nodes.assign(size=nodes["size"].round()))

    def _statistics(self) -> StoredStatistics:
        statistics = StoredStatistics()
        types = {levels.name: "BOOLEAN" for levels in self.levels.values() if levels.is_boolean}
        if types:
            statistics["types"] = types
        codes = [self.names[feature] for feature in sorted(self.kinds) if feature not in self.levels]
        if codes:
            statistics["whole_codes"] = codes
        return statistics


def labels_of(classes: Any) -> tuple[str, ...]:
    """Return a library's classes as a model's labels."""
    values = pd.Index(classes).tolist()
    labels = tuple(map(spelt, values))
    if len(set(labels)) < len(labels):
        raise ValueError("two of its classes differ only in trailing blanks, which SQL scoring reads as one.")
    if any(isinstance(value, int) and value >= 2**63 for value in values):
        raise ValueError("one of its classes is too large for a BIGINT.")
    return labels


def float32_cut(first_above: float) -> float:
    """Return the least DOUBLE that is at least `first_above` once rounded to float32. So no scorer needs to round."""
    if first_above == -math.inf:
        return first_above
    with np.errstate(over="ignore"):
        above = np.float32(first_above)
        below = np.nextafter(above, np.float32(-np.inf))
        middle = (max(float(below), -_PAST_FLOAT32) + min(float(above), _PAST_FLOAT32)) / 2
        return middle if np.float32(middle) == above else math.nextafter(middle, math.inf)
