"""Functions, and the two ways in which one takes part in a statement: as a query or as a job."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error, Span
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE, Location, find_destinations
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.relation import InputTables, Relation
from indb_trees.functions.framework.spec import OutputRole, Signature

# The rows that stand in the call's place in the statement.
RESULT = OutputRole("the result", "")

# Each column's name and SQL type.
ColumnTypes = Mapping[str, str]


class Runner:
    """What carries out one call. `tables` are its ON inputs, by their roles' names."""

    def __init__(self, db: Database, call: BoundCall[Any], tables: Mapping[str, Relation]) -> None:
        self.db = db
        self.dialect = db.dialect
        self.call = call
        self.tables = InputTables(call, tables)

    def output_name(self, name: str) -> str:
        """Return an output column's name as the engine spells it. One that is taken from an input stays as it is."""
        spelling = self.dialect.own_name(name)
        if spelling != name and any(column.name == name for table in self.tables.all for column in table.columns):
            return name
        return spelling

    def quoted(self, name: str) -> str:
        """Write an output column's name as SQL."""
        return self.dialect.name(self.output_name(name))

    def check_distinct(self, names: Iterable[str], span: Span) -> None:
        """Raise an error at `span` if two output columns would have the same name."""
        for name, count in Counter(name.lower() for name in names).most_common(1):
            if count > 1:
                message = f"The output would have two columns named {name}, ignoring case. Leave one out, or rename it."
                raise Error(message, span)


class Query(Runner, ABC):
    """A runner whose call becomes a subquery, which the engine streams."""

    @abstractmethod
    def query(self, inline: bool, is_stored: bool) -> str:
        """Write the subquery. It is `inline` if it goes where the call stood, and `is_stored` if into a view."""


class Job(Runner, ABC):
    """A runner that works before the statement does.

    Making one runs `check`. Then `run` fills scratch tables, and `write` creates the OUT tables from them.
    """

    def __init__(self, db: Database, call: BoundCall[Any], tables: Mapping[str, Relation]) -> None:
        # The outputs are copied because `check` may add those that the call implies.
        super().__init__(db, replace(call, outputs=dict(call.outputs)), tables)
        self._queries: dict[str, str] = {}
        self.columns = self.check()
        self.destinations = find_destinations(db, self.call, self.tables.all, self.may_replace)

    @abstractmethod
    def check(self) -> ColumnTypes:
        """Check the call against its tables without reading rows, and return the result's columns.

        What it finds out for `run` goes into attributes, which a subclass declares at its top.
        """

    @abstractmethod
    def run(self, progress: ProgressDisplay) -> None:
        """Do the work, and publish the result and the rows of each OUT table."""

    def may_replace(self, role: OutputRole, location: Location) -> bool:
        """Whether an OUT table may replace the table that is at `location` now."""
        return self.call.get(DROP_OUTPUT_TABLE, False)

    @property
    def result(self) -> str:
        """A query of the result. Before the job runs, it has the right columns and no rows."""
        if RESULT.name in self._queries:
            return self._queries[RESULT.name]
        return f"SELECT {self.dialect.typed(self._output_types(self.columns), 'NULL')} WHERE FALSE"

    def publish(self, role: OutputRole, columns: ColumnTypes, rows: pd.DataFrame | Sequence[Sequence[object]]) -> None:
        """Make these the rows of the result or of an OUT table, if the call has that table. NaN becomes NULL."""
        if role is not RESULT and role not in self.call:
            return
        frame = pd.DataFrame(rows, columns=list(columns), dtype=object)
        # As text, because the engine would guess each column's type from a few of its values.
        texts = frame.map(_text).astype(object).rename(columns=self.output_name)
        table = self.db.scratch.from_frame("output", texts, self._output_types(columns))
        self.publish_query(role, f"SELECT * FROM {table}")

    def publish_query(self, role: OutputRole, query: str) -> None:
        """Make a query of scratch tables the rows of the result or of an OUT table."""
        self._queries[role.name] = query

    def write(self) -> None:
        """Create the OUT tables."""
        for name, destination in self.destinations.items():
            destination.write(self.db, self._queries[name])

    def _output_types(self, columns: ColumnTypes) -> dict[str, str]:
        return {self.output_name(name): type for name, type in columns.items()}


@dataclass(frozen=True, kw_only=True)
class Function(Signature):
    """A table function: its signature, and what makes the runner of a call."""

    runner: Callable[[Database, BoundCall[Any], Mapping[str, Relation]], Job | Query]

    @property
    def is_job(self) -> bool:
        return isinstance(self.runner, type) and issubclass(self.runner, Job)


def _text(cell: Any) -> str | None:
    if pd.isna(cell):
        return None
    if isinstance(cell, float):
        # pandas turns integers into floats, and not every engine reads 3.0 as an integer.
        return str(cell).removesuffix(".0")
    return str(cell)
