"""Running SQL on Spark, in a session of its own or through Spark Connect."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow
from numpy.typing import NDArray
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.copying import CopyingEngine, with_integers
from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.engine import Parameters, log
from indb_trees.engines.base.results import Fetched, Result, Row, frame_of
from indb_trees.engines.spark.dialect import SparkDialect
from indb_trees.engines.spark.values import Lazy, column_of, message_of, rows_of
from indb_trees.errors import Error, NotSupportedError

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_PARTITION = 250_000
# Java only interprets a longer method.
_SCORING_SETTINGS = {"spark.sql.codegen.hugeMethodLimit": "8000"}
_TRAINING_SETTINGS = {
    **_SCORING_SETTINGS,
    # Spark writes out the plan of each statement, with all its constants.
    "spark.sql.maxPlanStringLength": "100000",
    "spark.sql.ui.explainMode": "simple",
    # It takes time that doubles with each input of a row's key.
    "spark.sql.constraintPropagation.enabled": "false",
}
_GROWING_SETTINGS = {
    # Adapting a plan makes a job of each stage.
    "spark.sql.adaptive.enabled": "false",
    # Our sums cannot overflow, and checking them takes a fifth of the time.
    "spark.sql.ansi.enabled": "false",
    # A histogram's cells would soon fill the small first level.
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",
}
_CHANGE = re.compile(r"(?i)\s*(INSERT|UPDATE|DELETE|MERGE)\b")
_VIEW = re.compile(r"(?i)\s*CREATE\s+(OR\s+REPLACE\s+)?(?=VIEW)")
_TEMPORARY_TABLE = re.compile(r"(?is)\s*CREATE\s+(OR\s+REPLACE\s+)?TEMPORARY\s+TABLE\s+((?:`[^`]*`)+|\w+)(.*)")


class SparkEngine(CopyingEngine):
    """A scratch table is a temporary view of a local checkpoint, so that no plan or lineage reaches back past it."""

    connection: SparkSession
    dialect = SparkDialect()
    # Two levels of a tree. Many more would not fit a method that Java compiles.
    most_pending = 8
    threads = os.cpu_count() or 1

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        if int(session.version.partition(".")[0]) < 4:
            raise Error(f"This is Spark {session.version}, but it must be 4.0 or later.")
        self.connection = session
        # With about how many rows each has.
        self._checkpoints: dict[str, tuple[DataFrame, int | None]] = {}
        # The hidden table that holds the rows of each VOLATILE table, and the views of the user's DataFrames.
        self._volatile: dict[str, str] = {}
        self._shown: list[str] = []
        self._keywords: set[str] = set()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (PySparkException, Py4JError) as error:
            raise Error(message_of(error)) from None

    def _query(self, sql: str) -> DataFrame:
        log(sql)
        values = self.bound(sql)
        try:
            with self.errors():
                return self.connection.sql(sql, values or None)
        except (AttributeError, TypeError, ValueError) as error:
            if not values:
                raise
            kinds = ", ".join(sorted({type(value).__name__ for value in values.values()}))
            raise Error(f"Spark cannot take one of the parameters, whose types are: {kinds}.") from error

    def takes_whole(self, parameters: Parameters) -> bool:
        return False

    def send(self, sql: str, parameters: Parameters = None) -> Result:
        if temporary := _TEMPORARY_TABLE.fullmatch(sql):
            replaces, name, definition = temporary.groups()
            self._create_volatile(name.strip("`").replace("``", "`"), definition, bool(replaces))
            return Fetched()
        settings = partial(self._with_settings, _SCORING_SETTINGS if parameters is None else {})
        with self.errors(), settings():
            result = Lazy(self._statement(sql), settings)
            fields = result.frame.schema.fields
            if not fields:
                return Fetched()
            # Only some table formats, such as Delta, tell how many rows a statement changed.
            is_counted = fields[0].name == "num_affected_rows" and _CHANGE.match(sql)
            rowcount = next(result.rows(), (-1,))[0] if is_counted else -1
        description = [(f.name, f.dataType, None, None, None, None, f.nullable) for f in fields]
        return Fetched(description, result.rows, result, rowcount)

    def _statement(self, sql: str) -> DataFrame:
        try:
            return self._query(sql)
        except Error as error:
            # As on PostgreSQL, a view over a VOLATILE table lasts as long as that does.
            is_volatile = any(self.dialect.name(name) in error.message.lower() for name in self._volatile)
            if not (is_volatile and "INVALID_TEMP_OBJ_REFERENCE" in error.message and (view := _VIEW.match(sql))):
                raise
        return self._query(f"{view[0]}TEMPORARY {sql[view.end() :]}")

    def materialized(self, sql: str) -> Result:
        result = self.send(sql)
        if isinstance(result, Fetched) and isinstance(result.whole, Lazy):
            with self.errors():
                table = result.whole.to_arrow_table()
            return Fetched(result.description, lambda: rows_of(table), rowcount=max(result.rowcount, table.num_rows))
        return result

    @contextmanager
    def showing(self, frames: Mapping[str, Any]) -> Iterator[None]:
        # They stay until `close`, because a result is read later.
        for name, frame in frames.items():
            with self.errors():
                if not isinstance(frame, DataFrame):
                    # A pandas index is no column.
                    own = frame.reset_index(drop=True) if hasattr(frame, "reset_index") else frame
                    frame = self.connection.createDataFrame(_arrow_table(own))
                frame.createOrReplaceTempView(name)
            self._shown.append(name)
        yield

    def rehearse(self, sql: str) -> None:
        # Any other statement would run at once, and EXPLAIN does not raise.
        if re.match(r"(?i)[\s(]*SELECT\b", sql):
            self.columns(f"({sql}\n)")

    def close(self, is_owned: bool) -> None:
        with suppress(Error):
            for name in [*self._shown, *self._volatile]:
                self._drop_view(name)
            self._shown = []
        if is_owned:
            self.connection.stop()

    def _drop_view(self, name: str) -> None:
        with self.errors():
            self.connection.catalog.dropTempView(name)
        if hidden := self._volatile.pop(name.lower(), None):
            self.run(f"DROP TABLE IF EXISTS {hidden}")

    def run(self, sql: str) -> None:
        self._query(sql)

    def _table(self, sql: str) -> pyarrow.Table:
        with self.errors():
            return self._query(sql).toArrow()

    def rows(self, sql: str) -> list[Row]:
        return rows_of(self._table(sql))

    def arrays(self, sql: str) -> Sequence[NDArray[Any]]:
        return [column.to_numpy() for column in self._table(sql).columns]

    def frame(self, sql: str) -> pd.DataFrame:
        return frame_of(self.columns(f"({sql})"), (column.to_pandas() for column in self._table(sql).columns))

    def columns(self, relation: str) -> list[Column]:
        with self.errors():
            return [column_of(f.name, f.dataType) for f in self._query(f"SELECT * FROM {relation}").schema]

    def _fill(self, name: str, query: str, rows: int | None) -> None:
        with self.errors():
            self._checkpoints[name] = (frame := self._query(query).localCheckpoint()), rows
            # One partition needs no shuffle, which halves a small job.
            (frame.coalesce(_partitions(rows)) if rows else frame).createOrReplaceTempView(name)

    def _discard(self, name: str) -> None:
        with self.errors():
            self.connection.catalog.dropTempView(name)
            if name in self._checkpoints:
                _release(self._checkpoints.pop(name)[0])

    def update(self, table: str, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None) -> None:
        # Otherwise the planner would write each change into all that read it, and those into the next.
        super().update(
            table, {name: f"({sql}) + 0 * spark_partition_id()" for name, sql in values.items()}, added, where
        )

    def _redefine(self, table: str, query: str) -> None:
        with self.errors():
            self._query(query).createOrReplaceTempView(table)

    def _refill(self, table: str) -> None:
        old, rows = self._checkpoints[table]
        with self.errors():
            self._fill(table, f"SELECT * FROM {table}", rows)
            _release(old)

    def in_place(self, relation: str) -> str | None:
        query = f"SELECT * FROM {relation}"
        steps = re.findall(r"(?m)^\(\d+\) (\w+ ?\w*)", plan := self.row(f"EXPLAIN FORMATTED {query}")[0])
        is_plain = {step.strip() for step in steps} <= {"Scan parquet", "Scan orc", "ColumnarToRow", "Project"}
        if not is_plain or not steps or " AS " in plan:
            return None
        # The view keeps the list of files.
        self._scratch.append(name := self.fresh_name("snapshot"))
        with self.errors():
            self._query(query).createOrReplaceTempView(name)
        return name

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        columns = (pyarrow.array(own, from_pandas=True) for _, own in with_integers(frame, types).items())
        texts = {f"c{i}": own.cast(pyarrow.string()) for i, own in enumerate(columns)}
        items = (
            f"{self.dialect.cast(f'c{i}', types[name])} AS {self.dialect.name(name)}" for i, name in enumerate(types)
        )
        self._scratch.append(name := self.fresh_name("upload"))
        with self.errors():
            self.connection.createDataFrame(pyarrow.table(texts)).createOrReplaceTempView(name)
        yield f"(SELECT {', '.join(items)} FROM {name})"
        self.drop(name)

    def in_transaction(self) -> bool:
        """Spark has none, so there is never one to begin."""
        return True

    def is_aborted(self) -> bool:
        return False

    def end_transaction(self, commits: bool) -> None:
        if not commits:
            raise NotSupportedError("Spark has no transactions to roll back.")

    def sparing_transaction(self) -> AbstractContextManager[None]:
        return nullcontext()

    def tuned(self) -> AbstractContextManager[None]:
        return self._with_settings(_TRAINING_SETTINGS)

    def growing(self, rows: int) -> AbstractContextManager[None]:
        # Each partition of a shuffle is a file.
        most = ""
        with _unless_refused():
            most = self.connection.conf.get("spark.sql.shuffle.partitions") or ""
        count = min(_partitions(rows), int(most) if most.isdecimal() else 200)
        return self._with_settings({**_GROWING_SETTINGS, "spark.sql.shuffle.partitions": str(count)})

    @contextmanager
    def _with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        """They only save time, so one that the platform refuses to show or to change is skipped."""
        conf, before = self.connection.conf, {}
        try:
            for name, value in settings.items():
                with _unless_refused():
                    old = conf.get(name, None)
                    conf.set(name, value)
                    before[name] = old
            yield
        finally:
            for name, old in before.items():
                with _unless_refused():
                    conf.unset(name) if old is None else conf.set(name, old)

    def create(self, location: tuple[str, ...], query: str, is_temporary: bool, replaces: bool) -> None:
        name = self.dialect.name(*location)
        if is_temporary:
            self._create_volatile(location[-1], f" AS {query}", replaces)
        elif not replaces:
            self.run(f"CREATE TABLE {name} AS {query}")
        else:
            # The old table goes only once the new one is written.
            staged = self.dialect.name(*location[:-1], self.fresh_name("staged"))
            self.run(f"CREATE TABLE {staged} AS {query}")
            self.run(f"DROP TABLE {name}")
            self.run(f"ALTER TABLE {staged} RENAME TO {self.dialect.name(*location[1:])}")

    def _create_volatile(self, name: str, definition: str, replaces: bool) -> None:
        """Spark has no temporary table. A DataFrame's view of a hidden table takes inserts, as one would."""
        if not replaces and self.kind_of((name,)):
            raise Error(f"The temporary table {name} already exists.")
        hidden = self.dialect.name(*self.locate(TableName((self.fresh_name("volatile"),))))
        self.run(f"CREATE TABLE {hidden} {definition}")
        self._drop_view(name)
        self._volatile[name.lower()] = hidden
        with self.errors():
            self.connection.table(hidden).createTempView(self.dialect.name(name))

    def locate(self, table: TableName) -> tuple[str, ...]:
        *place, name = table.parts
        if table.temporary:
            if place:
                raise Error(f"The VOLATILE table {table} cannot belong to a database or schema.")
            return (name,)
        with self.errors():
            catalog = self.connection.catalog
            place = [catalog.currentCatalog(), catalog.currentDatabase()][: 2 - len(place)] + place
            if not catalog.databaseExists(self.dialect.name(*place)):
                raise Error(f"Cannot create {table}: there is no schema named {place[-1]}.")
        if place[0] == "spark_catalog" and not re.fullmatch(r"\w+", name, re.ASCII):
            raise Error(f"Cannot create {table}: on Spark, a table's name has only letters, digits and underscores.")
        return *place, name

    def kind_of(self, location: tuple[str, ...]) -> str | None:
        name, catalog = self.dialect.name(*location), self.connection.catalog
        with self.errors():
            if not catalog.tableExists(name) or (found := catalog.getTable(name)).isTemporary != (len(location) == 1):
                return None
        is_volatile = found.isTemporary and location[0].lower() in self._volatile
        return "table" if is_volatile or found.tableType in ("MANAGED", "EXTERNAL") else "view"

    def reads(self, relation: str, location: tuple[str, ...]) -> bool:
        with self._with_settings({"spark.sql.maxPlanStringLength": str(2**30)}):
            plan = self.row(f"EXPLAIN EXTENDED SELECT * FROM {relation}")[0]
        if re.search(rf"(?im)SubqueryAlias {re.escape('.'.join(location))}$", plan):
            return True
        # An input may name the table's files instead. A platform that hides them lets no input do so.
        with _unless_refused():
            own = self._query(f"SELECT * FROM {self.dialect.name(*location)}").inputFiles()
            return not set(own).isdisjoint(self._query(f"SELECT * FROM {relation}").inputFiles())
        return False

    def table_columns(self) -> dict[str, list[str]]:
        names = [name for _, name, _ in self.rows("SHOW TABLES")]
        return {name: [column.name for column in self.columns(self.dialect.name(name))] for name in names}

    def keywords(self) -> set[str]:
        # Spark takes seconds to list them.
        self._keywords = self._keywords or {word.lower() for (word,) in self.rows("SELECT keyword FROM sql_keywords()")}
        return self._keywords

    def commented(self, comment: str) -> list[tuple[str, ...]]:
        """Spark refuses the tables that would need such a comment."""
        return []


def _unless_refused() -> AbstractContextManager[None]:
    """A restricted platform, such as Databricks serverless, refuses some of a session's methods."""
    return suppress(PySparkException, Py4JError)


def _arrow_table(frame: object) -> pyarrow.Table:
    try:
        return pyarrow.table(frame)
    except (TypeError, ValueError, pyarrow.ArrowException) as error:
        raise Error(f"On Spark, an input is a name, a (query) or a DataFrame that Arrow can hold. ({error})") from None


def _partitions(rows: int) -> int:
    return math.ceil(rows / _ROWS_PER_PARTITION)


def _release(checkpoint: DataFrame) -> None:
    """`unpersist` knows only cached plans. Spark Connect frees a checkpoint once its DataFrame is gone."""
    if "_jdf" in vars(checkpoint):
        checkpoint._jdf.queryExecution().logical().rdd().unpersist(False)
