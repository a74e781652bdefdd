"""Choosing the engine for a path, a URL or an open connection. A driver is imported only when it is needed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb
from duckdb.sqltypes import DuckDBPyType

from indb_trees.engines.base.backend import Backend, group_of
from indb_trees.engines.duckdb import backend as duckdb_backend
from indb_trees.engines.duckdb import values as duckdb_values
from indb_trees.engines.spark import type_codes as spark_type_codes
from indb_trees.errors import Error

if TYPE_CHECKING:
    import psycopg
    from pyspark.sql import SparkSession

# What `connect` takes.
Connectable: TypeAlias = "str | os.PathLike[str] | duckdb.DuckDBPyConnection | psycopg.Connection[Any] | SparkSession"

ENGINE_NAMES = ("duckdb", "postgresql", "spark")

# Taken for a path, it would make a file that is named after a password.
_NOT_A_PATH = re.compile(r"://|\bpassword\s*=|\b(dbname|host|user)=\S* \w+=")


def opened(database: Any, options: dict[str, Any]) -> Backend:
    """Return the backend for what `connect` was given. No message may quote that, because it can hold a password."""
    if isinstance(database, duckdb.DuckDBPyConnection):
        return duckdb_backend.DuckDBBackend(database, is_shared=True)
    url = database if isinstance(database, str) else ""
    if url.startswith(("postgresql://", "postgres://")) or _is_instance(database, "psycopg", "Connection"):
        with _needing("postgres", "PostgreSQL"):
            from indb_trees.engines.postgresql.backend import PostgreSQLBackend, connected

        return PostgreSQLBackend(connected(url, options) if url else database)
    if url.startswith("sc://") or _is_instance(database, "pyspark", "SparkSession"):
        with _needing("spark", "Spark"):
            from indb_trees.engines.spark.backend import SparkBackend

            if url:
                from indb_trees.engines.spark.url import remote_session

                database = remote_session(url, options)
        return SparkBackend(database)
    if not isinstance(database, str | os.PathLike) or _NOT_A_PATH.search(os.fsdecode(database)):
        raise Error(
            "connect takes the path of a DuckDB database, a postgresql:// or sc:// URL, an open DuckDB or psycopg 3 "
            "connection, or a SparkSession."
        )
    return duckdb_backend.DuckDBBackend(duckdb_backend.connected(os.fsdecode(database), options))


def reading_options(database: str) -> dict[str, Any]:
    """Return the options that open a file only to read it, so that no new file is made. Anything else needs none."""
    is_file = database != ":memory:" and "://" not in database
    return {"read_only": True} if is_file else {}


def type_group(code: object) -> str | None:
    """Return the name of the type object of PEP 249 that a type code is equal to. The code's class tells its engine."""
    if isinstance(code, DuckDBPyType):
        return group_of(code.id, duckdb_values.TYPE_GROUPS)
    if isinstance(code, int):
        from indb_trees.engines.postgresql.values import TYPE_GROUPS, type_name

        return group_of(type_name(code), TYPE_GROUPS)
    if isinstance(code, str):
        return group_of(spark_type_codes.type_name(code), spark_type_codes.TYPE_GROUPS)
    return None


def _is_instance(value: object, package: str, name: str) -> bool:
    """Return whether a value is of a package's class with this name, without importing the package."""
    return any(base.__module__.partition(".")[0] == package and base.__name__ == name for base in type(value).__mro__)


@contextmanager
def _needing(extra: str, title: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Error(f"{title} needs more packages: pip install 'indb-trees[{extra}]'\n({error})") from None
