"""Storing each row's bins, once they are chosen."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from indb_trees.arrays import Integers
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.binned.layouts.dense import ListLayout, bin_type
from indb_trees.learn.binned.layouts.sparse import SparseLayout
from indb_trees.learn.binned.plan import GrowthPlan
from indb_trees.learn.binned.table import Binned, carried_items
from indb_trees.learn.data.binning.ranks import ranked
from indb_trees.learn.data.sample import WORKING_ROWS
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Binning, Cuts, Levels, Scale
from indb_trees.model.inputs import Kind, absent_as


def stored_binned(db: Database, source: Source, scales: Sequence[Scale], with_ids: bool) -> Binned:
    """Store the rows with their bins, in the layout that suits them."""
    store = _stored_sparse if source.cells else _stored_dense
    data = store(db, source, scales, carried_items(source, with_ids))
    if source.is_sample:
        data.source = source.recounted(db, data.table)
    return data


def _stored_dense(db: Database, source: Source, scales: Sequence[Scale], carried: list[str]) -> Binned:
    dialect = db.dialect
    edges = {f"x{input}": scale.edges for input, scale in enumerate(scales) if isinstance(scale, Cuts)}
    rows, ranks = ranked(dialect, source.rows, edges)
    bins = []
    for input, scale in enumerate(scales):
        column = f"x{input}"
        rank = _level_rank(dialect, column, scale) if isinstance(scale, Levels) else ranks[column]
        bins.append(dialect.cast(f"coalesce({rank} + 1, 0)", bin_type(scale)))

    layout = ListLayout(dialect) if source.is_too_wide(db) else GrowthPlan.of(dialect).dense_layout(len(scales))
    items = ", ".join([*carried, *layout.items(bins)])
    expected_rows = WORKING_ROWS if source.is_sample else source.count
    storage = db.scratch.updatable("binned", f"SELECT {items} FROM {rows}", expected_rows)
    return Binned(db, source, Binning(scales), layout, storage)


def _level_rank(dialect: Dialect, column: str, levels: Levels) -> str:
    """Write SQL for a value's position among the levels. Any other value comes after them."""
    rank = dialect.level_number(column, levels.names)
    if not levels.has_rest:
        return rank
    return f"coalesce({rank}, CASE WHEN {column} IS NOT NULL THEN {len(levels.names)} END)"


def _stored_sparse(db: Database, source: Source, scales: Sequence[Scale], carried: list[str]) -> Binned:
    dialect = db.dialect
    implied_bins: Integers = np.array(
        [_absent_bin(scale, item.kind, source.absent) for scale, item in zip(scales, source.inputs, strict=True)]
    )
    binning = Binning(scales, implied_bins)
    layout = SparseLayout(dialect, implied_bins)

    binned_cells = _binned_cells(dialect, binning, str(source.cells), _stored_bins(db, scales))
    inputs = dialect.collected("input")
    bins = dialect.collected(dialect.cast("bin", "USMALLINT"))
    implied = dialect.lookup(implied_bins.tolist(), "INTEGER", "input")
    lists = (
        f"SELECT rid, {inputs} AS inputs, {bins} AS bins FROM ({binned_cells}) AS q WHERE bin <> {implied} GROUP BY rid"
    )
    items = ", ".join([*carried, *layout.columns])
    query = f"SELECT {items} FROM {source.rows} LEFT JOIN ({lists}) AS lists USING (rid)"

    data = Binned(db, source, binning, layout, db.scratch.updatable("binned", query, source.count))
    (cell_count,) = db.row(f"SELECT count(*) FROM {source.cells}")
    data.bins_per_row = cell_count // source.count + 1
    return data


def _stored_bins(db: Database, scales: Sequence[Scale]) -> str:
    """Store a row for each bin, with its `input` and either its lower `edge` or a spelling of its `level`."""
    rows: list[tuple[int, float | None, str | None, int]] = []
    for input, scale in enumerate(scales):
        if isinstance(scale, Levels):
            for bin, name in enumerate(scale.names, 1):
                rows += [(input, None, spelling, bin) for spelling in db.dialect.spellings(name)]
            continue
        edges = scale.edges.tolist()
        # A start of minus infinity gives every present number a match.
        if -math.inf not in edges:
            rows.append((input, -math.inf, None, 1))
        rows += [(input, edge, None, bin) for bin, edge in enumerate(edges, 2)]
    types = {"input": "INTEGER", "edge": "DOUBLE", "level": "VARCHAR", "bin": "USMALLINT"}
    return db.scratch.from_frame("bins", pd.DataFrame(rows, columns=list(types)), types)


def _binned_cells(dialect: Dialect, binning: Binning, cells: str, bins: str) -> str:
    """Write a query of each cell's `rid`, `input` and `bin`."""
    among_edges = (
        f"SELECT rid, input, number, 0 AS bin FROM {cells} WHERE number IS NOT NULL "
        f"UNION ALL SELECT NULL, input, edge, bin FROM {bins} WHERE edge IS NOT NULL"
    )
    # Sorted in among the edges, a number is in the greatest bin so far.
    numbers = (
        f"SELECT rid, input, max(bin) OVER (PARTITION BY input ORDER BY number ASC) AS bin FROM ({among_edges}) AS q"
    )
    last_bin = dialect.lookup((binning.bin_counts - 1).tolist(), "USMALLINT", "c.input")
    return (
        f"SELECT * FROM ({numbers}) AS q WHERE rid IS NOT NULL "
        f"UNION ALL SELECT rid, c.input, coalesce(bin, {last_bin}) FROM (SELECT * FROM {cells}) AS c "
        f"LEFT JOIN (SELECT * FROM {bins}) AS b ON c.input = b.input AND text = level WHERE text IS NOT NULL "
        f"UNION ALL SELECT rid, input, 0 FROM {cells} WHERE number IS NULL AND text IS NULL"
    )


def _absent_bin(scale: Scale, kind: Kind, absent: str | None) -> int:
    """Return the bin of an attribute that a row lacks."""
    value = None if absent is None else absent_as(kind, absent)
    if value is None:
        return 0
    if isinstance(scale, Cuts):
        return int(np.searchsorted(scale.edges, float(value), side="right")) + 1
    if value in scale.names:
        return scale.names.index(value) + 1
    return scale.bins - 1 if scale.has_rest else 0
