"""Measuring a model on rows that it did not train on, with the scorer that users get."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from indb_trees.engines.base.dialect import RowDialect
from indb_trees.engines.base.engine import Engine
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import reported
from indb_trees.metrics.figures import Figures, model_figures
from indb_trees.model import table as model_table
from indb_trees.model.model import Distribution, Model
from indb_trees.score.predictions import compiles, predictions
from indb_trees.score.rows import Rows

# From so many nodes in a tree, a join is quicker than its CASE.
_LARGE_TREE = 2500


def assess(engine: Engine, model: Model, rows: Source, metrics: Sequence[str], event: int | None = None) -> Figures:
    """Measure a model on rows that were read as its training rows were."""
    with engine.scratch_space():
        figures = model_figures(
            engine, model.header, scored(engine, model, _values(engine, model, rows)), metrics, event
        )
    return {name: reported(figure) for name, figure in figures.items()}


def scored(engine: Engine, model: Model, values: Rows) -> str:
    """A scratch table of predictions, as the metrics take them. The rows carry their `y` and then their weight."""
    dialect, labels = engine.dialect, model.header.labels
    is_small = compiles(dialect, model, values) and len(model.nodes) <= _LARGE_TREE * model.tree_count
    table = None if is_small or isinstance(dialect, RowDialect) else model_table.store(engine, model)
    rows = f"({predictions(dialect, model, table, values)})"
    if not labels:
        return engine.scratch("scored", f"SELECT c0 AS y, c1 AS w, prediction AS p FROM {rows}")
    chances = [f"p{k}" for k in range(len(labels))]
    if model.header.distribution is Distribution.RAWCOUNT:
        rows = f"(SELECT *, {dialect.total(chances)} AS total FROM {rows})"
        chances = [f"{count} / total AS {count}" for count in chances]
    guess = dialect.level_number("label", labels)
    return engine.scratch("scored", f"SELECT c0 AS y, c1 AS w, {guess} AS guess, {', '.join(chances)} FROM {rows}")


def _values(engine: Engine, model: Model, rows: Source) -> Rows:
    numbers = {item.name: j for j, item in enumerate(model.header.inputs)}
    used = [numbers[item.name] for item in model.used_inputs]
    if not rows.cells:
        items = "".join(f", x{j} AS x{slot}" for slot, j in enumerate(used))
        return Rows(f"SELECT y AS c0, w AS c1{items} FROM {rows.rows}", 2)
    slots = np.full(len(numbers), -1)
    slots[used] = np.arange(len(used))
    cells = {"slots": engine.dialect.lookup(slots.tolist(), "INTEGER", "input"), "numbers": "number", "texts": "text"}
    items = ", ".join(f"{engine.dialect.collected(sql)} AS {name}" for name, sql in cells.items())
    lists = f"SELECT rid, {items} FROM {rows.cells} GROUP BY rid"
    return Rows(
        f"SELECT y AS c0, w AS c1, slots, numbers, texts FROM {rows.rows} LEFT JOIN ({lists}) USING (rid)", 2, True
    )
