"""Reading dense input: one row for each case, and a column for each input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.learn.data.keys import id_key, with_distinct_keys
from indb_trees.learn.data.source import Source, Target, target_items, text_in_numbers, with_response
from indb_trees.model.inputs import Input, Kind, identity, read, unreadable

_MOST_CHECKED_CELLS = 10_000_000


def read_dense(
    db: Database,
    relation: str,
    target: Target,
    inputs: Sequence[tuple[Column, Kind]],
    ids: Sequence[Column],
) -> Source:
    dialect, columns = db.dialect, [column for column, _ in inputs]
    values = [read(dialect, dialect.name(column.name), column, kind) for column, kind in inputs]
    answer = target_items(dialect, target)
    is_numbered = not ids and db.keeps_order(relation)
    if is_numbered:
        key = dialect.hash("row_number() OVER ()")
    elif ids:
        key = dialect.hash(*(identity(dialect, dialect.name(column.name), column) for column in ids))
    else:
        answers = filter(None, [target.response, target.weight])
        key = dialect.hash(*values, *(identity(dialect, dialect.name(column.name), column) for column in answers))
    quirks = filter(None, (_quirk(dialect, column) for column in columns))
    keys = [f"{key} AS key", *(f"{dialect.name(column.name)} AS k{index}" for index, column in enumerate(ids))]
    items = [
        *keys,
        *answer,
        *(f"{value} AS x{j}" for j, value in enumerate(values)),
        f"{' OR '.join(quirks) or 'FALSE'} AS has_quirk",
        f"{_problem(dialect, inputs)} AS problem",
    ]
    stored = db.scratch.in_place(relation)
    if len(inputs) > dialect.most_columns:
        # No scratch table could hold our own columns, but one can hold the user's.
        needed = dict.fromkeys(filter(None, [*ids, target.response, target.weight, *columns]))
        stored = db.scratch.create(
            "snapshot", f"SELECT {', '.join(dialect.name(c.name) for c in needed)} FROM {relation}"
        )
    query = f"SELECT {', '.join(items)} FROM {stored or relation}"
    rows = f"({query})" if stored else db.scratch.create("snapshot", query)
    named = tuple(Input(column.name.rstrip(" "), kind) for column, kind in inputs)
    source, usable = with_response(db, rows, target, named, len(ids))

    def narrow(wanted: Sequence[int]) -> str:
        own = [*keys, *answer] if ids else answer
        own = [*own, *(f"{values[j]} AS x{j}" for j in wanted)]
        needed = f"(SELECT {', '.join(own)} FROM {stored})" if stored else rows
        group = f", {id_key(len(ids))} AS group_key" if ids else ""
        return f"(SELECT *{group} FROM {needed} WHERE {usable})"

    source = replace(source, columns=source.with_inputs(), narrow=narrow, is_plain=_is_plain(db, source))
    return source if is_numbered else with_distinct_keys(db, source)


def _problem(dialect: Dialect, inputs: Sequence[tuple[Column, Kind]]) -> str:
    """SQL for the message about a row's first unreadable value, or NULL."""
    cases = []
    for column, kind in inputs:
        name = dialect.name(column.name)
        if is_wrong := unreadable(dialect, name, column, kind):
            message = text_in_numbers(dialect, dialect.text(column.name), name, "under CategoricalInputs")
            cases.append(f"WHEN {is_wrong} THEN {message}")
    return f"CASE {' '.join(cases)} END" if cases else dialect.cast("NULL", "VARCHAR")


def _quirk(dialect: Dialect, column: Column) -> str | None:
    name = dialect.name(column.name)
    if column.type == "VARCHAR":
        return f"{dialect.as_level(name)} <> {dialect.bytewise(name)}"
    return f"{name} = {dialect.label('NaN', column.type)}" if column.type in ("FLOAT", "DOUBLE", "NUMERIC") else None


def _is_plain(db: Database, source: Source) -> bool:
    """Whether the inputs are known to have no NaN and no text to tidy. A large table is not read again for this."""
    is_small = source.count * len(source.inputs) <= _MOST_CHECKED_CELLS
    return is_small and not db.rows(f"SELECT 1 FROM {source.rows} WHERE has_quirk LIMIT 1")
