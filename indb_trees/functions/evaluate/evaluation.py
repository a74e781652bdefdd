"""The evaluators of predicted numbers: TD_RegressionEvaluator and TD_ROC."""

from __future__ import annotations

import math

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.templates import template
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.evaluate.observed import checked_number, distinct_labels, groupable, label_of
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.learn.settings import Progress
from indb_trees.metrics.figures import value_figures
from indb_trees.model.inputs import identity
from indb_trees.model.labels import Classes

# Teradata's name for each metric, and ours.
_METRICS = {
    "MAE": "mae",
    "MSE": "mse",
    "MSLE": "strict_msle",
    "MAPE": "mape",
    "MPE": "mpe",
    "RMSE": "rmse",
    "RMSLE": "rmsle",
    "ME": "max_error",
    "R2": "r2",
    "EV": "ev",
    "MPD": "poisson_deviance",
    "MGD": "gamma_deviance",
}
_F_TEST = {"F_score": "DOUBLE", "F_Criticalvalue": "DOUBLE", "P_value": "DOUBLE", "F_conclusion": "VARCHAR"}
_NEEDS = {"AR2": "NumOfIndependentVariables", "FSTAT": "DegreesOfFreedom"}
_SIGNIFICANCE = 0.05


class _Evaluation(Job):
    def column(self, argument: str) -> Column:
        return self.table("InputTable").one(self.call.given[argument])

    def number(self, argument: str) -> str:
        column = self.column(argument)
        if column.family not in (Family.NUMBER, Family.TEXT, Family.BOOLEAN):
            raise self.call.error(argument, f"{column.name} is {column.type}, but must hold numbers.")
        return checked_number(self.dialect, self.dialect.name(column.name), column)


class RegressionEvaluation(_Evaluation):
    def check(self) -> None:
        call = self.call
        usual = [*_METRICS, *(metric for metric, argument in _NEEDS.items() if argument in call)]
        self.metrics = list(dict.fromkeys(metric.upper() for metric in call["Metrics"] or usual))
        for metric in set(self.metrics) & set(_NEEDS):
            call.require(_NEEDS[metric], reason=f"for {metric}")
        if len(call["DegreesOfFreedom"] or (1, 1)) != 2:
            raise call.error("DegreesOfFreedom", "DegreesOfFreedom takes two numbers: the model's and the residuals'.")
        self.values = f"{self.number('ObservationColumn')} AS y, {self.number('PredictionColumn')} AS p"
        self.columns = {
            name: kind for m in self.metrics for name, kind in (_F_TEST if m == "FSTAT" else {m: "DOUBLE"}).items()
        }

    def run(self, progress: Progress) -> None:
        db, call, table = self.db, self.call, self.table("InputTable")
        plain = list(dict.fromkeys("R2" if metric in _NEEDS else metric for metric in self.metrics))
        # The rows are read more than once, so they are stored unless they are a table already.
        with db.transaction(is_reading=True):
            stored = db.scratch.in_place(table.sql)
            values = f"SELECT {self.values}, {self.dialect.number(1)} AS w FROM {stored or table.sql}"
            rows = f"(SELECT * FROM ({values}) WHERE y IS NOT NULL AND p IS NOT NULL)"
            rows = rows if stored else db.scratch.create("values", f"SELECT * FROM {rows}")
            found = value_figures(db, rows, ["rows", *(_METRICS[name] for name in plain)])
        if not (count := found["rows"]):
            raise Error(f"{table.shown} has no row with both an observation and a prediction.", table.span)
        figures = {name: found[_METRICS[name]] for name in plain}
        if "AR2" in self.metrics:
            free = count - call["NumOfIndependentVariables"] - 1
            figures["AR2"] = 1 - (1 - figures["R2"]) * (count - 1) / free if free > 0 else math.nan
        tested = _f_test(figures["R2"], *call["DegreesOfFreedom"]) if "FSTAT" in self.metrics else {}
        self.publish(RESULT, self.columns, [[(figures | tested)[name] for name in self.columns]])


