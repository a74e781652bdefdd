"""TD_RegressionEvaluator: metrics of predicted numbers against observed ones."""

from __future__ import annotations

import math
from typing import NamedTuple

from indb_trees.errors import Error
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.evaluate.columns import OBSERVATION_COLUMN, PREDICTION_COLUMN, numbers_in
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import Argument, optional
from indb_trees.functions.framework.values import Choice, Several, WholeNumber
from indb_trees.metrics.figures import Figures, value_figures

NUM_OF_INDEPENDENT_VARIABLES = optional("NumOfIndependentVariables", WholeNumber(0), "For AR2.")
DEGREES_OF_FREEDOM = optional("DegreesOfFreedom", Several(WholeNumber(1)), "For FSTAT: the model's and the residuals'.")


class _TeradataMetric(NamedTuple):
    # The figure of ours that it is, or is worked out from.
    figure: str
    long_names: str
    needs: Argument[object] | None = None


_METRICS = {
    "MAE": _TeradataMetric("mae", "Mean Absolute Error"),
    "MSE": _TeradataMetric("mse", "Mean Squared Error"),
    "MSLE": _TeradataMetric("strict_msle", "Mean Squared Log Error, Mean Squared Logarithmic Error"),
    "MAPE": _TeradataMetric("mape", "Mean Absolute Percentage Error"),
    "MPE": _TeradataMetric("mpe", "Mean Percentage Error"),
    "RMSE": _TeradataMetric("rmse", "Root Mean Squared Error"),
    "RMSLE": _TeradataMetric("rmsle", "Root Mean Squared Log Error, Root Mean Squared Logarithmic Error"),
    "ME": _TeradataMetric("max_error", "Max Error, Maximum Error"),
    "R2": _TeradataMetric("r2", "R Squared, R-Squared"),
    "EV": _TeradataMetric("ev", "Explained Variance, Explained Variation"),
    "AR2": _TeradataMetric("r2", "Adjusted R Squared, Adjusted R-Squared, Adjusted R2", NUM_OF_INDEPENDENT_VARIABLES),
    "MPD": _TeradataMetric("poisson_deviance", "Mean Poisson Deviance"),
    "MGD": _TeradataMetric("gamma_deviance", "Mean Gamma Deviance"),
    "FSTAT": _TeradataMetric("r2", "F-statistic, F-statistics, F Test, F-Test", DEGREES_OF_FREEDOM),
}
_LONG_NAMES = {
    spelling: name
    for name, metric in _METRICS.items()
    for long_name in metric.long_names.split(", ")
    for spelling in (long_name, long_name.replace("Squared ", "Square "))
}
METRICS = optional(
    "Metrics",
    Several(Choice(*_METRICS, synonyms=_LONG_NAMES)),
    "Otherwise all that the call allows. Long names work too.",
)

_F_TEST_COLUMNS = {"F_score": "DOUBLE", "F_Criticalvalue": "DOUBLE", "P_value": "DOUBLE", "F_conclusion": "VARCHAR"}
_SIGNIFICANCE = 0.05


class RegressionEvaluation(Job):
    # Teradata's names of the wanted metrics.
    metrics: list[str]
    # The select items of the observed `y` and the predicted `p`.
    items: str

    def check(self) -> ColumnTypes:
        call = self.call
        wanted = call[METRICS] or self._allowed_metrics()
        self.metrics = list(dict.fromkeys(wanted))
        columns: dict[str, str] = {}
        for name in self.metrics:
            if needed := _METRICS[name].needs:
                call.require(needed, reason=f"for {name}")
            columns |= _F_TEST_COLUMNS if name == "FSTAT" else {name: "DOUBLE"}
        if DEGREES_OF_FREEDOM in call and len(call.items(DEGREES_OF_FREEDOM)) != 2:
            raise call.error(DEGREES_OF_FREEDOM, "DegreesOfFreedom takes two numbers: the model's and the residuals'.")
        self.items = f"{numbers_in(self, OBSERVATION_COLUMN)} AS y, {numbers_in(self, PREDICTION_COLUMN)} AS p"
        return columns

    def _allowed_metrics(self) -> list[str]:
        always = [name for name, metric in _METRICS.items() if not metric.needs]
        enabled = [name for name, metric in _METRICS.items() if metric.needs and metric.needs in self.call]
        return always + enabled

    def run(self, progress: ProgressDisplay) -> None:
        call, table = self.call, self.tables[INPUT_TABLE]
        figures = self._measure()
        count = figures["rows"]
        if not count:
            raise Error(f"{table.shown} has no row with both an observation and a prediction.", table.span)
        row: dict[str, object] = {name: figures[_METRICS[name].figure] for name in self.metrics}
        if "AR2" in self.metrics:
            free = count - call.get(NUM_OF_INDEPENDENT_VARIABLES, 0) - 1
            row["AR2"] = 1 - (1 - figures["r2"]) * (count - 1) / free if free > 0 else math.nan
        if "FSTAT" in self.metrics and (degrees := call[DEGREES_OF_FREEDOM]):
            row |= _f_test(figures["r2"], *degrees)
        self.publish(RESULT, self.columns, [[row[name] for name in self.columns]])

    def _measure(self) -> Figures:
        db, table = self.db, self.tables[INPUT_TABLE]
        wanted = dict.fromkeys(_METRICS[name].figure for name in self.metrics)
        with db.transaction(is_reading=True):
            in_place = db.scratch.in_place(table.sql)
            values = f"SELECT {self.items}, {self.dialect.number(1)} AS w FROM {in_place or table.sql}"
            rows = f"(SELECT * FROM ({values}) AS q WHERE y IS NOT NULL AND p IS NOT NULL) AS q"
            # The rows are read more than once, so they are stored unless they are a table already.
            if not in_place:
                rows = db.scratch.create("values", f"SELECT * FROM {rows}")
            return value_figures(db, rows, ["rows", *wanted])


def _f_test(explained: float, model: int, residuals: int) -> dict[str, object]:
    """Return the columns of FSTAT, from R2 and the two degrees of freedom."""
    from scipy import special

    score = math.inf if explained == 1 else explained / model / ((1 - explained) / residuals)
    critical = float(special.fdtri(model, residuals, 1 - _SIGNIFICANCE))
    p_value = float(special.fdtrc(model, residuals, max(score, 0)))
    conclusion = "Reject null hypothesis" if score > critical else "Fail to reject null hypothesis"
    return dict(zip(_F_TEST_COLUMNS, [score, critical, p_value, conclusion], strict=True))


TD_REGRESSION_EVALUATOR = Function(
    "TD_RegressionEvaluator",
    "One row, with a column for each metric; NULL where some row leaves it undefined. MAPE and MPE are "
    "percentages, and ME is the maximum error. FSTAT gives `F_score`, `F_Criticalvalue` at 0.05, `P_value` and "
    "`F_conclusion`.",
    inputs=(INPUT_TABLE,),
    arguments=(OBSERVATION_COLUMN, PREDICTION_COLUMN, METRICS, NUM_OF_INDEPENDENT_VARIABLES, DEGREES_OF_FREEDOM),
    runner=RegressionEvaluation,
)
