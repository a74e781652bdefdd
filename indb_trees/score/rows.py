"""Preparing the rows to score, from dense or key-value input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.model.inputs import Kind, absent_as, identity, read_label
from indb_trees.model.model import Model
from indb_trees.score.matching import input_value

PASSING = "passing "


@dataclass(frozen=True)
class Rows:
    """A query with the columns `c0`, `c1`, ... that pass to the output, and the values of the model's used inputs.

    Dense rows hold input number j in `x{j}`. Sparse rows hold the lists `slots`, `numbers` and `texts`.
    """

    sql: str
    carried: int
    is_sparse: bool = False
    # All of the relation's columns pass instead, each with PASSING before its name.
    passes_all: bool = False

    @property
    def lists(self) -> list[str]:
        """The columns of `listed` that hold the values."""
        return ["slots"] * self.is_sparse + ["numbers", "texts"]

    @property
    def carried_columns(self) -> list[str]:
        return [f"COLUMNS('^{PASSING}')"] if self.passes_all else [f"c{index}" for index in range(self.carried)]


def dense_rows(
    dialect: Dialect, model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]
) -> Rows:
    items = [f"{dialect.name(column.name)} AS c{index}" for index, column in enumerate(carried)]
    for slot, (item, column) in enumerate(zip(model.used_inputs, inputs, strict=True)):
        items.append(f"{input_value(dialect, model, item, dialect.name(column.name), column)} AS x{slot}")
    return Rows(f"SELECT {', '.join(items) or '1'} FROM {relation}", len(carried))


def sparse_rows(
    dialect: Dialect,
    model: Model,
    relation: str,
    carried: Sequence[Column],
    ids: Sequence[Column],
    attribute: Sequence[Column],
    value: Column,
) -> Rows:
    """One row per id. An id whose rows differ in an accumulated column gets the least value."""
    used = model.used_inputs
    name, cell = attribute_name(dialect, attribute), dialect.name(value.name)
    readers: dict[str, list[int]] = {}
    for slot, item in enumerate(used):
        readers.setdefault(input_value(dialect, model, item, "cell", value, "attribute"), []).append(slot)

    def values(categorical: bool, kind: str) -> str:
        cases = "".join(
            f"WHEN slot IN ({', '.join(map(str, slots))}) THEN {sql} "
            for sql, slots in readers.items()
            if used[slots[0]].kind.is_categorical == categorical
        )
        return f"CASE {cases}END" if cases else dialect.cast("NULL", kind)

    keys = [f"k{index}" for index in range(len(ids))]
    cells = [
        *(
            f"{identity(dialect, dialect.name(column.name), column)} AS {key}"
            for key, column in zip(keys, ids, strict=True)
        ),
        *(f"{dialect.name(column.name)} AS c{index}" for index, column in enumerate(carried)),
        f"{name} AS attribute, {cell} AS cell",
        f"{dialect.level_number(name, [item.name for item in used])} AS slot",
    ]
    slots, repeated = dialect.collected("slot"), ["'The id '", *keys, "' has the same attribute in more than one row.'"]
    items = [
        *(f"{dialect.extreme('min', f'c{index}', column)} AS c{index}" for index, column in enumerate(carried)),
        f"{dialect.checked(slots, dialect.has_repeats(slots), *repeated)} AS slots",
        f"{dialect.collected(values(False, 'DOUBLE'))} AS numbers",
        f"{dialect.collected(values(True, 'VARCHAR'))} AS texts",
    ]
    sql = f"SELECT {', '.join(items)} FROM (SELECT {', '.join(cells)} FROM {relation}) GROUP BY {', '.join(keys)}"
    return Rows(sql, len(carried), is_sparse=True)


def densified(dialect: Dialect, model: Model, rows: Rows) -> Rows:
    if not rows.is_sparse:
        return rows
    items = rows.carried_columns
    for slot, item in enumerate(model.used_inputs):
        items.append(f"{sparse_value(dialect, model, str(slot), item.kind.is_categorical)} AS x{slot}")
    return Rows(f"SELECT {', '.join(items)} FROM ({rows.sql})", rows.carried)


def listed(dialect: Dialect, model: Model, rows: Rows) -> str:
    """A query of the carried columns and `rows.lists`, for a scorer that finds each input by its slot."""
    if rows.is_sparse:
        return rows.sql
    items = rows.carried_columns
    for name, type, categorical in (("numbers", "DOUBLE", False), ("texts", "VARCHAR", True)):
        own = [
            f"x{j}" if item.kind.is_categorical == categorical else "NULL" for j, item in enumerate(model.used_inputs)
        ]
        items.append(f"{dialect.array(own, type)} AS {name}")
    return f"SELECT {', '.join(items)} FROM ({rows.sql})"


def listed_value(dialect: Dialect, model: Model, rows: Rows, slot: str, categorical: bool) -> str:
    if rows.is_sparse:
        return sparse_value(dialect, model, slot, categorical)
    return dialect.element("texts" if categorical else "numbers", slot)


def sparse_value(dialect: Dialect, model: Model, slot: str, categorical: bool) -> str:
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
    value = absent_as(kind, absent)
    if value is None:
        return dialect.cast("NULL", "DOUBLE")
    return dialect.text(value) if isinstance(value, str) else dialect.number(value)


def attribute_name(dialect: Dialect, columns: Sequence[Column]) -> str:
    """An attribute that several columns name is their values with commas between."""
    parts = [read_label(dialect, dialect.name(column.name), column, Kind.TEXT) for column in columns]
    if len(parts) == 1:
        return parts[0]
    for sign in "\\,":
        change = dialect.texts([sign, "\\" + sign])
        parts = [f"replace({part}, {change})" for part in parts]
    return "(" + " || ',' || ".join(parts) + ")"
