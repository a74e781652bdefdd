"""Running SQL on DuckDB."""

from __future__ import annotations

import builtins
import json
import re
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, partial
from threading import current_thread, main_thread
from types import FunctionType
from typing import TYPE_CHECKING, Any, cast
from weakref import ref

import duckdb
from numpy.typing import NDArray

from indb_trees.engines.dialect import Column, Family
from indb_trees.engines.duckdb_dialect import DuckDBDialect
from indb_trees.engines.engine import Engine, Parameters, TableName, log
from indb_trees.engines.results import Fetched, Result, Row
from indb_trees.errors import Error, also_ours

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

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


@cache
def _spare_connection() -> duckdb.DuckDBPyConnection:
    """A syntax error on the user's connection would abort its transaction."""
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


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


class _Streamed(Result):
    """A connection streams one result at a time, so before the next its reader must `keep_rest`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.description, self._source = connection.description, cast(Result, connection)

    def keep_rest(self) -> None:
        rows = self.fetchall() if self.description else []
        self._source = Fetched(self.description, lambda: rows)

    def fetchmany(self, size: int) -> list[Row]:
        return self._source.fetchmany(size)

    def fetchall(self) -> list[Row]:
        return self._source.fetchall()

    def df(self) -> pd.DataFrame:
        return self._source.df()

    def to_arrow_table(self) -> pyarrow.Table:
        return self._source.to_arrow_table()

    def finish(self) -> None:
        while self.description and self.fetchmany(10_000):
            pass


class DuckDBEngine(Engine):
    dialect = DuckDBDialect()
    connection: duckdb.DuckDBPyConnection
    interruptions = (KeyboardInterrupt, duckdb.InterruptException)

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection
        self._unrestored: dict[str, str] = {}
        self._frames: Mapping[str, object] = {}
        self._streamed: ref[_Streamed] | None = None

    def make_ready(self) -> None:
        if self._streamed and (earlier := self._streamed()):
            with wrapped_errors():
                earlier.keep_rest()
        self._streamed = None
        self.restore_settings()

    def errors(self) -> AbstractContextManager[None]:
        return wrapped_errors()

    def takes_whole(self, parameters: Parameters) -> bool:
        return True

    def send(self, sql: str, parameters: Parameters = None) -> Result:
        self._execute(sql, parameters)
        self._streamed = ref(result := _Streamed(self.connection))
        return result

    def _execute(self, sql: str, parameters: Parameters = None) -> None:
        log(sql)
        with wrapped_errors():
            self._among_variables(self.connection.execute, sql, self.bound(sql) if parameters is None else parameters)

    def materialized(self, sql: str) -> Result:
        log(sql)
        with wrapped_errors():
            if (result := self._among_variables(partial(self.connection.sql, params=self.bound(sql)), sql)) is None:
                return Fetched()
            result = self._among_variables(result.materialize)
            return Fetched(result.description, result.fetchall, result)

    @contextmanager
    def showing(self, frames: Mapping[str, object]) -> Iterator[None]:
        self._frames = frames
        try:
            yield
        finally:
            self._frames = {}

    def close(self, is_owned: bool) -> None:
        if is_owned:
            self.connection.close()

    def end_transaction(self, commits: bool) -> None:
        with wrapped_errors():
            (self.connection.commit if commits else self.connection.rollback)()
        self.restore_settings()

    def _fill(self, name: str, query: str, rows: int | None) -> None:
        self.run(f"CREATE TEMPORARY TABLE {name} AS {query}")

    def _discard(self, name: str) -> None:
        self.run(f"DROP TABLE IF EXISTS {name}")

    def numbered(self, purpose: str, query: str) -> str:
        # Numbering the rows on the way would keep to one thread.
        return f"(SELECT rowid AS row_id, * FROM {self.scratch(purpose, query)})"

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

    def _among_variables(self, method: Callable[..., Any], *arguments: object) -> Any:
        # DuckDB looks for DataFrames in the frame that calls it, so give that frame the user's variables.
        self.variables.setdefault("__builtins__", builtins)  # its imports need them
        self.variables.update(self._frames)
        return FunctionType(_call.__code__, self.variables)(method, arguments)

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

    def kind_of(self, location: tuple[str, ...]) -> str | None:
        found = self.rows(
            "SELECT table_type FROM information_schema.tables "
            "WHERE [lower(table_catalog), lower(table_schema), lower(table_name)] = "
            f"[{', '.join(f'lower({self.dialect.text(part)})' for part in location)}]"
        )
        return None if not found else "view" if found[0][0] == "VIEW" else "table"

    def parses(self, sql: str) -> bool:
        try:
            _spare_connection().cursor().extract_statements(sql)
        except duckdb.Error as error:
            return not isinstance(error, duckdb.ParserException)
        return True

    def knows(self, name: str, is_type: bool) -> bool:
        names = "SELECT type_name FROM duckdb_types()" if is_type else "SELECT function_name FROM duckdb_functions()"
        try:
            return bool(
                self.rows(f"SELECT 1 FROM ({names}) AS names (name) WHERE name ILIKE {self.dialect.text(name)}")
            )
        except duckdb.TransactionException:
            return False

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


def _call(_indb_method: Callable[..., Any], _indb_arguments: Sequence[object]) -> Any:
    return _indb_method(*_indb_arguments)


def _family(type_id: str) -> Family:
    return Family.TIME if type_id.startswith("time") else _FAMILIES.get(type_id, Family.OTHER)
