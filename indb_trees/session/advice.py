"""Adding to an error what the user can do about it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.transactions import Transactions
from indb_trees.errors import Error
from indb_trees.syntax.script import advice_on

_ABORTED = "The open transaction is aborted. ROLLBACK it, and run its statements again."


@contextmanager
def naming_the_switch(sql: str, dialect: Dialect) -> Iterator[None]:
    """Say how to choose Teradata's dialect, if the engine refuses `sql` because it is Teradata's."""
    try:
        yield
    except Error as error:
        if advice := advice_on(error, sql, dialect):
            complaint, line, excerpt = error.message.partition("\n\nLINE ")
            error.message = f"{complaint}\n{advice}{line}{excerpt}"
        raise


@contextmanager
def reporting_aborts(transactions: Transactions) -> Iterator[None]:
    """Say so if an error or an interruption has aborted the caller's transaction."""
    try:
        yield
    except Error as error:
        if "ROLLBACK" not in str(error) and transactions.is_aborted():
            error.message += f"\n{_ABORTED}"
        raise
    except KeyboardInterrupt as interrupt:
        if transactions.is_aborted():
            interrupt.add_note(_ABORTED)
        raise
