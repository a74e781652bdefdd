"""Storing a model's predictions in the form that the metrics take."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.model.combiner import Combiner
from indb_trees.model.model import Model
from indb_trees.model.table import store
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import ScoringRows


def scored(db: Database, model: Model, values: ScoringRows) -> str:
    """Store predictions as `model_figures` takes them, in a scratch table. The rows carry `y` and then their weight."""
    dialect = db.dialect
    labels = model.header.labels
    query = predictions(dialect, model, values, lambda: store(db, model), reads_all_rows=True)
    rows = f"({query}) AS q"
    if not labels:
        return db.scratch.create("scored", f"SELECT c0 AS y, c1 AS w, prediction AS p FROM {rows}")
    chances = [f"p{k}" for k in range(len(labels))]
    if Combiner(model).gives_counts:
        rows = f"(SELECT *, {dialect.total(chances)} AS total FROM {rows}) AS q"
        chances = [f"{count} / total AS {count}" for count in chances]
    guess = dialect.level_number("label", labels)
    return db.scratch.create("scored", f"SELECT c0 AS y, c1 AS w, {guess} AS guess, {', '.join(chances)} FROM {rows}")
