"""DuckDB as one statement sees it."""

from __future__ import annotations

import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from threading import current_thread, main_thread
from typing import Any

import duckdb

from indb_trees.engines.base.database import Database
from indb_trees.engines.duckdb.catalog import DuckDBCatalog
from indb_trees.engines.duckdb.csv import csv_relation, is_csv
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.engines.duckdb.scratch import DuckDBScratch
from indb_trees.errors import wrong_type

# A (node, bin) key of up to 16 bits indexes an array instead of a hash table.
_TRAINING_SETTINGS = {"perfect_ht_threshold": "16", "enable_progress_bar": "false"}


class DuckDBDatabase(Database):
    engine: DuckDBEngine
    catalog: DuckDBCatalog
    catalog_type = DuckDBCatalog
    scratch_type = DuckDBScratch

    @contextmanager
    def tuned(self) -> Iterator[None]:
        (self.threads,) = self.row("SELECT current_setting('threads')")
        with self.engine.settings.changed(_TRAINING_SETTINGS), _stopping_workers(self.engine.connection):
            yield

    @contextmanager
    def showing(self, frames: Mapping[str, Any]) -> Iterator[None]:
        driver = self.engine.driver
        driver.drop_open_result()
        try:
            for name, frame in frames.items():
                try:
                    driver.call(partial(driver.connection.register, name, frame), {})
                except (duckdb.InvalidInputException, TypeError) as error:
                    wanted = "a table's name, a file's path, a (query) or a DataFrame that DuckDB can read"
                    raise wrong_type("An input", wanted, frame) from error
            yield
        finally:
            self.engine.stale_views += frames
            # A result that streams still reads them.
            if not driver.is_streaming:
                self.engine.make_ready()

    def file(self, path: str, as_text: Collection[str] = ()) -> str:
        if not is_csv(path):
            return self.dialect.file(path)
        (folders,) = self.row("SELECT current_setting('file_search_path')")
        with self.errors(), self.engine.connection.cursor() as reader:
            if folders:
                reader.execute("SET file_search_path = ?", [folders])
            return csv_relation(reader, path, as_text)

    def keeps_order(self, relation: str) -> bool:
        # A running row_number() keeps to one thread, even if preserve_insertion_order is off.
        return self.catalog.is_ordered_scan(relation)


@contextmanager
def _stopping_workers(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Let Ctrl-C interrupt DuckDB too, which would otherwise wait for its other threads to finish their tasks."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def stop(*_: object) -> None:
        connection.interrupt()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
