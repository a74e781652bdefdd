"""AutoTune: try settings on held-out rows, and train the best of them on all rows."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from indb_trees.functions.common.arguments import OBJECTIVE, TARGET_EVENT
from indb_trees.functions.common.objectives import why_undefined
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import Argument
from indb_trees.functions.framework.values import RealNumber, WholeNumber
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.checks import check_against_rows, check_arguments
from indb_trees.functions.train.losses import named_loss
from indb_trees.functions.train.pipeline import TrainingPipeline
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.functions.train.validation import ClassWeighting, hold_out
from indb_trees.functions.tune.arguments import (
    FUNCTION,
    MAX_EVALS,
    MAX_TIME,
    SEARCH_METHOD,
    TUNE_RANGES,
    TUNING_FOLDS,
)
from indb_trees.functions.tune.folds import Fold, deal_folds, default_objective, target_event
from indb_trees.functions.tune.ranges import SearchSpace
from indb_trees.functions.tune.search import Point, Range
from indb_trees.functions.tune.trials import TrialHistory, TrialRunner, trial_call
from indb_trees.learn.data.source import Source
from indb_trees.metrics.names import as_loss
from indb_trees.model import table as model_table


class Tuning(Job):
    call: TrainerCall
    pipeline: TrainingPipeline
    space: SearchSpace

    def check(self) -> ColumnTypes:
        call = self.call
        self.pipeline = TrainingPipeline(self.db, call, self.tables)
        if arg.VALIDATION_TABLE in call or arg.VALIDATION_FRACTION in call:
            call.refuse(TUNING_FOLDS, reason="cannot be used with a ValidationTable or ValidationFraction")
        if call[OBJECTIVE] == "pinball" and not named_loss(call).takes_quantile:
            raise call.error(OBJECTIVE, "The objective pinball needs XGBoost with LossFunction('quantile').")
        self.space = SearchSpace(call, has_fixed_bins=arg.SPLITS_TABLE in call or self.pipeline.reader.has_fixed_bins)
        return {
            "trial": "INTEGER",
            "status": "VARCHAR",
            "objective": "DOUBLE",
            "is_best": "BOOLEAN",
            **{key.name: _column_type(key) for key in self.space.arguments},
            "seconds": "DOUBLE",
        }

    def run(self, progress: ProgressDisplay) -> None:
        db, call, pipeline = self.db, self.call, self.pipeline
        started = time.perf_counter()
        with db.transaction(is_reading=True):
            source = pipeline.read().stored(db)
            validation = pipeline.read_validation(source)
            ranges = self._checked_ranges(source)
            metric = call[OBJECTIVE] or default_objective(call, source)
            training, folds = self._training_rows_and_folds(source, validation)
            self._check_folds(source, folds, metric)
            data = pipeline.bin(trial_call(call, self._finest_bins(ranges)), training)

        runner = TrialRunner(pipeline, call, data, folds, metric, started)
        try:
            runner.run(ranges, progress)
        except db.interruptions:
            # An interrupt ends only the search, once there is a trial to show.
            if not runner.history.trials:
                raise
        if arg.OUTPUT_TABLE in call:
            everything = source.concatenated(db, validation) if validation else source
            self._publish_model(runner.history.best.point, everything, progress)
        self._publish_trials(runner.history, metric, has_classes=bool(source.labels))

    def _checked_ranges(self, source: Source) -> dict[str, Range]:
        """Return the ranges, after checking their ends now and not in some late trial."""
        ranges = self.space.ranges(source)
        for name, bounds in ranges.items():
            for value in bounds.options or (bounds.at(0), bounds.at(1)):
                call = trial_call(self.call, {name: value})
                check_arguments(call.without(arg.VALIDATION_TABLE))
                check_against_rows(self.db, call, source)
        return ranges

    def _training_rows_and_folds(self, source: Source, validation: Source | None) -> tuple[Source, list[Fold]]:
        """Return the rows to bin and the folds, with their class weights. Validation rows have no say in the bins."""
        db, call = self.db, self.call
        if count := call[TUNING_FOLDS]:
            source = ClassWeighting(db, call, source).apply(source)
            return source, deal_folds(db, call, source, count)
        if validation is None:
            source, validation = hold_out(db, call, source)
        weighting = ClassWeighting(db, call, source)
        return weighting.apply(source), [Fold("TRUE", weighting.apply(validation))]

    def _check_folds(self, source: Source, folds: list[Fold], metric: str) -> None:
        """Refuse an objective that some fold's responses leave undefined, whatever the trial."""
        event = target_event(self.call, source)
        for number, fold in enumerate(folds, 1):
            cause = why_undefined(self.db, metric, fold.held_out.rows, source.labels, event)
            if not cause:
                continue
            where = f"fold {number} of {len(folds)}" if len(folds) > 1 else "the validation rows"
            remedy = "Leave"
            if source.labels:
                cause += f". {self._on_rarest_class(source)}"
                remedy = "Use fewer folds, or leave" if len(folds) > 1 else "Hold out more rows, or leave"
            raise self.call.error(
                OBJECTIVE,
                f"The objective {metric} is undefined on {where}, where {cause}. "
                f"{remedy} out Objective to tune by {default_objective(self.call, source)}.",
            )

    def _on_rarest_class(self, source: Source) -> str:
        """Describe the rarest class, which is why a fold can lack one."""
        y, rows = self.db.row(f"SELECT y, count(*) FROM {source.rows} GROUP BY y ORDER BY 2 ASC, 1 ASC LIMIT 1")
        return f"The rarest class, '{source.labels[y]}', has {rows} of the {source.count} rows"

    def _finest_bins(self, ranges: dict[str, Range]) -> Point:
        """Return the point at which the rows are binned. A trial with fewer bins joins neighbouring ones."""
        name = arg.NUM_BINS.name
        if name not in ranges:
            return {}
        return {name: max(self.call[arg.NUM_BINS], int(ranges[name].high))}

    def _publish_model(self, point: Point, source: Source, progress: ProgressDisplay) -> None:
        call = trial_call(self.call, point)
        rows = self.pipeline.prepare(call, source, validation=None)
        model = self.pipeline.train(call, rows, progress).model
        self.publish_query(arg.OUTPUT_TABLE, f"SELECT * FROM {model_table.store(self.db, model)}")

    def _publish_trials(self, history: TrialHistory, metric: str, has_classes: bool) -> None:
        defaults = {key.name: self.call[key] for key in self.space.arguments}
        if arg.SPLIT_MEASURE.name in defaults and not has_classes:
            defaults[arg.SPLIT_MEASURE.name] = "variance"
        best = history.best
        rows = []
        for number, trial in enumerate(history.trials, 1):
            is_measured = trial.status == "complete" and math.isfinite(trial.loss)
            figure = as_loss(metric, trial.loss) if is_measured else None
            values = (defaults | trial.point).values()
            rows.append([number, trial.status, figure, trial is best, *values, round(trial.seconds, 3)])
        self.publish(RESULT, self.columns, rows)


def _column_type(key: Argument[object]) -> str:
    if isinstance(key.values, WholeNumber):
        return "BIGINT"
    return "DOUBLE" if isinstance(key.values, RealNumber) else "VARCHAR"


AUTO_TUNE = Function(
    "AutoTune",
    "For each `trial`: its `status`, `objective`, `is_best`, the tuned arguments and `seconds`.",
    outputs=(replace(arg.OUTPUT_TABLE, help="The best trial's model, trained again on all rows."),),
    arguments=(FUNCTION, SEARCH_METHOD, OBJECTIVE, MAX_EVALS, MAX_TIME, TUNING_FOLDS, TUNE_RANGES, TARGET_EVENT),
    runner=Tuning,
    wraps_trainer=True,
)
