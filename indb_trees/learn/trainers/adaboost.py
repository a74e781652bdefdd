"""AdaBoost: SAMME for classes, and AdaBoost.R2 with linear loss for regression."""

from __future__ import annotations

import math

import numpy as np

from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.trainers.decision_tree import add_response_trees
from indb_trees.learn.trainers.nodes import NodeRows, majority
from indb_trees.learn.trainers.rounds import Rounds
from indb_trees.learn.tree.draws import all_inputs
from indb_trees.learn.workspace import arena
from indb_trees.learn.workspace.binned import Binned
from indb_trees.model.model import Combine

# A smaller error counts as none, which gives a faultless tree a finite weight.
_LEAST_ERROR = 1e-10


def adaboost(data: Binned, settings: Settings, progress: Progress) -> Fit:
    classes, number = len(data.source.labels), data.dialect.number
    # `boosted` is the row's weight now. It keeps its total from round to round.
    data.assign("DOUBLE", {"boosted": data.weight})
    criterion, statistics = arena.response_fit(data, settings.split_measure, "boosted")
    rounds, nodes, notes = Rounds(data, settings, criterion), NodeRows(data), list[str]()
    # PostgreSQL takes a product that underflows for an error.
    least = number(data.total_weight * 1e-100)
    options, combine = max(classes, 2), Combine.SUM if classes else Combine.MEDIAN

    def fit() -> Fit:
        return Fit(nodes.frame(), combine, (0.0,) * (classes or 1), sample_size=rounds.sample_size, notes=notes)

    for round in range(settings.iter_num):
        (batch,) = rounds.grow(round, [statistics], all_inputs(len(data.bins)))
        tree, (leaf,) = batch.trees, batch.leaves
        if classes:
            loss = f"(y <> {data.dialect.lookup(majority(tree.stats).tolist(), 'INTEGER', leaf)})::INTEGER"
        else:
            loss = _relative_error(data, (data.mean_response + criterion.means(tree.stats)[0]).tolist(), leaf)
        error = data.exact_sum(f"boosted * {loss}", data.total_weight) / data.total_weight
        at_chance = error >= 1 - 1 / options - _LEAST_ERROR
        if at_chance and round:
            notes.append(f"Stopped early: tree {round + 1} was no better than chance.")
            break
        weight = 1.0 if at_chance else math.log((1 - error) / max(error, _LEAST_ERROR) * (options - 1))
        if classes:
            nodes.add(
                tree, criterion, np.full(len(tree.tree), 0 if at_chance else weight), majority(tree.stats), weight
            )
        else:
            add_response_trees(nodes, tree, criterion, weight)
        progress.show("round", round + 1, settings.iter_num, f"error {error:.4f}")
        if at_chance or error < _LEAST_ERROR:
            outcome = "is no better than chance" if at_chance else "makes no error"
            notes.append(f"Stopped early: tree {round + 1} {outcome}.")
            break
        if round + 1 == settings.iter_num // 2:
            progress.checkpoint(1, fit)
        if round + 1 < settings.iter_num:
            grown = f"boosted * exp({number(weight)} * {loss})"
            total = data.total_weight * (1 - error + error * math.exp(weight))
            # For a loss between 0 and 1, that total is only a bound.
            total = total if classes else data.exact_sum(grown, total)
            data.assign("DOUBLE", {"boosted": f"{grown} * {number(data.total_weight / total)} + {least}"})
    return fit()


def _relative_error(data: Binned, values: list[float], leaf: str) -> str:
    error = f"abs(y - {data.dialect.lookup(values, 'DOUBLE', leaf)})"
    largest, spread = data.db.row(f"SELECT max({error}), max(y) - min(y) FROM {data.table}")
    return f"({error} / {data.dialect.number(largest)})" if largest > _LEAST_ERROR * spread else "0"
