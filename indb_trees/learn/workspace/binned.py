"""The training rows with each value replaced by its bin, whatever their layout."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.scratch import UpdatableTable
from indb_trees.learn.data.exact import scale_for
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.bins import Cuts, Levels, Scale
from indb_trees.learn.tree.draws import Candidates


def within(dialect: Dialect, low: int, high: int) -> str:
    return f"node BETWEEN {dialect.varying(low)} AND {dialect.varying(high)}"


@dataclass(frozen=True)
class Part:
    """The rows of `table` in `nodes` nodes from `start`, and what to sum over them. A node's place counts from 0."""

    dialect: Dialect
    table: str
    table_rows: int
    start: int
    nodes: int
    classes: int
    # The columns to sum, and the bits of each.
    words: Mapping[str, int]
    # For each place, whether its rows count; None if all do.
    chosen: NDArray[np.bool_] | None = None

    @property
    def rows(self) -> str:
        condition = within(self.dialect, self.start, self.start + self.nodes - 1)
        if self.chosen is not None:
            # Only CASE promises that no other row reaches the look-up.
            condition += f" AND CASE WHEN {condition} THEN {self.dialect.bit(self.chosen, self.place)} = 1 END"
        return f"{self.table} WHERE {condition}"

    @property
    def place(self) -> str:
        return f"(node - {self.dialect.varying(self.start)})"

    @property
    def sums(self) -> str:
        return ", ".join(f"sum({word})::BIGINT AS {word}" for word in self.words)

    @property
    def carried(self) -> str:
        return ", ".join(["node", *["y"] * (self.classes > 0), *self.words])


class Binned(ABC):
    """`table` has `key`, `y`, the weight `w` if there is one, the layout's `columns`, and the trainer's own."""

    storage: UpdatableTable
    condition: str | None = None
    columns: list[str]
    cells_per_row: int
    # Statements should differ only in their lists.
    is_uniform = False
    # For each input, the bin that is left out of histograms and found by subtraction.
    implied_bins: Integers | None = None
    # Rows that are held out, binned in the same way.
    validation: Binned | None = None

    def __init__(self, db: Database, source: Source, scales: Sequence[Scale]) -> None:
        self.db, self.dialect, self.source, self.scales = db, db.dialect, source, scales
        self.bins = np.array([scale.bins for scale in scales])
        self.is_categorical = np.array([isinstance(scale, Levels) for scale in scales])
        self.weight = "w" if source.is_weighted else "1"
        # How many of the table's rows a row counts for.
        self.stands_for = "stands_for" if source.is_sample else "1"
        self.table_rows = source.count
        self._added: set[str] = set()

    @property
    def table(self) -> str:
        return f"(SELECT * FROM {self.storage.rows} WHERE {self.condition})" if self.condition else self.storage.rows

    def assign(self, type: str, values: Mapping[str, str], types: Mapping[str, str] | None = None) -> None:
        """Set columns of the trainer's own, of `type` unless `types` says otherwise."""
        added = {name: (types or {}).get(name, type) for name in values if name not in self._added}
        self.storage.update(values, added, branches=" ".join(values.values()).count("WHEN"))
        self._added |= set(added)

    def subset(self, condition: str, most_bins: int | None = None) -> Binned:
        """A copy of some rows, without the trainer's columns. `most_bins` joins neighbouring bins of numbers."""
        data = type(self)(
            self.db,
            self.source,
            [s.coarsened(most_bins) if isinstance(s, Cuts) and most_bins else s for s in self.scales],
        )
        data.columns, data.cells_per_row, data.implied_bins = self.columns, self.cells_per_row, self.implied_bins
        columns = self.rebinned(data.scales) if (data.bins < self.bins).any() else self.columns
        items = ", ".join([*self.kept(with_ids=False), *columns])
        data.storage = self.db.scratch.updatable(
            "binned", f"SELECT {items} FROM {self.table} WHERE {condition}", self.source.count
        )
        data.source = self.source.recounted(self.db, data.table)
        data.table_rows = self.table_rows * data.source.count // self.source.count
        return data

    def rebinned(self, scales: Sequence[Scale]) -> list[str]:
        """The select items of the layout's columns under coarser scales."""
        raise NotImplementedError

    def where(self, condition: str) -> Binned:
        """A view of some rows, to read only. Its counts are still the whole table's."""
        view = copy(self)
        view.condition = condition
        return view

    def exact_sum(self, value: str, bound: float) -> float:
        """A sum that the order of the rows cannot change. `bound` is at least the sum of the absolute values."""
        scale = scale_for(bound, 62)
        whole = self.dialect.rounded(f"({value}) * {self.dialect.number(scale)}")
        total = self.db.row(f"SELECT sum({whole}) FROM {self.table}")[0]
        return float(total / scale)

    @cached_property
    def total_rows(self) -> int:
        return int(self.db.row(f"SELECT sum({self.stands_for}) FROM {self.table}")[0])

    @cached_property
    def total_weight(self) -> float:
        return self.exact_sum("w", self.source.total_weight) if self.source.is_weighted else self.source.count

    @cached_property
    def mean_response(self) -> float:
        low, high = self.db.row(f"SELECT min(y), max(y) FROM {self.table}")
        above = self.exact_sum(f"{self.weight} * (y - {self.dialect.number(low)})", self.total_weight * (high - low))
        return float(low + above / self.total_weight)

    @cached_property
    def stride(self) -> int:
        return int(self.bins.max())

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        """For each input, whether any row may be in bin 0."""
        return np.ones(len(self.bins), dtype=bool)

    def kept(self, with_ids: bool) -> list[str]:
        names = ["key", "y::SMALLINT AS y" if self.source.labels else "y"]
        names += ["w"] * self.source.is_weighted + ["stands_for"] * self.source.is_sample
        if self.source.is_grouped:
            names += ["group_key", "stratum"]
        return names + [*(f"k{index}" for index in range(self.source.ids)), "response"] * with_ids

    @abstractmethod
    def bin(self, input: int) -> str: ...

    @abstractmethod
    def bin_per_node(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        """The bin of input number `inputs[index]`, in a copy made for `candidates`."""

    def copied(self, candidates: Candidates) -> list[str]:
        """The select items that copy the bins which trees over `candidates` need."""
        return self.columns

    @abstractmethod
    def histogram(self, part: Part, candidates: Candidates) -> str:
        """The first column is the cell, ((place x slots + slot) x stride + bin) x classes + class; sums follow."""

    def _grouped(self, part: Part, rows: str, slots: int, slot: str, bin: str, keys: str) -> str:
        """`keys` is what to group by, besides the node and the class."""
        cell = f"(node::BIGINT - {part.start}) * {slots * self.stride} + {slot} * {self.stride} + {bin}"
        cell = f"({cell}) * {part.classes} + y" if part.classes else cell
        return f"SELECT {cell} AS cell, {part.sums} FROM {rows} GROUP BY node, {'y, ' * (part.classes > 0)}{keys}"
