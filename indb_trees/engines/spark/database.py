"""Spark as one statement sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Fetched, Result
from indb_trees.engines.base.statements import Creation, Request
from indb_trees.engines.spark.catalog import SparkCatalog
from indb_trees.engines.spark.engine import SparkEngine
from indb_trees.engines.spark.scratch import SparkScratch
from indb_trees.engines.spark.settings import (
    GROWING_SETTINGS,
    TRAINING_SETTINGS,
    partitions,
    unless_refused,
    with_settings,
)
from indb_trees.errors import Error

_DEFAULT_SHUFFLE_PARTITIONS = 200


class SparkDatabase(Database):
    engine: SparkEngine
    catalog: SparkCatalog
    catalog_type = SparkCatalog
    scratch_type = SparkScratch

    def send(self, request: Request) -> Result:
        creation = request.creation
        if creation and request.command == "CREATE TABLE" and creation.is_temporary:
            self.catalog.create_volatile(creation.name, creation.definition, creation.replaces)
            return Fetched()
        if creation and request.command == "CREATE VIEW":
            return self._create_view(request, creation)
        return super().send(request)

    def _create_view(self, request: Request, view: Creation) -> Result:
        """Create a view. As on PostgreSQL, one over a VOLATILE table lasts as long as that does."""
        try:
            return super().send(request)
        except Error as error:
            # Only Spark can tell which of the names in a query are those of tables.
            if not self._blames_volatile_table(error.__context__):
                raise
        verb = "CREATE OR REPLACE" if view.replaces else "CREATE"
        sql = f"{verb} TEMPORARY VIEW {self.dialect.name(view.name)}{view.definition}"
        return super().send(replace(request, sql=sql))

    def _blames_volatile_table(self, error: BaseException | None) -> bool:
        if not isinstance(error, PySparkException) or error.getCondition() != "INVALID_TEMP_OBJ_REFERENCE":
            return False
        blamed = (error.getMessageParameters() or {}).get("tempObjName", "").lower()
        return any(self.dialect.name(name) == blamed for name in self.engine.volatile_tables)

    def tuned(self) -> AbstractContextManager[None]:
        return with_settings(self.engine.connection, TRAINING_SETTINGS)

    def growing(self, rows: int) -> AbstractContextManager[None]:
        # Each partition of a shuffle is a file.
        most = ""
        with unless_refused():
            most = self.engine.connection.conf.get("spark.sql.shuffle.partitions") or ""
        count = min(partitions(rows), int(most) if most.isdecimal() else _DEFAULT_SHUFFLE_PARTITIONS)
        return with_settings(self.engine.connection, {**GROWING_SETTINGS, "spark.sql.shuffle.partitions": str(count)})

    @contextmanager
    def showing(self, frames: Mapping[str, object]) -> Iterator[None]:
        for name, frame in frames.items():
            with self.errors():
                if not isinstance(frame, DataFrame):
                    frame = self.engine.connection.createDataFrame(_arrow_table(frame))
                frame.createOrReplaceTempView(name)
            self.engine.frame_views.append(name)
        yield


def _arrow_table(frame: Any) -> pyarrow.Table:
    if hasattr(frame, "reset_index"):
        # A pandas index is no column.
        frame = frame.reset_index(drop=True)
    try:
        return pyarrow.table(frame)
    except (TypeError, ValueError, pyarrow.ArrowException) as error:
        raise Error(f"On Spark, an input is a name, a (query) or a DataFrame that Arrow can hold. ({error})") from None
