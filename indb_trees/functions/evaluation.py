"""The evaluators of predicted numbers: TD_RegressionEvaluator and TD_ROC."""

from __future__ import annotations

import math

from indb_trees.engines.dialect import Column, Family
from indb_trees.errors import Error
from indb_trees.functions.running import RESULT, Job
from indb_trees.learn.settings import Progress
from indb_trees.model.inputs import Kind, read, unreadable
from indb_trees.model.metrics import REGRESSION
from indb_trees.model.templates import template

_F_TEST = {"F_score": "DOUBLE", "F_Criticalvalue": "DOUBLE", "P_value": "DOUBLE", "F_conclusion": "VARCHAR"}
_NEEDS = {"AR2": "NumOfIndependentVariables", "FSTAT": "DegreesOfFreedom"}
_SIGNIFICANCE = 0.05


class _Evaluation(Job):
    def column(self, argument: str) -> Column:
        return self.table("InputTable").one(self.call.given[argument])

    def number(self, argument: str) -> str:
        """Teradata's scorers return text, so text that is a number will do."""
        dialect, column = self.dialect, self.column(argument)
        name = dialect.name(column.name)
        if column.family not in (Family.NUMBER, Family.TEXT, Family.BOOLEAN):
            raise self.call.error(argument, f"{column.name} is {column.type}, but must hold numbers.")
        value, wrong = read(dialect, name, column, Kind.NUMBER), unreadable(dialect, name, column, Kind.NUMBER)
        message = dialect.text(f"{column.name} holds '"), name, dialect.text("', which is not a number.")
        return dialect.checked(value, wrong, *message) if wrong else value


class RegressionEvaluation(_Evaluation):
    def check(self) -> None:
        call = self.call
        usual = [*REGRESSION, *(metric for metric, argument in _NEEDS.items() if argument in call)]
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
        call, table = self.call, self.table("InputTable")
        plain = list(dict.fromkeys("R2" if metric in _NEEDS else metric for metric in self.metrics))
        count, *values = self.engine.row(
            f"SELECT count(*), {', '.join(REGRESSION[metric] for metric in plain)} "
            f"FROM (SELECT {self.values}, {self.dialect.number(1)} AS w "
            f"FROM {table.sql}) WHERE y IS NOT NULL AND p IS NOT NULL"
        )
        if not count:
            raise Error(f"{table.shown} has no row with both an observation and a prediction.", table.span)
        figures = {name: math.nan if value is None else value for name, value in zip(plain, values, strict=True)}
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
        call, dialect, observed = self.call, self.dialect, self.column("ObservationColumn")
        self.id = self.column("ModelIDColumn") if "ModelIDColumn" in call else None
        self.areas = {name.upper(): sql for name, sql in (("AUC", "auc"), ("Gini", "2 * auc - 1")) if call[name]}
        shown = self.areas or ("threshold_value", "tpr", "fpr")
        self.columns = ({self.id.name: self.id.type} if self.id else {}) | dict.fromkeys(shown, "DOUBLE")
        name, label = dialect.name(observed.name), dialect.text(call["PositiveLabel"].rstrip(" "))
        if observed.family is Family.BOOLEAN:
            self.is_positive = f"{name} = {dialect.try_cast(label, 'BOOLEAN')}"
        elif observed.family is Family.NUMBER:
            self.is_positive = f"{dialect.as_number(name, Family.NUMBER)} = {dialect.try_cast(label, 'DOUBLE')}"
        else:
            self.is_positive = f"{dialect.as_text(name)} = {label}"
        self.score = self.number("ProbabilityColumn")

    def run(self, progress: Progress) -> None:
        engine, dialect, call, table = self.engine, self.dialect, self.call, self.table("InputTable")
        id = self.dialect.name(self.id.name) if self.id else "0"
        rows = engine.scratch(
            "scores",
            f"SELECT * FROM (SELECT {id} AS model, {self.score} AS score, "
            f"{dialect.cast(f'({self.is_positive})::INTEGER', 'TINYINT')} AS positive "
            f"FROM {table.sql}) WHERE score IS NOT NULL AND positive IS NOT NULL AND model IS NOT NULL",
        )
        low, high, any_positive = engine.row(f"SELECT min(score), max(score), max(positive) FROM {rows}")
        if not any_positive:
            raise call.error(
                "PositiveLabel", f"No row with a probability has the PositiveLabel '{call['PositiveLabel']}'."
            )
        if low < 0 or high > 1:
            raise call.error(
                "ProbabilityColumn", f"Probabilities lie from 0 to 1, but one is {low if low < 0 else high:g}."
            )
        shown, last = f"model AS {id}, " * bool(self.id), call["NumThresholds"] - 1
        if "OutputTable" in self.destinations or not self.areas:
            curve = template(
                "roc_curve",
                rows=rows,
                nearest=dialect.rounded(f"score * {last}"),
                last=dialect.number(max(last, 1)),
                steps=dialect.range(0, last + 1),
                one=dialect.number(1),
            )
            query = f"SELECT {shown}threshold_value, tpr, fpr FROM ({curve}) ORDER BY model ASC, threshold_value ASC"
            self.contents["OutputTable"] = self.contents[RESULT] = f"SELECT * FROM {engine.scratch('curve', query)}"
        if self.areas:
            ranking = template(
                "roc_area", rows=rows, partition="PARTITION BY model" * bool(self.id), double=dialect.type("DOUBLE")
            )
            items = ", ".join(f"{sql} AS {self.quoted(name)}" for name, sql in self.areas.items())
            areas = engine.scratch("areas", f"SELECT {shown}{items} FROM ({ranking}) ORDER BY model ASC")
            self.contents[RESULT] = f"SELECT * FROM {areas}"
