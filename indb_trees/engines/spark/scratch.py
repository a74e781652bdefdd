"""Scratch tables on Spark. Each is a temporary view of a local checkpoint, so no plan or lineage reaches past it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow
from pyspark.sql import DataFrame

from indb_trees.engines.base.scratch import Scratch, ScratchTable, UpdatableTable, with_integers
from indb_trees.engines.base.statements import Bindings
from indb_trees.engines.spark.engine import SparkEngine
from indb_trees.engines.spark.settings import partitions

if TYPE_CHECKING:
    import pandas as pd

_PLAN_STEP = re.compile(r"(?m)^\(\d+\) (\w+ ?\w*)")
_PLAIN_STEPS = {"Scan parquet", "Scan orc", "ColumnarToRow", "Project"}


class SparkUpdatableTable(UpdatableTable):
    """A change that is put off redefines the view, so that Spark analyses it only once."""

    _scratch: SparkScratch
    # Two levels of a tree. Many more would not fit a method that Java compiles.
    most_pending = 8

    def _change(self, values: Mapping[str, str], added: Mapping[str, str], where: str | None, work: float) -> None:
        # Otherwise the planner would write each change into all that read it, and those into the next.
        opaque = {name: f"({sql}) + 0 * spark_partition_id()" for name, sql in values.items()}
        super()._change(opaque, added, where, work)

    def _put_off(self, query: str) -> None:
        self._scratch.define_view(self._table.name, query)


class SparkScratch(Scratch):
    engine: SparkEngine
    updatable_type = SparkUpdatableTable

    def __init__(self, engine: SparkEngine, bindings: Bindings) -> None:
        super().__init__(engine, bindings)
        self._checkpoints: dict[str, DataFrame] = {}

    def define_view(self, name: str, query: str) -> None:
        """Make a name stand for a query, which may read what the name stood for until now."""
        with self.engine.errors():
            self.engine.query(query, self.bindings).createOrReplaceTempView(name)

    def _store(self, table: ScratchTable, query: str) -> None:
        with self.engine.errors():
            frame = self.engine.query(query, self.bindings).localCheckpoint()
            self._checkpoints[table.name] = frame
            if table.size:
                # One partition needs no shuffle, which halves a small job.
                frame = frame.coalesce(partitions(table.size))
            frame.createOrReplaceTempView(table.name)

    def _discard(self, name: str) -> None:
        with self.engine.errors():
            self.engine.connection.catalog.dropTempView(name)
            if name in self._checkpoints:
                _release(self._checkpoints.pop(name))

    def refill(self, table: ScratchTable, query: str) -> None:
        old = self._checkpoints[table.name]
        self._store(table, query)
        with self.engine.errors():
            _release(old)

    def in_place(self, relation: str) -> str | None:
        query = f"SELECT * FROM {relation}"
        plan = self.row(f"EXPLAIN FORMATTED {query}")[0]
        steps = {step.strip() for step in _PLAN_STEP.findall(plan)}
        computes_columns = " AS " in plan
        if not steps or not steps <= _PLAIN_STEPS or computes_columns:
            return None
        # The view keeps the list of files.
        name = self._record(self.engine.fresh_name("snapshot")).name
        self.define_view(name, query)
        return name

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        texts = {}
        items = []
        columns = with_integers(frame, types)
        for position, (column, type) in enumerate(types.items()):
            alias = f"c{position}"
            texts[alias] = pyarrow.array(columns[column], from_pandas=True).cast(pyarrow.string())
            items.append(f"{self.dialect.cast(alias, type)} AS {self.dialect.name(column)}")
        name = self._record(self.engine.fresh_name("upload")).name
        with self.engine.errors():
            self.engine.connection.createDataFrame(pyarrow.table(texts)).createOrReplaceTempView(name)
        yield f"(SELECT {', '.join(items)} FROM {name}) AS q"
        self.drop(name)


def _release(checkpoint: DataFrame) -> None:
    """Free a checkpoint, which `unpersist` does not know. Spark Connect frees one when its DataFrame is gone."""
    if "_jdf" in vars(checkpoint):
        checkpoint._jdf.queryExecution().logical().rdd().unpersist(False)
