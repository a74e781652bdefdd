"""Choosing the engine for a path, a URL or an open connection. A driver is imported only when it is needed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from indb_trees.engines.base.engine import Engine
from indb_trees.engines.duckdb.engine import DuckDBEngine, wrapped_errors
from indb_trees.errors import Error, is_unicode

# Taken for a path, it would make a file that is named after a password.
_NOT_A_PATH = re.compile(r"://|\bpassword\s*=|\b(dbname|host|user)=\S* \w+=")


def opened(database: Any, options: dict[str, Any]) -> Engine:
    """No message may quote `database`, which can hold a password."""
    if isinstance(database, duckdb.DuckDBPyConnection):
        return DuckDBEngine(database, is_shared=True)
    url, classes = database if isinstance(database, str) else "", type(database).__mro__
    kinds = {(own.__module__.partition(".")[0], own.__name__) for own in classes}
    if url.startswith(("postgresql://", "postgres://")) or ("psycopg", "Connection") in kinds:
        with _needing("postgres", "PostgreSQL"):
            from indb_trees.engines.postgresql.engine import PostgreSQLEngine
            from indb_trees.engines.postgresql.url import connected

        return PostgreSQLEngine(connected(url, options) if url else database)
    if url.startswith("sc://") or ("pyspark", "SparkSession") in kinds:
        with _needing("spark", "Spark"):
            from indb_trees.engines.spark.engine import SparkEngine

            if url:
                from indb_trees.engines.spark.url import remote_session

                database = remote_session(url, options)
        return SparkEngine(database)
    if not isinstance(database, str | os.PathLike) or _NOT_A_PATH.search(path := os.fsdecode(database)):
        raise Error(
            "connect takes the path of a DuckDB database, a postgresql:// or sc:// URL, an open DuckDB or psycopg 3 "
            "connection, or a SparkSession."
        )
    if "\0" in path or not is_unicode(path):
        raise Error("The database's path must be Unicode text without a NUL character.")
    try:
        with wrapped_errors():
            return DuckDBEngine(duckdb.connect(path, **options))
    except TypeError:
        raise Error("For DuckDB, the options are read_only, True or False, and config, a dictionary.") from None


@contextmanager
def _needing(extra: str, title: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Error(f"{title} needs more packages: pip install 'indb-trees[{extra}]'\n({error})") from None
