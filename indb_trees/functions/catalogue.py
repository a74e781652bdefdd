"""Every function, with its inputs, outputs and arguments. Validation and docs/functions.md both come from here."""

from __future__ import annotations

from indb_trees.functions.spec import (
    Argument,
    Choice,
    Flag,
    Function,
    Named,
    Real,
    Scorer,
    Text,
    Trainer,
    Values,
    Whole,
)
from indb_trees.learn.adaboost import adaboost
from indb_trees.learn.boosting import xgboost
from indb_trees.learn.decision_tree import decision_tree
from indb_trees.learn.forest import decision_forest


def _argument(names: str, values: Values, default: object, help: str, required: bool = False) -> Argument:
    name, *aliases = names.split()
    return Argument(name, help, tuple(aliases), values, default, required)


def _table(names: str, help: str) -> Named:
    name, *aliases = names.split()
    return Named(name, help, tuple(aliases))


COLUMN, COLUMNS = Text("a column"), Text("columns or ranges", is_list=True)

_TRAINING_INPUTS = (
    _table("InputTable input", "The training rows: dense, or key-value with the response on each row."),
    _table(
        "AttributeTable AttributeTableName",
        "Key-value training rows. Beside an InputTable: each `attribute` and its `attributetype`, "
        "1 for numeric and 0 for categorical.",
    ),
    _table("ResponseTable ResponseTableName", "Each id's response and weight, for an AttributeTable."),
    _table("CategoricalAttributeTable CategoricalAttributeTableName", "The categorical attributes, in `attribute`."),
)
_OUTPUT_TABLE = _table("OutputTable", "The model.")
_SEQUENCE = _argument(
    "SequenceInputBy UniqueID",
    Text("'input:column' items", True),
    None,
    "A row key for random draws, if there is no IDColumn.",
)
_TRAINING = (
    _argument("ResponseColumn Response", COLUMN, None, "What to predict.", required=True),
    _argument(
        "InputColumns",
        COLUMNS,
        None,
        "Inputs whose type decides their kind. With no list of inputs: every column but the response, id and weight.",
    ),
    _argument("NumericInputs", COLUMNS, None, "Inputs read as ordered values."),
    _argument("CategoricalInputs", COLUMNS, None, "Inputs read as categories."),
    _argument("IDColumn IDColumns IdCol", COLUMNS, None, "The row's id; required for key-value input."),
    _argument("AttributeNameColumns AttributeNameColumn", COLUMNS, None, "Key-value input: the attribute's name."),
    _argument("AttributeValueColumn", COLUMN, None, "Key-value input: the attribute's value."),
    _argument(
        "AbsentValue", Text("a value"), None, "What an absent attribute means in key-value input; otherwise NULL."
    ),
    _argument("WeightColumn", COLUMN, None, "A weight of k counts as k copies of the row."),
    _argument("Weighted", Flag(), None, "Must agree with whether there is a WeightColumn."),
    _argument(
        "ModelType TreeType PredictionType",
        Choice("classification", "regression"),
        None,
        "If omitted, the response decides.",
    ),
    _argument("NumBins", Whole(2, 10_000), 255, "The most bins for a numeric input."),
    _argument("MinNodeSize", Whole(1), 1, "A node with fewer rows is not split."),
    _argument("MinLeafSize", Whole(1), 1, "The fewest rows in a child."),
    _argument(
        "RowSampling",
        Choice("auto", "none"),
        "auto",
        "`auto` lets an ensemble find splits on a sample of a large table.",
    ),
    _argument("Seed", Whole(), 1, "Fixes every random draw."),
    _argument("ReturnModel", Flag(), False, "Return the model instead of messages. OutputTable is then optional."),
    _argument("DropOutputTable", Flag(), False, "Replace existing output tables, once the new model is ready."),
    _argument("OutputProb OutputResponseProbDist", Flag(), None, "No effect: class distributions are always stored."),
    _argument("CategoricalEncoding", Choice("graycode", "hashing"), None, "No effect: categories need no encoding."),
    _SEQUENCE,
)
_CUTS = (
    _argument("NumSplits", Whole(1, 10_000), None, "Use this many cuts by Teradata's rule, instead of NumBins."),
    _argument("ApproxSplits UseApproximateSplits", Flag(), None, "No effect: the cuts of NumSplits are always exact."),
)
_VARIANCE = _argument("Variance", Real(0), 0, "A node whose variance (or gini impurity) is below this is not split.")


