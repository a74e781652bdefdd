"""Sending SQL through a driver's connection."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import Column, Dialect
from indb_trees.engines.base.results import Result, Row, frame_of_rows
from indb_trees.engines.base.statements import Bindings, Parameters, Request
from indb_trees.engines.base.transactions import Transactions
from indb_trees.errors import masked

if TYPE_CHECKING:
    import pandas as pd


_log = logging.getLogger("indb_trees.sql")


def log(sql: str, constants: Sequence[str] = ()) -> None:
    """Write a statement that is about to be sent to the log, without any password or the `constants` of parameters."""
    if _log.isEnabledFor(logging.DEBUG):
        for constant in constants:
            sql = sql.replace(constant, "?")
        _log.debug("%s", masked(sql))


class Engine(ABC):
    """A driver's connection, and the ways to send SQL through it. It holds no statement's state."""

    # What is raised when the user stops a statement.
    interruptions: tuple[type[BaseException], ...] = (KeyboardInterrupt,)

    def __init__(self, connection: Any, dialect: Dialect, transactions: Transactions) -> None:
        self.connection = connection
        self.dialect = dialect
        self.transactions = transactions
        self._prefix = f"indb_{uuid4().hex[:8]}"
        self._serial = count()

    def fresh_name(self, purpose: str) -> str:
        """Return a name that needs no quotes, and that nothing else in the database has."""
        return f"{self._prefix}_{purpose}_{next(self._serial)}"

    @abstractmethod
    def errors(self) -> AbstractContextManager[None]:
        """Turn the driver's errors in the block into ours."""

    def make_ready(self) -> None:  # noqa: B027
        """Finish whatever the last statement left open, before the connection is used again."""

    def close(self, is_owned: bool) -> None:
        """Remove what we keep in the database, and close the driver's connection if we opened it."""
        if is_owned:
            self.connection.close()

    # The user's statements

    @abstractmethod
    def send(self, request: Request, bindings: Bindings) -> Result:
        """Run SQL of the user's."""

    def takes_whole(self, parameters: Parameters) -> bool:
        """Return whether `send` takes a script of several statements as the user wrote it, with these parameters."""
        return False

    def rehearse(self, request: Request, bindings: Bindings) -> None:  # noqa: B027
        """Raise what planning a statement would, if that can be found out without changing anything."""

    def bind(self, value: object, bindings: Bindings) -> str:
        """Write SQL that stands for the value of a parameter, in any statement that is sent with `bindings`."""
        name = self.fresh_name("parameter")
        bindings.parameters[name] = value
        return self.dialect.parameter(name)

    # Our statements, each of which may mention only some of the bound parameters. `Executor` describes them.

    @abstractmethod
    def rows(self, sql: str, bindings: Bindings) -> list[Row]: ...

    @abstractmethod
    def columns(self, relation: str, bindings: Bindings) -> list[Column]: ...

    def run(self, sql: str, bindings: Bindings) -> None:
        self.rows(sql, bindings)

    def arrays(self, sql: str, bindings: Bindings) -> Sequence[NDArray[Any]]:
        rows = self.rows(sql, bindings)
        if not rows:
            return self._empty_arrays(sql, bindings)
        return [np.array(values) for values in zip(*rows, strict=True)]

    def _empty_arrays(self, sql: str, bindings: Bindings) -> list[NDArray[Any]]:
        return [np.empty(0, np.int64) for _ in self.columns(f"({sql}) AS q", bindings)]

    def frame(self, sql: str, bindings: Bindings) -> pd.DataFrame:
        return frame_of_rows(self.columns(f"({sql}) AS q", bindings), self.rows(sql, bindings))


class Executor:
    """An engine together with one statement's bindings, which runs the SQL that we write for that statement."""

    def __init__(self, engine: Engine, bindings: Bindings) -> None:
        self.engine = engine
        self.bindings = bindings
        self.dialect = engine.dialect

    def run(self, sql: str) -> None:
        """Run a statement whose rows are of no interest."""
        self.engine.run(sql, self.bindings)

    def rows(self, sql: str) -> list[Row]:
        """Return all the rows of a query."""
        return self.engine.rows(sql, self.bindings)

    def row(self, sql: str) -> Row:
        """Return the first row of a query that has one."""
        return self.rows(sql)[0]

    def arrays(self, sql: str) -> Sequence[NDArray[Any]]:
        """Return each column of a query of numbers, none of them NULL, as an array. The rows come in any order."""
        return self.engine.arrays(sql, self.bindings)

    def frame(self, sql: str) -> pd.DataFrame:
        """Return the rows of a query as a DataFrame."""
        return self.engine.frame(sql, self.bindings)

    def columns(self, relation: str) -> list[Column]:
        """Return the columns of a FROM item, without reading its rows."""
        return self.engine.columns(relation, self.bindings)
