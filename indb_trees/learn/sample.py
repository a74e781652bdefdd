"""The working set of a very large table: a weighted sample that keeps what is rare."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.dialect import Dialect
from indb_trees.engines.engine import Engine
from indb_trees.learn.cuts import Levels
from indb_trees.learn.settings import Settings
from indb_trees.learn.source import Source

WORKING_ROWS = 480_000
_CUT_ROWS_PER_BIN = 500


def salt(dialect: Dialect, seed: int, purpose: str, *numbers: str) -> str:
    """Draws with different salts are independent."""
    return dialect.hash(
        dialect.label(f"{seed} {purpose}", "VARCHAR"), *(f"CAST({number} AS BIGINT)" for number in numbers)
    )


def steady(total: float) -> float:
    """A floating-point sum without the last digits, which depend on the order of the rows."""
    return float(f"{total * 1.0000123:.3e}")


def is_worth_sampling(source: Source) -> bool:
    return source.count > 1.5 * _working_rows(source)


def _working_rows(source: Source) -> int:
    # A squared error loses more to sampling than a log loss does.
    return WORKING_ROWS if source.labels else WORKING_ROWS * 3 // 2


def working_set(engine: Engine, source: Source, levels: dict[int, Levels], settings: Settings) -> tuple[Source, Source]:
    """The rows to train on, and fewer of them to choose cuts from. Both still claim the whole table's count."""
    dialect, number = engine.dialect, engine.dialect.number
    total, wanted = steady(source.total_weight), _working_rows(source)
    # What part of a sample a row deserves: half is shared out evenly, and half by the response.
    share = f"w * ({number(1 / total)} + {_rarity(engine, source, total)}) / 2"
    chances = [f"{share} * {wanted}"]

    # Every level keeps a quota of its rows, however rare it is.
    counted = {} if source.cells else {j: own for j, own in levels.items() if own.names and not own.has_rest}
    for j, own in counted.items():
        quota = wanted / (2 * len(counted) * len(own.names))
        if quota / min(own.weights) > wanted / total:
            shares = (f"{quota / weight:.3e}" for weight in own.weights)
            chances.append(f"w * {dialect.lookup(shares, 'DOUBLE', dialect.level_number(f'x{j}', own.names))}")

    def drawn(rate: str) -> str:
        draw = dialect.uniform("key", salt(dialect, settings.seed, "working set"))
        # Among the drawn rows, draw / chance is uniform again, which rounds `stands_for` without bias.
        return (
            f"(SELECT {source.items(w='w / chance')}, floor((1 + draw) / chance)::BIGINT AS stands_for "
            f"FROM (SELECT *, least(1, {rate}) AS chance, {draw} AS draw FROM {source.rows} WHERE {draw} < {rate}))"
        )

    sample = replace(source, narrow={}, is_weighted=True, has_whole_weights=False, is_sample=True)
    kept = ["w", "rid"] if source.cells else ["w", *(f"x{j}" for j in source.numbered(categorical=False))]
    size = min(WORKING_ROWS, _CUT_ROWS_PER_BIN * max(settings.num_bins, Settings.num_bins))
    query = f"SELECT {', '.join(kept)} FROM {drawn(f'{share} * {size}')}"
    few = f"({query})" if source.is_too_wide(engine) else engine.scratch("sample", query)
    return (
        replace(sample, rows=drawn(dialect.greatest(chances))),
        replace(sample, rows=few, total_weight=engine.row(f"SELECT sum(w) FROM {few}")[0]),
    )


def _rarity(engine: Engine, source: Source, total: float) -> str:
    """Its weighted sum over all rows is 1."""
    dialect, number = engine.dialect, engine.dialect.number
    if source.labels:
        weights = engine.rows(f"SELECT sum(w) FROM {source.rows} GROUP BY y ORDER BY y ASC")
        return dialect.lookup((1 / (steady(weight) * len(weights)) for (weight,) in weights), "DOUBLE", "y")
    mean, deviation = engine.row(f"SELECT sum(w * y) / sum(w), stddev_pop(y) FROM {source.rows}")
    center = round(mean / steady(deviation), 2) * steady(deviation) if deviation else mean
    spread = engine.row(f"SELECT sum(w * abs(y - {number(center)})) FROM {source.rows}")[0]
    return f"abs(y - {number(center)}) / {number(steady(spread))}" if spread else number(1 / total)
