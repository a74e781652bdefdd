"""The databases for which a model can be written as one SELECT."""

from __future__ import annotations

from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.sqlite.shipping import for_sqlite
from indb_trees.errors import Error, suggestion
from indb_trees.model.model import Model
from indb_trees.score.standalone import for_duckdb, for_postgresql, for_spark

_WRITERS = {"postgresql": for_postgresql, "postgres": for_postgresql, "spark": for_spark, "sqlite": for_sqlite}


def shipped_sql(model: Model, table: tuple[str, ...], dialect: str) -> str:
    if dialect.lower() == "duckdb":
        return for_duckdb(model, DuckDBDialect().name(*table))
    if not (write := _WRITERS.get(dialect.lower())):
        raise Error(f"There is no dialect {dialect}. {suggestion(dialect, ['duckdb', *_WRITERS])}")
    return write(model, table)
