"""Keeping a boosted tree's values in step with some inputs. A split on one bounds every value below it."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.tree.arrays import Floats, Integers
from indb_trees.learn.tree.trees import Trees


def unbounded(count: int) -> Floats:
    return np.repeat([[-np.inf], [np.inf]], count, axis=1)


def child_bounds(bounds: Floats, values: Floats, directions: Integers) -> Floats:
    """From each split's bounds, and a row of two values for each split: the bounds of its two children, in turn."""
    middle = values.clip(bounds[0, :, None], bounds[1, :, None]).mean(axis=1)
    own, middle = np.repeat(bounds, 2, axis=1), np.repeat(middle, 2)
    side = np.outer(directions, [-1, 1]).ravel()
    return np.stack([np.where(side > 0, middle, own[0]), np.where(side < 0, middle, own[1])])


def held(trees: Trees, values: Floats, directions: Integers) -> Floats:
    """Splits are chosen to keep the directions, but recounted values can break them again."""
    bounds = unbounded(len(values))
    for level in trees.levels():
        splits = level[trees.input[level] >= 0]
        children = trees.children[:, splits].T
        bounds[:, children.ravel()] = child_bounds(bounds[:, splits], values[children], directions[trees.input[splits]])
    return values.clip(bounds[0], bounds[1])
