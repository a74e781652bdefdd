"""The settings of a Spark session that make our statements quicker."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

ROWS_PER_PARTITION = 250_000
# Java only interprets a longer method.
SCORING_SETTINGS = {"spark.sql.codegen.hugeMethodLimit": "8000"}
TRAINING_SETTINGS = {
    **SCORING_SETTINGS,
    # Spark writes out the plan of each statement, with all its constants.
    "spark.sql.maxPlanStringLength": "100000",
    "spark.sql.ui.explainMode": "simple",
    # It takes time that doubles with each input of a row's key.
    "spark.sql.constraintPropagation.enabled": "false",
}
GROWING_SETTINGS = {
    # Adapting a plan makes a job of each stage.
    "spark.sql.adaptive.enabled": "false",
    # Our sums cannot overflow, and checking them takes a fifth of the time.
    "spark.sql.ansi.enabled": "false",
    # A histogram's cells would soon fill the small first level.
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",
}


@contextmanager
def with_settings(session: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Run the block under these settings. They only save time, so one that the platform refuses is skipped."""
    conf = session.conf
    before = {}
    try:
        for name, value in settings.items():
            with unless_refused():
                old = conf.get(name, None)
                conf.set(name, value)
                before[name] = old
        yield
    finally:
        for name, old in before.items():
            with unless_refused():
                if old is None:
                    conf.unset(name)
                else:
                    conf.set(name, old)


def unless_refused() -> AbstractContextManager[None]:
    """Skip the rest of the block if a restricted platform, such as Databricks serverless, refuses a method."""
    return suppress(PySparkException, Py4JError)


def partitions(rows: int) -> int:
    """Return how many partitions suit so many rows."""
    return math.ceil(rows / ROWS_PER_PARTITION)
