"""From a trainer's arguments to its settings, and the checks that involve more than one argument or the data."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error, suggestion
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.spec import Trainer
from indb_trees.learn.data.keyvalue import MAX_PIVOTED
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Settings
from indb_trees.learn.trainers.nodes import MAX_NODES
from indb_trees.learn.tree.bins import Levels
from indb_trees.learn.tree.worth import TESTS
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics.figures import CLASS_METRICS, LEAF_METRICS, VALUE_METRICS

Call = BoundCall[Trainer]


def settings_of(call: Call, source: Source | None = None) -> Settings:
    """Each setting is the argument of the same name."""
    values = {re.sub(r"(?<!^)(?=[A-Z])", "_", item.name).lower(): call[item.name] for item in call.function.arguments}
    for name in ("num_trees", "tree_size"):
        values[name] = call.default(name.title().replace("_", "")) if values.get(name) == -1 else values.get(name)
    values["min_node_size"] += call.function.stops_at_min_node_size
    values["keeps_history"] = bool({"HistoryTable", "MetaInformationTable"} & set(call.outputs))
    values["assigns_rows"] = "FinalResponseTable" in call.outputs
    if call.function.wraps_trainer:
        values["num_folds"] = None
    # Pruning follows AutoTune's objective where it can.
    if values.get("objective") not in LEAF_METRICS:
        values["objective"] = None
    settings = Settings(**{f.name: values[f.name] for f in fields(Settings) if values.get(f.name) is not None})
    return replace(settings, directions=_directions(call, source)) if source and "Monotone" in call else settings


def check_arguments(call: Call, roles: Collection[str]) -> None:
    """`roles` are those of the call's ON clauses."""
    if "SplitsTable" in roles:
        call.refuse("NumSplits", "NumBins", reason="cannot be used with a SplitsTable, which gives the cuts")
        if "IntermediateSplitsTable" in call.outputs:
            raise Error("A SplitsTable excludes IntermediateSplitsTable.", call.outputs["IntermediateSplitsTable"][1])
    elif "IntermediateSplitsTable" not in call.outputs:
        call.refuse("SplitsValueColumn", reason="needs a SplitsTable or an IntermediateSplitsTable")
    if "NumSplits" in call:
        call.refuse("NumBins", reason="cannot be used with NumSplits")
        if call["NumSplits"] < 2 and call["ApproxSplits"] is not False:
            raise call.error("NumSplits", "NumSplits must be at least 2, unless ApproxSplits is false.")
    if "FinalResponseTable" in call.outputs:
        call.require("IDColumn", reason="for a FinalResponseTable")
    if "ValidationTable" in roles:
        call.refuse("ValidationFraction", reason="cannot be used with a ValidationTable")
    for first, second in (("TreeSize", "SampleFraction"), ("Mtry", "ColumnSubSampling")):
        if first in call:
            call.refuse(second, reason=f"cannot be used with {first}")
    if call["LossFunction"] != "quantile":
        call.refuse("Quantile", reason="needs LossFunction('quantile')")
    if call["SplitMeasure"] not in TESTS:
        call.refuse("Alpha", reason="is for the tests: SplitMeasure chaid, chisquare or ftest")
    if call["NumSurrogates"] and call["MissingValues"] == "branch":
        raise call.error("NumSurrogates", "Surrogates would have nothing to do under MissingValues('branch').")
    _check_pruning(call, "ValidationTable" in roles or "ValidationFraction" in call)


def _check_pruning(call: Call, has_validation: bool) -> None:
    if call["Prune"] != "c45":
        call.refuse("Confidence", reason="needs Prune('c45')")
    if call["Prune"] in (None, "none"):
        call.refuse("NumLeaves", reason="needs Prune")
        if "PruningTable" in call.outputs:
            raise Error("A PruningTable needs Prune.", call.outputs["PruningTable"][1])
    is_judged = call["Prune"] in ("costcomplexity", "reducederror") and "NumLeaves" not in call
    if not is_judged and call.function.name != "AutoTune":
        call.refuse("Objective", reason="is for Prune('costcomplexity') or Prune('reducederror'), without NumLeaves")
    if not call.function.wraps_trainer and (call["Prune"] != "costcomplexity" or has_validation or "NumLeaves" in call):
        call.refuse("NumFolds", reason="is for Prune('costcomplexity') without validation rows or NumLeaves")


