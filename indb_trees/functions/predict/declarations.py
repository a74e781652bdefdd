"""The declarations of the scorers."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.common.arguments import (
    ACCUMULATE,
    CATEGORICAL_INPUTS,
    FIRST_ROUNDS,
    MODEL,
    MODEL_TYPE,
    NO_SEQUENCE,
    NUM_BOOSTED_TREES,
    NUMERIC_INPUTS,
    ROW_ARGUMENTS,
    ROWS_TO_SCORE,
)
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.predict.scorer import (
    DETAILED,
    OUTPUT_PROB,
    REASONS,
    RESPONSES,
    LayoutPart,
    OutputSpellings,
    Scorer,
)
from indb_trees.functions.predict.scoring import scoring_runner

_ARGUMENTS = (
    *ROW_ARGUMENTS,
    ACCUMULATE,
    OUTPUT_PROB,
    RESPONSES,
    NUMERIC_INPUTS,
    CATEGORICAL_INPUTS,
    MODEL_TYPE,
    REASONS,
    NO_SEQUENCE,
)
_ROUNDS = (FIRST_ROUNDS, NUM_BOOSTED_TREES)

_Layout = tuple[LayoutPart, ...]
_PLAIN_LAYOUT: _Layout = ("id", "prediction", "prob", "accumulated")
_FOREST_LAYOUT: _Layout = ("accumulated", "id", "prediction", "confidence", "tree", "prob")
_XGBOOST_LAYOUT: _Layout = ("id", "accumulated", "prediction", "confidence", "prob")
_TD_LAYOUT: _Layout = ("id", "prediction", "confidence", "prob", "tree", "accumulated")


def _scorer(names: str, family: str | None, layout: _Layout, *arguments: Argument[object]) -> Scorer:
    name, *aliases = names.split()
    return Scorer(
        name,
        f"Scores rows with a model from {family}." if family else "Scores rows with any model.",
        tuple(aliases),
        inputs=(ROWS_TO_SCORE, MODEL),
        arguments=(*_ARGUMENTS, *arguments),
        runner=scoring_runner,
        family=family,
        layout=layout,
    )


SCORERS = (
    _scorer("Predict", None, _PLAIN_LAYOUT),
    replace(_scorer("DecisionTreePredict Single_Tree_Predict", "DecisionTree", _PLAIN_LAYOUT), has_label_columns=True),
    _scorer("DecisionForestPredict Forest_Predict", "DecisionForest", _FOREST_LAYOUT, DETAILED),
    replace(_scorer("AdaBoostPredict", "AdaBoost", _PLAIN_LAYOUT), has_label_columns=True),
    _scorer("XGBoostPredict", "XGBoost", _XGBOOST_LAYOUT, *_ROUNDS),
    _scorer("TD_DecisionForestPredict", "DecisionForest", _TD_LAYOUT, DETAILED),
    replace(
        _scorer("TD_XGBoostPredict", "XGBoost", _TD_LAYOUT, DETAILED, *_ROUNDS),
        spellings=OutputSpellings("Prediction", "Confidence_Lower", "Confidence_upper", "Prob_"),
    ),
)
