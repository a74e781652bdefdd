"""Beginning and ending transactions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from indb_trees.errors import Error

SAVEPOINT = "indb_savepoint"


class Transactions(ABC):
    """The transactions of one connection. The defaults are standard SQL, which `run` sends."""

    def __init__(self, run: Callable[[str], object]) -> None:
        self._run = run

    @abstractmethod
    def is_open(self) -> bool:
        """Return whether statements are now part of a transaction that must succeed or fail as a whole."""

    def is_aborted(self) -> bool:
        """Return whether the caller's transaction takes no more statements."""
        return False

    def end(self, commits: bool) -> None:
        """Commit the caller's transaction or roll it back, if there is one."""
        if self.is_open():
            self._run("COMMIT" if commits else "ROLLBACK")

    @contextmanager
    def atomic(self, is_reading: bool) -> Iterator[None]:
        """Run the block as one transaction, or as part of the caller's. If it `is_reading`, it sees one snapshot."""
        if self.is_open():
            yield
            return
        self._run("BEGIN")
        try:
            yield
        except BaseException:
            # If the engine has already given the transaction up, the first error is the one to report.
            with suppress(Error):
                self._run("ROLLBACK")
            raise
        self._run("COMMIT")

    @contextmanager
    def sparing(self) -> Iterator[None]:
        """Keep a wrong name or type in the block from aborting the caller's transaction."""
        if not self.is_open():
            yield
            return
        self._run(f"SAVEPOINT {SAVEPOINT}")
        try:
            yield
        except BaseException:
            with suppress(Error):
                self._run(f"ROLLBACK TO {SAVEPOINT}; RELEASE {SAVEPOINT}")
            raise
        self._run(f"RELEASE {SAVEPOINT}")
