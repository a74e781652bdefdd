"""The steps from a trainer's call to its model: read, hold out, bin, fit and measure.

A trainer runs them once, in order. CrossValidate and AutoTune read and bin once, and fit many times.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from indb_trees.engines.base.database import Database
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.relation import InputTables
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.checks import check_against_rows, check_arguments, check_level_counts
from indb_trees.functions.train.lookalikes import check_inputs, check_response
from indb_trees.functions.train.losses import check_response_range
from indb_trees.functions.train.reading.choosing import choose_reader
from indb_trees.functions.train.reading.precision import check_class_digits, check_input_digits
from indb_trees.functions.train.reading.splits_table import given_cuts
from indb_trees.functions.train.settings import binning_settings, settings_of
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.functions.train.validation import ClassWeighting, assess, hold_out
from indb_trees.learn.binned.prepare import bin_like, prepare
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.data.reading.counts import in_pieces, with_heavy_weights_read
from indb_trees.learn.data.source import Source
from indb_trees.learn.trainers.default_metric import usual_metrics
from indb_trees.learn.trainers.fit import Fit, Progress
from indb_trees.learn.tree.bins import Levels, Scale
from indb_trees.model.header import Header
from indb_trees.model.model import Model
from indb_trees.model.table import PORTABLE_TYPE

# A single tree keeps the levels of each category with up to this many, for Teradata's layout.
_MOST_LEVELS_KEPT = 1000


@dataclass(frozen=True)
class PreparedRows:
    """Rows that are ready to be fitted."""

    # The training rows as they were read, without class weights.
    source: Source
    # The same rows, or a sample of them, in bins.
    data: Binned
    validation: Source | None


@dataclass(frozen=True)
class TrainedModel:
    """A model, with what its trainer reports of it."""

    model: Model
    fit: Fit
    # The training rows as they were read, and those of them that were binned.
    source: Source
    binned_source: Source
    # The bins of each input.
    scales: Sequence[Scale]


class TrainingPipeline:
    """The steps of training on one call's tables. Making it checks the call, and reads no row.

    The steps after reading take a `call` of their own, because AutoTune changes the arguments from trial to trial.
    """

    def __init__(self, db: Database, call: TrainerCall, tables: InputTables) -> None:
        self.db = db
        self.reader = choose_reader(db, call, tables)
        validation_table = tables.get(arg.VALIDATION_TABLE)
        self._validation_reader = self.reader.for_validation(validation_table) if validation_table else None
        check_arguments(call)

    def read(self) -> Source:
        """Read and check the training rows."""
        db, call = self.db, self.reader.call
        source = self.reader.read()
        check_response(self.reader, source)
        check_class_digits(self.reader, source)
        check_against_rows(db, call, source)
        settings = settings_of(call, source)
        source = with_heavy_weights_read(db, source)
        if call.function.wraps_trainer or arg.VALIDATION_FRACTION in call or settings.leaves_rows_out:
            return in_pieces(db, source)
        return source

    def read_validation(self, training: Source) -> Source | None:
        """Read, check and store the rows of the ValidationTable, if there is one."""
        if not self._validation_reader:
            return None
        validation = self._validation_reader.read_like(training)
        check_response_range(self.db, self.reader.call, validation)
        return validation.stored(self.db)

    def prepare(self, call: TrainerCall, source: Source, validation: Source | None) -> PreparedRows:
        """Set validation rows apart if the call needs some and has none; then weigh the classes, and bin."""
        settings = settings_of(call, source)
        if validation is None and (arg.VALIDATION_FRACTION in call or settings.needs_validation):
            source, validation = hold_out(self.db, call, source)
        weighting = ClassWeighting(self.db, call, source)
        if validation:
            validation = weighting.apply(validation)
        data = self.bin(call, weighting.apply(source))
        if validation and settings.uses_validation:
            data.validation = bin_like(data, validation)
        return PreparedRows(source, data, validation)

    def bin(self, call: TrainerCall, source: Source) -> Binned:
        """Bin the rows, and refuse inputs whose bins show them to be misread."""
        reader = self.reader
        settings = binning_settings(call, given_cuts(reader, source), reader.listed_categories)
        data = prepare(self.db, source, settings)
        check_level_counts(call, source, data.scales)
        check_inputs(reader, data.scales)
        check_input_digits(reader, data.scales, settings.num_bins)
        return data

    def train(self, call: TrainerCall, rows: PreparedRows, display: ProgressDisplay) -> TrainedModel:
        """Fit the rows, and measure the model on any validation rows."""
        source, data = rows.source, rows.data
        with self.db.growing(data.source.count):
            fit = call.function.fit(data, settings_of(call, source), _DisplayedProgress(display))
        if rows.validation:
            fit = self._with_validation_figures(fit, self.model_of(call, source, fit), rows.validation)
        if call.function.family == "DecisionTree":
            fit = replace(fit, statistics={**fit.statistics, "levels": _used_levels(fit, source, data.scales)})
        return TrainedModel(self.model_of(call, source, fit), fit, source, data.source, data.scales)

    def model_of(self, call: TrainerCall, source: Source, fit: Fit) -> Model:
        """Return the model of some fitted trees, with a header that says how they were trained."""
        reader = self.reader
        types = {name: column.type.partition("(")[0] for name, column in reader.typed_columns(source).items()}
        header = Header(
            function=call.function.family,
            response=reader.target.response.name,
            response_type=self._prediction_type(source.labels),
            labels=source.labels,
            inputs=source.inputs,
            combine=fit.combine,
            base_score=fit.base_score,
            trees_per_round=fit.trees_per_round,
            distribution=fit.distribution,
            absent_value=reader.absent_value(),
            arguments=self._stored_arguments(call),
            statistics={"rows": source.count, "types": types, "is_plain": source.is_plain, **fit.statistics},
        )
        return Model(header, fit.nodes, fit.surrogates)

    def _with_validation_figures(self, fit: Fit, model: Model, validation: Source) -> Fit:
        figures = assess(self.db, model, validation, usual_metrics(model.header))
        notes = [f"Validation rows: {validation.count}"]
        notes += [f"Validation {name}: {figure:.6g}" for name, figure in figures.items()]
        statistics = {**fit.statistics, "validation": {"rows": validation.count, **figures}}
        return replace(fit, statistics=statistics, notes=[*fit.notes, *notes])

    def _prediction_type(self, labels: Sequence[str]) -> str:
        """Return the SQL type of the model's predictions: for classes, the response's own where that can be kept."""
        if not labels:
            return "DOUBLE"
        type = self.reader.target.response.type
        # A label that lost trailing blanks is no longer a member of its ENUM.
        if type.startswith("ENUM") and not all(self.db.dialect.text(label) in type for label in labels):
            return "VARCHAR"
        return type if PORTABLE_TYPE.fullmatch(type) else "VARCHAR"

    def _stored_arguments(self, call: TrainerCall) -> dict[str, object]:
        values = {key.name: call[key] for key in call.function.arguments}
        if weight := self.reader.target.weight:
            # By its name, since another table may hold it at another position.
            values[arg.WEIGHT_COLUMN.name] = weight.name
        return {name: value for name, value in values.items() if value is not None}


class _DisplayedProgress(Progress):
    """A fit's progress, shown on its job's display."""

    def __init__(self, display: ProgressDisplay) -> None:
        self._display = display
        self.is_watched = display.is_watched

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        self._display.show(unit, done, total, remark)


def _used_levels(fit: Fit, source: Source, scales: Sequence[Scale]) -> dict[str, list[str]]:
    used = set(fit.nodes["input"])
    return {
        item.name: list(scale.names)
        for item, scale in zip(source.inputs, scales, strict=True)
        if item.name in used and isinstance(scale, Levels) and len(scale.names) <= _MOST_LEVELS_KEPT
    }
