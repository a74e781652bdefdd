"""What the report says of a model's accuracy on a table. Rows count by the weights that training counted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column
from indb_trees.functions.common.observed import observed_rows, trained_weight
from indb_trees.functions.framework.relation import Relation
from indb_trees.learn.trainers.default_metric import default_metric_of, usual_metrics
from indb_trees.metrics.figures import model_figures
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import dense_rows, rows_from
from indb_trees.syntax.nodes import Value

_ROC_POINTS = 500
_CALIBRATION_POINTS = 10
_RESIDUAL_POINTS = 20


@dataclass(frozen=True)
class Accuracy:
    """A model's accuracy on some rows. It reads their scratch `table` of predictions, and lasts as long as that."""

    db: Database
    model: Model
    table: str
    weight: Column | None
    # Labels that the model lacks. Their rows are left out.
    unknown: list[str]

    @classmethod
    def of(cls, db: Database, model: Model, data: Relation) -> Accuracy:
        """Score the rows of `data`, which must have the response."""
        header = model.header
        response = data.column(Value(header.response, data.span))
        weight = trained_weight(header, data)
        inputs = [data.column(Value(item.name, data.span)) for item in model.used_inputs]
        values = dense_rows(db.dialect, model, data.sql, [response, weight] if weight else [response], inputs)
        observed = observed_rows(db, model, values, response, weight)
        rows = rows_from(observed.rows, ["y", f"w * {observed.class_factor}"], [f"x{j}" for j in range(len(inputs))])
        return cls(db, model, scored(db, model, rows), weight, observed.unknown)

    def facts(self) -> dict[str, str]:
        """Return the figures as texts, and what they count."""
        header = self.model.header
        metrics = usual_metrics(header) if header.labels else ["rmse", "mae", "r2", default_metric_of(header)]
        figures = model_figures(self.db, header, self.table, metrics)
        facts = {
            name.upper().replace("_", " "): "undefined" if math.isnan(figure) else f"{figure:.5g}"
            for name, figure in figures.items()
        }
        weights = [self.weight.name] if self.weight else []
        if header.class_weights is not None:
            weights.append(f"ClassWeights({', '.join(header.class_weights)})")
        if weights or header.weight_column is not None:
            facts["Weighted by"] = " and ".join(weights) or f"nothing: there is no {header.weight_column}"
        if self.unknown:
            facts["Left out, as the model lacks the class"] = ", ".join(self.unknown)
        return facts

    def confusion(self) -> pd.DataFrame:
        """Return the rows' weight by observed and predicted class."""
        labels = self.model.header.labels
        found = self.db.rows(f"SELECT y, guess, sum(w) FROM {self.table} GROUP BY y, guess")
        matrix = pd.DataFrame(found).pivot_table(values=2, index=0, columns=1, aggfunc="sum", fill_value=0)
        matrix = matrix.rename(index=labels.__getitem__, columns=labels.__getitem__)
        return matrix.rename_axis(index="observed", columns="predicted")

    def area(self, event: int) -> float:
        """Return the area under a class's ROC curve; NaN if all rows have the class, or none."""
        return model_figures(self.db, self.model.header, self.table, ["auc"], event)["auc"]

    def roc(self, event: int) -> pd.DataFrame:
        """Return the false and the true positive rate, from the highest threshold down."""
        sums = f"sum(w * (y <> {event})::INTEGER), sum(w * (y = {event})::INTEGER)"
        parts = self._parts(f"p{event}", _ROC_POINTS)
        steps = pd.DataFrame([(0, 0), *self.db.rows(f"SELECT {sums} FROM {parts} GROUP BY part ORDER BY part DESC")])
        return steps.cumsum() / steps.sum()

    def calibration(self, event: int) -> pd.DataFrame:
        """Return the mean probability and the observed share, for each tenth of the rows."""
        means = f"sum(w * p{event}) / sum(w), sum(w * (y = {event})::INTEGER) / sum(w)"
        parts = self._parts(f"p{event}", _CALIBRATION_POINTS)
        return pd.DataFrame(self.db.rows(f"SELECT {means} FROM {parts} GROUP BY part ORDER BY part ASC"))

    def residuals(self) -> pd.DataFrame:
        """Return the mean `prediction`, and the `low`, `middle` and `high` residual, of each twentieth of the rows."""
        share = "sum(w) OVER (PARTITION BY part ORDER BY y - p ASC) / sum(w) OVER (PARTITION BY part) AS share"
        quantiles = ", ".join(f"min(y - p) FILTER (WHERE share >= {least})" for least in (0.1, 0.5, 0.9))
        rows = f"(SELECT y, p, w, part, {share} FROM {self._parts('p', _RESIDUAL_POINTS)}) AS q"
        found = self.db.rows(f"SELECT sum(w * p) / sum(w), {quantiles} FROM {rows} GROUP BY part ORDER BY part ASC")
        return pd.DataFrame(found, columns=["prediction", "low", "middle", "high"])

    def _parts(self, value: str, count: int) -> str:
        """Write a FROM item that adds `part`: runs of about equal weight by `value`. Equal values share one."""
        share = f"sum(w) OVER (ORDER BY {value} ASC) / sum(w) OVER ()"
        # Just short of it, so that rounding cannot push a run's last row into the next.
        return f"(SELECT *, floor({share} * {self.db.dialect.number(count - 1e-9)}) AS part FROM {self.table}) AS q"
