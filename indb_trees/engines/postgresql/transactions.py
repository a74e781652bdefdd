"""Transactions and settings on PostgreSQL, in a way that also suits a pooler such as PgBouncer.

A pooler hands the server's connection to another client whenever no transaction is open. So for as long as we have
scratch tables or settings there, one is open: the caller's, or else one of ours.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from indb_trees.engines.base.results import Row
from indb_trees.errors import Error

# A COMMIT that fails would skip the BEGIN after it, so deferred constraints are checked first.
_COMMIT = "SET CONSTRAINTS ALL IMMEDIATE; COMMIT"


class Transactions:
    def __init__(self, connection: psycopg.Connection[Any], execute: Callable[[str], psycopg.Cursor[Row]]) -> None:
        self._connection, self._execute = connection, execute
        # The open transaction serves only to keep the connection, so it may be committed at any time.
        self._only_holds = False
        self._settings: dict[str, str] = {}

    @property
    def _status(self) -> TransactionStatus:
        return TransactionStatus(self._connection.pgconn.transaction_status)

    def is_open(self) -> bool:
        """Whether statements are part of a transaction that must succeed or fail as a whole."""
        return not self._only_holds and (not self._connection.autocommit or self._status != TransactionStatus.IDLE)

    def is_aborted(self) -> bool:
        return self.is_open() and self._status == TransactionStatus.INERROR

    @contextmanager
    def holding_connection(self) -> Iterator[None]:
        """Inside, all statements reach the same connection of the server."""
        if self._only_holds or self.is_open():
            yield
            return
        try:
            self._only_holds = True
            self._execute("BEGIN")
            yield
        except BaseException:
            # This keeps the block's cleaning up. If a statement failed, the server rolls back instead.
            with suppress(Error):
                self._execute("COMMIT")
            raise
        finally:
            self._only_holds = False
        self._execute("COMMIT")

    @contextmanager
    def atomic(self, is_reading: bool) -> Iterator[None]:
        """Run the block as one transaction, or as part of the caller's."""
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
        """After a failed statement, make our own transaction take statements again."""
        if self._only_holds and self._status == TransactionStatus.INERROR:
            self._begin_anew("ROLLBACK")

    def _begin_anew(self, end: str, begin: str = "BEGIN") -> None:
        # In one message, so that the pooler never sees the connection free.
        self._execute("; ".join([end, begin, *_set_locally(self._settings)]))

    @contextmanager
    def with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        """They are local to a transaction, so no failure can leave them behind."""
        with self.holding_connection():
            (values,) = self._execute("SELECT " + ", ".join(f"current_setting('{name}')" for name in settings))
            # A client without an encoding gets bytes.
            texts = [value.decode() if isinstance(value, bytes) else value for value in values]
            before, outer = dict(zip(settings, texts, strict=True)), self._settings
            try:
                self._settings = {**outer, **settings}
                self._execute("; ".join(_set_locally(settings)))
                yield
            finally:
                self._settings = outer
                # A failed transaction refuses this, and its rollback restores them.
                with suppress(Error):
                    self._execute("; ".join(_set_locally(before)))


def _set_locally(settings: Mapping[str, str]) -> list[str]:
    return [f"SET LOCAL {name} = '{value}'" for name, value in settings.items()]
