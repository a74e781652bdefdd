"""TreeRules: each leaf as a SQL condition."""

from __future__ import annotations

from typing import Any

from indb_trees.explain.wording import Wording
from indb_trees.functions.common.applying import load_model
from indb_trees.functions.common.arguments import MODEL
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.model.model import Model


class TreeRules(Job):
    model: Model

    def check(self) -> ColumnTypes:
        self.model = load_model(self)
        header = self.model.header
        columns = {"tree": "INTEGER", "node": "INTEGER", "rule": "VARCHAR", "size": "BIGINT"}
        if not header.labels:
            return columns | {"prediction": "DOUBLE"}
        if header.function == "XGBoost":
            return columns | {"prediction": "DOUBLE", "label": header.response_type}
        return columns | {"prediction": header.response_type}

    def run(self, progress: ProgressDisplay) -> None:
        wording = Wording(self.dialect, self.model, self.db.catalog.keywords())
        rows = [
            [leaf.tree, leaf.node, rule, leaf.size, *self._outcome(leaf)]
            for tree in self.model.trees
            for leaf, rule in wording.leaf_rules(tree)
        ]
        self.publish(RESULT, self.columns, rows)

    def _outcome(self, leaf: Any) -> list[object]:
        """Return a leaf's `prediction`, and for a booster of classes the `label` whose score it adds to."""
        labels = self.model.header.labels
        if "label" in self.columns:
            return [leaf.value, labels[int(leaf.output)]]
        return [leaf.label if labels else leaf.value]


TREE_RULES = Function(
    "TreeRules",
    "For each leaf: `tree`, `node`, the `rule` that selects its rows, `size` and `prediction`. A booster's "
    "prediction is what the leaf adds to the score, and for classes `label` says whose.",
    inputs=(MODEL,),
    runner=TreeRules,
)
