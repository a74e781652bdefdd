"""A call's OUT tables. They are checked before it runs and written after it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.database import Database
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.spec import Function, Trainer
from indb_trees.model.table import COLUMNS


@dataclass(frozen=True)
class Destination:
    location: tuple[str, ...]
    is_temporary: bool
    replaces: bool

    def write(self, db: Database, query: str) -> None:
        db.catalog.create(self.location, query, self.is_temporary, self.replaces)


def destinations(db: Database, call: BoundCall[Function], inputs: Iterable[Relation]) -> Mapping[str, Destination]:
    result: dict[str, Destination] = {}
    taken = set()
    for role, (table, span) in call.outputs.items():
        with pointing_at(span):
            location = db.catalog.locate(table)
            key, kind = tuple(part.lower() for part in location), db.catalog.kind_of(location)
            if key in taken:
                raise Error(f"Two output tables are named {table}.")
            taken.add(key)
            if kind not in (None, "table"):
                raise Error(f"{table} already exists and is a {kind}. Choose another name.")
            if kind and not _may_replace(db, call, role, location):
                advice = ", or add DropOutputTable('true')" * (call["DropOutputTable"] is not None)
                raise Error(f"The table {table} already exists. Drop it{advice}.")
            if kind and any(db.catalog.reads(relation.sql, location) for relation in inputs):
                raise Error(f"The table {table} is an input of this call, so it cannot be replaced.")
            if (
                len(table.parts) == 1
                and not table.temporary
                and db.catalog.kind_of(db.catalog.locate(TableName(table.parts, True)))
            ):
                raise Error(f"A temporary table {table} already exists, and would hide the new one. Drop it first.")
        result[role] = Destination(location, table.temporary, replaces=bool(kind))
    return result


def _may_replace(db: Database, call: BoundCall[Function], role: str, location: tuple[str, ...]) -> bool:
    if "DropOutputTable" in call or not (isinstance(call.function, Trainer) and call.function.replaces_models):
        return bool(call["DropOutputTable"] or (role == "OutputMessageTable" and call["DropMonitorTable"]))
    columns = {column.name for column in db.columns(db.dialect.name(*location))}
    if role == "OutputMessageTable":
        return call["DropMonitorTable"] or ("DropMonitorTable" not in call and columns == {"message"})
    return role == "OutputTable" and columns == set(COLUMNS)
