"""AutoTune: try settings on held-out rows, and train the best of them on all rows."""

from __future__ import annotations

import math
import statistics
import time
from contextlib import closing
from dataclasses import replace

from indb_trees.functions.evaluate.objectives import UNDEFINED_BY_PREDICTION, why_undefined
from indb_trees.functions.framework.call import BoundCall, Given
from indb_trees.functions.framework.running import RESULT
from indb_trees.functions.framework.spec import Real, Trainer, Whole
from indb_trees.functions.train.arguments import check_arguments, check_source
from indb_trees.functions.tune.crossvalidation import CrossValidation, Fold
from indb_trees.functions.tune.ranges import RANGES, Ranges
from indb_trees.functions.tune.search import Point, Range, search
from indb_trees.functions.tune.trials import Hopeless, Trial, Trials
from indb_trees.learn.data import holdout
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Progress
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics.figures import Figures, as_loss

# A search that only proposes what it has tried has run out of points.
_MOST_REPEATS = 200


class Tuning(CrossValidation):
    def check(self) -> None:
        super().check()
        call = self.call
        if "NumFolds" in call and ("ValidationTable" in self.tables or "ValidationFraction" in call):
            raise call.error("NumFolds", "NumFolds cannot be used with a ValidationTable or ValidationFraction.")
        if call["Objective"] == "pinball" and call["LossFunction"] != "quantile":
            raise call.error("Objective", "The objective pinball needs XGBoost with LossFunction('quantile').")
        self.ranges = Ranges(call, has_fixed_bins="SplitsTable" in self.tables or self.reading.is_key_value)
        kinds: dict[type, str] = {Whole: "BIGINT", Real: "DOUBLE"}
        types = {argument.name: kinds.get(type(argument.values), "VARCHAR") for argument in call.function.arguments}
        self.columns = {"trial": "INTEGER", "status": "VARCHAR", "objective": "DOUBLE", "is_best": "BOOLEAN"}
        self.columns |= {name: types[name] for name in self.ranges.ranges}
        self.columns |= {"seconds": "DOUBLE"}
        self.trials = Trials()

    def run(self, progress: Progress) -> None:
        db, call, self.started = self.db, self.call, time.perf_counter()
        with db.transaction(is_reading=True):
            source = self.read().stored(db)
            held = self.read_validation(source)
            held = held and held.stored(db)
            ranges, self.metric = self._checked_ranges(source), call["Objective"] or self.own_metric(source)
            training, folds = self._dealt(source, held)
            self._check_folds(source, folds)
            most_bins = max(call["NumBins"], int(ranges["NumBins"].high) if "NumBins" in ranges else 0)
            data = self.binned(self._with({"NumBins": most_bins} if "NumBins" in ranges else {}), training)
        try:
            self._search(ranges, data, folds, progress)
        except db.interruptions:
            if not self.trials:
                raise
        best = self.trials.best
        if "OutputTable" in self.destinations:
            winner = self._with(best.point)
            everything = source.joined(db, held) if held else source
            self.train(winner, *self.prepared(winner, everything, None), progress)
        rows = [
            [number, trial.status, self._figure(trial), trial is best]
            + [
                trial.point.get(name, call[name] if name != "SplitMeasure" or source.labels else "variance")
                for name in ranges
            ]
            + [round(trial.seconds, 3)]
            for number, trial in enumerate(self.trials, 1)
        ]
        self.publish(RESULT, self.columns, rows)

    def _figure(self, trial: Trial) -> float | None:
        is_measured = trial.status == "complete" and math.isfinite(trial.loss)
        return as_loss(self.metric, trial.loss) if is_measured else None

    def _dealt(self, source: Source, held: Source | None) -> tuple[Source, list[Fold]]:
        """The rows to bin and the folds, with their class weights. Plain validation rows have no say in the bins."""
        db, call = self.db, self.call
        if "NumFolds" in call:
            source = self.weighted(source, self.class_factors(source))
            return source, self.folds(source, call["NumFolds"])
        if held is None:
            fraction = call["ValidationFraction"] or holdout.DEFAULT_FRACTION
            is_held = holdout.validation_rows(db, source.rows, source, fraction, call["Seed"], "validation")
            source, held = source.where(db, f"NOT {is_held}"), source.where(db, is_held).stored(db)
        factors = self.class_factors(source)
        return self.weighted(source, factors), [Fold("TRUE", self.weighted(held, factors))]

    def _check_folds(self, source: Source, folds: list[Fold]) -> None:
        """Refuse an objective that some fold's responses leave undefined, whatever the trial."""
        for number, fold in enumerate(folds, 1):
            if cause := why_undefined(self.db, self.metric, fold.held.rows, source.labels, self.event(source)):
                where, remedy = "the validation rows", "Hold out more rows"
                if len(folds) > 1:
                    where, remedy = f"fold {number} of {len(folds)}", "Use fewer folds"
                remedy = f"{remedy}, or leave" if source.labels else "Leave"
                raise self.call.error(
                    "Objective",
                    f"The objective {self.metric} is undefined on {where}, where {cause}{self._scarcity(source)}. "
                    f"{remedy} out Objective to tune by {self.own_metric(source)}.",
                )

    def _scarcity(self, source: Source) -> str:
        """Words on the rarest class, which is why a fold can lack one."""
        if not source.labels:
            return ""
        y, rows = self.db.row(f"SELECT y, count(*) FROM {source.rows} GROUP BY y ORDER BY 2 ASC, 1 ASC LIMIT 1")
        return f". The rarest class, '{source.labels[y]}', has {rows} of the {source.count} rows"

    def _search(self, ranges: dict[str, Range], data: Binned, folds: list[Fold], progress: Progress) -> None:
        call, repeats = self.call, 0
        self._try(Trial({}), data, folds)
        if math.isinf(self.trials[0].loss):
            raise call.error("Objective", f"The objective {self.metric} is undefined: {UNDEFINED_BY_PREDICTION}.")
        with closing(search(call["SearchMethod"], ranges, max(1, call["MaxEvals"] - 1), call["Seed"])) as points:
            point: Point | None = next(points)
            while point and len(self.trials) < call["MaxEvals"] and not self._is_late() and repeats < _MOST_REPEATS:
                trial = next((trial for trial in self.trials if trial.point == point), None)
                repeats = repeats + 1 if trial else 0
                trial = trial or self._try(Trial(point), data, folds)
                progress.show("trial", len(self.trials), call["MaxEvals"], f"best {abs(self.trials.best.loss):.5g}")
                try:
                    point = points.send(trial.loss)
                except StopIteration:
                    point = None

    def _try(self, trial: Trial, data: Binned, folds: list[Fold]) -> Trial:
        call, started, losses = self._with(trial.point), time.perf_counter(), list[float]()

        def loss_of(figures: Figures) -> float:
            value = figures[self.metric]
            return math.inf if math.isnan(value) else as_loss(self.metric, value)

        def judge(folds: int, checkpoint: int, loss: float) -> None:
            self.trials.judge(trial, folds, checkpoint, loss)
            if self.trials and self._is_late():
                raise Hopeless

        # Other arguments could hold a deep tree back.
        is_plain_tree = call.function.family == "DecisionTree" and set(trial.point) <= set(RANGES["DecisionTree"])
        try:
            if is_plain_tree and self.trials.overfit_by(call["MaxDepth"]):
                trial.loss = max(other.loss for other in self.trials)
                raise Hopeless
            for done, fold in enumerate(folds):
                if done:
                    judge(done, 0, statistics.fmean(losses))
                on_the_way = None if done else lambda checkpoint, figures: judge(0, checkpoint, loss_of(figures))
                losses.append(loss_of(self.measured(call, data, fold, [self.metric], on_the_way)))
            trial.loss = statistics.fmean(losses)
        except Hopeless:
            trial.status = "stopped"
        trial.seconds = time.perf_counter() - started
        self.trials.append(trial)
        return trial

    def _is_late(self) -> bool:
        return bool(time.perf_counter() - self.started > self.call["MaxTime"])

    def _with(self, point: Point) -> BoundCall[Trainer]:
        """The call as the trainer would get it. ValidationFraction is then only for a trainer that needs it."""
        given = self.call.given | {name: Given(value, [], self.call.span) for name, value in point.items()}
        if not (self.call["Prune"] == "reducederror" or self.call["EarlyStoppingRounds"]):
            given.pop("ValidationFraction", None)
        return replace(self.call, given=given)

    def _checked_ranges(self, source: Source) -> dict[str, Range]:
        """Their ends are checked now, and not in some late trial."""
        ranges = self.ranges.on(source)
        for name, own in ranges.items():
            for value in own.options or (own.at(0), own.at(1)):
                check_arguments(self._with({name: value}), set(self.tables) - {"ValidationTable"})
                check_source(self.db, self._with({name: value}), source)
        return ranges
