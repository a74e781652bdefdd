"""Deciding whether a trainer's call has dense or key-value input."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error
from indb_trees.functions.framework.relation import InputTables
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.reading.dense import DenseReader
from indb_trees.functions.train.reading.key_value import KeyValueReader
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.functions.train.trainer import TrainerCall

_KEY_VALUE_CLAUSES = (
    arg.ATTRIBUTE_NAME_COLUMNS,
    arg.ATTRIBUTE_VALUE_COLUMN,
    arg.ATTRIBUTE_TABLE,
    arg.RESPONSE_TABLE,
    arg.CATEGORICAL_ATTRIBUTE_TABLE,
)


def choose_reader(db: Database, call: TrainerCall, tables: InputTables) -> TrainingReader:
    """Return the reader of a call's training rows."""
    table = tables.get(arg.INPUT_TABLE) or tables.get(arg.ATTRIBUTE_TABLE)
    if not table:
        raise Error(f"{call.function.name} needs ON ... AS InputTable, or an AttributeTable.", call.span)
    if arg.INPUT_TABLE in call and arg.RESPONSE_TABLE in call:
        message = "An InputTable holds its own response, so it takes no ResponseTable."
        raise Error(message, tables[arg.RESPONSE_TABLE].span)
    if any(clause in call for clause in _KEY_VALUE_CLAUSES):
        return KeyValueReader(db, call, tables, table)
    return DenseReader(db, call, tables, table)