def _max_depth(default: int, most: int) -> Argument:
    return _argument("MaxDepth", Whole(1, most), default, "The greatest depth of a leaf; the root has depth 0.")


def _split_measure(*options: str) -> Argument:
    return _argument(
        "SplitMeasure ImpurityMeasurement", Choice(*options, "variance"), "gini", "`variance` is for regression."
    )


_SCORING_INPUTS = (
    _table("InputTable input AttributeTable AttributeTableName", "The rows to score, dense or key-value."),
    _table("Model ModelTable", "The model."),
)
_SCORING = (
    _argument(
        "IDColumn IDColumns IdCol AttrTablePIDColumns", COLUMNS, None, "The row's id; required for key-value input."
    ),
    _argument(
        "AttributeNameColumns AttributeNameColumn AttrTableGroupByColumns",
        COLUMNS,
        None,
        "Key-value input: the attribute's name.",
    ),
    _argument("AttributeValueColumn AttrTableValColumn", COLUMN, None, "Key-value input: the attribute's value."),
    _argument("Accumulate AccumulateLabel", COLUMNS, None, "Columns to copy to the output."),
    _argument("OutputProb OutputResponseProbDist", Flag(), False, "Add the probability of the predicted class."),
    _argument(
        "Responses", Text("labels", True), None, "With OutputProb: a probability for each of these classes instead."
    ),
    _argument("NumericInputs", COLUMNS, None, "If given, must be the model's."),
    _argument("CategoricalInputs", COLUMNS, None, "If given, must be the model's."),
    _argument("SequenceInputBy UniqueID", _SEQUENCE.values, None, "No effect: scoring draws nothing."),
)
_BOOSTERS = _argument(
    "NumBoostedTrees", Whole(1, 10_000), None, "No effect: there is one booster, trained on all rows."
)
_PLAIN_LAYOUT = ("id", "prediction", "prob", "accumulated")


def _scorer(trainer: str, layout: tuple[str, ...], *arguments: Argument) -> Scorer:
    return Scorer(
        f"{trainer}Predict",
        f"Scores rows with a model from {trainer}.",
        (f"{trainer}Predict_MLE",),
        _SCORING_INPUTS,
        arguments=(*_SCORING, *arguments),
        trainer=trainer,
        layout=layout,
        has_label_columns=layout is _PLAIN_LAYOUT,
    )


