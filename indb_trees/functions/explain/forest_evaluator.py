"""DecisionForestEvaluator and Forest_Analyze: the inputs that each tree splits on near its root."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.base.templates import template
from indb_trees.errors import Error
from indb_trees.functions.common.applying import load_model
from indb_trees.functions.common.arguments import MODEL_ALONE, NO_SEQUENCE
from indb_trees.functions.framework.running import Function, Query
from indb_trees.functions.framework.spec import argument
from indb_trees.functions.framework.values import WholeNumber
from indb_trees.model.table import typed_nodes

NUM_LEVELS = argument("NumLevels", WholeNumber(1), 5, "How many levels of splits count.")


class ForestEvaluation(Query):
    # The output's column of input names.
    variable = "variable_col"

    def query(self, inline: bool, is_stored: bool) -> str:
        table = self.tables[MODEL_ALONE]
        if load_model(self).is_teradata_layout:
            raise Error(f"{self.call.function.name} takes a model of ours.", table.span)
        nodes = typed_nodes(self.dialect, table.from_item(inline))
        levels = self.call[NUM_LEVELS]
        return template(__file__, "forest_importance", nodes=nodes, levels=levels, variable=self.variable)


class ForestAnalysis(ForestEvaluation):
    variable = "variable"


DECISION_FOREST_EVALUATOR = Function(
    "DecisionForestEvaluator",
    "For each tree of any model and each input that it splits on: `worker_ip`, `task_index`, `tree_num`, "
    "`variable_col`, the `level` of the first split (the root's is 0), their `cnt`, and as `importance` their gain "
    "over the root's cover.",
    inputs=(MODEL_ALONE,),
    arguments=(NUM_LEVELS, NO_SEQUENCE),
    runner=ForestEvaluation,
)
FOREST_ANALYZE = replace(
    DECISION_FOREST_EVALUATOR,
    name="Forest_Analyze",
    help="DecisionForestEvaluator, with `variable` for `variable_col`.",
    runner=ForestAnalysis,
)
