"""Running AutoTune's trials, and giving up those that cannot win."""

from __future__ import annotations

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from indb_trees.functions.common.arguments import OBJECTIVE
from indb_trees.functions.common.objectives import UNDEFINED_BY_PREDICTION
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.train.arguments import EARLY_STOPPING_ROUNDS, MAX_DEPTH, PRUNE, SEED, VALIDATION_FRACTION
from indb_trees.functions.train.pipeline import TrainingPipeline
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.functions.tune.arguments import MAX_EVALS, MAX_TIME, SEARCH_METHOD
from indb_trees.functions.tune.folds import Fold, measure_fold
from indb_trees.functions.tune.ranges import usually_tuned
from indb_trees.functions.tune.search import Point, Range, search
from indb_trees.learn.binned.table import Binned
from indb_trees.metrics.figures import Figures
from indb_trees.metrics.names import as_loss

# A trial is compared with the others' median at a stage once this many have reached it.
_LEAST_COMPARED = 3
# A search that only proposes what it has tried has run out of points.
_MOST_REPEATS = 200


@dataclass
class Trial:
    """One point, and how well it did. A lower `loss` is better, whatever the metric."""

    point: Point
    status: Literal["complete", "stopped"] = "complete"
    loss: float = math.inf
    seconds: float = 0


class TrialStopped(Exception):
    """Raised inside a trial to give it up."""


def trial_call(call: TrainerCall, point: Point) -> TrainerCall:
    """Return AutoTune's call as the trainer gets it at a point."""
    # ValidationFraction sets apart the rows that judge the trials. A trainer sees it only if it needs such rows itself.
    if call.get(PRUNE) != "reducederror" and not call.get(EARLY_STOPPING_ROUNDS):
        call = call.without(VALIDATION_FRACTION)
    return call.with_values(point)


class TrialHistory:
    """The trials that have ended, and the losses that all had on the way."""

    def __init__(self) -> None:
        self.trials: list[Trial] = []
        # The losses after so many folds, or at a checkpoint within the first fold.
        self._stages: dict[tuple[int, int], list[float]] = defaultdict(list)
        # For each checkpoint: whether each trial was worse there than before.
        self._worsened: dict[int, list[bool]] = defaultdict(list)

    @property
    def best(self) -> Trial:
        return min((trial for trial in self.trials if trial.status == "complete"), key=lambda trial: trial.loss)

    def find(self, point: Point) -> Trial | None:
        return next((trial for trial in self.trials if trial.point == point), None)

    def judge(self, trial: Trial, folds: int, checkpoint: int, loss: float) -> None:
        """Record a running trial's loss. Stop it if it is behind the best, and behind most others or getting worse."""
        others = self._stages[folds, checkpoint]
        is_behind = len(others) >= _LEAST_COMPARED and loss > statistics.median(others)
        is_worsening = checkpoint > 0 and loss > trial.loss
        if checkpoint and math.isfinite(trial.loss):
            self._worsened[checkpoint].append(is_worsening)
        if not is_worsening:
            trial.loss = loss
        others.append(trial.loss)
        if self.trials and (is_behind or is_worsening) and loss > self.best.loss:
            raise TrialStopped

    def overfit_by(self, depth: int) -> bool:
        """Whether there is a checkpoint up to this depth at which every tree got worse."""
        return any(checkpoint <= depth and len(seen) > 1 and all(seen) for checkpoint, seen in self._worsened.items())


class TrialRunner:
    """A search on binned rows, which fills `history`. MaxTime counts from `started`, a reading of `perf_counter`."""

    def __init__(
        self,
        pipeline: TrainingPipeline,
        call: TrainerCall,
        data: Binned,
        folds: Sequence[Fold],
        metric: str,
        started: float,
    ) -> None:
        self.history = TrialHistory()
        self._pipeline = pipeline
        self._call = call
        self._data = data
        self._folds = folds
        self._metric = metric
        self._started = started

    def run(self, ranges: Mapping[str, Range], progress: ProgressDisplay) -> None:
        """Try the trainer's defaults, and then the search's points until trials, time or points run out."""
        call, history = self._call, self.history
        if math.isinf(self._try({}).loss):
            raise call.error(OBJECTIVE, f"The objective {self._metric} is undefined: {UNDEFINED_BY_PREDICTION}.")
        most_trials = call[MAX_EVALS]
        repeats = 0
        with closing(search(call[SEARCH_METHOD], ranges, max(1, most_trials - 1), call[SEED])) as points:
            point = next(points)
            while len(history.trials) < most_trials and not self._is_late() and repeats < _MOST_REPEATS:
                earlier = history.find(point)
                repeats = repeats + 1 if earlier else 0
                trial = earlier or self._try(point)
                progress.show("trial", len(history.trials), most_trials, f"best {abs(history.best.loss):.5g}")
                try:
                    point = points.send(trial.loss)
                except StopIteration:
                    return

    def _try(self, point: Point) -> Trial:
        trial = Trial(point)
        started = time.perf_counter()
        try:
            trial.loss = self._mean_loss(trial)
        except TrialStopped:
            trial.status = "stopped"
        trial.seconds = time.perf_counter() - started
        self.history.trials.append(trial)
        return trial

    def _mean_loss(self, trial: Trial) -> float:
        """Return a trial's mean loss over the folds, unless it is stopped on the way."""
        call = trial_call(self._call, trial.point)
        # Other arguments could hold a deep tree back.
        is_plain_tree = call.function.family == "DecisionTree" and set(trial.point) <= usually_tuned("DecisionTree")
        if is_plain_tree and self.history.overfit_by(call[MAX_DEPTH]):
            trial.loss = max(other.loss for other in self.history.trials)
            raise TrialStopped

        def judge_checkpoint(checkpoint: int, figures: Figures) -> None:
            self._judge(trial, 0, checkpoint, self._loss(figures))

        losses: list[float] = []
        for fold in self._folds:
            if losses:
                self._judge(trial, len(losses), 0, statistics.fmean(losses))
            on_checkpoint = None if losses else judge_checkpoint
            figures = measure_fold(self._pipeline, call, self._data, fold, [self._metric], on_checkpoint)
            losses.append(self._loss(figures))
        return statistics.fmean(losses)

    def _judge(self, trial: Trial, folds: int, checkpoint: int, loss: float) -> None:
        self.history.judge(trial, folds, checkpoint, loss)
        # The first trial always ends, so that there is a best one.
        if self.history.trials and self._is_late():
            raise TrialStopped

    def _loss(self, figures: Figures) -> float:
        figure = figures[self._metric]
        return math.inf if math.isnan(figure) else as_loss(self._metric, figure)

    def _is_late(self) -> bool:
        return time.perf_counter() - self._started > self._call[MAX_TIME]
