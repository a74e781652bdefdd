"""One row of the node table. docs/model-table.md describes each column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol, cast

import pandas as pd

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


class Node(Protocol):
    """A node with the rule that leads to it from its parent, or one rule of a surrogate.

    An empty cell is NaN or None, so a whole number in a column that has empty cells may be a float.
    """

    # Its position in `Model.nodes`.
    Index: int
    tree: int
    node: int
    # -1 for a root.
    parent: int
    depth: int
    is_leaf: bool
    input: str
    comparison: Literal["<", "in", "not in", "missing"]
    low: float
    high: float
    levels: str
    missing: bool
    size: float
    cover: float
    impurity: float
    gain: float
    label: str
    class_totals: str
    output: float
    value: float
    weight: float


# A tree's nodes in the order of their numbers, so that a parent comes before its children.
TreeNodes = Sequence[Node]


def nodes_of(frame: pd.DataFrame) -> list[Node]:
    """Return the rows of a frame that has `NODE_COLUMNS`."""
    return cast("list[Node]", list(frame.itertuples()))
