"""The list of every function. Calls are checked against it, and HELP and docs/functions.md are written from it."""

from indb_trees.functions.evaluate.classification import TD_CLASSIFICATION_EVALUATOR
from indb_trees.functions.evaluate.confusion import CONFUSION_MATRIX
from indb_trees.functions.evaluate.regression import TD_REGRESSION_EVALUATOR
from indb_trees.functions.evaluate.roc import TD_ROC
from indb_trees.functions.explain.dependence import PARTIAL_DEPENDENCE
from indb_trees.functions.explain.forest_evaluator import DECISION_FOREST_EVALUATOR, FOREST_ANALYZE
from indb_trees.functions.explain.importance import FEATURE_IMPORTANCE
from indb_trees.functions.explain.rules import TREE_RULES
from indb_trees.functions.explain.shap import SHAP, TD_SHAP
from indb_trees.functions.export.exporting import EXPORT_MODEL
from indb_trees.functions.export.publishing import PUBLISH_MODEL
from indb_trees.functions.framework.running import Function
from indb_trees.functions.predict.declarations import SCORERS
from indb_trees.functions.prepare.splitting import TD_TRAIN_TEST_SPLIT
from indb_trees.functions.prepare.unpivoting import TD_UNPIVOTING, UNPIVOTING
from indb_trees.functions.train.declarations import TRAINERS
from indb_trees.functions.tune.crossvalidation import CROSS_VALIDATE
from indb_trees.functions.tune.tuning import AUTO_TUNE
from indb_trees.functions.tune.wrapping import wrapping

__all__ = ["EXPLAINERS", "FUNCTIONS", "SCORERS", "TOOLS", "TRAINERS", "WRAPPERS", "wrapping"]

WRAPPERS = (CROSS_VALIDATE, AUTO_TUNE)
EXPLAINERS = (TREE_RULES, FEATURE_IMPORTANCE, SHAP, TD_SHAP, PARTIAL_DEPENDENCE, PUBLISH_MODEL)
TOOLS = (
    UNPIVOTING,
    TD_UNPIVOTING,
    TD_TRAIN_TEST_SPLIT,
    CONFUSION_MATRIX,
    TD_CLASSIFICATION_EVALUATOR,
    TD_REGRESSION_EVALUATOR,
    TD_ROC,
    DECISION_FOREST_EVALUATOR,
    FOREST_ANALYZE,
    EXPORT_MODEL,
)
FUNCTIONS: tuple[Function, ...] = (*TRAINERS, *SCORERS, *WRAPPERS, *EXPLAINERS, *TOOLS)
