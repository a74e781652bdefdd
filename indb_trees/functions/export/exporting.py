"""ExportModel: a tree in Teradata's layout."""

from __future__ import annotations

from indb_trees.errors import pointing_at
from indb_trees.functions.common.applying import load_model
from indb_trees.functions.common.arguments import MODEL_ALONE
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import required
from indb_trees.functions.framework.values import Choice
from indb_trees.model import teradata
from indb_trees.model.model import Model


class Export(Job):
    model: Model

    def check(self) -> ColumnTypes:
        self.model = load_model(self)
        with pointing_at(self.tables[MODEL_ALONE].span):
            return teradata.tree_columns(self.model)

    def run(self, progress: ProgressDisplay) -> None:
        self.publish(RESULT, self.columns, teradata.write_tree(self.model))


EXPORT_MODEL = Function(
    "ExportModel",
    "Returns a DecisionTree of classes in Teradata's layout, which the scorers also take.",
    inputs=(MODEL_ALONE,),
    arguments=(required("Format", Choice("teradata"), "The layout."),),
    runner=Export,
)
