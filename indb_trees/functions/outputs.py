"""A trainer's OUT tables. They are checked before training and written after it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from indb_trees.engines.engine import Engine, TableName
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.binding import BoundCall
from indb_trees.functions.relation import Relation
from indb_trees.functions.spec import Trainer


@dataclass(frozen=True)
class Destination:
    location: tuple[str, ...]
    is_temporary: bool
    replaces: bool

    def write(self, engine: Engine, query: str) -> None:
        kind = f"{'OR REPLACE ' * self.replaces}{'TEMPORARY ' * self.is_temporary}TABLE"
        engine.run(f"CREATE {kind} {engine.dialect.name(*self.location)} AS {query}")


def destinations(engine: Engine, call: BoundCall[Trainer], inputs: Iterable[Relation]) -> Mapping[str, Destination]:
    named = dict(call.outputs)
    if "OutputTable" not in named and not call["ReturnModel"]:
        if not call.function.default_output:
            raise Error(f"{call.function.name} needs OUT TABLE OutputTable (name), or ReturnModel('true').", call.span)
        named["OutputTable"] = (TableName((call.function.default_output,)), call.span)
    result: dict[str, Destination] = {}
    taken = set()
    for role, (table, span) in named.items():
        with pointing_at(span):
            location = engine.locate(table)
            key, kind = tuple(part.lower() for part in location), engine.kind_of(location)
            if key in taken:
                raise Error(f"Two output tables are named {table}.")
            taken.add(key)
            if kind == "view":
                raise Error(f"{table} already exists and is a view. Choose another name.")
            if kind and not call["DropOutputTable"]:
                raise Error(f"The table {table} already exists. Drop it, or add DropOutputTable('true').")
            if kind and any(key in engine.tables_read(relation.sql) for relation in inputs):
                raise Error(f"The table {table} is an input of this call, so it cannot be replaced.")
            if (
                len(table.parts) == 1
                and not table.temporary
                and engine.kind_of(engine.locate(TableName(table.parts, True)))
            ):
                raise Error(f"A temporary table {table} already exists, and would hide the new one. Drop it first.")
        result[role] = Destination(location, table.temporary, replaces=bool(kind))
    return result
