"""Python's keywords as a call in SQL. The catalogue says which of them name tables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

from indb_trees.engines.base.engine import Engine
from indb_trees.errors import Error, wrong_type
from indb_trees.functions.catalogue import TRAINERS
from indb_trees.functions.framework.spec import find
from indb_trees.functions.lookup import function_named
from indb_trees.session.parameters import check_writable, is_collection
from indb_trees.syntax.parser import parse_table_name

_FILE_SUFFIXES = {".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson"}


@dataclass(frozen=True)
class WrittenCall:
    sql: str
    parameters: list[object]
    # The DataFrames that the SQL names.
    frames: dict[str, object]


def written_call(
    engine: Engine, name: str, on: object, out: str | Mapping[str, str] | None, arguments: Mapping[str, object]
) -> WrittenCall:
    """Write the statement for the arguments of `Connection.call`."""
    if not isinstance(name, str):
        raise wrong_type("The function's name", "text", name)
    if not (out is None or isinstance(out, str | Mapping)):
        raise wrong_type("out", "a table's name, or a dictionary from roles to names", out)
    check_writable([out, arguments])
    quote = engine.dialect.name
    function = function_named(name, None)
    roles = TRAINERS[0].inputs if function.wraps_trainer else function.inputs
    given = {key: value for key, value in arguments.items() if value is not None}
    inputs = {key: value for key, value in given.items() if find(key, roles)}
    using = {key: value for key, value in given.items() if key not in inputs}
    outputs = {"OutputTable": out} if isinstance(out, str) else out or {}

    frames: dict[str, object] = {}
    clauses = [f"ON {_input(engine, on, frames)}"]
    for role, source in inputs.items():
        clauses.append(f"ON {_input(engine, source, frames)} AS {quote(role)}")
    for role, table in outputs.items():
        clauses.append(f"OUT TABLE {quote(str(role))} ({quote(*parse_table_name(table))})")
    placeholders = " ".join(f"{quote(key)}(?)" for key in using)
    sql = f"SELECT * FROM {function.name} ({' '.join(clauses)} USING {placeholders})"
    return WrittenCall(sql, [_values(key, value) for key, value in using.items()], frames)


def _input(engine: Engine, source: object, frames: dict[str, object]) -> str:
    """Write what follows ON for a table's name, a path, a (query) or a DataFrame, which is added to `frames`."""
    if not isinstance(source, str | os.PathLike):
        name = engine.fresh_name("frame")
        frames[name] = source
        return name
    text = os.fsdecode(source)
    if text.lstrip().startswith("("):
        return text
    is_file = not isinstance(source, str) or _FILE_SUFFIXES & set(PurePath(text.lower()).suffixes)
    return engine.dialect.text(text) if is_file else engine.dialect.name(*parse_table_name(text))


def _values(name: str, value: object) -> list[object]:
    """Return an argument's value as a list. A dictionary gives items such as 'yes:10' and 'MaxDepth:2:8'."""
    if isinstance(value, Mapping):
        return [":".join(map(str, [key, *_values(name, item)])) for key, item in value.items()]
    if isinstance(value, set | frozenset):
        # A set's own order changes from run to run.
        value = sorted(value, key=str)
    items = list(value) if is_collection(value) and not isinstance(value, str | bytes) else [value]
    for item in items:
        if item is None:
            raise Error(f"The values of {name} cannot include None.")
        if is_collection(item) and not isinstance(item, str):
            raise wrong_type(f"A value of {name}", "a text, a number or a boolean", item)
    return items
