"""FeatureImportance: each input's gain in training, and what shuffling it costs on some rows."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.engines.base.templates import template
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.common.applying import AppliedModel, apply_model, load_model
from indb_trees.functions.common.arguments import CLASS_WEIGHTS, MODEL, OBJECTIVE, ROW_ARGUMENTS
from indb_trees.functions.common.objectives import UNDEFINED_BY_PREDICTION, check_objective, why_undefined
from indb_trees.functions.common.observed import Observed, observed_rows, trained_weight
from indb_trees.functions.explain.sampling import MAX_ROWS, SEED, DrawnSample, draw_sample
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import input_role, optional
from indb_trees.functions.framework.values import COLUMN, PROPER_SHARE
from indb_trees.learn.data.exact import rounded_total
from indb_trees.learn.data.sample import salt
from indb_trees.learn.trainers.default_metric import default_metric_of
from indb_trees.metrics.figures import model_figures
from indb_trees.metrics.names import as_loss
from indb_trees.metrics.rounding import reported
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import ScoringRows

INPUT_TABLE = input_role("InputTable input", "Rows with their response, dense or key-value.")
RESPONSE_COLUMN = optional("ResponseColumn", COLUMN, "Otherwise the column that the model was trained on.")
QUANTILE = optional("Quantile", PROPER_SHARE, "For `pinball`; otherwise the model's.")
WEIGHT_COLUMN = optional("WeightColumn", COLUMN, "Otherwise the model's, if the rows have that column.")

_MOST_SHUFFLES = 30


class FeatureImportance(Job):
    model: Model
    # None if the call has no rows.
    permutation: PermutationImportance | None

    def check(self) -> ColumnTypes:
        call = self.call
        applied = apply_model(self) if INPUT_TABLE in call else None
        self.model = applied.model if applied else load_model(self)
        if self.model.is_teradata_layout:
            raise Error("A model in Teradata's layout has no gains.", self.tables[MODEL].span)
        self.permutation = PermutationImportance(applied) if applied else None
        columns = {"feature": "VARCHAR", "importance": "DOUBLE", "splits": "BIGINT", "cover": "DOUBLE"}
        if self.permutation:
            return columns | {"permutation_importance": "DOUBLE"}
        call.refuse(*call.given_arguments, reason="needs ON ... AS InputTable")
        return columns

    def run(self, progress: ProgressDisplay) -> None:
        table = gain_importance(self.model)
        if self.permutation:
            added = self.permutation.added_losses(progress)
            table["permutation_importance"] = [added.get(name, 0) for name in table["feature"]]
        self.publish(RESULT, self.columns, table)


def gain_importance(model: Model) -> pd.DataFrame:
    """Return each input's splits, and their total gain and cover. A tree of AdaBoost counts by its weight."""
    nodes = model.nodes
    is_child = (nodes["node"] > 0).to_numpy()
    # A split's input is stored with its children.
    parents, first_children = np.unique(model.parents[is_child], return_index=True)
    splits = nodes.iloc[parents].assign(feature=nodes["input"].to_numpy()[is_child][first_children], splits=1)
    splits = splits.assign(importance=splits["gain"] * splits["weight"])
    totals = splits.groupby("feature")[["importance", "splits", "cover"]].sum()
    totals = totals.reindex(pd.Index([item.name for item in model.header.inputs], name="feature"), fill_value=0)
    return totals.sort_values("importance", ascending=False, kind="stable").reset_index()


