"""Running SQL: scratch tables, transactions and the statement log."""

from __future__ import annotations

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from numpy.typing import NDArray

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.engines.base.results import Result, Row
from indb_trees.engines.base.scratch import Scratch
from indb_trees.errors import Error, masked

if TYPE_CHECKING:
    import pandas as pd

Parameters = Sequence[object] | Mapping[str, object] | None

_log = logging.getLogger("indb_trees.sql")


def log(sql: str) -> None:
    if _log.isEnabledFor(logging.DEBUG):
        _log.debug("%s", masked(sql))


class Engine(ABC):
    dialect: Dialect
    # The driver's connection, or the Spark session.
    connection: Any
    # How many threads Python may use while it trains.
    threads = 1
    # What is raised when the user stops a statement.
    interruptions: tuple[type[BaseException], ...] = (KeyboardInterrupt,)

    def __init__(self) -> None:
        # The values that the user bound to the running statement, under names of our own.
        self.parameters: Mapping[str, object] = {}
        # The Python variables of the code that runs the statement.
        self.variables: dict[str, Any] = {}
        self._prefix = f"indb_{uuid4().hex[:8]}"
        self._serial = count()
        self._scratch: list[str] = []

    @property
    def scratch(self) -> Scratch:
        return Scratch(self)

    @property
    def catalog(self) -> Self:
        return self

    def check_writable_together(self, created: Sequence[TableName], changed: tuple[str, ...] | None) -> None:  # noqa: B027
        """Raise unless one transaction can create these tables and change that one."""

    # The user's statements

    @abstractmethod
    def send(self, sql: str, parameters: Parameters = None) -> Result:
        """Without `parameters` it is a statement that we rewrote, and takes those of the engine that it mentions."""

    @abstractmethod
    def materialized(self, sql: str) -> Result:
        """Like `send`, for a result that must outlive the tables that it reads."""

    @abstractmethod
    def errors(self) -> AbstractContextManager[None]:
        """Inside, the driver's errors become ours."""

    @abstractmethod
    def takes_whole(self, parameters: Parameters) -> bool:
        """Whether `send` takes a script as the user wrote it, with these parameters."""

    def make_ready(self) -> None:  # noqa: B027
        """Called before the connection is used again."""

    @abstractmethod
    def showing(self, frames: Mapping[str, object]) -> AbstractContextManager[None]:
        """Inside, statements can name these DataFrames."""

    @abstractmethod
    def rehearse(self, sql: str) -> None:
        """Raise what planning `sql` would, and change nothing."""

    @abstractmethod
    def close(self, is_owned: bool) -> None: ...

    # Our own

    def run(self, sql: str) -> None:
        self.rows(sql)

    def row(self, sql: str) -> Row:
        return self.rows(sql)[0]

    def bound(self, sql: str) -> dict[str, object]:
        """The parameters that `sql` mentions."""
        mentioned = set(re.findall(rf"{self._prefix}\w+", sql)) if self.parameters else ()
        return {name: value for name, value in self.parameters.items() if name in mentioned}

    def fresh_name(self, purpose: str) -> str:
        return f"{self._prefix}_{purpose}_{next(self._serial)}"

    def create_scratch(self, purpose: str, query: str, rows: int | None = None) -> str:
        """Store `query`, of about so many `rows`, in a table that lasts until `drop` or the end of `scratch_space`."""
        name = self.fresh_name(purpose)
        self._scratch.append(name)
        self._fill(name, query, rows)
        return name

    def numbered(self, purpose: str, query: str) -> str:
        """A FROM item over `scratch` that adds `row_id`, which rises in the order of the rows."""
        return self.create_scratch(purpose, f"SELECT {self.dialect.serial} AS row_id, * FROM ({query})")

    @abstractmethod
    def in_place(self, relation: str) -> str | None:
        """The FROM item, if reading it again is cheap, and gives the same during a reading `transaction`."""

    @abstractmethod
    def update(self, table: str, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None) -> None:
        """Set columns of a scratch table. `added` has the types of those that are new."""

    def settle(self, table: str) -> None:  # noqa: B027
        """Many queries will read the table, so any updates that were put off are due."""

    @abstractmethod
    def _fill(self, name: str, query: str, rows: int | None) -> None: ...

    @abstractmethod
    def _discard(self, name: str) -> None: ...

    def scratch_frame(self, purpose: str, frame: pd.DataFrame, types: Mapping[str, str]) -> str:
        """Store `frame`, with each column cast to its SQL type, in a scratch table."""
        with self.uploaded(frame, types) as view:
            return self.create_scratch(purpose, f"SELECT * FROM {view}")

    def drop(self, *names: str) -> None:
        for name in names:
            self._discard(name)
            self._scratch.remove(name)

    @contextmanager
    def scratch_space(self) -> Iterator[None]:
        """Drop every scratch table made inside, however the block ends."""
        before = set(self._scratch)
        try:
            yield
        finally:
            for name in [name for name in self._scratch if name not in before]:
                # A failed transaction refuses the DROP; its rollback removes the table.
                with suppress(Error):
                    self.drop(name)

    @contextmanager
    def transaction(self, is_reading: bool = False) -> Iterator[None]:
        """Run the block as one transaction, or as part of the caller's. If it `is_reading`, it sees one snapshot."""
        if self.in_transaction():
            yield
            return
        self.run("BEGIN")
        try:
            yield
        except BaseException:
            # If the engine has already given the transaction up, the first error is the one to report.
            with suppress(Error):
                self.run("ROLLBACK")
            raise
        self.run("COMMIT")

    @abstractmethod
    def end_transaction(self, commits: bool) -> None: ...

    @abstractmethod
    def is_aborted(self) -> bool:
        """Whether the caller's transaction takes no more statements."""

    @abstractmethod
    def rows(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def arrays(self, sql: str) -> Sequence[NDArray[Any]]:
        """The columns of a result that holds no NULL."""

    @abstractmethod
    def frame(self, sql: str) -> pd.DataFrame: ...

    @abstractmethod
    def columns(self, relation: str) -> list[Column]:
        """The columns of a FROM item, without reading it."""

    @abstractmethod
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> AbstractContextManager[str]:
        """A FROM item of these columns of `frame`, with these types. NaN becomes NULL."""

    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def tuned(self) -> AbstractContextManager[None]:
        """Settings that suit a job, restored afterwards."""

    def growing(self, rows: int) -> AbstractContextManager[None]:
        """Settings for statements that read only scratch tables, of about so many rows."""
        return nullcontext()

    @abstractmethod
    def sparing_transaction(self) -> AbstractContextManager[None]:
        """Inside, a wrong name or type does not abort the caller's transaction."""

    # The catalogue

    @abstractmethod
    def create(self, location: tuple[str, ...], query: str, is_temporary: bool, replaces: bool) -> None: ...

    @abstractmethod
    def table_columns(self) -> dict[str, list[str]]:
        """The names of the columns of each table in reach."""

    @abstractmethod
    def locate(self, table: TableName) -> tuple[str, ...]:
        """The full name that creating `table` would use. Raises if it cannot be created there."""

    @abstractmethod
    def kind_of(self, location: tuple[str, ...]) -> str | None:
        """What a full name holds, such as 'table' or 'view', or None."""

    @abstractmethod
    def keywords(self) -> set[str]:
        """The words, in lower case, that need quotes to name a column."""

    @abstractmethod
    def commented(self, comment: str) -> list[tuple[str, ...]]:
        """The full names of the tables whose comment holds this text."""

    @abstractmethod
    def reads(self, relation: str, location: tuple[str, ...]) -> bool:
        """Whether a FROM item reads a table."""

    def refill(self, location: tuple[str, ...], query: str) -> None:
        """Replace a table's rows with those of a query that does not read it."""
        name = self.dialect.name(*location)
        self.run(f"DELETE FROM {name}")
        self.run(f"INSERT INTO {name} {query}")

    def file(self, path: str, as_text: Collection[str] = ()) -> str:
        """A FROM item that reads a file. If the file does not store types, the columns `as_text` are text."""
        return self.dialect.file(path)

    def keeps_order(self, relation: str) -> bool:
        """Whether a FROM item gives its rows in one order on any number of threads."""
        return False
