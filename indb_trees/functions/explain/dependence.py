"""PartialDependence: the mean prediction if every row had one value of an input."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.arrays import Floats
from indb_trees.errors import Error, suggestion
from indb_trees.functions.common.applying import AppliedModel, apply_model
from indb_trees.functions.common.arguments import MODEL, ROW_ARGUMENTS, ROWS_TO_SCORE
from indb_trees.functions.explain.curve_points import telling_levels, turning_points
from indb_trees.functions.explain.sampling import MAX_ROWS, SEED, draw_sample
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import optional
from indb_trees.functions.framework.values import COLUMNS, WholeNumber
from indb_trees.learn.data.binning.ranks import ranked
from indb_trees.model.header import Distribution
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.model.times import time_text
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import ScoringRows

_USUAL_POINTS = 20
_USUAL_LEVELS = 100
# The points are chosen among candidates: so many levels, or the values on both sides of so many cuts.
_MOST_LEVELS = 1000
_MOST_CUTS = 255
# A rough curve through all of them may take so many predictions.
_ROUGH_PREDICTIONS = 50_000

INPUT_COLUMNS = optional("InputColumns", COLUMNS, "The features; otherwise all that the model uses.")
NUM_POINTS = optional(
    "NumPoints",
    WholeNumber(1, 1000),
    f"The most values of each; otherwise {_USUAL_POINTS}, or {_USUAL_LEVELS} levels.",
)

# A value of an input, and the mean prediction there for each class that is shown, or the one of a regression.
_Point = tuple[Any, list[float]]


class PartialDependence(Job):
    applied: AppliedModel
    features: list[str]

    def check(self) -> ColumnTypes:
        self.applied = apply_model(self)
        model = self.applied.model
        if INPUT_COLUMNS in self.call:
            self.features = self.applied.inputs_in(INPUT_COLUMNS)
        else:
            self.features = [item.name for item in model.used_inputs]
        known = [item.name for item in model.header.inputs]
        for name in self.features:
            if name not in known:
                raise self.call.error(INPUT_COLUMNS, f"The model has no input {name}. {suggestion(name, known)}")
        columns = {"feature": "VARCHAR", "value": "VARCHAR"}
        if model.header.labels:
            columns["label"] = model.header.response_type
        return columns | {"prediction": "DOUBLE", "numeric_value": "DOUBLE", "levels_left_out": "BIGINT"}

    def run(self, progress: ProgressDisplay) -> None:
        rows: list[list[object]] = []
        if self.features:
            # An input that no split uses still gets its flat line.
            self.applied.also_read(self.features)
            curves = DependenceCurves(self.applied, self.tables[MODEL].sql)
            for done, name in enumerate(self.features, 1):
                with self.db.scratch.space():
                    rows += curves.result_rows(name)
                progress.show("input", done, len(self.features))
        self.publish(RESULT, self.columns, rows)


class DependenceCurves:
    """The rows of a call, stored and sampled, on which each input's curve is worked out."""

    def __init__(self, applied: AppliedModel, model_table: str) -> None:
        self._db = applied.db
        self._dialect = applied.dialect
        self._call = applied.call
        self._model = applied.model
        self._model_table = model_table
        labels = self._model.header.labels
        self._classes = [1] if len(labels) == 2 else list(range(len(labels)))
        self._inputs = {item.name: item for item in self._model.used_inputs}
        self._columns = {name: f"x{slot}" for slot, name in enumerate(self._inputs)}
        self._rows = self._db.scratch.create("rows", applied.rows_as_columns(carried=[]).sql)
        self._sample = draw_sample(self._db, self._call, self._rows, list(self._columns.values()))
        if not self._sample.count:
            raise Error(f"{applied.data.shown} has no usable row.", applied.data.span)

    def result_rows(self, name: str) -> list[list[object]]:
        """Return the rows of one input's curve."""
        item = self._inputs[name]
        if item.kind.is_categorical:
            points, levels = self._category_curve(self._columns[name])
            left_out = levels - len(points)
        else:
            points = self._ordered_curve(name, self._columns[name])
            left_out = None
        label_cells = [[self._model.header.labels[k]] for k in self._classes] or [[]]
        rows: list[list[object]] = []
        for value, means in points:
            number = None if item.kind.is_categorical else value
            for label, mean in zip(label_cells, means, strict=True):
                rows.append([name, self._text(item, value), *label, mean, number, left_out])
        return rows

    def _category_curve(self, x: str) -> tuple[list[_Point], int]:
        """Return the points of the category in column `x`, and how many levels it has in all."""
        db, dialect = self._db, self._dialect
        most = self._call[NUM_POINTS] or _USUAL_LEVELS
        counts = db.scratch.create(
            "levels",
            f"SELECT {dialect.as_text(x)} AS point, count(*) AS n FROM {self._rows} WHERE {x} IS NOT NULL GROUP BY 1",
        )
        (levels,) = db.row(f"SELECT count(*) FROM {counts}")
        order = f"ORDER BY n DESC, {dialect.as_text('point')} ASC"
        commonest = f"SELECT * FROM {counts} {order} LIMIT {_MOST_LEVELS}"
        candidates, values = self._store(
            f"SELECT point, row_number() OVER ({order}) - 1 AS spot FROM ({commonest}) AS q"
        )
        return self._curve(x, candidates, values, most, telling_levels), levels

    def _ordered_curve(self, name: str, x: str) -> list[_Point]:
        most = self._call[NUM_POINTS] or _USUAL_POINTS
        median = self._median(x)
        candidates, values = self._store(self._ordered_candidates(name, x, most, median))
        middle = 0 if median is None or len(values) <= most else values.index(median)
        return self._curve(x, candidates, values, most, partial(turning_points, middle=middle))

    def _store(self, query: str) -> tuple[str, list[Any]]:
        """Store candidates, each a `point` with its `spot` in their order. Return the table and the points."""
        table = self._db.scratch.create("candidates", query)
        return table, [point for (point,) in self._db.rows(f"SELECT point FROM {table} ORDER BY spot ASC")]

    def _curve(
        self, x: str, candidates: str, values: list[Any], most: int, choose: Callable[[Floats, int], list[int]]
    ) -> list[_Point]:
        """Return at most `most` points, in order. Of more candidates, `choose` picks some from a rough curve."""
        if not values:
            return []
        count = self._sample.count
        if len(values) <= most:
            return sorted(zip(values, self._means(x, candidates, count).tolist(), strict=True))
        rough_count = max(1, _ROUGH_PREDICTIONS // len(values))
        rough = self._means(x, candidates, rough_count)
        spots = choose(rough, most)
        if rough_count < count:
            listed = ", ".join(map(str, spots))
            means = self._means(x, f"(SELECT * FROM {candidates} WHERE spot IN ({listed})) AS q", count)
        else:
            means = rough[spots]
        return sorted(zip([values[spot] for spot in spots], means.tolist(), strict=True))

    def _median(self, x: str) -> float | None:
        """Return the value of the sample's middle row. A value that most rows have, such as 0, must be shown."""
        halves = f"SELECT {x}, ntile(2) OVER (ORDER BY {x} ASC) AS half FROM {self._sample.table} WHERE {x} IS NOT NULL"
        median: float | None = self._db.row(f"SELECT max({x}) FROM ({halves}) AS q WHERE half = 1")[0]
        return median

    def _ordered_candidates(self, name: str, x: str, steps: int, median: float | None) -> str:
        """Write the query of an ordered input's candidates.

        A prediction changes only at a cut, so they are the nearest values to each cut, in all the rows and not only in
        the sample. Even steps through the sample's distinct values fill the gaps.
        """
        present = f"(SELECT {x} FROM {self._rows} WHERE {x} IS NOT NULL) AS q"
        rows, ranks = ranked(self._dialect, present, {x: _cuts(self._model, name)})
        cells = f"SELECT {x}, {ranks[x]} AS cell FROM {rows}"
        ends = self._db.scratch.create(
            "ends", f"SELECT min({x}) AS low, max({x}) AS high FROM ({cells}) AS q GROUP BY cell"
        )
        distinct = f"SELECT DISTINCT {x} FROM {self._sample.table} WHERE {x} IS NOT NULL"
        parts = f"SELECT {x}, ntile({steps}) OVER (ORDER BY {x} ASC) AS part FROM ({distinct}) AS q"
        points = (
            f"SELECT low AS point FROM {ends} UNION SELECT high FROM {ends} "
            f"UNION SELECT min({x}) FROM ({parts}) AS q GROUP BY part"
        )
        if median is not None:
            points += f" UNION SELECT {self._dialect.number(median)}"
        return f"SELECT point, row_number() OVER (ORDER BY point ASC) - 1 AS spot FROM ({points}) AS q"

    def _means(self, x: str, points: str, count: int) -> Floats:
        """Return a row for each point, of the mean predictions for the sample's first `count` rows."""
        dialect, header = self._dialect, self._model.header
        values = ", ".join(f"point AS {x}" if column == x else column for column in self._columns.values())
        changed = f"SELECT spot AS c0, {values} FROM {self._sample.table} CROSS JOIN {points} WHERE place < {count}"
        scored = predictions(dialect, self._model, ScoringRows(changed, 1), lambda: self._model_table)
        total = "1"
        if header.distribution is Distribution.RAWCOUNT:
            total = dialect.total([f"p{k}" for k in range(header.outputs)])
        means = ", ".join(f"avg(p{k} / {total})" for k in self._classes) or "avg(prediction)"
        return np.array(self._db.rows(f"SELECT {means} FROM ({scored}) AS q GROUP BY c0 ORDER BY c0 ASC"), dtype=float)

    def _text(self, item: Input, value: Any) -> str:
        if item.kind in (Kind.TIME, Kind.INTERVAL):
            return time_text(value, item.kind, self._model.header.input_types.get(item.name, ""))
        return str(value)


def _cuts(model: Model, name: str) -> Floats:
    """Return the values at which the model cuts an input, in order. Of very many, those whose splits gained most."""
    nodes = model.nodes.assign(gain=model.nodes["gain"].to_numpy()[model.parents])
    rules = pd.concat(frame[["input", "high", "gain"]] for frame in (nodes, model.surrogates) if frame is not None)
    gains = rules[rules["input"] == name].groupby("high")["gain"].sum()
    return np.sort(gains.nlargest(_MOST_CUTS).index.to_numpy(float))


PARTIAL_DEPENDENCE = Function(
    "PartialDependence",
    "For each `feature` and some of its values: the mean `prediction` if every row had that `value`. For classes "
    "it is the probability of `label`: the second of two, or each of more. `numeric_value` is an ordered value "
    "as a number, in seconds for a time. `levels_left_out` counts a category's levels that are not shown.",
    inputs=(ROWS_TO_SCORE, MODEL),
    arguments=(*ROW_ARGUMENTS, INPUT_COLUMNS, NUM_POINTS, MAX_ROWS, SEED),
    runner=PartialDependence,
)
