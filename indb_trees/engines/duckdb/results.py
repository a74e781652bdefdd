"""DuckDB's results. A connection has one open result, which the next `execute` replaces without a sign."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import duckdb

from indb_trees.engines.base.results import Fetched, Result, Row

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow


class _DuckDBResult(Result):
    """A result whose rows DuckDB converts, if it still has them."""

    def df(self) -> pd.DataFrame:
        frame: pd.DataFrame | None = self.converted("df")
        return Fetched(self.description, self.fetchall).df() if frame is None else frame

    def to_arrow_table(self) -> pyarrow.Table:
        table = self.converted("to_arrow_table")
        return Fetched(self.description, self.fetchall).to_arrow_table() if table is None else table


class Streamed(_DuckDBResult):
    """The connection's open result. Call `keep_rest` before the connection does anything else."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.description = connection.description
        self.rowcount = connection.rowcount
        self._source: duckdb.DuckDBPyConnection | Fetched = connection

    def keep_rest(self) -> None:
        """Take the unread rows out of the connection. An error among them is for this result's reader."""
        try:
            rows = self.fetchall() if self.description else []
        except duckdb.Error as error:
            self._source = _failing(error)
        except BaseException:
            self._source = _failing(duckdb.InterruptException("Reading this result was interrupted."))
            raise
        else:
            self._source = Fetched(self.description, lambda: rows)

    def fetchmany(self, size: int) -> list[Row]:
        return self._source.fetchmany(size)

    def fetchall(self) -> list[Row]:
        return self._source.fetchall()

    def converted(self, method: str, **options: object) -> Any:
        return None if isinstance(self._source, Fetched) else getattr(self._source, method)(**options)

    def finish(self) -> None:
        while self.description and self.fetchmany(10_000):
            pass


class Held(_DuckDBResult):
    """Rows that DuckDB holds in memory, apart from the connection's open result. `make_ready` frees the connection."""

    def __init__(self, relation: duckdb.DuckDBPyRelation, make_ready: Callable[[], None]) -> None:
        self.description = relation.description
        self._make_ready = make_ready
        self.relation = relation.materialize()
        self._rows: Iterator[Row] | None = None
        self._fetched = 0
        # A statement that changes rows has already run, and has their number as its result.
        if relation.type == "MATERIALIZED_RELATION" and relation.columns == ["Count"]:
            self.rowcount = next((count for (count,) in self.relation.fetchall()), -1)

    def fetchmany(self, size: int | None) -> list[Row]:
        if not self._fetched:
            self._rows = self._unread().iter_rows()
        rows = list(islice(self._rows or (), size))
        self._fetched += len(rows)
        return rows

    def fetchall(self) -> list[Row]:
        return self.fetchmany(None)

    def converted(self, method: str, **options: object) -> Any:
        if not hasattr(duckdb.DuckDBPyRelation, method):
            return None
        return getattr(self._unread(), method)(**options)

    def _unread(self) -> duckdb.DuckDBPyRelation:
        self._make_ready()
        # Numbering the rows keeps their order even if preserve_insertion_order is off, which OFFSET would not.
        numbered = self.relation.select("*, row_number() OVER () AS indb_place")
        return numbered.filter(f"indb_place > {self._fetched}").select("* EXCLUDE (indb_place)")


class Deferred(Fetched):
    """A relation for the user, which runs its query each time that it is read."""

    def __init__(self, relation: duckdb.DuckDBPyRelation) -> None:
        super().__init__()
        self.relation = relation


def _failing(error: Exception) -> Fetched:
    """Return a result that raises `error` when it is read."""

    def fail() -> list[Row]:
        raise error

    return Fetched(fetch=fail)
