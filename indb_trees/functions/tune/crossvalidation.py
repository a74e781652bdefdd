"""CrossValidate, and what it shares with AutoTune: training on some of the binned rows, and measuring on the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.running import RESULT
from indb_trees.functions.framework.spec import Trainer
from indb_trees.functions.train.arguments import settings_of
from indb_trees.functions.train.assessment import assess
from indb_trees.functions.train.training import Training
from indb_trees.learn.data import holdout
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Fit, Progress
from indb_trees.learn.workspace.binned import Binned
from indb_trees.metrics.figures import CLASS_METRICS, Figures, own_metric
from indb_trees.model.labels import class_number

_USUAL_VALUE_METRICS = ("mse", "mae", "rmse", "msle")
FOLD_METRICS = (
    *("misclassification", "log_loss", "auc", "f1", "ks"),
    *_USUAL_VALUE_METRICS,
    *("brier", "pinball", "poisson_deviance"),
)


@dataclass(frozen=True)
class Fold:
    # The condition that the binned rows to train on meet.
    training: str
    held: Source


class _Checkpoints(Progress):
    def __init__(self, on_checkpoint: Callable[[int, Fit], None]) -> None:
        self.on_checkpoint = on_checkpoint

    def checkpoint(self, stage: int, so_far: Callable[[], Fit]) -> None:
        self.on_checkpoint(stage, so_far())


class CrossValidation(Training):
    def check(self) -> None:
        super().check()
        counts = dict.fromkeys(["fold", "training_rows", "validation_rows"], "BIGINT")
        self.columns = counts | dict.fromkeys(FOLD_METRICS, "DOUBLE")

    def run(self, progress: Progress) -> None:
        db, rows = self.db, []
        with db.transaction(is_reading=True):
            source = self.read().stored(db)
            source = self.weighted(source, self.class_factors(source))
            data = self.binned(self.call, source)
        folds = self.folds(source, self.call["NumFolds"])
        metrics = CLASS_METRICS if source.labels else (*_USUAL_VALUE_METRICS, self.own_metric(source))
        for number, fold in enumerate(folds, 1):
            figures = self.measured(self.call, data, fold, metrics)
            counts = [number, source.count - fold.held.count, fold.held.count]
            rows.append([*counts, *map(figures.get, FOLD_METRICS)])
            progress.show("fold", number, len(folds))
        self.publish(RESULT, self.columns, rows)

    def own_metric(self, source: Source) -> str:
        return own_metric(self.call.function.family, bool(source.labels), self.call["LossFunction"])

    def event(self, source: Source) -> int | None:
        """The number of the class that TargetEvent names."""
        given = self.call.given.get("TargetEvent")
        return class_number(source.labels, given.value, given.items[0].span) if given else None

    def folds(self, source: Source, count: int) -> list[Fold]:
        conditions = holdout.folds(self.db, source.rows, source, count, self.call["Seed"], "folds")
        return [Fold(f"NOT {condition}", source.where(self.db, condition)) for condition in conditions]

    def measured(
        self,
        call: BoundCall[Trainer],
        data: Binned,
        fold: Fold,
        metrics: Sequence[str],
        on_the_way: Callable[[int, Figures], None] | None = None,
    ) -> Figures:
        """A trainer that needs validation rows takes them from the fold's training rows."""
        db, settings = self.db, settings_of(call, data.source)
        most_bins = (
            None if data.source.cells or "NumSplits" in call or "SplitsTable" in self.tables else settings.num_bins
        )

        def figures(fit: Fit) -> Figures:
            return assess(db, self.model_of(call, data.source, fit), fold.held, metrics, self.event(data.source))

        with db.scratch.space():
            own = data.subset(fold.training, most_bins)
            if settings.needs_validation or (settings.uses_validation and "ValidationFraction" in call):
                fraction = call["ValidationFraction"] or holdout.DEFAULT_FRACTION
                is_held = holdout.validation_rows(db, own.table, own.source, fraction, settings.seed, "validation")
                own, held = own.subset(f"NOT {is_held}"), own.subset(is_held)
                own.validation = held
            progress = _Checkpoints(lambda stage, fit: on_the_way(stage, figures(fit))) if on_the_way else Progress()
            with db.growing(own.source.count):
                return figures(call.function.fit(own, settings, progress))
