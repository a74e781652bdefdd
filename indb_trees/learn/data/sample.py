"""The working set of a very large table: a weighted sample that keeps what is rare."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.tree.bins import Levels

WORKING_ROWS = 480_000
# With fewer draws than this, a tree might get no row at all.
FEW_DRAWS = 50
_CUT_ROWS_PER_BIN = 500
_RARE_ROWS = 400
# A forest's leaves are nearly pure, whatever their rows' weights, so it overstates a response that its sample favours.
# It draws more rows for a rare one instead. Only this small share goes to keeping the rarest of many classes.
_FOREST_CLASS_SHARE = 0.001


def salt(dialect: Dialect, seed: int, purpose: str, *numbers: str) -> str:
    """Draws with different salts are independent."""
    return dialect.hash(
        dialect.label(f"{seed} {purpose}", "VARCHAR"), *(f"CAST({number} AS BIGINT)" for number in numbers)
    )


def steady(total: float) -> float:
    """A floating-point sum without the last digits, which depend on the order of the rows."""
    return float(f"{total * 1.0000123:.3e}")


def rows_for_response(db: Database, rows: str, weight: str, classes: int) -> int:
    """How many evenly drawn rows it takes to show a response that is rare, skewed or unevenly weighted.

    That is enough for about `_RARE_ROWS` of the rows that carry its variance.
    """
    number, y = db.dialect.number, "y"
    if classes:
        sizes = db.rows(f"SELECT y, sum({weight}) FROM {rows} GROUP BY y")
        commonest, _ = max(sizes, key=lambda size: (steady(size[1]), size[0]))
        y = f"(y = {commonest})::INTEGER * {number(1)}"
    deviation = f"{weight} * abs({y} - {number(_center(db, rows, weight, y))})"
    if not (usual := db.row(f"SELECT avg({deviation}) FROM {rows}")[0]):
        return 0
    # For a class with the share p, this is about 1 / (4 p).
    (unevenness,) = db.row(f"SELECT avg(pow({deviation} / {number(steady(usual))} + 1e-9, 2)) FROM {rows}")
    return round(4 * _RARE_ROWS * steady(unevenness))


def working_rows(db: Database, source: Source, for_forest: bool) -> int | None:
    """The size of the working set, or None if the table is too small to gain by one."""
    # A squared error loses more to sampling than a log loss does.
    wanted = WORKING_ROWS if source.labels else WORKING_ROWS * 3 // 2
    if for_forest and source.count > 1.5 * wanted:
        wanted = max(wanted, 4 * rows_for_response(db, source.rows, "w", len(source.labels)))
    return wanted if source.count > 1.5 * wanted else None


def working_set(
    db: Database, source: Source, levels: dict[int, Levels], wanted: int, *, seed: int, num_bins: int, for_forest: bool
) -> tuple[Source, Source]:
    """About `wanted` rows to train on, and fewer to choose cuts from. Both still claim the whole table's count."""
    dialect, number = db.dialect, db.dialect.number
    total = steady(source.total_weight)
    # What part of a sample a row deserves. Some is shared out evenly, and the rest by the response.
    if not for_forest:
        share = f"w * ({number(1 / total)} + {_rarity(db, source, total)}) / 2"
    elif len(source.labels) > 2:
        share = f"{number(1 / source.count)} + w * {_rarity(db, source, total)} * {number(_FOREST_CLASS_SHARE)}"
    else:
        share = number(1 / source.count)
    chances = [f"({share}) * {wanted}"]

    # Every level keeps a quota of its rows, however rare it is.
    counted = {} if source.cells else {j: own for j, own in levels.items() if own.names}
    for j, own in counted.items():
        quota = wanted / (2 * len(counted) * len(own.names))
        if quota / min(own.weights) > wanted / total:
            shares = (f"{quota / weight:.3e}" for weight in own.weights)
            chances.append(f"w * {dialect.lookup(shares, 'DOUBLE', dialect.level_number(f'x{j}', own.names))}")

    def drawn(rate: str) -> str:
        draw = dialect.uniform("key", salt(dialect, seed, "working set"))
        # Among the drawn rows, draw / chance is uniform again, which rounds `stands_for` without bias.
        return (
            f"(SELECT {source.items(w='w / chance')}, floor((1 + draw) / chance)::BIGINT AS stands_for "
            f"FROM (SELECT *, least(1, {rate}) AS chance, {draw} AS draw FROM {source.rows} WHERE {draw} < {rate}))"
        )

    sample = replace(source, narrow=None, is_weighted=True, weighting=Weighting.IMPORTANCE, is_sample=True)
    sample = replace(sample, columns=(*source.columns, "stands_for"))
    kept = ["w", "rid"] if source.cells else ["w", *(f"x{j}" for j in source.numbered(categorical=False))]
    size = min(WORKING_ROWS, _CUT_ROWS_PER_BIN * max(num_bins, 255))
    query = f"SELECT {', '.join(kept)} FROM {drawn(f'({share}) * {size}')}"
    few = f"({query})" if source.is_too_wide(db) else db.scratch.create("sample", query)
    return (
        replace(sample, rows=drawn(dialect.greatest(chances))),
        replace(sample, rows=few, total_weight=db.row(f"SELECT sum(w) FROM {few}")[0]),
    )


def _rarity(db: Database, source: Source, total: float) -> str:
    """Its weighted sum over all rows is 1."""
    dialect, number = db.dialect, db.dialect.number
    if source.labels:
        weights = db.rows(f"SELECT sum(w) FROM {source.rows} GROUP BY y ORDER BY y ASC")
        return dialect.lookup((1 / (steady(weight) * len(weights)) for (weight,) in weights), "DOUBLE", "y")
    center = _center(db, source.rows, "w", "y")
    spread = db.row(f"SELECT sum(w * abs(y - {number(center)})) FROM {source.rows}")[0]
    return f"abs(y - {number(center)}) / {number(steady(spread))}" if spread else number(1 / total)


def _center(db: Database, rows: str, weight: str, value: str) -> float:
    """About the mean, in digits that do not depend on the order of the rows."""
    mean, deviation = db.row(f"SELECT sum({weight} * {value}) / sum({weight}), stddev_pop({value}) FROM {rows}")
    return float(round(mean / steady(deviation), 4) * steady(deviation) if deviation else mean)
