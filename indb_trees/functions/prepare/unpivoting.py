"""Unpivoting and TD_Unpivoting: turning columns into rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.functions.common.arguments import INPUT_TABLE, NO_SEQUENCE
from indb_trees.functions.framework.running import Function, Query
from indb_trees.functions.framework.spec import Argument, argument, flag, optional, required
from indb_trees.functions.framework.values import COLUMNS, NAME, texts

TARGET_COLUMNS = required("TargetColumns ColsToUnpivot Unpivot", COLUMNS, "The columns to turn into rows.")
ACCUMULATE = optional("Accumulate ColsToAccumulate", COLUMNS, "Columns to copy to every row.")

ATTRIBUTE_COLUMN = argument("AttributeColumn", NAME, "attribute", "The output's column of names.")
VALUE_COLUMN = argument("ValueColumn", NAME, "value_col", "Its column of values, as text.")
INPUT_TYPES = flag(
    "InputTypes KeepInputColumnTypes", "Three columns of values instead, ending in `_long`, `_double` and `_str`."
)

ID_COLUMN = optional("IDColumn", COLUMNS, "The row's id.")
ATTRIBUTE_ALIAS_LIST = optional("AttributeAliasList", texts("names"), "A name for each target, instead of its own.")
ATTRIBUTE_COL_NAME = argument("AttributeColName", NAME, "AttributeName", "The output's column of names.")
VALUE_COL_NAME = argument(
    "ValueColName", NAME, "AttributeValue", "Its column of values: numbers if all targets are, or else text."
)
INCLUDE_NULLS = flag("IncludeNulls", "A NULL gives a row too.")
TD_INPUT_TYPES = flag("InputTypes", "Two columns of values instead, ending in `_Num` and `_Char`.")
OUTPUT_VARCHAR = flag("OutputVarchar", "The values are text in any case.")
INDEXED_ATTRIBUTE = flag("IndexedAttribute", "Name each target by its position in the input, from 0.")
INCLUDE_DATA_TYPES = flag("IncludeDataTypes", "Add each target's type, as `DataType`.")


class _Unpivoted(NamedTuple):
    """An output column that has SQL for its value in each target's row."""

    name: str
    values: list[str]


class _UnpivotingQuery(Query):
    """What the two functions share."""

    @cached_property
    def targets(self) -> list[Column]:
        return self.tables[INPUT_TABLE].many(self.call, TARGET_COLUMNS)

    def copied(self, key: Argument[list[str] | None]) -> list[Column]:
        """Return the columns that an argument copies to every row."""
        targets = self.targets
        columns = self.tables[INPUT_TABLE].many(self.call, key)
        for column in columns:
            if column in targets:
                raise self.call.error(key, f"{column.name} is in both {key.name} and TargetColumns.")
        return columns

    def value_column(self, name: str, type: str, held: Sequence[Column]) -> _Unpivoted:
        """Return a column that holds the values of the targets `held`, and NULL for the others."""
        dialect = self.dialect
        is_held = set(held)
        values = []
        for column in self.targets:
            value = dialect.name(column.name)
            if column not in is_held:
                value = "NULL"
            elif type == "VARCHAR":
                value = dialect.spelt(value, column.type)
            values.append(dialect.cast(value, type))
        return _Unpivoted(name, values)

    def unpivot(self, columns: Sequence[Column | _Unpivoted], inline: bool) -> str:
        """Write the query with these columns, and a row for each input row and target."""
        self.check_distinct((column.name for column in columns), self.call.span_of(ACCUMULATE))
        copied, items = [], []
        lists = {}
        for position, column in enumerate(columns):
            if isinstance(column, Column):
                copied.append(self.dialect.name(column.name))
                items.append(self.dialect.name(column.name))
            else:
                lists[f"indb_{position}"] = self.dialect.array(column.values)
                items.append(f"indb_{position} AS {self.quoted(column.name)}")
        unnested = ", ".join([*copied, self.dialect.unnested(lists)])
        rows = f"SELECT {unnested} FROM {self.tables[INPUT_TABLE].from_item(inline)}"
        return f"SELECT {', '.join(items)} FROM ({rows}) AS q"


