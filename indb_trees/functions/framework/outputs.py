"""A call's OUT tables. They are checked before it runs and written after it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.database import Database
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.spec import OutputRole, Signature, flag

DROP_OUTPUT_TABLE = flag("DropOutputTable", "Replace existing output tables.")

# The full name of a table.
Location = tuple[str, ...]


@dataclass(frozen=True)
class Destination:
    """Where an OUT table will be created."""

    location: Location
    is_temporary: bool
    replaces: bool

    def write(self, db: Database, query: str) -> None:
        db.catalog.create(self.location, query, self.is_temporary, self.replaces)


def find_destinations(
    db: Database,
    call: BoundCall[Signature],
    inputs: Sequence[Relation],
    may_replace: Callable[[OutputRole, Location], bool],
) -> dict[str, Destination]:
    """Return each OUT table's destination by its role's name, or raise if one cannot be written."""
    roles = {role.name: role for role in call.function.outputs}
    destinations = {}
    taken = set()
    for name, (table, span) in call.outputs.items():
        with pointing_at(span):
            location = db.catalog.locate(table)
            kind = db.catalog.kind_of(location)
            folded = tuple(part.lower() for part in location)
            if folded in taken:
                raise Error(f"Two output tables are named {table}.")
            taken.add(folded)
            if kind not in (None, "table"):
                raise Error(f"{table} already exists and is a {kind}. Choose another name.")
            if kind and not may_replace(roles[name], location):
                advice = ", or add DropOutputTable('true')" if call.function.takes(DROP_OUTPUT_TABLE) else ""
                raise Error(f"The table {table} already exists. Drop it{advice}.")
            if kind and any(db.catalog.reads(relation.sql, location) for relation in inputs):
                raise Error(f"The table {table} is an input of this call, so it cannot be replaced.")
            if _would_be_hidden(db, table):
                raise Error(f"A temporary table {table} already exists, and would hide the new one. Drop it first.")
        destinations[name] = Destination(location, table.temporary, replaces=bool(kind))
    return destinations


def _would_be_hidden(db: Database, table: TableName) -> bool:
    if table.temporary or len(table.parts) > 1:
        return False
    namesake = db.catalog.locate(TableName(table.parts, temporary=True))
    return bool(db.catalog.kind_of(namesake))
