"""The evaluators of predicted classes: ConfusionMatrix and TD_ClassificationEvaluator."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from indb_trees.engines.base.dialect import Family
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.evaluate.observed import distinct_labels, groupable, label_of
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.learn.data.source import MAX_CLASSES
from indb_trees.learn.settings import Progress
from indb_trees.metrics.figures import Floats, precision_recall_f1
from indb_trees.model.labels import Classes, label_value

_TABLES = ("CountTable", "StatTable", "AccuracyTable")


class _ClassEvaluation(Job):
    def check(self) -> None:
        table = self.table("InputTable")
        self.compared = [table.one(self.call.given[name]) for name in ("ObservationColumn", "PredictionColumn")]
        self.has_booleans = any(column.family is Family.BOOLEAN for column in self.compared)

    def counts(self, listed: Sequence[str] = ()) -> tuple[list[str], Floats]:
        """The classes, those `listed` first, and the rows without a NULL by observed and predicted class."""
        db, dialect, table = self.db, self.dialect, self.table("InputTable")
        raw = ", ".join(f"{groupable(dialect, column)} AS c{i}" for i, column in enumerate(self.compared))
        labels = ", ".join(f"{label_of(dialect, f'c{i}', column)} AS l{i}" for i, column in enumerate(self.compared))
        # Stored first, or the planner would write every row's labels as text, to filter before it groups.
        counted = db.scratch.create("pairs", f"SELECT {raw}, count(*) AS n FROM {table.sql} GROUP BY 1, 2")
        pairs = f"(SELECT * FROM (SELECT {labels}, n FROM {counted}) WHERE l0 IS NOT NULL AND l1 IS NOT NULL)"
        with pointing_at(table.span):
            names = self._class_names([distinct_labels(db, pairs, f"l{i}", self.compared[i]) for i in (0, 1)])
        found = sorted({*names[0].values(), *names[1].values()})
        with suppress(ValueError):
            found = sorted(found, key=float)
        classes = list(dict.fromkeys([*self.spelt(listed, found), *found]))
        numbers, counts = {label: k for k, label in enumerate(classes)}, np.zeros((len(classes), len(classes)))
        for observed, predicted, count in db.rows(f"SELECT l0, l1, sum(n) FROM {pairs} GROUP BY l0, l1"):
            counts[numbers[names[0][observed]], numbers[names[1][predicted]]] += int(count)
        return classes, counts

    def _class_names(self, labels: list[list[str]]) -> list[dict[str, str]]:
        """For each of the two columns, the name of the class that each of its labels means."""
        both = " and ".join(column.name for column in self.compared)
        if not labels[0]:
            raise Error(f"{both} have no row with both values.")
        # A column of numbers, or else of booleans, spells each class in one way, so it gives the names.
        ranks = [{Family.NUMBER: 2, Family.BOOLEAN: 1}.get(column.family, 0) for column in self.compared]
        leader, is_typed = ranks.index(max(ranks)), max(ranks) > 0
        own, others, classes = labels[leader], labels[1 - leader], Classes(labels[leader], self.has_booleans)
        spellings, names = Counter(label_value(label) for label in others), {}
        for label in others:
            # Among texts, '1' and '01' are two classes if a column has both.
            k = classes.find(label) if is_typed or spellings[label_value(label)] == 1 else None
            names[label] = label if k is None else classes.labels[k]
            if k is None and is_typed:
                classes.add(label)
        if set(own).isdisjoint(names.values()) and self._are_spelt_apart(own, others):
            raise Error(
                f"{both} have no class in common: one holds '{labels[0][0]}' and the other '{labels[1][0]}'. "
                "Spell the classes alike."
            )
        if len({*own, *names.values()}) > MAX_CLASSES:
            raise Error(f"{both} have more than {MAX_CLASSES} classes, which is the limit.")
        unchanged = {label: label for label in own}
        return [unchanged, names] if leader == 0 else [names, unchanged]

    def _are_spelt_apart(self, own: list[str], others: list[str]) -> bool:
        """For columns that share no class: whether their spelling is to blame, and not the predictions."""
        first, second = self.compared
        if Family.NUMBER in (first.family, second.family) or self.has_booleans:
            return all(label_value(label, self.has_booleans) is None for label in others)
        if Family.TIME in (first.family, second.family):
            return first.type != second.type
        loosely = Classes([label.strip().lower() for label in own], has_booleans=True)
        return any(loosely.matches(label.strip().lower()) for label in others)

    def spelt(self, labels: Sequence[str], classes: Sequence[str]) -> list[str]:
        """The user's labels as the rows spell them. One that no row has stays as it is."""
        known = Classes(classes, self.has_booleans)
        return [label.rstrip(" ") if (k := known.find(label)) is None else classes[k] for label in labels]


