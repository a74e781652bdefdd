"""PostgreSQL as one statement sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from indb_trees.engines.base.database import Database
from indb_trees.engines.postgresql.catalog import PostgreSQLCatalog
from indb_trees.engines.postgresql.engine import SCORING_SETTINGS, PostgreSQLEngine
from indb_trees.engines.postgresql.scratch import PostgreSQLScratch
from indb_trees.engines.postgresql.values import frame_type
from indb_trees.errors import Error

# A histogram's hash table should stay in memory, and a query should end soon after its client has gone.
TRAINING_SETTINGS = {**SCORING_SETTINGS, "work_mem": "256MB", "client_connection_check_interval": "1s"}


class PostgreSQLDatabase(Database):
    engine: PostgreSQLEngine
    scratch: PostgreSQLScratch
    catalog_type = PostgreSQLCatalog
    scratch_type = PostgreSQLScratch

    @contextmanager
    def tuned(self) -> Iterator[None]:
        settings = dict(TRAINING_SETTINGS)
        has_more_memory, is_windows = self.row(
            f"SELECT pg_size_bytes(current_setting('work_mem')) > pg_size_bytes('{settings['work_mem']}'), "
            "version() ~* 'msvc|visual|mingw|windows'"
        )
        if has_more_memory:
            del settings["work_mem"]
        if is_windows:
            del settings["client_connection_check_interval"]
        with self.engine.transactions.with_settings(settings):
            yield

    @contextmanager
    def showing(self, frames: Mapping[str, object]) -> Iterator[None]:
        import pandas as pd

        with self.scratch.space():
            for name, frame in frames.items():
                if not isinstance(frame, pd.DataFrame):
                    wanted = "a name, a (query) or a pandas DataFrame"
                    raise Error(f"On PostgreSQL, an input is {wanted}, not {type(frame)}.")
                types = {str(column): frame_type(values) for column, values in frame.items()}
                self.scratch.upload_as(name, frame, types)
            yield
