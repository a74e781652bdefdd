"""XGBoost's boosters. They round to float32, and send `x < threshold` left and the listed categories right."""

from __future__ import annotations

import json
import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax

from indb_trees.model.header import Combine
from indb_trees.model.imports.builder import LibrarySplit, ModelBuilder, NodeColumns, float32_cut
from indb_trees.model.imports.translation import ASK_FOR_FRAME, Categories, ImportedModel, ImportOptions
from indb_trees.model.imports.xgboost_zeros import check_zeros

_PLAIN = {"reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"}
_PLAIN |= {"reg:expectileerror", "rank:pairwise", "rank:ndcg", "rank:map"}
_LOGARITHMIC = {"count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"}
_CLASSIFYING = {"binary:logistic", "multi:softprob", "multi:softmax"}
Json = dict[str, Any]


def from_xgboost(fitted: Any, given: ImportOptions) -> ImportedModel:
    """Translate an estimator or a Booster."""
    import xgboost

    if isinstance(fitted, xgboost.Booster):
        return _translated(fitted, None, given)
    if not isinstance(fitted, xgboost.XGBModel):
        raise ValueError("of XGBoost's objects, only an estimator or a Booster can.")
    if not fitted.__sklearn_is_fitted__():
        raise ValueError("it is not fitted.")
    classifies = hasattr(fitted, "predict_proba")
    estimator = {"_estimator_type": "classifier" if classifies else "regressor", "missing": fitted.missing}
    translated = _translated(fitted.get_booster(), estimator | {"classes_": getattr(fitted, "classes_", None)}, given)
    predict = partial(getattr(fitted, "predict_proba", fitted.predict), validate_features=False)
    return ImportedModel(translated.model, translated.categories, predict)


def from_xgboost_file(content: bytes, given: ImportOptions) -> ImportedModel:
    """Translate a saved file, which scores as the estimator or the Booster that saved it."""
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    return _translated(booster, json.loads(booster.attr("scikit_learn") or "null"), given)


def _translated(booster: Any, estimator: Json | None, given: ImportOptions) -> ImportedModel:
    """Translate a Booster. `estimator` is what an estimator saves about itself, or None for a plain Booster."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective = learner["objective"]["name"]
    method = learner["gradient_booster"]
    _refuse_unsupported(learner, estimator)
    # Release 3.3 merged DART into the plain booster, and moved its weights.
    forest = method.get("gbtree", method)["model"]
    weights = forest.get("weight_drop") or method.get("weight_drop") or [1] * len(forest["trees"])
    ends = forest["iteration_indptr"]
    best = booster.attr("best_iteration")
    # An estimator's `predict` stops at the best round, where a Booster's does not.
    rounds = len(ends) - 1 if estimator is None or best is None else int(best) + 1
    trees = forest["trees"][: ends[rounds]]
    if not trees:
        raise ValueError("it has no trees.")
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise ValueError("its leaves hold vectors (multi_output_tree).")

    names = given.feature_names(learner["feature_names"], int(learner["learner_model_param"]["num_feature"]))
    categories = _categories(learner, forest.get("cats", {}).get("enc", []), trees, given)
    check_zeros(learner["feature_types"], trees, given.sample)
    builder = ModelBuilder(names, categories)
    for tree, output, weight in zip(trees, forest["tree_info"], weights, strict=False):
        builder.add(0, partial(_describe, tree, categories, output + (objective == "binary:logistic"), weight))
    base = _base_score(learner)
    classes = (estimator or {}).get("classes_")
    if classes is None:
        classes = range(len(base)) if objective in _CLASSIFYING else []
    combine = Combine.EXP_SUM if objective in _LOGARITHMIC else Combine.SUM

    def predict(rows: Any) -> Any:
        run = partial(booster.inplace_predict, rows, iteration_range=(0, rounds), validate_features=False)
        return softmax(run(predict_type="margin"), axis=1) if objective == "multi:softmax" else run()

    model = builder.model("XGBoost", classes, combine, base, ends[1], _quantile(learner["objective"]))
    return ImportedModel(model, categories, predict)


def _quantile(objective: Json) -> float | None:
    if objective["name"] == "reg:quantileerror":
        return round(float(objective["quantile_loss_param"]["quantile_alpha"].strip("[]()")), 7)
    return 0.5 if objective["name"] == "reg:absoluteerror" else None


def _refuse_unsupported(learner: Json, estimator: Json | None) -> None:
    objective = learner["objective"]["name"]
    if learner["gradient_booster"]["name"] == "gblinear":
        raise ValueError("it is linear.")
    if int(learner["learner_model_param"]["num_target"]) > 1:
        raise ValueError("it has several outputs.")
    if objective not in _PLAIN | _LOGARITHMIC | _CLASSIFYING:
        raise ValueError(f"its objective {objective} has no counterpart here.")
    if estimator is None:
        return
    if estimator.get("missing") is not None and not math.isnan(estimator["missing"]):
        raise ValueError(f"it reads {estimator['missing']} as a missing value.")
    kind = estimator.get("_estimator_type")
    if kind and (kind == "classifier") != (objective in _CLASSIFYING):
        raise ValueError(f"it is a {kind} with the objective {objective}. Import its get_booster() instead.")


def _base_score(learner: Json) -> list[float]:
    """Each output's starting score. XGBoost stores it as a prediction, except for many classes."""
    sizes = learner["learner_model_param"]
    objective = learner["objective"]["name"]
    base = np.array(json.loads(sizes["base_score"]), np.float32).astype(float).ravel()
    if objective == "binary:logistic":
        return [0, math.log(base[0] / (1 - base[0]))]
    if objective in _LOGARITHMIC:
        return [math.log(base[0])]
    return list(np.broadcast_to(base, int(sizes["num_class"]) or 1))


