"""The training rows with each value replaced by its bin, in one of two layouts."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from indb_trees.engines.dialect import Dialect
from indb_trees.engines.engine import Engine
from indb_trees.learn.cuts import Cuts, Levels, Scale
from indb_trees.learn.draws import Candidates
from indb_trees.learn.lanes import Integers, scale_for
from indb_trees.learn.ranks import ranked
from indb_trees.learn.source import Source

# Below this many rows, planning a GROUP BY for each input costs more than one GROUP BY over unpivoted rows.
_FEW_ROWS = 30_000
_INPUTS_PER_SCAN = 10
_MAX_UNION_BRANCHES = 250


@dataclass(frozen=True)
class Part:
    """The rows of `table` in `nodes` nodes from `start`, and what to sum over them. A node's place counts from 0."""

    table: str
    table_rows: int
    start: int
    nodes: int
    classes: int
    words: Sequence[str]

    @property
    def rows(self) -> str:
        return f"{self.table} WHERE node BETWEEN {self.start} AND {self.start + self.nodes - 1}"

    @property
    def place(self) -> str:
        return f"(node - {self.start})"

    @property
    def sums(self) -> str:
        return ", ".join(f"sum({word})::BIGINT AS {word}" for word in self.words)

    @property
    def carried(self) -> str:
        return ", ".join(["node", *["y"] * (self.classes > 0), *self.words])


class Binned(ABC):
    """`table` has `key`, `y`, the weight `w` if there is one, the layout's `columns`, and the trainer's own."""

    table: str
    columns: list[str]
    cells_per_row: int
    # For each input, the bin that is left out of histograms and found by subtraction.
    implied_bins: Integers | None = None
    # Rows that are held out, binned in the same way.
    validation: Binned | None = None

    def __init__(self, engine: Engine, source: Source, scales: Sequence[Scale]) -> None:
        self.engine, self.dialect, self.source, self.scales = engine, engine.dialect, source, scales
        self.bins = np.array([scale.bins for scale in scales])
        self.is_categorical = np.array([isinstance(scale, Levels) for scale in scales])
        self.weight = "w" if source.is_weighted else "1"
        # How many of the table's rows a row counts for.
        self.stands_for = "stands_for" if source.is_sample else "1"
        self.table_rows = source.count
        self._added: set[str] = set()

    def assign(self, type: str, values: Mapping[str, str], types: Mapping[str, str] | None = None) -> None:
        """Set columns of the trainer's own, of `type` unless `types` says otherwise."""
        added = {name: (types or {}).get(name, type) for name in values if name not in self._added}
        self.engine.update(self.table, values, added)
        self._added |= set(added)

    def subset(self, condition: str, most_bins: int | None = None) -> Binned:
        """A copy of some rows, without the trainer's columns. `most_bins` joins neighbouring bins of numbers."""
        data = type(self)(
            self.engine,
            self.source,
            [s.coarsened(most_bins) if isinstance(s, Cuts) and most_bins else s for s in self.scales],
        )
        data.columns, data.cells_per_row, data.implied_bins = self.columns, self.cells_per_row, self.implied_bins
        columns = list(self.columns)
        for j in np.flatnonzero(data.bins < self.bins).tolist():
            old, new = self.scales[j], data.scales[j]
            assert isinstance(old, Cuts) and isinstance(new, Cuts)
            bins = [0, 1, *(1 + np.searchsorted(new.edges, old.edges, side="right")).tolist()]
            columns[j] = f"{self.dialect.lookup(bins, _bin_type(new), f'b{j}::INTEGER')} AS b{j}"
        items = ", ".join([*self.kept(with_ids=False), *columns])
        data.table = self.engine.scratch("binned", f"SELECT {items} FROM {self.table} WHERE {condition}")
        data.source = self.source.recounted(self.engine, data.table)
        data.table_rows = self.table_rows * data.source.count // self.source.count
        return data

    def where(self, condition: str) -> Binned:
        """A view of some rows, to read only. Its counts are still the whole table's."""
        view = copy(self)
        view.table = f"(SELECT * FROM {self.table} WHERE {condition})"
        return view

    def exact_sum(self, value: str, bound: float) -> float:
        """A sum that the order of the rows cannot change. `bound` is at least the sum of the absolute values."""
        scale = scale_for(bound, 62)
        whole = self.dialect.rounded(f"({value}) * {self.dialect.number(scale)}")
        total = self.engine.row(f"SELECT sum({whole}) FROM {self.table}")[0]
        return float(total / scale)

    @cached_property
    def total_rows(self) -> int:
        return int(self.engine.row(f"SELECT sum({self.stands_for}) FROM {self.table}")[0])

    @cached_property
    def total_weight(self) -> float:
        return self.exact_sum("w", self.source.total_weight) if self.source.is_weighted else self.source.count

    @cached_property
    def mean_response(self) -> float:
        low, high = self.engine.row(f"SELECT min(y), max(y) FROM {self.table}")
        above = self.exact_sum(f"{self.weight} * (y - {self.dialect.number(low)})", self.total_weight * (high - low))
        return float(low + above / self.total_weight)

    @cached_property
    def stride(self) -> int:
        return int(self.bins.max())

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        """For each input, whether any row may be in bin 0."""
        if isinstance(self, Sparse):
            return np.ones(len(self.bins), dtype=bool)
        return np.array(self.engine.row(f"SELECT {', '.join(f'min({b}) = 0' for b in self.columns)} FROM {self.table}"))

    def kept(self, with_ids: bool) -> list[str]:
        names = ["key", "y::SMALLINT AS y" if self.source.labels else "y"]
        names += ["w"] * self.source.is_weighted + ["stands_for"] * self.source.is_sample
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


