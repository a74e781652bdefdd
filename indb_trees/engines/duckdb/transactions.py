"""Transactions and settings on DuckDB."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress

import duckdb

from indb_trees.engines.base.transactions import Transactions
from indb_trees.engines.duckdb.driver import Driver
from indb_trees.errors import Error

_SPARING = {"current_transaction_invalidation_policy": "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE"}


class DuckDBSettings:
    """Changes to a connection's settings, and the old values that have yet to be put back."""

    def __init__(self, driver: Driver) -> None:
        self._rows = driver.rows
        self._unrestored: dict[str, str] = {}

    @contextmanager
    def changed(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Run the block under these settings, unless the configuration is locked."""
        *current, is_locked = self._current(*settings, "lock_configuration")
        before = {}
        if is_locked != "true":
            before = {name: old for name, old in zip(settings, current, strict=True) if old != settings[name]}
        for name in before:
            self._set(name, settings[name])
        try:
            yield
        finally:
            self._unrestored = before | self._unrestored
            self.restore()

    def restore(self) -> None:
        """Put the old values back. An aborted transaction refuses this, so it is tried again before each statement."""
        with suppress(Error):
            for name, old in list(self._unrestored.items()):
                self._rows(f"RESET {_scope(name)} {name}")
                if self._current(name) != (old,):
                    self._set(name, old)
                del self._unrestored[name]

    def _current(self, *names: str) -> tuple[str, ...]:
        items = ", ".join(f"current_setting('{name}')::VARCHAR" for name in names)
        return self._rows(f"SELECT {items}")[0]

    def _set(self, name: str, value: str) -> None:
        self._rows(f"SET {_scope(name)} {name} = '{value}'")


def _scope(setting: str) -> str:
    # DuckDB files this one under global settings, although it acts only on the transaction that sets it.
    return "GLOBAL" if setting in _SPARING else "SESSION"


class DuckDBTransactions(Transactions):
    def __init__(self, driver: Driver, settings: DuckDBSettings) -> None:
        super().__init__(driver.rows)
        self._driver = driver
        self._settings = settings

    def is_open(self) -> bool:
        # Outside a transaction, each statement gets a new id.
        return self._driver.rows("SELECT txid_current()") == self._driver.rows("SELECT txid_current()")

    def is_aborted(self) -> bool:
        try:
            self._run("SELECT 1")
        except Error as error:
            return isinstance(error, duckdb.TransactionException)
        return False

    def end(self, commits: bool) -> None:
        connection = self._driver.connection
        try:
            self._driver.call(connection.commit if commits else connection.rollback, {})
        except duckdb.TransactionException as error:
            # PEP 249's clients roll back without asking whether there is anything to roll back.
            if "no transaction is active" not in str(error):
                raise
        self._settings.restore()

    @contextmanager
    def sparing(self) -> Iterator[None]:
        # DuckDB has no savepoints.
        with self._settings.changed(_SPARING) if self.is_open() else nullcontext():
            yield
