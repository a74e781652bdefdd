"""AutoTune: try settings on held-out rows, and train the best of them on all rows."""

from __future__ import annotations

import math
import statistics
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, replace

from indb_trees.errors import Error, suggestion
from indb_trees.functions.arguments import check_arguments, check_source
from indb_trees.functions.call import BoundCall, Given, parsed
from indb_trees.functions.crossvalidation import CrossValidation, Figures, Fold
from indb_trees.functions.running import RESULT
from indb_trees.functions.search import Point, Range, search
from indb_trees.functions.spec import Choice, Real, Trainer, Whole, find
from indb_trees.learn import holdout
from indb_trees.learn.assessment import CLASS_METRICS, HIGHER_IS_BETTER, VALUE_METRICS
from indb_trees.learn.binned import Binned
from indb_trees.learn.settings import Progress
from indb_trees.learn.source import Source
from indb_trees.learn.worth import TESTS
from indb_trees.syntax.nodes import Value

_MEASURES = {True: ("gini", "entropy", "gainratio", "chisquare", "chaid"), False: ("variance", "ftest", "chaid")}
# SAS's ranges. The data gives those of SplitMeasure and Mtry.
RANGES: dict[str, dict[str, Range | None]] = {
    "DecisionTree": {"MaxDepth": Range(1, 19, True), "NumBins": Range(20, 200, True), "SplitMeasure": None},
    "DecisionForest": {
        "MaxDepth": Range(1, 29, True),
        "NumTrees": Range(20, 150, True),
        "SampleFraction": Range(0.1, 0.9),
        "Mtry": None,
    },
    "AdaBoost": {"MaxDepth": Range(1, 6, True), "IterNum": Range(20, 150, True)},
    "XGBoost": {
        "MaxDepth": Range(1, 6, True),
        "NumBins": Range(20, 100, True),
        "IterNum": Range(20, 150, True),
        "SampleFraction": Range(0.1, 1),
        "Mtry": None,
        "ShrinkageFactor": Range(0.01, 1),
        "RegularizationAlpha": Range(0, 10),
        "RegularizationLambda": Range(0, 10),
    },
}
_TUNABLE = {name for ranges in RANGES.values() for name in ranges}
_TUNABLE |= {"MinNodeSize", "MinLeafSize", "MaxBranches", "MinGain", "Variance", "ColumnSubSampling"}
_TUNABLE |= {"MissingValues", "Alpha", "Confidence"}
_EXCLUDED_BY = {"NumBins": "NumSplits", "SampleFraction": "TreeSize", "Mtry": "ColumnSubSampling"}
# A trial is compared with the others' median at a stage once this many have reached it.
_LEAST_COMPARED = 3
_MOST_REPEATS = 200


@dataclass
class _Trial:
    point: Point
    status: str = "complete"
    loss: float = math.inf
    seconds: float = 0


class _Hopeless(Exception):
    pass


