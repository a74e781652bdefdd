"""Measuring a model on rows that it did not train on, with the scorer that users get."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from indb_trees.engines.dialect import RowDialect
from indb_trees.engines.engine import Engine
from indb_trees.learn.settings import reported
from indb_trees.learn.source import Source
from indb_trees.model import table as model_table
from indb_trees.model.metrics import REGRESSION, precision_recall_f1, squared_log_error
from indb_trees.model.model import Distribution, Model
from indb_trees.model.rows import Rows
from indb_trees.model.scoring import compiles, predictions
from indb_trees.model.templates import template

CLASS_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks")
VALUE_METRICS = ("mse", "mae", "rmse", "msle")
HIGHER_IS_BETTER = ("auc", "f1", "ks")
# From so many nodes in a tree, a join is quicker than its CASE.
_LARGE_TREE = 2500


def usual_metrics(labels: Sequence[str]) -> tuple[str, ...]:
    return (CLASS_METRICS if labels else VALUE_METRICS)[:2]


def assess(
    engine: Engine, model: Model, rows: Source, metrics: Sequence[str], event: int | None = None
) -> dict[str, float]:
    return measured(engine, model, _values(engine, model, rows), metrics, event)


def measured(
    engine: Engine, model: Model, values: Rows, metrics: Sequence[str], event: int | None = None
) -> dict[str, float]:
    """The rows carry their class's number or their response, and their weight.

    AUC, F1 and KS are those of the class `event`. Without one they are the second of two classes', or the mean.
    """
    dialect, classes = engine.dialect, len(model.header.labels)
    with engine.scratch_space():
        is_small = compiles(dialect, model, values) and len(model.nodes) <= _LARGE_TREE * model.tree_count
        table = None if is_small or isinstance(dialect, RowDialect) else model_table.store(engine, model)
        scored = f"({predictions(dialect, model, table, values)})"
        if not classes:
            # One prediction below zero should not leave a trial without a logarithmic error.
            wanted = (
                squared_log_error("greatest(p, 0)") if name == "msle" else REGRESSION[name.upper()] for name in metrics
            )
            found = engine.row(
                f"SELECT {', '.join(wanted)} FROM (SELECT c0 AS y, c1 AS w, prediction AS p FROM {scored})"
            )
            return {
                name: math.nan if value is None else reported(value) for name, value in zip(metrics, found, strict=True)
            }

        shares = [f"p{k}" for k in range(classes)]
        total = dialect.total(shares) if model.header.distribution is Distribution.RAWCOUNT else "1"
        items = f"c0 AS y, c1 AS w, {dialect.level_number('label', model.header.labels)} AS guess, {total} AS total"
        scored = engine.scratch("scored", f"SELECT {items}, {', '.join(shares)} FROM {scored}")
        counts, losses = np.zeros((2, classes, classes))
        loss = f"-ln(greatest({dialect.pick(shares, 'y')} / total, 1e-15))"
        for y, guess, weight, lost in engine.rows(
            f"SELECT y, guess, sum(w), sum(w * {loss}) FROM {scored} GROUP BY y, guess"
        ):
            counts[y, guess], losses[y, guess] = weight, lost
        occurring = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1)).tolist()
        events = [event] if event is not None else [1] if classes == 2 else occurring
        figures = {
            "misclassification": 1 - counts.trace() / counts.sum(),
            "log_loss": losses.sum() / counts.sum(),
            "f1": precision_recall_f1(counts)[2, events].mean(),
        }
        if {"auc", "ks"} & set(metrics):
            ranked = " UNION ALL ".join(
                f"SELECT {k} AS model, p{k} / total AS score, w * (y = {k})::INTEGER AS positive, "
                f"w * (y <> {k})::INTEGER AS negative FROM {scored}"
                for k in events
            )
            means = engine.row(
                "SELECT avg(auc), avg(ks) "
                f"FROM ({template('ranking', rows=f'({ranked})', double=dialect.type('DOUBLE'))})"
            )
            figures["auc"], figures["ks"] = (math.nan if mean is None else mean for mean in means)
        return {name: reported(figures[name]) for name in metrics}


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
