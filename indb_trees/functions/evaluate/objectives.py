"""Why an objective cannot be measured on some rows."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.database import Database
from indb_trees.metrics.figures import EVENT_METRICS

# The one cause that the responses alone do not show.
UNDEFINED_BY_PREDICTION = "it needs predictions above 0, and the model gives others"


def why_undefined(db: Database, metric: str, rows: str, labels: Sequence[str], event: int | None) -> str | None:
    """The cause, if the responses `y` of `rows` leave the metric undefined for any model."""
    if metric in EVENT_METRICS:
        present = {y for (y,) in db.rows(f"SELECT DISTINCT y FROM {rows}")}
        if event is None and len(labels) == 2:
            event = 1
        if event is not None and event not in present:
            return f"no row has the class '{labels[event]}'"
        if len(present) == 1 and metric != "f1":
            return f"every row has the class '{labels[min(present)]}'"
    if metric in ("msle", "poisson_deviance"):
        (least,) = db.row(f"SELECT min(y) FROM {rows}")
        if metric == "msle" and least <= -1:
            return f"a response is {least:g}, but must be above -1"
        if metric == "poisson_deviance" and least < 0:
            return f"a response is {least:g}, but must be at least 0"
    return None
