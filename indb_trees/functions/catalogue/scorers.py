"""The scorers. They differ only in the models that they take and in their output's layout."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.catalogue.trainers import BOOSTERS
from indb_trees.functions.framework.spec import Argument, Choice, Scorer, Whole
from indb_trees.functions.framework.terms import COLUMN, COLUMNS, LABELS, NO_SEQUENCE, argument, flag, table
from indb_trees.functions.predict.scoring import scoring

MODEL = table("Model ModelTable Forest ModelFile", "The model.")
INPUTS = (table("InputTable input AttributeTable AttributeTableName", "The rows to score, dense or key-value."), MODEL)
ROWS = (
    argument(
        "IDColumn IDColumns IdCol AttrTablePIDColumns", COLUMNS, None, "The row's id; required for key-value input."
    ),
    argument(
        "AttributeNameColumns AttributeNameColumn AttrTableGroupByColumns",
        COLUMNS,
        None,
        "Key-value input: the attribute's name.",
    ),
    argument("AttributeValueColumn AttrTableValColumn", COLUMN, None, "Key-value input: the attribute's value."),
)
ACCUMULATE = argument("Accumulate AccumulateLabel", COLUMNS, None, "Columns to copy to the output.")
MODEL_TYPE = argument("ModelType", Choice("classification", "regression"), None, "If given, must be the model's.")
_ARGUMENTS = (
    *ROWS,
    ACCUMULATE,
    replace(
        flag("OutputProb OutputResponseProbDist", "Add the probability of the predicted class."),
        spills_into="Responses",
    ),
    argument("Responses", LABELS, None, "With OutputProb: a probability for each of these classes instead."),
    argument("NumericInputs", COLUMNS, None, "If given, must be the model's."),
    argument("CategoricalInputs", COLUMNS, None, "If given, must be the model's."),
    MODEL_TYPE,
    argument("Reasons", Whole(1, 20), None, "Add `reason_1` and on: what pushed the row's prediction most."),
    NO_SEQUENCE,
)
_DETAILED = flag("Detailed", "Add a row for each tree on its own; `tree_num` is `final` for the whole model.")
ROUNDS = (argument("IterNum NumBoostRounds", Whole(1, 100_000), None, "Use only the first rounds."), BOOSTERS)
_PLAIN_LAYOUT = ("id", "prediction", "prob", "accumulated")
_NATIVE_LAYOUT = ("id", "prediction", "confidence", "prob", "tree", "accumulated")


def _scorer(names: str, trainer: str | None, layout: tuple[str, ...], *arguments: Argument) -> Scorer:
    name, *aliases = names.split()
    return Scorer(
        name,
        f"Scores rows with {f'a model from {trainer}' if trainer else 'any model'}.",
        tuple(aliases),
        inputs=INPUTS,
        arguments=(*_ARGUMENTS, *arguments),
        runner=scoring,
        trainer=trainer,
        layout=layout,
        has_label_columns=bool(trainer) and layout is _PLAIN_LAYOUT,
    )


SCORERS = (
    _scorer("Predict", None, _PLAIN_LAYOUT),
    _scorer("DecisionTreePredict Single_Tree_Predict", "DecisionTree", _PLAIN_LAYOUT),
    _scorer(
        "DecisionForestPredict Forest_Predict",
        "DecisionForest",
        ("accumulated", "id", "prediction", "confidence", "tree", "prob"),
        _DETAILED,
    ),
    _scorer("AdaBoostPredict", "AdaBoost", _PLAIN_LAYOUT),
    _scorer("XGBoostPredict", "XGBoost", ("id", "accumulated", "prediction", "confidence", "prob"), *ROUNDS),
    _scorer("TD_DecisionForestPredict", "DecisionForest", _NATIVE_LAYOUT, _DETAILED),
    replace(
        _scorer("TD_XGBoostPredict", "XGBoost", _NATIVE_LAYOUT, _DETAILED, *ROUNDS),
        spellings=("Prediction", "Confidence_Lower", "Confidence_upper", "Prob_"),
    ),
)
