"""Reading training rows that have a column for each input."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error
from indb_trees.functions.framework.relation import InputTables, Relation
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.reading.dense import read_dense
from indb_trees.learn.data.source import ResponseColumns, Source
from indb_trees.model.inputs import Input, Kind
from indb_trees.syntax.nodes import Value

MAX_DENSE_INPUTS = 10_000


class DenseReader(TrainingReader):
    has_fixed_bins = False

    def __init__(
        self, db: Database, call: TrainerCall, tables: InputTables, table: Relation, like: DenseReader | None = None
    ) -> None:
        """Choose the inputs from the call's arguments, or for validation rows take those of the reader `like`."""
        super().__init__(db, call, tables, table, ids=[] if like else table.many(call, arg.ID_COLUMN))
        self._row_key: list[Column]
        self._kinds: dict[Column, Kind]
        if like:
            self._row_key = []
            self._kinds = {table.needed(column.name): kind for column, kind in like._kinds.items()}
            self.listed_categories = like.listed_categories
        else:
            sequence = self._sequence_columns()
            self._row_key = self.ids or sequence
            self._kinds = self._chosen_inputs()
            listed = set(table.many(call, arg.CATEGORICAL_INPUTS))
            self.listed_categories = [j for j, column in enumerate(self._kinds) if column in listed]
        self.input_columns = list(self._kinds)

    def for_validation(self, table: Relation) -> DenseReader:
        return DenseReader(self.db, self.call, self.tables, table, like=self)

    def typed_columns(self, source: Source) -> dict[str, Column]:
        return {column.name.rstrip(" "): column for column in self.input_columns}

    def _read(self, target: ResponseColumns, inputs: tuple[Input, ...]) -> Source:
        return read_dense(self.db, self.table.sql, target, list(self._kinds.items()), self._row_key)

    def _sequence_columns(self) -> list[Column]:
        """Return this table's columns in SequenceInputBy. An item without a role has that of the one before."""
        columns = []
        is_this_table = True
        for item in self.call.items(arg.SEQUENCE_INPUT_BY):
            name = item.text
            if ":" in name:
                role, _, name = name.partition(":")
                is_this_table = role.strip().lower() in ("input", "inputtable")
            if is_this_table:
                columns.append(self.table.column(Value(name, item.span)))
        return columns

    def _chosen_inputs(self) -> dict[Column, Kind]:
        table = self.table
        reserved = {self.target.response, self.target.weight, *self._row_key}
        if any(key in self.call for key in arg.INPUT_LISTS):
            kinds = self._listed_inputs(reserved)
        else:
            kinds = {
                column: self._kind(column, arg.INPUT_COLUMNS) for column in table.columns if column not in reserved
            }
        if not 0 < len(kinds) <= MAX_DENSE_INPUTS:
            message = f"{table.shown} has {len(kinds)} input columns; it needs 1 to {MAX_DENSE_INPUTS:,}."
            raise Error(message, table.span)
        # In name order, so that ties do not depend on the order of columns or arguments.
        return dict(sorted(kinds.items(), key=lambda pair: pair[0].name.rstrip(" ")))

    def _listed_inputs(self, reserved: set[Column | None]) -> dict[Column, Kind]:
        """Return the inputs of the three lists. A range skips the `reserved` columns, but a name does not."""
        call = self.call
        kinds: dict[Column, Kind] = {}
        # InputColumns comes last: the other two lists override what a type says.
        for key in (arg.CATEGORICAL_INPUTS, arg.NUMERIC_INPUTS, arg.INPUT_COLUMNS):
            for column in self.table.many(call, key):
                if column in reserved and not self._is_named(column, key):
                    continue
                if column == self.target.response:
                    raise call.error(key, f"{column.name} is the response, so it cannot be an input.")
                if column in kinds and key is not arg.INPUT_COLUMNS:
                    raise call.error(key, f"{column.name} is in both NumericInputs and CategoricalInputs.")
                kinds.setdefault(column, self._kind(column, key))
        return kinds

    def _is_named(self, column: Column, key: Argument[object]) -> bool:
        return any(self.table.find(item.text.strip().strip('"')) == column for item in self.call.items(key))

    def _kind(self, column: Column, listed_in: Argument[object]) -> Kind:
        if column.family is Family.OTHER:
            advice = "Cast it, or leave it out with InputColumns"
            message = f"The input {column.name} is {column.type}, which no tree can split. {advice}."
            raise self.call.error(listed_in, message)
        if listed_in is arg.INPUT_COLUMNS:
            return Kind.of(column, categorical=column.family in (Family.TEXT, Family.BOOLEAN))
        return Kind.of(column, categorical=listed_in is arg.CATEGORICAL_INPUTS)
