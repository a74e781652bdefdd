"""ConfusionMatrix: the counts of observed against predicted classes, and the statistics that follow from them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.errors import Error
from indb_trees.functions.common.arguments import INPUT_TABLE, NO_SEQUENCE
from indb_trees.functions.evaluate.class_counts import ClassCounter
from indb_trees.functions.evaluate.columns import OBSERVATION_COLUMN, PREDICTION_COLUMN
from indb_trees.functions.framework.call import GivenOutput
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import optional, output_role
from indb_trees.functions.framework.values import LABELS, RealNumber, Several

COUNT_TABLE = output_role("CountTable", "For each `observation`, a column for each class as predicted.")
STAT_TABLE = output_role(
    "StatTable", "Accuracy, its interval and test, kappa and McNemar's test, as `key` and `value`."
)
ACCURACY_TABLE = output_role(
    "AccuracyTable", "For each `measure`, from sensitivity to balanced accuracy, a column for each class."
)
OUTPUT_TABLE = output_role("OutputTable", "Aster's form: the three tables, named with `_1`, `_2` and `_3` after this.")
CLASSES = optional("Classes", LABELS, "The classes in the AccuracyTable; otherwise all.")
PREVALENCE = optional(
    "Prevalence", Several(RealNumber(0, 1)), "The share of each of Classes; otherwise the observed share."
)


class ConfusionMatrix(Job):
    counter: ClassCounter
    # Aster's form has other names for the tables' first columns.
    is_aster_form: bool

    def check(self) -> ColumnTypes:
        call = self.call
        self.counter = ClassCounter(self)
        self.is_aster_form = OUTPUT_TABLE in call
        if self.is_aster_form:
            self._name_three_tables()
        if not call.outputs:
            raise Error("ConfusionMatrix needs OUT TABLE CountTable, StatTable or AccuracyTable.", call.span)
        prevalence = call[PREVALENCE]
        if prevalence and len(prevalence) != len(call.items(CLASSES)):
            raise call.error(PREVALENCE, "Prevalence needs Classes, and one number for each of them.")
        return {"message": "VARCHAR"}

    def _name_three_tables(self) -> None:
        outputs = self.call.outputs
        table, span = outputs.pop(OUTPUT_TABLE.name)
        if outputs:
            raise Error("OutputTable names all three tables, so it excludes the others.", span)
        *schema, stem = table.parts
        for number, role in enumerate((COUNT_TABLE, STAT_TABLE, ACCURACY_TABLE), 1):
            # The stem's class tells whether it was written in quotes.
            name = type(stem)(f"{stem}_{number}")
            outputs[role.name] = GivenOutput(replace(table, parts=(*schema, name)), span)

    def run(self, progress: ProgressDisplay) -> None:
        classes, counts = self.counter.count()
        self._publish_counts(classes, counts)
        self.publish(STAT_TABLE, {"key": "VARCHAR", "value": "VARCHAR"}, list(_statistics(counts).items()))
        self._publish_accuracies(classes, counts)
        names = ", ".join(str(output.table) for output in self.call.outputs.values())
        self.publish(RESULT, self.columns, [("Success !",), (f"The result has been written to {names}",)])

    def _publish_counts(self, classes: list[str], counts: Floats) -> None:
        heading = "observation/predict" if self.is_aster_form else "observation"
        self.check_distinct([heading, *classes], self.call.span_of(OBSERVATION_COLUMN))
        rows = [[label, *map(int, row)] for label, row in zip(classes, counts, strict=True) if row.any()]
        self.publish(COUNT_TABLE, {heading: "VARCHAR"} | dict.fromkeys(classes, "BIGINT"), rows)

    def _publish_accuracies(self, classes: list[str], counts: Floats) -> None:
        call = self.call
        heading = "key" if self.is_aster_form else "measure"
        listed = call[CLASSES] or classes
        wanted = self.counter.spelt(listed, classes)
        if absent := [label for label in wanted if label not in classes]:
            raise call.error(CLASSES, f"No row has the class '{absent[0]}'.")
        self.check_distinct([heading, *wanted], call.span_of(CLASSES))
        figures = _accuracies(counts, [classes.index(label) for label in wanted], call[PREVALENCE])
        rows = [[name, *values.round(4).tolist()] for name, values in figures.items()]
        self.publish(ACCURACY_TABLE, {heading: "VARCHAR"} | dict.fromkeys(wanted, "DOUBLE"), rows)


def _statistics(counts: Floats) -> dict[str, str]:
    """Return the StatTable's keys and values."""
    from scipy import special

    rows = int(counts.sum())
    right = int(counts.trace())
    observed = counts.sum(axis=1)
    largest_share = observed.max() / rows
    by_chance = observed @ counts.sum(axis=0) / rows**2
    low = special.betaincinv(right, rows - right + 1, 0.025) if right else 0
    high = special.betaincinv(right + 1, rows - right, 0.975) if right < rows else 1
    return {
        "Accuracy": _shown(right / rows),
        "95% CI": f"({low:.4f}, {high:.4f})",
        "Null Error Rate": _shown(1 - largest_share),
        "P-Value [Acc > NIR]": _shown(special.betainc(right, rows - right + 1, largest_share) if right else 1),
        "Kappa": _shown((right / rows - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan),
        "Mcnemar Test P-Value": _shown(_symmetry_p_value(counts)),
    }


def _symmetry_p_value(counts: Floats) -> float:
    """Run Bowker's test of symmetry, which for two classes is McNemar's, with the correction for continuity."""
    from scipy import special

    upper_triangle = np.triu_indices(len(counts), 1)
    above, below = counts[upper_triangle], counts.T[upper_triangle]
    sums = above + below
    if not sums.any():
        return math.nan
    correction = 1 if len(counts) == 2 else 0
    gaps = (np.abs(above - below) - correction).clip(0)
    return float(special.chdtrc(np.count_nonzero(sums), (gaps**2 / sums.clip(1)).sum()))


def _shown(figure: float) -> str:
    return "NA" if math.isnan(figure) else f"{figure:.4f}"


def _accuracies(counts: Floats, classes: list[int], prevalence: list[float] | None) -> dict[str, Floats]:
    """Return the AccuracyTable's measures, of each of `classes` against the rest."""
    rows = counts.sum()
    right = np.diag(counts)[classes]
    observed = counts.sum(axis=1)[classes]
    predicted = counts.sum(axis=0)[classes]
    rejected = rows - observed - predicted + right
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity = right / observed
        specificity = rejected / (rows - observed)
        share = observed / rows if prevalence is None else np.array(prevalence)
        true_positives = _part_of(share, sensitivity)
        false_negatives = _part_of(share, 1 - sensitivity)
        true_negatives = _part_of(1 - share, specificity)
        false_positives = _part_of(1 - share, 1 - specificity)
        return {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": true_positives / (true_positives + false_positives),
            "Neg Pred Value": true_negatives / (true_negatives + false_negatives),
            "Prevalence": share,
            "Detection Rate": right / rows,
            "Detection Prevalence": predicted / rows,
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }


def _part_of(share: Floats, rate: Floats) -> Floats:
    """Multiply, but let a share of 0 give 0 even if its rate is undefined."""
    return np.where(share > 0, rate * share, 0)


CONFUSION_MATRIX = Function(
    "ConfusionMatrix",
    "Counts rows by observed and predicted class, and returns two messages. Figures have four decimals.",
    inputs=(INPUT_TABLE,),
    outputs=(COUNT_TABLE, STAT_TABLE, ACCURACY_TABLE, OUTPUT_TABLE),
    arguments=(OBSERVATION_COLUMN, PREDICTION_COLUMN, CLASSES, PREVALENCE, DROP_OUTPUT_TABLE, NO_SEQUENCE),
    runner=ConfusionMatrix,
)
