"""The ways in which AutoTune picks its next trial."""

from __future__ import annotations

import itertools
import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Point = dict[str, Any]
# It yields each point, and is sent that point's loss.
Search = Generator[Point, float, None]
_POPULATION = 10


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, or `options`."""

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
        """The value that lies so far along it."""
        if self.options or self.is_whole:
            place = min(int(share * self.size), int(self.size) - 1)
            return self.options[place] if self.options else int(self.low) + place
        value = (
            self.low * (self.high / self.low) ** share
            if self.is_logarithmic
            else self.low + share * (self.high - self.low)
        )
        return min(max(float(f"{value:.4g}"), self.low), self.high)


def search(method: str, ranges: Mapping[str, Range], count: int, seed: int) -> Search:
    """About `count` points are wanted."""
    random, width = np.random.default_rng(seed % 2**64), len(ranges)

    def point(shares: Sequence[float]) -> Point:
        return {name: own.at(share) for (name, own), share in zip(ranges.items(), shares, strict=True)}

    if method in ("ga", "bayesian"):
        yield from _adaptive(method, ranges, _hypercube(width, min(count, _POPULATION), random), seed)
        return
    if method == "grid":
        shares = _grid(list(ranges.values()), count)
    else:
        shares = _hypercube(width, count, random) if method == "lhs" else random.random((count, width)).tolist()
    for own in shares:
        yield point(own)


def _hypercube(width: int, count: int, random: np.random.Generator) -> list[list[float]]:
    from scipy.stats import qmc

    return list(qmc.LatinHypercube(width, rng=random).random(count).tolist())


def _grid(ranges: Sequence[Range], count: int) -> list[list[float]]:
    """The finest even grid of at most `count` points."""
    sizes = [1] * len(ranges)
    while growing := [
        i for i, size in enumerate(sizes) if size < ranges[i].size and math.prod(sizes) // size * (size + 1) <= count
    ]:
        sizes[min(growing, key=sizes.__getitem__)] += 1
    return [
        list(shares)
        for shares in itertools.product(
            *(np.linspace(0, 1, n).tolist() if n > 2 else [[0.5], [0.25, 0.75]][n - 1] for n in sizes)
        )
    ]


def _adaptive(method: str, ranges: Mapping[str, Range], first: list[list[float]], seed: int) -> Search:
    """Optuna searches shares of the ranges, starting from a Latin hypercube."""
    import optuna

    samplers, seed = optuna.samplers, seed % 2**32
    sampler = (
        samplers.NSGAIISampler(population_size=_POPULATION, seed=seed)
        if method == "ga"
        else samplers.TPESampler(seed=seed)
    )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=sampler)
        for shares in first:
            study.enqueue_trial(dict(zip(ranges, shares, strict=True)))
        while True:
            trial = study.ask()
            study.tell(trial, (yield {name: own.at(trial.suggest_float(name, 0, 1)) for name, own in ranges.items()}))
    finally:
        optuna.logging.set_verbosity(verbosity)
