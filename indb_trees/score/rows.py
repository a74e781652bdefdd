"""Preparing the rows to score, from dense or key-value input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.model.inputs import Kind, absent_as, identity, read_label
from indb_trees.model.model import Model
from indb_trees.score.matching import input_value


@dataclass(frozen=True)
class ScoringRows:
    """A query with the columns `c0`, `c1`, ... that pass to the output, and the values of the model's used inputs.

    Dense rows hold each input in `x{slot}`. Sparse rows hold the lists `slots`, `numbers` and `texts`.
    """

    sql: str
    carried: int
    is_sparse: bool = False

    @property
    def lists(self) -> list[str]:
        """The columns of `listed` that hold the values."""
        return ["slots", "numbers", "texts"] if self.is_sparse else ["numbers", "texts"]

    @property
    def carried_columns(self) -> list[str]:
        """The select items that pass the carried columns on."""
        return [f"c{index}" for index in range(self.carried)]


def named_items(columns: Mapping[str, str]) -> list[str]:
    """Write a select item for each name and its SQL."""
    return [f"{sql} AS {name}" for name, sql in columns.items()]


def value_items(values: Sequence[str]) -> list[str]:
    """Write the select items of dense rows, given SQL for each used input."""
    return [f"{value} AS x{slot}" for slot, value in enumerate(values)]


def rows_from(relation: str, carried: Sequence[str], values: Sequence[str]) -> ScoringRows:
    """Return dense rows, given SQL over a FROM item for each carried column and each used input."""
    items = [f"{sql} AS c{index}" for index, sql in enumerate(carried)] + value_items(values)
    return ScoringRows(f"SELECT {', '.join(items) or '1'} FROM {relation}", len(carried))


def dense_rows(
    dialect: Dialect, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]
) -> ScoringRows:
    """Return the rows of a FROM item, in which `inputs` are the columns of the model's used inputs."""
    values = [
        input_value(dialect, model, item, dialect.name(column.name), column)
        for item, column in zip(model.used_inputs, inputs, strict=True)
    ]
    return rows_from(relation, [dialect.name(column.name) for column in carried], values)


def sparse_rows(
    dialect: Dialect,
    model: Model,
    relation: str,
    carried: Sequence[Column],
    ids: Sequence[Column],
    attribute: Sequence[Column],
    value: Column,
) -> ScoringRows:
    """Return a row for each id of key-value input. An id whose rows differ in a carried column gets the least value."""
    name = attribute_name(dialect, attribute)
    keys = {f"k{index}": identity(dialect, dialect.name(column.name), column) for index, column in enumerate(ids)}
    cells = {
        **keys,
        **{f"c{index}": dialect.name(column.name) for index, column in enumerate(carried)},
        "attribute": name,
        "cell": dialect.name(value.name),
        "slot": dialect.level_number(name, list(model.slots)),
    }
    slots = dialect.collected("slot")
    complaint = ["'The id '", *keys, "' has the same attribute in more than one row.'"]
    columns = {
        **{f"c{index}": dialect.extreme("min", f"c{index}", column) for index, column in enumerate(carried)},
        "slots": dialect.checked(slots, dialect.has_repeats(slots), *complaint),
        "numbers": dialect.collected(_cell_value(dialect, model, value, categorical=False)),
        "texts": dialect.collected(_cell_value(dialect, model, value, categorical=True)),
    }
    query = f"SELECT {', '.join(named_items(cells))} FROM {relation}"
    query = f"SELECT {', '.join(named_items(columns))} FROM ({query}) AS q GROUP BY {', '.join(keys)}"
    return ScoringRows(query, len(carried), is_sparse=True)


def _cell_value(dialect: Dialect, model: Model, value: Column, categorical: bool) -> str:
    """Write `cell` as the input of its `slot` reads it, or NULL if that input is of the other sort."""
    slots_by_reading: dict[str, list[str]] = {}
    for slot, item in enumerate(model.used_inputs):
        if item.kind.is_categorical == categorical:
            reading = input_value(dialect, model, item, "cell", value, "attribute")
            slots_by_reading.setdefault(reading, []).append(str(slot))
    if not slots_by_reading:
        return dialect.cast("NULL", "VARCHAR" if categorical else "DOUBLE")
    whens = " ".join(f"WHEN slot IN ({', '.join(slots)}) THEN {sql}" for sql, slots in slots_by_reading.items())
    return f"CASE {whens} END"


def densified(dialect: Dialect, model: Model, rows: ScoringRows) -> ScoringRows:
    """Return the same rows with a column for each used input."""
    if not rows.is_sparse:
        return rows
    values = [
        sparse_value(dialect, model, str(slot), item.kind.is_categorical) for slot, item in enumerate(model.used_inputs)
    ]
    return ScoringRows(
        f"SELECT {', '.join(rows.carried_columns + value_items(values))} FROM ({rows.sql}) AS q", rows.carried
    )


def listed(dialect: Dialect, model: Model, rows: ScoringRows) -> str:
    """Write a query of the carried columns and `rows.lists`, for a scorer that finds each input by its slot."""
    if rows.is_sparse:
        return rows.sql
    items = rows.carried_columns
    for name, type, categorical in (("numbers", "DOUBLE", False), ("texts", "VARCHAR", True)):
        values = [
            f"x{slot}" if item.kind.is_categorical == categorical else "NULL"
            for slot, item in enumerate(model.used_inputs)
        ]
        items.append(f"{dialect.array(values, type)} AS {name}")
    return f"SELECT {', '.join(items)} FROM ({rows.sql}) AS q"


def listed_value(dialect: Dialect, model: Model, rows: ScoringRows, slot: str, categorical: bool) -> str:
    """Write the number or the text that a row of `listed` has for the input in a slot."""
    if rows.is_sparse:
        return sparse_value(dialect, model, slot, categorical)
    return dialect.element("texts" if categorical else "numbers", slot)


def sparse_value(dialect: Dialect, model: Model, slot: str, categorical: bool) -> str:
    """Write the number or the text that a sparse row has for the input in a slot, or else the model's AbsentValue."""
    position = dialect.position("slots", slot)
    value = dialect.element("texts" if categorical else "numbers", position)
    if model.header.absent_value is None:
        return value
    text = model.header.absent_value
    absent = absent_literal(dialect, text, Kind.TEXT if categorical else Kind.NUMBER)
    if categorical and absent_as(Kind.CODE, text) != text:
        is_code = dialect.lookup((item.kind is Kind.CODE for item in model.used_inputs), "BOOLEAN", slot)
        absent = f"CASE WHEN {is_code} THEN {absent_literal(dialect, text, Kind.CODE)} ELSE {absent} END"
    return f"CASE WHEN {position} IS NULL THEN {absent} ELSE {value} END"


def absent_literal(dialect: Dialect, absent: str, kind: Kind) -> str:
    """Write AbsentValue as a constant for an input of this kind."""
    value = absent_as(kind, absent)
    if value is None:
        return dialect.cast("NULL", "DOUBLE")
    return dialect.text(value) if isinstance(value, str) else dialect.number(value)


def attribute_name(dialect: Dialect, columns: Sequence[Column]) -> str:
    """Write the name of a key-value row's attribute. That of several columns is their values with commas between."""
    parts = [read_label(dialect, dialect.name(column.name), column, Kind.TEXT) for column in columns]
    if len(parts) == 1:
        return parts[0]
    for sign in "\\,":
        change = dialect.texts([sign, "\\" + sign])
        parts = [f"replace({part}, {change})" for part in parts]
    return "(" + " || ',' || ".join(parts) + ")"
