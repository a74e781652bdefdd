"""Python's keywords as a call in SQL. The catalogue says which of them name tables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import PurePath

from indb_trees.engines.base.engine import Engine
from indb_trees.errors import Error, wrong_type
from indb_trees.functions.catalogue import TRAINERS
from indb_trees.functions.framework.spec import find
from indb_trees.functions.lookup import function_named
from indb_trees.session.parameters import check_writable, is_collection
from indb_trees.syntax.parser import parse_table_name

_FILE_SUFFIXES = {".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson"}


def written_call(
    engine: Engine, name: str, on: object, out: str | Mapping[str, str] | None, arguments: Mapping[str, object]
) -> tuple[str, list[object], dict[str, object]]:
    """The SQL, its parameters, and the DataFrames that it names."""
    if not isinstance(name, str):
        raise wrong_type("The function's name", "text", name)
    if not (out is None or isinstance(out, str | Mapping)):
        raise wrong_type("out", "a table's name, or a dictionary from roles to names", out)
    check_writable([out, arguments])
    quote, function, frames = engine.dialect.name, function_named(name, None), dict[str, object]()

    def relation(source: object) -> str:
        if not isinstance(source, str | os.PathLike):
            frames[engine.fresh_name("frame")] = source
            return list(frames)[-1]
        if (text := os.fsdecode(source)).lstrip().startswith("("):
            return text
        is_file = not isinstance(source, str) or _FILE_SUFFIXES & set(PurePath(text.lower()).suffixes)
        return engine.dialect.text(text) if is_file else quote(*parse_table_name(text))

    roles = TRAINERS[0].inputs if function.wraps_trainer else function.inputs
    given = {key: value for key, value in arguments.items() if value is not None}
    inputs = {key: given.pop(key) for key in list(given) if find(key, roles)}
    clauses = [f"ON {relation(on)}", *(f"ON {relation(source)} AS {quote(role)}" for role, source in inputs.items())]
    for role, table in ({"OutputTable": out} if isinstance(out, str) else out or {}).items():
        clauses.append(f"OUT TABLE {quote(str(role))} ({quote(*parse_table_name(table))})")
    using = " ".join(f"{quote(key)}(?)" for key in given)
    return (
        f"SELECT * FROM {function.name} ({' '.join(clauses)} USING {using})",
        [_values(key, value) for key, value in given.items()],
        frames,
    )


def _values(name: str, value: object) -> list[object]:
    """A dictionary gives items such as 'yes:10' and 'MaxDepth:2:8'."""
    if isinstance(value, Mapping):
        return [":".join(map(str, [key, *_values(name, own)])) for key, own in value.items()]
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
