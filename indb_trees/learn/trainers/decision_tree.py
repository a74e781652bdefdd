"""DecisionTree: one tree on every row, pruned if asked."""

from __future__ import annotations

from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.pruned_tree import pruned
from indb_trees.learn.trainers.settings import Settings
from indb_trees.learn.trainers.single_tree import SingleTree


def decision_tree(data: Binned, settings: Settings, progress: Progress) -> Fit:
    """Grow one tree, and prune it if the settings ask for that."""
    grown = SingleTree(data, settings, progress)
    if settings.pruning.method == "none":
        return grown.fit(grown.tree)
    return pruned(grown, progress)
