"""A model's raw score as a sum over its trees, which explanations share out among the inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from indb_trees.errors import Error
from indb_trees.metrics.figures import Floats
from indb_trees.model.model import Combine, Model

_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Additive:
    """There is one score for regression, one for the second of two classes, or one for each of more."""

    # For each node and score: what a leaf adds, or the mean of that over the leaves below, by their cover.
    values: Floats
    # For each node, its part of its parent's cover.
    shares: Floats
    base: Floats
    labels: tuple[str, ...]


def additive(model: Model) -> Additive:
    header, nodes, parents = model.header, model.nodes, model.parents
    if model.is_foreign:
        raise Error("A model in Teradata's layout can score, but cannot be explained.")
    if header.averages_classes:
        values = model.distributions()
    else:
        values = np.zeros((len(nodes), header.outputs))
        values[np.arange(len(nodes)), nodes["output"].fillna(0).to_numpy(int)] = nodes["value"].fillna(0)
    if header.combine in (Combine.MEAN, Combine.MEDIAN):
        weights = nodes["weight"].to_numpy(float)
        values *= (weights / weights[model.roots].sum())[:, None]
    base = np.array(header.base_score)
    if header.outputs == 2:
        second = np.array([[-float(header.combine is Combine.SUM)], [1]])
        values, base = values @ second, base @ second

    depth, cover = nodes["depth"].to_numpy(int), nodes["cover"].to_numpy(float)
    cover = np.maximum(cover, _LEAST_SHARE * cover[parents] + 1e-300)
    shares = cover / np.where(depth > 0, np.bincount(parents, cover * (depth > 0), len(cover))[parents], cover)
    values[~nodes["is_leaf"].to_numpy(bool)] = 0
    for level in range(model.depth, 0, -1):
        own = np.flatnonzero(depth == level)
        np.add.at(values, parents[own], values[own] * shares[own, None])
    return Additive(values, shares, base, header.labels[1:] if header.outputs == 2 else header.labels)
