"""A PEP 249 cursor whose statements may hold calls."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from indb_trees.client.context import callers_context
from indb_trees.client.frames import Frames, checked_count
from indb_trees.engines.base.results import Fetched, Result, Row
from indb_trees.engines.base.statements import Parameters
from indb_trees.errors import InterfaceError, ProgrammingError, also_ours, guarded, public, wrong_type
from indb_trees.session.parameters import is_collection
from indb_trees.session.session import Script, Session, Step

if TYPE_CHECKING:
    import pandas as pd


class Cursor(Frames):
    """A cursor. All those of a connection share its session: its temporary tables and its transaction."""

    arraysize = 1
    # PEP 249 asks for None where rows have no ids.
    lastrowid = None

    def __init__(self, session: Session, connection: Any = None) -> None:
        self._session = session
        # As in PEP 249. Only a cursor that `Connection.cursor` makes has one.
        self.connection = connection
        self._is_closed = False
        self._hold(Fetched())

    def _hold(self, result: Result, repeatable: Script | None = None) -> None:
        self._result = result
        # The script that gave the result, if it ran no job.
        self._repeatable = repeatable
        self._has_fetched = False
        self._is_replaced = False
        # How many rows the statement changed, or -1 if that is not known.
        self.rowcount = result.rowcount

    def forget_result(self) -> None:
        """Drop the unread rows, so that the next statement need not keep them."""
        self._hold(Fetched())

    def replace_result(self) -> None:
        """Drop the unread rows, because the connection has gone on to another statement."""
        self.forget_result()
        self._is_replaced = True

    def _check_open(self) -> None:
        self._session.check_open()
        if self._is_closed:
            raise InterfaceError("The cursor is closed.")

    @public
    def execute(self, sql: str, parameters: Parameters = None) -> Self:
        """Run a script. The result is its last statement's."""
        return self.execute_with_frames(sql, parameters, {})

    def execute_with_frames(self, sql: str, parameters: Parameters, frames: Mapping[str, object]) -> Self:
        """Run a script that reads DataFrames, under names from `Engine.fresh_name`."""
        self._check_open()
        self.forget_result()
        script = self._session.prepare(sql)
        step = script.run(parameters, callers_context(frames))
        self._hold(step.result, None if step.ran_job else script)
        return self

    def steps(self, sql: str) -> Generator[Step]:
        """Run a script, pausing after each statement while its rows can be fetched."""
        self._check_open()
        self.forget_result()
        with guarded():
            script = self._session.prepare(sql)
        with closing(script.steps(None, replace(callers_context(), one_by_one=True))) as steps:
            for step in steps:
                self._hold(step.result)
                yield step

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Self:
        """Run a script once for each set. It is not guarded, so that an error of the user's iterator stays theirs."""
        self._check_open()
        if not is_collection(parameter_sets):
            raise wrong_type("The sets of parameters", "an iterable", parameter_sets)
        self.forget_result()
        counts = []
        for parameters in parameter_sets:
            self.execute(sql, parameters)
            counts.append(self.rowcount)
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    @property
    def description(self) -> list[Any] | None:
        columns = self._result.description
        return None if columns is None else list(columns)

    @contextmanager
    def _reading(self) -> Iterator[Result]:
        self._check_open()
        if self._is_replaced:
            raise ProgrammingError(
                "These rows are gone, because the connection has run another statement. "
                "Fetch them first, or give each statement a con.cursor()."
            )
        with self._session.engine.errors():
            yield self._result

    def _fetched(self, fetch: Callable[[Result], list[Row]]) -> list[Row]:
        with self._reading() as result:
            if result.description is None:
                # JupySQL fetches after every statement, and knows this error by its words.
                raise ProgrammingError("There are no results to fetch: no statement has given this cursor any rows.")
            self._has_fetched = True
            return fetch(result)

    @public
    def fetchmany(self, size: int | None = None) -> list[Row]:
        count = checked_count("size", self.arraysize if size is None else size)
        return self._fetched(lambda result: result.fetchmany(count))

    def fetchone(self) -> Row | None:
        return next(iter(self.fetchmany(1)), None)

    @public
    def fetchall(self) -> list[Row]:
        return self._fetched(lambda result: result.fetchall())

    @property
    def df(self) -> Callable[..., pd.DataFrame]:
        self._check_whole("df", "fetchdf")
        return self.fetchdf

    @property
    def pl(self) -> Callable[[], Any]:
        self._check_whole("pl", "fetch_polars")
        return self.fetch_polars

    def _check_whole(self, name: str, other_name: str) -> None:
        """Hide `df` and `pl` where JupySQL would go wrong with them, so that it builds a frame from the rows.

        It fetches a few rows from a cursor of `Connection.cursor`. If that has `df`, it then runs a query a second
        time, which would train again, and takes the rest of any other statement's rows for them all.
        """
        if not (self.connection and self._has_fetched):
            return
        if not (self._repeatable and self._repeatable.is_query):
            message = f"{name}() gives all of this result, but some rows are fetched. {other_name}() gives the rest."
            raise also_ours(AttributeError(), message, ProgrammingError)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = self.fetchone()
        if row is None:
            raise StopIteration
        return row

    def close(self) -> None:
        self.forget_result()
        self._is_closed = True

    def setinputsizes(self, sizes: object) -> None:
        """PEP 249 allows this to do nothing."""

    def setoutputsize(self, size: object, column: object = None) -> None:
        """PEP 249 allows this to do nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
