"""The arguments that CrossValidate and AutoTune add to their trainer's."""

from __future__ import annotations

from indb_trees.functions.framework.spec import argument, optional, required
from indb_trees.functions.framework.values import NAME, Choice, RealNumber, WholeNumber, texts

FUNCTION = required("Function", NAME, "The trainer. Its inputs and arguments are this call's too.")

NUM_FOLDS = argument("NumFolds", WholeNumber(2, 100), 5, "Each has its share of each class.")

TUNING_FOLDS = optional("NumFolds", WholeNumber(2, 100), "Judge by cross-validation instead of validation rows.")
SEARCH_METHOD = argument(
    "SearchMethod", Choice("ga", "bayesian", "lhs", "random", "grid"), "ga", "How trials are picked."
)
MAX_EVALS = argument("MaxEvals", WholeNumber(1, 10_000), 50, "The most trials.")
MAX_TIME = argument("MaxTime", RealNumber(0), 36_000, "Seconds after which the search ends.")
TUNE_RANGES = optional(
    "TuneRanges", texts("'argument:least:greatest' items"), "Ranges to add to the usual ones, or to replace them."
)
