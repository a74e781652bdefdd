"""What reading dense and key-value training rows have in common: the response, the weight and the task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import pointing_at
from indb_trees.functions.framework.relation import InputTables, Relation
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.losses import LOSS_FUNCTION, named_loss
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.source import ResponseColumns, Source
from indb_trees.model.inputs import Input, as_level


class TrainingReader(ABC):
    """A reader of one table of training or validation rows. Making one checks every name, and reads no row."""

    # Whether AutoTune must leave NumBins alone.
    has_fixed_bins: bool
    # The column that holds each input, in the inputs' order. Key-value input has none.
    input_columns: list[Column]
    # The positions of the inputs that CategoricalInputs names.
    listed_categories: list[int]

    def __init__(
        self, db: Database, call: TrainerCall, tables: InputTables, table: Relation, ids: list[Column]
    ) -> None:
        self.db = db
        self.call = call
        self.tables = tables
        self.table = table
        self.ids = ids
        self.target = _target(call, tables.get(arg.RESPONSE_TABLE) or table)

    def read(self) -> Source:
        """Read the training rows."""
        with pointing_at(self.table.span):
            return self._read(self.target, ())

    def read_like(self, training: Source) -> Source:
        """Read validation rows, with the inputs and classes of the training rows."""
        target = replace(self.target, classify=bool(training.labels), labels=training.labels)
        with pointing_at(self.table.span):
            return self._read(target, training.inputs)

    @abstractmethod
    def for_validation(self, table: Relation) -> TrainingReader:
        """Return the reader of a table of validation rows in the same layout."""

    @abstractmethod
    def typed_columns(self, source: Source) -> dict[str, Column]:
        """Return, by the input's name, the columns whose types the model remembers."""

    def absent_value(self) -> str | None:
        """Return AbsentValue, spelt as a level is, or None if absent attributes are NULL."""
        text = self.call[arg.ABSENT_VALUE]
        if text is None or text.strip().lower() in ("null", "nan"):
            return None
        return self._absent_level(text)

    def _absent_level(self, text: str) -> str:
        return as_level(text)

    @abstractmethod
    def _read(self, target: ResponseColumns, inputs: tuple[Input, ...]) -> Source:
        """Read the rows. `inputs` are those of the training rows, if these are validation rows."""


def _target(call: TrainerCall, table: Relation) -> ResponseColumns:
    response = table.one(call, arg.RESPONSE_COLUMN)
    if response.family is Family.OTHER:
        message = f"The response {response.name} is {response.type}, which cannot be predicted."
        raise call.error(arg.RESPONSE_COLUMN, message)
    weight = table.one_if_given(call, arg.WEIGHT_COLUMN)
    if arg.WEIGHTED in call and call[arg.WEIGHTED] != bool(weight):
        raise call.error(arg.WEIGHTED, "Weighted must be true with a WeightColumn, and false without one.")
    return ResponseColumns(response, weight, _classifies(call, response))


def _classifies(call: TrainerCall, response: Column) -> bool | None:
    """Whether the task is classification. None leaves it to the response's values."""
    # What each argument implies, if the call gives it.
    implications: dict[Argument[str | None], bool | None] = {
        arg.MODEL_TYPE: call[arg.MODEL_TYPE] == "classification",
        LOSS_FUNCTION: named_loss(call).classifies,
        arg.SPLIT_MEASURE: arg.MEASURE_CLASSIFIES.get(call.get(arg.SPLIT_MEASURE, "")),
        arg.RESPONSE_PROB_DIST_TYPE: True,
    }
    telling = [key for key, classifies in implications.items() if key in call and classifies is not None]
    for_classes = [f"{key.name}('{call[key]}')" for key in telling if implications[key]]
    for_numbers = [f"{key.name}('{call[key]}')" for key in telling if not implications[key]]
    if for_classes and for_numbers:
        message = f"{for_classes[0]} is for classification, but {for_numbers[0]} is for regression."
        raise call.error(telling[-1], message)
    if telling:
        return bool(for_classes)
    if response.family is not Family.NUMBER:
        return True
    return False if call.function.regresses_numbers else None
