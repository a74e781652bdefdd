"""What the report says of a model's accuracy on a table. Rows count by the weights that training counted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column
from indb_trees.functions.common.observed import observed_rows, trained_weight
from indb_trees.functions.framework.relation import Relation
from indb_trees.metrics.figures import model_figures, own_metric_of, usual_metrics
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import Rows, dense_rows
from indb_trees.syntax.nodes import Value

_ROC_POINTS, _CALIBRATION_POINTS, _RESIDUAL_POINTS = 500, 10, 20


@dataclass(frozen=True)
class Accuracy:
    """It reads the scratch `table` of predictions, so it lasts as long as that does."""

    db: Database
    model: Model
    table: str
    weight: Column | None
    # Labels that the model lacks. Their rows are left out.
    unknown: list[str]

    @classmethod
    def of(cls, db: Database, model: Model, data: Relation) -> Accuracy:
        header = model.header
        response = data.column(Value(header.response, data.span))
        weight = trained_weight(header, data)
        inputs = [data.column(Value(item.name, data.span)) for item in model.used_inputs]
        values = dense_rows(db.dialect, model, data.sql, [response, weight] if weight else [response], inputs)
        observed = observed_rows(db, model, values, response, weight)
        items = ["y AS c0", f"w * {observed.class_factor} AS c1", *(f"x{slot}" for slot in range(len(inputs)))]
        rows = Rows(f"SELECT {', '.join(items)} FROM {observed.rows}", 2)
        return cls(db, model, scored(db, model, rows), weight, observed.unknown)

    def facts(self) -> dict[str, str]:
        """The figures, and what they count."""
        header = self.model.header
        metrics = usual_metrics(header) if header.labels else ["rmse", "mae", "r2", own_metric_of(header)]
        figures = model_figures(self.db, header, self.table, metrics)
        facts = {
            name.upper().replace("_", " "): "undefined" if math.isnan(figure) else f"{figure:.5g}"
            for name, figure in figures.items()
        }
        weights = [self.weight.name] if self.weight else []
        if "ClassWeights" in header.arguments:
            weights.append(f"ClassWeights({', '.join(header.arguments['ClassWeights'])})")
        if weights or "WeightColumn" in header.arguments:
            facts["Weighted by"] = " and ".join(weights) or f"nothing: there is no {header.arguments['WeightColumn']}"
        if self.unknown:
            facts["Left out, as the model lacks the class"] = ", ".join(self.unknown)
        return facts

    def confusion(self) -> pd.DataFrame:
        """The rows' weight by observed and predicted class."""
        labels = self.model.header.labels
        found = self.db.rows(f"SELECT y, guess, sum(w) FROM {self.table} GROUP BY y, guess")
        matrix = pd.DataFrame(found).pivot_table(values=2, index=0, columns=1, aggfunc="sum", fill_value=0)
        matrix = matrix.rename(index=labels.__getitem__, columns=labels.__getitem__)
        return matrix.rename_axis(index="observed", columns="predicted")

    def area(self, event: int) -> float:
        """The area under a class's ROC curve; NaN if all rows have the class, or none."""
        return model_figures(self.db, self.model.header, self.table, ["auc"], event)["auc"]

    def roc(self, event: int) -> pd.DataFrame:
        """The false and the true positive rate, from the highest threshold down."""
        sums = f"sum(w * (y <> {event})::INTEGER), sum(w * (y = {event})::INTEGER)"
        parts = self._parts(f"p{event}", _ROC_POINTS)
        steps = pd.DataFrame([(0, 0), *self.db.rows(f"SELECT {sums} FROM {parts} GROUP BY part ORDER BY part DESC")])
        return steps.cumsum() / steps.sum()

    def calibration(self, event: int) -> pd.DataFrame:
        """The mean probability and the observed share, for each tenth of the rows."""
        means = f"sum(w * p{event}) / sum(w), sum(w * (y = {event})::INTEGER) / sum(w)"
        parts = self._parts(f"p{event}", _CALIBRATION_POINTS)
        return pd.DataFrame(self.db.rows(f"SELECT {means} FROM {parts} GROUP BY part ORDER BY part ASC"))

    def residuals(self) -> pd.DataFrame:
        """For each twentieth of the rows: the mean `prediction`, and the `low`, `middle` and `high` residual."""
        share = "sum(w) OVER (PARTITION BY part ORDER BY y - p ASC) / sum(w) OVER (PARTITION BY part) AS share"
        quantiles = ", ".join(f"min(y - p) FILTER (WHERE share >= {own})" for own in (0.1, 0.5, 0.9))
        rows = f"(SELECT y, p, w, part, {share} FROM {self._parts('p', _RESIDUAL_POINTS)})"
        found = self.db.rows(f"SELECT sum(w * p) / sum(w), {quantiles} FROM {rows} GROUP BY part ORDER BY part ASC")
        return pd.DataFrame(found, columns=["prediction", "low", "middle", "high"])

    def _parts(self, value: str, count: int) -> str:
        """A FROM item that adds `part`: runs of about equal weight in the order of `value`. Equal values share one."""
        share = f"sum(w) OVER (ORDER BY {value} ASC) / sum(w) OVER ()"
        # Just short of it, so that rounding cannot push a run's last row into the next.
        return f"(SELECT *, floor({share} * {self.db.dialect.number(count - 1e-9)}) AS part FROM {self.table})"
