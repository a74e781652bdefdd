"""The trainers' inputs, outputs and arguments. declarations.py says which trainer takes which, with what variations."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.common.arguments import OBJECTIVE
from indb_trees.functions.framework.spec import argument, flag, input_role, optional, output_role, required
from indb_trees.functions.framework.values import (
    COLUMN,
    COLUMNS,
    PROPER_SHARE,
    SHARE,
    Choice,
    Flag,
    RealNumber,
    Text,
    WholeNumber,
    texts,
)
from indb_trees.metrics.names import LEAF_METRICS

# Inputs

INPUT_TABLE = input_role("InputTable input", "The training rows: dense, or key-value with the response on each row.")
ATTRIBUTE_TABLE = input_role(
    "AttributeTable AttributeTableName",
    "Key-value training rows. Beside an InputTable: each `attribute` and its `attributetype`, "
    "1 for numeric and 0 for categorical.",
)
RESPONSE_TABLE = input_role("ResponseTable ResponseTableName", "Each id's response and weight, for an AttributeTable.")
CATEGORICAL_ATTRIBUTE_TABLE = input_role(
    "CategoricalAttributeTable CategoricalAttributeTableName", "The categorical attributes, in `attribute`."
)
VALIDATION_TABLE = input_role(
    "ValidationTable", "Rows in the form of the training rows, to measure the model on and not to train on."
)
SPLITS_TABLE = input_role("SplitsTable SplitsTableName", "Your own cuts: an attribute and a value in each row.")

# Outputs

OUTPUT_TABLE = output_role("OutputTable", "The model.")
FINAL_RESPONSE_TABLE = output_role(
    "FinalResponseTable SaveFinalResponseTableTo", "Each id with its response and its leaf, `node_id`."
)
INTERMEDIATE_SPLITS_TABLE = output_role("IntermediateSplitsTable", "The candidate cuts, in the form of a SplitsTable.")
PRUNING_TABLE = output_role("PruningTable", "A row for each subtree on the way from the whole tree to the root.")
OUTPUT_MESSAGE_TABLE = output_role("OutputMessageTable MonitorTable", "The messages.")
HISTORY_TABLE = output_role("HistoryTable", "For each `round`, the `training_loss` and the `validation_loss`.")
META_INFORMATION_TABLE = output_role(
    "MetaInformationTable", "For each round, `accuracy` and `deviance`, or `mse` and `average_residual`."
)
RETURN_MODEL = flag("ReturnModel", "Return the model instead of messages. OutputTable is then optional.")
DISPLAY_NUM_PROCESSED_ROWS = flag("DisplayNumProcessedRows", "Also report how many rows were received.")
DROP_MONITOR_TABLE = flag("DropMonitorTable", "Replace an existing OutputMessageTable.")

# Reading the rows

RESPONSE_COLUMN = required("ResponseColumn Response", COLUMN, "What to predict.")
INPUT_COLUMNS = optional(
    "InputColumns",
    COLUMNS,
    "Inputs whose type decides their kind. With no list of inputs: every column but the response, id and weight.",
)
NUMERIC_INPUTS = optional("NumericInputs", COLUMNS, "Inputs read as ordered values.")
CATEGORICAL_INPUTS = optional("CategoricalInputs", COLUMNS, "Inputs read as categories.")
INPUT_LISTS = (INPUT_COLUMNS, NUMERIC_INPUTS, CATEGORICAL_INPUTS)
ID_COLUMN = optional(
    "IDColumn IDColumns IdCol", COLUMNS, "The row's id, or its subject's; required for key-value input."
)
ATTRIBUTE_NAME_COLUMNS = optional(
    "AttributeNameColumns AttributeNameColumn", COLUMNS, "Key-value input: the attribute's name."
)
ATTRIBUTE_VALUE_COLUMN = optional("AttributeValueColumn", COLUMN, "Key-value input: the attribute's value.")
ABSENT_VALUE = optional(
    "AbsentValue", Text("a value"), "What an absent attribute means in key-value input; otherwise NULL."
)
WEIGHT_COLUMN = optional("WeightColumn", COLUMN, "A weight of k counts as k copies of the row.")
WEIGHTED = optional("Weighted", Flag(), "Must agree with whether there is a WeightColumn.")
MODEL_TYPE = optional(
    "ModelType TreeType PredictionType", Choice("classification", "regression"), "If omitted, the response decides."
)
SEQUENCE_INPUT_BY = optional(
    "SequenceInputBy UniqueID", texts("'input:column' items"), "A row key for random draws, if there is no IDColumn."
)
MAX_NUM_CATEGORICAL_VALUES = optional("MaxNumCategoricalValues", WholeNumber(1), "Refuse an input with more levels.")
VALIDATION_FRACTION = optional(
    "ValidationFraction",
    PROPER_SHARE,
    "Hold out this share of each class; otherwise 0.3 if validation rows are needed.",
)

# Binning

NUM_BINS = argument("NumBins", WholeNumber(2, 10_000), 255, "The most bins for a numeric input.")
NUM_SPLITS = optional("NumSplits", WholeNumber(1, 10_000), "Use this many cuts by Teradata's rule, instead of NumBins.")
APPROX_SPLITS = optional(
    "ApproxSplits UseApproximateSplits", Flag(), "No effect: the cuts of NumSplits are always exact."
)
SPLITS_VALUE_COLUMN = optional(
    "SplitsValueColumn", COLUMN, "The cuts' column; otherwise `splits_valcol` or the AttributeValueColumn."
)

# Drawing rows and inputs

SEED = argument("Seed", WholeNumber(), 1, "Fixes every random draw.")
ROW_SAMPLING = argument(
    "RowSampling", Choice("auto", "none"), "auto", "`auto` lets an ensemble find splits on a sample of a large table."
)
TREE_SIZE = optional(
    "TreeSize",
    WholeNumber(1, minus_one="the default"),
    "Rows drawn for each tree, on average; otherwise as many as there are.",
)
SAMPLE_FRACTION = optional("SampleFraction", SHARE, "The share of the rows that each round uses.")
COLUMN_SUB_SAMPLING = argument(
    "ColumnSubSampling ColumnSampling", SHARE, 1, "The share of the inputs that each round uses."
)
MTRY = optional("Mtry", WholeNumber(1), "Inputs tried at each split; otherwise all.")
MTRY_SEED = optional("MtrySeed", WholeNumber(), "Fixes the draw of inputs; otherwise Seed does.")

# Growing a tree

MAX_DEPTH = argument("MaxDepth", WholeNumber(1, 100_000), 5, "The greatest depth of a leaf; the root has depth 0.")
MIN_NODE_SIZE = argument("MinNodeSize", WholeNumber(1), 1, "A node with fewer rows is not split.")
MIN_LEAF_SIZE = argument("MinLeafSize", WholeNumber(1), 1, "The fewest rows in a child.")
VARIANCE = argument(
    "Variance", RealNumber(0), 0, "A node whose variance (or gini impurity) is below this is not split."
)
# Whether each measure is for classification. `chaid` suits regression too.
MEASURE_CLASSIFIES = {
    "gini": True,
    "entropy": True,
    "gainratio": True,
    "chisquare": True,
    "chaid": None,
    "variance": False,
    "ftest": False,
}
SPLIT_MEASURE = argument(
    "SplitMeasure ImpurityMeasurement",
    Choice(*MEASURE_CLASSIFIES, synonyms={"igr": "gainratio", "rss": "variance"}),
    "gini",
    "`variance` (the default for regression) and `ftest` are for regression, and `chaid` is for both.",
)
ALPHA = optional("Alpha", SHARE, "The largest p-value of a split; otherwise 0.3, and 1 for `chisquare`.")
MAX_BRANCHES = argument(
    "MaxBranches MaxBranch", WholeNumber(2, 100), 2, "The most branches of a split, besides one for missing values."
)
NUM_SURROGATES = argument(
    "NumSurrogates", WholeNumber(0, 100), 0, "The most rules on other inputs that stand in for a missing value."
)
MISSING_VALUES = argument(
    "MissingValues",
    Choice("learn", "popular", "branch"),
    "learn",
    "Missing values take the branch that suits them best, the heaviest branch, or one of their own.",
)
RESPONSE_PROB_DIST_TYPE = argument(
    "ResponseProbDistType",
    Choice("laplace", "frequency", "rawcount"),
    "laplace",
    "A leaf's probabilities: (count + 1) / (rows + classes), count / rows, or the count itself.",
)

# Pruning

PRUNE = argument(
    "Prune", Choice("costcomplexity", "c45", "reducederror", "none", synonyms={"off": "none"}), "none", "How to prune."
)
PRUNING_FOLDS = argument(
    "NumFolds", WholeNumber(2, 100), 10, "The folds that choose a cost-complexity subtree, without validation rows."
)
CONFIDENCE = argument("Confidence", PROPER_SHARE, 0.25, "For `c45`: the lower, the harder it prunes.")
NUM_LEAVES = optional(
    "NumLeaves", WholeNumber(1), "Keep the largest subtree on the way that has at most so many leaves."
)
PRUNING_OBJECTIVE = replace(
    OBJECTIVE,
    values=Choice(*LEAF_METRICS),
    help="What `costcomplexity` and `reducederror` judge subtrees by; otherwise `brier` or `mse`.",
)

# Forests

NUM_TREES = argument("NumTrees", WholeNumber(1, 100_000, minus_one="the default"), 100, "How many trees to grow.")
OUT_OF_BAG = flag("OutOfBag OOB", "Report the error on the rows that each tree did not draw.")

# Boosting. LossFunction is in losses.py.

ITER_NUM = argument("IterNum NumBoostRounds", WholeNumber(1, 100_000), 100, "Boosting rounds.")
EARLY_STOPPING_ROUNDS = optional(
    "EarlyStoppingRounds",
    WholeNumber(1),
    "Stop after so many rounds without a better validation loss, and keep the best.",
)
QUANTILE = argument("Quantile", PROPER_SHARE, 0.5, "The share of responses that `quantile` predicts to be below.")
SHRINKAGE_FACTOR = argument("ShrinkageFactor LearningRate", SHARE, 0.1, "The learning rate.")
REGULARIZATION_LAMBDA = argument("RegularizationLambda", RealNumber(0, 100_000), 1, "The L2 penalty on leaf values.")
REGULARIZATION_ALPHA = argument("RegularizationAlpha", RealNumber(0), 0, "The L1 penalty on leaf values.")
MIN_GAIN = argument("MinGain", RealNumber(0), 0, "A split must gain more than this.")
MONOTONE = optional(
    "Monotone",
    texts("'input:+' or 'input:-' items"),
    "The prediction, or the second class's probability, only rises or only falls with each.",
)
BASE_SCORE = optional(
    "BaseScore", RealNumber(), "The starting prediction, a probability for classes; otherwise the best constant."
)
OUTPUT_ACCURACY = flag("OutputAccuracy", "Store each round's training accuracy (or mean squared error) in the model.")
