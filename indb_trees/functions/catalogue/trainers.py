"""The trainers of all three generations, as settings of the same four."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.framework.spec import Argument, Choice, Flag, Real, Text, Trainer, Whole
from indb_trees.functions.framework.terms import CLASS_WEIGHTS, COLUMN, COLUMNS, ROW_KEY, argument, changed, flag, table
from indb_trees.functions.train.training import Training
from indb_trees.learn.trainers.adaboost import adaboost
from indb_trees.learn.trainers.boosting import xgboost
from indb_trees.learn.trainers.decision_tree import decision_tree
from indb_trees.learn.trainers.forest import decision_forest
from indb_trees.metrics.figures import LEAF_METRICS

_SHARE, _PROPER_SHARE = Real(0, 1, excludes_low=True), Real(0, 1, excludes_low=True, excludes_high=True)
_TRAINING_INPUTS = (
    table("InputTable input", "The training rows: dense, or key-value with the response on each row."),
    table(
        "AttributeTable AttributeTableName",
        "Key-value training rows. Beside an InputTable: each `attribute` and its `attributetype`, "
        "1 for numeric and 0 for categorical.",
    ),
    table("ResponseTable ResponseTableName", "Each id's response and weight, for an AttributeTable."),
    table("CategoricalAttributeTable CategoricalAttributeTableName", "The categorical attributes, in `attribute`."),
    table("ValidationTable", "Rows in the form of the training rows, to measure the model on and not to train on."),
)
_OUTPUT_TABLE = table("OutputTable", "The model.")
_SEQUENCE = argument(
    "SequenceInputBy UniqueID",
    ROW_KEY,
    None,
    "A row key for random draws, if there is no IDColumn.",
)
_TRAINING = (
    argument("ResponseColumn Response", COLUMN, None, "What to predict.", required=True),
    argument(
        "InputColumns",
        COLUMNS,
        None,
        "Inputs whose type decides their kind. With no list of inputs: every column but the response, id and weight.",
    ),
    argument("NumericInputs", COLUMNS, None, "Inputs read as ordered values."),
    argument("CategoricalInputs", COLUMNS, None, "Inputs read as categories."),
    argument(
        "IDColumn IDColumns IdCol", COLUMNS, None, "The row's id, or its subject's; required for key-value input."
    ),
    argument("AttributeNameColumns AttributeNameColumn", COLUMNS, None, "Key-value input: the attribute's name."),
    argument("AttributeValueColumn", COLUMN, None, "Key-value input: the attribute's value."),
    argument(
        "AbsentValue", Text("a value"), None, "What an absent attribute means in key-value input; otherwise NULL."
    ),
    argument("WeightColumn", COLUMN, None, "A weight of k counts as k copies of the row."),
    argument("Weighted", Flag(), None, "Must agree with whether there is a WeightColumn."),
    argument(
        "ModelType TreeType PredictionType",
        Choice("classification", "regression"),
        None,
        "If omitted, the response decides.",
    ),
    argument("NumBins", Whole(2, 10_000), 255, "The most bins for a numeric input."),
    argument("MinNodeSize", Whole(1), 1, "A node with fewer rows is not split."),
    argument("MinLeafSize", Whole(1), 1, "The fewest rows in a child."),
    argument(
        "RowSampling",
        Choice("auto", "none"),
        "auto",
        "`auto` lets an ensemble find splits on a sample of a large table.",
    ),
    argument("Seed", Whole(), 1, "Fixes every random draw."),
    argument("ReturnModel", Flag(), False, "Return the model instead of messages. OutputTable is then optional."),
    argument("DropOutputTable", Flag(), False, "Replace existing output tables, once the new model is ready."),
    argument("OutputProb OutputResponseProbDist", Flag(), None, "No effect: class distributions are always stored."),
    argument("CategoricalEncoding", Choice("graycode", "hashing"), None, "No effect: categories need no encoding."),
    _SEQUENCE,
    argument(
        "ValidationFraction",
        _PROPER_SHARE,
        None,
        "Hold out this share of each class; otherwise 0.3 if validation rows are needed.",
    ),
    argument("ClassWeights", CLASS_WEIGHTS, None, "Multiplies the weight of each class's rows."),
)
_CUTS = (
    argument("NumSplits", Whole(1, 10_000), None, "Use this many cuts by Teradata's rule, instead of NumBins."),
    argument("ApproxSplits UseApproximateSplits", Flag(), None, "No effect: the cuts of NumSplits are always exact."),
)
_VARIANCE = argument("Variance", Real(0), 0, "A node whose variance (or gini impurity) is below this is not split.")


def _max_depth(default: int, most: int) -> Argument:
    return argument("MaxDepth", Whole(1, most), default, "The greatest depth of a leaf; the root has depth 0.")


_BRANCHING = (
    argument(
        "SplitMeasure ImpurityMeasurement",
        Choice(
            "gini",
            "entropy",
            "gainratio",
            "chisquare",
            "chaid",
            "variance",
            "ftest",
            others={"igr": "gainratio", "rss": "variance"},
        ),
        "gini",
        "`variance` (the default for regression) and `ftest` are for regression, and `chaid` is for both.",
    ),
    argument("Alpha", _SHARE, None, "The largest p-value of a split; otherwise 0.3, and 1 for `chisquare`."),
    argument(
        "MaxBranches MaxBranch", Whole(2, 100), 2, "The most branches of a split, besides one for missing values."
    ),
    argument("NumSurrogates", Whole(0, 100), 0, "The most rules on other inputs that stand in for a missing value."),
    argument(
        "MissingValues",
        Choice("learn", "popular", "branch"),
        "learn",
        "Missing values take the branch that suits them best, the heaviest branch, or one of their own.",
    ),
)
BOOSTERS = argument(
    "NumBoostedTrees NumParallelTrees",
    Whole(1, 10_000, "any"),
    None,
    "No effect: there is one booster, trained on all rows.",
)

DECISION_TREE = Trainer(
    "DecisionTree",
    "Grows one tree on every row, and prunes it if asked.",
    ("Single_Tree_Drive",),
    inputs=(
        *_TRAINING_INPUTS,
        table("SplitsTable SplitsTableName", "Your own cuts: an attribute and a value in each row."),
    ),
    outputs=(
        _OUTPUT_TABLE,
        table("FinalResponseTable SaveFinalResponseTableTo", "Each id with its response and its leaf, `node_id`."),
        table("IntermediateSplitsTable", "The candidate cuts, in the form of a SplitsTable."),
        table("PruningTable", "A row for each subtree on the way from the whole tree to the root."),
    ),
    arguments=(
        *_TRAINING,
        *_CUTS,
        _max_depth(5, 60),
        *_BRANCHING,
        argument(
            "SplitsValueColumn",
            COLUMN,
            None,
            "The cuts' column; otherwise `splits_valcol` or the AttributeValueColumn.",
        ),
        argument(
            "ResponseProbDistType",
            Choice("laplace", "frequency", "rawcount"),
            "laplace",
            "A leaf's probabilities: (count + 1) / (rows + classes), count / rows, or the count itself.",
        ),
        argument(
            "Prune",
            Choice("costcomplexity", "c45", "reducederror", "none", others={"off": "none"}),
            "none",
            "How to prune.",
        ),
        argument(
            "NumFolds", Whole(2, 100), 10, "The folds that choose a cost-complexity subtree, without validation rows."
        ),
        argument("Confidence", _PROPER_SHARE, 0.25, "For `c45`: the lower, the harder it prunes."),
        argument("NumLeaves", Whole(1), None, "Keep the largest subtree on the way that has at most so many leaves."),
        argument(
            "Objective",
            Choice(*LEAF_METRICS),
            None,
            "What `costcomplexity` and `reducederror` judge subtrees by; otherwise `brier` or `mse`.",
        ),
    ),
    runner=Training,
    family="DecisionTree",
    fit=decision_tree,
)
DECISION_FOREST = Trainer(
    "DecisionForest",
    "Grows trees on bootstrap samples and averages them.",
    inputs=_TRAINING_INPUTS,
    outputs=(_OUTPUT_TABLE, table("OutputMessageTable MonitorTable", "The messages.")),
    arguments=(
        *_TRAINING,
        _max_depth(12, 100_000),
        argument("NumTrees", Whole(1, 100_000, "the default"), 100, "How many trees to grow."),
        argument(
            "TreeSize",
            Whole(1, minus_one="the default"),
            None,
            "Rows drawn for each tree, on average; otherwise as many as there are.",
        ),
        argument("SampleFraction InBagFraction", _SHARE, None, "TreeSize as a share of the rows."),
        argument(
            "Mtry",
            Whole(1, minus_one="all"),
            None,
            "Inputs tried at each split; otherwise sqrt(p) to classify and p/3 to regress.",
        ),
        argument("MtrySeed", Whole(), None, "Fixes the draw of inputs; otherwise Seed does."),
        _VARIANCE,
        *_BRANCHING,
        argument("MaxNumCategoricalValues", Whole(1), None, "Refuse an input with more levels."),
        flag("OutOfBag OOB", "Report the error on the rows that each tree did not draw."),
        flag("DisplayNumProcessedRows", "Also report how many rows were received."),
        flag("DropMonitorTable", "Replace an existing OutputMessageTable."),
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
    inputs=_TRAINING_INPUTS,
    outputs=(_OUTPUT_TABLE,),
    arguments=(
        *_TRAINING,
        *_CUTS,
        _max_depth(3, 10),
        argument("IterNum", Whole(2, 200), 20, "The most trees."),
        argument(
            "SplitMeasure ImpurityMeasurement",
            Choice("gini", "entropy", "variance"),
            "gini",
            "`variance` is for regression.",
        ),
        argument(
            "ResponseProbDistType",
            Choice("laplace", "frequency"),
            None,
            "No effect: probabilities come from the votes.",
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
    inputs=_TRAINING_INPUTS,
    outputs=(_OUTPUT_TABLE, table("HistoryTable", "For each `round`, the `training_loss` and the `validation_loss`.")),
    arguments=(
        *_TRAINING,
        _max_depth(6, 100_000),
        argument("IterNum NumBoostRounds", Whole(1, 100_000), 100, "Boosting rounds."),
        argument(
            "EarlyStoppingRounds",
            Whole(1),
            None,
            "Stop after so many rounds without a better validation loss, and keep the best.",
        ),
        argument(
            "LossFunction",
            Choice("softmax", "binomial", "mse", "poisson", "absolute", "quantile"),
            None,
            "Otherwise the response decides.",
        ),
        argument("Quantile", _PROPER_SHARE, 0.5, "The share of responses that `quantile` predicts to be below."),
        argument("ShrinkageFactor LearningRate", _SHARE, 0.1, "The learning rate."),
        argument("RegularizationLambda", Real(0, 100_000), 1, "The L2 penalty on leaf values."),
        argument("RegularizationAlpha", Real(0), 0, "The L1 penalty on leaf values."),
        argument("MinGain", Real(0), 0, "A split must gain more than this."),
        argument("SampleFraction", _SHARE, None, "The share of the rows that each round uses."),
        argument("ColumnSubSampling ColumnSampling", _SHARE, 1, "The share of the inputs that each round uses."),
        argument("Mtry", Whole(1), None, "Inputs tried at each split; otherwise all."),
        argument(
            "Monotone",
            Text("'input:+' or 'input:-' items", True),
            None,
            "The prediction, or the second class's probability, only rises or only falls with each.",
        ),
        _VARIANCE,
        argument(
            "BaseScore",
            Real(),
            None,
            "The starting prediction, a probability for classes; otherwise the best constant.",
        ),
        flag("OutputAccuracy", "Store each round's training accuracy (or mean squared error) in the model."),
        BOOSTERS,
    ),
    runner=Training,
    family="XGBoost",
    fit=xgboost,
    default_output="xgboost_model",
)
_NATIVE = (
    replace(_max_depth(5, 100_000), values=Whole(0, 100_000)),
    replace(_VARIANCE, aliases=("MinImpurity",)),
    argument("CoverageFactor", Real(0, 10, excludes_low=True), None, "No effect: every tree draws from all rows."),
)
TRAINERS = (
    DECISION_TREE,
    DECISION_FOREST,
    ADABOOST,
    XGBOOST,
    replace(
        DECISION_FOREST,
        name="Forest_Drive",
        help="DecisionForest, which replaces an existing model, or its existing messages, unasked.",
        replaces_models=True,
    ),
    replace(
        DECISION_FOREST,
        name="TD_DecisionForest",
        help="DecisionForest, which returns its model, and does not split a node of exactly MinNodeSize rows.",
        arguments=changed(DECISION_FOREST.arguments, *_NATIVE, ReturnModel=True),
        stops_at_min_node_size=True,
    ),
    replace(
        XGBOOST,
        name="TD_XGBoost",
        aliases=(),
        help="XGBoost, which returns its model, and regresses on a numeric response unless told otherwise.",
        outputs=(
            *XGBOOST.outputs,
            table(
                "MetaInformationTable", "For each round, `accuracy` and `deviance`, or `mse` and `average_residual`."
            ),
        ),
        arguments=changed(
            XGBOOST.arguments,
            *_NATIVE,
            argument("TreeSize", Whole(1, minus_one="all"), None, "SampleFraction as a number of rows."),
            argument("DataRedistributionColumn", COLUMN, None, "No effect: rows are not moved."),
            argument("MinRowsPerAmp", Whole(0), None, "No effect: rows are not moved."),
            flag("isDebug", "No effect: the logger `indb_trees.sql` has every statement."),
            ReturnModel=True,
            IterNum=10,
            ShrinkageFactor=0.5,
        ),
        regresses_numbers=True,
        default_output=None,
    ),
)
