"""Sending SQL to PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import psycopg
from numpy.typing import NDArray
from psycopg.pq import Format
from psycopg.types.string import TextBinaryLoader

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.engine import Engine, log
from indb_trees.engines.base.results import Fetched, Result, Row, frame_of_rows
from indb_trees.engines.base.statements import Bindings, Delivery, Parameters, Request
from indb_trees.engines.postgresql.dialect import PostgreSQLDialect
from indb_trees.engines.postgresql.driver import execute, new_cursor, result_types, wrapped_errors
from indb_trees.engines.postgresql.transactions import PostgreSQLTransactions
from indb_trees.engines.postgresql.values import BY_OID, column_of, constant, loaded_rows, plain, unpacked
from indb_trees.errors import Error

if TYPE_CHECKING:
    import pandas as pd

_OLDEST_VERSION = 14
# Compiling our long expressions takes far longer than running them.
SCORING_SETTINGS = {"jit": "off"}
_QUERIES = {"SELECT", "WITH", "VALUES", "TABLE"}
_REHEARSED = {"SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "CREATE TABLE"}


class PostgreSQLEngine(Engine):
    """A connection of psycopg 3."""

    connection: psycopg.Connection[Any]
    transactions: PostgreSQLTransactions

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        with wrapped_errors():
            version = connection.info.server_version // 10_000
            encoding = connection.info.parameter_status("server_encoding")
        if version < _OLDEST_VERSION:
            raise Error(f"The server is PostgreSQL {version}, but must be {_OLDEST_VERSION} or later.")
        super().__init__(connection, PostgreSQLDialect(encoding == "UTF8"), PostgreSQLTransactions(connection))

    def errors(self) -> AbstractContextManager[None]:
        return wrapped_errors()

    def in_unicode(self) -> AbstractContextManager[None]:
        """Run the block in UTF-8, because another client_encoding may lack the letters of a name or a level."""
        with wrapped_errors():
            is_unicode = self.connection.info.encoding == "utf-8"
        return nullcontext() if is_unicode else self.transactions.with_settings({"client_encoding": "UTF8"})

    # The user's statements

    def takes_whole(self, parameters: Parameters) -> bool:
        return not parameters

    def bind(self, value: object, bindings: Bindings) -> str:
        # A constant, because CREATE VIEW and the like take no parameters.
        with self.in_unicode(), wrapped_errors():
            sql = constant(value, self.connection)
        bindings.constants.append(sql)
        return sql

    def send(self, request: Request, bindings: Bindings) -> Result:
        if not request.is_rewritten:
            return _result(execute(self.connection, request.sql))
        sql = request.sql
        if request.scores or request.delivery is Delivery.MATERIALIZED:
            with self.transactions.with_settings(SCORING_SETTINGS):
                return self._query(sql, bindings)
        if request.command in _QUERIES:
            return self._query(sql, bindings)
        # It may begin or end a transaction, so none of ours may surround it.
        return _result(execute(self.connection, sql, bindings.constants))

    def _query(self, sql: str, bindings: Bindings) -> Result:
        """Run a statement whose rows come as text, which every type has, unless the settings would spoil that text."""
        with self.in_unicode():
            ((is_text_sound,),) = self.rows(
                "SELECT current_setting('extra_float_digits')::integer > 0 "
                "AND current_setting('DateStyle') LIKE 'ISO%' AND current_setting('IntervalStyle') = 'postgres'",
                Bindings(),
            )
            if is_text_sound:
                return _result(execute(self.connection, sql, bindings.constants))
            return _result(self._execute_in_binary(sql, bindings))

    def _execute_in_binary(self, sql: str, bindings: Bindings) -> psycopg.Cursor[Row]:
        """Run a statement whose rows come in binary, if psycopg can read all their types so."""
        with self.transactions.holding_connection(), wrapped_errors():
            cursor = new_cursor(self.connection)
            oids = result_types(self.connection, sql)
            for oid, (_, family) in self._types(oids).items():
                if family is Family.TEXT and oid not in BY_OID:
                    cursor.adapters.register_loader(oid, TextBinaryLoader)
            log(sql, bindings.constants)
            is_readable = all(cursor.adapters.get_loader(oid, Format.BINARY) for oid in oids)
            return cursor.execute(sql, prepare=False, binary=is_readable)

    def rehearse(self, request: Request, bindings: Bindings) -> None:
        if request.command in _REHEARSED:
            with self.transactions.with_settings(SCORING_SETTINGS):
                self.run(f"EXPLAIN {request.sql}", bindings)

    # Our statements

    def run(self, sql: str, bindings: Bindings) -> None:
        with self.in_unicode():
            execute(self.connection, sql, bindings.constants)

    def rows(self, sql: str, bindings: Bindings) -> list[Row]:
        with self._answer(sql, bindings) as cursor:
            if any(column.type_display == "numeric" for column in cursor.description or ()):
                return [tuple(map(plain, row)) for row in cursor]
            return cursor.fetchall()

    def arrays(self, sql: str, bindings: Bindings) -> Sequence[NDArray[Any]]:
        # numpy reads a string of records at once. A string holds 1 GB, so the first column deals them into several.
        parts = self.rows(
            f"SELECT string_agg(record_send(q), '') FROM ({sql}) AS q (first) GROUP BY first % 61", bindings
        )
        if not parts:
            return self._empty_arrays(sql, bindings)
        return unpacked(b"".join(part for (part,) in parts))

    def frame(self, sql: str, bindings: Bindings) -> pd.DataFrame:
        with self._answer(sql, bindings) as cursor:
            return frame_of_rows(self._described(cursor), cursor.fetchall())

    def columns(self, relation: str, bindings: Bindings) -> list[Column]:
        with self._answer(f"SELECT * FROM {relation} LIMIT 0", bindings) as cursor:
            return self._described(cursor)

    @contextmanager
    def _answer(self, sql: str, bindings: Bindings) -> Iterator[psycopg.Cursor[Row]]:
        """Give the block the result of a query of ours. It is binary, which no setting of the session changes."""
        with self.in_unicode(), wrapped_errors():
            yield execute(self.connection, sql, bindings.constants, binary=True)

    def _described(self, cursor: psycopg.Cursor[Row]) -> list[Column]:
        description = cursor.description or []
        types = self._types({column.type_code for column in description})
        return [column_of(column, *types[column.type_code]) for column in description]

    def _types(self, oids: set[int]) -> dict[int, tuple[str, Family]]:
        """Return the name and the family of each type."""
        types = {oid: BY_OID[oid] for oid in oids & BY_OID.keys()}
        if unknown := oids - types.keys():
            found = self.rows(
                "SELECT oid, format_type(oid, NULL), typcategory IN ('S', 'E') FROM pg_catalog.pg_type "
                f"WHERE oid IN ({', '.join(map(str, unknown))})",
                Bindings(),
            )
            for oid, name, is_text in found:
                types[oid] = name, Family.TEXT if is_text else Family.OTHER
        return types


def _result(cursor: psycopg.Cursor[Row]) -> Result:
    """Return the result of the last statement that a cursor ran."""
    while cursor.nextset():
        pass
    if not cursor.description:
        return Fetched(rowcount=cursor.rowcount)
    return Fetched(cursor.description, lambda: loaded_rows(cursor), rowcount=cursor.rowcount)
