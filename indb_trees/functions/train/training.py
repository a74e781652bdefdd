"""Running a trainer's call."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from indb_trees.engines.base.catalog import TableName
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.functions.framework.spec import Trainer
from indb_trees.functions.train.arguments import check_arguments, check_counts, check_levels, check_source, settings_of
from indb_trees.functions.train.assessment import assess
from indb_trees.functions.train.lookalikes import check_inputs, check_response
from indb_trees.functions.train.messages import messages_of
from indb_trees.functions.train.precision import check_class_digits, check_input_digits
from indb_trees.functions.train.reading import Reading
from indb_trees.functions.train.weighting import class_weights
from indb_trees.learn.data import holdout
from indb_trees.learn.data.counts import in_pieces, with_heavy_weights_read
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Fit, Progress
from indb_trees.learn.tree.bins import Cuts, Levels
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.prepare import bin_like, prepare
from indb_trees.metrics.figures import usual_metrics
from indb_trees.model import table as model_table
from indb_trees.model.model import Header, Model

_MESSAGES = {"message": "VARCHAR"}
_HISTORY = {"round": "INTEGER", "training_loss": "DOUBLE", "validation_loss": "DOUBLE"}
_PRUNING = {"step": "INTEGER", "alpha": "DOUBLE", "leaves": "INTEGER"}
_PRUNING |= dict.fromkeys(["impurity", "training_error", "estimated_error", "validation_error"], "DOUBLE")
_PRUNING |= {"is_chosen": "BOOLEAN", "training_loss": "DOUBLE", "validation_loss": "DOUBLE"}
# A single tree keeps the levels of each category with up to this many, for Teradata's layout.
_MOST_LEVELS_KEPT = 1000


class Training(Job):
    call: BoundCall[Trainer]

    def check(self) -> None:
        call = self.call
        self.reading = Reading(self.db, call, self.tables)
        check_arguments(call, self.tables)
        self.columns = model_table.COLUMNS if call["ReturnModel"] else _MESSAGES
        if "OutputTable" not in call.outputs and not call["ReturnModel"] and not call.function.wraps_trainer:
            if not call.function.default_output:
                raise Error(
                    f"{call.function.name} needs OUT TABLE OutputTable (name), or ReturnModel('true').", call.span
                )
            call.outputs["OutputTable"] = (TableName((call.function.default_output,)), call.span)

    def run(self, progress: Progress) -> None:
        # One transaction, so that every scan of the inputs sees the same rows.
        with self.db.transaction(is_reading=True):
            started, source = time.perf_counter(), self.read()
            source, held, data = self.prepared(self.call, source, self.read_validation(source))
        messages = self.train(self.call, source, held, data, progress)
        rows = [(message,) for message in [*messages, f"Seconds: {time.perf_counter() - started:.2f}"]]
        self.publish(RESULT, _MESSAGES, rows)
        self.contents["OutputMessageTable"] = self.contents[RESULT]
        if self.call["ReturnModel"]:
            self.contents[RESULT] = self.contents["OutputTable"]

    def read(self) -> Source:
        source = self.reading.read()
        check_response(self.reading, source)
        check_class_digits(self.reading, source)
        check_source(self.db, self.call, source)
        settings, source = settings_of(self.call, source), with_heavy_weights_read(self.db, source)
        takes_parts = self.call.function.wraps_trainer or "ValidationFraction" in self.call or settings.takes_parts
        return in_pieces(self.db, source) if takes_parts else source

    def read_validation(self, like: Source) -> Source | None:
        """The rows of the ValidationTable, if there is one."""
        if held := self.reading.validation(like):
            check_counts(self.db, self.call, held)
        return held

    def prepared(
        self, call: BoundCall[Trainer], source: Source, held: Source | None
    ) -> tuple[Source, Source | None, Binned]:
        """The training rows, the validation rows, and their bins. Validation rows are set apart before all else."""
        db, settings = self.db, settings_of(call, source)
        fraction = call["ValidationFraction"] or (holdout.DEFAULT_FRACTION if settings.needs_validation else None)
        if held is None and fraction:
            is_held = holdout.validation_rows(db, source.rows, source, fraction, settings.seed, "validation")
            source, held = source.where(db, f"NOT {is_held}"), source.where(db, is_held)
        factors = self.class_factors(source)
        held = held and self.weighted(held.stored(db), factors)
        data = self.binned(call, self.weighted(source, factors), held if settings.uses_validation else None)
        return source, held, data

    def class_factors(self, source: Source) -> list[float] | None:
        """What ClassWeights makes of these training rows. The rows that judge the model take the same factors."""
        if given := self.call.given.get("ClassWeights"):
            with pointing_at(given.span):
                return class_weights(self.db, given.value, source.labels, source.rows)
        return None

    def weighted(self, source: Source, factors: list[float] | None) -> Source:
        return source.with_class_weights(self.db, factors) if factors else source

    def binned(self, call: BoundCall[Trainer], source: Source, held: Source | None = None) -> Binned:
        db, with_ids = self.db, "FinalResponseTable" in call.outputs
        cuts, listed = self.reading.own_cuts(source), self.reading.listed_categories
        data = prepare(db, source, settings_of(call), cuts, with_ids, call.function.family, listed)
        check_levels(call, data)
        check_inputs(self.reading, data)
        check_input_digits(self.reading, data, settings_of(call).num_bins)
        data.validation = bin_like(data, held) if held else None
        return data

    def train(
        self, call: BoundCall[Trainer], source: Source, held: Source | None, data: Binned, progress: Progress
    ) -> list[str]:
        """Fills the OUT tables, and returns the messages."""
        with self.db.growing(data.source.count):
            fit = call.function.fit(data, settings_of(call, source), progress)
        statistics, notes = dict(fit.statistics), list(fit.notes)
        if held:
            model = self.model_of(call, source, fit)
            figures = assess(self.db, model, held, usual_metrics(model.header))
            statistics["validation"] = {"rows": held.count, **figures}
            notes += [
                f"Validation {name}: {value:.6g}" if name != "rows" else f"Validation rows: {value}"
                for name, value in statistics["validation"].items()
            ]
        if call.function.family == "DecisionTree":
            scales = zip(source.inputs, data.scales, strict=True)
            used = set(fit.nodes["input"])
            statistics["levels"] = {
                item.name: list(scale.names)
                for item, scale in scales
                if item.name in used and isinstance(scale, Levels) and len(scale.names) <= _MOST_LEVELS_KEPT
            }
        fit = replace(fit, statistics=statistics, notes=notes)
        model = self.model_of(call, source, fit)
        self.contents["OutputTable"] = f"SELECT * FROM {model_table.store(self.db, model)}"
        self._publish_others(data, fit)
        return messages_of(call, source, data, fit, model)

    def model_of(self, call: BoundCall[Trainer], source: Source, fit: Fit) -> Model:
        response = self.reading.target.response
        # A label that lost trailing blanks is no longer a member of its ENUM.
        fits = not response.type.startswith("ENUM") or all(
            self.db.dialect.text(x) in response.type for x in source.labels
        )
        fits &= bool(model_table.PORTABLE_TYPE.fullmatch(response.type))
        arguments = {argument.name: call[argument.name] for argument in call.function.arguments}
        if weight := self.reading.target.weight:
            # By its name, since another table may hold it at another position.
            arguments["WeightColumn"] = weight.name
        header = Header(
            function=call.function.family,
            response=response.name,
            response_type=(response.type if fits else "VARCHAR") if source.labels else "DOUBLE",
            labels=source.labels,
            inputs=source.inputs,
            combine=fit.combine,
            base_score=fit.base_score,
            trees_per_round=fit.trees_per_round,
            distribution=fit.distribution,
            absent_value=self.reading.absent,
            arguments={name: value for name, value in arguments.items() if value is not None},
            statistics={
                "rows": source.count,
                "types": self.reading.types(source),
                "is_plain": source.is_plain,
                **fit.statistics,
            },
        )
        return Model(header, fit.nodes, fit.surrogates)

    def _publish_others(self, data: Binned, fit: Fit) -> None:
        if "FinalResponseTable" in self.destinations:
            quote = self.dialect.name
            ids = "".join(f"k{index} AS {quote(column.name)}, " for index, column in enumerate(self.reading.ids))
            response = quote(self.reading.target.response.name)
            self.contents["FinalResponseTable"] = (
                f"SELECT {ids}response AS {response}, node_id FROM ({fit.assignments})"
            )
        if "IntermediateSplitsTable" in self.destinations:
            self._publish_cuts(data)
        if fit.history is not None:
            self.publish("PruningTable", _PRUNING, fit.history)
            self.publish("HistoryTable", _HISTORY, fit.history)
        if fit.history is not None and "MetaInformationTable" in self.destinations:
            history = fit.history.assign(
                task_index=0, tree_num=0, iter=fit.history["round"], mse=fit.history["accuracy"]
            )
            history = history.assign(
                deviance=2 * history["training_loss"], average_residual=history.get("residual", np.nan)
            )
            figures = ("accuracy", "deviance") if data.source.labels else ("mse", "average_residual")
            columns = dict.fromkeys(["task_index", "tree_num", "iter"], "INTEGER") | dict.fromkeys(figures, "DOUBLE")
            self.publish("MetaInformationTable", columns, history)

    def _publish_cuts(self, data: Binned) -> None:
        call = self.call
        names = self.reading.main.many(call.given.get("AttributeNameColumns"))
        by_default = call["AttributeValueColumn"] if call["ApproxSplits"] is False else None
        types = {
            names[0].name if len(names) == 1 else "attribute": "VARCHAR",
            call["SplitsValueColumn"] or by_default or "splits_valcol": "DOUBLE",
        }
        rows = [
            (item.name, edge)
            for item, scale in zip(data.source.inputs, data.scales, strict=True)
            if isinstance(scale, Cuts)
            # An input with one value has no cut, but a SplitsTable must name every input.
            for edge in scale.edges.tolist() or [0.0]
        ]
        self.publish("IntermediateSplitsTable", types, rows)