def _categories(learner: Json, stored: list[Json], trees: list[Json], given: ImportOptions) -> Categories:
    """The values of the categories that the trees split, from the model or else from the sample."""
    categories: Categories = {}
    for feature in sorted({tree["split_indices"][node] for tree in trees for node in tree["categories_nodes"]}):
        encoded = stored[feature] if stored else {"values": []}
        stored_values = _stored_values(encoded)
        sample_values = [] if stored_values else (given.categories or {}).get(feature, [])
        if stored_values:
            categories[feature] = stored_values
        elif sample_values:
            _check_sample_categories(sample_values, encoded)
            categories[feature] = sample_values
        elif encoded["values"]:
            raise ValueError(f"some releases of XGBoost garble categories that are not ASCII. {ASK_FOR_FRAME}")
        elif learner["feature_names"] and given.sample is None:
            # Without names it was trained on an array, which holds the codes themselves.
            name = learner["feature_names"][feature]
            raise ValueError(f"it does not store the values of the categories of {name}. {ASK_FOR_FRAME}")
    return categories


def _stored_values(encoded: Json) -> list[object]:
    """Return the values of a feature's categories, or none if the model has none that can be trusted."""
    values = encoded["values"]
    if "offsets" not in encoded:
        return list(values)
    if not all(0 <= byte < 128 for byte in values):
        return []
    return [bytes(values[start:end]).decode() for start, end in pairwise(encoded["offsets"])]


def _check_sample_categories(values: list[object], encoded: Json) -> None:
    """Refuse a sample of other categories. Even garbled ones keep their number, and the start of their joined text."""
    start = bytes(byte % 256 for byte in encoded["values"])
    joined = "".join(map(str, values)).encode()
    if start and (len(values) != len(encoded["offsets"]) - 1 or not joined.startswith(start)):
        raise ValueError("the categories of `sample` are not those that it was trained on, in the same order.")


def _describe(
    tree: Json, categories: Categories, output: int, weight: float, node: int
) -> tuple[NodeColumns, LibrarySplit | None, list[int]]:
    """Describe a node for `ModelBuilder.add`."""
    children = [tree["left_children"][node], tree["right_children"][node]]
    is_leaf = children[0] < 0
    # A leaf keeps its value where a split keeps its threshold.
    condition = tree["split_conditions"][node]
    feature = tree["split_indices"][node]
    columns = {"cover": tree["sum_hessian"][node], "output": output, "value": weight * condition if is_leaf else 0}
    if is_leaf:
        return columns, None, []
    nan_goes_left = bool(tree["default_left"][node])
    gain = tree["loss_changes"][node]
    if not tree["split_type"][node]:
        return columns, LibrarySplit(feature, nan_goes_left, gain, float32_cut(condition)), children
    at = tree["categories_nodes"].index(node)
    start = tree["categories_segments"][at]
    codes = tree["categories"][start : start + tree["categories_sizes"][at]]
    if feature in categories and max(codes, default=0) >= len(categories[feature]):
        raise ValueError("`sample` has fewer categories than it was trained on.")
    return columns, LibrarySplit(feature, not nan_goes_left, gain, codes=codes), children[::-1]
