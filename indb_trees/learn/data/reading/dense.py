"""Reading dense input: one row for each case, and a column for each input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.learn.data.reading.keys import id_key, with_distinct_keys
from indb_trees.learn.data.reading.response import not_a_number_message, response_items, with_response
from indb_trees.learn.data.source import Projection, ResponseColumns, Source
from indb_trees.model.inputs import Input, Kind, identity, read, unreadable

_MOST_CHECKED_CELLS = 10_000_000


def read_dense(
    db: Database,
    relation: str,
    target: ResponseColumns,
    inputs: Sequence[tuple[Column, Kind]],
    ids: Sequence[Column],
) -> Source:
    """Check the rows of the user's FROM item, and return them under generated names."""
    dialect = db.dialect
    columns = [column for column, _ in inputs]
    values = [read(dialect, dialect.name(column.name), column, kind) for column, kind in inputs]
    is_keyed_by_position = not ids and db.keeps_order(relation)
    key = dialect.hash("row_number() OVER ()") if is_keyed_by_position else _hashed_key(dialect, target, values, ids)

    key_items = [f"{key} AS key", *(f"{dialect.name(column.name)} AS k{index}" for index, column in enumerate(ids))]
    target_items = response_items(dialect, target)
    input_items = [f"{value} AS x{j}" for j, value in enumerate(values)]
    check_items = [f"{_needs_tidying(dialect, columns)} AS has_quirk", f"{_problem(dialect, inputs)} AS problem"]
    items = ", ".join([*key_items, *target_items, *input_items, *check_items])

    table = _rereadable(db, relation, target, columns, ids)
    if table:
        rows = f"(SELECT {items} FROM {table}) AS q"
    else:
        rows = db.scratch.create("snapshot", f"SELECT {items} FROM {relation}")
    named = tuple(Input(column.name.rstrip(" "), kind) for column, kind in inputs)
    source, is_usable = with_response(db, rows, target, named, len(ids))

    group_items = (f"{id_key(len(ids))} AS group_key",) if ids else ()
    if table:
        shared_items = [*key_items, *target_items] if ids else target_items
        projection = Projection(table, tuple(shared_items), tuple(input_items), group_items, is_usable)
    else:
        projection = Projection(rows, (), (), group_items, is_usable)
    source = replace(
        source,
        columns=(*source.columns, *source.input_columns),
        projection=projection,
        is_plain=_is_plain(db, source),
    )
    return source if is_keyed_by_position else with_distinct_keys(db, source)


def _hashed_key(dialect: Dialect, target: ResponseColumns, values: Sequence[str], ids: Sequence[Column]) -> str:
    """Write the hash of a row's id, or of its content if it has no id."""

    def identities(columns: Sequence[Column | None]) -> list[str]:
        return [identity(dialect, dialect.name(column.name), column) for column in columns if column]

    if ids:
        return dialect.hash(*identities(ids))
    return dialect.hash(*values, *identities([target.response, target.weight]))


def _rereadable(
    db: Database, relation: str, target: ResponseColumns, inputs: Sequence[Column], ids: Sequence[Column]
) -> str | None:
    """Return a FROM item of the user's columns that every scan can read, or None if the rows need a snapshot."""
    table = db.scratch.in_place(relation)
    if len(inputs) <= db.dialect.most_columns:
        return table
    # No scratch table could hold the generated columns, but one can hold the user's.
    needed = dict.fromkeys(column for column in [*ids, target.response, target.weight, *inputs] if column)
    names = ", ".join(db.dialect.name(column.name) for column in needed)
    return db.scratch.create("snapshot", f"SELECT {names} FROM {relation}")


def _problem(dialect: Dialect, inputs: Sequence[tuple[Column, Kind]]) -> str:
    """Write SQL for the message about a row's first unreadable value, or NULL."""
    cases = []
    for column, kind in inputs:
        name = dialect.name(column.name)
        is_unreadable = unreadable(dialect, name, column, kind)
        if is_unreadable:
            message = not_a_number_message(dialect, dialect.text(column.name), name, "under CategoricalInputs")
            cases.append(f"WHEN {is_unreadable} THEN {message}")
    return f"CASE {' '.join(cases)} END" if cases else dialect.cast("NULL", "VARCHAR")


def _needs_tidying(dialect: Dialect, columns: Sequence[Column]) -> str:
    """Write the condition that a row has a NaN, or a text that must be trimmed or normalised."""
    conditions = []
    for column in columns:
        name = dialect.name(column.name)
        if column.type == "VARCHAR":
            conditions.append(f"{dialect.as_level(name)} <> {dialect.bytewise(name)}")
        elif column.type in ("FLOAT", "DOUBLE", "NUMERIC"):
            conditions.append(f"{name} = {dialect.label('NaN', column.type)}")
    return " OR ".join(conditions) or "FALSE"


def _is_plain(db: Database, source: Source) -> bool:
    """Whether it is known that no row needs tidying. A large table is not read again to find out."""
    if source.count * len(source.inputs) > _MOST_CHECKED_CELLS:
        return False
    return not db.rows(f"SELECT 1 FROM {source.rows} WHERE has_quirk LIMIT 1")
