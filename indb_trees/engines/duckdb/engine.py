"""Running SQL on DuckDB."""

from __future__ import annotations

import builtins
import json
import re
import signal
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from threading import current_thread, main_thread
from types import FunctionType
from typing import TYPE_CHECKING, Any
from weakref import ref

import duckdb
from numpy.typing import NDArray

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.engine import Engine, Parameters, log
from indb_trees.engines.base.results import Fetched, Result, Row
from indb_trees.engines.duckdb.csv import csv_relation, is_csv
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.duckdb.results import Deferred, Held, Streamed
from indb_trees.errors import Error, also_ours, wrong_type

if TYPE_CHECKING:
    import pandas as pd

_INTEGERS = {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")}
_FAMILIES = {
    **dict.fromkeys([*_INTEGERS, "float", "double", "decimal", "bignum", "null"], Family.NUMBER),
    **dict.fromkeys(["varchar", "enum", "uuid"], Family.TEXT),
    "boolean": Family.BOOLEAN,
    "interval": Family.INTERVAL,
    "date": Family.TIME,
}
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')
_STORED_SCANS = {"SEQ_SCAN", "PARQUET_SCAN", "READ_PARQUET"}
_PLAIN_SCAN_FACTS = {"Table", "Type", "Function", "Projections", "Estimated Cardinality"}
_ORDERED_OPERATORS = {*_STORED_SCANS, "PROJECTION", "FILTER", "READ_CSV", "READ_CSV_AUTO", "COLUMN_DATA_SCAN", "RANGE"}
_ORDERED_OPERATORS |= {"PANDAS_SCAN", "ARROW_SCAN"}
_SPARING = {"current_transaction_invalidation_policy": "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE"}
# A (node, bin) key of up to 16 bits indexes an array instead of a hash table.
_TRAINING_SETTINGS = {"perfect_ht_threshold": "16", "enable_progress_bar": "false"}


@contextmanager
def wrapped_errors() -> Iterator[None]:
    """Raise DuckDB's errors as errors that are both ours and its own."""
    try:
        yield
    except Error:
        raise
    except duckdb.Error as error:
        raise also_ours(error, str(error)) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


class DuckDBEngine(Engine):
    dialect = DuckDBDialect()
    connection: duckdb.DuckDBPyConnection
    interruptions = (KeyboardInterrupt, duckdb.InterruptException)

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_shared: bool = False) -> None:
        """If the connection `is_shared`, other code may use it between two of our fetches, so no result streams."""
        super().__init__()
        self.connection, self._is_shared = connection, is_shared
        self._unrestored: dict[str, str] = {}
        self._streamed: ref[Streamed] | None = None
        # The views of DataFrames that no later statement needs.
        self._stale_views: list[str] = []

    def make_ready(self) -> None:
        with wrapped_errors():
            self._end_stream()
        # An aborted transaction refuses this, so it is tried again before later statements.
        with suppress(duckdb.Error):
            while self._stale_views:
                self.connection.unregister(self._stale_views[-1])
                self._stale_views.pop()
        self.restore_settings()

    def _end_stream(self) -> None:
        streamed, self._streamed = self._streamed, None
        if streamed:
            if result := streamed():
                result.keep_rest()
            self.connection.abort()

    def errors(self) -> AbstractContextManager[None]:
        return wrapped_errors()

    def takes_whole(self, parameters: Parameters) -> bool:
        return True

    def send(self, sql: str, parameters: Parameters = None) -> Result:
        if self._is_shared:
            return self.materialized(sql, parameters)
        self._execute(sql, parameters)
        self._streamed = ref(result := Streamed(self.connection))
        return result

    def _execute(self, sql: str, parameters: Parameters = None) -> None:
        log(sql)
        self.as_caller(self.connection.execute, sql, self.bound(sql) if parameters is None else parameters)

    def deferred(self, sql: str, parameters: Parameters = None) -> Deferred:
        """Like `send`, but a query does not run yet."""
        log(sql)
        self._drop_open_result()
        return Deferred(
            self.as_caller(self.connection.sql, sql, params=self.bound(sql) if parameters is None else parameters)
        )

    def materialized(self, sql: str, parameters: Parameters = None) -> Result:
        if (relation := self.deferred(sql, parameters).relation) is None:
            return Fetched()
        with wrapped_errors():
            return Held(relation, self._end_stream)

    def _drop_open_result(self) -> None:
        """`execute` does this by itself. DuckDB's other methods refuse to work until it is done."""
        self.as_caller(self.connection.abort)

    @contextmanager
    def showing(self, frames: Mapping[str, object]) -> Iterator[None]:
        self.make_ready()
        self._drop_open_result()
        try:
            for name, frame in frames.items():
                try:
                    self.as_caller(self.connection.register, name, frame)
                except (duckdb.InvalidInputException, TypeError) as error:
                    wanted = "a table's name, a file's path, a (query) or a DataFrame that DuckDB can read"
                    raise wrong_type("An input", wanted, frame) from error
            yield
        finally:
            self._stale_views += frames
            # A result that streams still reads them.
            if not self._streamed:
                self.make_ready()

    def close(self, is_owned: bool) -> None:
        if is_owned:
            self.connection.close()

    def end_transaction(self, commits: bool) -> None:
        try:
            self.as_caller(self.connection.commit if commits else self.connection.rollback)
        except duckdb.TransactionException as error:
            # PEP 249's clients roll back without asking whether there is anything to roll back.
            if "no transaction is active" not in str(error):
                raise
        self.restore_settings()

    def _fill(self, name: str, query: str, rows: int | None) -> None:
        self.run(f"CREATE TEMPORARY TABLE {name} AS {query}")

    def _discard(self, name: str) -> None:
        self.run(f"DROP TABLE IF EXISTS {name}")

    def numbered(self, purpose: str, query: str) -> str:
        # Numbering the rows on the way would keep to one thread.
        return f"(SELECT rowid AS row_id, * FROM {self.create_scratch(purpose, query)})"

    def in_place(self, relation: str) -> str | None:
        return relation if self.is_plain_scan(relation) else None

    def update(self, table: str, values: Mapping[str, str], added: Mapping[str, str], where: str | None = None) -> None:
        for name, type in added.items():
            self.run(f"ALTER TABLE {table} ADD COLUMN {name} {type} DEFAULT 0")
        changes = ", ".join(f"{name} = {sql}" for name, sql in values.items())
        self.run(f"UPDATE {table} SET {changes}" + f" WHERE {where}" * bool(where))

    def create(self, location: tuple[str, ...], query: str, is_temporary: bool, replaces: bool) -> None:
        kind = f"{'OR REPLACE ' * replaces}{'TEMPORARY ' * is_temporary}TABLE"
        self.run(f"CREATE {kind} {self.dialect.name(*location)} AS {query}")

    def table_columns(self) -> dict[str, list[str]]:
        return dict(
            self.rows("SELECT table_name, list(column_name) FROM duckdb_columns() WHERE NOT internal GROUP BY 1")
        )

    def rehearse(self, sql: str) -> None:
        self.run(f"EXPLAIN {sql}" if not sql.upper().startswith("EXPLAIN") else "SELECT 1")

    def as_caller(self, method: Callable[..., Any], /, *arguments: object, **options: object) -> Any:
        """Call a method of DuckDB's from a frame with the user's variables, because it looks for DataFrames there."""
        self.variables.setdefault("__builtins__", builtins)  # its imports need them
        with wrapped_errors():
            self._end_stream()
            return FunctionType(_call.__code__, self.variables)(partial(method, *arguments, **options))

    def rows(self, sql: str) -> list[Row]:
        self._execute(sql)
        with wrapped_errors():
            return self.connection.fetchall()

    def arrays(self, sql: str) -> Sequence[NDArray[Any]]:
        self._execute(sql)
        with wrapped_errors():
            columns: Mapping[str, Any] = self.connection.fetchnumpy()
        return list(columns.values())

    def frame(self, sql: str) -> pd.DataFrame:
        self._execute(sql)
        with wrapped_errors():
            return self.connection.df()

    def columns(self, relation: str) -> list[Column]:
        self.run(f"SELECT * FROM {relation} LIMIT 0")
        return [
            Column(name, str(kind), _family(kind.id), kind.id in _INTEGERS)
            for name, kind, *_ in self.connection.description
        ]

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        name = self.fresh_name("upload")
        self.connection.register(name, frame)
        try:
            yield f"(SELECT {self.dialect.typed(types)} FROM {name})"
        finally:
            with suppress(duckdb.TransactionException):
                self.connection.unregister(name)

    def in_transaction(self) -> bool:
        # Outside a transaction, each statement gets a new id.
        return self.row("SELECT txid_current()") == self.row("SELECT txid_current()")

    @contextmanager
    def tuned(self) -> Iterator[None]:
        (self.threads,) = self.row("SELECT current_setting('threads')")
        with self._with_settings(_TRAINING_SETTINGS), self._stopping_workers():
            yield

    @contextmanager
    def _stopping_workers(self) -> Iterator[None]:
        """On Ctrl-C, DuckDB waits for its other threads to finish their tasks unless it is also interrupted."""
        if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def stop(*_: object) -> None:
            self.connection.interrupt()
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def _with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        *current, is_locked = self.row(
            "SELECT " + ", ".join(f"current_setting('{name}')::VARCHAR" for name in [*settings, "lock_configuration"])
        )
        changed = {name: old for (name, new), old in zip(settings.items(), current, strict=True) if old != new}
        if is_locked == "true":
            changed = {}
        for name in changed:
            self.run(f"SET {_scope(name)} {name} = '{settings[name]}'")
        try:
            yield
        finally:
            self._unrestored = changed | self._unrestored
            self.restore_settings()

    def restore_settings(self) -> None:
        """An aborted transaction refuses this, so it is tried again before later statements."""
        with suppress(Error):
            for name, old in list(self._unrestored.items()):
                self.run(f"RESET {_scope(name)} {name}")
                if self.row(f"SELECT current_setting('{name}')::VARCHAR") != (old,):
                    self.run(f"SET {_scope(name)} {name} = '{old}'")
                del self._unrestored[name]

    @contextmanager
    def sparing_transaction(self) -> Iterator[None]:
        with self._with_settings(_SPARING) if self.in_transaction() else nullcontext():
            yield

    def is_aborted(self) -> bool:
        try:
            self.run("SELECT 1")
        except Error as error:
            return isinstance(error, duckdb.TransactionException)
        return False

    def locate(self, table: TableName) -> tuple[str, ...]:
        *place, name = table.parts
        if table.temporary:
            if place:
                raise Error(f"The VOLATILE table {table} cannot belong to a database or schema.")
            return "temp", "main", name
        database, schema = self.row("SELECT current_database(), current_schema()")
        options: list[tuple[str, ...]] = (
            [(database, schema)] if not place else [(database, *place), (*place, "main"), tuple(place)]
        )
        known = {
            (catalog.lower(), namespace.lower()): read_only
            for catalog, namespace, read_only in self.rows(
                "SELECT database_name, schema_name, readonly FROM duckdb_schemas() "
                "JOIN duckdb_databases() USING (database_name)"
            )
        }
        for option in options:
            if (key := tuple(part.lower() for part in option)) in known:
                if known[key[0], key[1]]:
                    raise Error(f"Cannot create {table}: the database is read-only. Use OUT VOLATILE TABLE.")
                return *option, name
        raise Error(f"Cannot create {table}: there is no schema or database named {'.'.join(place)}.")

    def check_writable_together(self, created: Sequence[TableName], changed: tuple[str, ...] | None) -> None:
        """DuckDB lets a transaction write to one database."""
        locations: list[tuple[str, ...]] = []
        # A table that cannot be found is for its own call or statement to report.
        with suppress(Error):
            for table in created:
                locations.append(self.locate(table))
            if changed:
                locations += self.tables_read(self.dialect.name(*changed)) - {()}
        stored = {location[0].lower(): location for location in locations if location[0] != "temp"}
        if len(stored) > 1:
            raise Error(
                f"This statement writes to the databases {' and '.join(stored)}, but DuckDB commits to one at a time. "
                "Put its tables in one database, or use OUT VOLATILE TABLE, and copy them afterwards."
            )
        for database, schema, _ in stored.values():
            is_named = f"lower(database_name) = lower({self.dialect.text(database)})"
            if self.in_transaction() and self.rows(f"FROM duckdb_databases() WHERE {is_named} AND type = 'duckdb'"):
                # This changes nothing, but fails if the caller's transaction has written to another database.
                self.run(f"CREATE SCHEMA IF NOT EXISTS {self.dialect.name(database, schema)}")

    def kind_of(self, location: tuple[str, ...]) -> str | None:
        found = self.rows(
            "SELECT table_type FROM information_schema.tables "
            "WHERE [lower(table_catalog), lower(table_schema), lower(table_name)] = "
            f"[{', '.join(f'lower({self.dialect.text(part)})' for part in location)}]"
        )
        return None if not found else "view" if found[0][0] == "VIEW" else "table"

    def keywords(self) -> set[str]:
        return {
            word
            for (word,) in self.rows(
                "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
            )
        }

    def macro_body(self, location: tuple[str, ...]) -> str | None:
        found = self.rows(
            "SELECT coalesce(macro_definition, '') FROM duckdb_functions() "
            f"WHERE lower(function_name) = lower({self.dialect.text(location[-1])}) "
            "AND (internal "
            f"OR lower(database_name || '.' || schema_name) = lower({self.dialect.text('.'.join(location[:-1]))}))"
        )
        return found[0][0] if found else None

    def commented(self, comment: str) -> list[tuple[str, ...]]:
        return self.rows(
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() "
            f"WHERE contains(comment, {self.dialect.text(comment)})"
        )

    def reads(self, relation: str, location: tuple[str, ...]) -> bool:
        return tuple(part.lower() for part in location) in self.tables_read(relation)

    def tables_read(self, relation: str) -> set[tuple[str, ...]]:
        """Their full names, in lower case."""
        # The first plan is the one before the optimiser, which removes tables that cannot add a row.
        with self._with_settings({"explain_output": "all"}):
            names = [step["extra_info"].get("Table", "") for step in self._plan(relation, 0)]
        return {
            tuple((quoted.replace('""', '"') or bare).lower() for quoted, bare in _NAME_PART.findall(name))
            for name in names
        }

    def is_plain_scan(self, relation: str) -> bool:
        """Whether a FROM item only reads one stored table, so that reading it again is cheap and gives the same."""
        step, *others = self._plan(relation)
        return not others and step["name"] in _STORED_SCANS and set(step["extra_info"]) <= _PLAIN_SCAN_FACTS

    def file(self, path: str, as_text: Collection[str] = ()) -> str:
        if not is_csv(path):
            return self.dialect.file(path)
        (folders,) = self.row("SELECT current_setting('file_search_path')")
        with wrapped_errors(), self.connection.cursor() as reader:
            if folders:
                reader.execute("SET file_search_path = ?", [folders])
            return csv_relation(reader, path, as_text)

    def keeps_order(self, relation: str) -> bool:
        # A running row_number() keeps to one thread, even if preserve_insertion_order is off.
        return all(step["name"] in _ORDERED_OPERATORS for step in self._plan(relation))

    def _plan(self, relation: str, which: int = -1) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] = json.loads(self.rows(f"EXPLAIN (FORMAT json) SELECT * FROM {relation}")[which][1])
        for step in steps:
            steps.extend(step["children"])
        return steps


def _scope(setting: str) -> str:
    # DuckDB files this one under global settings, although it acts only on the transaction that sets it.
    return "GLOBAL" if setting in _SPARING else "SESSION"


def _call(_indb_method: Callable[[], Any]) -> Any:
    return _indb_method()


def _family(type_id: str) -> Family:
    return Family.TIME if type_id.startswith("time") else _FAMILIES.get(type_id, Family.OTHER)
