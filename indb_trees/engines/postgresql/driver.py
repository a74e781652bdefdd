"""Running SQL through psycopg as it is, with our errors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.pq import ExecStatus
from psycopg.rows import tuple_row

from indb_trees.engines.base.engine import log
from indb_trees.engines.base.results import Row
from indb_trees.engines.postgresql.dialect import FAILURE_MARK
from indb_trees.errors import Error, also_ours, masked

_FAILURE = re.compile(f'{FAILURE_MARK}(.*)["»“]', re.DOTALL)
_EXCERPT = re.compile(r"\nLINE \d+: .*\n *\^")


@contextmanager
def wrapped_errors() -> Iterator[None]:
    """Raise psycopg's errors as errors that are both ours and its own."""
    try:
        yield
    except Error:
        raise
    except psycopg.Error as error:
        raise also_ours(error, _message_of(error)) from None
    except UnicodeEncodeError as error:
        raise Error(f"The client_encoding cannot spell {error.object[error.start : error.end]!a}.") from None


def _message_of(error: psycopg.Error) -> str:
    """Return an error's message, with the excerpt of the statement last."""
    facts = error.diag
    if failure := _FAILURE.search(facts.message_primary or ""):
        return failure[1]
    lines = [facts.message_primary or str(error), facts.message_detail, facts.message_hint]
    if excerpt := _EXCERPT.search(str(error)):
        lines.append(excerpt[0])
    return masked("\n".join(filter(None, lines)))


def new_cursor(connection: psycopg.Connection[Any]) -> psycopg.Cursor[Row]:
    """Return a cursor of tuples, whichever factories the user has given the connection."""
    return psycopg.Cursor(connection, row_factory=tuple_row)


def execute(
    connection: psycopg.Connection[Any], sql: str, constants: Sequence[str] = (), binary: bool = False
) -> psycopg.Cursor[Row]:
    """Run SQL, and return a cursor that has all its rows. The log does not show its `constants`."""
    with wrapped_errors():
        log(sql, constants)
        try:
            return new_cursor(connection).execute(sql, prepare=False, binary=binary)
        except psycopg.ProgrammingError:
            _end_any_copy(connection)
            raise


def _end_any_copy(connection: psycopg.Connection[Any]) -> None:
    """Unblock the connection after a COPY to or from the client, which psycopg refuses only once it has begun."""
    server = connection.pgconn
    while result := server.get_result():
        if result.status == ExecStatus.COPY_IN:
            server.put_copy_end(b"there is no data to copy")
        while result.status == ExecStatus.COPY_OUT and server.get_copy_data(0)[0] > 0:
            pass


def result_types(connection: psycopg.Connection[Any], sql: str) -> set[int]:
    """Return the oids of the types of a statement's columns, without running it."""
    outcome = connection.pgconn.prepare(b"", sql.encode())
    if outcome.status != ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(outcome)
    described = connection.pgconn.describe_prepared(b"")
    return {described.ftype(column) for column in range(described.nfields)}
