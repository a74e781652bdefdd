"""SHAP and TD_SHAP: what each input adds to each row's score."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from indb_trees.errors import Error
from indb_trees.explain.additive import Additive, additive
from indb_trees.explain.shap import shap_queries
from indb_trees.functions.common.applying import AppliedModel, apply_model
from indb_trees.functions.common.arguments import (
    ACCUMULATE,
    FIRST_ROUNDS,
    MODEL,
    MODEL_TYPE,
    NUM_BOOSTED_TREES,
    ROW_ARGUMENTS,
    ROWS_TO_SCORE,
)
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import flag, optional, output_role
from indb_trees.functions.framework.values import COLUMNS, Choice
from indb_trees.model.model import Model
from indb_trees.score.cases import NumberedCases

MAX_EXPLAINED_INPUTS = 2000
# Planning a statement takes memory for each of its terms.
_TERMS_PER_STATEMENT = 8000
_FAMILIES = {"td_decisionforest": "DecisionForest", "td_xgboost": "XGBoost"}

GLOBAL_EXPLANATION = output_role("GlobalExplanation", "Each input's mean absolute value, for each `label`.")
INPUT_COLUMNS = optional("InputColumns", COLUMNS, "If given, must be the model's. It orders the output.")
TRAINING_FUNCTION = optional("TrainingFunction", Choice(*_FAMILIES), "If given, must be the model's.")
DETAILED = flag("Detailed", "Add each tree's own rows, with `tree_num` and for boosting `iter_num`.")


class _ResultColumn(NamedTuple):
    name: str
    type: str
    sql: str


class _TreeQuery(NamedTuple):
    """A query of some of one tree's SHAP values: `v<slot>` for each of `slots`."""

    tree: int
    sql: str
    slots: set[int]


class Shap(Job):
    """The job of SHAP. It sums the trees' values into a table of `row_id`, `score`, `tree` and `v0`, `v1`, ...

    `score` is the number of the explained score, and `tree` is -1 for a sum over all trees.
    """

    applied: AppliedModel
    model: Model
    scores: Additive
    result_columns: list[_ResultColumn]

    def check(self) -> ColumnTypes:
        call = self.call
        self.applied = apply_model(self, _FAMILIES.get(call.get(TRAINING_FUNCTION, "")))
        self.model = self.applied.model
        self.scores = additive(self.model)
        limit = min(MAX_EXPLAINED_INPUTS, self.dialect.most_columns)
        if len(self.model.used_inputs) > limit:
            message = f"The model uses more than {limit:,} inputs, which is the limit of SHAP on {self.dialect.title}."
            raise Error(message, call.span)
        carried = [_ResultColumn(column.name, column.type, f"c{i}") for i, column in enumerate(self.applied.carried)]
        self.result_columns = carried + self.explanation_columns()
        self.check_distinct((column.name for column in self.result_columns), call.span_of(ACCUMULATE))
        return {column.name: column.type for column in self.result_columns}

    def explanation_columns(self) -> list[_ResultColumn]:
        """Return the result's columns after the carried ones."""
        means = self.scores.base + self.scores.values[self.model.roots].sum(axis=0)
        base = _ResultColumn("base_value", "DOUBLE", self.dialect.lookup(means.tolist(), "DOUBLE", "score"))
        label = self.label_columns() if len(self.scores.labels) > 1 else []
        return [*label, *self.value_columns(self.applied.explained_inputs, "shap_{}"), base]

    def value_columns(self, inputs: list[str], name_pattern: str) -> list[_ResultColumn]:
        values = {item.name: f"coalesce(v{slot}, 0)" for slot, item in enumerate(self.model.used_inputs)}
        return [_ResultColumn(name_pattern.format(name), "DOUBLE", values.get(name, "0")) for name in inputs]

    def label_columns(self) -> list[_ResultColumn]:
        """Return the column `label`, unless the model is a regression."""
        if not self.scores.labels:
            return []
        labels = [self.dialect.text(label) for label in self.scores.labels]
        return [_ResultColumn("label", self.model.header.response_type, self.dialect.pick(labels, "score"))]

    def run(self, progress: ProgressDisplay) -> None:
        rows, sums = self.sum_trees(progress, per_tree=False)
        self.publish_values(rows, sums)

    def sum_trees(self, progress: ProgressDisplay, per_tree: bool) -> tuple[str, str]:
        """Return a FROM item of the numbered rows, and the table of their values. `per_tree` keeps the trees apart."""
        db, dialect = self.db, self.dialect
        cases = NumberedCases(dialect, self.model)
        rows = db.scratch.numbered("rows", cases.numbered(self.applied.rows_as_columns(self.applied.carried).sql))
        slots = range(len(self.model.used_inputs))
        zeros = "".join(f", {dialect.number(0)} AS v{slot}" for slot in slots)
        sums = db.scratch.create(
            "shap",
            f"SELECT row_id, score::INTEGER AS score, -1 AS tree{zeros} "
            f"FROM {rows} CROSS JOIN {dialect.range(0, len(self.scores.base))} AS scores (score)",
        )
        for done, batch in self._batches(cases, rows):
            parts = [f"SELECT * FROM {sums}"]
            for query in batch:
                tree = query.tree if per_tree else -1
                values = "".join(f", v{slot}" if slot in query.slots else ", NULL" for slot in slots)
                parts.append(f"SELECT row_id, score, {tree}{values} FROM ({query.sql}) AS q")
            united = " UNION ALL ".join(parts)
            earlier = sums
            sums = db.scratch.create(
                "shap", f"SELECT row_id, score, tree{self.sum_items} FROM ({united}) AS q GROUP BY 1, 2, 3"
            )
            db.scratch.drop(earlier)
            progress.show("tree", done, self.model.tree_count)
        return rows, sums

    @property
    def sum_items(self) -> str:
        """The select items that sum the values, each after a comma."""
        return "".join(f", sum(v{slot}) AS v{slot}" for slot in range(len(self.model.used_inputs)))

    def publish_values(self, rows: str, values: str) -> None:
        items = ", ".join(
            f"{self.dialect.cast(column.sql, column.type)} AS {self.quoted(column.name)}"
            for column in self.result_columns
        )
        order = "row_id ASC, score ASC, tree < 0, tree ASC"
        self.publish_query(RESULT, f"SELECT {items} FROM {values} JOIN {rows} USING (row_id) ORDER BY {order}")

    def _batches(self, cases: NumberedCases, rows: str) -> Iterator[tuple[int, list[_TreeQuery]]]:
        """Yield the queries of each statement, with the number of trees that are done after it."""
        batch: list[_TreeQuery] = []
        size = 0
        for number, tree in enumerate(self.model.trees):
            for sql, slots, terms in shap_queries(cases, self.scores, tree, rows):
                batch.append(_TreeQuery(number, sql, slots))
                size += terms
                if size >= _TERMS_PER_STATEMENT:
                    yield number, batch
                    batch = []
                    size = 0
        if batch:
            yield self.model.tree_count, batch


