"""Reading key-value input: one row for each id and attribute."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Dialect, Family
from indb_trees.errors import Error, suggestion
from indb_trees.learn.data.reading.response import not_a_number_message, response_items, with_response
from indb_trees.learn.data.source import ResponseColumns, Source, id_columns
from indb_trees.model.inputs import Input, Kind, absent_as, identity, read, unreadable
from indb_trees.score.rows import absent_literal, attribute_name

MAX_ATTRIBUTES = 1_000_000
# Up to this many attributes become columns. More stay as cells, which cost what their rows cost.
MAX_PIVOTED = 64


@dataclass(frozen=True)
class KeyValueTable:
    """The user's key-value table, and what its columns mean."""

    # A FROM item.
    relation: str
    ids: Sequence[Column]
    # The columns that together name an attribute.
    attribute: Sequence[Column]
    value: Column
    # The names of the categorical attributes.
    categorical: Collection[str]
    # The value of an attribute that an id has no row for.
    absent: str | None
    # A FROM item with each id's response, or None if `relation` carries the response itself.
    responses: str | None


def read_key_value(
    db: Database, facts: KeyValueTable, target: ResponseColumns, inputs: tuple[Input, ...] = ()
) -> Source:
    """Check key-value input, and return a row for each id. Given `inputs`, other attributes are left out."""
    snapshot = db.scratch.create("facts", _snapshot_query(db.dialect, facts, target))
    ids = db.scratch.create("ids", _ids_query(db.dialect, facts, target, snapshot))
    inputs = inputs or _find_inputs(db, facts, snapshot)
    _check_absent_value(facts.absent, inputs)
    source, _ = with_response(db, ids, target, inputs, len(facts.ids))
    cells = _store_cells(db, facts, snapshot, source)
    source = replace(source, cells=cells, columns=(*source.columns, "rid"), absent=facts.absent)
    return _pivoted(db, source) if len(inputs) <= MAX_PIVOTED else source


def _id_items(dialect: Dialect, ids: Sequence[Column]) -> list[str]:
    return [f"{identity(dialect, dialect.name(column.name), column)} AS k{index}" for index, column in enumerate(ids)]


def _id_text(dialect: Dialect, ids: Sequence[str]) -> str:
    """Write SQL that shows an id in a message."""
    texts = ", ".join(dialect.cast(name, "VARCHAR") for name in ids)
    return f"concat_ws(', ', {texts})"


def _snapshot_query(dialect: Dialect, facts: KeyValueTable, target: ResponseColumns) -> str:
    """Write a query of the user's rows under generated names: the ids, `attribute`, `cell` and any response."""
    items = _id_items(dialect, facts.ids)
    items.append(f"{attribute_name(dialect, facts.attribute)} AS attribute")
    items.append(f"{dialect.name(facts.value.name)} AS cell")
    if not facts.responses:
        items += response_items(dialect, target)
    return f"SELECT {', '.join(items)} FROM {facts.relation}"


def _ids_query(dialect: Dialect, facts: KeyValueTable, target: ResponseColumns, snapshot: str) -> str:
    """Write a query with a row for each id, as `with_response` takes it."""
    ids = id_columns(len(facts.ids))
    id_list = ", ".join(ids)
    responses = snapshot
    if facts.responses:
        given = ", ".join([*_id_items(dialect, facts.ids), *response_items(dialect, target)])
        # An id that has attributes but no response must be counted among the dropped rows.
        described = f"SELECT {id_list}, NULL, NULL FROM {snapshot} GROUP BY {id_list}"
        responses = f"(SELECT {given} FROM {facts.responses} UNION ALL {described}) AS q"

    least = dialect.extreme("min", "response", target.response)
    greatest = dialect.extreme("max", "response", target.response)
    has_null_id = " OR ".join(f"{name} IS NULL" for name in ids)
    problem = (
        f"CASE WHEN {has_null_id} THEN 'An id is NULL.' "
        f"WHEN {least} <> {greatest} OR min(w) <> max(w) "
        f"THEN concat('The id ', {_id_text(dialect, ids)}, ' has more than one response or weight.') END"
    )
    # Given one by one, several ids would have another hash on some engines, and so other random draws.
    key = dialect.hash(id_list)
    return (
        f"SELECT {dialect.serial} AS rid, {key} AS key, {id_list}, "
        f"{least} AS response, min(w) AS w, {problem} AS problem FROM {responses} GROUP BY {id_list}"
    )