class Tuning(CrossValidation):
    def check(self) -> None:
        super().check()
        call = self.call
        if "NumFolds" in call and ("ValidationTable" in self.tables or "ValidationFraction" in call):
            raise call.error("NumFolds", "NumFolds cannot be used with a ValidationTable or ValidationFraction.")
        own = dict(map(self._range, call.given["TuneRanges"].items if "TuneRanges" in call else []))
        self.ranges = {
            name: usual for name, usual in RANGES[call.function.family].items() if self._is_free(name, own)
        } | own
        if not self.ranges:
            raise Error(
                "Every argument that AutoTune would tune is fixed. Leave one out, or give TuneRanges.", call.span
            )
        kinds: dict[type, str] = {Whole: "BIGINT", Real: "DOUBLE"}
        types = {argument.name: kinds.get(type(argument.values), "VARCHAR") for argument in call.function.arguments}
        self.columns = {"trial": "INTEGER", "status": "VARCHAR", "objective": "DOUBLE", "is_best": "BOOLEAN"}
        self.columns |= {name: types[name] for name in self.ranges}
        self.columns |= {"seconds": "DOUBLE"}
        self.stages: dict[tuple[int, int], list[float]] = defaultdict(list)
        # For each depth that a tree was measured at: whether it was worse there than before.
        self.worsened: dict[int, list[bool]] = defaultdict(list)
        self.trials: list[_Trial] = []

    def run(self, progress: Progress) -> None:
        engine, call, self.started = self.engine, self.call, time.perf_counter()
        with engine.tuned():
            with engine.transaction():
                source = self.read().stored(engine)
                held = self.reading.validation(source)
                held = held and held.stored(engine)
                ranges, self.metric = self._resolved(source), self._objective(source)
                training, folds = self._dealt(source, held)
                most_bins = max(call["NumBins"], int(ranges["NumBins"].high) if "NumBins" in ranges else 0)
                data = self.binned(self._with({"NumBins": most_bins} if "NumBins" in ranges else {}), training)
            try:
                self._search(ranges, data, folds, progress)
            except KeyboardInterrupt:
                if not any(trial.status == "complete" for trial in self.trials):
                    raise
            best = min((trial for trial in self.trials if trial.status == "complete"), key=lambda trial: trial.loss)
            if "OutputTable" in self.destinations:
                winner = self._with(best.point)
                everything = source.joined(engine, held) if held else source
                self.train(winner, *self.prepared(winner, everything, None), progress)
        sign = -1 if self.metric in HIGHER_IS_BETTER else 1
        rows = [
            [number, trial.status, sign * trial.loss if trial.status == "complete" else None, trial is best]
            + [
                trial.point.get(name, call[name] if name != "SplitMeasure" or source.labels else "variance")
                for name in ranges
            ]
            + [round(trial.seconds, 3)]
            for number, trial in enumerate(self.trials, 1)
        ]
        self.publish(RESULT, self.columns, rows)

    def _dealt(self, source: Source, held: Source | None) -> tuple[Source, list[Fold]]:
        """The rows to bin, and the folds. Plain validation rows have no say in the bins."""
        engine, call = self.engine, self.call
        if "NumFolds" in call:
            return source, self.folds(source, call["NumFolds"])
        if held is None:
            fraction = call["ValidationFraction"] or holdout.DEFAULT_FRACTION
            is_held = holdout.validation_rows(
                engine, source.rows, len(source.labels), fraction, call["Seed"], "validation"
            )
            source, held = source.where(engine, f"NOT {is_held}"), source.where(engine, is_held).stored(engine)
        return source, [Fold("TRUE", held)]

    def _search(self, ranges: dict[str, Range], data: Binned, folds: list[Fold], progress: Progress) -> None:
        call, repeats = self.call, 0
        self._try(_Trial({}), data, folds)
        if math.isinf(self.trials[0].loss):
            raise call.error("Objective", f"The objective {self.metric} is undefined on the validation rows.")
        with closing(search(call["SearchMethod"], ranges, max(1, call["MaxEvals"] - 1), call["Seed"])) as points:
            point: Point | None = next(points)
            while point and len(self.trials) < call["MaxEvals"] and not self._is_late() and repeats < _MOST_REPEATS:
                trial = next((trial for trial in self.trials if trial.point == point), None)
                repeats = repeats + 1 if trial else 0
                trial = trial or self._try(_Trial(point), data, folds)
                progress.show("trial", len(self.trials), call["MaxEvals"], f"best {abs(self._best_loss()):.5g}")
                try:
                    point = points.send(trial.loss)
                except StopIteration:
                    point = None

    def _try(self, trial: _Trial, data: Binned, folds: list[Fold]) -> _Trial:
        call, started, losses = self._with(trial.point), time.perf_counter(), list[float]()

        def loss_of(figures: Figures) -> float:
            value = figures[self.metric]
            return math.inf if math.isnan(value) else -value if self.metric in HIGHER_IS_BETTER else value

        def judge(stage: tuple[int, int], loss: float) -> None:
            """Hopeless is behind most others at this stage, or behind the best and getting worse."""
            others, is_worsening = self.stages[stage], stage[1] > 0 and loss > trial.loss
            is_behind = len(others) >= _LEAST_COMPARED and loss > statistics.median(others)
            others.append(trial.loss if is_worsening else loss)
            if stage[1] and math.isfinite(trial.loss):
                self.worsened[stage[1]].append(is_worsening)
            trial.loss = min(loss, trial.loss) if stage[1] else loss
            if self.trials and (self._is_late() or ((is_behind or is_worsening) and loss > self._best_loss())):
                raise _Hopeless

        try:
            if self._is_too_deep(call):
                trial.loss = max(other.loss for other in self.trials)
                raise _Hopeless
            for done, fold in enumerate(folds):
                if done:
                    judge((done, 0), statistics.fmean(losses))
                on_the_way = None if done else lambda stage, figures: judge((0, stage), loss_of(figures))
                losses.append(loss_of(self.measured(call, data, fold, [self.metric], on_the_way)))
            trial.loss = statistics.fmean(losses)
        except _Hopeless:
            trial.status = "stopped"
        trial.seconds = time.perf_counter() - started
        self.trials.append(trial)
        return trial

    def _is_too_deep(self, call: BoundCall[Trainer]) -> bool:
        """Whether a tree would reach a depth at which all the others overfitted, with nothing to hold it back."""
        return (
            call.function.family == "DecisionTree"
            and set(self.ranges) <= set(RANGES["DecisionTree"])
            and any(depth <= call["MaxDepth"] and len(seen) > 1 and all(seen) for depth, seen in self.worsened.items())
        )

    def _best_loss(self) -> float:
        return min(trial.loss for trial in self.trials if trial.status == "complete")

    def _is_late(self) -> bool:
        return bool(time.perf_counter() - self.started > self.call["MaxTime"])

    def _with(self, point: Point) -> BoundCall[Trainer]:
        """The call as the trainer would get it. ValidationFraction is then only for a trainer that needs it."""
        given = self.call.given | {name: Given(value, [], self.call.span) for name, value in point.items()}
        if not (self.call["Prune"] == "reducederror" or self.call["EarlyStoppingRounds"]):
            given.pop("ValidationFraction", None)
        return replace(self.call, given=given)

    def _objective(self, source: Source) -> str:
        metrics = CLASS_METRICS if source.labels else VALUE_METRICS
        if (metric := self.call["Objective"] or metrics[0]) not in metrics:
            kind = "classification" if source.labels else "regression"
            raise self.call.error(
                "Objective", f"The objective {metric} is not for {kind}. Choose from: {', '.join(metrics)}."
            )
        return metric

    def _is_free(self, name: str, own: dict[str, Range]) -> bool:
        has_fixed_bins = name == "NumBins" and ("SplitsTable" in self.tables or self.reading.is_key_value)
        rival = _EXCLUDED_BY.get(name, "")
        return not (
            name in self.call
            or rival in self.call
            or rival in own
            or has_fixed_bins
            or not find(name, self.call.function.arguments)
        )

    def _range(self, item: Value) -> tuple[str, Range]:
        name, *texts = (part.strip() for part in item.text.split(":"))
        tunable = [argument for argument in self.call.function.arguments if argument.name in _TUNABLE]
        if not (argument := find(name, tunable)):
            raise Error(f"AutoTune cannot tune {name}. {suggestion(name, (a.name for a in tunable))}", item.span)
        if not self._is_free(argument.name, {}):
            raise Error(f"{argument.name} cannot be tuned, because the call fixes it.", item.span)
        values = [parsed(argument, [Value(text, item.span)], item.span).value for text in texts]
        if isinstance(argument.values, Choice) and values:
            return argument.name, Range(options=tuple(values))
        if len(values) != 2 or not 0 <= values[0] <= values[1]:
            raise Error(
                f"A range is the name, the least and the greatest value, as in 'MaxDepth:2:8', not '{item.text}'.",
                item.span,
            )
        return argument.name, Range(values[0], values[1], isinstance(argument.values, Whole))

    def _resolved(self, source: Source) -> dict[str, Range]:
        """With the ranges that depend on the data. Their ends are checked now, and not in some late trial."""
        call, suited = self.call, _MEASURES[bool(source.labels)]
        is_weighted = source.labels and (source.is_weighted or "ClassWeights" in call)
        measures = tuple(m for m in suited if not (is_weighted and m in TESTS))
        usual = {"Mtry": Range(1, len(source.inputs), True), "SplitMeasure": Range(options=measures)}
        ranges = {name: own or usual[name] for name, own in self.ranges.items()}
        for name, own in ranges.items():
            for value in own.options or (own.at(0), own.at(1)):
                if name == "SplitMeasure" and value not in suited:
                    raise call.error("TuneRanges", f"SplitMeasure('{value}') does not suit this response.")
                check_arguments(self._with({name: value}), set(self.tables) - {"ValidationTable"})
                check_source(self.engine, self._with({name: value}), source)
        return ranges
