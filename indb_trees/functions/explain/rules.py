"""TreeRules: each leaf as a SQL condition."""

from __future__ import annotations

from indb_trees.explain.wording import Wording
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.learn.settings import Progress


class TreeRules(Job):
    def check(self) -> None:
        self.model = model = self.stored_model()
        self.has_classes = bool(model.header.labels) and model.header.function != "XGBoost"
        self.columns = {"tree": "INTEGER", "node": "INTEGER", "rule": "VARCHAR", "size": "BIGINT"}
        self.columns["prediction"] = model.header.response_type if self.has_classes else "DOUBLE"
        if model.header.labels and not self.has_classes:
            self.columns["label"] = model.header.response_type

    def run(self, progress: Progress) -> None:
        wording, labels = Wording(self.dialect, self.model, self.db.catalog.keywords()), self.model.header.labels
        rows = [
            [leaf.tree, leaf.node, rule, leaf.size, leaf.label if self.has_classes else leaf.value]
            + ([labels[int(leaf.output)]] if "label" in self.columns else [])
            for tree in self.model.trees
            for leaf, rule in wording.leaf_rules(tree)
        ]
        self.publish(RESULT, self.columns, rows)
