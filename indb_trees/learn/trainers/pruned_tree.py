"""Choosing the subtree of a single tree: by its costs, on validation rows, or by cross-validation."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.arrays import Floats
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.trainers.settings import PruningSettings
from indb_trees.learn.trainers.single_tree import LeafCosts, SingleTree
from indb_trees.learn.tree.pruning import PruningPath, weakest_links

# Under RowSampling('auto'), cross-validation stops once its folds have held out this many rows.
ENOUGH_HELD_OUT = 200_000
# The model keeps so many steps of the pruning path.
_KEPT_STEPS = 100


def pruned(grown: SingleTree, progress: Progress) -> Fit:
    """Return the fit of the best subtree, with a row of history for each step of the pruning path."""
    data, settings = grown.data, grown.settings.pruning
    impurities = grown.impurities()
    training = grown.costs(data)
    validation = grown.costs(data.validation) if data.validation else None
    if settings.method == "c45":
        costs = grown.pessimistic_errors(training.errors)
    elif settings.method == "reducederror" and validation:
        costs = validation.losses
    else:
        costs = impurities
    path = weakest_links(grown.tree, costs)
    leaves = path.totals(np.ones(len(costs))).round().astype(np.int64)

    notes: list[str] = []
    held_errors, held_losses = np.full((2, len(leaves)), np.nan)
    if validation:
        held_errors, held_losses = path.totals(validation.errors), path.totals(validation.losses)
    elif settings.method == "costcomplexity" and not settings.num_leaves and len(leaves) > 1:
        (held_errors, held_losses), note = _cross_validated(grown, path, progress)
        notes.append(note)

    if settings.num_leaves:
        chosen = int(np.argmax(leaves <= settings.num_leaves))
    elif settings.method == "costcomplexity":
        chosen = _last_of_least(np.nan_to_num(held_losses))
    else:
        chosen = _last_of_least(path.totals(costs))

    steps = np.arange(len(leaves))
    history = pd.DataFrame(
        {
            "step": steps,
            "alpha": path.alphas,
            "leaves": leaves,
            "impurity": path.totals(impurities).clip(0),
            "training_error": path.totals(training.errors).clip(0),
            "estimated_error": path.totals(costs) if settings.method == "c45" else np.nan,
            "validation_error": held_errors.clip(0),
            "is_chosen": steps == chosen,
            "training_loss": path.totals(training.losses).clip(0),
            "validation_loss": held_losses.clip(0),
        }
    )
    fit = grown.fit(*path.subtree(chosen))
    notes.insert(0, f"Pruned by {settings.method} from {leaves[0]} leaves to {leaves[chosen]}")
    # The fit's note on a single leaf would blame the splits, and not the pruning.
    if chosen == 0 or leaves[chosen] > 1:
        notes = fit.notes + notes
    if settings.method != "c45" and not settings.num_leaves:
        notes.append(f"Pruning objective: {grown.objective}")
    statistics = {"pruning_path": _kept_path(history, chosen, settings)}
    return replace(fit, notes=notes, statistics=statistics, history=history)


def _last_of_least(costs: Floats) -> int:
    """Return the step of the least cost, and among equals that of the smallest tree."""
    return int(np.flatnonzero(costs <= costs.min() + 1e-9 * np.ptp(costs))[-1])


def _kept_path(history: pd.DataFrame, chosen: int, settings: PruningSettings) -> list[Any]:
    """Return the curves that chose the subtree, at steps that lie closer together as the tree gets small."""
    from_end = np.geomspace(1, len(history), _KEPT_STEPS).round().astype(int)
    steps = np.unique([chosen, *(len(history) - from_end)])
    curves = "leaves|chosen|error" if settings.method == "c45" else "leaves|chosen|loss"
    return history.iloc[steps].filter(regex=curves).dropna(axis=1).to_dict("records")


def _cross_validated(grown: SingleTree, path: PruningPath, progress: Progress) -> tuple[LeafCosts, str]:
    """Return each step's error and loss on held-out folds, and a note on the folds.

    Each fold grows a tree of its own, which is pruned at a price between that step's and the next.
    """
    data, settings = grown.data, grown.settings
    roots = np.sqrt(path.alphas.clip(0))
    prices = np.append(roots[:-1] * roots[1:], np.inf)
    sums = np.zeros((2, len(prices)))
    held_weight = 0.0
    held_rows = 0
    folds = data.folds(settings.pruning.num_folds, settings.seed, "pruning")
    for done, fold in enumerate(folds, 1):
        with data.db.scratch.space():
            fold_tree = SingleTree(data.subset(f"NOT {fold}"), settings, Progress())
            held = data.subset(fold)
            fold_path = weakest_links(fold_tree.tree, fold_tree.impurities())
            steps = np.searchsorted(fold_path.alphas[1:], prices, side="right")
            sums += [held.total_weight * fold_path.totals(costs)[steps] for costs in fold_tree.costs(held)]
            held_weight += held.total_weight
            held_rows += held.source.count
        progress.show("fold", done, len(folds))
        if settings.may_sample and held_rows >= ENOUGH_HELD_OUT:
            break
    note = f"Cross-validation: {done} of {len(folds)} folds, which hold out {held_rows} rows"
    return LeafCosts(*(sums / held_weight)), note
