"""A model's raw score as a sum over its trees, which explanations share out among the inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.errors import Error
from indb_trees.model.combiner import Combiner
from indb_trees.model.model import Model

_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Additive:
    """The scores that are explained: one for regression, one for the second of two classes, or one for each of more."""

    # For each node and score: what a leaf adds, or the mean of that over the leaves below, by their cover.
    values: Floats
    # For each node, its part of its parent's cover.
    shares: Floats
    base: Floats
    labels: tuple[str, ...]


def additive(model: Model) -> Additive:
    """Return a model's scores as sums. A median is explained as the weighted mean of its trees."""
    if model.is_teradata_layout:
        raise Error("A model in Teradata's layout can score, but cannot be explained.")
    combiner = Combiner(model)
    values = combiner.added_by()
    if not combiner.sums_trees:
        weights = model.nodes["weight"].to_numpy(float)
        values *= (weights / weights[model.roots].sum())[:, None]
    base = np.array(model.header.base_score)
    labels = model.header.labels
    if len(labels) == 2:
        # The second class's log-odds, or its probability.
        second = np.array([[-float(combiner.sums_trees)], [1]])
        values = values @ second
        base = base @ second
        labels = labels[1:]
    shares = _cover_shares(model)
    _average_upwards(model, values, shares)
    return Additive(values, shares, base, labels)


def _cover_shares(model: Model) -> Floats:
    parents = model.parents
    is_child = model.nodes["depth"].to_numpy(int) > 0
    cover = model.nodes["cover"].to_numpy(float)
    cover = np.maximum(cover, _LEAST_SHARE * cover[parents] + 1e-300)
    of_children = np.bincount(parents, cover * is_child, len(cover))
    return np.asarray(cover / np.where(is_child, of_children[parents], cover))


def _average_upwards(model: Model, values: Floats, shares: Floats) -> None:
    """Replace the values of each split by the mean of its children's."""
    depth = model.nodes["depth"].to_numpy(int)
    values[~model.nodes["is_leaf"].to_numpy(bool)] = 0
    for level in range(model.depth, 0, -1):
        children = np.flatnonzero(depth == level)
        np.add.at(values, model.parents[children], values[children] * shares[children, None])
