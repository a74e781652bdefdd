"""The SQL that measures how a node's rows scatter around its mean, which histograms cannot tell."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.learn.binned.layouts.layout import HistogramRequest
from indb_trees.learn.binned.statistics import RowStatistics
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.tree.workspace import Batch


def dispersion_columns(data: Binned, batch: Batch, statistics: RowStatistics, factor: str) -> dict[str, str]:
    """Write the unpacked columns that `dispersion_query` reads, if the batch needs it.

    `statistics` already include `factor`, by which a draw multiplied the row's weight.
    """
    if not (batch.needs_noise or batch.needs_variance):
        return {}
    return {
        "g": statistics.gradient.sql if statistics.gradient else "0",
        "h": statistics.hessian.sql,
        "row_weight": f"{data.weight.sql} * {factor}",
        "copies": data.weight.sql if data.source.has_copies else "1",
    }


def dispersion_query(request: HistogramRequest, batch: Batch, stats: Floats) -> str:
    """Write a query of each node's position, its rows' summed squared deviations, and its variance or gini impurity."""
    means = batch.criterion.means(stats)

    def of_node(values: Floats, index: str = "place") -> str:
        return request.dialect.lookup(np.nan_to_num(values).ravel().tolist(), "DOUBLE", index)

    if batch.criterion.classes:
        squared_shares = (means**2).sum(axis=0)
        share_of_class = of_node(means, f"y::INTEGER * {len(request.nodes)} + place")
        squared_deviation = f"h * h * ({of_node(1 + squared_shares)} - 2 * {share_of_class})"
        variance = f"min({of_node(1 - squared_shares)})"
    else:
        mean = of_node(means[0])
        squared_deviation = f"pow(g - h * {mean}, 2)"
        # Around the node's mean where h is the weight, so that large terms do not cancel.
        residual = f"(g / row_weight - CASE WHEN h = row_weight THEN {mean} ELSE 0 END)"
        mean_square = f"sum(row_weight * pow({residual}, 2)) / sum(row_weight)"
        squared_mean = f"pow(sum(row_weight * {residual}) / sum(row_weight), 2)"
        variance = f"greatest({mean_square} - {squared_mean}, 0)"

    rows = f"SELECT *, {request.node} AS place {request.from_where}"
    measured = variance if batch.needs_variance else "0"
    return f"SELECT place, sum({squared_deviation} / copies), {measured} FROM ({rows}) AS q GROUP BY place"
