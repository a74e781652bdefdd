"""Turning a trainer's arguments into the `Settings` that it fits with."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from indb_trees.errors import Error, suggestion
from indb_trees.functions.common.arguments import OBJECTIVE
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.losses import LOSS_FUNCTION, named_loss
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.binned.prepare import BinningSettings
from indb_trees.learn.data.source import Source
from indb_trees.learn.trainers.settings import BoostingSettings, ForestSettings, PruningSettings, Settings
from indb_trees.learn.tree.bins import Cuts
from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.metrics.names import LEAF_METRICS
from indb_trees.model.header import Distribution

_SIGNS = {"+": 1, "-": -1}


def settings_of(call: TrainerCall, source: Source) -> Settings:
    """Return a call's settings. One whose argument the trainer does not take keeps the default of its class."""
    return Settings(
        tree=_tree_settings(call, source),
        pruning=_pruning_settings(call),
        forest=_forest_settings(call),
        boosting=_boosting_settings(call),
        seed=call[arg.SEED],
        may_sample=call[arg.ROW_SAMPLING] == "auto",
        sample_fraction=call.get(arg.SAMPLE_FRACTION),
        tree_size=_with_minus_one_as_default(call, arg.TREE_SIZE),
        distribution=Distribution(call.get(arg.RESPONSE_PROB_DIST_TYPE, Settings.distribution)),
        assigns_rows=arg.FINAL_RESPONSE_TABLE in call,
    )


def binning_settings(call: TrainerCall, cuts: Mapping[int, Cuts] | None, listed: Collection[int]) -> BinningSettings:
    """Return how a call's rows are binned, given any `cuts` of its SplitsTable and the `listed` categories."""
    family = call.function.family
    return BinningSettings(
        num_bins=call[arg.NUM_BINS],
        seed=call[arg.SEED],
        num_splits=call.get(arg.NUM_SPLITS),
        cuts=cuts,
        listed_categories=listed,
        may_sample=call[arg.ROW_SAMPLING] == "auto" and family != "DecisionTree",
        for_forest=family == "DecisionForest",
        with_ids=arg.FINAL_RESPONSE_TABLE in call,
    )


def _tree_settings(call: TrainerCall, source: Source) -> TreeSettings:
    return TreeSettings(
        max_depth=call[arg.MAX_DEPTH],
        min_node_size=call[arg.MIN_NODE_SIZE] + (1 if call.function.stops_at_min_node_size else 0),
        min_leaf_size=call[arg.MIN_LEAF_SIZE],
        min_variance=call.get(arg.VARIANCE, TreeSettings.min_variance),
        min_gain=call.get(arg.MIN_GAIN, TreeSettings.min_gain),
        split_measure=call.get(arg.SPLIT_MEASURE, TreeSettings.split_measure),
        alpha=call.get(arg.ALPHA),
        max_branches=call.get(arg.MAX_BRANCHES, TreeSettings.max_branches),
        num_surrogates=call.get(arg.NUM_SURROGATES, TreeSettings.num_surrogates),
        missing_values=call.get(arg.MISSING_VALUES, TreeSettings.missing_values),
        mtry=call.get(arg.MTRY),
        monotone_directions=_monotone_directions(call, source),
    )


def _pruning_settings(call: TrainerCall) -> PruningSettings:
    # A wrapper's NumFolds is the wrapper's own, but pruning follows its Objective where it can.
    num_folds = PruningSettings.num_folds
    if not call.function.wraps_trainer:
        num_folds = call.get(arg.PRUNING_FOLDS, num_folds)
    objective = call.get(OBJECTIVE)
    return PruningSettings(
        method=call.get(arg.PRUNE, PruningSettings.method),
        objective=objective if objective in LEAF_METRICS else None,
        confidence=call.get(arg.CONFIDENCE, PruningSettings.confidence),
        num_folds=num_folds,
        num_leaves=call.get(arg.NUM_LEAVES),
    )


def _forest_settings(call: TrainerCall) -> ForestSettings:
    return ForestSettings(
        num_trees=_with_minus_one_as_default(call, arg.NUM_TREES) or ForestSettings.num_trees,
        mtry_seed=call.get(arg.MTRY_SEED),
        out_of_bag=call.get(arg.OUT_OF_BAG, ForestSettings.out_of_bag),
    )


def _boosting_settings(call: TrainerCall) -> BoostingSettings:
    return BoostingSettings(
        iter_num=call.get(arg.ITER_NUM, BoostingSettings.iter_num),
        loss_function=call.get(LOSS_FUNCTION),
        quantile=call.get(arg.QUANTILE, BoostingSettings.quantile),
        shrinkage_factor=call.get(arg.SHRINKAGE_FACTOR, BoostingSettings.shrinkage_factor),
        regularization_lambda=call.get(arg.REGULARIZATION_LAMBDA, BoostingSettings.regularization_lambda),
        regularization_alpha=call.get(arg.REGULARIZATION_ALPHA, BoostingSettings.regularization_alpha),
        column_sub_sampling=call.get(arg.COLUMN_SUB_SAMPLING, BoostingSettings.column_sub_sampling),
        base_score=call.get(arg.BASE_SCORE),
        early_stopping_rounds=call.get(arg.EARLY_STOPPING_ROUNDS),
        output_accuracy=call.get(arg.OUTPUT_ACCURACY, BoostingSettings.output_accuracy),
        keeps_history=arg.HISTORY_TABLE in call or arg.META_INFORMATION_TABLE in call,
    )


def _with_minus_one_as_default(call: TrainerCall, key: Argument[int | None]) -> int | None:
    value = call.get(key)
    return call.default(key) if value == -1 else value


def _monotone_directions(call: TrainerCall, source: Source) -> tuple[int, ...]:
    """Return 1, -1 or 0 for each input, as Monotone says; or nothing without Monotone."""
    if arg.MONOTONE not in call:
        return ()
    if len(source.labels) > 2 or named_loss(call).has_score_per_class:
        raise call.error(arg.MONOTONE, "Monotone needs one score: regression, or two classes with 'binomial'.")
    names = [item.name for item in source.inputs]
    positions = {name.lower(): j for j, name in enumerate(names)} | {name: j for j, name in enumerate(names)}
    directions = [0] * len(names)
    for item in call.items(arg.MONOTONE):
        name, _, sign = (part.strip() for part in item.text.rpartition(":"))
        if sign not in _SIGNS:
            raise Error(f"Monotone takes items such as 'income:+' or 'debt:-', not '{item.text}'.", item.span)
        j = positions.get(name, positions.get(name.strip('"').lower()))
        if j is None:
            raise Error(f"{name} is not an input. {suggestion(name, names)}", item.span)
        if directions[j]:
            raise Error(f"{name} is listed twice.", item.span)
        if source.inputs[j].kind.is_categorical:
            raise Error(f"{name} is a category, which has no direction.", item.span)
        directions[j] = _SIGNS[sign]
    return tuple(directions)
