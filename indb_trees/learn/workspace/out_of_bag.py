"""A forest's error on the rows that each tree did not draw."""

from __future__ import annotations

import math

from indb_trees.learn.settings import reported
from indb_trees.learn.tree.arrays import Floats
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics.figures import Figures, class_figures, value_figures


class OutOfBag:
    def __init__(self, data: Binned) -> None:
        self.data = data
        self.outputs = [f"v{k}" for k in range(len(data.source.labels) or 1)]
        self.votes: str | None = None
        data.storage.number_rows("rid")

    def add(self, pairs: str, grower: Grower, means: Floats) -> None:
        """Add the votes of a batch of trees, on the `pairs` of a row `rid` and a tree `root`."""
        data, db = self.data, self.data.db
        rows = db.scratch.updatable(
            "left_out", f"SELECT rid, {', '.join(data.copied(grower.candidates))}, root::INTEGER AS node FROM {pairs}"
        )
        grower.replay(data, rows)
        values = ", ".join(
            f"{data.dialect.lookup(own.tolist(), 'DOUBLE', 'node')} AS {name}"
            for name, own in zip(self.outputs, means, strict=True)
        )
        earlier = [self.votes] if self.votes else []
        votes = " UNION ALL SELECT * FROM ".join([f"SELECT rid, 1 AS trees, {values} FROM {rows.rows}", *earlier])
        sums = ", ".join(
            f"{data.dialect.cast(f'sum({name})', 'DOUBLE')} AS {name}" for name in ["trees", *self.outputs]
        )
        self.votes = db.scratch.create("votes", f"SELECT rid, {sums} FROM ({votes}) GROUP BY rid")
        rows.drop()
        db.scratch.drop(*earlier)

    def figures(self) -> Figures:
        """Measure each row's mean vote. There are no figures if every tree drew every row."""
        found = self._class_figures() if self.data.source.labels else self._value_figures()
        return {f"Out-of-bag {name}": reported(figure) for name, figure in found.items() if not math.isnan(figure)}

    def _class_figures(self) -> Figures:
        dialect = self.data.dialect
        # Rounded, so that the order of a sum cannot break a tie.
        guess = dialect.greatest_of([dialect.rounded(f"{name} / trees * 1e12") for name in self.outputs])
        chances = ", ".join(f"{name} / trees AS p{k}" for k, name in enumerate(self.outputs))
        rows = self._rows(f"y, {guess} AS guess, {chances}")
        found = class_figures(self.data.db, rows, len(self.outputs), ["misclassification", "brier"])
        return {"error rate": found["misclassification"], "Brier score": found["brier"]}

    def _value_figures(self) -> Figures:
        # The votes lie around the mean.
        rows = self._rows(f"y - {self.data.dialect.number(self.data.mean_response)} AS y, v0 / trees AS p")
        found = value_figures(self.data.db, rows, ["mse", "r2"])
        return {"mean squared residual": found["mse"], "percent of variance explained": 100 * found["r2"]}

    def _rows(self, items: str) -> str:
        return f"(SELECT {self.data.weight} AS w, {items} FROM {self.votes} JOIN {self.data.table} USING (rid))"
