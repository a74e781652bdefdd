"""Dealing rows into folds, or into training and validation rows, so that each part has its share of each class.

What is dealt is an id with all its rows, or a row that shares its id with no other. A row's part follows from its own
columns, so one condition picks the same rows before and after binning.
"""

from __future__ import annotations

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.results import Row
from indb_trees.errors import Error
from indb_trees.learn.data.sample import salt
from indb_trees.learn.data.source import Source

DEFAULT_FRACTION = 0.3
# Every draw is below this.
_NEVER = 2.0


def folds(db: Database, rows: str, source: Source, count: int, seed: int, purpose: str) -> list[str]:
    """Return for each fold the condition that its rows meet. `rows` are those of `source`, binned or not."""
    # A class deals its rows in equal runs. Its longer runs go to the folds that the earlier classes left short.
    quotient = db.dialect.quotient
    size = quotient("places", count)
    longer_runs = f"(places % {count})"
    long_run = quotient("place", f"({size} + 1)")
    short_run = quotient(f"(place - {longer_runs})", f"nullif({size}, 0)")
    run = f"CASE WHEN place < {longer_runs} * ({size} + 1) THEN {long_run} ELSE {short_run} END"
    fold = _deal(db, rows, source, seed, purpose, f"({run} + earlier) % {count}", count)
    return [f"({fold} = {number})" for number in range(count)]


def validation_rows(db: Database, rows: str, source: Source, fraction: float, seed: int, purpose: str) -> str:
    """Return the condition that the validation rows meet. Every class keeps a row to train on."""
    is_held = f"place >= greatest(1, floor(places * {db.dialect.number(1 - fraction)} + 0.5e0))"
    part = _deal(db, rows, source, seed, purpose, f"({is_held})::INTEGER", 2)
    return f"({part} = 1)"


def _deal(db: Database, rows: str, source: Source, seed: int, purpose: str, rule: str, count: int) -> str:
    """Return SQL for which of `count` parts a row is in.

    The ids of each stratum are put in a random order. `rule` is SQL for the part of the id at `place` among the
    `places` of its stratum. It may also read `earlier`, the number of ids in the strata before.
    """
    dialect = db.dialect
    if source.is_grouped:
        draw = dialect.uniform("group_key", salt(dialect, seed, purpose))
        stratum = "stratum::INTEGER"
        draws = f"SELECT DISTINCT {stratum} AS stratum, {draw} AS draw FROM {rows}"
    else:
        draw = dialect.uniform("key", salt(dialect, seed, purpose))
        stratum = "y::INTEGER" if source.labels else "0"
        draws = f"SELECT {stratum} AS stratum, {draw} AS draw FROM {rows}"
    runs = db.rows(_runs_query(draws, rule))
    if len({part for _, _, part in runs}) < count:
        if source.is_grouped:
            raise Error(f"There are too few ids to deal into {count} parts for {purpose}: an id's rows stay together.")
        raise Error(f"There are too few rows to deal into {count} parts for {purpose}.")
    return _part_by_draw(dialect, runs, stratum, draw, len(source.labels) or 1, count)


def _runs_query(draws: str, rule: str) -> str:
    """Write a query of the runs of ids that go to one part: each run's stratum, its first draw and its part."""
    placed = (
        "SELECT *, count(*) OVER (PARTITION BY stratum) AS places, "
        "rank() OVER (PARTITION BY stratum ORDER BY draw ASC) - 1 AS place, "
        f"rank() OVER (ORDER BY stratum ASC) - 1 AS earlier FROM ({draws}) AS q"
    )
    return (
        f"SELECT stratum, min(draw), {rule} AS part FROM ({placed}) AS q GROUP BY stratum, part ORDER BY 1 ASC, 2 ASC"
    )


def _part_by_draw(dialect: Dialect, runs: list[Row], stratum: str, draw: str, strata: int, count: int) -> str:
    """Write SQL that finds a row's run by comparing its draw with the first draw of each, and gives that run's part."""
    first_draws = np.full((count, strata), _NEVER)
    parts = np.zeros((strata, count), np.int64)
    runs_so_far = [0] * strata
    for stratum_number, first_draw, part in runs:
        run = runs_so_far[stratum_number]
        first_draws[run, stratum_number] = first_draw
        parts[stratum_number, run] = part
        runs_so_far[stratum_number] += 1
    starts = [dialect.lookup(by_stratum.tolist(), "DOUBLE", stratum) for by_stratum in first_draws[1:]]
    run_number = " + ".join(f"({draw} >= {start})::INTEGER" for start in starts)
    return dialect.lookup(parts.ravel().tolist(), "INTEGER", f"{stratum} * {count} + {run_number}")