class TDShap(Shap):
    """The job of TD_SHAP, which has other columns, can show each tree, and has a GlobalExplanation."""

    def explanation_columns(self) -> list[_ResultColumn]:
        columns = [*self._input_columns(), *self.label_columns()]
        if not self.call[DETAILED]:
            return columns
        dialect, header = self.dialect, self.model.header
        tree = "nullif(tree, -1)"
        columns.append(_ResultColumn("tree_num", "VARCHAR", f"coalesce({tree}::{dialect.type('VARCHAR')}, 'final')"))
        if header.function == "XGBoost":
            columns.append(
                _ResultColumn("iter_num", "INTEGER", f"{dialect.quotient(tree, header.trees_per_round)} + 1")
            )
        return columns

    def run(self, progress: ProgressDisplay) -> None:
        is_detailed = self.call[DETAILED]
        rows, sums = self.sum_trees(progress, per_tree=is_detailed)
        if is_detailed:
            totals = f"(SELECT row_id, score, -1 AS tree{self.sum_items} FROM {sums} GROUP BY 1, 2) AS q"
            self.publish_values(rows, f"(SELECT * FROM {totals} UNION ALL SELECT * FROM {sums} WHERE tree >= 0) AS q1")
        else:
            totals = sums
            self.publish_values(rows, sums)
        items = [f"avg(abs({column.sql})) AS {self.quoted(column.name)}" for column in self._input_columns()]
        items += [f"{self.dialect.cast(column.sql, column.type)} AS label" for column in self.label_columns()]
        means = f"SELECT {', '.join(items)} FROM {totals} GROUP BY score ORDER BY score ASC"
        self.publish_query(GLOBAL_EXPLANATION, means)

    def _input_columns(self) -> list[_ResultColumn]:
        inputs = self.applied.explained_inputs
        if INPUT_COLUMNS in self.call:
            listed = self.applied.inputs_in(INPUT_COLUMNS)
            if set(listed) != set(inputs):
                message = f"InputColumns must be the model's, which are: {', '.join(inputs)}."
                raise self.call.error(INPUT_COLUMNS, message)
            inputs = listed
        return self.value_columns(inputs, "TD_{}_SHAP")


SHAP = Function(
    "SHAP",
    "The id, the accumulated columns, `shap_<input>` for each input, and `base_value`. With more than two "
    "classes there is a row for each `label`.",
    inputs=(ROWS_TO_SCORE, MODEL),
    arguments=(*ROW_ARGUMENTS, ACCUMULATE),
    runner=Shap,
)
TD_SHAP = Function(
    "TD_SHAP",
    "SHAP with the columns `TD_<input>_SHAP` and, for classes, `label`.",
    inputs=(ROWS_TO_SCORE, MODEL),
    outputs=(GLOBAL_EXPLANATION,),
    arguments=(
        *ROW_ARGUMENTS,
        ACCUMULATE,
        INPUT_COLUMNS,
        TRAINING_FUNCTION,
        MODEL_TYPE,
        DETAILED,
        FIRST_ROUNDS,
        NUM_BOOSTED_TREES,
    ),
    runner=TDShap,
)