class ConfusionMatrix(_ClassEvaluation):
    def check(self) -> None:
        super().check()
        call, self.columns = self.call, {"message": "VARCHAR"}
        self.first_columns = ("observation", "key", "measure")
        if stem := call.outputs.pop("OutputTable", None):
            (table, span), self.first_columns = stem, ("observation/predict", "key", "key")
            if call.outputs:
                raise Error("OutputTable names all three tables, so it excludes the others.", span)
            for number, role in enumerate(_TABLES, 1):
                call.outputs[role] = (
                    replace(table, parts=(*table.parts[:-1], type(table.parts[-1])(f"{table.parts[-1]}_{number}"))),
                    span,
                )
        if not call.outputs:
            raise Error("ConfusionMatrix needs OUT TABLE CountTable, StatTable or AccuracyTable.", call.span)
        if "Prevalence" in call and len(call["Prevalence"]) != len(call["Classes"] or ()):
            raise call.error("Prevalence", "Prevalence needs Classes, and one number for each of them.")

    def run(self, progress: Progress) -> None:
        (classes, counts), (observation, key, measure) = self.counts(), self.first_columns
        self.check_distinct([observation, *classes], "ObservationColumn")
        rows = [[label, *map(int, row)] for label, row in zip(classes, counts, strict=True) if row.any()]
        self.publish("CountTable", {observation: "VARCHAR"} | dict.fromkeys(classes, "BIGINT"), rows)
        self.publish("StatTable", {key: "VARCHAR", "value": "VARCHAR"}, list(_statistics(counts).items()))
        wanted = self.spelt(self.call["Classes"] or classes, classes)
        if absent := [label for label in wanted if label not in classes]:
            raise self.call.error("Classes", f"No row has the class '{absent[0]}'.")
        self.check_distinct([measure, *wanted], "Classes")
        figures = _accuracies(counts, [classes.index(label) for label in wanted], self.call["Prevalence"])
        rows = [[name, *values.round(4).tolist()] for name, values in figures.items()]
        self.publish("AccuracyTable", {measure: "VARCHAR"} | dict.fromkeys(wanted, "DOUBLE"), rows)
        names = ", ".join(str(table) for table, _ in self.call.outputs.values())
        self.publish(RESULT, self.columns, [("Success !",), (f"The result has been written to {names}",)])


