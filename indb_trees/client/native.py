"""The methods of the engine's own connection, as a `Connection` offers them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from indb_trees.engines.base.engine import Parameters
from indb_trees.engines.base.results import Fetched
from indb_trees.engines.duckdb.engine import DuckDBEngine
from indb_trees.engines.duckdb.results import Deferred, Held
from indb_trees.errors import ProgrammingError, also_ours, public, wrong_type
from indb_trees.session.session import Session
from indb_trees.syntax.script import may_need_parsing

# Another thread calls these while a statement runs.
_WATCHING = ("interrupt", "query_progress")


def attribute(session: Session, name: str, connection: object) -> Any:
    """The attribute of that name. `connection` stands in for DuckDB's own wherever a method returns that."""
    engine = session.engine
    found = getattr(engine.connection, name)
    if not isinstance(engine, DuckDBEngine):
        return _spark_sql(session) if name == "sql" else found
    if name in ("sql", "query", "from_query"):
        return _duckdb_sql(session, engine)
    if name in _WATCHING or not callable(found):
        return found

    @wraps(found)
    def method(*arguments: object, **options: object) -> object:
        with session.in_use():
            try:
                result = engine.as_caller(found, *arguments, **options)
            except TypeError as error:
                raise also_ours(error, str(error), ProgrammingError) from None
        return connection if result is engine.connection else result

    return method


def _duckdb_sql(session: Session, engine: DuckDBEngine) -> Callable[..., Any]:
    @public
    def sql(query: str, *, alias: str = "", params: Parameters = None) -> Any:
        """A DuckDB relation. A trainer runs now, and a scorer each time that the relation is read."""
        if not isinstance(alias, str):
            raise wrong_type("alias", "text", alias)
        result = session.run(query, params, engine.deferred).result
        relation = result.relation if isinstance(result, Deferred | Held) else None
        return relation.set_alias(alias) if relation is not None and alias else relation

    return sql


def _spark_sql(session: Session) -> Callable[..., Any]:
    from pyspark.sql.types import StructField, StructType

    from indb_trees.engines.spark.values import Lazy

    spark = session.engine.connection

    def sql(sqlQuery: str, args: Parameters = None, **formats: object) -> Any:
        """A Spark DataFrame. Spark's own method takes any SQL that needs nothing of ours."""
        if formats or not (session.is_teradata or may_need_parsing(str(sqlQuery))):
            return spark.sql(sqlQuery, args, **formats)
        result = session.run(sqlQuery, args).result
        if isinstance(result, Fetched) and isinstance(result.whole, Lazy):
            return result.whole.frame
        fields = [StructField(name, type, nullable=True) for name, type, *_ in result.description or ()]
        return spark.createDataFrame(result.fetchall(), StructType(fields))

    return sql
