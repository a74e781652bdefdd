"""Grouping the values of many inputs in few queries, for dense and for key-value input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Row
from indb_trees.learn.data.binning.plan import BinningPlan, Grid, batches
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.tree.packing import scale_for
from indb_trees.score.rows import absent_literal

_RANGES_PER_QUERY = 25
# Below this many rows, planning a query for each input costs more than unpivoting them.
_FEW_ROWS = 10_000


class ValueRange(NamedTuple):
    """An input's least and greatest value, and whether all its values are whole numbers."""

    low: float
    high: float
    is_whole: bool


class InputValues:
    """The values of all numeric inputs, or of all categorical ones, without the NULLs.

    An aggregate over them can read:

    - `x`, the value;
    - `n`, its row's weight times `weight_scale`, as an integer;
    - `copies`, how many times it counts as seen;
    - `group_key`, for a level in rows that share ids.
    """

    def __init__(self, db: Database, source: Source, categorical: bool) -> None:
        self.db = db
        self.source = source
        self.inputs = source.input_numbers(categorical)
        self._plan = BinningPlan.of(db.dialect)

        self.weight_scale: float = 1
        self._weight = "1"
        if source.is_weighted:
            # Integer sums do not depend on their order.
            self.weight_scale = scale_for(source.total_weight, 52)
            self._weight = f"ceil(w * {db.dialect.number(self.weight_scale)})::BIGINT"
        # A weight does not make an email any likelier to return. But an only input must be meant to be learned.
        is_count = source.weighting is Weighting.COUNTS or (source.has_copies and len(source.inputs) == 1)
        self._copies = "ceil(w)" if is_count else "1"
        self._sizes = f"{self._weight} AS n, {self._copies} AS copies"
        if categorical and source.is_grouped:
            self._sizes += ", group_key"

        # A scratch table with a row for each value, or None if each query reads the source's columns.
        self._table: str | None = None
        if self.inputs and source.cells:
            self._table = db.scratch.create("values", self._cells_query(categorical))
        elif self.inputs and source.count < _FEW_ROWS:
            self._table = db.scratch.create("values", self._plan.unpivoted(source, self.inputs, self._sizes))

    def ranges(self) -> dict[int, ValueRange]:
        """Return the range of each input that has a value."""
        found: dict[int, Row] = {}
        if self._table:
            rows = self.db.rows(f"SELECT input, {self._range_items('x')} FROM {self._table} GROUP BY 1")
            found = {row[0]: row[1:] for row in rows}
        else:
            for batch in batches(self.inputs, _RANGES_PER_QUERY):
                items = ", ".join(self._range_items(f"x{j}") for j in batch)
                row = self.db.row(f"SELECT {items} FROM {self.source.rows_with(batch)}")
                found |= {j: row[3 * place : 3 * place + 3] for place, j in enumerate(batch)}
        return {j: ValueRange(low, high, is_whole) for j, (low, high, is_whole) in found.items() if low is not None}

    def grouped(self, inputs: Sequence[int], aggregates: str, grid: Grid | None = None) -> Iterable[str]:
        """Write queries of `input` and the `aggregates`, for each value of the `inputs` or each group on a `grid`."""
        if not inputs:
            return []
        if not self._table:
            return self._plan.grouped(self.source, inputs, self._sizes, aggregates, grid)
        is_wanted = self._looked_up(dict.fromkeys(inputs, 1))
        group = grid.formula("x", *map(self._looked_up, grid.constants)) if grid else "x"
        return [f"SELECT input, {aggregates} FROM {self._table} WHERE {is_wanted} = 1 GROUP BY input, {group}"]

    def fetch(self, queries: Iterable[str]) -> dict[int, list[Row]]:
        """Run queries whose first column is `input`, and return each input's rows without it."""
        found: dict[int, list[Row]] = {}
        for query in queries:
            for row in self.db.rows(query):
                found.setdefault(row[0], []).append(row[1:])
        return found

    def _range_items(self, x: str) -> str:
        return f"min({x}), max({x}), bool_and({self.db.dialect.is_whole(x)})"

    def _looked_up(self, by_input: Mapping[int, float]) -> str:
        """Write SQL for the number that a value's `input` has, or 0."""
        numbers = [float(by_input.get(j, 0)) for j in range(len(self.source.inputs))]
        return self.db.dialect.lookup(numbers, "DOUBLE", "input")

    def _cells_query(self, categorical: bool) -> str:
        """Write a query of the values in the cells of key-value input."""
        source = self.source
        wanted = [item.kind.is_categorical == categorical for item in source.inputs]
        is_wanted = self.db.dialect.lookup(wanted, "BOOLEAN", "input")
        column = "text" if categorical else "number"
        query = (
            f"SELECT input, {column} AS x, {self._sizes} "
            f"FROM (SELECT * FROM {source.cells}) AS cells JOIN {source.rows} USING (rid) WHERE {is_wanted}"
        )
        if source.absent is not None:
            query = f"{query} UNION ALL {self._absent_query(query, source.absent)}"
        return f"SELECT * FROM ({query}) AS q WHERE x IS NOT NULL AND n > 0"

    def _absent_query(self, present: str, absent: str) -> str:
        """Write a query with one row for each input, which stands for all the rows that have no cell for it."""
        source = self.source
        value = absent_literal(self.db.dialect, absent, source.inputs[self.inputs[0]].kind)
        weight = f"(SELECT sum({self._weight}) FROM {source.rows}) - sum(n)"
        copies = f"(SELECT sum({self._copies}) FROM {source.rows}) - sum(copies)"
        return f"SELECT input, {value}, ({weight})::BIGINT, {copies} FROM ({present}) AS q GROUP BY input"
