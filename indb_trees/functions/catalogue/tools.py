"""The functions around training and scoring."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.evaluate.confusion import ClassificationEvaluation, ConfusionMatrix
from indb_trees.functions.evaluate.evaluation import RegressionEvaluation, Roc
from indb_trees.functions.export.inspection import Export, ForestAnalysis, ForestEvaluation
from indb_trees.functions.framework.spec import Choice, Function, Real, Several, Text, Whole
from indb_trees.functions.framework.terms import COLUMN, COLUMNS, LABELS, NAME, NO_SEQUENCE, argument, flag, table
from indb_trees.functions.prepare.reshaping import TDUnpivoting, TrainTestSplit, Unpivoting

_ROWS = (table("InputTable input", "The rows."),)
_MODEL = (table("Model ModelTable InputTable input", "The model."),)
_SHARE = Real(0, 1, excludes_low=True, excludes_high=True)
_TARGETS = argument(
    "TargetColumns ColsToUnpivot Unpivot", COLUMNS, None, "The columns to turn into rows.", required=True
)
_ACCUMULATE = argument("Accumulate ColsToAccumulate", COLUMNS, None, "Columns to copy to every row.")
_OBSERVED = argument("ObservationColumn ObsColumn ExpectColumn", COLUMN, None, "The true value.", required=True)
_PREDICTED = argument("PredictionColumn PredictColumn", COLUMN, None, "The predicted value.", required=True)
_DROP = flag("DropOutputTable", "Replace existing output tables.")
_METRICS = {
    "MAE": "Mean Absolute Error",
    "MSE": "Mean Squared Error",
    "MSLE": "Mean Squared Log Error, Mean Squared Logarithmic Error",
    "MAPE": "Mean Absolute Percentage Error",
    "MPE": "Mean Percentage Error",
    "RMSE": "Root Mean Squared Error",
    "RMSLE": "Root Mean Squared Log Error, Root Mean Squared Logarithmic Error",
    "ME": "Max Error, Maximum Error",
    "R2": "R Squared, R-Squared",
    "EV": "Explained Variance, Explained Variation",
    "AR2": "Adjusted R Squared, Adjusted R-Squared, Adjusted R2",
    "MPD": "Mean Poisson Deviance",
    "MGD": "Mean Gamma Deviance",
    "FSTAT": "F-statistic, F-statistics, F Test, F-Test",
}
_LONG_NAMES = {
    name: metric
    for metric, names in _METRICS.items()
    for long in names.split(", ")
    for name in (long, long.replace("Squared ", "Square "))
}
_FOREST_EVALUATOR = Function(
    "DecisionForestEvaluator",
    "For each tree of any model and each input that it splits on: `worker_ip`, `task_index`, `tree_num`, "
    "`variable_col`, the `level` of the first split (the root's is 0), their `cnt`, and as `importance` their gain "
    "over the root's cover.",
    inputs=_MODEL,
    arguments=(argument("NumLevels", Whole(1), 5, "How many levels of splits count."), NO_SEQUENCE),
    runner=ForestEvaluation,
)

TOOLS = (
    Function(
        "Unpivoting",
        "Turns columns into rows: the accumulated columns, the attribute and the value. A NULL gives a row too.",
        ("Unpivot",),
        inputs=_ROWS,
        arguments=(
            _TARGETS,
            _ACCUMULATE,
            argument("AttributeColumn", NAME, "attribute", "The output's column of names."),
            argument("ValueColumn", NAME, "value_col", "Its column of values, as text."),
            flag(
                "InputTypes KeepInputColumnTypes",
                "Three columns of values instead, ending in `_long`, `_double` and `_str`.",
            ),
            NO_SEQUENCE,
        ),
        runner=Unpivoting,
    ),
    Function(
        "TD_Unpivoting",
        "Turns columns into rows: the id, the attribute, the value and the accumulated columns.",
        inputs=_ROWS,
        arguments=(
            argument("IDColumn", COLUMNS, None, "The row's id."),
            _TARGETS,
            _ACCUMULATE,
            argument("AttributeAliasList", Text("names", True), None, "A name for each target, instead of its own."),
            argument("AttributeColName", NAME, "AttributeName", "The output's column of names."),
            argument(
                "ValueColName",
                NAME,
                "AttributeValue",
                "Its column of values: numbers if all targets are, or else text.",
            ),
            flag("IncludeNulls", "A NULL gives a row too."),
            flag("InputTypes", "Two columns of values instead, ending in `_Num` and `_Char`."),
            flag("OutputVarchar", "The values are text in any case."),
            flag("IndexedAttribute", "Name each target by its position in the input, from 0."),
            flag("IncludeDataTypes", "Add each target's type, as `DataType`."),
        ),
        runner=TDUnpivoting,
    ),
    Function(
        "TD_TrainTestSplit",
        "Returns `TD_IsTrainRow`, which is 1 or 0, and then every column. The same rows always split in the same way.",
        inputs=_ROWS,
        arguments=(
            argument(
                "IDColumn", COLUMNS, None, "The rows of one id stay together. A row without one is drawn by its values."
            ),
            argument("TrainSize", _SHARE, 0.75, "The share of the ids or rows that get 1, to the nearest one."),
            argument("TestSize", _SHARE, 0.25, "The share that get 0."),
            argument(
                "StratifyColumn",
                COLUMNS,
                None,
                "Each value is split in the same shares, and has a row to train on. An id goes by its rarest.",
            ),
            argument("Seed", Whole(0), 1, "Fixes the draw."),
        ),
        runner=TrainTestSplit,
    ),
    Function(
        "ConfusionMatrix",
        "Counts rows by observed and predicted class, and returns two messages. Figures have four decimals.",
        inputs=_ROWS,
        outputs=(
            table("CountTable", "For each `observation`, a column for each class as predicted."),
            table("StatTable", "Accuracy, its interval and test, kappa and McNemar's test, as `key` and `value`."),
            table(
                "AccuracyTable", "For each `measure`, from sensitivity to balanced accuracy, a column for each class."
            ),
            table("OutputTable", "Aster's form: the three tables, named with `_1`, `_2` and `_3` after this."),
        ),
        arguments=(
            _OBSERVED,
            _PREDICTED,
            argument("Classes", LABELS, None, "The classes in the AccuracyTable; otherwise all."),
            argument(
                "Prevalence", Several(Real(0, 1)), None, "The share of each of Classes; otherwise the observed share."
            ),
            _DROP,
            NO_SEQUENCE,
        ),
        runner=ConfusionMatrix,
        is_job=True,
    ),
    Function(
        "TD_ClassificationEvaluator",
        "For each predicted class: `SeqNum`, `Prediction`, `Mapping`, the observed counts `CLASS_1` and on, "
        "`Precision`, `Recall`, `F1` and `Support`.",
        inputs=_ROWS,
        outputs=(
            table(
                "OutputTable", "Accuracy and the micro, macro and weighted means: `SeqNum`, `Metric`, `MetricValue`."
            ),
        ),
        arguments=(
            _OBSERVED,
            _PREDICTED,
            argument("Labels", LABELS, None, "The classes, in order."),
            argument("NumLabels", Whole(1, 1000), None, "Without Labels: how many classes there are at most."),
            _DROP,
        ),
        runner=ClassificationEvaluation,
        is_job=True,
    ),
    Function(
        "TD_RegressionEvaluator",
        "One row, with a column for each metric; NULL where some row leaves it undefined. MAPE and MPE are "
        "percentages, and ME is the maximum error. FSTAT gives `F_score`, `F_Criticalvalue` at 0.05, `P_value` and "
        "`F_conclusion`.",
        inputs=_ROWS,
        arguments=(
            _OBSERVED,
            _PREDICTED,
            argument(
                "Metrics",
                Several(Choice(*_METRICS, others=_LONG_NAMES)),
                None,
                "Otherwise all that the call allows. Long names work too.",
            ),
            argument("NumOfIndependentVariables", Whole(0), None, "For AR2."),
            argument("DegreesOfFreedom", Several(Whole(1)), None, "For FSTAT: the model's and the residuals'."),
        ),
        runner=RegressionEvaluation,
        is_job=True,
    ),
    Function(
        "TD_ROC",
        "Returns `AUC` and `GINI`, exact whatever the thresholds; or the curve if both are turned off.",
        ("ROC",),
        inputs=_ROWS,
        outputs=(table("OutputTable ROCTable", "The curve: `threshold_value`, `tpr` and `fpr`."),),
        arguments=(
            argument("ProbabilityColumn", COLUMN, None, "The probability of the positive class.", required=True),
            _OBSERVED,
            argument("ModelIDColumn", COLUMN, None, "Measure each of its values apart. It becomes the first column."),
            argument("PositiveLabel PositiveClass", Text("a label"), "1", "The positive class."),
            argument(
                "NumThresholds", Whole(1, 10_000), 50, "Spread evenly from 0 to 1. A row at a threshold is positive."
            ),
            flag("AUC", "Return the area under the curve.", default=True),
            flag("Gini", "Return 2 AUC - 1.", default=True),
            _DROP,
        ),
        runner=Roc,
        is_job=True,
    ),
    _FOREST_EVALUATOR,
    replace(
        _FOREST_EVALUATOR,
        name="Forest_Analyze",
        help="DecisionForestEvaluator, with `variable` for `variable_col`.",
        runner=ForestAnalysis,
    ),
    Function(
        "ExportModel",
        "Returns a DecisionTree of classes in Teradata's layout, which the scorers also take.",
        inputs=_MODEL,
        arguments=(argument("Format", Choice("teradata"), None, "The layout.", required=True),),
        runner=Export,
        is_job=True,
    ),
)
