"""ClassWeights: what each class's rows count for, in training and wherever a model is judged."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error
from indb_trees.functions.framework.values import RealNumber
from indb_trees.metrics.rounding import reported
from indb_trees.model.labels import class_number

_FACTOR = RealNumber(0, 1e12, excludes_low=True)


def class_weights(db: Database, items: Sequence[str], labels: Sequence[str], rows: str) -> list[float]:
    """Return each class's factor, from the argument's `items`. 'balanced' evens out the weights `w` of `rows`."""
    if [item.strip().lower() for item in items] == ["balanced"]:
        return _balancing_factors(db, len(labels), rows)
    factors: dict[int, float] = {}
    for item in items:
        label, _, weight = item.rpartition(":")
        try:
            factor = _FACTOR.parse(weight)
        except ValueError:
            raise Error(
                f"ClassWeights takes 'balanced', or items such as 'yes:10' with a weight above 0, not '{item}'."
            ) from None
        if factors.setdefault(class_number(labels, label), factor) != factor:
            raise Error(f"ClassWeights gives '{label}' two weights.")
    return [factors.get(k, 1) for k in range(len(labels))]


def _balancing_factors(db: Database, classes: int, rows: str) -> list[float]:
    totals: dict[int, float] = dict(db.rows(f"SELECT y, sum(w) FROM {rows} GROUP BY y ORDER BY y ASC"))
    is_whole = db.dialect.is_whole(db.dialect.cast("w", "DOUBLE"))
    (are_whole,) = db.row(f"SELECT bool_and({is_whole}) FROM {rows}")
    if not are_whole:
        # A sum of fractions depends on the rows' order. The odd factor keeps a round sum off a rounding's edge.
        totals = {y: reported(total * 1.0000123) for y, total in totals.items()}
    everything = float(sum(totals.values()))
    return [everything / (len(totals) * float(totals[k])) if k in totals else 1 for k in range(classes)]
