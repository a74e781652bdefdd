"""Offering the methods of a Spark session on our connection."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from indb_trees.engines.base.backend import Backend, Host
from indb_trees.engines.base.statements import Delivery, Parameters
from indb_trees.engines.spark.database import SparkDatabase
from indb_trees.engines.spark.engine import SparkEngine
from indb_trees.engines.spark.results import CollectedResult, LazyResult


class SparkBackend(Backend):
    database_type = SparkDatabase

    def __init__(self, session: SparkSession) -> None:
        super().__init__(SparkEngine(session))

    def attribute(self, name: str, host: Host) -> Any:
        if name != "sql":
            return super().attribute(name, host)
        session = self.engine.connection

        def sql(sqlQuery: str, args: Parameters = None, **formats: object) -> Any:
            """Return a Spark DataFrame. Spark's own method takes any SQL that needs nothing of ours."""
            if formats or host.is_plain(str(sqlQuery)):
                return session.sql(sqlQuery, args, **formats)
            return _frame_of(host.run(sqlQuery, args, Delivery.STREAMED), session)

        return sql


def _frame_of(result: object, session: SparkSession) -> DataFrame:
    if isinstance(result, LazyResult):
        return result.frame
    if isinstance(result, CollectedResult):
        return result.to_frame(session)
    return session.createDataFrame([], StructType([]))