class PermutationImportance:
    """How much worse a model does on some rows if each takes one input's value from another row.

    Making one settles the response, the weights and the metric. What the call leaves out is as in training.
    """

    def __init__(self, applied: AppliedModel) -> None:
        call, data, header = applied.call, applied.data, applied.model.header
        self._applied = applied
        self._db = applied.db
        self._call = call
        if not header.response:
            call.require(RESPONSE_COLUMN, reason="for an imported model")
        self._response = data.one_if_given(call, RESPONSE_COLUMN) or data.needed(header.response)
        self._weight = data.one_if_given(call, WEIGHT_COLUMN) or trained_weight(header, data)
        check_objective(call, header.labels)
        self._metric = call[OBJECTIVE] or default_metric_of(header)
        if self._metric != "pinball":
            call.refuse(QUANTILE, reason="needs Objective('pinball')")
        elif default_metric_of(header) != "pinball":
            call.require(QUANTILE, reason="for `pinball`, unless the model was trained for a quantile")
        if not header.labels:
            call.refuse(CLASS_WEIGHTS, reason="is for classification")
        self._model = replace(applied.model, header=header.judged_with(call[CLASS_WEIGHTS], call[QUANTILE]))
        self._input_columns = [f"x{slot}" for slot in range(len(applied.model.used_inputs))]

    def added_losses(self, progress: ProgressDisplay) -> dict[str, float]:
        """Return the loss that shuffling adds, for each input that the model uses."""
        observed = self._observed()
        sample = self._sample(observed)
        weighted = f"SELECT *, w * stands_for * {observed.class_factor} AS counted FROM {sample.table}"
        paired = (
            f"{self._pairs(sample)} AS pairs JOIN ({weighted}) AS own USING (place) "
            f"JOIN {sample.table} AS other ON other.place = donor"
        )
        unshuffled = self._loss(paired, None)
        added = {}
        for slot, item in enumerate(self._model.used_inputs):
            added[item.name] = self._loss(paired, self._input_columns[slot]) - unshuffled
            progress.show("input", slot + 1, len(self._input_columns))
        return added

    def _observed(self) -> Observed:
        data = self._applied.data
        carried = [self._response, self._weight] if self._weight else [self._response]
        values = self._applied.rows_as_columns(carried)
        with pointing_at(data.span):
            observed = observed_rows(self._db, self._model, values, self._response, self._weight)
        if observed.unknown:
            label = observed.unknown[0]
            raise Error(
                f"{data.shown} has the class '{label}', which the model lacks. Leave those rows out.", data.span
            )
        if cause := why_undefined(self._db, self._metric, observed.rows, self._model.header.labels, None):
            raise self._call.error(OBJECTIVE, f"The objective {self._metric} is undefined on {data.shown}: {cause}.")
        return observed

    def _sample(self, observed: Observed) -> DrawnSample:
        """Draw a sample in which each class has an even part, however rare it is, and heavy rows are likelier."""
        db, header = self._db, self._model.header
        group = "y" if header.labels else "0"
        grouped = f"SELECT k, sum(w) FROM (SELECT {group} AS k, w FROM {observed.rows}) AS q GROUP BY k"
        sums: dict[int, float] = dict(db.rows(grouped))
        totals = [rounded_total(sums.get(k, 0)) for k in range(header.outputs)]
        rarity = f"{db.dialect.lookup(totals, 'DOUBLE', group)} / w"
        return draw_sample(db, self._call, observed.rows, ["y", "w", *self._input_columns], rarity)

    def _pairs(self, sample: DrawnSample) -> str:
        """Store each row's `place` with its `donor`'s. A small sample is shuffled several times."""
        dialect = self._db.dialect
        shuffles = min(_MOST_SHUFFLES, self._call[MAX_ROWS] // sample.count)
        query = template(
            __file__,
            "shuffled_pairs",
            rows=sample.table,
            shuffles=dialect.range(0, shuffles),
            draw=dialect.uniform(dialect.hash("place", "shuffle"), salt(dialect, self._call[SEED], "shuffle")),
            pairs=dialect.number(sample.count * shuffles),
        )
        return self._db.scratch.create("pairs", query)

    def _loss(self, paired: str, shuffled: str | None) -> float:
        """Return the loss when the column `shuffled` comes from each row's donor."""
        db, model, metric = self._db, self._model, self._metric
        items = ["own.y AS c0", "counted AS c1"]
        items += [f"other.{name}" if name == shuffled else f"own.{name}" for name in self._input_columns]
        with db.scratch.space():
            predictions = scored(db, model, ScoringRows(f"SELECT {', '.join(items)} FROM {paired}", 2))
            figure = model_figures(db, model.header, predictions, [metric])[metric]
        if math.isnan(figure):
            cause = "MaxRows leaves out a class" if model.header.labels else UNDEFINED_BY_PREDICTION
            raise self._call.error(OBJECTIVE, f"The objective {metric} is undefined: {cause}.")
        return as_loss(metric, reported(figure))


FEATURE_IMPORTANCE = Function(
    "FeatureImportance",
    "For each `feature`: its splits' total gain as `importance`, their number as `splits`, and their `cover`. "
    "With rows, `permutation_importance` is how much worse the objective gets when the feature is shuffled.",
    inputs=(MODEL, INPUT_TABLE),
    arguments=(
        *ROW_ARGUMENTS,
        RESPONSE_COLUMN,
        OBJECTIVE,
        QUANTILE,
        WEIGHT_COLUMN,
        replace(CLASS_WEIGHTS, help="Otherwise the model's."),
        MAX_ROWS,
        SEED,
    ),
    runner=FeatureImportance,
)
