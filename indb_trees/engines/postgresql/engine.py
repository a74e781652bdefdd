"""Running SQL on PostgreSQL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.pq import ExecStatus, Format
from psycopg.rows import tuple_row
from psycopg.types.string import TextBinaryLoader

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.copying import CopyingEngine, with_integers
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.engine import Parameters, log
from indb_trees.engines.base.results import Fetched, Result, Row, frame_of
from indb_trees.engines.postgresql.aliases import with_aliases
from indb_trees.engines.postgresql.dialect import MAX_NAME_BYTES, PostgreSQLDialect, folded
from indb_trees.engines.postgresql.transactions import Transactions
from indb_trees.engines.postgresql.values import (
    BY_OID,
    column_of,
    constant,
    frame_type,
    loaded_rows,
    message_of,
    plain,
    unpacked,
)
from indb_trees.errors import Error, also_ours

if TYPE_CHECKING:
    import pandas as pd

_OLDEST_VERSION = 14
# Compiling our long expressions takes far longer than running them.
_SCORING_SETTINGS = {"jit": "off"}
# A histogram's hash table should stay in memory, and a query should end soon after its client has gone.
_TRAINING_SETTINGS = {**_SCORING_SETTINGS, "work_mem": "256MB", "client_connection_check_interval": "1s"}
_QUERY = re.compile(r"(?i)[\s(]*(SELECT|WITH|VALUES|TABLE)\b")
_PLAIN_OUTPUT = re.compile(r'(("[^"]*")+|\w+)(\.(("[^"]*")+|\w+))?')


class PostgreSQLEngine(CopyingEngine):
    """A transaction keeps the lock and the files of each table that it drops, so emptied tables are used again."""

    connection: psycopg.Connection[Any]
    dialect: PostgreSQLDialect
    most_pending = 1
    threads = os.cpu_count() or 1

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__()
        with self.errors():
            self._version = connection.info.server_version // 10_000
            encoding = connection.info.parameter_status("server_encoding")
        if self._version < _OLDEST_VERSION:
            raise Error(f"The server is PostgreSQL {self._version}, but must be {_OLDEST_VERSION} or later.")
        self.connection, self.dialect = connection, PostgreSQLDialect(encoding == "UTF8")
        self._our_names = re.compile(rf"\$?{self._prefix}\w+")
        # The temporary table that each scratch name stands for, and the columns of each temporary table.
        self._holders: dict[str, str] = {}
        self._shapes: dict[str, list[Column]] = {}
        # For a scratch name whose change is put off, the subquery that it stands for.
        self._changed: dict[str, str] = {}
        self._emptied: list[str] = []
        self._spaces = 0
        self._transactions = Transactions(connection, self._execute)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except psycopg.Error as error:
            raise also_ours(error, message_of(error)) from None
        except UnicodeEncodeError as error:
            raise Error(f"The client_encoding cannot spell {error.object[error.start : error.end]!a}.") from None

    def _cursor(self) -> psycopg.Cursor[Row]:
        return psycopg.Cursor(self.connection, row_factory=tuple_row)

    def _execute(self, sql: str, binary: bool = False) -> psycopg.Cursor[Row]:
        with self.errors():
            log(sql)
            try:
                return self._cursor().execute(self._with_parameters(sql), prepare=False, binary=binary)
            except psycopg.ProgrammingError:
                self._end_any_copy()
                raise

    def _end_any_copy(self) -> None:
        """psycopg refuses COPY to or from the client only once it has begun, which would block the connection."""
        server = self.connection.pgconn
        while result := server.get_result():
            if result.status == ExecStatus.COPY_IN:
                server.put_copy_end(b"there is no data to copy")
            while result.status == ExecStatus.COPY_OUT and server.get_copy_data(0)[0] > 0:
                pass

    @contextmanager
    def _answer(self, sql: str) -> Iterator[psycopg.Cursor[Row]]:
        """The result of one of our own queries. It is binary, which no setting of the session changes."""
        with self._in_unicode(), self.errors():
            yield self._execute(self._completed(sql), binary=True)

    def _in_unicode(self) -> AbstractContextManager[None]:
        """Another client_encoding may lack the letters of a name or a level."""
        with self.errors():
            is_unicode = self.connection.info.encoding == "utf-8"
        return nullcontext() if is_unicode else self._transactions.with_settings({"client_encoding": "UTF8"})

    def _completed(self, sql: str) -> str:
        """Our SQL as the server needs it."""
        sql = self._resolved(sql)
        return with_aliases(sql) if self._version < 16 else sql

    def _with_parameters(self, sql: str) -> str:
        """They are written in as constants, because CREATE VIEW and the like take no parameters."""
        constants = {f"${name}": constant(value, self.connection) for name, value in self.bound(sql).items()}
        return self._our_names.sub(lambda name: constants.get(name[0], name[0]), sql) if constants else sql

    def _resolved(self, sql: str) -> str:
        return self._our_names.sub(lambda name: self._changed.get(name[0]) or self._holders.get(name[0], name[0]), sql)

    def takes_whole(self, parameters: Parameters) -> bool:
        return not parameters

    def send(self, sql: str, parameters: Parameters = None) -> Result:
        if parameters is not None:
            return self._result(self._execute(sql))
        if "indb_own" in sql:
            return self.materialized(sql)
        if _QUERY.match(sql):
            with self._in_unicode():
                return self._result(self._execute_query(sql))
        # It may begin or end a transaction, so none of ours may surround it.
        return self._result(self._execute(self._completed(sql)))

    def materialized(self, sql: str) -> Result:
        with self._transactions.with_settings(_SCORING_SETTINGS), self._in_unicode():
            return self._result(self._execute_query(sql))

    def _result(self, cursor: psycopg.Cursor[Row]) -> Result:
        while cursor.nextset():
            pass
        if not cursor.description:
            return Fetched(rowcount=cursor.rowcount)
        return Fetched(cursor.description, lambda: loaded_rows(cursor), rowcount=cursor.rowcount)

    def _execute_query(self, sql: str) -> psycopg.Cursor[Row]:
        """Rows come as text, which every type has, unless the session's settings would spoil that text."""
        sql = self._completed(sql)
        (is_text_sound,) = self.row(
            "SELECT current_setting('extra_float_digits')::integer > 0 AND current_setting('DateStyle') LIKE 'ISO%' "
            "AND current_setting('IntervalStyle') = 'postgres'"
        )
        if is_text_sound:
            return self._execute(sql)
        with self._transactions.holding_connection(), self.errors():
            cursor, sql = self._cursor(), self._with_parameters(sql)
            types = self._result_types(sql)
            for oid, (_, family) in self._named(types).items():
                if family is Family.TEXT and oid not in BY_OID:
                    cursor.adapters.register_loader(oid, TextBinaryLoader)
            log(sql)
            is_readable = all(cursor.adapters.get_loader(oid, Format.BINARY) for oid in types)
            return cursor.execute(sql, prepare=False, binary=is_readable)

    def _result_types(self, sql: str) -> set[int]:
        """The types of a statement's columns, without running it."""
        outcome = self.connection.pgconn.prepare(b"", sql.encode())
        if outcome.status != ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(outcome)
        described = self.connection.pgconn.describe_prepared(b"")
        return {described.ftype(column) for column in range(described.nfields)}

    @contextmanager
    def showing(self, frames: Mapping[str, Any]) -> Iterator[None]:
        import pandas as pd

        with self.scratch_space():
            for name, frame in frames.items():
                if not isinstance(frame, pd.DataFrame):
                    raise Error(
                        f"On PostgreSQL, an input is a name, a (query) or a pandas DataFrame, not {type(frame)}."
                    )
                types = {str(column): frame_type(own) for column, own in frame.items()}
                self._scratch.append(name)
                self._copy(name, frame, types)
            yield

    def rehearse(self, sql: str) -> None:
        if re.match(r"(?i)[\s(]*(SELECT|WITH|INSERT|UPDATE|DELETE|CREATE\s+(\w+\s+)?TABLE)\b", sql):
            with self._transactions.with_settings(_SCORING_SETTINGS):
                self.run(f"EXPLAIN {sql}")

    def close(self, is_owned: bool) -> None:
        if is_owned:
            self.connection.close()

    def run(self, sql: str) -> None:
        with self._in_unicode():
            self._execute(self._completed(sql))

    def rows(self, sql: str) -> list[Row]:
        with self._answer(sql) as cursor:
            if any(column.type_display == "numeric" for column in cursor.description or ()):
                return [tuple(map(plain, row)) for row in cursor]
            return cursor.fetchall()

    def arrays(self, sql: str) -> Sequence[NDArray[Any]]:
        # numpy reads a string of records at once. A string holds 1 GB, so the first column deals them into several.
        parts = self.rows(f"SELECT string_agg(record_send(own), '') FROM ({sql}) AS own (first) GROUP BY first % 61")
        if not parts:
            return [np.empty(0, np.int64) for _ in self.columns(f"({sql})")]
        return unpacked(b"".join(part for (part,) in parts))

    def frame(self, sql: str) -> pd.DataFrame:
        with self._answer(sql) as cursor:
            columns = self._described(cursor)
            return frame_of(columns, list(zip(*cursor.fetchall(), strict=True)) or [()] * len(columns))

    def columns(self, relation: str) -> list[Column]:
        with self._answer(f"SELECT * FROM {relation} LIMIT 0") as cursor:
            return self._described(cursor)

    def _described(self, cursor: psycopg.Cursor[Row]) -> list[Column]:
        known = self._named({own.type_code for own in cursor.description or ()})
        return [column_of(own, *known[own.type_code]) for own in cursor.description or ()]

    def _named(self, types: set[int]) -> dict[int, tuple[str, Family]]:
        """The name and the family of each type."""
        known = {oid: BY_OID[oid] for oid in types & BY_OID.keys()}
        if others := types - known.keys():
            for oid, name, is_text in self.rows(
                "SELECT oid, format_type(oid, NULL), typcategory IN ('S', 'E') FROM pg_catalog.pg_type "
                f"WHERE oid IN ({', '.join(map(str, others))})"
            ):
                known[oid] = name, Family.TEXT if is_text else Family.OTHER
        return known

    @contextmanager
    def scratch_space(self) -> Iterator[None]:
        with self._transactions.holding_connection():
            self._spaces += 1
            try:
                with super().scratch_space():
                    yield
            finally:
                self._spaces -= 1
                if not self._spaces:
                    self._drop_tables()

    def _drop_tables(self) -> None:
        tables = ", ".join(f"pg_temp.{table}" for table in self._shapes)
        self._shapes, self._holders, self._changed = {}, {}, {}
        self._scratch, self._emptied = [], []
        # The caller's transaction refuses this if it has failed, and its rollback removes the tables.
        with suppress(Error):
            self._transactions.recover()
            if tables:
                self.run(f"DROP TABLE IF EXISTS {tables}")

    def _fill(self, name: str, query: str, rows: int | None) -> None:
        shape = self.columns(f"({query})")
        # A text column keeps the collation of the query that made it.
        is_plain = not any(column.family is Family.TEXT for column in shape)
        if table := next((own for own in self._emptied if is_plain and self._shapes[own] == shape), None):
            self._emptied.remove(table)
            self.run(f"INSERT INTO {table} {query}")
        else:
            self._shapes[table := self.fresh_name("table")] = shape
            self.run(f"CREATE TEMPORARY TABLE {table} AS {query}")
        self._holders[name] = table

    def _discard(self, name: str) -> None:
        self._changed.pop(name, None)
        if table := self._holders.pop(name, None):
            self._empty(table)

    def _empty(self, table: str) -> None:
        self.run(f"TRUNCATE {table}")
        self._emptied.append(table)

    def _redefine(self, table: str, query: str) -> None:
        self._changed[table] = f"({self._resolved(query)})"

    def _refill(self, table: str) -> None:
        old = self._holders[table]
        self._fill(table, f"SELECT * FROM {self._changed.pop(table)}", None)
        self._empty(old)

    def in_place(self, relation: str) -> str | None:
        # Under READ COMMITTED, each statement would see other sessions' latest rows.
        if self.row("SHOW transaction_isolation")[0] not in ("repeatable read", "serializable"):
            return None
        (plans,) = self.row(f"EXPLAIN (VERBOSE, FORMAT json) SELECT * FROM {relation}")
        return relation if _is_plain(plans[0]["Plan"]) else None

    @contextmanager
    def uploaded(self, frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[str]:
        self._scratch.append(name := self.fresh_name("upload"))
        self._copy(name, with_integers(frame, types), types)
        yield name
        self.drop(name)

    def _copy(self, name: str, frame: pd.DataFrame, types: Mapping[str, str]) -> None:
        self._fill(name, f"SELECT {self.dialect.typed(types, 'NULL')} WHERE FALSE", None)
        log(sql := f"COPY {self._holders[name]} FROM STDIN")
        with self._in_unicode(), self.errors(), self._cursor().copy(sql) as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None):
                copy.write_row(row)

    def in_transaction(self) -> bool:
        return self._transactions.is_open()

    def is_aborted(self) -> bool:
        return self._transactions.is_aborted()

    @contextmanager
    def transaction(self, is_reading: bool = False) -> Iterator[None]:
        with self._transactions.atomic(is_reading):
            yield

    def end_transaction(self, commits: bool) -> None:
        with self.errors():
            (self.connection.commit if commits else self.connection.rollback)()

    @contextmanager
    def sparing_transaction(self) -> Iterator[None]:
        if not self.in_transaction():
            yield
            return
        self._execute(f"SAVEPOINT {self._prefix}")
        try:
            yield
        except BaseException:
            with suppress(Error):
                self._execute(f"ROLLBACK TO {self._prefix}; RELEASE {self._prefix}")
            raise
        self._execute(f"RELEASE {self._prefix}")

    @contextmanager
    def tuned(self) -> Iterator[None]:
        settings = dict(_TRAINING_SETTINGS)
        has_more, is_windows = self.row(
            f"SELECT pg_size_bytes(current_setting('work_mem')) > pg_size_bytes('{settings['work_mem']}'), "
            "version() ~* 'msvc|visual|mingw|windows'"
        )
        if has_more:
            del settings["work_mem"]
        if is_windows:
            del settings["client_connection_check_interval"]
        with self._transactions.with_settings(settings):
            yield

    def create(self, location: tuple[str, ...], query: str, is_temporary: bool, replaces: bool) -> None:
        name = self.dialect.name(*location)
        if not replaces:
            self.run(f"CREATE TABLE {name} AS {query}")
        elif self.columns(name) != self.columns(f"({query})"):
            self.run(f"DROP TABLE {name}; CREATE TABLE {name} AS {query}")
        else:
            # The table keeps its grants, and views over it do not stand in the way.
            self.refill(location, query)

    def refill(self, location: tuple[str, ...], query: str) -> None:
        self.run(f"{self._emptying(location)}; INSERT INTO {self.dialect.name(*location)} {query}")

    def _emptying(self, location: tuple[str, ...]) -> str:
        """SQL that removes a table's rows, and keeps other writers out until the transaction ends."""
        name = self.dialect.name(*location)
        if self.rows(
            "SELECT 1 FROM pg_catalog.pg_publication_tables JOIN pg_catalog.pg_publication USING (pubname) "
            f"WHERE pubdelete AND to_regclass(format('%I.%I', schemaname, tablename)) = {self._oid(location)}"
        ):
            # A published table without a key refuses DELETE. TRUNCATE is second best, because it waits for readers.
            return f"TRUNCATE {name}"
        return f"LOCK TABLE {name} IN EXCLUSIVE MODE; DELETE FROM {name}"

    def locate(self, table: TableName) -> tuple[str, ...]:
        *place, name = map(folded, table.parts)
        if len(name.encode()) > MAX_NAME_BYTES:
            raise Error(f"The name {name} is longer than {MAX_NAME_BYTES} bytes, which is PostgreSQL's limit.")
        if table.temporary:
            if place:
                raise Error(f"The VOLATILE table {table} cannot belong to a database or schema.")
            return "pg_temp", name
        wanted = self.dialect.text(place[-1]) if place else "current_schema()"
        found = self.rows(
            "SELECT nspname::text, current_database()::text, has_schema_privilege(oid, 'CREATE') "
            f"FROM pg_catalog.pg_namespace WHERE nspname = {wanted}"
        )
        if not found or place[:-1] not in ([], [found[0][1]]):
            cause = f"there is no schema named {'.'.join(place)}" if place else "no schema is on the search_path"
            raise Error(f"Cannot create {table}: {cause}.")
        if not (found[0][2] or self.kind_of((found[0][0], name))):
            raise Error(
                f"Cannot create {table}: this role may not create tables in {found[0][0]}. Use OUT VOLATILE TABLE."
            )
        return found[0][0], name

    def _oid(self, location: tuple[str, ...]) -> str:
        return f"to_regclass({self.dialect.text(self.dialect.name(*location))})"

    def kind_of(self, location: tuple[str, ...]) -> str | None:
        found = self.rows(
            "SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' WHEN relkind = 'r' AND oid NOT IN "
            "(SELECT inhrelid FROM pg_catalog.pg_inherits) THEN 'table' ELSE 'relation other than a plain table' END "
            f"FROM pg_catalog.pg_class WHERE oid = {self._oid(location)}"
        )
        return found[0][0] if found else None

    def reads(self, relation: str, location: tuple[str, ...]) -> bool:
        # A view's dependencies include the tables that a plan would leave out.
        view = ("pg_temp", self.fresh_name("view"))
        with self.transaction():
            self.run(f"CREATE VIEW {self.dialect.name(*view)} AS SELECT 1 FROM {relation}")
            found = self.rows(
                f"WITH RECURSIVE used (id) AS (SELECT {self._oid(view)}::oid UNION SELECT refobjid FROM used "
                "JOIN pg_catalog.pg_rewrite AS rule ON ev_class = id JOIN pg_catalog.pg_depend ON objid = rule.oid) "
                f"SELECT 1 FROM used WHERE id = {self._oid(location)}"
            )
            self.run(f"DROP VIEW {self.dialect.name(*view)}")
        return bool(found)

    def table_columns(self) -> dict[str, list[str]]:
        return dict(
            self.rows(
                "SELECT table_name::text, array_agg(column_name::text) FROM information_schema.columns "
                "WHERE table_schema = ANY (current_schemas(TRUE)) AND table_schema <> 'pg_catalog' GROUP BY 1"
            )
        )

    def keywords(self) -> set[str]:
        return {word for (word,) in self.rows("SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'")}

    def commented(self, comment: str) -> list[tuple[str, ...]]:
        return self.rows(
            "SELECT CASE relpersistence WHEN 't' THEN 'pg_temp' ELSE nspname::text END, relname::text "
            "FROM pg_catalog.pg_description JOIN pg_catalog.pg_class AS own ON own.oid = objoid "
            "JOIN pg_catalog.pg_namespace AS place ON place.oid = relnamespace "
            f"WHERE strpos(description, {self.dialect.text(comment)}) > 0 AND NOT pg_is_other_temp_schema(place.oid)"
        )


def _is_plain(plan: dict[str, Any]) -> bool:
    """Whether it only reads stored columns, so that running it again is cheap and gives the same."""
    if plan["Node Type"] in ("Append", "Gather"):
        return all(map(_is_plain, plan["Plans"]))
    is_scan = plan["Node Type"] == "Seq Scan" and "Filter" not in plan
    return is_scan and all(map(_PLAIN_OUTPUT.fullmatch, plan["Output"]))