class Wide(Binned):
    """A column of bins for each input."""

    def build(self, with_ids: bool) -> None:
        rows, bins = _dense_bins(self.dialect, self.source.rows, self.scales)
        self.columns, self.cells_per_row = [f"b{j}" for j in range(len(bins))], len(bins)
        items = [*self.kept(with_ids), *(f"{sql} AS b{j}" for j, sql in enumerate(bins))]
        self.table = self.engine.scratch("binned", f"SELECT {', '.join(items)} FROM {rows}")

    def bin(self, input: int) -> str:
        return f"b{input}"

    def copied(self, candidates: Candidates) -> list[str]:
        # Where each node reads other inputs, a stored list is the quickest to index.
        return (
            [f"{self.dialect.array(self.columns)} AS bins"]
            if candidates.is_per_node
            else [f"b{j}" for j in candidates.inputs]
        )

    def bin_per_node(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        if candidates.is_per_node:
            return self.dialect.element("bins", self.dialect.lookup(inputs.tolist(), "INTEGER", index))
        used, positions = np.unique(inputs, return_inverse=True)
        return self.dialect.pick([f"b{j}" for j in used], self.dialect.lookup(positions.tolist(), "INTEGER", index))

    def histogram(self, part: Part, candidates: Candidates) -> str:
        if candidates.is_per_node:
            bins = [self.bin_per_node(inputs, part.place, candidates) for inputs in candidates.matrix().T]
        else:
            bins = self.copied(candidates)
        if not self.dialect.is_columnar or part.table_rows < _FEW_ROWS or len(bins) > _MAX_UNION_BRANCHES:
            return self._unpivoted(part, bins)
        return self._slot_by_slot(part, bins) if candidates.is_per_node else self._grouping_sets(part, bins)

    def _unpivoted(self, part: Part, bins: list[str]) -> str:
        lists = {"slot": self.dialect.constants(range(len(bins)), "INTEGER"), "bin": self.dialect.array(bins)}
        rows = f"(SELECT {part.carried}, {self.dialect.unnested(lists)} FROM {part.rows})"
        return self._grouped(part, rows, len(bins), "slot", "bin", "slot, bin")

    def _slot_by_slot(self, part: Part, bins: list[str]) -> str:
        # One key of few bits indexes an array, where three keys would need a hash table.
        keys = (
            f"({part.place}::BIGINT * {self.stride} + {value}) * {part.classes or 1}" + " + y" * (part.classes > 0)
            for value in bins
        )
        width = self.stride * (part.classes or 1)
        return " UNION ALL ".join(
            f"SELECT k + (k // {width} * {len(bins) - 1} + {slot}) * {width} AS cell, {part.sums} "
            f"FROM (SELECT {part.carried}, {key} AS k FROM {part.rows}) GROUP BY k"
            for slot, key in enumerate(keys)
        )

    def _grouping_sets(self, part: Part, bins: list[str]) -> str:
        # An even number of scans keeps two threads busy on a table too small to be shared out.
        count, queries = min(len(bins), 2 * math.ceil(len(bins) / (2 * _INPUTS_PER_SCAN))), []
        for scan in np.array_split(np.arange(len(bins)), count):
            cell = f"coalesce({', '.join(f'{bins[slot]}::INTEGER + {slot * self.stride}' for slot in scan)})"
            sets = f"GROUPING SETS ({', '.join(bins[slot] for slot in scan)})"
            queries.append(self._grouped(part, part.rows, len(bins), "0", cell, sets))
        return " UNION ALL ".join(queries)


class Sparse(Binned):
    """Two lists in each row: the inputs that it has, and their bins."""

    implied_bins: Integers

    def build(self, with_ids: bool) -> None:
        engine, source = self.engine, self.source
        self.implied_bins = np.array([_absent_bin(scale, source.absent) for scale in self.scales])
        # A start of minus infinity for each input gives every present number a match.
        starts = [
            (j, edge, None, position + 1)
            for j, scale in enumerate(self.scales)
            if isinstance(scale, Cuts)
            for position, edge in enumerate([-math.inf, *scale.edges.tolist()])
            if position or not len(scale.edges) or scale.edges[0] > -math.inf
        ]
        levels = [
            (j, None, spelling, position + 1)
            for j, scale in enumerate(self.scales)
            if isinstance(scale, Levels)
            for position, name in enumerate(scale.names)
            for spelling in self.dialect.spellings(name)
        ]
        types = {"input": "INTEGER", "edge": "DOUBLE", "level": "VARCHAR", "bin": "USMALLINT"}
        table = engine.scratch_frame("bins", pd.DataFrame([*starts, *levels], columns=list(types)), types)
        last = self.dialect.lookup((self.bins - 1).tolist(), "USMALLINT", "c.input")
        # Sorted in among the edges, a number is in the greatest bin so far.
        numbers = (
            "SELECT rid, input, max(bin) OVER (PARTITION BY input ORDER BY number ASC) AS bin "
            f"FROM (SELECT rid, input, number, 0 AS bin FROM {source.cells} WHERE number IS NOT NULL "
            f"UNION ALL SELECT NULL, input, edge, bin FROM {table} WHERE edge IS NOT NULL)"
        )
        cells = (
            f"SELECT * FROM ({numbers}) WHERE rid IS NOT NULL "
            f"UNION ALL SELECT rid, c.input, coalesce(bin, {last}) FROM {source.cells} AS c "
            f"LEFT JOIN {table} AS b ON c.input = b.input AND text = level WHERE text IS NOT NULL "
            f"UNION ALL SELECT rid, input, 0 FROM {source.cells} WHERE number IS NULL AND text IS NULL"
        )
        collected = self.dialect.collected
        lists = (
            f"SELECT rid, {collected('input')} AS inputs, {collected(self.dialect.cast('bin', 'USMALLINT'))} AS bins "
            f"FROM ({cells}) "
            f"WHERE bin <> {self.dialect.lookup(self.implied_bins.tolist(), 'INTEGER', 'input')} GROUP BY rid"
        )
        self.columns = ["inputs", "bins"]
        items = ", ".join([*self.kept(with_ids), *self.columns])
        self.table = engine.scratch("binned", f"SELECT {items} FROM {source.rows} LEFT JOIN ({lists}) USING (rid)")
        self.cells_per_row = engine.row(f"SELECT count(*) FROM {source.cells}")[0] // source.count + 1

    def bin(self, input: int) -> str:
        return self._bin_or(str(input), str(self.implied_bins[input]))

    def bin_per_node(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        input, implied = (
            self.dialect.lookup(v.tolist(), "INTEGER", index) for v in (inputs, self.implied_bins[inputs])
        )
        return self._bin_or(input, implied)

    def _bin_or(self, input: str, implied: str) -> str:
        return f"coalesce({self.dialect.element('bins', self.dialect.position('inputs', input))}, {implied})"

    def histogram(self, part: Part, candidates: Candidates) -> str:
        cells = f"SELECT {part.carried}, {self.dialect.unnested({'input': 'inputs', 'bin': 'bins'})} FROM {part.rows}"
        slots = f"SELECT *, {candidates.slot_sql(self.dialect, 'input', part.place)} AS slot FROM ({cells})"
        return self._grouped(
            part, f"({slots}) WHERE slot < {candidates.slots}", candidates.slots, "slot", "bin", "slot, bin"
        )


class Listed(Sparse):
    """Dense rows with more inputs than the engine has columns for."""

    def build(self, with_ids: bool) -> None:
        rows, bins = _dense_bins(self.dialect, self.source.rows, self.scales)
        self.columns, self.cells_per_row = ["inputs", "bins"], len(bins)
        # No bin is left out, so subtraction finds none.
        self.implied_bins = np.zeros(len(bins), dtype=np.int64)
        lists = f"{self.dialect.constants(range(len(bins)), 'INTEGER')} AS inputs, {self.dialect.array(bins)} AS bins"
        self.table = self.engine.scratch("binned", f"SELECT {', '.join(self.kept(with_ids))}, {lists} FROM {rows}")


def _dense_bins(dialect: Dialect, rows: str, scales: Sequence[Scale]) -> tuple[str, list[str]]:
    """A FROM item that extends `rows`, and each input's bin in it."""
    edges = {f"x{j}": scale.edges for j, scale in enumerate(scales) if isinstance(scale, Cuts)}
    (rows, ranks), bins = ranked(dialect, rows, edges), []
    for j, scale in enumerate(scales):
        found = dialect.level_number(f"x{j}", scale.names) if isinstance(scale, Levels) else ranks[f"x{j}"]
        if isinstance(scale, Levels) and scale.has_rest:
            found = f"coalesce({found}, CASE WHEN x{j} IS NOT NULL THEN {scale.bins - 2} END)"
        bins.append(dialect.cast(f"coalesce({found} + 1, 0)", _bin_type(scale)))
    return rows, bins


def _bin_type(scale: Scale) -> str:
    return "UTINYINT" if scale.bins <= 256 else "USMALLINT"


def _absent_bin(scale: Scale, absent: str | None) -> int:
    if absent is None:
        return 0
    if isinstance(scale, Levels):
        return scale.names.index(absent) + 1 if absent in scale.names else (scale.bins - 1) * scale.has_rest
    try:
        return int(np.searchsorted(scale.edges, float(absent), side="right")) + 1
    except ValueError:
        return 0


def bin_rows(engine: Engine, source: Source, scales: Sequence[Scale], with_ids: bool) -> Binned:
    data = (Sparse if source.cells else Listed if source.is_too_wide(engine) else Wide)(engine, source, scales)
    data.build(with_ids)
    if source.is_sample:
        data.source = source.recounted(engine, data.table)
    return data
