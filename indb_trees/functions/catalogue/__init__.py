"""Every function, with its inputs, outputs and arguments. Validation, HELP and docs/functions.md come from here."""

from indb_trees.functions.catalogue.explainers import EXPLAINERS
from indb_trees.functions.catalogue.scorers import SCORERS
from indb_trees.functions.catalogue.tools import TOOLS
from indb_trees.functions.catalogue.trainers import TRAINERS
from indb_trees.functions.catalogue.wrappers import WRAPPERS, wrapping
from indb_trees.functions.framework.spec import Function

__all__ = ["EXPLAINERS", "FUNCTIONS", "SCORERS", "TOOLS", "TRAINERS", "WRAPPERS", "wrapping"]

FUNCTIONS: tuple[Function, ...] = (*TRAINERS, *SCORERS, *WRAPPERS, *EXPLAINERS, *TOOLS)
