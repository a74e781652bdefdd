"""Filling a workspace for a batch of trees: with all rows, in place or copied, or with a sample by their gradients.

`totals` are each tree's `Binned.absolute_sums`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from indb_trees.learn.binned.statistics import ONE, RowStatistics, Term, packed
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.data.exact import rounded_total
from indb_trees.learn.tree.packing import Packing
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.dispersion import dispersion_columns
from indb_trees.learn.workspace.sql_workspace import SqlWorkspace

# The part of a sample that is drawn evenly, which bounds the weight of any drawn row.
_EVEN_SHARE = 0.05
# This part follows the hessian. The rest follows the gradient, whose sums decide the gains.
_HESSIAN_SHARE = 0.15
# A smaller sum cannot be divided by.
_LEAST_TOTAL = 1e-280


def exact_packing(data: Binned, statistics: RowStatistics, totals: Sequence[Sequence[float]]) -> Packing:
    """Return a packing that has room for the sums of any of the trees, over all rows."""
    return Packing(statistics.fields(data.total_rows, np.max(totals, axis=0).tolist()), data.source.count)


def workspace_query(
    data: Binned, batch: Batch, root: str, words: Mapping[str, str], unpacked: Mapping[str, str], from_where: str
) -> str:
    """Write the query that copies rows into a workspace, each at the node `root`."""
    items = list(data.layout.copied(batch.candidates))
    if data.classes:
        items.append("y")
    items.append(f"{root}::INTEGER AS node")
    items += [f"{data.dialect.cast(sql, 'BIGINT')} AS {name}" for name, sql in words.items()]
    items += [f"{data.dialect.cast(sql, 'DOUBLE')} AS {name}" for name, sql in unpacked.items()]
    return f"SELECT {', '.join(items)} {from_where}"


def in_place(data: Binned, batch: Batch, statistics: RowStatistics, totals: list[float]) -> SqlWorkspace:
    """Make the binned table itself the workspace of one tree, which then needs no copy of the bins."""
    packing = exact_packing(data, statistics, [totals])
    words = packed(data.dialect, packing, [data.row_count, *statistics.terms])
    types = {"node": "INTEGER", **dict.fromkeys(words, "BIGINT")}
    data.assign({"node": "0", **words, **dispersion_columns(data, batch, statistics, "1")}, types)
    return SqlWorkspace(data, batch, packing, data.storage, data.source.count)


def stacked(
    data: Binned, drawn: Binned, batch: Batch, trees: Sequence[RowStatistics], totals: list[list[float]]
) -> SqlWorkspace:
    """Copy the `drawn` rows of `data` once for each tree."""
    packing = exact_packing(drawn, trees[0], totals)
    queries = []
    for root, statistics in enumerate(trees):
        words = packed(data.dialect, packing, [data.row_count, *statistics.terms])
        unpacked = dispersion_columns(data, batch, statistics, "1")
        queries.append(workspace_query(data, batch, str(root), words, unpacked, f"FROM {drawn.table}"))
    return stored_workspace(data, batch, packing, " UNION ALL ".join(queries), len(trees) * data.source.count)


def sampled(
    data: Binned, drawn: Binned, batch: Batch, trees: Sequence[RowStatistics], totals: list[list[float]], size: int
) -> SqlWorkspace:
    """Copy about `size` of the `drawn` rows for each tree, in proportion to their statistics, and reweight them."""
    dialect = data.dialect
    # Size limits count the table's rows, which a sampled row can only estimate.
    counts_table_rows = max(batch.settings.min_node_size, batch.settings.min_leaf_size) > 1
    count = Term(f"{data.row_count.sql} / chance") if counts_table_rows else ONE
    most_rows = 2 * drawn.total_rows if counts_table_rows else 1.1 * size
    reweighted = [statistics.times("1 / chance") for statistics in trees]
    packing = Packing(reweighted[0].fields(most_rows, np.max(totals, axis=0).tolist()), size, is_dithered=True)

    queries = []
    for root, seed in enumerate(batch.seeds.tolist()):
        rate = _sampling_rate(data, trees[root], totals[root], size)
        draw = dialect.uniform("key", dialect.key(seed))
        sample = f"SELECT *, least(1, {rate}) AS chance, {draw} AS draw FROM {drawn.table} WHERE {draw} < {rate}"
        # Among the sampled rows, draw / chance is uniform again.
        words = packed(dialect, packing, [count, *reweighted[root].terms], dither="draw / chance")
        unpacked = dispersion_columns(data, batch, reweighted[root], "1 / chance")
        queries.append(workspace_query(data, batch, str(root), words, unpacked, f"FROM ({sample}) AS q"))
    return stored_workspace(data, batch, packing, " UNION ALL ".join(queries), len(trees) * size)


def stored_workspace(data: Binned, batch: Batch, packing: Packing, query: str, row_count: int) -> SqlWorkspace:
    return SqlWorkspace(data, batch, packing, data.db.scratch.updatable("workspace", query, row_count), row_count)


def _sampling_rate(data: Binned, statistics: RowStatistics, totals: list[float], size: int) -> str:
    """Write SQL for how often a row should be in a sample of `size` rows. It may exceed 1."""
    dialect = data.dialect
    shares = [_HESSIAN_SHARE, 1 - _EVEN_SHARE - _HESSIAN_SHARE] if statistics.gradient else [1 - _EVEN_SHARE]
    parts = [dialect.number(size * _EVEN_SHARE / data.source.count)]
    for term, total, share in zip(statistics.terms, totals, shares, strict=True):
        if total > _LEAST_TOTAL:
            parts.append(f"abs({term.sql}) * {dialect.varying(size * share / rounded_total(total))}")
    return " + ".join(parts)
