"""What XGBoost, LightGBM, scikit-learn and SAS call our arguments, and the advice for a name that is not ours."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from indb_trees.functions.framework.spec import Named, find

# Our names for one idea, and those of others. A function is offered the first of ours that it has.
_SYNONYMS = {
    "NumTrees IterNum": """n_estimators num_boost_round num_round num_rounds nrounds num_iteration num_iterations n_iter
        num_tree n_trees max_iter iteration_range ntree_limit trees rounds iterations""",
    "ShrinkageFactor": "eta learning_rate shrinkage_rate shrinkage",
    "MaxDepth": "depth",
    "NumLeaves MaxDepth": "max_leaves max_leaf max_leaf_nodes num_leaf leaves",
    "MinLeafSize": """min_samples_leaf min_child_samples min_data_in_leaf min_data_per_leaf min_data leaf_size
        min_child_weight min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian
        min_weight_fraction_leaf""",
    "MinNodeSize": "min_samples_split",
    "MinGain": "gamma min_split_loss min_split_gain min_gain_to_split min_impurity_decrease",
    "RegularizationLambda": "reg_lambda lambda lambda_l2 l2_regularization ridge",
    "RegularizationAlpha": "reg_alpha alpha lambda_l1 l1_regularization lasso",
    "SampleFraction": "subsample bagging_fraction bagging sub_row max_samples sampling_rate in_bag_fraction bootstrap",
    "ColumnSubSampling Mtry": "colsample_bytree feature_fraction sub_feature",
    "Mtry": "max_features colsample_bynode colsample_bylevel feature_fraction_bynode sub_feature_bynode vars_to_try",
    "NumBins NumSplits": "max_bin max_bins num_bin",
    "Seed": "random_state random_seed bagging_seed bagging_fraction_seed data_random_seed data_seed",
    "MtrySeed Seed": "feature_fraction_seed",
    "LossFunction SplitMeasure": "objective objective_type application app loss distribution criterion grow",
    "Quantile": "quantile_alpha",
    "BaseScore": "init boost_from_average",
    "Monotone": "monotone_constraints monotone_constraint monotonic_cst monotonic mc",
    "EarlyStoppingRounds": "early_stopping early_stopping_round n_iter_no_change early_stop stagnation",
    "ValidationTable": "eval_set evals valid_sets valid valid_data X_val rolevar",
    "ValidationFraction": "fraction validate partition test_size",
    "ClassWeights": "class_weight scale_pos_weight is_unbalance unbalance unbalanced_sets",
    "WeightColumn": "sample_weight weight freq",
    "ResponseColumn": "y label label_column target",
    "InputColumns": "X features feature_name feature_names input",
    "CategoricalInputs": """categorical_feature categorical_features categorical_column cat_feature cat_column
        enable_categorical feature_types class""",
    "IDColumn": "id",
    "MissingValues": "assign_missing",
    "NumSurrogates": "n_surrogates",
    "OutOfBag": "oob_score",
    "Prune": "ccp_alpha",
    "OutputTable": "out_model save_state output_model model_out model_output",
    "Model": "in_model input_model model_in model_input",
    "Accumulate": "copy_vars",
    "OutputProb": "predict_proba",
    "Function": "estimator",
    "NumFolds": "cv n_splits nfold k_fold cross_validation",
    "Objective": "scoring eval_metric metric metrics",
    "MaxEvals": "n_iter n_trials sample_size",
    "MaxTime": "timeout",
    "TuneRanges": "param_grid param_distributions tuning_parameters",
    "TargetEvent": "pos_label event",
}
# Names that look like one of ours, but mean something that has no argument here.
_WITHOUT_COUNTERPART = "interaction_cst objective_seed pre_partition pred_early_stop subsample_freq"
# How alike two names must be for one to be a slip for the other.
_LEAST_LIKENESS = 0.8


def advice_on_argument(name: str, arguments: Sequence[Named], tables: Sequence[Named] = ()) -> str:
    """Write a sentence that offers the argument or table that `name` most likely means, or else lists the arguments."""
    useful = [item for item in arguments if not item.help.startswith("No effect")]
    offers = _offers([*useful, *tables])
    nearest = get_close_matches(_key(name), offers, n=1, cutoff=_LEAST_LIKENESS)
    if nearest and offers[nearest[0]]:
        return f"Did you mean {offers[nearest[0]]}?"
    if not useful:
        return "There are none."
    return f"Choose from: {', '.join(item.name for item in useful)}."


def _offers(declared: list[Named]) -> dict[str, str | None]:
    """Return, for each name that we know, which of `declared` to offer in its place, or None."""
    offers: dict[str, str | None] = dict.fromkeys(map(_key, _WITHOUT_COUNTERPART.split()))
    for ours, theirs in _SYNONYMS.items():
        counterparts = [find(name, declared) for name in ours.split()]
        offered = next((item.name for item in counterparts if item), None)
        for name in (*ours.split(), *theirs.split()):
            offers[_key(name)] = offered or offers.get(_key(name))
    for item in declared:
        for name in (item.name, *item.aliases):
            offers[_key(name)] = name
    return offers


def _key(name: str) -> str:
    return name.replace("_", "").lower()
