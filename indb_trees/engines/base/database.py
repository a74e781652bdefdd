"""The database as one statement sees it."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

from indb_trees.engines.base.catalog import Catalog
from indb_trees.engines.base.engine import Engine, Executor
from indb_trees.engines.base.results import Result
from indb_trees.engines.base.scratch import Scratch
from indb_trees.engines.base.statements import Bindings, Request
from indb_trees.errors import NotSupportedError


class Database(Executor):
    """All that shared code can do with an engine. One is made for each statement, and holds that statement's state."""

    catalog_type: ClassVar[type[Catalog]]
    scratch_type: ClassVar[type[Scratch]]
    # How many threads Python may use inside `tuned`.
    threads = os.cpu_count() or 1

    def __init__(self, engine: Engine, bindings: Bindings) -> None:
        super().__init__(engine, bindings)
        self.catalog = self.catalog_type(engine, bindings)
        self.scratch = self.scratch_type(engine, bindings)
        self.interruptions = engine.interruptions

    def send(self, request: Request) -> Result:
        """Run the user's statement."""
        return self.engine.send(request, self.bindings)

    def errors(self) -> AbstractContextManager[None]:
        """Turn the driver's errors in the block into ours."""
        return self.engine.errors()

    # Transactions and settings

    def transaction(self, is_reading: bool = False) -> AbstractContextManager[None]:
        """Run the block as one transaction, or as part of the caller's. If it `is_reading`, it sees one snapshot."""
        return self.engine.transactions.atomic(is_reading)

    def sparing_transaction(self) -> AbstractContextManager[None]:
        """Keep a wrong name or type in the block from aborting the caller's transaction."""
        return self.engine.transactions.sparing()

    def tuned(self) -> AbstractContextManager[None]:
        """Run the block under settings that suit a job."""
        return nullcontext()

    def growing(self, rows: int) -> AbstractContextManager[None]:
        """Run the block under settings for statements that read only scratch tables, of about so many rows."""
        return nullcontext()

    # Inputs

    def showing(self, frames: Mapping[str, object]) -> AbstractContextManager[None]:
        """Let the block's statements read the user's DataFrames under these names."""
        raise NotSupportedError(f"On {self.dialect.title}, an input cannot be a DataFrame.")

    def file(self, path: str, as_text: Collection[str] = ()) -> str:
        """Return a FROM item that reads a file. If the file does not store types, the columns `as_text` are text."""
        return self.dialect.file(path)

    def keeps_order(self, relation: str) -> bool:
        """Return whether a FROM item gives its rows in one order on any number of threads."""
        return False
