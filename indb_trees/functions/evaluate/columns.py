"""The arguments that name an evaluator's columns, and reading numbers from such a column."""

from __future__ import annotations

from indb_trees.engines.base.dialect import Family
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.common.observed import checked_number
from indb_trees.functions.framework.running import Runner
from indb_trees.functions.framework.spec import Argument, required
from indb_trees.functions.framework.values import COLUMN

OBSERVATION_COLUMN = required("ObservationColumn ObsColumn ExpectColumn", COLUMN, "The true value.")
PREDICTION_COLUMN = required("PredictionColumn PredictColumn", COLUMN, "The predicted value.")


def numbers_in(runner: Runner, key: Argument[str]) -> str:
    """Write SQL for the numbers in the column that an argument names."""
    column = runner.tables[INPUT_TABLE].one(runner.call, key)
    if column.family not in (Family.NUMBER, Family.TEXT, Family.BOOLEAN):
        raise runner.call.error(key, f"{column.name} is {column.type}, but must hold numbers.")
    return checked_number(runner.dialect, runner.dialect.name(column.name), column)
