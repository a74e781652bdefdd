"""Monotone constraints. A split on a constrained input bounds the values of all the nodes below it.

An array of bounds has a row of least and a row of greatest values. A direction is 1, -1, or 0 for no constraint.
"""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats, Integers
from indb_trees.learn.tree.trees import Trees


def unbounded(count: int) -> Floats:
    return np.repeat([[-np.inf], [np.inf]], count, axis=1)


def child_bounds(bounds: Floats, values: Floats, directions: Integers) -> Floats:
    """Return the bounds of each split's two children in turn. They meet midway between the two `values` of its row."""
    middle = values.clip(bounds[0, :, None], bounds[1, :, None]).mean(axis=1)
    middle = np.repeat(middle, 2)
    least, greatest = np.repeat(bounds, 2, axis=1)
    side = np.outer(directions, [-1, 1]).ravel()
    return np.stack([np.where(side > 0, middle, least), np.where(side < 0, middle, greatest)])


def constrained(trees: Trees, values: Floats, directions: Integers) -> Floats:
    """Clip the nodes' values to their bounds. The splits kept to them, but values from other rows may not."""
    bounds = unbounded(len(values))
    for nodes in trees.by_depth():
        splits = nodes[trees.is_split[nodes]]
        children = trees.children[:, splits].T
        bounds[:, children.ravel()] = child_bounds(bounds[:, splits], values[children], directions[trees.input[splits]])
    return values.clip(bounds[0], bounds[1])