class Unpivoting(_UnpivotingQuery):
    def query(self, inline: bool, is_stored: bool) -> str:
        copied = sorted(self.copied(ACCUMULATE), key=self.tables[INPUT_TABLE].columns.index)
        names = _Unpivoted(self.call[ATTRIBUTE_COLUMN], [self.dialect.text(column.name) for column in self.targets])
        return self.unpivot([*copied, names, *self._value_columns()], inline)

    def _value_columns(self) -> list[_Unpivoted]:
        name = self.call[VALUE_COLUMN]
        if not self.call[INPUT_TYPES]:
            return [self.value_column(name, "VARCHAR", self.targets)]
        whole = [column for column in self.targets if column.is_integer]
        fractional = [column for column in self.targets if column.family is Family.NUMBER and not column.is_integer]
        others = [column for column in self.targets if column.family is not Family.NUMBER]
        return [
            self.value_column(f"{name}_long", "BIGINT", whole),
            self.value_column(f"{name}_double", "DOUBLE", fractional),
            self.value_column(f"{name}_str", "VARCHAR", others),
        ]


class TDUnpivoting(_UnpivotingQuery):
    def query(self, inline: bool, is_stored: bool) -> str:
        call = self.call
        ids = self.copied(ID_COLUMN)
        names = _Unpivoted(call[ATTRIBUTE_COL_NAME], self._attribute_names())
        values = self._value_columns()
        columns: list[Column | _Unpivoted] = [*ids, names, *values]
        if call[INCLUDE_DATA_TYPES]:
            columns.append(_Unpivoted("DataType", [self.dialect.text(column.type) for column in self.targets]))
        columns += [column for column in self.copied(ACCUMULATE) if column not in ids]
        query = self.unpivot(columns, inline)
        if call[INCLUDE_NULLS]:
            return query
        is_present = " OR ".join(f"{self.quoted(column.name)} IS NOT NULL" for column in values)
        return f"SELECT * FROM ({query}) AS q WHERE {is_present}"

    def _attribute_names(self) -> list[str]:
        """Write SQL for each target's name."""
        call, targets = self.call, self.targets
        aliases = call[ATTRIBUTE_ALIAS_LIST] or [column.name for column in targets]
        if len(aliases) != len(targets):
            message = f"There are {len(targets)} TargetColumns, but {len(aliases)} aliases."
            raise call.error(ATTRIBUTE_ALIAS_LIST, message)
        if call[INDEXED_ATTRIBUTE]:
            call.refuse(ATTRIBUTE_ALIAS_LIST, reason="cannot be used with IndexedAttribute")
            return [str(self.tables[INPUT_TABLE].columns.index(column)) for column in targets]
        return [self.dialect.text(alias) for alias in aliases]

    def _value_columns(self) -> list[_Unpivoted]:
        call = self.call
        name = call[VALUE_COL_NAME]
        numbers = [column for column in self.targets if column.family is Family.NUMBER]
        others = [column for column in self.targets if column.family is not Family.NUMBER]
        if not call[TD_INPUT_TYPES]:
            type = "VARCHAR" if call[OUTPUT_VARCHAR] or others else _common_type(numbers)
            return [self.value_column(name, type, self.targets)]
        if call[OUTPUT_VARCHAR]:
            raise call.error(OUTPUT_VARCHAR, "OutputVarchar cannot be used with InputTypes.")
        return [
            self.value_column(f"{name}_Num", _common_type(numbers), numbers),
            self.value_column(f"{name}_Char", "VARCHAR", others),
        ]


def _common_type(numbers: Sequence[Column]) -> str:
    if len({column.type for column in numbers}) == 1:
        return numbers[0].type
    return "BIGINT" if all(column.is_integer for column in numbers) else "DOUBLE"


UNPIVOTING = Function(
    "Unpivoting",
    "Turns columns into rows: the accumulated columns, the attribute and the value. A NULL gives a row too.",
    ("Unpivot",),
    inputs=(INPUT_TABLE,),
    arguments=(TARGET_COLUMNS, ACCUMULATE, ATTRIBUTE_COLUMN, VALUE_COLUMN, INPUT_TYPES, NO_SEQUENCE),
    runner=Unpivoting,
)
TD_UNPIVOTING = Function(
    "TD_Unpivoting",
    "Turns columns into rows: the id, the attribute, the value and the accumulated columns.",
    inputs=(INPUT_TABLE,),
    arguments=(
        ID_COLUMN,
        TARGET_COLUMNS,
        ACCUMULATE,
        ATTRIBUTE_ALIAS_LIST,
        ATTRIBUTE_COL_NAME,
        VALUE_COL_NAME,
        INCLUDE_NULLS,
        TD_INPUT_TYPES,
        OUTPUT_VARCHAR,
        INDEXED_ATTRIBUTE,
        INCLUDE_DATA_TYPES,
    ),
    runner=TDUnpivoting,
)
