"""Checking that an Objective suits a response, and can be measured on some rows."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.database import Database
from indb_trees.functions.common.arguments import OBJECTIVE
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.spec import Signature
from indb_trees.metrics.names import CLASS_METRICS, EVENT_METRICS, LEAF_METRICS, RESPONSE_BOUNDS, VALUE_METRICS

# The one cause that the responses alone do not show.
UNDEFINED_BY_PREDICTION = "it needs predictions above 0, and the model gives others"


def check_objective(call: BoundCall[Signature], labels: Sequence[str]) -> None:
    """Refuse an Objective for classes if the response is a number, and the reverse."""
    objective = call.get(OBJECTIVE)
    suited: Sequence[str] = CLASS_METRICS if labels else VALUE_METRICS
    if objective is None or objective in suited:
        return
    if call.function.name == "DecisionTree":
        suited = [metric for metric in suited if metric in LEAF_METRICS]
    task = "classification" if labels else "regression"
    raise call.error(OBJECTIVE, f"The objective {objective} is not for {task}. Choose from: {', '.join(suited)}.")


def why_undefined(db: Database, metric: str, rows: str, labels: Sequence[str], event: int | None) -> str | None:
    """Return the cause, if the responses `y` of `rows` leave the metric undefined for any model."""
    if metric in EVENT_METRICS:
        present = {y for (y,) in db.rows(f"SELECT DISTINCT y FROM {rows}")}
        if event is None and len(labels) == 2:
            event = 1
        if event is not None and event not in present:
            return f"no row has the class '{labels[event]}'"
        if len(present) == 1 and metric != "f1":
            return f"every row has the class '{labels[min(present)]}'"
    if bound := RESPONSE_BOUNDS.get(metric):
        (least,) = db.row(f"SELECT min(y) FROM {rows}")
        if not bound.admits(least):
            return f"a response is {least:g}, but must be {bound}"
    return None
