"""LightGBM's boosters. They send `x <= threshold` and the listed categories left."""

from __future__ import annotations

import math
import re
import sys
from functools import partial
from typing import Any

from indb_trees.model.header import Combine
from indb_trees.model.imports.builder import LibrarySplit, ModelBuilder, NodeColumns
from indb_trees.model.imports.lightgbm_categories import category_columns
from indb_trees.model.imports.translation import Categories, ImportedModel, ImportOptions

_USUAL_QUANTILE = 0.9
_PLAIN = {"regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg"}
_LOGARITHMIC = {"poisson", "gamma", "tweedie"}
_CLASSIFYING = {"binary", "multiclass"}
# Its dump writes this for infinity.
_INFINITE = 1e300
DumpedNode = dict[str, Any]


def from_lightgbm(fitted: Any, given: ImportOptions) -> ImportedModel:
    """Translate an estimator or a Booster."""
    import lightgbm

    is_estimator = isinstance(fitted, lightgbm.LGBMModel)
    if not is_estimator and not isinstance(fitted, lightgbm.Booster):
        raise ValueError("of LightGBM's objects, only an estimator or a Booster can.")
    if is_estimator and not fitted.__sklearn_is_fitted__():
        raise ValueError("it is not fitted.")
    booster = fitted.booster_ if is_estimator else fitted
    # Like `predict`, the dump stops at the best round.
    dump = booster.dump_model()
    objective, *options = dump.get("objective", "custom").split()
    _refuse_unsupported(fitted if is_estimator else None, objective, options)
    per_round = dump["num_tree_per_iteration"]
    trees = dump["tree_info"]
    if not trees:
        raise ValueError("it has no trees.")
    factor = math.prod(float(option.partition(":")[2]) for option in options if option.startswith("sigmoid:"))
    if dump["average_output"]:
        factor *= per_round / len(trees)

    names = given.feature_names(_stored_names(dump["feature_names"], given.columns), len(dump["feature_names"]))
    categories = category_columns(booster, dump, given)
    builder = ModelBuilder(names, categories)
    for number, tree in enumerate(trees):
        output = number % per_round + (objective == "binary")
        builder.add(tree["tree_structure"], partial(_describe, categories, output, factor))
    count = {"binary": 2, "multiclass": per_round}.get(objective, 0)
    combine = Combine.EXP_SUM if objective in _LOGARITHMIC else Combine.SUM
    classes = getattr(fitted, "classes_", range(count))
    quantile = {"quantile": booster.params.get("alpha", _USUAL_QUANTILE), "regression_l1": 0.5}.get(objective)
    model = builder.model("XGBoost", classes, combine, [0.0] * (count or 1), per_round, quantile)
    return ImportedModel(model, categories, getattr(fitted, "predict_proba", fitted.predict))


def from_lightgbm_file(content: bytes, given: ImportOptions) -> ImportedModel:
    """Translate a saved text file."""
    import lightgbm

    text = content.decode().replace("\r\n", "\n")
    # LightGBM would not miss the last trees, nor the categories on the last line.
    if "\nend of trees" not in text or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise ValueError("it is cut short.")
    # Given their sizes it reads the trees in threads, where a damaged one ends the whole process.
    text = re.sub(r"\ntree_sizes=.*", "", text, count=1)
    return from_lightgbm(lightgbm.Booster(model_str=text), given)


def _refuse_unsupported(estimator: Any, objective: str, options: list[str]) -> None:
    if objective not in _PLAIN | _LOGARITHMIC | _CLASSIFYING or "sqrt" in options:
        raise ValueError(f"its objective {' '.join([objective, *options])} has no counterpart here.")
    if estimator is None:
        return
    if hasattr(estimator, "predict_proba") != (objective in _CLASSIFYING):
        raise ValueError(f"its objective {objective} is for another kind of estimator. Import its booster_ instead.")
    if objective in _CLASSIFYING and estimator.get_params().get("pred_early_stop"):
        raise ValueError("it leaves out trees once it is sure of a row (pred_early_stop).")


def _stored_names(names: list[str], sample_columns: list[str] | None) -> list[str]:
    """Return the features' real names, if any. LightGBM makes up names for an array, and writes a blank as `_`."""
    if names == [f"Column_{j}" for j in range(len(names))]:
        return []
    if sample_columns and [name.replace(" ", "_") for name in sample_columns] == names:
        return sample_columns
    return names


def _describe(
    categories: Categories, output: int, factor: float, node: DumpedNode
) -> tuple[NodeColumns, LibrarySplit | None, list[DumpedNode]]:
    """Describe a node for `ModelBuilder.add`."""
    if "leaf_const" in node:
        raise ValueError("its leaves are linear models (linear_tree).")
    kind = "internal" if "split_feature" in node else "leaf"
    # Its own explanations weigh branches by their rows.
    rows = node.get(f"{kind}_count", 1)
    columns = {"size": rows, "cover": rows, "output": output, "value": factor * node[f"{kind}_value"]}
    if kind == "leaf":
        return columns, None, []
    feature = node["split_feature"]
    gain = node["split_gain"]
    children = [node["left_child"], node["right_child"]]
    threshold = node["threshold"]
    if node["decision_type"] == "==":
        codes = [int(code) for code in str(threshold).split("||")]
        if feature in categories:
            # Trees from before training went on may name codes that no category has any longer.
            codes = [code for code in codes if code < len(categories[feature])]
        return columns, LibrarySplit(feature, False, gain, codes=codes), children
    if node["missing_type"] == "Zero":
        raise ValueError("it reads 0 as a missing value (zero_as_missing).")
    # Without missing values in training, one counts as 0.
    nan_goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    if feature not in categories:
        return columns, LibrarySplit(feature, nan_goes_left, gain, _cut(threshold)), children
    # It cuts an ordered category by its codes. An unseen one goes with NaN, so the rule lists the other side.
    codes = [code for code in range(len(categories[feature])) if (code <= threshold) != nan_goes_left]
    return columns, LibrarySplit(feature, False, gain, codes=codes), children[::-1] if nan_goes_left else children


def _cut(threshold: float) -> float:
    """Return our exclusive bound for an inclusive threshold."""
    if threshold >= _INFINITE:
        return math.nan
    if threshold <= -_INFINITE:
        return -sys.float_info.max
    # Its threshold below zero, -1e-35, itself counts as zero.
    return threshold if -2e-35 < threshold < 0 else math.nextafter(threshold, math.inf)
