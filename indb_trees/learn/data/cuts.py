"""Choosing each input's bins. Bin 0 always holds the missing values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import RowDialect
from indb_trees.engines.base.results import Row
from indb_trees.learn.data.exact import scale_for
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.tree.arrays import Floats
from indb_trees.learn.tree.bins import Cuts
from indb_trees.score.rows import absent_literal

_GRID_CELLS = 8_000
# The logarithmic grid covers sizes down to e to the minus this of the largest.
_E_FOLDS = 20
_INPUTS_PER_STATEMENT = 25
# Below this many rows, planning a query for each input costs more than unpivoting them.
_FEW_ROWS = 10_000


# Writes the SQL for a constant that differs from input to input.
Constant = Callable[[Mapping[int, float]], str]
# Writes the SQL for the group of a value.
Key = Callable[[str, Constant], str]


class Values:
    """Grouped queries over the present values of some inputs, as `x`, with integer weights `n`.

    `copies` is how many times a value counts as seen. Where rows share ids, a level also comes with its `group_key`.
    """

    def __init__(self, db: Database, source: Source, categorical: bool) -> None:
        self.db, self.source = db, source
        self.inputs = source.numbered(categorical)
        # Integer sums do not depend on their order.
        self.unit = scale_for(source.total_weight, 52) if source.is_weighted else 1
        self.weight = f"ceil(w * {db.dialect.number(self.unit)})::BIGINT" if source.is_weighted else "1"
        # A weight does not make an email any likelier to return. But an only input must be meant to be learned.
        is_count = source.weighting is Weighting.COUNTS or (source.has_copies and len(source.inputs) == 1)
        self.copies = "ceil(w)" if is_count else "1"
        self.sizes = f"{self.weight} AS n, {self.copies} AS copies"
        if categorical and source.is_grouped:
            self.sizes += ", group_key"
        self.cells = None
        if self.inputs and source.cells:
            self.cells = self._cells(categorical)
        elif self.inputs and source.count < _FEW_ROWS:
            self.cells = db.scratch.create("values", self._unpivoted(self.inputs, {}))

    def _unpivoted(self, inputs: Sequence[int], others: Mapping[str, str]) -> str:
        dialect = self.db.dialect
        lists = {"input": dialect.constants(inputs, "INTEGER"), "x": dialect.array([f"x{j}" for j in inputs]), **others}
        cells = f"SELECT {dialect.unnested(lists)}, {self.sizes} FROM {self.source.rows_with(inputs)}"
        return f"SELECT * FROM ({cells}) WHERE x IS NOT NULL"

    def _cells(self, categorical: bool) -> str:
        source, dialect = self.source, self.db.dialect
        wanted = dialect.lookup((i.kind.is_categorical == categorical for i in source.inputs), "BOOLEAN", "input")
        query = (
            f"SELECT input, {'text' if categorical else 'number'} AS x, {self.sizes} "
            f"FROM {source.cells} JOIN {source.rows} USING (rid) WHERE {wanted}"
        )
        if source.absent is not None:
            rest = f"(SELECT sum({self.weight}) FROM {source.rows}) - sum(n)"
            others = f"(SELECT sum({self.copies}) FROM {source.rows}) - sum(copies)"
            absent = absent_literal(dialect, source.absent, source.inputs[self.inputs[0]].kind)
            query += f" UNION ALL SELECT input, {absent}, ({rest})::BIGINT, {others} FROM ({query}) GROUP BY input"
        return self.db.scratch.create("values", f"SELECT * FROM ({query}) WHERE x IS NOT NULL AND n > 0")

    def ranges(self) -> dict[int, Row]:
        """Each input's least and greatest value, and whether all are whole."""

        def items(x: str) -> str:
            return f"min({x}), max({x}), bool_and({self.db.dialect.is_whole(x)})"

        if self.cells:
            return {
                j: tuple(own) for j, *own in self.db.rows(f"SELECT input, {items('x')} FROM {self.cells} GROUP BY 1")
            }
        found: dict[int, Row] = {}
        for inputs in _batches(self.inputs, _INPUTS_PER_STATEMENT):
            wanted = ", ".join(items(f"x{j}") for j in inputs)
            row = self.db.row(f"SELECT {wanted} FROM {self.source.rows_with(inputs)}")
            found |= {j: row[3 * i : 3 * i + 3] for i, j in enumerate(inputs)}
        return found

    def grouped(self, inputs: Sequence[int], items: str, key: Key | None = None) -> Iterator[str]:
        """Queries of `input`, `items`, grouped by input and by `key` or else by value, that together cover `inputs`."""
        dialect, count = self.db.dialect, len(self.source.inputs)

        def own_key(j: int, x: str) -> str:
            return key(x, lambda values: dialect.number(values[j])) if key else x

        def looked_up(values: Mapping[int, float]) -> str:
            return dialect.lookup((float(values.get(j, 0)) for j in range(count)), "DOUBLE", "input")

        def branch(j: int) -> str:
            rows = f"SELECT x{j} AS x, {self.sizes} FROM {self.source.rows_with([j])}"
            return f"SELECT {j} AS input, {items} FROM ({rows}) WHERE x IS NOT NULL GROUP BY {own_key(j, 'x')}"

        if self.cells and inputs:
            wanted, group = looked_up(dict.fromkeys(inputs, 1)), key("x", looked_up) if key else "x"
            yield f"SELECT input, {items} FROM {self.cells} WHERE {wanted} = 1 GROUP BY input, {group}"
        elif isinstance(dialect, RowDialect):
            for own in _batches(inputs, dialect.inputs_per_scan):
                keys = {"k": dialect.array([own_key(j, f"x{j}") for j in own])} if key else {}
                yield f"SELECT input, {items} FROM ({self._unpivoted(own, keys)}) GROUP BY input, {'k' if key else 'x'}"
        else:
            yield from (" UNION ALL ".join(map(branch, own)) for own in _batches(inputs, _INPUTS_PER_STATEMENT))

    def by_input(self, queries: Iterator[str], outer: str) -> dict[int, list[Row]]:
        """Run `outer`, which reads `{}` and sorts by input first, around each query."""
        before, _, after = outer.partition("{}")
        rows = (row for query in queries for row in self.db.rows(before + query + after))
        return {j: [row[1:] for row in own] for j, own in groupby(rows, key=lambda row: row[0])}


