"""AdaBoost: SAMME for classes, and AdaBoost.R2 with linear loss for regression."""

from __future__ import annotations

import math

import numpy as np

from indb_trees.learn.binned.statistics import Term
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.trainers.boosting.rounds import Rounds
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.node_rows import NodeRows
from indb_trees.learn.trainers.response import add_response_trees, mean_responses, response_statistics
from indb_trees.learn.trainers.settings import Settings
from indb_trees.learn.tree.candidates import all_inputs
from indb_trees.learn.tree.criteria import Criterion, majority, response_criterion
from indb_trees.learn.tree.trees import Trees
from indb_trees.model.header import Combine

# A smaller error counts as none, which gives a faultless tree a finite weight.
_LEAST_ERROR = 1e-10


def adaboost(data: Binned, settings: Settings, progress: Progress) -> Fit:
    """Grow trees one after another, each on rows that are reweighted by the errors of the one before."""
    # `boosted` is the row's weight now. Its total stays the same from round to round.
    data.assign({"boosted": data.weight.sql})
    criterion = response_criterion(data.classes, settings.tree.split_measure)
    statistics = response_statistics(data, Term("boosted"))
    rounds = Rounds(data, settings, criterion)
    round_count = settings.boosting.iter_num
    outcomes = max(data.classes, 2)
    nodes = NodeRows(data.source, data.scales)
    notes: list[str] = []

    def fit() -> Fit:
        combine = Combine.SUM if data.classes else Combine.MEDIAN
        return Fit(nodes.frame(), combine, (0.0,) * (data.classes or 1), sample_size=rounds.sample_size, notes=notes)

    for round in range(round_count):
        (grown,) = rounds.grow(round, [statistics], all_inputs(data.binning.input_count))
        tree, (leaf,) = grown.trees, grown.leaves
        loss = _row_loss(data, tree, criterion, leaf.sql)
        error = data.exact_sum(f"boosted * {loss}", data.total_weight) / data.total_weight
        is_at_chance = error >= 1 - 1 / outcomes - _LEAST_ERROR
        if is_at_chance and round:
            notes.append(f"Stopped early: tree {round + 1} was no better than chance.")
            break

        weight = 1.0 if is_at_chance else math.log((1 - error) / max(error, _LEAST_ERROR) * (outcomes - 1))
        if data.classes:
            votes = np.full(len(tree), 0 if is_at_chance else weight)
            nodes.add(tree, criterion, votes, majority(tree.stats), weight)
        else:
            add_response_trees(nodes, data, tree, criterion, weight)
        progress.show("round", round + 1, round_count, f"error {error:.4f}")
        if is_at_chance or error < _LEAST_ERROR:
            cause = "is no better than chance" if is_at_chance else "makes no error"
            notes.append(f"Stopped early: tree {round + 1} {cause}.")
            break

        if round + 1 == round_count // 2:
            progress.checkpoint(1, fit)
        if round + 1 < round_count:
            data.assign({"boosted": _reweighted(data, loss, error, weight)}, branches=leaf.branches)
    return fit()


def _row_loss(data: Binned, tree: Trees, criterion: Criterion, leaf: str) -> str:
    """Write SQL for a row's loss from 0 to 1: whether it is misclassified, or its error relative to the largest."""
    dialect = data.dialect
    if data.classes:
        return f"(y <> {dialect.lookup(majority(tree.stats).tolist(), 'INTEGER', leaf)})::INTEGER"
    error = f"abs(y - {dialect.lookup(mean_responses(data, tree, criterion).tolist(), 'DOUBLE', leaf)})"
    largest, spread = data.aggregates(f"max({error})", "max(y) - min(y)")
    return f"({error} / {dialect.number(largest)})" if largest > _LEAST_ERROR * spread else "0"


def _reweighted(data: Binned, loss: str, error: float, tree_weight: float) -> str:
    """Write SQL for a row's weight in the next round."""
    number = data.dialect.number
    raised = f"boosted * exp({number(tree_weight)} * {loss})"
    total = data.total_weight * (1 - error + error * math.exp(tree_weight))
    if not data.classes:
        # For a loss between 0 and 1, that total is only a bound.
        total = data.exact_sum(raised, total)
    # Some engines take a product that underflows for an error.
    least = data.total_weight * 1e-100
    return f"{raised} * {number(data.total_weight / total)} + {number(least)}"
