"""TD_ROC: the ROC curve of some probabilities, and the area under it."""

from __future__ import annotations

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.templates import template
from indb_trees.errors import pointing_at
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.common.observed import distinct_labels, groupable, label_of
from indb_trees.functions.evaluate.columns import OBSERVATION_COLUMN, numbers_in
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import argument, flag, optional, output_role, required
from indb_trees.functions.framework.values import COLUMN, LABEL, WholeNumber
from indb_trees.model.inputs import identity
from indb_trees.model.labels import Classes

OUTPUT_TABLE = output_role("OutputTable ROCTable", "The curve: `threshold_value`, `tpr` and `fpr`.")
PROBABILITY_COLUMN = required("ProbabilityColumn", COLUMN, "The probability of the positive class.")
MODEL_ID_COLUMN = optional("ModelIDColumn", COLUMN, "Measure each of its values apart. It becomes the first column.")
POSITIVE_LABEL = argument("PositiveLabel PositiveClass", LABEL, "1", "The positive class.")
NUM_THRESHOLDS = argument(
    "NumThresholds", WholeNumber(1, 10_000), 50, "Spread evenly from 0 to 1. A row at a threshold is positive."
)
AUC = flag("AUC", "Return the area under the curve.", default=True)
GINI = flag("Gini", "Return 2 AUC - 1.", default=True)

_CURVE_COLUMNS = ("threshold_value", "tpr", "fpr")


class Roc(Job):
    observed: Column
    model_id: Column | None
    # SQL for a row's probability.
    score: str
    # The name of each wanted area, and its SQL in terms of `auc`.
    areas: dict[str, str]

    def check(self) -> ColumnTypes:
        call, table = self.call, self.tables[INPUT_TABLE]
        self.observed = table.one(call, OBSERVATION_COLUMN)
        self.model_id = table.one_if_given(call, MODEL_ID_COLUMN)
        self.score = numbers_in(self, PROBABILITY_COLUMN)
        self.areas = {}
        if call[AUC]:
            self.areas["AUC"] = "auc"
        if call[GINI]:
            self.areas["GINI"] = "2 * auc - 1"
        columns = {self.model_id.name: self.model_id.type} if self.model_id else {}
        return columns | dict.fromkeys(self.areas or _CURVE_COLUMNS, "DOUBLE")

    def run(self, progress: ProgressDisplay) -> None:
        scores = self._store_scores()
        rows = self._with_positives(scores)
        low, high = self.db.row(f"SELECT min(score), max(score) FROM {scores}")
        if low < 0 or high > 1:
            wrong = low if low < 0 else high
            raise self.call.error(PROBABILITY_COLUMN, f"Probabilities lie from 0 to 1, but one is {wrong:g}.")
        if OUTPUT_TABLE in self.call or not self.areas:
            curve = self.db.scratch.create("curve", self._curve_query(rows))
            self.publish_query(OUTPUT_TABLE, f"SELECT * FROM {curve}")
            self.publish_query(RESULT, f"SELECT * FROM {curve}")
        if self.areas:
            areas = self.db.scratch.create("areas", self._areas_query(rows))
            self.publish_query(RESULT, f"SELECT * FROM {areas}")

    def _store_scores(self) -> str:
        """Store `model`, `score` and `observed` of the rows that have all three."""
        dialect = self.dialect
        model = identity(dialect, dialect.name(self.model_id.name), self.model_id) if self.model_id else "0"
        items = f"{model} AS model, {self.score} AS score, {groupable(dialect, self.observed)} AS observed"
        return self.db.scratch.create(
            "scores",
            f"SELECT * FROM (SELECT {items} FROM {self.tables[INPUT_TABLE].sql}) AS q "
            "WHERE score IS NOT NULL AND model IS NOT NULL AND observed IS NOT NULL",
        )

    def _with_positives(self, scores: str) -> str:
        """Return a FROM item of the rows that have a class, with `positive` as 1 for the PositiveLabel and else 0."""
        db, dialect, call = self.db, self.dialect, self.call
        label = label_of(dialect, "observed", self.observed)
        values = db.scratch.create("values", f"SELECT DISTINCT observed FROM {scores}")
        with pointing_at(call.span_of(OBSERVATION_COLUMN)):
            labels = distinct_labels(db, values, label, self.observed)
        wanted = call[POSITIVE_LABEL]
        k = Classes(labels, self.observed.family is Family.BOOLEAN).find(wanted)
        if k is None:
            raise call.error(POSITIVE_LABEL, f"No row with a probability has the PositiveLabel '{wanted}'.")
        positive = f"({label} = {dialect.text(labels[k])})::INTEGER AS positive"
        classes = db.scratch.create("classes", f"SELECT observed, {positive} FROM {values} WHERE {label} IS NOT NULL")
        return f"(SELECT model, score, positive FROM {scores} JOIN {classes} USING (observed)) AS q"

    def _curve_query(self, rows: str) -> str:
        dialect = self.dialect
        last = self.call[NUM_THRESHOLDS] - 1
        curve = template(
            __file__,
            "roc_curve",
            rows=rows,
            nearest=dialect.rounded(f"score * {last}"),
            last=dialect.number(max(last, 1)),
            steps=dialect.range(0, last + 1),
            one=dialect.number(1),
        )
        items = ", ".join([*self._id_items(), *_CURVE_COLUMNS])
        return f"SELECT {items} FROM ({curve}) AS q ORDER BY model ASC, threshold_value ASC"

    def _areas_query(self, rows: str) -> str:
        partition = "PARTITION BY model" if self.model_id else ""
        auc = template(__file__, "roc_area", rows=rows, partition=partition, double=self.dialect.type("DOUBLE"))
        areas = [f"{sql} AS {self.quoted(name)}" for name, sql in self.areas.items()]
        return f"SELECT {', '.join([*self._id_items(), *areas])} FROM ({auc}) AS q ORDER BY model ASC"

    def _id_items(self) -> list[str]:
        return [f"model AS {self.dialect.name(self.model_id.name)}"] if self.model_id else []


TD_ROC = Function(
    "TD_ROC",
    "Returns `AUC` and `GINI`, exact whatever the thresholds; or the curve if both are turned off.",
    ("ROC",),
    inputs=(INPUT_TABLE,),
    outputs=(OUTPUT_TABLE,),
    arguments=(
        PROBABILITY_COLUMN,
        OBSERVATION_COLUMN,
        MODEL_ID_COLUMN,
        POSITIVE_LABEL,
        NUM_THRESHOLDS,
        AUC,
        GINI,
        DROP_OUTPUT_TABLE,
    ),
    runner=Roc,
)
