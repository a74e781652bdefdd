"""The functions that explain a model, or ship it."""

from __future__ import annotations

from indb_trees.functions.catalogue.scorers import ACCUMULATE, INPUTS, MODEL, MODEL_TYPE, ROUNDS, ROWS
from indb_trees.functions.catalogue.wrappers import OBJECTIVE
from indb_trees.functions.explain.dependence import USUAL_LEVELS, USUAL_POINTS, PartialDependence
from indb_trees.functions.explain.importance import FeatureImportance
from indb_trees.functions.explain.rules import TreeRules
from indb_trees.functions.explain.shap import Shap, TDShap
from indb_trees.functions.export.publishing import Publishing
from indb_trees.functions.framework.spec import Choice, Function, Real, Whole
from indb_trees.functions.framework.terms import CLASS_WEIGHTS, COLUMN, COLUMNS, NAME, argument, flag, table

_SAMPLE = (
    argument("MaxRows", Whole(1), 20_000, "Of more rows, a sample of so many is used."),
    argument("Seed", Whole(), 1, "Fixes the sample."),
)

EXPLAINERS = (
    Function(
        "TreeRules",
        "For each leaf: `tree`, `node`, the `rule` that selects its rows, `size` and `prediction`. A booster's "
        "prediction is what the leaf adds to the score, and for classes `label` says whose.",
        inputs=(MODEL,),
        runner=TreeRules,
        is_job=True,
    ),
    Function(
        "FeatureImportance",
        "For each `feature`: its splits' total gain as `importance`, their number as `splits`, and their `cover`. "
        "With rows, `permutation_importance` is how much worse the objective gets when the feature is shuffled.",
        inputs=(MODEL, table("InputTable input", "Rows with their response, dense or key-value.")),
        arguments=(
            *ROWS,
            argument("ResponseColumn", COLUMN, None, "Otherwise the column that the model was trained on."),
            OBJECTIVE,
            argument(
                "Quantile",
                Real(0, 1, excludes_low=True, excludes_high=True),
                None,
                "For `pinball`; otherwise the model's.",
            ),
            argument("WeightColumn", COLUMN, None, "Otherwise the model's, if the rows have that column."),
            argument("ClassWeights", CLASS_WEIGHTS, None, "Otherwise the model's."),
            *_SAMPLE,
        ),
        runner=FeatureImportance,
        is_job=True,
    ),
    Function(
        "SHAP",
        "The id, the accumulated columns, `shap_<input>` for each input, and `base_value`. With more than two "
        "classes there is a row for each `label`.",
        inputs=INPUTS,
        arguments=(*ROWS, ACCUMULATE),
        runner=Shap,
        is_job=True,
    ),
    Function(
        "TD_SHAP",
        "SHAP with the columns `TD_<input>_SHAP` and, for classes, `label`.",
        inputs=INPUTS,
        outputs=(table("GlobalExplanation", "Each input's mean absolute value, for each `label`."),),
        arguments=(
            *ROWS,
            ACCUMULATE,
            argument("InputColumns", COLUMNS, None, "If given, must be the model's. It orders the output."),
            argument(
                "TrainingFunction", Choice("td_decisionforest", "td_xgboost"), None, "If given, must be the model's."
            ),
            MODEL_TYPE,
            flag("Detailed", "Add each tree's own rows, with `tree_num` and for boosting `iter_num`."),
            *ROUNDS,
        ),
        runner=TDShap,
        is_job=True,
    ),
    Function(
        "PartialDependence",
        "For each `feature` and some of its values: the mean `prediction` if every row had that `value`. For classes "
        "it is the probability of `label`: the second of two, or each of more. `numeric_value` is an ordered value "
        "as a number, in seconds for a time. `levels_left_out` counts a category's levels that are not shown.",
        inputs=INPUTS,
        arguments=(
            *ROWS,
            argument("InputColumns", COLUMNS, None, "The features; otherwise all that the model uses."),
            argument(
                "NumPoints",
                Whole(1, 1000),
                None,
                f"The most values of each; otherwise {USUAL_POINTS}, or {USUAL_LEVELS} levels.",
            ),
            *_SAMPLE,
        ),
        runner=PartialDependence,
        is_job=True,
    ),
    Function(
        "PublishModel",
        "Stores a table macro that returns a table's columns, `prediction` and `prob_<label>` for each class.",
        inputs=(MODEL,),
        arguments=(
            argument("Name", NAME, None, "The macro. One that was published before is replaced.", required=True),
        ),
        runner=Publishing,
        is_job=True,
    ),
)
