"""The training rows with each value replaced by its bin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from indb_trees.arrays import Flags, Floats
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Row
from indb_trees.engines.base.scratch import UpdatableTable
from indb_trees.learn.binned.layouts.dense import DenseLayout
from indb_trees.learn.binned.layouts.layout import Layout
from indb_trees.learn.binned.statistics import ONE, RowStatistics, Term
from indb_trees.learn.data import holdout
from indb_trees.learn.data.sample import FEW_DRAWS, rows_for_response, salt
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Binning, Cuts, Scale
from indb_trees.learn.tree.packing import scale_for
from indb_trees.metrics.rounding import reported


def carried_items(source: Source, with_ids: bool) -> list[str]:
    """Write the select items of what a binned row keeps besides its bins."""
    items = ["key", "y::SMALLINT AS y" if source.labels else "y"]
    if source.is_weighted:
        items.append("w")
    if source.is_sample:
        items.append("stands_for")
    if source.is_grouped:
        items += ["group_key", "stratum"]
    if with_ids:
        items += [f"k{index}" for index in range(source.ids)]
        items.append("response")
    return items


class Binned:
    """A scratch table of the training rows: their `carried_items`, their bins, and columns that a trainer assigns.

    Trainers send no statement of their own. They write expressions, which the methods here store and sum.
    """

    def __init__(self, db: Database, source: Source, binning: Binning, layout: Layout, storage: UpdatableTable) -> None:
        self.db = db
        self.dialect = db.dialect
        self.source = source
        self.binning = binning
        self.layout = layout
        self.storage = storage
        # How many rows the user's table has, of which these may be a sample.
        self.table_rows = source.count
        # About how many bins a row holds.
        self.bins_per_row = binning.input_count
        # Rows that are held out, binned in the same way.
        self.validation: Binned | None = None
        self.weight = Term("w") if source.is_weighted else ONE
        # How many rows of the user's table a row counts for.
        self.row_count = Term("stands_for", is_whole=True) if source.is_sample else ONE
        self._condition: str | None = None
        self._assigned: set[str] = set()

    @property
    def table(self) -> str:
        """A FROM item of the rows as they are now."""
        if self._condition:
            return f"(SELECT * FROM {self.storage.rows} WHERE {self._condition}) AS q"
        return self.storage.rows

    @property
    def scales(self) -> Sequence[Scale]:
        return self.binning.scales

    @property
    def classes(self) -> int:
        """The number of classes, or 0 for regression."""
        return len(self.source.labels)

    def assign(self, values: Mapping[str, str], types: Mapping[str, str] | None = None, branches: int = 0) -> None:
        """Set columns. A new one is a DOUBLE unless `types` says otherwise. `values` hold so many CASE `branches`."""
        added = {name: (types or {}).get(name, "DOUBLE") for name in values if name not in self._assigned}
        self.storage.update(values, added, branches=branches)
        self._assigned |= set(added)

    # Some of the rows

    def subset(self, condition: str, most_bins: int | None = None) -> Binned:
        """Copy the rows that meet a condition, without assigned columns. `most_bins` joins neighbouring bins."""
        binning, bins = self.binning, self.layout.columns
        if most_bins and isinstance(self.layout, DenseLayout):
            binning = Binning(
                [scale.coarsened(most_bins) if isinstance(scale, Cuts) else scale for scale in self.scales]
            )
            if (binning.bin_counts < self.binning.bin_counts).any():
                bins = self.layout.coarsened_items(self.binning, binning)
        items = ", ".join([*carried_items(self.source, with_ids=False), *bins])
        query = f"SELECT {items} FROM {self.table} WHERE {condition}"
        storage = self.db.scratch.updatable("binned", query, self.source.count)
        subset = Binned(self.db, self.source.recounted(self.db, storage.rows), binning, self.layout, storage)
        subset.table_rows = self.table_rows * subset.source.count // self.source.count
        subset.bins_per_row = self.bins_per_row
        return subset

    def drawn(self, fraction: float, seed: int, round: int) -> Binned:
        """Return a read-only view of a random fraction of the rows, and of at least one. It keeps their `source`."""
        draw = self.dialect.uniform("key", salt(self.dialect, seed, "round", str(round)))
        limit = fraction
        if fraction * self.source.count < FEW_DRAWS:
            (least_draw,) = self.aggregates(f"min({draw})")
            limit = max(limit, least_draw)
        view = copy(self)
        view._condition = f"{draw} <= {self.dialect.number(limit)}"
        return view

    def folds(self, count: int, seed: int, purpose: str) -> list[str]:
        """Deal the rows into folds, and return the condition that the rows of each meet."""
        return holdout.folds(self.db, self.table, self.source, count, seed, purpose)

    # Aggregates

    def aggregates(self, *aggregates: str) -> Row:
        return self.db.row(f"SELECT {', '.join(aggregates)} FROM {self.table}")

    def exact_sum(self, value: str, bound: float) -> float:
        """Sum a value in a way that the rows' order cannot change. `bound` is at least the sum of its sizes."""
        scale = scale_for(bound, 62)
        integer = self.dialect.rounded(f"({value}) * {self.dialect.number(scale)}")
        (total,) = self.aggregates(f"sum({integer})")
        return float(total / scale)

    def mean(self, value: str) -> float:
        """Return a value's weighted mean, to as many digits as repeat."""
        (total,) = self.aggregates(f"sum({self.weight.sql} * ({value}))")
        return reported(total / self.total_weight)

    def absolute_sums(self, trees: Sequence[RowStatistics]) -> list[list[float]]:
        """Return, for each tree, the sum of the absolute values of each of its terms."""
        wanted = list(dict.fromkeys(term for tree in trees for term in tree.terms if term is not ONE))
        sums = {ONE: self.source.count}
        if wanted:
            sums.update(zip(wanted, self.aggregates(*(f"sum(abs({term.sql}))" for term in wanted)), strict=True))
        return [[float(sums[term]) for term in tree.terms] for tree in trees]

    def quantiles(self, value: str, share: float, node: str = "0", node_count: int = 1) -> Floats:
        """Return a weighted quantile of each node's values. Where it falls between two values, it is their mean."""
        number, double = self.dialect.number, self.dialect.type("DOUBLE")
        weight = f"ceil({self.weight.sql} * {number(scale_for(self.total_weight, 50))})::BIGINT"
        values = f"SELECT {node} AS node, {value} AS value, {weight} AS n FROM {self.table}"
        running = (
            f"SELECT *, (sum(n) OVER (PARTITION BY node ORDER BY value ASC))::{double} AS upto, "
            f"(sum(n) OVER (PARTITION BY node))::{double} * {number(share)} AS enough FROM ({values}) AS q"
        )
        low = "min(value) FILTER (WHERE upto >= enough * 0.999999999999e0)"
        high = "min(value) FILTER (WHERE upto > enough * 1.000000000001e0)"
        nodes, found = self.db.arrays(f"SELECT node, {low} / 2 + {high} / 2 FROM ({running}) AS q GROUP BY node")
        quantiles = np.zeros(node_count)
        quantiles[nodes] = found
        return quantiles

    def rows_for_response(self) -> int:
        """Return how many evenly drawn rows it takes to show a response that is rare or skewed."""
        return rows_for_response(self.db, self.table, self.weight.sql, self.classes)

    @cached_property
    def total_rows(self) -> int:
        """How many rows of the user's table these count for."""
        (total,) = self.aggregates(f"sum({self.row_count.sql})")
        return int(total)

    @cached_property
    def total_weight(self) -> float:
        return self.exact_sum("w", self.source.total_weight) if self.source.is_weighted else self.source.count

    @cached_property
    def mean_response(self) -> float:
        low, high = self.aggregates("min(y)", "max(y)")
        above_low = f"{self.weight.sql} * (y - {self.dialect.number(low)})"
        return float(low + self.exact_sum(above_low, self.total_weight * (high - low)) / self.total_weight)

    @cached_property
    def has_missing(self) -> Flags:
        """For each input, whether any row may be in bin 0."""
        aggregates = self.layout.missing_aggregates()
        return np.array(self.aggregates(*aggregates)) if aggregates else np.ones(self.binning.input_count, dtype=bool)
