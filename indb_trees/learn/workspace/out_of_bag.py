"""A forest's error on the rows that each tree did not draw."""

from __future__ import annotations

import math

from indb_trees.learn.binned.table import Binned
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.sql_workspace import send_to_leaves
from indb_trees.metrics.figures import Figures, class_figures, value_figures
from indb_trees.metrics.rounding import reported


class OutOfBag:
    """Sums, for each row, the predictions of the trees that left it out."""

    def __init__(self, data: Binned) -> None:
        self.data = data
        self.outputs = [f"v{k}" for k in range(data.classes or 1)]
        # A scratch table of each row's `rid`, its count of `trees`, and the sums of the outputs.
        self.votes: str | None = None
        data.storage.number_rows("rid")

    def add(self, draws: str, batch: Batch, trees: Trees) -> None:
        """Add the votes of a batch of trees, which grew on these `Bootstrap.draws`."""
        db, dialect = self.data.db, self.data.dialect
        bins = ", ".join(self.data.layout.copied(batch.candidates))
        query = f"SELECT rid, {bins}, root::INTEGER AS node FROM {draws} WHERE times = 0"
        left_out = db.scratch.updatable("left_out", query)
        send_to_leaves(self.data, left_out, batch, trees)

        outputs = zip(self.outputs, batch.criterion.means(trees.stats), strict=True)
        values = ", ".join(f"{dialect.lookup(means.tolist(), 'DOUBLE', 'node')} AS {name}" for name, means in outputs)
        votes = f"SELECT rid, 1 AS trees, {values} FROM {left_out.rows}"
        earlier = self.votes
        if earlier:
            votes += f" UNION ALL SELECT * FROM {earlier}"
        sums = [dialect.cast(f"sum({name})", "DOUBLE") + f" AS {name}" for name in ["trees", *self.outputs]]
        self.votes = db.scratch.create("votes", f"SELECT rid, {', '.join(sums)} FROM ({votes}) AS q GROUP BY rid")
        left_out.drop()
        if earlier:
            db.scratch.drop(earlier)

    def figures(self) -> Figures:
        """Measure each row's mean vote. There are no figures if every tree drew every row."""
        found = self._class_figures() if self.data.classes else self._value_figures()
        return {f"Out-of-bag {name}": reported(figure) for name, figure in found.items() if not math.isnan(figure)}

    def _class_figures(self) -> Figures:
        dialect = self.data.dialect
        # Rounded, so that the order of a sum cannot break a tie.
        guess = dialect.greatest_of([dialect.rounded(f"{name} / trees * 1e12") for name in self.outputs])
        chances = ", ".join(f"{name} / trees AS p{k}" for k, name in enumerate(self.outputs))
        rows = self._rows(f"y, {guess} AS guess, {chances}")
        found = class_figures(self.data.db, rows, self.data.classes, ["misclassification", "brier"])
        return {"error rate": found["misclassification"], "Brier score": found["brier"]}

    def _value_figures(self) -> Figures:
        # The votes lie around the mean.
        rows = self._rows(f"y - {self.data.dialect.number(self.data.mean_response)} AS y, v0 / trees AS p")
        found = value_figures(self.data.db, rows, ["mse", "r2"])
        return {"mean squared residual": found["mse"], "percent of variance explained": 100 * found["r2"]}

    def _rows(self, items: str) -> str:
        return (
            f"(SELECT {self.data.weight.sql} AS w, {items} FROM {self.votes} JOIN {self.data.table} USING (rid)) AS q"
        )
