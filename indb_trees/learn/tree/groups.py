"""A level's histograms as groups, each the cells of one node and one input, and the orders in which to cut them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indb_trees.learn.settings import Settings
from indb_trees.learn.tree.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.bins import Cuts, Levels
from indb_trees.learn.tree.credibility import FEW_LEVELS, believed_share, credibility
from indb_trees.learn.tree.criteria import Criterion, SecondOrder
from indb_trees.learn.tree.draws import Candidates, NodeCandidates
from indb_trees.learn.tree.histogram import run_starts
from indb_trees.learn.tree.trees import Rule
from indb_trees.learn.workspace.binned import Binned

# Gains this close are a tie, which the first input by name wins.
TIE = 1e-9


@dataclass(frozen=True)
class Level:
    """The nodes being split. Statistics are integers, which `units` scales back."""

    data: Binned
    settings: Settings
    criterion: Criterion
    units: Floats
    # The most that rounding one row adds to each lane.
    errors: Floats
    totals: Integers
    is_open: Flags
    candidates: Candidates
    # Among the candidates, those that each node may use; None for all.
    allowed: NodeCandidates | None
    # The gain that one more degree of freedom finds in pure noise; None if no input has many levels.
    noise: Floats | None
    variance: Floats
    # The least and the greatest value that each node may take; None if no input's direction is held.
    bounds: Floats | None
    # In a forest, a uniform draw for each node; otherwise None.
    draws: Floats | None


@dataclass(frozen=True)
class Splits:
    """A split without a rule sends the bins up to `cut` to the first of two branches."""

    place: Integers
    input: Integers
    gain: Floats
    arity: Integers
    # A column for each branch, split after split.
    totals: Integers
    missing_first: Flags
    cut: Integers
    rules: NDArray[np.object_]


@dataclass(frozen=True)
class Ordering:
    """The cells of some groups, group after group. `belief` scales the gain of a cut after each cell."""

    groups: Integers
    cells: Integers
    belief: Floats | None = None
    missing_last: bool = False


class Groups:
    def __init__(self, level: Level, cells: Integers, stats: Integers, without_missing: bool = False) -> None:
        self.level, self.data, self.criterion = level, level.data, level.criterion
        stride, slots = self.data.stride, level.candidates.slots
        if self.data.implied_bins is not None:
            cells, stats = self._with_implied_bins(level, cells, stats)
        aside = np.flatnonzero(cells % stride == 0) if without_missing else np.empty(0, np.intp)
        aside_groups, aside_stats = cells[aside] // stride, stats[:, aside]
        if len(aside):
            cells, stats = np.delete(cells, aside), np.delete(stats, aside, axis=1)
        groups = cells // stride
        self.stats, self.bins, self.starts = stats, cells - groups * stride, run_starts(groups)
        self.sizes = np.diff(self.starts, append=len(cells))
        self.group = np.repeat(np.arange(len(self.starts)), self.sizes)
        self.places, own_slots = np.divmod(groups[self.starts], slots)
        self.inputs = level.candidates.input_of(self.places, own_slots)
        # What was set aside for being missing, and the rest.
        self.missing = np.zeros((len(stats), len(self.starts)), dtype=np.int64)
        if len(aside):
            self.missing[:, np.isin(groups[self.starts], aside_groups)] = aside_stats[:, np.isin(aside_groups, groups)]
        self.totals = level.totals[:, self.places] - self.missing
        self.has_missing = self.bins[self.starts] == 0
        self.is_categorical = self.data.is_categorical[self.inputs]
        self.is_usable = level.is_open[self.places] & ((self.sizes > 1) | (self.missing[0] > 0))
        if level.allowed:
            self.is_usable &= level.allowed.holds(self.places, self.inputs)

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

    def orderings(self) -> Iterator[Ordering]:
        wanted = self.is_usable & ~self.is_categorical
        groups, cells = self.chosen(wanted)
        twice = wanted & self.has_missing
        # The missing alone are split off in the second ordering.
        yield Ordering(groups, cells, (self.bins[cells] > 0).astype(np.float64) if twice.any() else None)
        if twice.any():
            groups, cells = self.chosen(twice)
            cells += 1
            cells[np.cumsum(self.sizes[groups]) - 1] = self.starts[groups]
            yield Ordering(groups, cells, missing_last=True)
        if (wanted := self.is_usable & self.is_categorical).any():
            yield from self._by_response(*self.chosen(wanted))

    def chosen(self, wanted: Flags) -> tuple[Integers, Integers]:
        """Some groups, and their cells."""
        return np.flatnonzero(wanted), np.flatnonzero(np.repeat(wanted, self.sizes))

    def _by_response(self, groups: Integers, cells: Integers) -> Iterator[Ordering]:
        level, criterion, group = self.level, self.criterion, self.group[cells]
        totals, stats = self.totals * level.units, self.stats[:, cells] * level.units
        mass = criterion.mass(stats)
        deviations = np.nan_to_num(criterion.means(stats) - criterion.means(totals)[:, group], posinf=0, neginf=0)
        belief = None if level.noise is None else credibility(group, mass, deviations, level.noise[self.places])
        for rows in criterion.orderings(totals):
            deviation = deviations[rows[group], np.arange(len(cells))]
            # Rounded, so that levels with equal means keep the order of their names.
            mantissa, exponent = np.frexp(deviation if belief is None else deviation * belief)
            order = np.lexsort((np.ldexp(mantissa.round(9), exponent), group))
            if belief is None:
                yield Ordering(groups, cells[order])
            else:
                # A gain is a squared difference.
                share = believed_share(self.sizes[groups], mass[order], deviation[order], belief[order])
                yield Ordering(groups, cells[order], share**2)

    def scan(self, ordering: Ordering, sizes: Integers, totals: Integers) -> tuple[Integers, Floats]:
        """In runs of cells with these sizes and totals: the sums up to each cell, and the gain of a cut after it."""
        first = self.stats.take(ordering.cells, axis=1)
        # Every run adds up to its total, which restarts the sum.
        first[:, np.cumsum(sizes)[:-1]] -= totals[:, :-1]
        np.cumsum(first, axis=1, out=first)
        second = np.repeat(totals, sizes, axis=1) - first
        left, right = first * self.level.units, second * self.level.units
        valid = np.minimum(first[0], second[0]) >= self.level.settings.min_leaf_size
        valid &= np.minimum(self.criterion.mass(left), self.criterion.mass(right)) > 0
        gain = np.where(valid, self.gain(left, right, ordering.cells), 0)
        return first, gain if ordering.belief is None else gain * ordering.belief

    def gain(self, left: Floats, right: Floats, cells: Integers) -> Floats:
        if self.level.bounds is None or not isinstance(self.criterion, SecondOrder):
            return self.criterion.gain(left, right)
        group = self.group[cells]
        directions = np.array(self.level.settings.directions)[self.inputs[group]]
        return self.criterion.bounded_gain(left, right, self.level.bounds[:, self.places[group]], directions)

    def cuts(self, cell: Integers) -> Integers:
        """Where a node has no rows in the bins after its cut, cut in the middle of that gap."""
        group = self.group[cell]
        inputs, cut = self.inputs[group], self.bins[cell]
        is_last = cell == self.starts[group] + self.sizes[group] - 1
        following = self.bins[np.minimum(cell + 1, len(self.bins) - 1)]
        gaps = np.flatnonzero(~is_last & (following > cut + 1) & ~self.is_categorical[group])
        for j in np.unique(inputs[gaps]):
            scale, own = self.data.scales[j], gaps[inputs[gaps] == j]
            if isinstance(scale, Cuts) and scale.centers is not None:
                middle = scale.centers[cut[own] - 1] / 2 + scale.centers[following[own] - 1] / 2
                cut[own] = np.searchsorted(scale.centers, middle, side="right").clip(cut[own], following[own] - 1)
        return np.where(is_last, self.data.bins[inputs] - 1, cut)

    def heaviest(self, totals: Integers) -> int:
        mass = self.criterion.mass(totals * self.level.units)
        return int(np.argmax(mass >= mass.max() * (1 - TIE)))

    def _branch_for_unseen(self, group: int, totals: Integers) -> int:
        """The branch of the levels that a node did not see. Of few levels, and in a single tree, it is the heaviest.

        Many levels leave many unseen, and the heaviest branch would pull a forest's mean towards the commonest
        response. So a forest draws the branch by weight, which on average gives them the node's own mean.
        """
        if self.level.draws is None or self.data.bins[self.inputs[group]] <= FEW_LEVELS:
            return self.heaviest(totals)
        upto = np.cumsum(self.criterion.mass(totals * self.level.units))
        return int(np.searchsorted(upto, self.level.draws[self.places[group]] * upto[-1]))

    def category_rule(
        self, cells: Integers, branches: Integers, totals: Integers, missing: int | None = None
    ) -> tuple[Rule, Integers]:
        """The rule that sends each of a group's cells to its branch, and the branches' totals in the rule's order.

        The last branch takes every level that the others do not list.
        """
        bins, input = self.bins[cells], int(self.inputs[self.group[cells[0]]])
        scale, other = self.data.scales[input], self._branch_for_unseen(self.group[cells[0]], totals)
        if isinstance(scale, Levels) and scale.has_rest and bins.max() == scale.bins - 1:
            other = branches[bins.argmax()]
        if missing is None:
            missing = branches[bins.argmin()] if bins.min() == 0 else other
        numbers = np.arange(totals.shape[1])
        numbers = np.where(numbers == other, numbers[-1], numbers - (numbers > other))
        listed = np.flatnonzero((branches != other) & (bins > 0))
        listed = listed[np.argsort(bins[listed])]
        rule = Rule(input, bins[listed], numbers[branches[listed]], int(numbers[missing]), len(numbers) - 1)
        return rule, totals[:, np.argsort(numbers)]
