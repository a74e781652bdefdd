"""PartialDependence: the mean prediction if every row had one value of an input."""

from __future__ import annotations

import numpy as np
import pandas as pd

from indb_trees.errors import Error, suggestion
from indb_trees.functions.explain.experiments import draw_sample
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.functions.predict.applying import Applying
from indb_trees.learn.data.ranks import ranked
from indb_trees.learn.settings import Progress
from indb_trees.metrics.figures import Floats
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Distribution, Model
from indb_trees.model.times import time_text
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import Rows, densified

USUAL_POINTS, USUAL_LEVELS = 20, 100
# The points are chosen among candidates: so many levels, or the values on both sides of so many cuts.
_MOST_LEVELS, _MOST_CUTS = 1000, 255
# A rough curve through all of them may take so many predictions.
_ROUGH_PREDICTIONS = 50_000
# As a share of the predictions' size, a smaller difference is rounding.
_ROUNDING = 1e-11


class PartialDependence(Job):
    def check(self) -> None:
        self.applying = Applying(self)
        model, call = self.applying.model, self.call
        known, labels = [item.name for item in model.header.inputs], model.header.labels
        self.names = (
            self.applying.inputs_in("InputColumns")
            if "InputColumns" in call
            else [item.name for item in model.used_inputs]
        )
        if unknown := [name for name in self.names if name not in known]:
            raise call.error("InputColumns", f"The model has no input {unknown[0]}. {suggestion(unknown[0], known)}")
        self.classes = [1] if len(labels) == 2 else list(range(len(labels)))
        self.columns = {"feature": "VARCHAR", "value": "VARCHAR"}
        if labels:
            self.columns["label"] = model.header.response_type
        self.columns |= {"prediction": "DOUBLE", "numeric_value": "DOUBLE", "levels_left_out": "BIGINT"}

    def run(self, progress: Progress) -> None:
        applying, db, call = self.applying, self.db, self.call
        # An input that no split uses still gets its flat line.
        applying.use(self.names)
        self.model = model = applying.model
        self.inputs = [f"x{slot}" for slot in range(len(model.used_inputs))]
        rows: list[list[object]] = []
        if self.names:
            self.rows = db.scratch.create("rows", densified(self.dialect, model, applying.rows(carried=[])).sql)
            self.sample, self.count = draw_sample(db, self.rows, self.inputs, call["MaxRows"], call["Seed"])
            if not self.count:
                raise Error(f"{applying.data.shown} has no usable row.", applying.data.span)
        columns = {item.name: (item, x) for item, x in zip(model.used_inputs, self.inputs, strict=True)}
        for done, name in enumerate(self.names, 1):
            with db.scratch.space():
                rows += self._curve(*columns[name])
            progress.show("input", done, len(self.names))
        self.publish(RESULT, self.columns, rows)

    def _curve(self, item: Input, x: str) -> list[list[object]]:
        """The result's rows for the input in column `x`."""
        is_category = item.kind.is_categorical
        most = self.call["NumPoints"] or (USUAL_LEVELS if is_category else USUAL_POINTS)
        median = None if is_category else self._median(x)
        query, levels = self._levels(x) if is_category else (self._numbers(item, x, most, median), None)
        candidates = self.db.scratch.create("candidates", query)
        points = [point for (point,) in self.db.rows(f"SELECT point FROM {candidates} ORDER BY spot ASC")]
        if not points:
            return []
        size = max(1, _ROUGH_PREDICTIONS // len(points)) if len(points) > most else self.count
        means, spots = self._means(x, candidates, size), list(range(len(points)))
        if len(points) > most:
            middle = 0 if median is None else points.index(median)
            spots = _telling_levels(means, most) if is_category else _turning_points(means, most, middle)
            means = means[spots]
        if size < self.count:
            chosen = f"(SELECT * FROM {candidates} WHERE spot IN ({', '.join(map(str, spots))}))"
            means = self._means(x, chosen, self.count)
        left_out = None if levels is None else levels - len(spots)
        labels, rows = [[self.model.header.labels[k]] for k in self.classes] or [[]], []
        for point, figures in sorted(zip((points[spot] for spot in spots), means.tolist(), strict=True)):
            for label, mean in zip(labels, figures, strict=True):
                rows.append(
                    [item.name, self._text(item, point), *label, mean, None if is_category else point, left_out]
                )
        return rows

    def _levels(self, x: str) -> tuple[str, int]:
        """A query of the commonest levels as `point`, each with its `spot` in that order; and the count of all."""
        level = self.dialect.as_text(x)
        counts = self.db.scratch.create(
            "levels", f"SELECT {level} AS point, count(*) AS n FROM {self.rows} WHERE {x} IS NOT NULL GROUP BY 1"
        )
        order = f"ORDER BY n DESC, {self.dialect.as_text('point')} ASC"
        commonest = f"(SELECT * FROM {counts} {order} LIMIT {_MOST_LEVELS})"
        query = f"SELECT point, row_number() OVER ({order}) - 1 AS spot FROM {commonest}"
        return query, self.db.row(f"SELECT count(*) FROM {counts}")[0]

    def _median(self, x: str) -> float | None:
        """The value of the sample's middle row. A value that most rows have, such as 0, must be shown."""
        halves = f"SELECT {x}, ntile(2) OVER (ORDER BY {x} ASC) AS half FROM {self.sample} WHERE {x} IS NOT NULL"
        median: float | None = self.db.row(f"SELECT max({x}) FROM ({halves}) WHERE half = 1")[0]
        return median

    def _numbers(self, item: Input, x: str, steps: int, median: float | None) -> str:
        """A query of values as `point`, each with its `spot` in their order.

        A prediction changes only at a cut, so they are the nearest values to each cut, in all the rows and not only in
        the sample. Even steps through the sample's distinct values fill the gaps.
        """
        present = f"(SELECT {x} FROM {self.rows} WHERE {x} IS NOT NULL)"
        rows, ranks = ranked(self.dialect, present, {x: _cuts(self.model, item.name)})
        cells = f"SELECT {x}, {ranks[x]} AS cell FROM {rows}"
        ends = self.db.scratch.create("ends", f"SELECT min({x}) AS low, max({x}) AS high FROM ({cells}) GROUP BY cell")
        distinct = f"SELECT DISTINCT {x} FROM {self.sample} WHERE {x} IS NOT NULL"
        parts = f"SELECT {x}, ntile({steps}) OVER (ORDER BY {x} ASC) AS part FROM ({distinct})"
        points = (
            f"SELECT low AS point FROM {ends} UNION SELECT high FROM {ends} "
            f"UNION SELECT min({x}) FROM ({parts}) GROUP BY part"
        )
        if median is not None:
            points += f" UNION SELECT {self.dialect.number(median)}"
        return f"SELECT point, row_number() OVER (ORDER BY point ASC) - 1 AS spot FROM ({points})"

    def _means(self, x: str, points: str, size: int) -> Floats:
        """A row for each point, of the mean predictions for the sample's first `size` rows."""
        dialect, model = self.dialect, self.model
        values = ", ".join(f"point AS {x}" if name == x else name for name in self.inputs)
        changed = Rows(f"SELECT spot AS c0, {values} FROM {self.sample} CROSS JOIN {points} WHERE place < {size}", 1)
        scored = predictions(dialect, model, changed, lambda: self.table("Model").sql)
        is_counted = model.header.distribution is Distribution.RAWCOUNT
        total = dialect.total([f"p{k}" for k in range(model.header.outputs)]) if is_counted else "1"
        means = ", ".join(f"avg(p{k} / {total})" for k in self.classes) or "avg(prediction)"
        return np.array(self.db.rows(f"SELECT {means} FROM ({scored}) GROUP BY c0 ORDER BY c0 ASC"), dtype=float)

    def _text(self, item: Input, point: float) -> str:
        if item.kind in (Kind.TIME, Kind.INTERVAL):
            return time_text(point, item.kind, self.model.header.input_types.get(item.name, ""))
        return str(point)


def _cuts(model: Model, name: str) -> Floats:
    """The values at which the model cuts an input, in order. Of very many, those whose splits gained most."""
    nodes = model.nodes.assign(gain=model.nodes["gain"].to_numpy()[model.parents])
    rules = pd.concat(frame[["input", "high", "gain"]] for frame in (nodes, model.surrogates) if frame is not None)
    gains = rules[rules["input"] == name].groupby("high")["gain"].sum()
    return np.sort(gains.nlargest(_MOST_CUTS).index.to_numpy(float))


def _turning_points(means: Floats, count: int, middle: int) -> list[int]:
    """`count` spots that trace a curve: the `middle`, the ends, and then always the farthest from the line so far."""
    noise, spots = _ROUNDING * np.abs(means).max(), np.arange(len(means))
    chosen = np.unique([0, len(means) - 1] if count == 2 else [middle, 0, len(means) - 1][:count])
    while len(chosen) < count:
        after = np.searchsorted(chosen, spots).clip(1)
        left, right = chosen[after - 1], chosen[after]
        line = means[left] + (means[right] - means[left]) * ((spots - left) / (right - left))[:, None]
        away = np.abs(means[spots] - line).max(axis=1)
        # Once the curve is traced, the widest gap is halved.
        is_next = away >= away.max() - noise if away.max() > 2 * noise else np.minimum(spots - left, right - spots)
        chosen = np.sort(np.append(chosen, spots[np.argmax(is_next)]))
    return list(chosen.tolist())


def _telling_levels(means: Floats, count: int) -> list[int]:
    """`count` spots: half are the commonest levels, and the others those whose predictions stand out most."""
    common = (count + 1) // 2
    away = np.abs(means - np.median(means, axis=0)).max(axis=1) / (np.abs(means).max() or 1)
    outstanding = common + np.argsort(-away[common:].round(9), kind="stable")
    return sorted([*range(common), *outstanding[: count - common].tolist()])
