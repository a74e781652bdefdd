"""A forest's error on the rows that each tree did not draw."""

from __future__ import annotations

from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import Floats
from indb_trees.learn.grower import Grower
from indb_trees.learn.settings import reported


class OutOfBag:
    def __init__(self, data: Binned) -> None:
        self.data = data
        self.outputs = [f"v{k}" for k in range(len(data.source.labels) or 1)]
        self.votes: str | None = None
        data.assign("BIGINT", {"rid": data.dialect.row_id or data.dialect.serial})

    def add(self, pairs: str, grower: Grower, means: Floats) -> None:
        """Add the votes of a batch of trees, on the `pairs` of a row `rid` and a tree `root`."""
        data, engine = self.data, self.data.engine
        rows = engine.scratch(
            "left_out", f"SELECT rid, {', '.join(data.copied(grower.candidates))}, root::INTEGER AS node FROM {pairs}"
        )
        grower.replay(data, rows)
        values = ", ".join(
            f"{data.dialect.lookup(own.tolist(), 'DOUBLE', 'node')} AS {name}"
            for name, own in zip(self.outputs, means, strict=True)
        )
        earlier = [self.votes] if self.votes else []
        votes = " UNION ALL SELECT * FROM ".join([f"SELECT rid, 1 AS trees, {values} FROM {rows}", *earlier])
        sums = ", ".join(
            f"{data.dialect.cast(f'sum({name})', 'DOUBLE')} AS {name}" for name in ["trees", *self.outputs]
        )
        self.votes = engine.scratch("votes", f"SELECT rid, {sums} FROM ({votes}) GROUP BY rid")
        engine.drop(rows, *earlier)

    def figures(self) -> dict[str, float]:
        data, weight = self.data, self.data.weight
        rows = f"{self.votes} JOIN {data.table} USING (rid)"
        if data.source.labels:
            shares = [data.dialect.rounded(f"{name} / trees * 1e12") for name in self.outputs]
            wrong = f"({data.dialect.greatest_of(shares)} <> y)::INTEGER * {data.dialect.number(1)}"
            (rate,) = data.engine.row(f"SELECT sum({weight} * {wrong}) / sum({weight}) FROM {rows}")
            return {} if rate is None else {"Out-of-bag error rate": reported(rate)}
        centered = f"(y - {data.dialect.number(data.mean_response)})"
        error, variance = data.engine.row(
            f"SELECT sum({weight} * pow({centered} - v0 / trees, 2)) / sum({weight}), "
            f"sum({weight} * pow({centered}, 2)) / sum({weight}) FROM {rows}"
        )
        if error is None:
            return {}
        return {
            "Out-of-bag mean squared residual": reported(error),
            "Out-of-bag percent of variance explained": reported(100 * (1 - error / variance) if variance else 0),
        }
