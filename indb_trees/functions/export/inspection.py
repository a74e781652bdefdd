"""The functions that read a model and no rows: DecisionForestEvaluator and ExportModel."""

from __future__ import annotations

from indb_trees.engines.base.templates import template
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.running import RESULT, Job, Query
from indb_trees.learn.settings import Progress
from indb_trees.model import teradata
from indb_trees.model.table import typed_nodes


class ForestEvaluation(Query):
    variable = "variable_col"

    def query(self, inline: bool, is_stored: bool) -> str:
        if self.stored_model().is_foreign:
            raise Error(f"{self.call.function.name} takes a model of ours.", self.table("Model").span)
        nodes = typed_nodes(self.dialect, self.source("Model", inline))
        return template(
            __file__, "forest_importance", nodes=nodes, levels=self.call["NumLevels"], variable=self.variable
        )


class ForestAnalysis(ForestEvaluation):
    variable = "variable"


class Export(Job):
    def check(self) -> None:
        self.model = self.stored_model()
        with pointing_at(self.table("Model").span):
            self.columns = teradata.tree_columns(self.model)

    def run(self, progress: Progress) -> None:
        self.publish(RESULT, self.columns, teradata.write_tree(self.model))
