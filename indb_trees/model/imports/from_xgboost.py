"""XGBoost's boosters. They round to float32, and send `x < threshold` left and the listed categories right."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from indb_trees.model.imports.builder import Builder, Split, float32_cut
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Combine, Model

_PLAIN = {"reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"}
_PLAIN |= {"rank:pairwise", "rank:ndcg", "rank:map"}
_LOGARITHMIC = {"count:poisson", "reg:gamma", "reg:tweedie"}


def from_xgboost(fitted: Any, inputs: Sequence[str] | None) -> Model:
    booster, rounds = fitted, None
    if hasattr(fitted, "get_booster"):
        # Its `predict` stops at the best round, where a Booster's does not.
        booster, rounds = fitted.get_booster(), getattr(fitted, "best_iteration", -2) + 1
        if fitted.missing is not None and not math.isnan(fitted.missing):
            raise ValueError(f"it reads {fitted.missing} as a missing value.")
    learner = json.loads(booster.save_raw("json"))["learner"]
    sizes, objective, method = learner["learner_model_param"], learner["objective"]["name"], learner["gradient_booster"]
    if method["name"] == "gblinear" or int(sizes["num_target"]) > 1:
        raise ValueError("it is linear." if method["name"] == "gblinear" else "it has several outputs.")
    forest = method.get("gbtree", method)["model"]
    base, count = np.array(json.loads(sizes["base_score"]), np.float32).astype(float).ravel(), int(sizes["num_class"])
    if objective == "binary:logistic":
        base, count = np.array([0, math.log(base[0] / (1 - base[0]))]), 2
    elif objective not in {*_PLAIN, *_LOGARITHMIC, "multi:softprob", "multi:softmax"}:
        raise ValueError(f"its objective {objective} has no counterpart here.")

    builder = Builder(learner["feature_names"] or [f"x{j}" for j in range(int(sizes["num_feature"]))], inputs)
    categories = [_categories(own) for own in forest.get("cats", {}).get("enc", [])]
    builder.kinds = {j: Kind.TEXT for j, own in enumerate(categories) if own and isinstance(own[0], str)}
    ends = forest["iteration_indptr"]
    for number, tree in enumerate(forest["trees"][: ends[rounds if rounds and rounds > 0 else -1]]):
        if int(tree["tree_param"]["size_leaf_vector"]) > 1:
            raise ValueError("its leaves hold vectors (multi_output_tree).")
        output = forest["tree_info"][number] + (objective == "binary:logistic")
        builder.add(0, partial(_describe, tree, categories, output, method.get("weight_drop", {number: 1})[number]))
    return builder.model(
        "XGBoost",
        getattr(fitted, "classes_", range(count)),
        Combine.EXP_SUM if objective in _LOGARITHMIC else Combine.SUM,
        np.broadcast_to(np.log(base) if objective in _LOGARITHMIC else base, count or 1).tolist(),
        ends[1],
    )


def _categories(encoded: dict[str, Any]) -> list[object]:
    if "offsets" not in encoded:
        return list(encoded["values"])
    if min(encoded["values"], default=0) < 0:
        raise ValueError("XGBoost stores only a part of any category that is not ASCII.")
    return [bytes(encoded["values"][start:end]).decode() for start, end in pairwise(encoded["offsets"])]


def _describe(
    tree: dict[str, Any], categories: list[list[object]], output: int, factor: float, node: int
) -> tuple[dict[str, Any], Split | None, list[int]]:
    children, condition = [tree["left_children"][node], tree["right_children"][node]], tree["split_conditions"][node]
    is_leaf, feature = children[0] < 0, tree["split_indices"][node]
    columns = {"cover": tree["sum_hessian"][node], "output": output, "value": factor * condition if is_leaf else 0}
    if is_leaf:
        return columns, None, []
    goes_left, gain = bool(tree["default_left"][node]), tree["loss_changes"][node]
    if not tree["split_type"][node]:
        return columns, Split(feature, goes_left, gain, float32_cut(condition)), children
    at = tree["categories_nodes"].index(node)
    codes = tree["categories"][tree["categories_segments"][at] :][: tree["categories_sizes"][at]]
    names = categories[feature] if categories else []
    return (
        columns,
        Split(feature, not goes_left, gain, levels=[names[code] if names else code for code in codes]),
        children[::-1],
    )
