"""FeatureImportance: each input's gain in training, and what shuffling it costs on some rows."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.engines.base.templates import template
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.evaluate.objectives import UNDEFINED_BY_PREDICTION, why_undefined
from indb_trees.functions.evaluate.observed import Observed, observed_rows, trained_weight
from indb_trees.functions.explain.experiments import draw_sample
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.functions.predict.applying import Applying
from indb_trees.functions.train.arguments import check_objective
from indb_trees.learn.data.sample import salt, steady
from indb_trees.learn.settings import Progress, reported
from indb_trees.metrics.figures import as_loss, model_figures, own_metric_of
from indb_trees.metrics.scored import scored
from indb_trees.model.model import Model
from indb_trees.score.rows import Rows, densified
from indb_trees.syntax.nodes import Value

_MOST_SHUFFLES = 30


class FeatureImportance(Job):
    def check(self) -> None:
        call = self.call
        self.columns = {"feature": "VARCHAR", "importance": "DOUBLE", "splits": "BIGINT", "cover": "DOUBLE"}
        self.applying = Applying(self) if "InputTable" in self.tables else None
        self.model = self.applying.model if self.applying else self.stored_model()
        if self.model.is_foreign:
            raise Error("A model in Teradata's layout has no gains.", self.table("Model").span)
        if self.applying:
            self._check_judging(self.applying)
            self.columns["permutation_importance"] = "DOUBLE"
        else:
            call.refuse(*call.given, reason="needs ON ... AS InputTable")

    def _check_judging(self, applying: Applying) -> None:
        """Settle the response, the weights and the metric. What the call leaves out is as in training."""
        call, data, header = self.call, applying.data, self.model.header
        if not header.response:
            call.require("ResponseColumn", reason="for an imported model")
        given = call.given.get("ResponseColumn")
        self.response = data.one(given) if given else data.column(Value(header.response, data.span))
        given = call.given.get("WeightColumn")
        self.weight = data.one(given) if given else trained_weight(header, data)
        check_objective(call, header.labels)
        self.metric = call["Objective"] or own_metric_of(header)
        if self.metric != "pinball":
            call.refuse("Quantile", reason="needs Objective('pinball')")
        elif own_metric_of(header) != "pinball":
            call.require("Quantile", reason="for `pinball`, unless the model was trained for a quantile")
        if not header.labels:
            call.refuse("ClassWeights", reason="is for classification")
        self.model = replace(self.model, header=header.judged_with(call["ClassWeights"], call["Quantile"]))

    def run(self, progress: Progress) -> None:
        table = importance(self.model)
        if self.applying:
            added = self._added_losses(self._observed(self.applying), progress)
            table["permutation_importance"] = [added.get(name, 0) for name in table["feature"]]
        self.publish(RESULT, self.columns, table)

    def _observed(self, applying: Applying) -> Observed:
        model, data = self.model, applying.data
        carried = [self.response, self.weight] if self.weight else [self.response]
        values = densified(self.dialect, model, applying.rows(carried=carried))
        with pointing_at(data.span):
            observed = observed_rows(self.db, model, values, self.response, self.weight)
        if observed.unknown:
            message = (
                f"{data.shown} has the class '{observed.unknown[0]}', which the model lacks. Leave those rows out."
            )
            raise Error(message, data.span)
        if cause := why_undefined(self.db, self.metric, observed.rows, model.header.labels, None):
            raise self.call.error("Objective", f"The objective {self.metric} is undefined on {data.shown}: {cause}.")
        return observed

    def _added_losses(self, observed: Observed, progress: Progress) -> dict[str, float]:
        """For each input, how much worse the model does if each row takes its value from another row."""
        db, model = self.db, self.model
        inputs = [f"x{slot}" for slot in range(len(model.used_inputs))]
        table, count = self._sample(observed, inputs)
        pairs = self._pairs(table, count)
        own = f"(SELECT *, w * stands_for * {observed.class_factor} AS counted FROM {table})"
        rows = f"{pairs} AS pairs JOIN {own} AS own USING (place) JOIN {table} AS other ON other.place = donor"

        def loss(changed: str | None) -> float:
            values = "".join(f", {'other' if name == changed else 'own'}.{name}" for name in inputs)
            with db.scratch.space():
                predicted = scored(db, model, Rows(f"SELECT own.y AS c0, counted AS c1{values} FROM {rows}", 2))
                figure = model_figures(db, model.header, predicted, [self.metric])[self.metric]
            if math.isnan(figure):
                cause = "MaxRows leaves out a class" if model.header.labels else UNDEFINED_BY_PREDICTION
                raise self.call.error("Objective", f"The objective {self.metric} is undefined: {cause}.")
            return as_loss(self.metric, reported(figure))

        usual, added = loss(None), {}
        for slot, item in enumerate(model.used_inputs):
            added[item.name] = loss(inputs[slot]) - usual
            progress.show("input", slot + 1, len(inputs))
        return added

    def _sample(self, observed: Observed, inputs: list[str]) -> tuple[str, int]:
        """Each class gets an even part of the sample, however rare it is, and a heavy row is likelier to be drawn."""
        group = "y" if self.model.header.labels else "0"
        grouped = f"SELECT k, sum(w) FROM (SELECT {group} AS k, w FROM {observed.rows}) GROUP BY k"
        sums: dict[int, float] = dict(self.db.rows(grouped))
        totals = [steady(sums.get(k, 0)) for k in range(self.model.header.outputs)]
        rarity = f"{self.dialect.lookup(totals, 'DOUBLE', group)} / w"
        columns = ["y", "w", *inputs]
        return draw_sample(self.db, observed.rows, columns, self.call["MaxRows"], self.call["Seed"], rarity)

    def _pairs(self, table: str, count: int) -> str:
        """A scratch table of a row's `place` and its `donor`'s. A small sample is shuffled several times."""
        dialect, shuffles = self.dialect, min(_MOST_SHUFFLES, self.call["MaxRows"] // count)
        draw = dialect.uniform(dialect.hash("place", "shuffle"), salt(dialect, self.call["Seed"], "shuffle"))
        query = template(
            __file__,
            "shuffled_pairs",
            rows=table,
            shuffles=dialect.range(0, shuffles),
            draw=draw,
            pairs=dialect.number(count * shuffles),
        )
        return self.db.scratch.create("pairs", query)


def importance(model: Model) -> pd.DataFrame:
    """Each input's splits, and their total gain and cover. A tree of AdaBoost counts by its weight."""
    nodes, is_branch = model.nodes, (model.nodes["node"] > 0).to_numpy()
    splits, firsts = np.unique(model.parents[is_branch], return_index=True)
    own = nodes.iloc[splits].assign(feature=nodes["input"].to_numpy()[is_branch][firsts], splits=1)
    totals = (
        own.assign(importance=own["gain"] * own["weight"]).groupby("feature")[["importance", "splits", "cover"]].sum()
    )
    totals = totals.reindex(pd.Index([item.name for item in model.header.inputs], name="feature"), fill_value=0)
    return totals.sort_values("importance", ascending=False, kind="stable").reset_index()
