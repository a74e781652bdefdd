"""Teradata's layout for a DecisionTree model, both ways: a row for each split, whose children are 2n + 1 and 2n + 2."""

from indb_trees.model.teradata.layout import REQUIRED
from indb_trees.model.teradata.reading import fingerprint, read_tree
from indb_trees.model.teradata.writing import tree_columns, write_tree

__all__ = ["REQUIRED", "fingerprint", "read_tree", "tree_columns", "write_tree"]
