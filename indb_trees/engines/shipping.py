"""The databases for which a model can be written as one SELECT."""

from __future__ import annotations

from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.duckdb.shipping import for_duckdb
from indb_trees.engines.postgresql.shipping import for_postgresql
from indb_trees.engines.spark.shipping import for_spark
from indb_trees.engines.sqlite.shipping import for_sqlite
from indb_trees.errors import Error, suggestion
from indb_trees.model.model import Model

DEFAULT_DIALECT = "duckdb"


def _for_duckdb_table(model: Model, table: tuple[str, ...]) -> str:
    return for_duckdb(model, DuckDBDialect().name(*table))


_WRITERS = {
    "duckdb": _for_duckdb_table,
    "postgresql": for_postgresql,
    "postgres": for_postgresql,
    "spark": for_spark,
    "sqlite": for_sqlite,
}


def shipped_sql(model: Model, table: tuple[str, ...], dialect: str) -> str:
    """Write one SELECT that scores a table, for the database that a user names."""
    write = _WRITERS.get(dialect.lower())
    if write is None:
        raise Error(f"There is no dialect {dialect}. {suggestion(dialect, list(_WRITERS))}")
    return write(model, table)
