"""Collecting another library's trees as node rows."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from indb_trees.model.inputs import Input, Kind, as_level
from indb_trees.model.model import NODE_COLUMNS, Combine, Header, Model

Id = TypeVar("Id")


@dataclass(frozen=True)
class Split:
    """The first child takes the values below `cut`, or else those that are among `levels`."""

    feature: int
    missing_first: bool
    gain: float
    cut: float = np.nan
    levels: Sequence[object] | None = None


@dataclass
class Builder:
    own_names: Sequence[str]
    given_names: Sequence[str] | None
    rows: list[dict[str, Any]] = field(default_factory=list)
    kinds: dict[int, Kind] = field(default_factory=dict)
    trees: int = 0

    @property
    def names(self) -> list[str]:
        return [str(name).rstrip(" ") for name in self.given_names or self.own_names]

    def add(self, root: Id, describe: Callable[[Id], tuple[dict[str, Any], Split | None, Sequence[Id]]]) -> None:
        """`describe` gives a node's own columns, its split, and its two children."""
        names = self.names
        if len({name.lower() for name in names}) != len(self.own_names):
            raise ValueError(f"it needs {len(self.own_names)} different names in `inputs`.")
        waiting: list[tuple[Id, dict[str, Any]]] = [(root, {"depth": 0})]
        for number, (id, rule) in enumerate(waiting):
            columns, split, children = describe(id)
            gain = split.gain if split else np.nan
            self.rows.append(
                {
                    "tree": self.trees,
                    "node": number,
                    "is_leaf": not split,
                    "weight": 1.0,
                    "gain": gain,
                    **rule,
                    **columns,
                }
            )
            for is_first, child in zip((True, False), children, strict=True) if split else ():
                assert split
                own = {"parent": number, "depth": rule["depth"] + 1, "input": names[split.feature]}
                waiting.append(
                    (child, {**own, "missing": float(split.missing_first == is_first), **self._rule(split, is_first)})
                )
        self.trees += 1

    def _rule(self, split: Split, is_first: bool) -> dict[str, Any]:
        if split.levels is None:
            comparison = "missing" if np.isnan(split.cut) and not is_first else "<"
            return {"comparison": comparison, "high" if is_first else "low": split.cut}
        is_text = any(isinstance(level, str | bool) for level in split.levels)
        self.kinds[split.feature] = Kind.TEXT if is_text else Kind.CODE
        levels = [as_level(spelt(level)) for level in split.levels]
        return {"comparison": "in" if is_first else "not in", "levels": json.dumps(levels)}

    def model(
        self, function: str, classes: Any, combine: Combine, base: Sequence[float], trees_per_round: int = 1
    ) -> Model:
        """`classes` is empty for regression."""
        if not self.trees:
            raise ValueError("it has no trees.")
        nodes = pd.DataFrame(self.rows, columns=list(NODE_COLUMNS), dtype=object)
        nodes = nodes.astype({name: float for name, type in NODE_COLUMNS.items() if type != "VARCHAR"})
        nodes = nodes.astype({"tree": int, "node": int, "depth": int, "is_leaf": bool}).assign(
            size=nodes["size"].round()
        )
        labels = np.asarray(list(classes))
        header = Header(
            function,
            response="",
            response_type={"b": "BOOLEAN", "i": "BIGINT", "u": "BIGINT", "f": "DOUBLE"}.get(
                labels.dtype.kind, "VARCHAR"
            ),
            labels=tuple(map(spelt, labels.tolist())),
            inputs=tuple(Input(name, self.kinds.get(j, Kind.NUMBER)) for j, name in enumerate(self.names)),
            combine=combine,
            base_score=tuple(map(float, base)),
            trees_per_round=trees_per_round,
        )
        return Model(header, nodes)


def spelt(level: object) -> str:
    """As scoring reads a level or a label."""
    if isinstance(level, bool) or (isinstance(level, float) and level.is_integer()):
        return str(level).lower() if isinstance(level, bool) else str(int(level))
    return str(level).rstrip(" ")


def float32_cut(first_above: float) -> float:
    """The least DOUBLE that is at least `first_above` once it is rounded to float32. So no scorer needs to round."""
    above = np.float32(first_above)
    with np.errstate(over="ignore"):
        middle = float(np.nextafter(above, np.float32(-np.inf))) / 2 + float(above) / 2
        return middle if np.float32(middle) == above else float(np.nextafter(middle, np.inf))
