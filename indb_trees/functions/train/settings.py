"""Turning a trainer's arguments into the `Settings` that it fits with."""

from __future__ import annotations

from indb_trees.errors import Error, suggestion
from indb_trees.functions.common.arguments import OBJECTIVE
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.losses import LOSS_FUNCTION, loss_rules
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Settings
from indb_trees.metrics.figures import LEAF_METRICS

_SIGNS = {"+": 1, "-": -1}


def settings_of(call: TrainerCall, source: Source) -> Settings:
    """Return a call's settings. One whose argument the trainer does not take keeps the default of `Settings`."""
    function = call.function
    objective = call.get(OBJECTIVE)
    return Settings(
        # Binning
        num_bins=call[arg.NUM_BINS],
        num_splits=call.get(arg.NUM_SPLITS),
        # Drawing rows and inputs
        seed=call[arg.SEED],
        row_sampling=call[arg.ROW_SAMPLING],
        tree_size=_with_minus_one_as_default(call, arg.TREE_SIZE),
        sample_fraction=call.get(arg.SAMPLE_FRACTION),
        column_sub_sampling=call.get(arg.COLUMN_SUB_SAMPLING, Settings.column_sub_sampling),
        mtry=call.get(arg.MTRY),
        mtry_seed=call.get(arg.MTRY_SEED),
        # Growing a tree
        max_depth=call[arg.MAX_DEPTH],
        min_node_size=call[arg.MIN_NODE_SIZE] + (1 if function.stops_at_min_node_size else 0),
        min_leaf_size=call[arg.MIN_LEAF_SIZE],
        variance=call.get(arg.VARIANCE, Settings.variance),
        split_measure=call.get(arg.SPLIT_MEASURE, Settings.split_measure),
        alpha=call.get(arg.ALPHA),
        max_branches=call.get(arg.MAX_BRANCHES, Settings.max_branches),
        num_surrogates=call.get(arg.NUM_SURROGATES, Settings.num_surrogates),
        missing_values=call.get(arg.MISSING_VALUES, Settings.missing_values),
        response_prob_dist_type=call.get(arg.RESPONSE_PROB_DIST_TYPE, Settings.response_prob_dist_type),
        assigns_rows=arg.FINAL_RESPONSE_TABLE in call,
        # Pruning. A wrapper's NumFolds is the wrapper's own, but pruning follows its Objective where it can.
        prune=call.get(arg.PRUNE, Settings.prune),
        num_folds=Settings.num_folds if function.wraps_trainer else call.get(arg.PRUNING_FOLDS, Settings.num_folds),
        objective=objective if objective in LEAF_METRICS else None,
        confidence=call.get(arg.CONFIDENCE, Settings.confidence),
        num_leaves=call.get(arg.NUM_LEAVES),
        # Forests
        num_trees=_with_minus_one_as_default(call, arg.NUM_TREES) or Settings.num_trees,
        out_of_bag=call.get(arg.OUT_OF_BAG, Settings.out_of_bag),
        # Boosting
        iter_num=call.get(arg.ITER_NUM, Settings.iter_num),
        early_stopping_rounds=call.get(arg.EARLY_STOPPING_ROUNDS),
        loss_function=call.get(LOSS_FUNCTION),
        quantile=call.get(arg.QUANTILE, Settings.quantile),
        shrinkage_factor=call.get(arg.SHRINKAGE_FACTOR, Settings.shrinkage_factor),
        regularization_lambda=call.get(arg.REGULARIZATION_LAMBDA, Settings.regularization_lambda),
        regularization_alpha=call.get(arg.REGULARIZATION_ALPHA, Settings.regularization_alpha),
        min_gain=call.get(arg.MIN_GAIN, Settings.min_gain),
        directions=_monotone_directions(call, source),
        base_score=call.get(arg.BASE_SCORE),
        output_accuracy=call.get(arg.OUTPUT_ACCURACY, Settings.output_accuracy),
        keeps_history=arg.HISTORY_TABLE in call or arg.META_INFORMATION_TABLE in call,
    )


def _with_minus_one_as_default(call: TrainerCall, key: Argument[int | None]) -> int | None:
    value = call.get(key)
    return call.default(key) if value == -1 else value


def _monotone_directions(call: TrainerCall, source: Source) -> tuple[int, ...]:
    """Return 1, -1 or 0 for each input, as Monotone says; or nothing without Monotone."""
    if arg.MONOTONE not in call:
        return ()
    if len(source.labels) > 2 or loss_rules(call).has_score_per_class:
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
