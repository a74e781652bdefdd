"""The histogram of each pair of a node and an input, and the orders in which its cells can be cut."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from indb_trees.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.tree.histogram import Histogram, run_starts
from indb_trees.learn.tree.split.context import SearchContext
from indb_trees.learn.tree.split.credibility import credibility, credible_share


@dataclass(frozen=True)
class Ordering:
    """The cells of some pairs, pair after pair, in an order in which they may be cut."""

    pairs: Integers
    cells: Integers
    # What the gain of a cut after each cell is multiplied by.
    gain_factor: Floats | None = None
    missing_last: bool = False


class InputHistograms:
    """A histogram, laid out as one run of cells for each pair of a node and an input.

    For each cell it has `stats`, `bins` and `pair`. Every other array has an entry for each pair.
    """

    def __init__(self, context: SearchContext, histogram: Histogram) -> None:
        self.context = context
        numbering = histogram.numbering
        if context.binning.implied_bins is not None:
            histogram = _with_implied_bins(context, histogram, context.binning.implied_bins)
        self.stats = histogram.sums
        pair_numbers, self.bins = numbering.pairs_and_bins(histogram.cells)
        aside_numbers, aside_stats = pair_numbers[:0], self.stats[:, :0]
        if context.settings.sets_missing_aside:
            is_aside = self.bins == 0
            aside_numbers, aside_stats = pair_numbers[is_aside], self.stats[:, is_aside]
            pair_numbers, self.bins, self.stats = (
                pair_numbers[~is_aside],
                self.bins[~is_aside],
                self.stats[:, ~is_aside],
            )

        self.starts = run_starts(pair_numbers)
        self.sizes = np.diff(self.starts, append=len(pair_numbers))
        self.pair = np.repeat(np.arange(len(self.starts)), self.sizes)
        numbers = pair_numbers[self.starts]
        self.nodes, slots = numbering.nodes_and_slots(numbers)
        self.inputs = context.candidates.input_of(self.nodes, slots)

        # The statistics of the rows that were set aside for being missing, and of the others.
        self.missing = np.zeros((len(self.stats), len(numbers)), dtype=np.int64)
        if len(aside_numbers):
            self.missing[:, np.isin(numbers, aside_numbers)] = aside_stats[:, np.isin(aside_numbers, numbers)]
        self.totals = context.totals[:, self.nodes] - self.missing

        self.has_missing_cell: Flags = self.bins[self.starts] == 0
        self.is_categorical = context.binning.is_categorical[self.inputs]
        self.is_usable: Flags = context.is_open[self.nodes] & ((self.sizes > 1) | (self.missing[0] > 0))
        if context.allowed:
            self.is_usable &= context.allowed.includes(self.nodes, self.inputs)

    def pairs_and_cells(self, is_wanted: Flags) -> tuple[Integers, Integers]:
        """Return the wanted pairs, and their cells."""
        return np.flatnonzero(is_wanted), np.flatnonzero(np.repeat(is_wanted, self.sizes))

    def orderings(self, is_wanted: Flags) -> Iterator[Ordering]:
        """Yield every order to try for the wanted pairs: numbers by their bins, and levels by their response."""
        is_numeric = is_wanted & ~self.is_categorical
        has_missing = is_numeric & self.has_missing_cell
        pairs, cells = self.pairs_and_cells(is_numeric)
        if has_missing.any():
            # The missing alone are split off in the second ordering, and so not in the first.
            yield Ordering(pairs, cells, gain_factor=(self.bins[cells] > 0).astype(np.float64))
            yield self._with_missing_last(has_missing)
        else:
            yield Ordering(pairs, cells)
        is_categorical = is_wanted & self.is_categorical
        if is_categorical.any():
            yield from self._by_response(*self.pairs_and_cells(is_categorical))

    def _with_missing_last(self, is_wanted: Flags) -> Ordering:
        pairs, cells = self.pairs_and_cells(is_wanted)
        cells += 1
        cells[np.cumsum(self.sizes[pairs]) - 1] = self.starts[pairs]
        return Ordering(pairs, cells, missing_last=True)

    def _by_response(self, pairs: Integers, cells: Integers) -> Iterator[Ordering]:
        """Yield the levels in order of how far their mean lies from the node's, shrunk by their credibility."""
        context, criterion = self.context, self.context.criterion
        pair = self.pair[cells]
        totals = self.totals * context.units
        stats = self.stats[:, cells] * context.units
        cover = criterion.cover(stats)
        deviations = np.nan_to_num(criterion.means(stats) - criterion.means(totals)[:, pair], posinf=0, neginf=0)
        factors = None
        if context.noise is not None:
            factors = credibility(pair, cover, deviations, context.noise[self.nodes])
        for sort_key in criterion.sort_keys(totals):
            deviation = deviations[sort_key[pair], np.arange(len(cells))]
            if factors is None:
                yield Ordering(pairs, cells[_order_within_pairs(deviation, pair)])
                continue
            order = _order_within_pairs(deviation * factors, pair)
            share = credible_share(self.sizes[pairs], cover[order], deviation[order], factors[order])
            # A gain is a squared difference.
            yield Ordering(pairs, cells[order], gain_factor=share**2)

    def scan(self, ordering: Ordering, sizes: Integers, totals: Integers) -> tuple[Integers, Floats]:
        """Return the running sums up to each cell, and the gain of a cut after it.

        The ordering's cells form runs of these `sizes` and `totals`, and each run is summed and cut on its own.
        """
        context = self.context
        before = self.stats.take(ordering.cells, axis=1)
        # Every run adds up to its total, so subtracting that restarts the sum.
        before[:, np.cumsum(sizes)[:-1]] -= totals[:, :-1]
        np.cumsum(before, axis=1, out=before)
        after = np.repeat(totals, sizes, axis=1) - before

        left, right = before * context.units, after * context.units
        is_valid = np.minimum(before[0], after[0]) >= context.settings.min_leaf_size
        is_valid &= np.minimum(context.criterion.cover(left), context.criterion.cover(right)) > 0
        gain = np.where(is_valid, self.gain(left, right, ordering.cells), 0)
        if ordering.gain_factor is not None:
            gain *= ordering.gain_factor
        return before, gain

    def gain(self, left: Floats, right: Floats, cells: Integers) -> Floats:
        """Return the gain of a cut after each of `cells`, within any monotone constraints."""
        context = self.context
        if context.bounds is None or not isinstance(context.criterion, SecondOrder):
            return context.criterion.gain(left, right)
        pair = self.pair[cells]
        directions = np.array(context.settings.monotone_directions)[self.inputs[pair]]
        return context.criterion.bounded_gain(left, right, context.bounds[:, self.nodes[pair]], directions)


def _with_implied_bins(context: SearchContext, histogram: Histogram, implied_bins: Integers) -> Histogram:
    """Add a cell for the rows that lack each pair's input, which are all that its other cells do not hold."""
    numbering = histogram.numbering
    pair_numbers, _ = numbering.pairs_and_bins(histogram.cells)
    starts = run_starts(pair_numbers)
    nodes, slots = numbering.nodes_and_slots(pair_numbers[starts])
    cells = numbering.cells(pair_numbers[starts], implied_bins[context.candidates.input_of(nodes, slots)])
    rest = context.totals[:, nodes] - np.add.reduceat(histogram.sums, starts, axis=1)

    has_rows = rest[0] > 0
    positions = np.searchsorted(histogram.cells, cells[has_rows])
    return replace(
        histogram,
        cells=np.insert(histogram.cells, positions, cells[has_rows]),
        sums=np.insert(histogram.sums, positions, rest[:, has_rows], axis=1),
    )


def _order_within_pairs(values: Floats, pair: Integers) -> Integers:
    # Rounded, so that levels with equal means keep the order of their names.
    mantissa, exponent = np.frexp(values)
    return np.lexsort((np.ldexp(mantissa.round(9), exponent), pair))
