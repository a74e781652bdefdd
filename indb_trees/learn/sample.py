"""The working set of a very large table: a weighted sample that keeps what is rare."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.dialect import Dialect
from indb_trees.engines.engine import Engine
from indb_trees.learn.cuts import Levels
from indb_trees.learn.source import Source

WORKING_ROWS = 600_000


def salt(dialect: Dialect, seed: int, purpose: str, *numbers: str) -> str:
    """Draws with different salts are independent."""
    return dialect.hash(dialect.text(f"{seed} {purpose}"), *(f"CAST({number} AS BIGINT)" for number in numbers))


def steady(total: float) -> float:
    """A floating-point sum without the last digits, which depend on the order of the rows."""
    return float(f"{total * 1.0000123:.3e}")


def working_set(engine: Engine, source: Source, levels: dict[int, Levels], seed: int) -> Source:
    """Each kept row has the column `stands_for`, 1 over its chance, and its weight grows by that factor."""
    if source.count <= 1.2 * WORKING_ROWS:
        return source
    dialect, number = engine.dialect, engine.dialect.number
    total = steady(source.total_weight)
    if source.labels:
        weights = engine.rows(f"SELECT sum(w) FROM {source.rows} GROUP BY y ORDER BY y ASC")
        rarity = dialect.lookup((1 / (steady(weight) * len(weights)) for (weight,) in weights), "DOUBLE", "y")
    else:
        mean, deviation = engine.row(f"SELECT sum(w * y) / sum(w), stddev_pop(y) FROM {source.rows}")
        center = round(mean / steady(deviation), 2) * steady(deviation) if deviation else mean
        spread = engine.row(f"SELECT sum(w * abs(y - {number(center)})) FROM {source.rows}")[0]
        rarity = f"abs(y - {number(center)}) / {number(steady(spread))}" if spread else number(1 / total)
    chances = [f"w * {WORKING_ROWS / 2} * ({number(1 / total)} + {rarity})"]

    # Every level keeps a quota of its rows, however rare it is.
    counted = {} if source.cells else {j: own for j, own in levels.items() if own.names and not own.has_rest}
    for j, own in counted.items():
        quota = WORKING_ROWS / (2 * len(counted) * len(own.names))
        if quota / min(own.weights) > WORKING_ROWS / total:
            shares = (f"{quota / weight:.3e}" for weight in own.weights)
            chances.append(f"w * {dialect.lookup(shares, 'DOUBLE', dialect.level_number(f'x{j}', own.names))}")

    draw = dialect.uniform("key", salt(dialect, seed, "working set"))
    rows = engine.scratch(
        "sample",
        f"SELECT * REPLACE (w / chance AS w), 1 / chance AS stands_for "
        f"FROM (SELECT *, least(1, greatest({', '.join(chances)})) AS chance FROM {source.rows}) WHERE {draw} < chance",
    )
    count, weight = engine.row(f"SELECT count(*), sum(w) FROM {rows}")
    return replace(
        source,
        rows=rows,
        narrow={},
        count=count,
        total_weight=weight,
        is_weighted=True,
        has_whole_weights=False,
        is_sample=True,
    )
