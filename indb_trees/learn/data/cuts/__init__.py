"""Choosing the edges between the bins of each numeric input."""

from indb_trees.learn.data.cuts.quantile import quantile_cuts
from indb_trees.learn.data.cuts.teradata import teradata_cuts

__all__ = ["quantile_cuts", "teradata_cuts"]
