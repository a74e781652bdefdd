"""AutoTune's trials so far, and when to give one up."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from indb_trees.functions.tune.search import Point

# A trial is compared with the others' median at a stage once this many have reached it.
_LEAST_COMPARED = 3


@dataclass
class Trial:
    point: Point
    status: str = "complete"
    loss: float = math.inf
    seconds: float = 0


class Hopeless(Exception):
    pass


class Trials(list[Trial]):
    def __init__(self) -> None:
        # The losses after so many folds, or at a checkpoint within the first fold.
        self._stages: dict[tuple[int, int], list[float]] = defaultdict(list)
        # For each checkpoint: whether each trial was worse there than before.
        self._worsened: dict[int, list[bool]] = defaultdict(list)

    @property
    def best(self) -> Trial:
        return min((trial for trial in self if trial.status == "complete"), key=lambda trial: trial.loss)

    def judge(self, trial: Trial, folds: int, checkpoint: int, loss: float) -> None:
        """A trial is hopeless if it is behind the best, and either behind most others or getting worse."""
        others, is_worsening = self._stages[folds, checkpoint], checkpoint > 0 and loss > trial.loss
        is_behind = len(others) >= _LEAST_COMPARED and loss > statistics.median(others)
        if checkpoint and math.isfinite(trial.loss):
            self._worsened[checkpoint].append(is_worsening)
        trial.loss = trial.loss if is_worsening else loss
        others.append(trial.loss)
        if self and (is_behind or is_worsening) and loss > self.best.loss:
            raise Hopeless

    def overfit_by(self, depth: int) -> bool:
        """Whether there is a checkpoint up to this depth at which every tree got worse."""
        return any(checkpoint <= depth and len(seen) > 1 and all(seen) for checkpoint, seen in self._worsened.items())
