"""Transactions and settings on PostgreSQL, in a way that also suits a pooler such as PgBouncer.

A pooler hands the server's connection to another client whenever no transaction is open. So for as long as we have
scratch tables or settings there, one is open: the caller's, or else one of ours.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from indb_trees.engines.base.transactions import Transactions
from indb_trees.engines.postgresql.driver import execute, wrapped_errors
from indb_trees.errors import Error

# A COMMIT that fails would skip the BEGIN after it, so deferred constraints are checked first.
_COMMIT = "SET CONSTRAINTS ALL IMMEDIATE; COMMIT"


class PostgreSQLTransactions(Transactions):
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__(partial(execute, connection))
        self._connection = connection
        # The open transaction serves only to keep the connection, so it may be committed at any time.
        self._only_holds = False
        # Those that are in force, which each new transaction must set again.
        self._settings: dict[str, str] = {}

    @property
    def _status(self) -> TransactionStatus:
        return TransactionStatus(self._connection.pgconn.transaction_status)

    def is_open(self) -> bool:
        return not self._only_holds and (not self._connection.autocommit or self._status != TransactionStatus.IDLE)

    def is_aborted(self) -> bool:
        return self.is_open() and self._status == TransactionStatus.INERROR

    def end(self, commits: bool) -> None:
        with wrapped_errors():
            if commits:
                self._connection.commit()
            else:
                self._connection.rollback()

    @contextmanager
    def holding_connection(self) -> Iterator[None]:
        """Make all of the block's statements reach the same connection of the server."""
        if self._only_holds or self.is_open():
            yield
            return
        try:
            self._only_holds = True
            self._run("BEGIN")
            yield
        except BaseException:
            # This keeps the block's cleaning up. If a statement failed, the server rolls back instead.
            with suppress(Error):
                self._run("COMMIT")
            raise
        finally:
            self._only_holds = False
        self._run("COMMIT")

    @contextmanager
    def atomic(self, is_reading: bool) -> Iterator[None]:
        if self.is_open():
            yield
            return
        with self.holding_connection():
            try:
                self._only_holds = False
                self._begin_anew(_COMMIT, "BEGIN ISOLATION LEVEL REPEATABLE READ" if is_reading else "BEGIN")
                yield
                self._begin_anew(_COMMIT)
            except BaseException:
                with suppress(Error):
                    self._begin_anew("ROLLBACK")
                raise
            finally:
                self._only_holds = True

    def recover(self) -> None:
        """Make our own transaction take statements again, after one has failed."""
        if self._only_holds and self._status == TransactionStatus.INERROR:
            self._begin_anew("ROLLBACK")

    def _begin_anew(self, end: str, begin: str = "BEGIN") -> None:
        # In one message, so that the pooler never sees the connection free.
        self._run("; ".join([end, begin, *_set_locally(self._settings)]))

    @contextmanager
    def with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Run the block under these settings. They are local to a transaction, so no failure leaves them behind."""
        with self.holding_connection():
            before = self._current(settings)
            outer = self._settings
            try:
                self._settings = {**outer, **settings}
                self._run("; ".join(_set_locally(settings)))
                yield
            finally:
                self._settings = outer
                # A failed transaction refuses this, and its rollback restores them.
                with suppress(Error):
                    self._run("; ".join(_set_locally(before)))

    def _current(self, names: Collection[str]) -> dict[str, str]:
        items = ", ".join(f"current_setting('{name}')" for name in names)
        (values,) = execute(self._connection, f"SELECT {items}")
        # A client without an encoding gets bytes.
        texts = [value.decode() if isinstance(value, bytes) else value for value in values]
        return dict(zip(names, texts, strict=True))


def _set_locally(settings: Mapping[str, str]) -> list[str]:
    return [f"SET LOCAL {name} = '{value}'" for name, value in settings.items()]
