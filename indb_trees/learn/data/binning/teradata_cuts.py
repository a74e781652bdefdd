"""The cuts that Teradata's NumSplits chooses: the values at even steps through the sorted rows."""

from __future__ import annotations

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.binning.values import InputValues
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Cuts


def teradata_cuts(db: Database, source: Source, count: int) -> dict[int, Cuts]:
    """Cut each numeric input's n sorted values at those with the index min(n - 1, floor(n k / count)), k = 1..count."""
    values = InputValues(db, source, categorical=False)
    weight = db.dialect.cast("sum(n)", "HUGEINT")
    weighted_values = values.grouped(values.inputs, f"x, {weight} AS n")
    found = values.fetch(_cuts_query(query, count) for query in weighted_values)
    cuts = {}
    for j in values.inputs:
        edges = [x for (x,) in found.get(j, [])]
        cuts[j] = Cuts(np.array(edges, dtype=np.float64))
    return cuts


def _cuts_query(weighted_values: str, count: int) -> str:
    """Write a query of the cuts among the distinct values `x` of some inputs, whose weights are `n`."""
    running = (
        "SELECT *, sum(n) OVER (PARTITION BY input ORDER BY x ASC) AS after, "
        f"sum(n) OVER (PARTITION BY input) AS total FROM ({weighted_values}) AS q"
    )
    # A value is a cut if some total * k / count falls in its stretch [after - n, after) of the sorted rows.
    # All is multiplied by `count`, so that it stays whole.
    start = f"((after - n) * {count})"
    next_step = f"greatest(total, {start} + (total - {start} % total) % total)"
    is_cut = f"after = total OR {next_step} < after * {count}"
    return f"SELECT input, x FROM ({running}) AS q WHERE {is_cut} ORDER BY input, x ASC"
