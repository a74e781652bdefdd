"""Reading training rows that have a row for each id and attribute."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error
from indb_trees.functions.framework.relation import InputTables, Relation
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.reading.key_value import KeyValueTable, read_key_value
from indb_trees.learn.data.source import ResponseColumns, Source
from indb_trees.model.inputs import Input
from indb_trees.model.labels import label_value
from indb_trees.score.rows import attribute_name
from indb_trees.syntax.nodes import Value


class KeyValueReader(TrainingReader):
    has_fixed_bins = True

    def __init__(self, db: Database, call: TrainerCall, tables: InputTables, table: Relation) -> None:
        super().__init__(db, call, tables, table, ids=table.many(call, arg.ID_COLUMN))
        call.require(
            arg.ID_COLUMN, arg.ATTRIBUTE_NAME_COLUMNS, arg.ATTRIBUTE_VALUE_COLUMN, reason="for key-value input"
        )
        call.refuse(*arg.INPUT_LISTS, reason="is for dense input. Name categories in a CategoricalAttributeTable")
        self.input_columns = []
        self.listed_categories = []
        self._attribute = table.many(call, arg.ATTRIBUTE_NAME_COLUMNS)
        self._value = table.one(call, arg.ATTRIBUTE_VALUE_COLUMN)
        self._responses = tables.get(arg.RESPONSE_TABLE)
        if self._responses:
            for column in self.ids:
                # Raises if the ResponseTable lacks it.
                self._responses.column(Value(column.name, call.span_of(arg.ID_COLUMN)))

    def for_validation(self, table: Relation) -> KeyValueReader:
        return KeyValueReader(self.db, self.call, self.tables, table)

    def typed_columns(self, source: Source) -> dict[str, Column]:
        # Only times need a type, for scoring to check their clock against.
        if self._value.family is not Family.TIME:
            return {}
        return {item.name: self._value for item in source.inputs}

    def _absent_level(self, text: str) -> str:
        if self._value.family is not Family.BOOLEAN:
            return super()._absent_level(text)
        truth = label_value(text, has_booleans=True)
        if truth not in (0, 1):
            raise self.call.error(arg.ABSENT_VALUE, f"AbsentValue is '{text}', but the values are booleans.")
        return "true" if truth else "false"

    def _read(self, target: ResponseColumns, inputs: tuple[Input, ...]) -> Source:
        facts = KeyValueTable(
            relation=self.table.sql,
            ids=self.ids,
            attribute=self._attribute,
            value=self._value,
            categorical=self._categorical_attributes(),
            absent=self.absent_value(),
            responses=self._responses.sql if self._responses else None,
        )
        return read_key_value(self.db, facts, target, inputs)

    def _categorical_attributes(self) -> set[str]:
        names: set[str | None] = set()
        if listing := self.tables.get(arg.CATEGORICAL_ATTRIBUTE_TABLE):
            query = f"SELECT DISTINCT {described_attribute(self, listing)} FROM {listing.sql}"
            names.update(name for (name,) in self.db.rows(query))
        # Beside an InputTable, an AttributeTable gives each attribute's type.
        if arg.INPUT_TABLE in self.call and arg.ATTRIBUTE_TABLE in self.call:
            names.update(self._typed_as_categories(self.tables[arg.ATTRIBUTE_TABLE]))
        return {name for name in names if name is not None}

    def _typed_as_categories(self, types: Relation) -> list[str | None]:
        dialect = self.db.dialect
        code_text = dialect.cast(dialect.name(types.needed("attributetype").name), "VARCHAR")
        codes = self.db.rows(f"SELECT DISTINCT {described_attribute(self, types)}, {code_text} FROM {types.sql}")
        for name, code in codes:
            if code not in ("0", "1"):
                message = f"The attributetype of {name} is {code}; use 1 for numeric or 0 for categorical."
                raise Error(message, types.span)
        return [name for name, code in codes if code == "0"]


def described_attribute(reader: TrainingReader, table: Relation) -> str:
    """Write SQL for an attribute's name in a table that describes attributes.

    It is in the AttributeNameColumns if the table has them all, and else in `attribute`.
    """
    wanted = reader.table.many(reader.call, arg.ATTRIBUTE_NAME_COLUMNS)
    found = [table.find(column.name) for column in wanted]
    columns = [column for column in found if column]
    if not columns or len(columns) < len(wanted):
        columns = [table.needed("attribute")]
    return attribute_name(reader.db.dialect, columns)
