"""scikit-learn's trees and forests. They round to float32, and send `x <= threshold` left."""

from __future__ import annotations

import json
import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from indb_trees.model.header import Combine
from indb_trees.model.imports.builder import LibrarySplit, ModelBuilder, NodeColumns, float32_cut, labels_of
from indb_trees.model.imports.translation import Categories, ImportedModel, ImportOptions, decoded

_FAMILIES = {
    "BaseDecisionTree": "DecisionTree",
    "ForestClassifier": "DecisionForest",
    "ForestRegressor": "DecisionForest",
}
# The `split_kind` of an extra tree's node that sends each category where a hash of its code says.
_HASHED = 2


def from_sklearn(fitted: Any, given: ImportOptions) -> ImportedModel:
    """Translate a tree, a random forest or extra trees."""
    family = next((_FAMILIES[kind.__name__] for kind in type(fitted).__mro__ if kind.__name__ in _FAMILIES), None)
    if family is None:
        raise ValueError("of scikit-learn's models, only trees, random forests and extra trees can.")
    if not hasattr(fitted, "n_outputs_"):
        raise ValueError("it is not fitted.")
    if fitted.n_outputs_ > 1:
        raise ValueError("it has several outputs.")
    names = list(getattr(fitted, "feature_names_in_", []))
    categories = _categories(fitted)
    builder = ModelBuilder(given.feature_names(names, fitted.n_features_in_), categories)
    classes = getattr(fitted, "classes_", [])
    labels = labels_of(classes)
    for estimator in getattr(fitted, "estimators_", [fitted]):
        builder.add(0, partial(_describe, estimator.tree_, labels, categories))

    def library_rows(codes: NDArray[np.float64]) -> Any:
        rows = decoded(codes, categories)
        return pd.DataFrame(rows, columns=names, dtype=rows.dtype) if names else rows

    model = builder.model(family, classes, Combine.MEAN, [0.0] * (len(labels) or 1))
    predict = fitted.predict_proba if labels else fitted.predict
    # Some criteria and constraints refuse NaN.
    return ImportedModel(model, categories, predict, library_rows, takes_nan=False)


def _categories(fitted: Any) -> Categories:
    """The values of its `categorical_features`, which came with release 1.10."""
    if getattr(fitted, "is_categorical_", None) is None:
        return {}
    if fitted._categorical_encoder is None:
        raise ValueError("only its forest knows the values of its categories. Import the forest.")
    categories: Categories = {}
    features = np.flatnonzero(fitted.is_categorical_).tolist()
    for feature, listed in zip(features, fitted._categorical_encoder.categories_, strict=True):
        values = [value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in listed]
        # Its encoder gives NaN no code, but takes None for a category.
        categories[feature] = [value for value in values if value is None or not pd.isna(value)]
        if None in values and len(categories[feature]) < len(values):
            raise ValueError("one of its categorical features holds both None and NaN, where SQL has only NULL.")
    return categories


def _describe(
    tree: Any, labels: tuple[str, ...], categories: Categories, node: int
) -> tuple[NodeColumns, LibrarySplit | None, list[int]]:
    """Describe a node for `ModelBuilder.add`."""
    value = tree.value[node, 0]
    cover = tree.weighted_n_node_samples
    columns = {"size": tree.n_node_samples[node], "cover": cover[node]}
    if labels:
        totals = json.dumps((value / value.sum() * cover[node]).tolist())
        columns |= {"class_totals": totals, "label": labels[value.argmax()], "impurity": tree.impurity[node]}
    else:
        columns |= {"value": value[0], "output": 0}
    children = [tree.children_left[node], tree.children_right[node]]
    if children[0] < 0:
        return columns, None, []
    feature = int(tree.feature[node])
    nan_goes_left = bool(tree.missing_go_to_left[node])
    gain = cover[node] * tree.impurity[node] - cover[children] @ tree.impurity[children]
    if feature not in categories:
        return columns, LibrarySplit(feature, nan_goes_left, gain, _cut(float(tree.threshold[node]))), children
    # An unseen category goes with NaN, so the rule lists those that go the other way.
    values = categories[feature]
    codes = np.flatnonzero(_goes_left(tree, node, len(values)) != nan_goes_left).tolist()
    lists_none = any(values[code] is None for code in codes)
    return columns, LibrarySplit(feature, lists_none, gain, codes=codes), children[::-1] if nan_goes_left else children


def _cut(threshold: float) -> float:
    """Return our exclusive bound for an inclusive threshold on float32 values."""
    if threshold == math.inf:
        return math.nan
    nearest = np.float32(threshold)
    return float32_cut(float(nearest if float(nearest) > threshold else np.nextafter(nearest, np.float32(np.inf))))


def _goes_left(tree: Any, node: int, count: int) -> NDArray[np.bool_]:
    """For each of a feature's codes, whether this node sends it left."""
    codes = np.arange(count, dtype=np.uint32)
    words = tree._left_cat_bitset[node]
    if tree.split_kind[node] != _HASHED:
        return np.asarray((words[codes // 32] >> (codes % 32)) & 1, bool)
    # The hash is lowbias32, and the first word is its seed.
    mixed = codes ^ words[0]
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
    return np.asarray(mixed & 1, bool)
