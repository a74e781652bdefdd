"""The layouts of dense input, and their histograms."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect import RowDialect
from indb_trees.learn.data.ranks import ranked
from indb_trees.learn.data.sample import WORKING_ROWS
from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.bins import Cuts, Levels, Scale
from indb_trees.learn.tree.draws import Candidates
from indb_trees.learn.workspace.binned import Binned, Part

# Below this many rows, planning a GROUP BY for each input costs more than one GROUP BY over unpivoted rows.
_FEW_ROWS = 30_000
_INPUTS_PER_SCAN = 10
_SETS_PER_SCAN = 24
_MAX_UNION_BRANCHES = 250


class Dense(Binned):
    """Each row has a bin for each input."""

    def build(self, with_ids: bool) -> None:
        dialect, self.cells_per_row = self.dialect, len(self.scales)
        edges = {f"x{j}": scale.edges for j, scale in enumerate(self.scales) if isinstance(scale, Cuts)}
        (rows, ranks), bins = ranked(dialect, self.source.rows, edges), []
        for j, scale in enumerate(self.scales):
            found = dialect.level_number(f"x{j}", scale.names) if isinstance(scale, Levels) else ranks[f"x{j}"]
            if isinstance(scale, Levels) and scale.has_rest:
                found = f"coalesce({found}, CASE WHEN x{j} IS NOT NULL THEN {scale.bins - 2} END)"
            bins.append(dialect.cast(f"coalesce({found} + 1, 0)", _bin_type(scale)))
        stored = self.stored(bins)
        self.columns = list(stored)
        items = [*self.kept(with_ids), *(f"{sql} AS {name}" for name, sql in stored.items())]
        size = WORKING_ROWS if self.source.is_sample else self.source.count
        self.storage = self.db.scratch.updatable("binned", f"SELECT {', '.join(items)} FROM {rows}", size)

    @abstractmethod
    def stored(self, bins: list[str]) -> dict[str, str]:
        """The SQL of each of the layout's columns."""

    def rebinned(self, scales: Sequence[Scale]) -> list[str]:
        bins = [self.bin(j) for j in range(len(scales))]
        for j, (old, new) in enumerate(zip(self.scales, scales, strict=True)):
            if isinstance(old, Cuts) and isinstance(new, Cuts) and new.bins < old.bins:
                merged = [0, 1, *(1 + np.searchsorted(new.edges, old.edges, side="right")).tolist()]
                bins[j] = self.dialect.lookup(merged, _bin_type(new), f"{bins[j]}::INTEGER")
        return [f"{sql} AS {name}" for name, sql in self.stored(bins).items()]


class Listed(Dense):
    """One list of bins in each row. Its SQL is the same for any inputs, and it needs no column for each."""

    is_uniform = True

    def stored(self, bins: list[str]) -> dict[str, str]:
        return {"bins": self.dialect.array(bins)}

    def bin(self, input: int) -> str:
        return self.dialect.element("bins", str(input))

    def bin_per_node(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        return self.dialect.element("bins", self.dialect.lookup(inputs.tolist(), "INTEGER", index))

    def histogram(self, part: Part, candidates: Candidates) -> str:
        dialect = self.dialect
        first, slot = f"{part.place}::BIGINT * {dialect.varying(candidates.slots)} AS first", "first + slot"
        inputs, index = (candidates.matrix().ravel(), slot) if candidates.is_per_node else (candidates.inputs, "slot")
        cell = f"({slot}) * {self.stride} + {self.bin_per_node(inputs, index, candidates)}"
        cell = f"({cell}) * {part.classes} + y" if part.classes else cell
        slots = dialect.unnested({"slot": dialect.constants(range(candidates.slots), "INTEGER")})
        rows = dialect.select(
            ["*", slots], f"SELECT {part.carried}, {first}, {dialect.loaded('bins')} AS bins FROM {part.rows}"
        )
        return f"SELECT cell, {part.sums} FROM (SELECT {part.carried}, {cell} AS cell FROM ({rows})) GROUP BY cell"


class Wide(Dense):
    """A column of bins for each input."""

    def stored(self, bins: list[str]) -> dict[str, str]:
        return {f"b{j}": sql for j, sql in enumerate(bins)}

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        return np.array(self.db.row(f"SELECT {', '.join(f'min({b}) = 0' for b in self.columns)} FROM {self.table}"))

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
        if isinstance(self.dialect, RowDialect):
            return self._by_one_key(part, bins)
        if part.table_rows < _FEW_ROWS or len(bins) > _MAX_UNION_BRANCHES:
            return self._unpivoted(part, bins)
        return self._slot_by_slot(part, bins) if candidates.is_per_node else self._grouping_sets(part, bins)

    def _by_one_key(self, part: Part, bins: list[str]) -> str:
        """Each grouping set has one short key, and the rows come node after node, so the cells in use stay cached."""
        classes, scans = part.classes or 1, []
        width = self.stride * classes
        first = f"{part.place}::BIGINT * {len(bins) * width}" + " + y" * (part.classes > 0)
        rows = f"SELECT *, {first} AS first FROM {part.rows}{' ORDER BY node' * (part.nodes > 2)}"
        # A DOUBLE adds short words exactly, and a sum of BIGINTs would be a NUMERIC.
        words = [f"{word}{'::float8' * (bits <= 53)} AS {word}" for word, bits in part.words.items()]
        for slots in np.array_split(np.arange(len(bins)), math.ceil(len(bins) / _SETS_PER_SCAN)):
            keys = [f"first + {bins[slot]}{f'::INTEGER * {classes}' * (classes > 1)} AS k{slot}" for slot in slots]
            cell = f"coalesce({', '.join(f'k{slot} + {slot * width}' for slot in slots)})"
            scans.append(
                f"SELECT {cell} AS cell, {part.sums} FROM ({self.dialect.select(words + keys, rows)}) "
                f"GROUP BY GROUPING SETS ({', '.join(f'k{slot}' for slot in slots)})"
            )
        return " UNION ALL ".join(scans)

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


def _bin_type(scale: Scale) -> str:
    return "UTINYINT" if scale.bins <= 256 else "USMALLINT"