def _statistics(counts: Floats) -> dict[str, str]:
    from scipy import special

    rows, right, observed = int(counts.sum()), int(counts.trace()), counts.sum(axis=1)
    largest, by_chance = observed.max() / rows, observed @ counts.sum(axis=0) / rows**2
    low = special.betaincinv(right, rows - right + 1, 0.025) if right else 0
    high = special.betaincinv(right + 1, rows - right, 0.975) if right < rows else 1
    # Bowker's test of symmetry, which for two classes is McNemar's, with the correction for continuity.
    above, below = (half[np.triu_indices(len(counts), 1)] for half in (counts, counts.T))
    gaps, sums = (np.abs(above - below) - (len(counts) == 2)).clip(0), above + below
    symmetry = special.chdtrc(np.count_nonzero(sums), (gaps**2 / sums.clip(1)).sum()) if sums.any() else math.nan

    def shown(figure: float) -> str:
        return "NA" if math.isnan(figure) else f"{figure:.4f}"

    return {
        "Accuracy": shown(right / rows),
        "95% CI": f"({low:.4f}, {high:.4f})",
        "Null Error Rate": shown(1 - largest),
        "P-Value [Acc > NIR]": shown(special.betainc(right, rows - right + 1, largest) if right else 1),
        "Kappa": shown((right / rows - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan),
        "Mcnemar Test P-Value": shown(symmetry),
    }


def _accuracies(counts: Floats, classes: list[int], prevalence: list[float] | None) -> dict[str, Floats]:
    """Of each class against the rest."""
    rows, right = counts.sum(), np.diag(counts)[classes]
    observed, predicted = counts.sum(axis=1)[classes], counts.sum(axis=0)[classes]
    rejected = rows - observed - predicted + right
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity, specificity = right / observed, rejected / (rows - observed)
        share = observed / rows if prevalence is None else np.array(prevalence)
        hits, misses, passes, alarms = (
            np.where(weight > 0, rate * weight, 0)
            for rate, weight in (
                (sensitivity, share),
                (1 - sensitivity, share),
                (specificity, 1 - share),
                (1 - specificity, 1 - share),
            )
        )
        return {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": hits / (hits + alarms),
            "Neg Pred Value": passes / (passes + misses),
            "Prevalence": share,
            "Detection Rate": right / rows,
            "Detection Prevalence": predicted / rows,
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }


class ClassificationEvaluation(_ClassEvaluation):
    def check(self) -> None:
        super().check()
        call = self.call
        if "Labels" not in call:
            call.require("NumLabels", reason="or Labels")
        self.width = len(call["Labels"]) if "Labels" in call else call["NumLabels"]
        if call["NumLabels"] not in (None, self.width):
            raise call.error("NumLabels", f"NumLabels is {call['NumLabels']}, but there are {self.width} Labels.")
        self.columns = {"SeqNum": "INTEGER", "Prediction": "VARCHAR", "Mapping": "VARCHAR"}
        self.columns |= {f"CLASS_{k + 1}": "BIGINT" for k in range(self.width)}
        self.columns |= dict.fromkeys(["Precision", "Recall", "F1"], "DOUBLE") | {"Support": "BIGINT"}

    def run(self, progress: Progress) -> None:
        classes, counts = self.counts(self.call["Labels"] or ())
        listed = self.spelt(self.call["Labels"] or (), classes)
        if repeated := [label for label, times in Counter(listed).items() if times > 1]:
            raise self.call.error("Labels", f"Labels lists the class '{repeated[0]}' twice.")
        if len(classes) > self.width and "Labels" in self.call:
            raise self.call.error("Labels", f"The rows have the class '{classes[-1]}', which Labels does not list.")
        if len(classes) > self.width:
            raise self.call.error("NumLabels", f"NumLabels is {self.width}, but the rows have {len(classes)} classes.")
        figures, support, spare = precision_recall_f1(counts), counts.sum(axis=1), [0] * (self.width - len(classes))
        rows = [
            [k, label, f"CLASS_{k + 1}", *map(int, counts[:, k]), *spare, *figures[:, k].tolist(), int(support[k])]
            for k, label in enumerate(classes)
        ]
        self.publish(RESULT, self.columns, rows)
        accuracy = counts.trace() / counts.sum()
        means = {"Micro": [accuracy] * 3, "Macro": figures.mean(axis=1), "Weighted": figures @ support / support.sum()}
        metrics = {"Accuracy": accuracy} | {
            f"{mean}-{name}": value
            for mean, values in means.items()
            for name, value in zip(("Precision", "Recall", "F1"), values, strict=True)
        }
        rows = [[number, name, float(value)] for number, (name, value) in enumerate(metrics.items(), 1)]
        self.publish("OutputTable", {"SeqNum": "INTEGER", "Metric": "VARCHAR", "MetricValue": "DOUBLE"}, rows)
