"""A model as one SELECT for Spark."""

from __future__ import annotations

from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.spark.target import SparkTarget
from indb_trees.model.model import Model
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import rows_from
from indb_trees.score.standalone import output_columns, output_items, values_of_any_types


def for_spark(model: Model, table: tuple[str, ...]) -> str:
    """Write a SELECT that scores a table.

    It cannot leave a column out, so a table that has an output's name makes that name ambiguous.
    """
    target = SparkTarget(list(model.slots))
    dialect = target.dialect
    outputs = output_columns(model)
    rows = rows_from(f"{dialect.name(*table)} AS {TABLE}", [f"struct({TABLE}.*)"], values_of_any_types(target, model))
    scored = dialect.select(["c0.*", *output_items(dialect, outputs)], predictions(dialect, model, rows))
    # Naming the outputs makes an ambiguous one an error.
    names = ", ".join(map(dialect.name, outputs))
    return f"SELECT * FROM ({scored}) AS q WHERE TRUE OR struct({names}) IS NULL"