def _f_test(explained: float, model: int, residuals: int) -> dict[str, object]:
    from scipy import special

    score = math.inf if explained == 1 else explained / model / ((1 - explained) / residuals)
    critical = float(special.fdtri(model, residuals, 1 - _SIGNIFICANCE))
    conclusion = "Reject null hypothesis" if score > critical else "Fail to reject null hypothesis"
    return dict(
        zip(_F_TEST, [score, critical, float(special.fdtrc(model, residuals, max(score, 0))), conclusion], strict=True)
    )


class Roc(_Evaluation):
    def check(self) -> None:
        call, self.observed = self.call, self.column("ObservationColumn")
        self.id = self.column("ModelIDColumn") if "ModelIDColumn" in call else None
        self.areas = {name.upper(): sql for name, sql in (("AUC", "auc"), ("Gini", "2 * auc - 1")) if call[name]}
        shown = self.areas or ("threshold_value", "tpr", "fpr")
        self.columns = ({self.id.name: self.id.type} if self.id else {}) | dict.fromkeys(shown, "DOUBLE")
        self.score = self.number("ProbabilityColumn")

    def run(self, progress: Progress) -> None:
        db, dialect, call, table = self.db, self.dialect, self.call, self.table("InputTable")
        id = dialect.name(self.id.name) if self.id else "0"
        model = identity(dialect, id, self.id) if self.id else id
        items = f"{model} AS model, {self.score} AS score, {groupable(dialect, self.observed)} AS observed"
        stored = db.scratch.create(
            "scores",
            f"SELECT * FROM (SELECT {items} FROM {table.sql}) "
            "WHERE score IS NOT NULL AND model IS NOT NULL AND observed IS NOT NULL",
        )
        rows = self._with_positives(stored)
        low, high = db.row(f"SELECT min(score), max(score) FROM {stored}")
        if low < 0 or high > 1:
            raise call.error(
                "ProbabilityColumn", f"Probabilities lie from 0 to 1, but one is {low if low < 0 else high:g}."
            )
        shown, last = f"model AS {id}, " * bool(self.id), call["NumThresholds"] - 1
        if "OutputTable" in self.destinations or not self.areas:
            curve = template(
                __file__,
                "roc_curve",
                rows=rows,
                nearest=dialect.rounded(f"score * {last}"),
                last=dialect.number(max(last, 1)),
                steps=dialect.range(0, last + 1),
                one=dialect.number(1),
            )
            query = f"SELECT {shown}threshold_value, tpr, fpr FROM ({curve}) ORDER BY model ASC, threshold_value ASC"
            self.contents["OutputTable"] = self.contents[RESULT] = f"SELECT * FROM {db.scratch.create('curve', query)}"
        if self.areas:
            ranking = template(
                __file__,
                "roc_area",
                rows=rows,
                partition="PARTITION BY model" * bool(self.id),
                double=dialect.type("DOUBLE"),
            )
            items = ", ".join(f"{sql} AS {self.quoted(name)}" for name, sql in self.areas.items())
            areas = db.scratch.create("areas", f"SELECT {shown}{items} FROM ({ranking}) ORDER BY model ASC")
            self.contents[RESULT] = f"SELECT * FROM {areas}"

    def _with_positives(self, stored: str) -> str:
        """A FROM item of the rows that have a class, with 1 as `positive` if it is the PositiveLabel, and else 0."""
        db, dialect, wanted = self.db, self.dialect, self.call["PositiveLabel"]
        label, values = (
            label_of(dialect, "observed", self.observed),
            db.scratch.create("values", f"SELECT DISTINCT observed FROM {stored}"),
        )
        with pointing_at(self.call.given["ObservationColumn"].span):
            labels = distinct_labels(db, values, label, self.observed)
        if (k := Classes(labels, self.observed.family is Family.BOOLEAN).find(wanted)) is None:
            raise self.call.error("PositiveLabel", f"No row with a probability has the PositiveLabel '{wanted}'.")
        positive = f"({label} = {dialect.text(labels[k])})::INTEGER AS positive"
        classes = db.scratch.create("classes", f"SELECT observed, {positive} FROM {values} WHERE {label} IS NOT NULL")
        return f"(SELECT model, score, positive FROM {stored} JOIN {classes} USING (observed))"
