"""The functions that run a trainer many times."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.framework.spec import Choice, Function, Real, Text, Trainer, Whole
from indb_trees.functions.framework.terms import NAME, argument, changed, table
from indb_trees.functions.tune.crossvalidation import FOLD_METRICS, CrossValidation
from indb_trees.functions.tune.tuning import Tuning
from indb_trees.metrics.figures import CLASS_METRICS, VALUE_METRICS

_FUNCTION = argument(
    "Function", NAME, None, "The trainer. Its inputs and arguments are this call's too.", required=True
)
_EVENT = argument(
    "TargetEvent",
    Text("a label"),
    None,
    "The class of AUC, F1 and KS; otherwise the second of two, or the mean of more.",
)
_SAS_OBJECTIVES = {"misc": "misclassification", "mcll": "log_loss", "ase": "mse", "rase": "rmse"}
OBJECTIVE = argument(
    "Objective",
    Choice(*CLASS_METRICS, *VALUE_METRICS, others=_SAS_OBJECTIVES),
    None,
    "Otherwise XGBoost's own loss, and for the other trainers `brier` or `mse`.",
)

WRAPPERS = (
    Function(
        "CrossValidate",
        "For each `fold`: `training_rows`, `validation_rows`, and the metrics "
        f"{', '.join(f'`{name}`' for name in FOLD_METRICS)}. Those of the other model type are NULL, "
        "and so are the last two unless they are the model's own loss.",
        arguments=(_FUNCTION, argument("NumFolds", Whole(2, 100), 5, "Each has its share of each class."), _EVENT),
        runner=CrossValidation,
        is_job=True,
        wraps_trainer=True,
    ),
    Function(
        "AutoTune",
        "For each `trial`: its `status`, `objective`, `is_best`, the tuned arguments and `seconds`.",
        outputs=(table("OutputTable", "The best trial's model, trained again on all rows."),),
        arguments=(
            _FUNCTION,
            argument("SearchMethod", Choice("ga", "bayesian", "lhs", "random", "grid"), "ga", "How trials are picked."),
            OBJECTIVE,
            argument("MaxEvals", Whole(1, 10_000), 50, "The most trials."),
            argument("MaxTime", Real(0), 36_000, "Seconds after which the search ends."),
            argument("NumFolds", Whole(2, 100), None, "Judge by cross-validation instead of validation rows."),
            argument(
                "TuneRanges",
                Text("'argument:least:greatest' items", True),
                None,
                "Ranges to add to the usual ones, or to replace them.",
            ),
            _EVENT,
        ),
        runner=Tuning,
        is_job=True,
        wraps_trainer=True,
    ),
)


def wrapping(wrapper: Function, trainer: Trainer) -> Trainer:
    """The trainer under the wrapper's name, with the arguments of both."""
    idle = (
        ("ReturnModel", "OutOfBag")
        if wrapper.outputs
        else ("ReturnModel", "OutOfBag", "DropOutputTable", "ValidationTable")
    )
    return replace(
        trainer,
        name=wrapper.name,
        inputs=tuple(role for role in trainer.inputs if role.name not in idle),
        outputs=wrapper.outputs,
        arguments=changed(tuple(item for item in trainer.arguments if item.name not in idle), *wrapper.arguments),
        runner=wrapper.runner,
        wraps_trainer=True,
    )
