"""Running a scorer's call: as one query, or with Reasons, as a job."""

from __future__ import annotations

from collections.abc import Mapping

from indb_trees.engines.base.database import Database
from indb_trees.explain.reasons import with_reasons
from indb_trees.functions.common.applying import AppliedModel, apply_model
from indb_trees.functions.common.arguments import ACCUMULATE, MODEL
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Job, Query, Runner
from indb_trees.functions.predict.scorer import DETAILED, OUTPUT_PROB, REASONS, RESPONSES, LayoutPart, Scorer
from indb_trees.model.labels import class_number
from indb_trees.model.table import is_current
from indb_trees.score.predictions import predictions

# An output column's name, and its SQL over the scored rows.
_Output = tuple[str, str]


def scoring_runner(db: Database, call: BoundCall[Scorer], tables: Mapping[str, Relation]) -> Job | Query:
    if REASONS in call:
        return ScoringWithReasons(db, call, tables)
    return Scoring(db, call, tables)


class Scoring(Query):
    def __init__(self, db: Database, call: BoundCall[Scorer], tables: Mapping[str, Relation]) -> None:
        super().__init__(db, call, tables)
        self.output = ScorerOutput(self, call)

    def query(self, inline: bool, is_stored: bool) -> str:
        query = self.output.query(inline, is_stored)
        if not is_stored:
            return query
        # A view must fail once its table holds another model.
        table = self.tables[MODEL]
        current = is_current(self.dialect, table.from_item(inline), self.output.applied.stored)
        message = self.dialect.text(f"The model {table.shown} has changed since this was made. Recreate the view.")
        guard = self.dialect.checked("TRUE", f"({current}) IS NOT TRUE", message)
        return f"{query} WHERE {guard}"


class ScoringWithReasons(Job):
    output: ScorerOutput
    reasons: list[str]

    def check(self) -> ColumnTypes:
        call = self.call
        if call.get(DETAILED):
            raise call.error(REASONS, "Reasons cannot be used with Detailed.")
        self.output = ScorerOutput(self, call)
        self.reasons = [f"reason_{rank + 1}" for rank in range(call.get(REASONS, 0))]
        self.check_distinct([*self.output.names, *self.reasons], call.span_of(ACCUMULATE))
        plain = self.db.columns(f"({self.output.query(inline=False, is_stored=False)}) AS q")
        return {column.name: column.type for column in plain} | dict.fromkeys(self.reasons, "VARCHAR")

    def run(self, progress: ProgressDisplay) -> None:
        applied = self.output.applied
        rows = applied.rows(applied.data.sql, applied.carried)
        scored = with_reasons(self.db, applied.model, self.tables[MODEL].sql, rows, len(self.reasons))
        self.publish_query(RESULT, self.dialect.select([*self.output.items, *self.reasons], scored))


class ScorerOutput:
    """The columns that a scorer's call returns: their `names`, and their select `items` over the scored rows."""

    def __init__(self, runner: Runner, call: BoundCall[Scorer]) -> None:
        self._call = call
        self._dialect = runner.dialect
        self.applied: AppliedModel = apply_model(runner, call.function.family)
        self._model_table = runner.tables[MODEL]
        self._has_label_columns = call.function.has_label_columns and self.applied.is_key_value
        self._check_probabilities()
        columns = self._columns()
        self.names = [name for name, _ in columns]
        runner.check_distinct(self.names, call.span_of(ACCUMULATE))
        self.items = [f"{sql} AS {runner.quoted(name)}" for name, sql in columns]

    def query(self, inline: bool, is_stored: bool) -> str:
        """Write the query that scores the rows and selects `items`."""
        applied = self.applied
        relation = applied.data.from_item(inline)
        rows = applied.view_rows(relation) if is_stored else applied.rows(relation, applied.carried)
        nodes = self._model_table.from_item(inline)
        per_tree = self._call.get(DETAILED, False)
        scored = predictions(self._dialect, applied.model, rows, lambda: nodes, per_tree=per_tree)
        return f"SELECT {', '.join(self.items)} FROM ({scored}) AS q"

    def _check_probabilities(self) -> None:
        call, header = self._call, self.applied.model.header
        shown = self._model_table.shown
        if not call[OUTPUT_PROB]:
            call.refuse(RESPONSES, reason="needs OutputProb('true')")
        elif not header.labels:
            raise call.error(OUTPUT_PROB, f"OutputProb is for classes, but {shown} is a regression model.")
        elif not header.has_probabilities:
            raise call.error(OUTPUT_PROB, f"{shown} was trained without OutputProb, so it has no probabilities.")

    def _columns(self) -> list[_Output]:
        call = self._call
        carried = [(column.name, f"c{index}") for index, column in enumerate(self.applied.carried)]
        ids = len(self.applied.ids)
        parts: dict[LayoutPart, list[_Output]] = {
            "id": carried[:ids],
            "accumulated": carried[ids:],
            "prediction": [self._prediction()],
        }
        if call[OUTPUT_PROB]:
            parts["prob"] = self._probabilities()
        else:
            parts["confidence"] = [(call.function.spellings.lower, "lower"), (call.function.spellings.upper, "upper")]
        if call.get(DETAILED):
            parts["tree"] = [("tree_num", f"coalesce(tree::{self._dialect.type('VARCHAR')}, 'final')")]
        return [column for part in call.function.layout for column in parts.get(part, [])]

    def _prediction(self) -> _Output:
        if not self._has_label_columns:
            return self._call.function.spellings.prediction, "prediction"
        if self.applied.model.header.labels:
            return "pred_label", "label"
        return "pred_label", self._dialect.spelt("prediction", "DOUBLE")

    def _probabilities(self) -> list[_Output]:
        if RESPONSES not in self._call:
            return [("prob", "prob")]
        labels = self.applied.model.header.labels
        prefix = "prob_for_label_" if self._has_label_columns else self._call.function.spellings.probability_prefix
        return [
            (prefix + item.text.rstrip(" "), f"p{class_number(labels, item.text, item.span)}")
            for item in self._call.items(RESPONSES)
        ]
