"""Running SQL: scratch tables, transactions and the statement log."""

from __future__ import annotations

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from numpy.typing import NDArray

from indb_trees.engines.dialect import Column, Dialect
from indb_trees.errors import Error

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("indb_trees.sql")

Row = tuple[Any, ...]


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]
    temporary: bool = False

    def __str__(self) -> str:
        return ".".join(self.parts)


class Engine(ABC):
    dialect: Dialect
    # How many threads Python may use while it trains.
    threads = 1
    # What is raised when the user stops a statement.
    interruptions: tuple[type[BaseException], ...] = (KeyboardInterrupt,)

    def __init__(self) -> None:
        # The values that the user bound to the running statement, under names of our own.
        self.parameters: Mapping[str, object] = {}
        self._prefix = f"indb_{uuid4().hex[:8]}"
        self._serial = count()
        self._scratch: list[str] = []

    def run(self, sql: str) -> None:
        self.rows(sql)

    def row(self, sql: str) -> Row:
        return self.rows(sql)[0]

    def bound(self, sql: str) -> dict[str, object]:
        """The parameters that `sql` mentions."""
        mentioned = set(re.findall(r"\$(\w+)", sql)) if self.parameters else ()
        return {name: value for name, value in self.parameters.items() if name in mentioned}

    def fresh_name(self, purpose: str) -> str:
        return f"{self._prefix}_{purpose}_{next(self._serial)}"

    def scratch(self, purpose: str, query: str) -> str:
        """Store `query` in a temporary table that lasts until `drop` or the end of `scratch_space`."""
        name = self.fresh_name(purpose)
        self._scratch.append(name)
        self.run(f"CREATE TEMPORARY TABLE {name} AS {query}")
        return name

    def scratch_frame(self, purpose: str, frame: pd.DataFrame, types: Mapping[str, str]) -> str:
        """Store `frame`, with each column cast to its SQL type, in a scratch table."""
        with self.uploaded(frame) as view:
            return self.scratch(purpose, f"SELECT {self.dialect.typed(types)} FROM {view}")

    def drop(self, *names: str) -> None:
        for name in names:
            self.run(f"DROP TABLE IF EXISTS {name}")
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
    def transaction(self) -> Iterator[None]:
        """Run the block as one transaction, or as part of the caller's."""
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
    def uploaded(self, frame: pd.DataFrame) -> AbstractContextManager[str]:
        """A name under which queries can read `frame`."""

    @abstractmethod
    def rehearse(self, sql: str) -> None:
        """Raise what planning `sql` would, and change nothing."""

    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def tuned(self) -> AbstractContextManager[None]:
        """Settings that suit training, restored afterwards."""

    @abstractmethod
    def sparing_transaction(self) -> AbstractContextManager[None]:
        """Inside, a wrong name or type does not abort the caller's transaction."""

    @abstractmethod
    def locate(self, table: TableName) -> tuple[str, ...]:
        """The full name that creating `table` would use. Raises if it cannot be created there."""

    @abstractmethod
    def kind_of(self, location: tuple[str, ...]) -> str | None:
        """'table' or 'view' for what a full name holds, or None."""

    @abstractmethod
    def parses(self, sql: str) -> bool: ...

    @abstractmethod
    def knows(self, name: str, is_type: bool) -> bool:
        """Whether a type, or else a function, has this name."""

    @abstractmethod
    def keywords(self) -> set[str]:
        """The words, in lower case, that need quotes to name a column."""

    @abstractmethod
    def macro_body(self, location: tuple[str, ...]) -> str | None: ...

    @abstractmethod
    def commented(self, comment: str) -> list[tuple[str, ...]]:
        """The full names of the tables whose comment holds this text."""

    @abstractmethod
    def tables_read(self, relation: str) -> set[tuple[str, ...]]:
        """The full names, in lower case, of the tables that a FROM item reads."""

    @abstractmethod
    def is_plain_scan(self, relation: str) -> bool:
        """Whether a FROM item only reads one stored table, so that reading it again is cheap and gives the same."""

    @abstractmethod
    def keeps_order(self, relation: str) -> bool:
        """Whether a FROM item gives its rows in one order on any number of threads."""
