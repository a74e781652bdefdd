"""Running a trainer's call, and filling its result and its OUT tables."""

from __future__ import annotations

import time

import numpy as np
import pandas as pd

from indb_trees.engines.base.catalog import TableName
from indb_trees.errors import Error
from indb_trees.functions.framework.call import GivenOutput
from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE, Location
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Job
from indb_trees.functions.framework.spec import OutputRole
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.messages import messages_of
from indb_trees.functions.train.pipeline import TrainedModel, TrainingPipeline
from indb_trees.functions.train.reading.splits_table import USUAL_CUTS_COLUMN
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.tree.bins import Cuts
from indb_trees.model import table as model_table

_MESSAGE_COLUMNS = {"message": "VARCHAR"}
_HISTORY_COLUMNS = {"round": "INTEGER", "training_loss": "DOUBLE", "validation_loss": "DOUBLE"}
_PRUNING_COLUMNS = {
    "step": "INTEGER",
    "alpha": "DOUBLE",
    "leaves": "INTEGER",
    "impurity": "DOUBLE",
    "training_error": "DOUBLE",
    "estimated_error": "DOUBLE",
    "validation_error": "DOUBLE",
    "is_chosen": "BOOLEAN",
    "training_loss": "DOUBLE",
    "validation_loss": "DOUBLE",
}


class Training(Job):
    call: TrainerCall
    pipeline: TrainingPipeline

    def check(self) -> ColumnTypes:
        call, function = self.call, self.call.function
        self.pipeline = TrainingPipeline(self.db, call, self.tables)
        if call[arg.RETURN_MODEL]:
            return model_table.COLUMNS
        if arg.OUTPUT_TABLE not in call:
            if not function.default_output:
                raise Error(f"{function.name} needs OUT TABLE OutputTable (name), or ReturnModel('true').", call.span)
            call.outputs[arg.OUTPUT_TABLE.name] = GivenOutput(TableName((function.default_output,)), call.span)
        return _MESSAGE_COLUMNS

    def may_replace(self, role: OutputRole, location: Location) -> bool:
        call = self.call
        holds_messages = role == arg.OUTPUT_MESSAGE_TABLE
        if DROP_OUTPUT_TABLE in call or not call.function.replaces_models:
            return call[DROP_OUTPUT_TABLE] or (holds_messages and call[arg.DROP_MONITOR_TABLE])
        # Unasked, a table is replaced only if it looks like what an earlier call wrote.
        columns = {column.name for column in self.db.columns(self.dialect.name(*location))}
        if not holds_messages:
            return columns == set(model_table.COLUMNS)
        if arg.DROP_MONITOR_TABLE in call:
            return call[arg.DROP_MONITOR_TABLE]
        return columns == set(_MESSAGE_COLUMNS)

    def run(self, progress: ProgressDisplay) -> None:
        call, pipeline = self.call, self.pipeline
        started = time.perf_counter()
        # One transaction, so that every scan of the inputs sees the same rows.
        with self.db.transaction(is_reading=True):
            source = pipeline.read()
            rows = pipeline.prepare(call, source, pipeline.read_validation(source))
        trained = pipeline.train(call, rows, progress)

        model_query = f"SELECT * FROM {model_table.store(self.db, trained.model)}"
        self.publish_query(arg.OUTPUT_TABLE, model_query)
        self._publish_side_tables(trained)
        messages = [*messages_of(call, trained), f"Seconds: {time.perf_counter() - started:.2f}"]
        self.publish(RESULT, _MESSAGE_COLUMNS, [(message,) for message in messages])
        self.publish_query(arg.OUTPUT_MESSAGE_TABLE, self.result)
        if call[arg.RETURN_MODEL]:
            self.publish_query(RESULT, model_query)

    def _publish_side_tables(self, trained: TrainedModel) -> None:
        if arg.FINAL_RESPONSE_TABLE in self.call:
            self._publish_leaves(trained)
        if arg.INTERMEDIATE_SPLITS_TABLE in self.call:
            self._publish_cuts(trained)
        history = trained.fit.history
        if history is not None:
            self.publish(arg.PRUNING_TABLE, _PRUNING_COLUMNS, history)
            self.publish(arg.HISTORY_TABLE, _HISTORY_COLUMNS, history)
            if arg.META_INFORMATION_TABLE in self.call:
                self._publish_meta_information(history, has_classes=bool(trained.source.labels))

    def _publish_leaves(self, trained: TrainedModel) -> None:
        reader, quote = self.pipeline.reader, self.dialect.name
        items = [f"k{index} AS {quote(column.name)}" for index, column in enumerate(reader.ids)]
        items += [f"response AS {quote(reader.target.response.name)}", "node_id"]
        query = f"SELECT {', '.join(items)} FROM ({trained.fit.assignments}) AS q"
        self.publish_query(arg.FINAL_RESPONSE_TABLE, query)

    def _publish_cuts(self, trained: TrainedModel) -> None:
        call = self.call
        names = self.pipeline.reader.table.many(call, arg.ATTRIBUTE_NAME_COLUMNS)
        name_column = names[0].name if len(names) == 1 else "attribute"
        cut_column = call[arg.SPLITS_VALUE_COLUMN]
        if not cut_column and call[arg.APPROX_SPLITS] is False:
            cut_column = call[arg.ATTRIBUTE_VALUE_COLUMN]
        rows = []
        for item, scale in zip(trained.source.inputs, trained.scales, strict=True):
            if isinstance(scale, Cuts):
                # An input with one value has no cut, but a SplitsTable must name every input.
                rows += [(item.name, edge) for edge in scale.edges.tolist() or [0.0]]
        columns = {name_column: "VARCHAR", cut_column or USUAL_CUTS_COLUMN: "DOUBLE"}
        self.publish(arg.INTERMEDIATE_SPLITS_TABLE, columns, rows)

    def _publish_meta_information(self, history: pd.DataFrame, has_classes: bool) -> None:
        rows = history.assign(
            task_index=0,
            tree_num=0,
            iter=history["round"],
            mse=history["accuracy"],
            deviance=2 * history["training_loss"],
            average_residual=history.get("residual", np.nan),
        )
        figures = ("accuracy", "deviance") if has_classes else ("mse", "average_residual")
        columns = dict.fromkeys(["task_index", "tree_num", "iter"], "INTEGER") | dict.fromkeys(figures, "DOUBLE")
        self.publish(arg.META_INFORMATION_TABLE, columns, rows)
