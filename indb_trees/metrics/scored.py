"""Storing a model's predictions in the form that the metrics take."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.model.model import Distribution, Model
from indb_trees.model.table import store
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import Rows

# From so many nodes in a tree, a join is quicker than its CASE.
_LARGE_TREE = 2500


def scored(db: Database, model: Model, values: Rows) -> str:
    """A scratch table of predictions, as the metrics take them. The rows carry their `y` and then their weight."""
    dialect, labels = db.dialect, model.header.labels
    has_large_trees = len(model.nodes) > _LARGE_TREE * model.tree_count
    query = predictions(dialect, model, values, lambda: store(db, model), prefers_join=has_large_trees)
    rows = f"({query})"
    if not labels:
        return db.scratch.create("scored", f"SELECT c0 AS y, c1 AS w, prediction AS p FROM {rows}")
    chances = [f"p{k}" for k in range(len(labels))]
    if model.header.distribution is Distribution.RAWCOUNT:
        rows = f"(SELECT *, {dialect.total(chances)} AS total FROM {rows})"
        chances = [f"{count} / total AS {count}" for count in chances]
    guess = dialect.level_number("label", labels)
    return db.scratch.create("scored", f"SELECT c0 AS y, c1 AS w, {guess} AS guess, {', '.join(chances)} FROM {rows}")
