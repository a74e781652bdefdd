"""Dealing rows into folds, or into training and validation rows, so that each part has its share of each class.

What is dealt is an id with all its rows, or a row that shares its id with no other. A row's part follows from its own
columns, so one condition picks the same rows before and after binning.
"""

from __future__ import annotations

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.errors import Error
from indb_trees.learn.data.sample import salt
from indb_trees.learn.data.source import Source

DEFAULT_FRACTION = 0.3


def folds(db: Database, rows: str, source: Source, count: int, seed: int, purpose: str) -> list[str]:
    """For each fold, the condition that its rows meet. `rows` are those of `source`, binned or not."""
    # A class deals its rows in equal runs. Its longer runs go to the folds that the earlier classes left short.
    quotient = db.dialect.quotient
    size, longer = quotient("places", count), f"(places % {count})"
    early, late = quotient("place", f"({size} + 1)"), quotient(f"(place - {longer})", f"nullif({size}, 0)")
    run = f"CASE WHEN place < {longer} * ({size} + 1) THEN {early} ELSE {late} END"
    part = _parts(db, rows, source, seed, purpose, f"({run} + earlier) % {count}", count)
    return [f"({part} = {fold})" for fold in range(count)]


def validation_rows(db: Database, rows: str, source: Source, fraction: float, seed: int, purpose: str) -> str:
    """The condition that the validation rows meet. Every class keeps a row to train on."""
    is_held = f"place >= greatest(1, floor(places * {db.dialect.number(1 - fraction)} + 0.5e0))"
    return f"({_parts(db, rows, source, seed, purpose, f'({is_held})::INTEGER', 2)} = 1)"


def _parts(db: Database, rows: str, source: Source, seed: int, purpose: str, part: str, count: int) -> str:
    """SQL for a row's part. `part` gives it to the id at `place` among the `places` of a stratum, in a random order.

    `earlier` is the number of ids in the strata before.
    """
    dialect, strata = db.dialect, len(source.labels) or 1
    if source.is_grouped:
        key, stratum = "group_key", "stratum::INTEGER"
    else:
        key, stratum = "key", "y::INTEGER" if source.labels else "0"
    draw = dialect.uniform(key, salt(dialect, seed, purpose))
    dealt = f"{'SELECT DISTINCT' if source.is_grouped else 'SELECT'} {stratum} AS stratum, {draw} AS draw FROM {rows}"
    starts = db.rows(
        f"SELECT stratum, min(draw), {part} AS part FROM (SELECT *, count(*) OVER (PARTITION BY stratum) AS places, "
        f"rank() OVER (PARTITION BY stratum ORDER BY draw ASC) - 1 AS place, "
        "rank() OVER (ORDER BY stratum ASC) - 1 AS earlier "
        f"FROM ({dealt})) GROUP BY stratum, part ORDER BY 1 ASC, 2 ASC"
    )
    if len({part for *_, part in starts}) < count:
        if source.is_grouped:
            raise Error(f"There are too few ids to deal into {count} parts for {purpose}: an id's rows stay together.")
        raise Error(f"There are too few rows to deal into {count} parts for {purpose}.")
    bounds, parts, taken = np.full((count, strata), 2.0), np.zeros((strata, count), np.int64), [0] * strata
    for own, start, number in starts:
        bounds[taken[own], own], parts[own, taken[own]] = start, number
        taken[own] += 1
    passed = " + ".join(f"({draw} >= {dialect.lookup(row.tolist(), 'DOUBLE', stratum)})::INTEGER" for row in bounds[1:])
    return dialect.lookup(parts.ravel().tolist(), "INTEGER", f"{stratum} * {count} + {passed}")
