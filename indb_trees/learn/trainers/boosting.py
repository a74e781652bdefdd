"""XGBoost: gradient boosting with second-order gain."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.trainers.losses import choose_loss
from indb_trees.learn.trainers.nodes import NodeRows
from indb_trees.learn.trainers.rounds import Rounds
from indb_trees.learn.trainers.shortlist import Shortlist
from indb_trees.learn.tree import monotone
from indb_trees.learn.tree.criteria import SecondOrder
from indb_trees.learn.tree.draws import some_inputs
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.routing import descend

_CURVE, _CURVE_POINTS = ("round", "training_loss", "validation_loss"), 20


def xgboost(data: Binned, settings: Settings, progress: Progress) -> Fit:
    booster, history, best, notes = _Booster(data, settings), [], 0, []
    loss, held = booster.loss, booster.held
    # The training loss costs a scan. Early stopping can make any round the last, or the best.
    is_always_measured = settings.keeps_history or progress.is_watched or settings.early_stopping_rounds
    planned = _curve_rounds(settings.iter_num)
    for round in range(settings.iter_num):
        booster.grow(round)
        figures = {"round": round + 1, "validation_loss": held.mean(held.row_loss()) if held else np.nan}
        if is_always_measured or round in planned:
            figures["training_loss"] = loss.mean(loss.row_loss())
            progress.show("round", round + 1, settings.iter_num, f"loss {figures['training_loss']:.5g}")
        if settings.keeps_history or settings.output_accuracy:
            figures["accuracy"] = loss.mean(loss.row_accuracy())
        if settings.keeps_history and not data.source.labels:
            figures["residual"] = loss.mean("y - expected" if loss.name == "poisson" else "residual")
        history.append(figures)
        if not settings.early_stopping_rounds or figures["validation_loss"] < history[best]["validation_loss"]:
            best = round
        if round - best == settings.early_stopping_rounds:
            break
        if round + 1 in (settings.iter_num // 4, settings.iter_num // 2):
            progress.checkpoint(1 + (round + 1 > settings.iter_num // 4), lambda: booster.fit(len(history)))

    if settings.early_stopping_rounds:
        notes.append(
            f"Best round: {best + 1} of {len(history)}, with validation loss {history[best]['validation_loss']:.6g}"
        )
    if best + 1 == len(history):
        notes.append(f"Training loss: {history[best]['training_loss']:.6g}")
    curve = [
        {name: float(f"{history[round][name]:.6g}") for name in (_CURVE if held else _CURVE[:2])}
        for round in sorted({*_curve_rounds(len(history)), best})
    ]
    name = "training_accuracy" if data.source.labels else "training_mse"
    accuracies = {name: [figures["accuracy"] for figures in history[: best + 1]]} if settings.output_accuracy else {}
    return replace(
        booster.fit(best + 1),
        notes=[f"Loss function: {loss.name}", *notes],
        statistics={"learning_curve": curve, **accuracies},
        history=pd.DataFrame(history) if settings.keeps_history or held else None,
    )


def _curve_rounds(rounds: int) -> set[int]:
    """The rounds, from 0, whose losses the model keeps as its learning curve."""
    return {*range(0, rounds, math.ceil(rounds / _CURVE_POINTS)), rounds - 1}


class _Booster:
    def __init__(self, data: Binned, settings: Settings) -> None:
        self.data, self.settings, self.nodes = data, settings, NodeRows(data)
        self.criterion = SecondOrder(settings.regularization_lambda, settings.regularization_alpha)
        self.loss = choose_loss(data, settings)
        self.held = choose_loss(data.validation, settings) if data.validation else None
        self.base_score = self.loss.base_score(settings.base_score)
        for loss in filter(None, [self.loss, self.held]):
            loss.start(self.base_score)
        self.rounds = Rounds(data, settings, self.criterion, len(self.loss.outputs))
        is_screened = self.rounds.sample_size and not data.source.cells and not settings.mtry
        self.shortlist = Shortlist(len(data.bins)) if is_screened else None

    def grow(self, round: int) -> None:
        settings, loss = self.settings, self.loss
        candidates = some_inputs(len(self.data.bins), settings.column_sub_sampling, settings.seed, round)
        for batch in self.rounds.grow(
            round, loss.statistics(), self.shortlist.among(candidates) if self.shortlist else candidates
        ):
            trees, steps = batch.trees, loss.steps(batch, self.criterion, self.rounds.drawn)
            if settings.directions:
                steps = monotone.held(trees, steps, np.array(settings.directions))
            values = settings.shrinkage_factor * steps
            self.nodes.add(trees, self.criterion, values, np.array(loss.outputs)[batch.positions.start + trees.tree])
            if self.shortlist:
                self.shortlist.credit(trees)
            own = [values[trees.nodes_of(root)] for root in range(len(batch.positions))]
            loss.take({k: (batch.leaves[i], own[i]) for i, k in enumerate(batch.positions)})
            if self.held:
                self.held.take({k: (descend(self.held.data, trees, i), own[i]) for i, k in enumerate(batch.positions)})

    def fit(self, rounds: int) -> Fit:
        nodes, trees = self.nodes.frame(), len(self.loss.outputs)
        return Fit(
            nodes[nodes["tree"] < rounds * trees],
            self.loss.combine,
            tuple(self.base_score),
            trees_per_round=trees,
            sample_size=self.rounds.sample_size,
        )
