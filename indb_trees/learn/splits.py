"""Finding each node's best split in a level's histograms, for all nodes at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.binned import Binned
from indb_trees.learn.credibility import believed_share, credibility
from indb_trees.learn.criteria import Criterion, Floats
from indb_trees.learn.cuts import Cuts, Levels
from indb_trees.learn.draws import Candidates
from indb_trees.learn.histogram import run_starts
from indb_trees.learn.lanes import Integers

Flags = NDArray[np.bool_]
# Gains this close are a tie, which the first input by name wins.
_TIE = 1e-9


@dataclass(frozen=True)
class Splits:
    """A row goes to the first branch if its bin is at most `cut`, or for a category, is one of `members`."""

    place: Integers
    input: Integers
    gain: Floats
    first: Integers
    missing_first: Flags
    cut: Integers
    members: NDArray[np.object_]


@dataclass(frozen=True)
class Level:
    """The nodes being split."""

    totals: Integers
    is_open: Flags
    candidates: Candidates
    # The gain that one more degree of freedom finds in pure noise; None if no input has many levels.
    noise: Floats | None


@dataclass(frozen=True)
class _Scan:
    """Candidate splits, each with the cells up to one of `cells`, in their order, on its first side."""

    cells: Integers
    first: Integers
    gain: Floats
    missing_last: bool = False


class SplitSearch:
    def __init__(self, data: Binned, criterion: Criterion, scales: Floats, errors: Floats, least_rows: int) -> None:
        self.data, self.criterion, self.least_rows = data, criterion, least_rows
        self.units, self.errors = 1 / scales[:, None], errors

    def best(self, level: Level, cells: Integers, stats: Integers) -> Splits:
        if self.data.implied_bins is not None:
            cells, stats = self._with_implied_bins(level, cells, stats)
        with np.errstate(divide="ignore", invalid="ignore"):
            return _Search(self, level, cells, stats).best()

    def _with_implied_bins(self, level: Level, cells: Integers, stats: Integers) -> tuple[Integers, Integers]:
        assert self.data.implied_bins is not None
        starts = run_starts(cells // self.data.stride)
        groups = cells[starts] // self.data.stride
        places, slots = np.divmod(groups, level.candidates.slots)
        rest = level.totals[:, places] - np.add.reduceat(stats, starts, axis=1)
        added = (groups * self.data.stride + self.data.implied_bins[level.candidates.input_of(places, slots)])[
            rest[0] > 0
        ]
        at = np.searchsorted(cells, added)
        return np.insert(cells, at, added), np.insert(stats, at, rest[:, rest[0] > 0], axis=1)


class _Search:
    """A group is the cells of one node and one input."""

    def __init__(self, search: SplitSearch, level: Level, cells: Integers, stats: Integers) -> None:
        self.search, self.level, self.stats, self.criterion = search, level, stats, search.criterion
        groups = cells // search.data.stride
        self.bins = cells - groups * search.data.stride
        self.starts = run_starts(groups)
        self.sizes = np.diff(self.starts, append=len(cells))
        self.group = np.repeat(np.arange(len(self.starts)), self.sizes)
        self.places, slots = np.divmod(groups[self.starts], level.candidates.slots)
        self.inputs = level.candidates.input_of(self.places, slots)
        self.has_missing = self.bins[self.starts] == 0
        self.is_categorical = search.data.is_categorical[self.inputs]
        self.is_usable = level.is_open[self.places] & (self.sizes > 1)

    def best(self) -> Splits:
        scans = [*self._numeric_scans(), *self._categorical_scans()]
        top = np.zeros(len(self.level.is_open))
        places = [self.places[self.group[scan.cells]] for scan in scans]
        for scan, own in zip(scans, places, strict=True):
            starts = run_starts(own)
            top[own[starts]] = np.maximum(top[own[starts]], np.maximum.reduceat(scan.gain, starts))
        enough = np.where(top > 0, top * (1 - _TIE), np.inf)
        hits = [np.flatnonzero(scan.gain >= enough[own]) for scan, own in zip(scans, places, strict=True)]
        which = np.repeat(np.arange(len(scans)), [len(hit) for hit in hits])
        at = np.concatenate(hits)
        cell = np.concatenate([scan.cells[hit] for scan, hit in zip(scans, hits, strict=True)])
        first = np.hstack([scan.first[:, hit] for scan, hit in zip(scans, hits, strict=True)])
        group = self.group[cell]
        # Drawn inputs come in a random order, which spreads a forest's ties among them.
        order = np.lexsort((at, which, group))
        won = order[run_starts(self.places[group[order]])]

        units, totals = self.search.units, self.level.totals[:, self.places[group[won]]]
        left, right = first[:, won] * units, (totals - first[:, won]) * units
        gain = self.criterion.gain(left, right)
        real = self.criterion.is_real(gain, left, right, self.search.errors)
        won, totals = won[real], totals[:, real]
        group, cell, first = group[won], cell[won], first[:, won]

        first_is_larger = self.criterion.mass(left[:, real]) >= self.criterion.mass(right[:, real]) * (1 - _TIE)
        missing_last = np.array([scan.missing_last for scan in scans])[which[won]]
        missing_first = np.where(self.has_missing[group], ~missing_last, first_is_larger)
        members = np.full(len(won), None, dtype=object)
        for i in np.flatnonzero(self.is_categorical[group]):
            ordered, start = scans[which[won[i]]].cells, at[won[i]]
            begin = np.searchsorted(self._categorical_groups, group[i])
            before, after = (
                self.bins[ordered[begin : start + 1]],
                self.bins[ordered[start + 1 : begin + self.sizes[group[i]]]],
            )
            # The listed side comes first. It is the smaller, so that other levels go with the majority.
            scale, flip = self.search.data.scales[self.inputs[group[i]]], bool(first_is_larger[i])
            if isinstance(scale, Levels) and scale.has_rest and scale.bins - 1 in (after if flip else before):
                flip = not flip
            listed = np.sort(after if flip else before)
            members[i], missing_first[i] = listed[listed > 0], listed[0] == 0
            first[:, i] = totals[:, i] - first[:, i] if flip else first[:, i]
        return Splits(
            self.places[group], self.inputs[group], gain[real], first, missing_first, self._cuts(cell), members
        )

    def _cuts(self, cell: Integers) -> Integers:
        """Where a node has no rows in the bins after its cut, cut in the middle of that gap."""
        group = self.group[cell]
        inputs, cut = self.inputs[group], self.bins[cell]
        is_last = cell == self.starts[group] + self.sizes[group] - 1
        following = self.bins[np.minimum(cell + 1, len(self.bins) - 1)]
        gaps = np.flatnonzero(~is_last & (following > cut + 1) & ~self.is_categorical[group])
        for j in np.unique(inputs[gaps]):
            scale, own = self.search.data.scales[j], gaps[inputs[gaps] == j]
            if isinstance(scale, Cuts) and scale.centers is not None:
                middle = scale.centers[cut[own] - 1] / 2 + scale.centers[following[own] - 1] / 2
                cut[own] = np.searchsorted(scale.centers, middle, side="right").clip(cut[own], following[own] - 1)
        return np.where(is_last, self.search.data.bins[inputs] - 1, cut)

    def _numeric_scans(self) -> Iterator[_Scan]:
        wanted = self.is_usable & ~self.is_categorical
        cells = np.flatnonzero(np.repeat(wanted, self.sizes))
        scan = self._scan(cells, self._running(cells, wanted), wanted)
        scan.gain[self.bins[cells] == 0] = 0
        yield scan
        if (twice := wanted & self.has_missing).any():
            again = np.repeat(twice[wanted], self.sizes[wanted])
            missing = np.repeat(self.stats[:, self.starts[twice]], self.sizes[twice], axis=1)
            scan = self._scan(cells[again], scan.first.compress(again, axis=1) - missing, twice)
            yield _Scan(scan.cells, scan.first, scan.gain, missing_last=True)

    def _categorical_scans(self) -> Iterator[_Scan]:
        wanted = self.is_usable & self.is_categorical
        if not wanted.any():
            return
        cells = np.flatnonzero(np.repeat(wanted, self.sizes))
        group = self._categorical_groups = self.group[cells]
        places, totals = self.places[group], self.level.totals * self.search.units
        stats = self.stats[:, cells] * self.search.units
        mass = self.criterion.mass(stats)
        deviations = np.nan_to_num(
            self.criterion.means(stats) - self.criterion.means(totals)[:, places], posinf=0, neginf=0
        )
        belief = (
            credibility(group, mass, deviations, self.level.noise[self.places])
            if self.level.noise is not None
            else None
        )
        for rows in self.criterion.orderings(totals):
            deviation = deviations[rows[places], np.arange(len(cells))]
            # Rounded, so that levels with equal means keep the order of their names.
            mantissa, exponent = np.frexp(deviation if belief is None else deviation * belief)
            order = np.lexsort((np.ldexp(mantissa.round(9), exponent), group))
            scan = self._scan(cells[order], self._running(cells[order], wanted), wanted)
            if belief is not None:
                # A gain is a squared difference.
                scan.gain[:] *= believed_share(self.sizes[wanted], mass[order], deviation[order], belief[order]) ** 2
            yield scan

    def _running(self, cells: Integers, wanted: Flags) -> Integers:
        """Running sums within each group. Every group adds up to its node's total, which restarts the sum."""
        stats = self.stats.take(cells, axis=1)
        stats[:, np.cumsum(self.sizes[wanted])[:-1]] -= self.level.totals[:, self.places[wanted][:-1]]
        return np.cumsum(stats, axis=1, out=stats)

    def _scan(self, cells: Integers, first: Integers, wanted: Flags) -> _Scan:
        second = np.repeat(self.level.totals[:, self.places[wanted]], self.sizes[wanted], axis=1) - first
        left, right = first * self.search.units, second * self.search.units
        valid = np.minimum(first[0], second[0]) >= self.search.least_rows
        valid &= np.minimum(self.criterion.mass(left), self.criterion.mass(right)) > 0
        return _Scan(cells, first, np.where(valid, self.criterion.gain(left, right), 0))
