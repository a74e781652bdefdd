"""Reading key-value input: one row for each id and attribute."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error, suggestion
from indb_trees.learn.data.source import Source, Target, target_items, text_in_numbers, with_response
from indb_trees.model.inputs import Input, Kind, absent_as, identity, read, unreadable
from indb_trees.score.rows import absent_literal, attribute_name

MAX_ATTRIBUTES = 1_000_000
# Up to this many attributes become columns. More stay as cells, which cost what their rows cost.
MAX_PIVOTED = 64


@dataclass(frozen=True)
class Facts:
    relation: str
    ids: Sequence[Column]
    attribute: Sequence[Column]
    value: Column
    categorical: Collection[str]
    absent: str | None
    # None if the facts carry the response themselves.
    responses: str | None


def read_key_value(db: Database, facts: Facts, target: Target, inputs: tuple[Input, ...] = ()) -> Source:
    """Given `inputs`, other attributes are left out."""
    dialect = db.dialect
    keys = ", ".join(f"k{index}" for index in range(len(facts.ids)))
    ids = [f"{identity(dialect, dialect.name(column.name), column)} AS k{i}" for i, column in enumerate(facts.ids)]
    own = [f"{attribute_name(dialect, facts.attribute)} AS attribute", f"{dialect.name(facts.value.name)} AS cell"]
    answer = target_items(dialect, target)
    table = db.scratch.create(
        "facts", f"SELECT {', '.join(ids + own + answer * (not facts.responses))} FROM {facts.relation}"
    )
    answers = table
    if facts.responses:
        answers = (
            f"(SELECT {', '.join(ids + answer)} FROM {facts.responses} "
            f"UNION ALL SELECT {keys}, NULL, NULL FROM {table} GROUP BY {keys})"
        )
    shown = f"concat_ws(', ', {', '.join(dialect.cast(key, 'VARCHAR') for key in keys.split(', '))})"
    least, greatest = (dialect.extreme(which, "response", target.response) for which in ("min", "max"))
    rows = db.scratch.create(
        "ids",
        f"SELECT {dialect.serial} AS rid, {dialect.hash(keys)} AS key, {keys}, {least} AS response, "
        f"min(w) AS w, CASE WHEN {keys.replace(',', ' IS NULL OR')} IS NULL THEN 'An id is NULL.' "
        f"WHEN {least} <> {greatest} OR min(w) <> max(w) THEN "
        f"concat('The id ', {shown}, ' has more than one response or weight.') END AS problem "
        f"FROM {answers} GROUP BY {keys}",
    )
    inputs = inputs or _inputs(db, table, facts)
    if facts.absent is not None and all(absent_as(item.kind, facts.absent) is None for item in inputs):
        raise Error(f"AbsentValue is '{facts.absent}', but every attribute is numeric. Give a number.")
    source, _ = with_response(db, rows, target, inputs, len(facts.ids))

    listed = pd.DataFrame([(item.name, j, item.kind.is_categorical) for j, item in enumerate(inputs)])
    listed.columns = pd.Index(["attribute", "input", "categorical"])
    attributes = db.scratch.from_frame(
        "names", listed, {"attribute": "VARCHAR", "input": "INTEGER", "categorical": "BOOLEAN"}
    )
    number, text = Kind.of(facts.value, categorical=False), Kind.of(facts.value, categorical=True)
    joined = f"{table} JOIN {attributes} USING (attribute) JOIN (SELECT rid, {keys} FROM {source.rows}) USING ({keys})"
    if wrong := unreadable(dialect, "cell", facts.value, number):
        message = text_in_numbers(dialect, "attribute", "cell", "in the CategoricalAttributeTable")
        _refuse(db, f"SELECT min({message}) FROM {joined} WHERE NOT categorical AND {wrong}")
    _refuse(
        db,
        f"SELECT min(concat('The id ', {shown}, ' has the attribute ', attribute, ' in more than one row.')) "
        f"FROM (SELECT {keys}, attribute FROM {table} GROUP BY {keys}, attribute HAVING count(*) > 1)",
    )
    cells = db.scratch.create(
        "cells",
        "SELECT rid, input, "
        f"CASE WHEN NOT categorical THEN {read(dialect, 'cell', facts.value, number)} END AS number, "
        f"CASE WHEN categorical THEN {read(dialect, 'cell', facts.value, text)} END AS text FROM {joined}",
    )
    db.scratch.drop(table)
    if not db.rows(f"SELECT 1 FROM {cells} LIMIT 1"):
        raise Error("There are no usable rows to train on: no id has both attributes and a response.")
    source = replace(source, cells=cells, columns=(*source.columns, "rid"), absent=facts.absent)
    return _pivoted(db, source) if len(inputs) <= MAX_PIVOTED else source


def _inputs(db: Database, table: str, facts: Facts) -> tuple[Input, ...]:
    names = [name for (name,) in db.rows(f"SELECT DISTINCT attribute FROM {table} LIMIT {MAX_ATTRIBUTES + 1}")]
    if not names:
        raise Error("There are no usable rows to train on: the input is empty.")
    if None in names:
        raise Error(f"An attribute name in {facts.attribute[0].name} is NULL.")
    if len(names) > MAX_ATTRIBUTES:
        raise Error(f"There are more than {MAX_ATTRIBUTES:,} attributes, which is the limit.")
    if facts.value.family is Family.OTHER:
        raise Error(f"The value column {facts.value.name} is {facts.value.type}; it must hold numbers or text.")
    # Teradata compares names without regard to case, unless that would merge two of them.
    exact = set(names)
    loose = {name.lower() for name in facts.categorical if name not in exact}
    inputs = tuple(
        Input(name, Kind.of(facts.value, name in facts.categorical or name.lower() in loose)) for name in sorted(names)
    )
    if facts.categorical and not any(item.kind.is_categorical for item in inputs):
        name = min(facts.categorical)
        raise Error(f"No categorical attribute, such as {name}, occurs in the data. {suggestion(name, names)}")
    return inputs


def _refuse(db: Database, query: str) -> None:
    if problem := db.row(query)[0]:
        raise Error(problem)


def _pivoted(db: Database, source: Source) -> Source:
    items = []
    for j, item in enumerate(source.inputs):
        value = f"min({'text' if item.kind.is_categorical else 'number'}) FILTER (WHERE input = {j})"
        if source.absent is not None:
            absent = absent_literal(db.dialect, source.absent, item.kind)
            value = f"CASE WHEN count(*) FILTER (WHERE input = {j}) = 0 THEN {absent} ELSE {value} END"
        items.append(f"{value} AS x{j}")
    pivot = f"SELECT rid, {', '.join(items)} FROM {source.rows} LEFT JOIN {source.cells} USING (rid) GROUP BY rid"
    rows = db.scratch.create("pivot", f"SELECT * FROM {source.rows} JOIN ({pivot}) USING (rid)")
    return replace(source, rows=rows, cells=None, columns=source.with_inputs())
