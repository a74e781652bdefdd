"""Setting validation rows apart, and measuring a model on rows that it did not train on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.errors import pointing_at
from indb_trees.functions.common.arguments import CLASS_WEIGHTS
from indb_trees.functions.common.class_weights import class_weights
from indb_trees.functions.train.arguments import SEED, VALIDATION_FRACTION
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data import holdout
from indb_trees.learn.data.source import Source
from indb_trees.metrics.figures import Figures, model_figures
from indb_trees.metrics.rounding import reported
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import ScoringRows


def validation_split(db: Database, call: TrainerCall, rows: str, source: Source) -> tuple[str, str]:
    """Return the conditions of the training and of the validation rows. `rows` are those of `source`, binned or not."""
    fraction = call[VALIDATION_FRACTION] or holdout.DEFAULT_FRACTION
    is_held = holdout.validation_rows(db, rows, source, fraction, call[SEED], "validation")
    return f"NOT {is_held}", is_held


def hold_out(db: Database, call: TrainerCall, source: Source) -> tuple[Source, Source]:
    """Split rows that are not yet binned into training rows and validation rows, and store the latter."""
    is_training, is_held = validation_split(db, call, source.rows, source)
    return source.where(db, is_training), source.where(db, is_held).stored(db)


class ClassWeighting:
    """The factors that ClassWeights makes of some training rows. The rows that judge the model take the same."""

    def __init__(self, db: Database, call: TrainerCall, training: Source) -> None:
        self._db = db
        self._factors: list[float] = []
        if items := call[CLASS_WEIGHTS]:
            with pointing_at(call.span_of(CLASS_WEIGHTS)):
                self._factors = class_weights(db, items, training.labels, training.rows)

    def apply(self, source: Source) -> Source:
        return source.with_class_weights(self._db, self._factors) if self._factors else source


def assess(db: Database, model: Model, source: Source, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a model, with the scorer that users get, on rows that were read as its training rows were."""
    with db.scratch.space():
        predictions = scored(db, model, _rows_to_score(db, model, source))
        figures = model_figures(db, model.header, predictions, metrics, event)
    return {name: reported(figure) for name, figure in figures.items()}


def _rows_to_score(db: Database, model: Model, source: Source) -> ScoringRows:
    """Write the query of the response, the weight and the inputs that the model uses."""
    dialect = db.dialect
    positions = {item.name: j for j, item in enumerate(model.header.inputs)}
    used = [positions[item.name] for item in model.used_inputs]
    if not source.cells:
        items = "".join(f", x{j} AS x{slot}" for slot, j in enumerate(used))
        return ScoringRows(f"SELECT y AS c0, w AS c1{items} FROM {source.rows}", 2)
    slots = np.full(len(positions), -1)
    slots[used] = np.arange(len(used))
    cells = {"slots": dialect.lookup(slots.tolist(), "INTEGER", "input"), "numbers": "number", "texts": "text"}
    items = ", ".join(f"{dialect.collected(sql)} AS {name}" for name, sql in cells.items())
    lists = f"SELECT rid, {items} FROM {source.cells} GROUP BY rid"
    query = f"SELECT y AS c0, w AS c1, slots, numbers, texts FROM {source.rows} LEFT JOIN ({lists}) AS q2 USING (rid)"
    return ScoringRows(query, 2, is_sparse=True)