def check_source(db: Database, call: Call, source: Source) -> None:
    if (call["Mtry"] or 0) > len(source.inputs):
        raise call.error("Mtry", f"Mtry is {call['Mtry']}, but there are only {len(source.inputs)} inputs.")
    if "BaseScore" in call and source.labels and not 0 < call["BaseScore"] < 1:
        raise call.error("BaseScore", f"To classify, BaseScore must lie between 0 and 1, not at {call['BaseScore']}.")
    if call["LossFunction"] == "binomial" and len(source.labels) > 2:
        raise call.error(
            "LossFunction",
            f"'binomial' needs two classes, but the response has {len(source.labels)}. Use 'softmax'.",
        )
    if (
        len(source.labels) > 2
        and call.function.family == "XGBoost"
        and (trees := call["IterNum"] * len(source.labels)) * 3 > MAX_NODES
    ):
        raise call.error(
            "IterNum", f"A tree for each class and round makes {trees:,}, and the limit is {MAX_NODES:,} nodes."
        )
    measure = call["SplitMeasure"]
    if source.labels and measure in TESTS and (source.is_weighted or "ClassWeights" in call):
        raise call.error(
            "SplitMeasure", f"SplitMeasure('{measure}') tests counts, so it takes no WeightColumn or ClassWeights."
        )
    if not source.labels:
        call.refuse("ClassWeights", "TargetEvent", reason="is for classification")
        if call["Prune"] == "c45":
            raise call.error("Prune", "Prune('c45') is for classification.")
    if call.function.family == "XGBoost" and len(source.labels) > db.dialect.most_columns:
        limit = f"{db.dialect.most_columns} classes"
        raise call.error("ResponseColumn", f"On {db.dialect.title}, {call.function.name} takes at most {limit}.")
    if call["NumSurrogates"] and source.cells:
        raise call.error("NumSurrogates", f"Surrogates take dense input, or up to {MAX_PIVOTED} attributes.")
    if call["LossFunction"] == "poisson" and call["BaseScore"] is not None and call["BaseScore"] <= 0:
        raise call.error("BaseScore", "For 'poisson', BaseScore must be above 0.")
    check_objective(call, source.labels)
    check_counts(db, call, source)


def check_counts(db: Database, call: Call, source: Source) -> None:
    """Check that Poisson's loss can take the response of training or validation rows."""
    if call["LossFunction"] == "poisson" and (least := db.row(f"SELECT min(y) FROM {source.rows}")[0]) < 0:
        raise call.error("LossFunction", f"'poisson' needs a response of at least 0, but it holds {least:g}.")


def check_levels(call: Call, data: Binned) -> None:
    limit = call["MaxNumCategoricalValues"]
    for item, scale in zip(data.source.inputs, data.scales, strict=True):
        if limit and isinstance(scale, Levels) and scale.distinct > limit:
            message = f"The input {item.name} has {scale.distinct} levels, but MaxNumCategoricalValues is {limit}."
            raise call.error("MaxNumCategoricalValues", message)


def check_objective(call: BoundCall[Any], labels: Sequence[str]) -> None:
    """Check that an Objective suits the response."""
    metrics = CLASS_METRICS if labels else VALUE_METRICS
    if (metric := call["Objective"]) not in (None, *metrics):
        kind = "classification" if labels else "regression"
        options = metrics if call.function.name != "DecisionTree" else [own for own in metrics if own in LEAF_METRICS]
        raise call.error("Objective", f"The objective {metric} is not for {kind}. Choose from: {', '.join(options)}.")


def _directions(call: Call, source: Source) -> tuple[int, ...]:
    if len(source.labels) > 2 or call["LossFunction"] == "softmax":
        raise call.error("Monotone", "Monotone needs one score: regression, or two classes with 'binomial'.")
    names, directions = [item.name for item in source.inputs], [0] * len(source.inputs)
    numbers = {name.lower(): j for j, name in enumerate(names)} | {name: j for j, name in enumerate(names)}
    for item in call.given["Monotone"].items:
        name, _, sign = (part.strip() for part in item.text.rpartition(":"))
        if sign not in ("+", "-"):
            raise Error(f"Monotone takes items such as 'income:+' or 'debt:-', not '{item.text}'.", item.span)
        if (j := numbers.get(name, numbers.get(name.strip('"').lower()))) is None:
            raise Error(f"{name} is not an input. {suggestion(name, names)}", item.span)
        if source.inputs[j].kind.is_categorical or directions[j]:
            raise Error(
                f"{name} is {'listed twice' if directions[j] else 'a category, which has no direction'}.", item.span
            )
        directions[j] = 1 if sign == "+" else -1
    return tuple(directions)
