"""CrossValidate: a trainer's metrics on each fold of the rows, when trained on the other folds."""

from __future__ import annotations

from indb_trees.functions.common.arguments import TARGET_EVENT
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.train.pipeline import TrainingPipeline
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.functions.train.validation import ClassWeighting
from indb_trees.functions.tune.arguments import FUNCTION, NUM_FOLDS
from indb_trees.functions.tune.folds import deal_folds, default_objective, measure_fold
from indb_trees.metrics.names import CLASS_METRICS, VALUE_METRICS

_USUAL_VALUE_METRICS = ("mse", "mae", "rmse", "msle")
# Programs may read these by position, so all other metrics follow them.
_FIRST_METRICS = ("misclassification", "log_loss", "auc", "f1", "ks", *_USUAL_VALUE_METRICS)
_METRIC_COLUMNS = tuple(dict.fromkeys(_FIRST_METRICS + CLASS_METRICS + VALUE_METRICS))


class CrossValidation(Job):
    call: TrainerCall
    pipeline: TrainingPipeline

    def check(self) -> ColumnTypes:
        self.pipeline = TrainingPipeline(self.db, self.call, self.tables)
        counts = dict.fromkeys(["fold", "training_rows", "validation_rows"], "BIGINT")
        return counts | dict.fromkeys(_METRIC_COLUMNS, "DOUBLE")

    def run(self, progress: ProgressDisplay) -> None:
        db, call = self.db, self.call
        with db.transaction(is_reading=True):
            source = self.pipeline.read().stored(db)
            source = ClassWeighting(db, call, source).apply(source)
            data = self.pipeline.bin(call, source)
        folds = deal_folds(db, call, source, call[NUM_FOLDS])
        metrics = CLASS_METRICS if source.labels else (*_USUAL_VALUE_METRICS, default_objective(call, source))
        rows = []
        for number, fold in enumerate(folds, 1):
            figures = measure_fold(self.pipeline, call, data, fold, metrics)
            held_out = fold.held_out.count
            rows.append([number, source.count - held_out, held_out, *map(figures.get, _METRIC_COLUMNS)])
            progress.show("fold", number, len(folds))
        self.publish(RESULT, self.columns, rows)


_LISTED_METRICS = ", ".join(f"`{name}`" for name in _METRIC_COLUMNS)
CROSS_VALIDATE = Function(
    "CrossValidate",
    f"For each `fold`: `training_rows`, `validation_rows`, and the metrics {_LISTED_METRICS}. "
    "Those of the other model type are NULL, and so are those after `brier` unless they judge the model's loss.",
    arguments=(FUNCTION, NUM_FOLDS, TARGET_EVENT),
    runner=CrossValidation,
    wraps_trainer=True,
)