def _batches(inputs: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (inputs[start : start + size] for start in range(0, len(inputs), size))


def teradata_cuts(db: Database, source: Source, count: int) -> dict[int, Cuts]:
    """For k = 1..count, the value at index min(n - 1, floor(n k / count)) of the sorted values."""
    values = Values(db, source, categorical=False)
    before = f"((after - n) * {count})"
    # A value is a cut if some n k / count falls in its stretch [before, after) of the sorted rows.
    found = values.by_input(
        values.grouped(values.inputs, f"x, {db.dialect.cast('sum(n)', 'HUGEINT')} AS n"),
        "SELECT input, x FROM (SELECT *, sum(n) OVER (PARTITION BY input ORDER BY x ASC) AS after, "
        "sum(n) OVER (PARTITION BY input) AS total FROM ({})) WHERE after = total "
        f"OR greatest(total, {before} + (total - {before} % total) % total) < after * {count} "
        "ORDER BY input, x ASC",
    )
    return {j: Cuts(np.array([x for (x,) in found.get(j, [])], dtype=np.float64)) for j in values.inputs}


def quantile_cuts(db: Database, source: Source, bins: int) -> dict[int, Cuts]:
    """About equal weight in each bin. Sorting is dear, so values are first grouped on a grid, if one fits."""
    values = Values(db, source, categorical=False)
    ranges = values.ranges()
    lows = {j: low for j, (low, high, _) in ranges.items() if low is not None and 1e-250 < high - low < math.inf}
    factors = {j: _GRID_CELLS / (ranges[j][1] - low) for j, low in lows.items()}
    zooms = {j: math.exp(_E_FOLDS) / max(abs(low), abs(ranges[j][1])) for j, low in lows.items()}

    def even(x: str, constant: Constant) -> str:
        return f"floor(({x} - {constant(lows)}) * {constant(factors)})::SMALLINT"

    def logarithmic(x: str, constant: Constant) -> str:
        return f"floor(sign({x}) * ln(1 + abs({x}) * {constant(zooms)}) * {_GRID_CELLS // _E_FOLDS})::SMALLINT"

    # A bucket ends wherever the weight so far, or the count of groups so far, passes a step.
    steps, double = 2 * bins, db.dialect.type("DOUBLE")
    buckets = (
        f"SELECT input, min(low), max(high), sum(n)::{double}, max(CASE WHEN low < high THEN n ELSE 0 END)::{double} "
        f"FROM (SELECT *, (sum(n) OVER sorted)::{double} AS after, row_number() OVER sorted AS place, "
        f"(sum(n) OVER whole)::{double} AS total, count(*) OVER whole AS places FROM ({{}}) "
        "WINDOW whole AS (PARTITION BY input), sorted AS (PARTITION BY input ORDER BY low ASC)) "
        f"GROUP BY input, floor((after - n) * {steps} / total) + floor(after * {steps} / total) "
        f"+ {db.dialect.quotient(f'place::BIGINT * {steps}', 'places')} ORDER BY 1, 2 ASC"
    )
    items = "min(x) AS low, max(x) AS high, sum(n) AS n"
    found: dict[int, list[Row]] = {}
    for grid in (even, logarithmic):
        tried = values.by_input(values.grouped([j for j in lows if j not in found], items, grid), buckets)
        found |= {j: rows for j, rows in tried.items() if _resolves(rows, bins)}
    found |= values.by_input(values.grouped([j for j in values.inputs if j not in found], items), buckets)
    return {
        j: _merged(found[j], bins, _counts_rows(ranges[j], found[j], source.count)) if j in found else Cuts(np.empty(0))
        for j in values.inputs
    }


def _counts_rows(summary: Row, buckets: list[Row], count: int) -> bool:
    """Whether the values look like consecutive whole numbers, one for each row."""
    low, high, whole = summary
    if not (count > 20 and whole and low is not None and count <= high - low + 1 <= 1.5 * count):
        return False
    _, tops, weights, _ = np.array(buckets, dtype=np.float64).T
    return bool(np.abs(weights.cumsum() / weights.sum() - (tops - low + 1) / (high - low + 1)).max() < 0.15)


def _resolves(buckets: list[Row], bins: int) -> bool:
    """Whether the grid separates the values about as well as sorting them would."""
    heaviest_mixed = max(row[3] for row in buckets)
    spread_weight = sum(row[2] for row in buckets if row[0] < row[1])
    return bool(heaviest_mixed == 0 or (len(buckets) >= 2 * bins and heaviest_mixed <= spread_weight / bins))


def _merged(buckets: list[Row], bins: int, is_id_like: bool) -> Cuts:
    low, high, weight, _ = np.array(buckets, dtype=np.float64).T
    starts = np.arange(len(low)) if len(low) <= bins else _bin_starts(weight, bins)
    low, high = low[starts], high[np.append(starts[1:], len(high)) - 1]
    below, above = high[:-1], low[1:]
    with np.errstate(invalid="ignore"):
        middle, centers = below / 2 + above / 2, low / 2 + high / 2
    # The midpoint of neighbouring doubles, or with an infinity, does not lie between them.
    return Cuts(np.where((below < middle) & (middle <= above), middle, above), centers, is_id_like)


def _bin_starts(weight: Floats, bins: int) -> NDArray[np.intp]:
    """Equal shares of the weight, in which a heavy value counts as one share, so that the rest get its spare bins."""
    descending = np.sort(weight)[::-1]
    rest = np.cumsum(descending[::-1])[::-1][:bins] / np.arange(bins, 0, -1)
    share = rest[np.argmax(descending[:bins] <= rest)]
    capped = np.minimum(weight, share) / share
    place = np.floor(np.cumsum(capped) - capped / 2).clip(0, bins - 1)
    is_heavy = capped >= 1
    is_start = np.append(True, (np.diff(place) > 0) | is_heavy[1:] | is_heavy[:-1])
    starts = np.flatnonzero(is_start)
    while len(starts) > bins:
        sizes = np.add.reduceat(weight, starts)
        starts = np.delete(starts, 1 + np.argmin(sizes[:-1] + sizes[1:]))
    return starts
