"""TD_ClassificationEvaluator: precision, recall and F1 of each class, and their means."""

from __future__ import annotations

from collections import Counter

from indb_trees.arrays import Floats
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.evaluate.class_counts import ClassCounter
from indb_trees.functions.evaluate.columns import OBSERVATION_COLUMN, PREDICTION_COLUMN
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import optional, output_role
from indb_trees.functions.framework.values import LABELS, WholeNumber
from indb_trees.metrics.figures import precision_recall_f1

OUTPUT_TABLE = output_role(
    "OutputTable", "Accuracy and the micro, macro and weighted means: `SeqNum`, `Metric`, `MetricValue`."
)
LISTED_LABELS = optional("Labels", LABELS, "The classes, in order.")
NUM_LABELS = optional("NumLabels", WholeNumber(1, 1000), "Without Labels: how many classes there are at most.")

_FIGURES = ("Precision", "Recall", "F1")


class ClassificationEvaluation(Job):
    counter: ClassCounter
    # How many classes the result has columns for.
    width: int

    def check(self) -> ColumnTypes:
        call = self.call
        self.counter = ClassCounter(self)
        if LISTED_LABELS not in call:
            call.require(NUM_LABELS, reason="or Labels")
        self.width = len(call.items(LISTED_LABELS)) or call.get(NUM_LABELS, 0)
        if call[NUM_LABELS] not in (None, self.width):
            raise call.error(NUM_LABELS, f"NumLabels is {call[NUM_LABELS]}, but there are {self.width} Labels.")
        return {
            "SeqNum": "INTEGER",
            "Prediction": "VARCHAR",
            "Mapping": "VARCHAR",
            **{f"CLASS_{k + 1}": "BIGINT" for k in range(self.width)},
            **dict.fromkeys(_FIGURES, "DOUBLE"),
            "Support": "BIGINT",
        }

    def run(self, progress: ProgressDisplay) -> None:
        labels = self.call[LISTED_LABELS] or []
        classes, counts = self.counter.count(labels)
        self._check_classes(classes, self.counter.spelt(labels, classes))
        figures = precision_recall_f1(counts)
        support = counts.sum(axis=1)
        unused = [0] * (self.width - len(classes))
        rows = [
            [k, label, f"CLASS_{k + 1}", *map(int, counts[:, k]), *unused, *figures[:, k].tolist(), int(support[k])]
            for k, label in enumerate(classes)
        ]
        self.publish(RESULT, self.columns, rows)
        rows = [[number, name, value] for number, (name, value) in enumerate(_means(counts, figures).items(), 1)]
        self.publish(OUTPUT_TABLE, {"SeqNum": "INTEGER", "Metric": "VARCHAR", "MetricValue": "DOUBLE"}, rows)

    def _check_classes(self, classes: list[str], listed: list[str]) -> None:
        call = self.call
        if repeated := [label for label, times in Counter(listed).items() if times > 1]:
            raise call.error(LISTED_LABELS, f"Labels lists the class '{repeated[0]}' twice.")
        if len(classes) <= self.width:
            return
        if listed:
            raise call.error(LISTED_LABELS, f"The rows have the class '{classes[-1]}', which Labels does not list.")
        raise call.error(NUM_LABELS, f"NumLabels is {self.width}, but the rows have {len(classes)} classes.")


def _means(counts: Floats, figures: Floats) -> dict[str, float]:
    """Return the accuracy, and three kinds of mean over the classes of each row of `figures`."""
    accuracy = counts.trace() / counts.sum()
    support = counts.sum(axis=1)
    kinds = {"Micro": [accuracy] * 3, "Macro": figures.mean(axis=1), "Weighted": figures @ support / support.sum()}
    means = {"Accuracy": float(accuracy)}
    for kind, values in kinds.items():
        for name, value in zip(_FIGURES, values, strict=True):
            means[f"{kind}-{name}"] = float(value)
    return means


TD_CLASSIFICATION_EVALUATOR = Function(
    "TD_ClassificationEvaluator",
    "For each predicted class: `SeqNum`, `Prediction`, `Mapping`, the observed counts `CLASS_1` and on, "
    "`Precision`, `Recall`, `F1` and `Support`.",
    inputs=(INPUT_TABLE,),
    outputs=(OUTPUT_TABLE,),
    arguments=(OBSERVATION_COLUMN, PREDICTION_COLUMN, LISTED_LABELS, NUM_LABELS, DROP_OUTPUT_TABLE),
    runner=ClassificationEvaluation,
)
