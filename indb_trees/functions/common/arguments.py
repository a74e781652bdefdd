"""The inputs and arguments that the functions of several folders take."""

from __future__ import annotations

from indb_trees.functions.framework.spec import input_role, optional
from indb_trees.functions.framework.values import COLUMN, COLUMNS, LABEL, Choice, WholeNumber, texts
from indb_trees.metrics.names import CLASS_METRICS, VALUE_METRICS

# A table that needs no model

INPUT_TABLE = input_role("InputTable input", "The rows.")
NO_SEQUENCE = optional(
    "SequenceInputBy UniqueID", texts("'input:column' items"), "No effect: nothing here depends on the rows' order."
)

# Applying a model to rows

MODEL = input_role("Model ModelTable Forest ModelFile", "The model.")
# For a function that has no other input.
MODEL_ALONE = input_role("Model ModelTable InputTable input", "The model.")
ROWS_TO_SCORE = input_role(
    "InputTable input AttributeTable AttributeTableName", "The rows to score, dense or key-value."
)
ID_COLUMN = optional(
    "IDColumn IDColumns IdCol AttrTablePIDColumns", COLUMNS, "The row's id; required for key-value input."
)
ATTRIBUTE_NAME_COLUMNS = optional(
    "AttributeNameColumns AttributeNameColumn AttrTableGroupByColumns",
    COLUMNS,
    "Key-value input: the attribute's name.",
)
ATTRIBUTE_VALUE_COLUMN = optional(
    "AttributeValueColumn AttrTableValColumn", COLUMN, "Key-value input: the attribute's value."
)
ROW_ARGUMENTS = (ID_COLUMN, ATTRIBUTE_NAME_COLUMNS, ATTRIBUTE_VALUE_COLUMN)
ACCUMULATE = optional("Accumulate AccumulateLabel", COLUMNS, "Columns to copy to the output.")
NUMERIC_INPUTS = optional("NumericInputs", COLUMNS, "If given, must be the model's.")
CATEGORICAL_INPUTS = optional("CategoricalInputs", COLUMNS, "If given, must be the model's.")
MODEL_TYPE = optional("ModelType", Choice("classification", "regression"), "If given, must be the model's.")
FIRST_ROUNDS = optional("IterNum NumBoostRounds", WholeNumber(1, 100_000), "Use only the first rounds.")
NUM_BOOSTED_TREES = optional(
    "NumBoostedTrees NumParallelTrees",
    WholeNumber(1, 10_000, minus_one="any"),
    "No effect: there is one booster, trained on all rows.",
)

# Judging a model

_SAS_OBJECTIVES = {"misc": "misclassification", "mcll": "log_loss", "ase": "mse", "rase": "rmse"}
OBJECTIVE = optional(
    "Objective",
    Choice(*CLASS_METRICS, *VALUE_METRICS, synonyms=_SAS_OBJECTIVES),
    "Otherwise XGBoost's own loss, and for the other trainers `brier` or `mse`.",
)
TARGET_EVENT = optional(
    "TargetEvent", LABEL, "The class of AUC, F1 and KS; otherwise the second of two, or the mean of more."
)
CLASS_WEIGHTS = optional(
    "ClassWeights", texts("'balanced', or 'label:weight' items"), "Multiplies the weight of each class's rows."
)
