"""Finding, creating and replacing the user's tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from indb_trees.engines.base.engine import Executor
from indb_trees.errors import Error

# The parts of a table's full name.
Location = tuple[str, ...]


@dataclass(frozen=True)
class TableName:
    """A table's name as the user gave it, which may leave out its database and schema."""

    parts: tuple[str, ...]
    temporary: bool = False

    def __str__(self) -> str:
        return ".".join(self.parts)


class Catalog(Executor, ABC):
    """The tables of a database that outlive a statement."""

    def locate(self, table: TableName) -> Location:
        """Return the full name that creating `table` would use. Raise if it cannot be created there."""
        if not table.temporary:
            return self._locate_permanent(table)
        if len(table.parts) > 1:
            raise Error(f"The VOLATILE table {table} cannot belong to a database or schema.")
        return self._locate_temporary(table.parts[0])

    @abstractmethod
    def _locate_permanent(self, table: TableName) -> Location: ...

    def _locate_temporary(self, name: str) -> Location:
        return (name,)

    @abstractmethod
    def kind_of(self, location: Location) -> str | None:
        """Return what has this full name, such as 'table' or 'view', or None."""

    @abstractmethod
    def reads(self, relation: str, location: Location) -> bool:
        """Return whether a FROM item reads a table, even through a view."""

    @abstractmethod
    def keywords(self) -> set[str]:
        """Return the words, in lower case, that need quotes to name a column."""

    def table_columns(self) -> dict[str, list[str]]:
        """Return the names of the columns of each table in reach."""
        names = self.dialect.collected("column_name")
        return dict(self.rows(f"SELECT table_name, {names} FROM information_schema.columns GROUP BY 1"))

    def commented(self, comment: str) -> list[Location]:
        """Return the tables whose comment holds this text. Only an engine that takes SET tables needs to know."""
        return []

    def create(self, location: Location, query: str, is_temporary: bool, replaces: bool) -> None:
        """Store the rows of a query in a new table. If it `replaces` one, that table exists."""
        name = self.dialect.name(*location)
        if replaces:
            self.run(f"DROP TABLE {name}")
        kind = "TEMPORARY TABLE" if is_temporary else "TABLE"
        self.run(f"CREATE {kind} {name} AS {query}")

    def refill(self, location: Location, query: str) -> None:
        """Replace a table's rows with those of a query that does not read it."""
        name = self.dialect.name(*location)
        self.run(f"DELETE FROM {name}")
        self.run(f"INSERT INTO {name} {query}")

    def check_writable_together(self, created: Sequence[TableName], changed: tuple[str, ...] | None) -> None:
        """Raise unless one transaction can create these tables and change that one."""
