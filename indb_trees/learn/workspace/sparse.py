"""The layout of key-value input with many attributes, and its histograms."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from indb_trees.learn.tree.arrays import Integers
from indb_trees.learn.tree.bins import Cuts, Levels, Scale
from indb_trees.learn.tree.draws import Candidates
from indb_trees.learn.workspace.binned import Binned, Part
from indb_trees.model.inputs import Kind, absent_as


class Sparse(Binned):
    """Two lists in each row: the inputs that it has, and their bins."""

    implied_bins: Integers

    def build(self, with_ids: bool) -> None:
        db, source = self.db, self.source
        self.implied_bins = np.array(
            [
                _absent_bin(scale, item.kind, source.absent)
                for scale, item in zip(self.scales, source.inputs, strict=True)
            ]
        )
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
        table = db.scratch.from_frame("bins", pd.DataFrame([*starts, *levels], columns=list(types)), types)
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
        self.storage = self.db.scratch.updatable(
            "binned", f"SELECT {items} FROM {source.rows} LEFT JOIN ({lists}) USING (rid)", source.count
        )
        self.cells_per_row = db.row(f"SELECT count(*) FROM {source.cells}")[0] // source.count + 1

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


def _absent_bin(scale: Scale, kind: Kind, absent: str | None) -> int:
    if absent is None or (value := absent_as(kind, absent)) is None:
        return 0
    if isinstance(scale, Levels):
        return scale.names.index(value) + 1 if value in scale.names else (scale.bins - 1) * scale.has_rest
    return int(np.searchsorted(scale.edges, float(value), side="right")) + 1
