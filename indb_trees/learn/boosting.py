"""XGBoost: gradient boosting with second-order gain."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.binned import Binned
from indb_trees.learn.criteria import SecondOrder
from indb_trees.learn.draws import some_inputs
from indb_trees.learn.losses import choose_loss
from indb_trees.learn.nodes import NodeRows
from indb_trees.learn.rounds import Rounds
from indb_trees.learn.settings import Fit, Progress, Settings, reported
from indb_trees.learn.shortlist import Shortlist
from indb_trees.model.model import Combine


def xgboost(data: Binned, settings: Settings, progress: Progress) -> Fit:
    loss, criterion = choose_loss(data, settings.loss_function), SecondOrder(settings.regularization_lambda)
    base_score = loss.start(settings.base_score)
    rounds, nodes, accuracies = Rounds(data, settings, criterion, len(loss.outputs)), NodeRows(data), []

    def mean(value: str) -> float:
        total = data.engine.row(f"SELECT sum({data.weight} * ({value})) FROM {data.table}")[0]
        return reported(total / data.total_weight)

    shortlist = Shortlist(len(data.bins)) if rounds.sample_size and not data.source.cells else None
    for round in range(settings.iter_num):
        candidates = some_inputs(len(data.bins), settings.column_sub_sampling, settings.seed, round)
        if shortlist:
            candidates = shortlist.among(candidates)
        for batch in rounds.grow(round, loss.statistics(), candidates):
            values = settings.shrinkage_factor * criterion.step(batch.trees.stats).clip(-loss.max_step, loss.max_step)
            nodes.add(batch.trees, criterion, values, np.array(loss.outputs)[batch.positions.start + batch.trees.tree])
            if shortlist:
                shortlist.credit(batch.trees)
            loss.take(
                {
                    k: (leaf, values[own])
                    for k, leaf, own in zip(batch.positions, batch.leaves, batch.nodes, strict=True)
                }
            )
        if settings.output_accuracy:
            accuracies.append(mean(loss.row_accuracy()))
        if progress.is_watched:
            progress.show("round", round + 1, settings.iter_num, f"loss {mean(loss.row_loss()):.5g}")

    return Fit(
        nodes.frame(),
        Combine.SUM,
        tuple(base_score),
        trees_per_round=len(loss.outputs),
        sample_size=rounds.sample_size,
        notes=[f"Loss function: {loss.name}", f"Training loss: {mean(loss.row_loss()):.6g}"],
        statistics={"training_accuracy" if data.source.labels else "training_mse": accuracies} if accuracies else {},
    )
