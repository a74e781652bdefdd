"""Measuring a model on rows that it did not train on, with the scorer that users get."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import reported
from indb_trees.metrics.figures import Figures, model_figures
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import Rows


def assess(db: Database, model: Model, rows: Source, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a model on rows that were read as its training rows were."""
    with db.scratch.space():
        figures = model_figures(db, model.header, scored(db, model, _values(db, model, rows)), metrics, event)
    return {name: reported(figure) for name, figure in figures.items()}


def _values(db: Database, model: Model, rows: Source) -> Rows:
    numbers = {item.name: j for j, item in enumerate(model.header.inputs)}
    used = [numbers[item.name] for item in model.used_inputs]
    if not rows.cells:
        items = "".join(f", x{j} AS x{slot}" for slot, j in enumerate(used))
        return Rows(f"SELECT y AS c0, w AS c1{items} FROM {rows.rows}", 2)
    slots = np.full(len(numbers), -1)
    slots[used] = np.arange(len(used))
    cells = {"slots": db.dialect.lookup(slots.tolist(), "INTEGER", "input"), "numbers": "number", "texts": "text"}
    items = ", ".join(f"{db.dialect.collected(sql)} AS {name}" for name, sql in cells.items())
    lists = f"SELECT rid, {items} FROM {rows.cells} GROUP BY rid"
    return Rows(
        f"SELECT y AS c0, w AS c1, slots, numbers, texts FROM {rows.rows} LEFT JOIN ({lists}) USING (rid)", 2, True
    )
