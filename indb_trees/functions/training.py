"""Running a trainer's call."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import fields, replace

import pandas as pd

from indb_trees.engines.engine import Engine
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.binding import BoundCall
from indb_trees.functions.outputs import destinations
from indb_trees.functions.reading import Reading
from indb_trees.functions.relation import Relation
from indb_trees.functions.spec import Trainer
from indb_trees.learn.binned import Binned
from indb_trees.learn.cuts import Cuts, Levels
from indb_trees.learn.decision_tree import decision_tree
from indb_trees.learn.prepare import prepare
from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.source import Source
from indb_trees.model import table as model_table
from indb_trees.model.model import Header, Model

_MOST_NAMES_LISTED = 200


class Training:
    """Making one checks the call; `train` fills scratch tables; `write` then creates the OUT tables."""

    def __init__(self, engine: Engine, call: BoundCall[Trainer], tables: Mapping[str, Relation]) -> None:
        self.engine, self.call = engine, call
        self.reading = Reading(engine, call, tables)
        self.settings = _settings(call)
        self._check_arguments("SplitsTable" in tables)
        self.destinations = destinations(engine, call, list(tables.values()))
        self._contents: dict[str, str] = {}

    @property
    def result(self) -> str:
        """A query for what the call returns. Before training it has the right columns and no rows."""
        role, columns = (
            ("OutputTable", model_table.COLUMNS)
            if self.call["ReturnModel"]
            else ("OutputMessageTable", {"message": "VARCHAR"})
        )
        return self._contents.get(role, f"SELECT {self.engine.dialect.typed(columns, 'NULL')} WHERE FALSE")

    def train(self, progress: Progress) -> None:
        engine, call, started = self.engine, self.call, time.perf_counter()
        with pointing_at(call.span), engine.tuned():
            # One transaction, so that every scan of the inputs sees the same rows.
            with engine.transaction():
                source = self.reading.read()
                self._check_source(source)
                with_ids = "FinalResponseTable" in self.destinations
                data = prepare(engine, source, self.settings, self.reading.own_cuts(source), with_ids)
            self._check_levels(data)
            fit = call.function.fit(data, self.settings, progress)
            model = Model(self._header(source, fit), fit.nodes)
            self._contents["OutputTable"] = f"SELECT * FROM {model_table.store(engine, model)}"
        messages = self._messages(source, data, fit, model, time.perf_counter() - started)
        values = ", ".join(f"({engine.dialect.text(message)})" for message in messages)
        self._contents["OutputMessageTable"] = f"SELECT * FROM (VALUES {values}) AS messages (message)"
        if with_ids:
            quote = engine.dialect.name
            ids = "".join(f"k{index} AS {quote(column.name)}, " for index, column in enumerate(self.reading.ids))
            response = quote(self.reading.target.response.name)
            self._contents["FinalResponseTable"] = (
                f"SELECT {ids}response AS {response}, node_id FROM ({fit.assignments})"
            )
        if "IntermediateSplitsTable" in self.destinations:
            self._contents["IntermediateSplitsTable"] = self._cuts(data)

    def write(self) -> None:
        for role, destination in self.destinations.items():
            destination.write(self.engine, self._contents[role])

    def _check_arguments(self, has_own_cuts: bool) -> None:
        call = self.call
        if has_own_cuts:
            call.refuse("NumSplits", "NumBins", reason="cannot be used with a SplitsTable, which gives the cuts")
            if "IntermediateSplitsTable" in call.outputs:
                raise Error(
                    "A SplitsTable excludes IntermediateSplitsTable.", call.outputs["IntermediateSplitsTable"][1]
                )
        elif "IntermediateSplitsTable" not in call.outputs:
            call.refuse("SplitsValueColumn", reason="needs a SplitsTable or an IntermediateSplitsTable")
        if "NumSplits" in call:
            call.refuse("NumBins", reason="cannot be used with NumSplits")
            if call["NumSplits"] < 2 and call["ApproxSplits"] is not False:
                raise call.error("NumSplits", "NumSplits must be at least 2, unless ApproxSplits is false.")
        if "FinalResponseTable" in call.outputs:
            call.require("IDColumn", reason="for a FinalResponseTable")

    def _check_source(self, source: Source) -> None:
        call = self.call
        if (call["Mtry"] or 0) > len(source.inputs):
            raise call.error("Mtry", f"Mtry is {call['Mtry']}, but there are only {len(source.inputs)} inputs.")
        if "BaseScore" in call and source.labels and not 0 < call["BaseScore"] < 1:
            raise call.error(
                "BaseScore", f"To classify, BaseScore must lie between 0 and 1, not at {call['BaseScore']}."
            )
        if call["LossFunction"] == "binomial" and len(source.labels) > 2:
            raise call.error(
                "LossFunction",
                f"'binomial' needs two classes, but the response has {len(source.labels)}. Use 'softmax'.",
            )

    def _check_levels(self, data: Binned) -> None:
        limit = self.call["MaxNumCategoricalValues"]
        for item, scale in zip(data.source.inputs, data.scales, strict=True):
            if limit and isinstance(scale, Levels) and len(scale.names) > limit:
                count = f"{'over ' * scale.has_rest}{len(scale.names)}"
                message = f"The input {item.name} has {count} levels, but MaxNumCategoricalValues is {limit}."
                raise self.call.error("MaxNumCategoricalValues", message)

    def _header(self, source: Source, fit: Fit) -> Header:
        response = self.reading.target.response
        # A label that lost trailing blanks is no longer a member of its ENUM.
        fits = not response.type.startswith("ENUM") or all(
            self.engine.dialect.text(x) in response.type for x in source.labels
        )
        arguments = {argument.name: self.call[argument.name] for argument in self.call.function.arguments}
        return Header(
            function=self.call.function.name,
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
            statistics={"rows": source.count, **fit.statistics},
        )

    def _messages(self, source: Source, data: Binned, fit: Fit, model: Model, seconds: float) -> list[str]:
        call = self.call
        stored = f" in {self.destinations['OutputTable'].location[-1]}" if "OutputTable" in self.destinations else ""
        messages = [f"{call.function.name} model created{stored}"]
        messages.append(
            f"Model type: classification, {len(source.labels)} classes" if source.labels else "Model type: regression"
        )
        messages += [f"Rows received: {source.count + source.dropped}"] * bool(call["DisplayNumProcessedRows"])
        messages.append(f"Rows used: {source.count}")
        if source.dropped:
            messages.append(
                f"Rows dropped for having no response{' or zero weight' * source.is_weighted}: {source.dropped}"
            )
        for title, categorical in (("Numeric", False), ("Categorical", True)):
            if names := [source.inputs[j].name for j in source.numbered(categorical)]:
                more = len(names) - _MOST_NAMES_LISTED
                messages.append(
                    f"{title} inputs: {', '.join(names[:_MOST_NAMES_LISTED])}" + f" and {more} more" * (more > 0)
                )
        messages += [
            f"Warning: the input {item.name} looks like a row id. If it is one, name it in IDColumn."
            for item, scale in zip(source.inputs, data.scales, strict=True)
            if scale.is_id_like
        ]
        sampling = [f"a weighted sample of {data.source.count} rows"] * data.source.is_sample
        sampling += [f"each tree's splits found on about {fit.sample_size} rows"] * bool(fit.sample_size)
        messages.append(f"Row sampling: auto ({'; '.join(sampling)})" if sampling else "Row sampling: none")
        return [
            *messages,
            f"Trees: {model.tree_count}",
            f"Nodes: {len(model.nodes)}",
            *fit.notes,
            f"Seconds: {seconds:.2f}",
        ]

    def _cuts(self, data: Binned) -> str:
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
        return f"SELECT * FROM {self.engine.scratch_frame('cuts', pd.DataFrame(rows, columns=list(types)), types)}"


def _settings(call: BoundCall[Trainer]) -> Settings:
    """Each setting is the argument of the same name."""
    values = {re.sub(r"(?<!^)(?=[A-Z])", "_", item.name).lower(): call[item.name] for item in call.function.arguments}
    settings = Settings(**{f.name: values[f.name] for f in fields(Settings) if values.get(f.name) is not None})
    return replace(settings, row_sampling="none") if call.function.fit is decision_tree else settings
