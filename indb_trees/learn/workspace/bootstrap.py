"""A forest's bootstrap samples. Each tree draws each row a Poisson number of times, from a hash of the row's key."""

from __future__ import annotations

import math
from itertools import accumulate

from indb_trees.learn.binned.statistics import ONE, RowStatistics, packed
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.data.sample import FEW_DRAWS, salt
from indb_trees.learn.data.source import Weighting
from indb_trees.learn.tree.packing import BitField, Packing
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.batches import stored_workspace, workspace_query
from indb_trees.learn.workspace.dispersion import dispersion_columns
from indb_trees.learn.workspace.sql_workspace import SqlWorkspace


class Bootstrap:
    """Draws each row `rate` times on average. If it `draws_whole_rows`, a weight is never split into its copies."""

    def __init__(self, data: Binned, statistics: RowStatistics, rate: float, seed: int, draws_whole_rows: bool) -> None:
        self.data = data
        self.rate = rate
        self.seed = seed
        self.statistics = statistics.times("times")
        self.draws_copies = not draws_whole_rows and _weights_count_copies(data)

        most_times = math.ceil(rate + 7 * math.sqrt(rate) + 5)
        chances = (math.exp(k * math.log(rate) - rate - math.lgamma(k + 1)) for k in range(most_times))
        self.cumulative_chances = list(accumulate(chances))

        # Unweighted classes have no term, until they are multiplied by `times`.
        terms = statistics.terms or [ONE]
        totals = data.absolute_sums([statistics])[0] or [data.source.count]
        fields = [BitField(most_times * total, term.is_whole) for term, total in zip(terms, totals, strict=True)]
        self.packing = Packing([BitField(data.source.count, is_whole=True), *fields], data.source.count)

    def workspace(self, batch: Batch, numbers: range) -> SqlWorkspace:
        """Store the rows that the trees with these numbers draw."""
        data = self.data
        words = packed(data.dialect, self.packing, [ONE, *self.statistics.terms])
        unpacked = dispersion_columns(data, batch, self.statistics, "times")
        query = workspace_query(data, batch, "root", words, unpacked, f"FROM {self.draws(numbers)} WHERE times > 0")
        row_count = round(len(numbers) * data.source.count * -math.expm1(-self.rate))
        return stored_workspace(data, batch, self.packing, query, row_count)

    def draws(self, numbers: range) -> str:
        """Write a FROM item of each row with each tree as `root`, and how many `times` that tree draws it."""
        data, dialect = self.data, self.data.dialect
        trees = (
            f"SELECT i - {numbers.start} AS root, {salt(dialect, self.seed, 'bootstrap', 'i')} AS salt "
            f"FROM {dialect.range(numbers.start, numbers.stop)} AS trees (i)"
        )
        draws = f"SELECT *, {dialect.uniform('key', 'salt')} AS draw FROM {data.table} CROSS JOIN ({trees}) AS trees"
        times = self._times()
        if self.rate * data.source.count < FEW_DRAWS:
            # Every tree needs a row.
            times = f"greatest({times}, (draw = max(draw) OVER (PARTITION BY root))::INTEGER)"
        return f"(SELECT *, {times} AS times FROM ({draws}) AS q) AS q"

    def _times(self) -> str:
        number = self.data.dialect.number
        if self.draws_copies:
            copies = _poisson(f"(w * {number(self.rate)})", "draw")
            return f"{copies} / w"
        cases = " ".join(f"WHEN draw < {number(chance)} THEN {k}" for k, chance in enumerate(self.cumulative_chances))
        return f"CASE {cases} ELSE {len(self.cumulative_chances)} END"


def _weights_count_copies(data: Binned) -> bool:
    """Return whether each row stands for `w` copies. It does not if the weights only weigh class against class."""
    if not (data.source.is_weighted and data.source.has_copies):
        return False
    if data.source.weighting is Weighting.COUNTS:
        return True
    by_class = "GROUP BY y" if data.classes else ""
    return any(varies for (varies,) in data.db.rows(f"SELECT min(w) < max(w) FROM {data.table} {by_class}"))


def _poisson(mean: str, draw: str) -> str:
    """Write SQL for a Poisson count from a uniform draw. It is exact up to 2, and then Cornish and Fisher's."""
    of_none = f"exp(-least({mean}, 100))"
    # Tukey's approximation of the normal quantile.
    normal = f"((pow({draw}, 0.135e0) - pow(1 - {draw}, 0.135e0)) / 0.1975e0)"
    return (
        f"CASE WHEN {mean} < 100 AND {draw} < {of_none} * (1 + {mean} + {mean} * {mean} / 2) "
        f"THEN ({draw} >= {of_none})::INTEGER + ({draw} >= {of_none} * (1 + {mean}))::INTEGER "
        f"ELSE greatest(3, floor({mean} + sqrt({mean}) * {normal} + (pow({normal}, 2) - 1) / 6 + 0.5e0)) END"
    )