def _find_inputs(db: Database, facts: KeyValueTable, snapshot: str) -> tuple[Input, ...]:
    """Return an input for each attribute, in the order of their names."""
    names = [name for (name,) in db.rows(f"SELECT DISTINCT attribute FROM {snapshot} LIMIT {MAX_ATTRIBUTES + 1}")]
    if not names:
        raise Error("There are no usable rows to train on: the input is empty.")
    if None in names:
        raise Error(f"An attribute name in {facts.attribute[0].name} is NULL.")
    if len(names) > MAX_ATTRIBUTES:
        raise Error(f"There are more than {MAX_ATTRIBUTES:,} attributes, which is the limit.")
    if facts.value.family is Family.OTHER:
        raise Error(f"The value column {facts.value.name} is {facts.value.type}; it must hold numbers or text.")

    # Teradata compares names without regard to case, unless that would merge two of them.
    in_any_case = {name.lower() for name in set(facts.categorical) - set(names)}
    inputs = []
    for name in sorted(names):
        is_categorical = name in facts.categorical or name.lower() in in_any_case
        inputs.append(Input(name, Kind.of(facts.value, is_categorical)))
    if facts.categorical and not any(item.kind.is_categorical for item in inputs):
        name = min(facts.categorical)
        raise Error(f"No categorical attribute, such as {name}, occurs in the data. {suggestion(name, names)}")
    return tuple(inputs)


def _check_absent_value(absent: str | None, inputs: Sequence[Input]) -> None:
    if absent is not None and all(absent_as(item.kind, absent) is None for item in inputs):
        raise Error(f"AbsentValue is '{absent}', but every attribute is numeric. Give a number.")


def _store_cells(db: Database, facts: KeyValueTable, snapshot: str, source: Source) -> str:
    """Check the values, and replace the snapshot with a scratch table of the cells of the usable ids."""
    dialect = db.dialect
    ids = id_columns(source.ids)
    id_list = ", ".join(ids)
    usable_facts = (
        f"{snapshot} JOIN {_store_attributes(db, source.inputs)} USING (attribute) "
        f"JOIN (SELECT rid, {id_list} FROM {source.rows}) AS q USING ({id_list})"
    )
    _check_numbers(db, facts.value, usable_facts)
    _check_unique(db, snapshot, ids)

    number = read(dialect, "cell", facts.value, Kind.of(facts.value, categorical=False))
    text = read(dialect, "cell", facts.value, Kind.of(facts.value, categorical=True))
    cells = db.scratch.create(
        "cells",
        f"SELECT rid, input, CASE WHEN NOT categorical THEN {number} END AS number, "
        f"CASE WHEN categorical THEN {text} END AS text FROM {usable_facts}",
    )
    db.scratch.drop(snapshot)
    if not db.rows(f"SELECT 1 FROM {cells} LIMIT 1"):
        raise Error("There are no usable rows to train on: no id has both attributes and a response.")
    return cells


def _store_attributes(db: Database, inputs: Sequence[Input]) -> str:
    """Return a scratch table with each attribute's name, its input's number and whether it is categorical."""
    types = {"attribute": "VARCHAR", "input": "INTEGER", "categorical": "BOOLEAN"}
    rows = [(item.name, j, item.kind.is_categorical) for j, item in enumerate(inputs)]
    return db.scratch.from_frame("names", pd.DataFrame(rows, columns=list(types)), types)


def _check_numbers(db: Database, value: Column, usable_facts: str) -> None:
    """Raise if a numeric attribute has a value that is no number."""
    is_unreadable = unreadable(db.dialect, "cell", value, Kind.of(value, categorical=False))
    if not is_unreadable:
        return
    message = not_a_number_message(db.dialect, "attribute", "cell", "in the CategoricalAttributeTable")
    (problem,) = db.row(f"SELECT min({message}) FROM {usable_facts} WHERE NOT categorical AND {is_unreadable}")
    if problem:
        raise Error(problem)


def _check_unique(db: Database, snapshot: str, ids: Sequence[str]) -> None:
    """Raise if an id has an attribute in more than one row."""
    pair = ", ".join([*ids, "attribute"])
    repeated = f"SELECT {pair} FROM {snapshot} GROUP BY {pair} HAVING count(*) > 1"
    shown = _id_text(db.dialect, ids)
    message = f"concat('The id ', {shown}, ' has the attribute ', attribute, ' in more than one row.')"
    (problem,) = db.row(f"SELECT min({message}) FROM ({repeated}) AS q")
    if problem:
        raise Error(problem)


def _pivoted(db: Database, source: Source) -> Source:
    """Turn the cells into a column for each input."""
    items = []
    for j, item in enumerate(source.inputs):
        column = "text" if item.kind.is_categorical else "number"
        value = f"min({column}) FILTER (WHERE input = {j})"
        if source.absent is not None:
            absent = absent_literal(db.dialect, source.absent, item.kind)
            value = f"CASE WHEN count(*) FILTER (WHERE input = {j}) = 0 THEN {absent} ELSE {value} END"
        items.append(f"{value} AS x{j}")
    # The cells are still a scratch table here, and the rows are aliased `q`, so no two aliases clash.
    pivot = f"SELECT rid, {', '.join(items)} FROM {source.rows} LEFT JOIN {source.cells} USING (rid) GROUP BY rid"
    rows = db.scratch.create("pivot", f"SELECT * FROM {source.rows} JOIN ({pivot}) AS q2 USING (rid)")
    return replace(source, rows=rows, cells=None, columns=(*source.columns, *source.input_columns))