FUNCTIONS: tuple[Function, ...] = (
    Trainer(
        "DecisionTree",
        "Grows one tree on every row.",
        inputs=(
            *_TRAINING_INPUTS,
            _table("SplitsTable SplitsTableName", "Your own cuts: an attribute and a value in each row."),
        ),
        outputs=(
            _OUTPUT_TABLE,
            _table("FinalResponseTable SaveFinalResponseTableTo", "Each id with its response and its leaf, `node_id`."),
            _table("IntermediateSplitsTable", "The candidate cuts, in the form of a SplitsTable."),
        ),
        arguments=(
            *_TRAINING,
            *_CUTS,
            _max_depth(5, 60),
            _split_measure("gini", "entropy", "chisquare"),
            _argument(
                "SplitsValueColumn",
                COLUMN,
                None,
                "The cuts' column; otherwise `splits_valcol` or the AttributeValueColumn.",
            ),
            _argument(
                "ResponseProbDistType",
                Choice("laplace", "frequency", "rawcount"),
                "laplace",
                "A leaf's probabilities: (count + 1) / (rows + classes), count / rows, or the count itself.",
            ),
        ),
        fit=decision_tree,
    ),
    Trainer(
        "DecisionForest",
        "Grows trees on bootstrap samples and averages them.",
        inputs=_TRAINING_INPUTS,
        outputs=(_OUTPUT_TABLE, _table("OutputMessageTable MonitorTable", "The messages.")),
        arguments=(
            *_TRAINING,
            _max_depth(12, 100_000),
            _argument("NumTrees", Whole(1, 100_000), 100, "How many trees to grow."),
            _argument(
                "TreeSize", Whole(1), None, "Rows drawn for each tree, on average; otherwise as many as there are."
            ),
            _argument(
                "Mtry", Whole(1), None, "Inputs tried at each split; otherwise sqrt(p) to classify and p/3 to regress."
            ),
            _argument("MtrySeed", Whole(), None, "Fixes the draw of inputs; otherwise Seed does."),
            _VARIANCE,
            _argument("MaxNumCategoricalValues", Whole(1), None, "Refuse an input with more levels."),
            _argument("OutOfBag OOB", Flag(), False, "Report the error on the rows that each tree did not draw."),
            _argument("DisplayNumProcessedRows", Flag(), False, "Also report how many rows were received."),
        ),
        fit=decision_forest,
        regresses_numbers=True,
    ),
    Trainer(
        "AdaBoost",
        "Grows small trees, each on the rows that the earlier ones got wrong: SAMME, or AdaBoost.R2 for regression.",
        inputs=_TRAINING_INPUTS,
        outputs=(_OUTPUT_TABLE,),
        arguments=(
            *_TRAINING,
            *_CUTS,
            _max_depth(3, 10),
            _argument("IterNum", Whole(2, 200), 20, "The most trees."),
            _split_measure("gini", "entropy"),
        ),
        fit=adaboost,
    ),
    Trainer(
        "XGBoost",
        "Gradient boosting with second-order gain. Without an OutputTable, the model goes to `xgboost_model`.",
        inputs=_TRAINING_INPUTS,
        outputs=(_OUTPUT_TABLE,),
        arguments=(
            *_TRAINING,
            _max_depth(6, 100_000),
            _argument("IterNum", Whole(1, 100_000), 100, "Boosting rounds."),
            _argument("LossFunction", Choice("softmax", "binomial", "mse"), None, "Otherwise the response decides."),
            _argument("ShrinkageFactor", Real(0, 1, excludes_low=True), 0.1, "The learning rate."),
            _argument("RegularizationLambda", Real(0, 100_000), 1, "The L2 penalty on leaf values."),
            _argument(
                "ColumnSubSampling", Real(0, 1, excludes_low=True), 1, "The share of the inputs that each round uses."
            ),
            _VARIANCE,
            _argument(
                "BaseScore",
                Real(),
                None,
                "The starting prediction, a probability for classes; otherwise the mean or the class shares.",
            ),
            _argument(
                "OutputAccuracy",
                Flag(),
                False,
                "Store each round's training accuracy (or mean squared error) in the model.",
            ),
            _BOOSTERS,
        ),
        fit=xgboost,
        default_output="xgboost_model",
    ),
    Scorer(
        "Predict",
        "Scores rows with any model.",
        inputs=_SCORING_INPUTS,
        arguments=_SCORING,
        trainer=None,
        layout=_PLAIN_LAYOUT,
    ),
    _scorer("DecisionTree", _PLAIN_LAYOUT),
    _scorer(
        "DecisionForest",
        ("accumulated", "id", "prediction", "confidence", "tree", "prob"),
        _argument("Detailed", Flag(), False, "Add a row for each tree; `tree_num` is `final` for the forest."),
    ),
    _scorer("AdaBoost", _PLAIN_LAYOUT),
    _scorer(
        "XGBoost",
        ("id", "accumulated", "prediction", "confidence", "prob"),
        _argument("IterNum", Whole(1, 100_000), None, "Use only the first rounds."),
        _BOOSTERS,
    ),
)
