"""The working set of a very large table: a weighted sample that keeps what is rare."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.exact import rounded_total
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.tree.bins import Levels

WORKING_ROWS = 480_000
# With fewer draws than this, a tree might get no row at all.
FEW_DRAWS = 50
# Cuts are chosen from so many rows for each bin, and never for fewer bins than the default number.
_CUT_ROWS_PER_BIN = 500
_LEAST_CUT_BINS = 255
_RARE_ROWS = 400
# A forest's leaves are nearly pure, whatever their rows' weights, so it overstates a response that its sample favours.
# It draws more rows for a rare one instead. Only this small share goes to keeping the rarest of many classes.
_FOREST_CLASS_SHARE = 0.001


def salt(dialect: Dialect, seed: int, purpose: str, *numbers: str) -> str:
    """Write the hash that `Dialect.uniform` mixes with a row's key. Draws with different salts are independent."""
    integers = [f"CAST({number} AS BIGINT)" for number in numbers]
    return dialect.hash(dialect.label(f"{seed} {purpose}", "VARCHAR"), *integers)


def rows_for_response(db: Database, rows: str, weight: str, classes: int) -> int:
    """Return how many evenly drawn rows it takes to show a response that is rare, skewed or unevenly weighted.

    That is enough for about `_RARE_ROWS` of the rows that carry its variance.
    """
    number = db.dialect.number
    y = "y"
    if classes:
        sizes = db.rows(f"SELECT y, sum({weight}) FROM {rows} GROUP BY y")
        _, commonest = max((rounded_total(size), class_number) for class_number, size in sizes)
        y = f"(y = {commonest})::INTEGER * {number(1)}"
    mean = _rounded_mean(db, rows, weight, y)
    deviation = f"{weight} * abs({y} - {number(mean)})"
    (mean_deviation,) = db.row(f"SELECT avg({deviation}) FROM {rows}")
    if not mean_deviation:
        return 0
    # For a class with the share p, this is about 1 / (4 p).
    (unevenness,) = db.row(
        f"SELECT avg(pow({deviation} / {number(rounded_total(mean_deviation))} + 1e-9, 2)) FROM {rows}"
    )
    return round(4 * _RARE_ROWS * rounded_total(unevenness))


def working_rows(db: Database, source: Source, for_forest: bool) -> int | None:
    """Return the size of the working set, or None if the table is too small to gain by one."""
    # A squared error loses more to sampling than a log loss does.
    wanted = WORKING_ROWS if source.labels else WORKING_ROWS * 3 // 2
    if for_forest and source.count > 1.5 * wanted:
        wanted = max(wanted, 4 * rows_for_response(db, source.rows, "w", len(source.labels)))
    return wanted if source.count > 1.5 * wanted else None


def working_set(
    db: Database, source: Source, levels: dict[int, Levels], wanted: int, *, seed: int, num_bins: int, for_forest: bool
) -> tuple[Source, Source]:
    """Return about `wanted` rows to train on, and fewer to choose cuts from. Both claim the whole table's count."""
    dialect = db.dialect
    share = _share_of_sample(db, source, for_forest)
    chances = [f"({share}) * {wanted}", *_chances_for_rare_levels(dialect, source, levels, wanted)]
    for_training = _drawn(dialect, source, dialect.greatest(chances), seed)

    size = min(WORKING_ROWS, _CUT_ROWS_PER_BIN * max(num_bins, _LEAST_CUT_BINS))
    for_cuts = _drawn(dialect, source, f"({share}) * {size}", seed)
    return for_training, _stored_for_cuts(db, for_cuts)


def _share_of_sample(db: Database, source: Source, for_forest: bool) -> str:
    """Write SQL for the part of a sample that a row deserves. Some is shared out evenly, the rest by the response."""
    number = db.dialect.number
    total_weight = rounded_total(source.total_weight)
    if not for_forest:
        return f"w * ({number(1 / total_weight)} + {_rarity(db, source, total_weight)}) / 2"
    even = number(1 / source.count)
    if len(source.labels) <= 2:
        return even
    return f"{even} + w * {_rarity(db, source, total_weight)} * {number(_FOREST_CLASS_SHARE)}"


def _chances_for_rare_levels(dialect: Dialect, source: Source, levels: dict[int, Levels], wanted: int) -> list[str]:
    """Write, for each input that needs it, the chance of being drawn that gives every level its quota of rows."""
    if source.cells:
        return []
    counted = {j: found for j, found in levels.items() if found.names}
    usual_chance = wanted / rounded_total(source.total_weight)
    chances = []
    for j, found in counted.items():
        quota = wanted / (2 * len(counted) * len(found.names))
        if quota / min(found.weights) > usual_chance:
            by_level = [f"{quota / weight:.3e}" for weight in found.weights]
            level = dialect.level_number(f"x{j}", found.names)
            chances.append(f"w * {dialect.lookup(by_level, 'DOUBLE', level)}")
    return chances


def _drawn(dialect: Dialect, source: Source, chance: str, seed: int) -> Source:
    """Draw each row with a `chance`, and weight it up by as much. It then `stands_for` a whole number of rows."""
    draw = dialect.uniform("key", salt(dialect, seed, "working set"))
    drawn = f"SELECT *, least(1, {chance}) AS chance, {draw} AS draw FROM {source.rows} WHERE {draw} < {chance}"
    # Among the drawn rows, draw / chance is uniform again, which rounds `stands_for` without bias.
    items = f"{source.items(w='w / chance')}, floor((1 + draw) / chance)::BIGINT AS stands_for"
    return replace(
        source.with_rows(f"(SELECT {items} FROM ({drawn}) AS q) AS q"),
        columns=(*source.columns, "stands_for"),
        is_weighted=True,
        weighting=Weighting.IMPORTANCE,
        is_sample=True,
    )


def _stored_for_cuts(db: Database, sample: Source) -> Source:
    """Copy a sample's weights and numeric inputs to a scratch table, if one can hold them."""
    inputs = ["rid"] if sample.cells else [f"x{j}" for j in sample.input_numbers(categorical=False)]
    query = f"SELECT {', '.join(['w', *inputs])} FROM {sample.rows}"
    rows = f"({query}) AS q" if sample.is_too_wide(db) else db.scratch.create("sample", query)
    (total_weight,) = db.row(f"SELECT sum(w) FROM {rows}")
    return replace(sample, rows=rows, total_weight=total_weight)


def _rarity(db: Database, source: Source, total_weight: float) -> str:
    """Write SQL for how unusual a row's response is, scaled so that its weighted sum over all rows is 1."""
    dialect = db.dialect
    if source.labels:
        weights = db.rows(f"SELECT sum(w) FROM {source.rows} GROUP BY y ORDER BY y ASC")
        return dialect.lookup((1 / (rounded_total(weight) * len(weights)) for (weight,) in weights), "DOUBLE", "y")
    mean = _rounded_mean(db, source.rows, "w", "y")
    deviation = f"abs(y - {dialect.number(mean)})"
    (total_deviation,) = db.row(f"SELECT sum(w * {deviation}) FROM {source.rows}")
    if not total_deviation:
        return dialect.number(1 / total_weight)
    return f"{deviation} / {dialect.number(rounded_total(total_deviation))}"


def _rounded_mean(db: Database, rows: str, weight: str, value: str) -> float:
    """Return the weighted mean, to as many digits as do not depend on the order of the rows."""
    mean, deviation = db.row(f"SELECT sum({weight} * {value}) / sum({weight}), stddev_pop({value}) FROM {rows}")
    if not deviation:
        return float(mean)
    unit = rounded_total(deviation)
    return float(round(mean / unit, 4) * unit)
