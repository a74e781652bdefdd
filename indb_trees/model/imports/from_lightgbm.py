"""LightGBM's boosters. They send `x <= threshold` and the listed categories left."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from indb_trees.model.imports.builder import Builder, Split
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Combine, Model

_PLAIN = {"regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg"}
_LOGARITHMIC = {"poisson", "gamma", "tweedie"}
Node = dict[str, Any]


def from_lightgbm(fitted: Any, inputs: Sequence[str] | None) -> Model:
    booster = fitted.booster_ if hasattr(fitted, "get_params") else fitted
    dump, text = booster.dump_model(), booster.model_to_string(num_iteration=1)
    objective, *options = dump.get("objective", "custom").split()
    if objective not in {*_PLAIN, *_LOGARITHMIC, "binary", "multiclass"} or "sqrt" in options:
        raise ValueError(f"its objective {' '.join([objective, *options])} has no counterpart here.")
    if "is_linear=1" in text:
        raise ValueError("its leaves are linear models (linear_tree).")
    per_round, trees = dump["num_tree_per_iteration"], dump["tree_info"]
    factor = math.prod(float(option.partition(":")[2]) for option in options if option.startswith("sigmoid:"))
    factor *= per_round / len(trees) if dump["average_output"] else 1

    # It numbers the levels of a DataFrame's categories, and lists those in the order of their columns.
    listed, found = dump.get("pandas_categorical") or [], re.search(r"\[categorical_feature: ([\d,]+)\]", text)
    columns = sorted(map(int, found[1].split(","))) if found else []
    if listed and len(listed) != len(columns):
        raise ValueError("its categorical features are not exactly its DataFrame's unordered categories.")
    categories = dict(zip(columns, listed, strict=False))
    builder = Builder([re.sub(r"^Column_(\d+)$", r"x\1", name) for name in dump["feature_names"]], inputs)
    builder.kinds = {j: Kind.TEXT for j, own in categories.items() if own and isinstance(own[0], str)}
    for number, tree in enumerate(trees):
        output = number % per_round + (objective == "binary")
        builder.add(tree["tree_structure"], partial(_describe, categories, output, factor))
    count = {"binary": 2, "multiclass": per_round}.get(objective, 0)
    combine = Combine.EXP_SUM if objective in _LOGARITHMIC else Combine.SUM
    return builder.model("XGBoost", getattr(fitted, "classes_", range(count)), combine, [0.0] * (count or 1), per_round)


def _describe(
    categories: dict[int, list[object]], output: int, factor: float, node: Node
) -> tuple[Node, Split | None, list[Node]]:
    kind = "internal" if "split_feature" in node else "leaf"
    # Its own explanations weigh branches by their rows.
    rows = node.get(f"{kind}_count", 1)
    columns = {"size": rows, "cover": rows, "output": output, "value": factor * node[f"{kind}_value"]}
    if kind == "leaf":
        return columns, None, []
    feature, gain, children = node["split_feature"], node["split_gain"], [node["left_child"], node["right_child"]]
    if node["decision_type"] == "==":
        codes = map(int, str(node["threshold"]).split("||"))
        levels = [categories[feature][code] if feature in categories else code for code in codes]
        return columns, Split(feature, False, gain, levels=levels), children
    if node["missing_type"] == "Zero":
        raise ValueError("it reads 0 as a missing value (zero_as_missing).")
    # Without missing values in training, one counts as 0. A threshold of 1e300 stands for infinity.
    threshold = node["threshold"]
    goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    # Its threshold below zero, -1e-35, itself counts as zero.
    cut = threshold if -2e-35 < threshold < 0 else math.nextafter(threshold, math.inf)
    return columns, Split(feature, goes_left, gain, cut if threshold < 1e300 else math.nan), children
