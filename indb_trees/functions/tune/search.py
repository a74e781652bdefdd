"""The ways in which AutoTune picks its next trial."""

from __future__ import annotations

import itertools
import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# A value for each tuned argument, by the argument's name.
Point = dict[str, Any]
# It yields each point, and is sent that point's loss.
Search = Generator[Point, float, None]
_POPULATION = 10


@dataclass(frozen=True)
class Range:
    """The values that one argument may be given: the numbers from `low` to `high`, or the `options`."""

    low: float = 0
    high: float = 0
    is_whole: bool = False
    options: tuple[object, ...] = ()

    @property
    def size(self) -> float:
        if self.options or self.low == self.high:
            return len(self.options) or 1
        return self.high - self.low + 1 if self.is_whole else math.inf

    @property
    def is_logarithmic(self) -> bool:
        return not self.is_whole and 0 < 50 * self.low <= self.high

    def at(self, share: float) -> object:
        """Return the value that lies this share of the way along the range."""
        if self.options or self.is_whole:
            place = min(int(share * self.size), int(self.size) - 1)
            return self.options[place] if self.options else int(self.low) + place
        if self.is_logarithmic:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + share * (self.high - self.low)
        rounded = float(f"{value:.4g}")
        return min(max(rounded, self.low), self.high)


def search(method: str, ranges: Mapping[str, Range], count: int, seed: int) -> Search:
    """Propose points in the ranges. About `count` are wanted, but an adaptive method goes on for ever."""
    random = np.random.default_rng(seed % 2**64)
    width = len(ranges)
    if method in ("ga", "bayesian"):
        first = _hypercube(width, min(count, _POPULATION), random)
        yield from _adaptive(method, ranges, first, seed)
        return
    if method == "grid":
        design = _grid(list(ranges.values()), count)
    elif method == "lhs":
        design = _hypercube(width, count, random)
    else:
        design = random.random((count, width)).tolist()
    for shares in design:
        yield _point(ranges, shares)


def _point(ranges: Mapping[str, Range], shares: Sequence[float]) -> Point:
    return {name: ranges[name].at(share) for name, share in zip(ranges, shares, strict=True)}


def _hypercube(width: int, count: int, random: np.random.Generator) -> list[list[float]]:
    from scipy.stats import qmc

    return list(qmc.LatinHypercube(width, rng=random).random(count).tolist())


def _grid(ranges: Sequence[Range], count: int) -> list[list[float]]:
    """Return the shares of the finest even grid of at most `count` points."""
    sizes = [1] * len(ranges)
    while True:
        points = math.prod(sizes)
        growable = [i for i, size in enumerate(sizes) if size < ranges[i].size and points // size * (size + 1) <= count]
        if not growable:
            return [list(shares) for shares in itertools.product(*map(_grid_steps, sizes))]
        sizes[min(growable, key=sizes.__getitem__)] += 1


def _grid_steps(size: int) -> list[float]:
    if size == 1:
        return [0.5]
    if size == 2:
        return [0.25, 0.75]
    return list(np.linspace(0, 1, size).tolist())


def _adaptive(method: str, ranges: Mapping[str, Range], first: list[list[float]], seed: int) -> Search:
    """Let Optuna search shares of the ranges, starting from the `first` ones."""
    import optuna

    sampler: optuna.samplers.BaseSampler
    if method == "ga":
        sampler = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=seed % 2**32)
    else:
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=sampler)
        for shares in first:
            study.enqueue_trial(dict(zip(ranges, shares, strict=True)))
        while True:
            trial = study.ask()
            loss = yield _point(ranges, [trial.suggest_float(name, 0, 1) for name in ranges])
            study.tell(trial, loss)
    finally:
        optuna.logging.set_verbosity(verbosity)
