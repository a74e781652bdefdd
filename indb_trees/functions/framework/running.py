"""The two ways in which a function takes part in a statement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.outputs import destinations
from indb_trees.functions.framework.relation import Relation
from indb_trees.learn.settings import Progress
from indb_trees.model import table as model_table
from indb_trees.model.model import Model

RESULT = "the result"
Rows = pd.DataFrame | Sequence[Sequence[object]]


class Runner:
    """Making one checks the call against its tables."""

    def __init__(self, db: Database, call: BoundCall[Any], tables: Mapping[str, Relation]) -> None:
        self.db, self.dialect, self.call, self.tables = db, db.dialect, call, tables

    def table(self, role: str) -> Relation:
        if role not in self.tables:
            raise Error(f"{self.call.function.name} needs ON ... AS {role}.", self.call.span)
        return self.tables[role]

    def spelt_here(self, name: str) -> str:
        """An output column's name. One that it takes from an input stays as it is."""
        own = self.dialect.own_name(name)
        is_copied = own != name and any(c.name == name for table in self.tables.values() for c in table.columns)
        return name if is_copied else own

    def quoted(self, name: str) -> str:
        return self.dialect.name(self.spelt_here(name))

    def stored_model(self) -> Model:
        table = self.table("Model")
        with pointing_at(table.span):
            return model_table.load(self.db, table.sql, table.shown)

    def while_current(self, query: str, model: Model, table: str) -> str:
        """For SQL that is stored: `query`, or an error once `table` holds another model."""
        stale = self.dialect.text(
            f"The model {self.tables['Model'].shown} has changed since this was made. Recreate the view."
        )
        current = model_table.is_current(self.dialect, table, model)
        return f"{query} WHERE {self.dialect.checked('TRUE', f'({current}) IS NOT TRUE', stale)}"

    def check_distinct(self, names: Iterable[str], argument: str = "Accumulate") -> None:
        for name, count in Counter(name.lower() for name in names).most_common(1):
            if count > 1:
                message = f"The output would have two columns named {name}, ignoring case. Leave one out, or rename it."
                raise self.call.error(argument, message)


class Query(Runner, ABC):
    """It becomes a subquery, which the engine streams."""

    @abstractmethod
    def query(self, inline: bool, is_stored: bool) -> str:
        """`inline` if it goes where the call stood. `is_stored` if it goes into a view."""

    def source(self, role: str, inline: bool) -> str:
        return self.tables[role].inline if inline else self.tables[role].sql


class Job(Runner, ABC):
    """`run` fills scratch tables before the statement, and `write` then creates the OUT tables."""

    # The names and types of its result.
    columns: Mapping[str, str]

    def __init__(self, db: Database, call: BoundCall[Any], tables: Mapping[str, Relation]) -> None:
        super().__init__(db, replace(call, outputs=dict(call.outputs)), tables)
        # A query for the result and for each OUT table.
        self.contents: dict[str, str] = {}
        self.check()
        self.destinations = destinations(db, self.call, list(tables.values()))

    @abstractmethod
    def check(self) -> None:
        """Without reading rows. It also sets `columns`."""

    @abstractmethod
    def run(self, progress: Progress) -> None: ...

    @property
    def result(self) -> str:
        """Before the job runs, it has the right columns and no rows."""
        columns = {self.spelt_here(name): type for name, type in self.columns.items()}
        return self.contents.get(RESULT, f"SELECT {self.dialect.typed(columns, 'NULL')} WHERE FALSE")

    def publish(self, role: str, columns: Mapping[str, str], rows: Rows) -> None:
        """NaN becomes NULL."""
        if role == RESULT or role in self.destinations:
            frame = pd.DataFrame(rows, columns=list(columns), dtype=object)
            # As text, because the engine would guess each column's type from a few of its values.
            texts = frame.map(_text).astype(object)
            texts = texts.rename(columns=self.spelt_here)
            columns = {self.spelt_here(name): type for name, type in columns.items()}
            self.contents[role] = f"SELECT * FROM {self.db.scratch.from_frame('output', texts, columns)}"

    def write(self) -> None:
        for role, destination in self.destinations.items():
            destination.write(self.db, self.contents[role])


def _text(cell: Any) -> str | None:
    """pandas turns integers into floats, and not every engine reads 3.0 as an integer."""
    return None if pd.isna(cell) else str(cell).removesuffix(".0" * isinstance(cell, float))
