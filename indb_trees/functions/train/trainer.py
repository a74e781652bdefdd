"""The kind of function that trains a model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.running import Function
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.settings import Settings

# The four kinds of model, under the ML Engine's names for their trainers.
TrainerFamily = Literal["DecisionTree", "DecisionForest", "AdaBoost", "XGBoost"]


@dataclass(frozen=True, kw_only=True)
class Trainer(Function):
    """A function that reads and bins rows, and has `fit` grow a model on them."""

    family: TrainerFamily
    fit: Callable[[Binned, Settings, Progress], Fit]
    # Whether a numeric response means regression unless the call says otherwise.
    regresses_numbers: bool = False
    # The table that gets the model if the call names none.
    default_output: str | None = None
    # An OutputTable that is itself a model is replaced unasked.
    replaces_models: bool = False
    # A node of exactly MinNodeSize rows is not split.
    stops_at_min_node_size: bool = False


TrainerCall = BoundCall[Trainer]
