"""Training on some of the binned rows and measuring on the others, as CrossValidate and AutoTune both do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from indb_trees.engines.base.database import Database
from indb_trees.functions.common.arguments import TARGET_EVENT
from indb_trees.functions.train.arguments import NUM_BINS, NUM_SPLITS, SEED, SPLITS_TABLE, VALIDATION_FRACTION
from indb_trees.functions.train.losses import LOSS_FUNCTION
from indb_trees.functions.train.pipeline import TrainingPipeline
from indb_trees.functions.train.settings import settings_of
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.functions.train.validation import assess, validation_split
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.data import holdout
from indb_trees.learn.data.source import Source
from indb_trees.learn.trainers.default_metric import default_metric
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.metrics.figures import Figures
from indb_trees.model.labels import class_number


@dataclass(frozen=True)
class Fold:
    """One division of the rows into those to train on and those to measure on."""

    # The condition that the binned rows to train on meet.
    is_training: str
    held_out: Source


def deal_folds(db: Database, call: TrainerCall, source: Source, count: int) -> list[Fold]:
    conditions = holdout.folds(db, source.rows, source, count, call[SEED], "folds")
    return [Fold(f"NOT {condition}", source.where(db, condition)) for condition in conditions]


def default_objective(call: TrainerCall, source: Source) -> str:
    """Return the metric that judges this call's models unless the user names another."""
    return default_metric(call.function.family, bool(source.labels), call.get(LOSS_FUNCTION))


def target_event(call: TrainerCall, source: Source) -> int | None:
    """Return the number of the class that TargetEvent names."""
    if TARGET_EVENT not in call:
        return None
    (item,) = call.items(TARGET_EVENT)
    return class_number(source.labels, item.text, item.span)


def measure_fold(
    pipeline: TrainingPipeline,
    call: TrainerCall,
    data: Binned,
    fold: Fold,
    metrics: Sequence[str],
    on_checkpoint: Callable[[int, Figures], None] | None = None,
) -> Figures:
    """Train on a fold's training rows, and return the figures on its held-out rows.

    `on_checkpoint` gets the figures of the unfinished model a few times on the way, and may raise to give up.
    """
    db, source = pipeline.db, data.source

    def figures_of(fit: Fit) -> Figures:
        return assess(db, pipeline.model_of(call, source, fit), fold.held_out, metrics, target_event(call, source))

    progress = _Checkpoints(figures_of, on_checkpoint) if on_checkpoint else Progress()
    with db.scratch.space():
        training = _training_rows(db, call, data, fold)
        with db.growing(training.source.count):
            return figures_of(call.function.fit(training, settings_of(call, source), progress))


def _training_rows(db: Database, call: TrainerCall, data: Binned, fold: Fold) -> Binned:
    """Copy a fold's training rows, in at most NumBins bins. A trainer that needs validation rows gets some of them."""
    settings = settings_of(call, data.source)
    keeps_bins = data.source.cells or NUM_SPLITS in call or SPLITS_TABLE in call
    rows = data.subset(fold.is_training, None if keeps_bins else call[NUM_BINS])
    if not (settings.needs_validation or (settings.uses_validation and VALIDATION_FRACTION in call)):
        return rows
    is_training, is_held = validation_split(db, call, rows.table, rows.source)
    training = rows.subset(is_training)
    training.validation = rows.subset(is_held)
    return training


class _Checkpoints(Progress):
    """A fit's progress that measures the model at each checkpoint, and tells a listener."""

    def __init__(self, measure: Callable[[Fit], Figures], listener: Callable[[int, Figures], None]) -> None:
        self._measure = measure
        self._listener = listener

    def checkpoint(self, stage: int, so_far: Callable[[], Fit]) -> None:
        self._listener(stage, self._measure(so_far()))
