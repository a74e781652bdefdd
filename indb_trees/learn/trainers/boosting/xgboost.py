"""XGBoost: gradient boosting with second-order gain."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.arrays import Floats
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.boosting.loss import Loss, TreeOutput
from indb_trees.learn.trainers.boosting.losses import loss_class
from indb_trees.learn.trainers.boosting.rounds import GrownBatch, Rounds
from indb_trees.learn.trainers.boosting.screening import Screening
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.node_rows import NodeRows
from indb_trees.learn.trainers.settings import BoostingSettings, Settings
from indb_trees.learn.tree.candidates import inputs_per_round
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.tree.split import monotone
from indb_trees.learn.workspace.leaves import leaf_expressions
from indb_trees.learn.workspace.routing import NodeSql

_CURVE_POINTS = 20
# The figures of each round so far.
_History = list[dict[str, float]]


def xgboost(data: Binned, settings: Settings, progress: Progress) -> Fit:
    """Add round after round of trees, until there are enough or the validation loss stops falling."""
    boosting = settings.boosting
    patience = boosting.early_stopping_rounds
    booster = _Booster(data, settings)
    # The training loss costs a scan. Early stopping can make any round the last, or the best.
    measures_every_round = boosting.keeps_history or progress.is_watched or patience is not None
    curve_rounds = _curve_rounds(boosting.iter_num)
    checkpoints = {boosting.iter_num // 2: 2, boosting.iter_num // 4: 1}

    history: _History = []
    best = 0
    for round in range(boosting.iter_num):
        booster.add_round(round)
        figures = booster.figures(with_training_loss=measures_every_round or round in curve_rounds)
        history.append({"round": round + 1, **figures})
        if "training_loss" in figures:
            progress.show("round", round + 1, boosting.iter_num, f"loss {figures['training_loss']:.5g}")
        if not patience or figures["validation_loss"] < history[best]["validation_loss"]:
            best = round
        if round - best == patience:
            break
        if round + 1 in checkpoints:
            progress.checkpoint(checkpoints[round + 1], lambda: booster.fit(len(history)))

    return replace(
        booster.fit(best + 1),
        notes=[f"Loss function: {booster.loss.name}", *_notes(history, best, boosting)],
        statistics=_statistics(data, history, best, boosting),
        history=pd.DataFrame(history) if boosting.keeps_history or data.validation else None,
    )


class _Booster:
    """The trees so far, and their predictions for the training and validation rows."""

    def __init__(self, data: Binned, settings: Settings) -> None:
        boosting = settings.boosting
        self.data = data
        self.settings = settings
        self.nodes = NodeRows(data.source, data.scales)
        self.criterion = SecondOrder(boosting.regularization_lambda, boosting.regularization_alpha)

        loss = loss_class(boosting.loss_function, data.classes)
        self.loss = loss(data, boosting)
        self.base_score = self.loss.base_score(boosting.base_score)
        self.loss.start(self.base_score)
        self.validation_loss: Loss | None = None
        if data.validation:
            self.validation_loss = loss(data.validation, boosting)
            self.validation_loss.start(self.base_score)

        self.rounds = Rounds(data, settings, self.criterion, len(self.loss.outputs))
        is_screened = self.rounds.sample_size and not data.source.cells and not settings.tree.mtry
        self.screening = Screening(data.binning.input_count) if is_screened else None

    def add_round(self, round: int) -> None:
        settings = self.settings
        share = settings.boosting.column_sub_sampling
        candidates = inputs_per_round(self.data.binning.input_count, share, settings.seed, round)
        if self.screening:
            candidates = self.screening.choose(candidates)
        for grown in self.rounds.grow(round, self.loss.statistics(), candidates):
            values = self._values(grown)
            outputs = np.array(self.loss.outputs)[grown.positions.start + grown.trees.tree]
            self.nodes.add(grown.trees, self.criterion, values, outputs)
            if self.screening:
                self.screening.credit(grown.trees)
            self.loss.add_trees(_tree_outputs(grown, grown.leaves, values))
            if self.validation_loss:
                leaves = leaf_expressions(self.validation_loss.data, grown.batch, grown.trees)
                self.validation_loss.add_trees(_tree_outputs(grown, leaves, values))

    def _values(self, grown: GrownBatch) -> Floats:
        """Return what each node adds to a prediction."""
        steps = self.loss.steps(grown, self.criterion, self.rounds.drawn)
        directions = self.settings.tree.monotone_directions
        if directions:
            steps = monotone.constrained(grown.trees, steps, np.array(directions))
        return self.settings.boosting.shrinkage_factor * steps

    def figures(self, with_training_loss: bool) -> dict[str, float]:
        """Measure the model so far, as far as the settings ask."""
        data, boosting = self.data, self.settings.boosting
        figures = {"validation_loss": self.validation_loss.mean() if self.validation_loss else np.nan}
        if with_training_loss:
            figures["training_loss"] = self.loss.mean()
        if boosting.keeps_history or boosting.output_accuracy:
            figures["accuracy"] = data.mean(self.loss.row_accuracy())
        if boosting.keeps_history and not data.classes:
            figures["residual"] = data.mean(self.loss.residual)
        return figures

    def fit(self, rounds: int) -> Fit:
        """Return the model of the first rounds."""
        nodes = self.nodes.frame()
        trees_per_round = len(self.loss.outputs)
        return Fit(
            nodes[nodes["tree"] < rounds * trees_per_round],
            self.loss.combine,
            tuple(self.base_score),
            trees_per_round=trees_per_round,
            sample_size=self.rounds.sample_size,
        )


def _tree_outputs(grown: GrownBatch, leaves: list[NodeSql], values: Floats) -> list[TreeOutput]:
    return [
        TreeOutput(position, leaves[root], values[grown.trees.nodes_of(root)])
        for root, position in enumerate(grown.positions)
    ]


def _curve_rounds(rounds: int) -> set[int]:
    """Return the rounds, from 0, whose losses the model keeps as its learning curve."""
    return {*range(0, rounds, math.ceil(rounds / _CURVE_POINTS)), rounds - 1}


def _notes(history: _History, best: int, boosting: BoostingSettings) -> list[str]:
    notes = []
    if boosting.early_stopping_rounds:
        loss = history[best]["validation_loss"]
        notes.append(f"Best round: {best + 1} of {len(history)}, with validation loss {loss:.6g}")
    if best + 1 == len(history):
        notes.append(f"Training loss: {history[best]['training_loss']:.6g}")
    return notes


def _statistics(data: Binned, history: _History, best: int, boosting: BoostingSettings) -> dict[str, Any]:
    """Return what the model keeps of its history."""
    names = ["round", "training_loss", "validation_loss"] if data.validation else ["round", "training_loss"]
    rounds = sorted({*_curve_rounds(len(history)), best})
    curve = [{name: float(f"{history[round][name]:.6g}") for name in names} for round in rounds]
    statistics: dict[str, Any] = {"learning_curve": curve}
    if boosting.output_accuracy:
        name = "training_accuracy" if data.classes else "training_mse"
        statistics[name] = [figures["accuracy"] for figures in history[: best + 1]]
    return statistics
