"""scikit-learn's trees and forests. They round to float32, and send `x <= threshold` left."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from indb_trees.model.imports.builder import Builder, Split, float32_cut, spelt
from indb_trees.model.model import Combine, Model

_FAMILIES = {
    "BaseDecisionTree": "DecisionTree",
    "ForestClassifier": "DecisionForest",
    "ForestRegressor": "DecisionForest",
}


def from_sklearn(fitted: Any, inputs: Sequence[str] | None) -> Model:
    family = next((_FAMILIES[kind.__name__] for kind in type(fitted).__mro__ if kind.__name__ in _FAMILIES), None)
    if family is None:
        raise ValueError("of scikit-learn's models, only trees, random forests and extra trees can.")
    if not hasattr(fitted, "n_outputs_"):
        raise ValueError("it is not fitted.")
    if fitted.n_outputs_ > 1:
        raise ValueError("it has several outputs.")
    builder = Builder(
        list(getattr(fitted, "feature_names_in_", [f"x{j}" for j in range(fitted.n_features_in_)])), inputs
    )
    classes = np.asarray(getattr(fitted, "classes_", [])).tolist()
    for estimator in getattr(fitted, "estimators_", [fitted]):
        builder.add(0, partial(_describe, estimator.tree_, classes))
    return builder.model(family, classes, Combine.MEAN, [0.0] * (len(classes) or 1))


def _describe(tree: Any, classes: list[object], node: int) -> tuple[dict[str, Any], Split | None, list[int]]:
    value, cover = tree.value[node, 0], tree.weighted_n_node_samples
    columns = {"size": tree.n_node_samples[node], "cover": cover[node]}
    if classes:
        totals = json.dumps((value / value.sum() * cover[node]).tolist())
        columns |= {"class_totals": totals, "label": spelt(classes[value.argmax()]), "impurity": tree.impurity[node]}
    else:
        columns |= {"value": value[0], "output": 0}
    if (children := [tree.children_left[node], tree.children_right[node]])[0] < 0:
        return columns, None, []
    threshold = float(tree.threshold[node])
    nearest = np.float32(threshold)
    above = nearest if float(nearest) > threshold else np.nextafter(nearest, np.float32(np.inf))
    gain = cover[node] * tree.impurity[node] - cover[children] @ tree.impurity[children]
    cut = float32_cut(float(above)) if np.isfinite(threshold) else np.nan
    return columns, Split(tree.feature[node], bool(tree.missing_go_to_left[node]), gain, cut), children
