"""The declarations of the trainers: the four families, and their other generations' forms."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.common.arguments import CLASS_WEIGHTS, NUM_BOOSTED_TREES
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE
from indb_trees.functions.framework.spec import flag, merged, optional
from indb_trees.functions.framework.values import COLUMN, Choice, Flag, RealNumber, WholeNumber
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.losses import LOSS_FUNCTION
from indb_trees.functions.train.trainer import Trainer
from indb_trees.functions.train.training import Training
from indb_trees.learn.trainers.boosting.adaboost import adaboost
from indb_trees.learn.trainers.boosting.xgboost import xgboost
from indb_trees.learn.trainers.decision_tree import decision_tree
from indb_trees.learn.trainers.forest import decision_forest

_INPUTS = (
    arg.INPUT_TABLE,
    arg.ATTRIBUTE_TABLE,
    arg.RESPONSE_TABLE,
    arg.CATEGORICAL_ATTRIBUTE_TABLE,
    arg.VALIDATION_TABLE,
)
_EVERY_TRAINER = (
    arg.RESPONSE_COLUMN,
    *arg.INPUT_LISTS,
    arg.ID_COLUMN,
    arg.ATTRIBUTE_NAME_COLUMNS,
    arg.ATTRIBUTE_VALUE_COLUMN,
    arg.ABSENT_VALUE,
    arg.WEIGHT_COLUMN,
    arg.WEIGHTED,
    arg.MODEL_TYPE,
    arg.NUM_BINS,
    arg.MIN_NODE_SIZE,
    arg.MIN_LEAF_SIZE,
    arg.ROW_SAMPLING,
    arg.SEED,
    arg.RETURN_MODEL,
    replace(DROP_OUTPUT_TABLE, help="Replace existing output tables, once the new model is ready."),
    optional("OutputProb OutputResponseProbDist", Flag(), "No effect: class distributions are always stored."),
    optional("CategoricalEncoding", Choice("graycode", "hashing"), "No effect: categories need no encoding."),
    arg.SEQUENCE_INPUT_BY,
    arg.VALIDATION_FRACTION,
    CLASS_WEIGHTS,
)
_CUTS = (arg.NUM_SPLITS, arg.APPROX_SPLITS)
_BRANCHING = (arg.SPLIT_MEASURE, arg.ALPHA, arg.MAX_BRANCHES, arg.NUM_SURROGATES, arg.MISSING_VALUES)

DECISION_TREE = Trainer(
    "DecisionTree",
    "Grows one tree on every row, and prunes it if asked.",
    ("Single_Tree_Drive",),
    inputs=(*_INPUTS, arg.SPLITS_TABLE),
    outputs=(arg.OUTPUT_TABLE, arg.FINAL_RESPONSE_TABLE, arg.INTERMEDIATE_SPLITS_TABLE, arg.PRUNING_TABLE),
    arguments=(
        *_EVERY_TRAINER,
        *_CUTS,
        replace(arg.MAX_DEPTH, values=WholeNumber(1, 60)),
        *_BRANCHING,
        arg.SPLITS_VALUE_COLUMN,
        arg.RESPONSE_PROB_DIST_TYPE,
        arg.PRUNE,
        arg.PRUNING_FOLDS,
        arg.CONFIDENCE,
        arg.NUM_LEAVES,
        arg.PRUNING_OBJECTIVE,
    ),
    runner=Training,
    family="DecisionTree",
    fit=decision_tree,
)
DECISION_FOREST = Trainer(
    "DecisionForest",
    "Grows trees on bootstrap samples and averages them.",
    inputs=_INPUTS,
    outputs=(arg.OUTPUT_TABLE, arg.OUTPUT_MESSAGE_TABLE),
    arguments=(
        *_EVERY_TRAINER,
        replace(arg.MAX_DEPTH, default=12),
        arg.NUM_TREES,
        arg.TREE_SIZE,
        replace(arg.SAMPLE_FRACTION, aliases=("InBagFraction",), help="TreeSize as a share of the rows."),
        replace(
            arg.MTRY,
            values=WholeNumber(1, minus_one="all"),
            help="Inputs tried at each split; otherwise sqrt(p) to classify and p/3 to regress.",
        ),
        arg.MTRY_SEED,
        arg.VARIANCE,
        *_BRANCHING,
        arg.MAX_NUM_CATEGORICAL_VALUES,
        arg.OUT_OF_BAG,
        arg.DISPLAY_NUM_PROCESSED_ROWS,
        arg.DROP_MONITOR_TABLE,
    ),
    runner=Training,
    family="DecisionForest",
    fit=decision_forest,
    regresses_numbers=True,
)
ADABOOST = Trainer(
    "AdaBoost",
    "Grows small trees, each on the rows that the earlier ones got wrong: SAMME, or AdaBoost.R2 for regression.",
    ("AdaBoost_Drive",),
    inputs=_INPUTS,
    outputs=(arg.OUTPUT_TABLE,),
    arguments=(
        *_EVERY_TRAINER,
        *_CUTS,
        replace(arg.MAX_DEPTH, values=WholeNumber(1, 10), default=3),
        replace(arg.ITER_NUM, aliases=(), values=WholeNumber(2, 200), default=20, help="The most trees."),
        replace(arg.SPLIT_MEASURE, values=Choice("gini", "entropy", "variance"), help="`variance` is for regression."),
        replace(
            arg.RESPONSE_PROB_DIST_TYPE,
            values=Choice("laplace", "frequency"),
            default=None,
            help="No effect but to ask for classification: probabilities come from the votes.",
        ),
    ),
    runner=Training,
    family="AdaBoost",
    fit=adaboost,
)
XGBOOST = Trainer(
    "XGBoost",
    "Gradient boosting with second-order gain. Without an OutputTable, the model goes to `xgboost_model`.",
    ("XGBoost_Drive",),
    inputs=_INPUTS,
    outputs=(arg.OUTPUT_TABLE, arg.HISTORY_TABLE),
    arguments=(
        *_EVERY_TRAINER,
        replace(arg.MAX_DEPTH, default=6),
        arg.ITER_NUM,
        arg.EARLY_STOPPING_ROUNDS,
        LOSS_FUNCTION,
        arg.QUANTILE,
        arg.SHRINKAGE_FACTOR,
        arg.REGULARIZATION_LAMBDA,
        arg.REGULARIZATION_ALPHA,
        arg.MIN_GAIN,
        arg.SAMPLE_FRACTION,
        arg.COLUMN_SUB_SAMPLING,
        arg.MTRY,
        arg.MONOTONE,
        arg.VARIANCE,
        arg.BASE_SCORE,
        arg.OUTPUT_ACCURACY,
        NUM_BOOSTED_TREES,
    ),
    runner=Training,
    family="XGBoost",
    fit=xgboost,
    default_output="xgboost_model",
)

FOREST_DRIVE = replace(
    DECISION_FOREST,
    name="Forest_Drive",
    help="DecisionForest, which replaces an existing model, or its existing messages, unasked.",
    replaces_models=True,
)
_EVERY_TD_TRAINER = (
    replace(arg.RETURN_MODEL, default=True),
    replace(arg.MAX_DEPTH, values=WholeNumber(0, 100_000)),
    replace(arg.VARIANCE, aliases=("MinImpurity",)),
    optional("CoverageFactor", RealNumber(0, 10, excludes_low=True), "No effect: every tree draws from all rows."),
)
TD_DECISION_FOREST = replace(
    DECISION_FOREST,
    name="TD_DecisionForest",
    help="DecisionForest, which returns its model, and does not split a node of exactly MinNodeSize rows.",
    arguments=merged(DECISION_FOREST.arguments, *_EVERY_TD_TRAINER),
    stops_at_min_node_size=True,
)
TD_XGBOOST = replace(
    XGBOOST,
    name="TD_XGBoost",
    aliases=(),
    help="XGBoost, which returns its model, and regresses on a numeric response unless told otherwise.",
    outputs=(*XGBOOST.outputs, arg.META_INFORMATION_TABLE),
    arguments=merged(
        XGBOOST.arguments,
        *_EVERY_TD_TRAINER,
        replace(arg.ITER_NUM, default=10),
        replace(arg.SHRINKAGE_FACTOR, default=0.5),
        replace(arg.TREE_SIZE, values=WholeNumber(1, minus_one="all"), help="SampleFraction as a number of rows."),
        optional("DataRedistributionColumn", COLUMN, "No effect: rows are not moved."),
        optional("MinRowsPerAmp", WholeNumber(0), "No effect: rows are not moved."),
        flag("isDebug", "No effect: the logger `indb_trees.sql` has every statement."),
    ),
    regresses_numbers=True,
    default_output=None,
)

TRAINERS = (DECISION_TREE, DECISION_FOREST, ADABOOST, XGBOOST, FOREST_DRIVE, TD_DECISION_FOREST, TD_XGBOOST)
