"""Turning a scorer's call into one query."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from indb_trees.engines.dialect import Column, Family
from indb_trees.engines.engine import Engine
from indb_trees.errors import Error, suggestion
from indb_trees.functions.call import BoundCall
from indb_trees.functions.relation import Relation
from indb_trees.functions.running import Query
from indb_trees.functions.spec import Scorer
from indb_trees.learn.keyvalue import MAX_ATTRIBUTES, MAX_PIVOTED
from indb_trees.model.inputs import class_number
from indb_trees.model.model import Model
from indb_trees.model.rows import Rows, attribute_name, dense_rows, sparse_rows
from indb_trees.model.scoring import compiles, predictions


class Scoring(Query):
    call: BoundCall[Scorer]

    def __init__(self, engine: Engine, call: BoundCall[Scorer], tables: Mapping[str, Relation]) -> None:
        super().__init__(engine, call, tables)
        self.data, self.stored, self.shown = self.table("InputTable"), self.stored_model(), tables["Model"].shown
        self.model: Model = self.stored.first_rounds(call["IterNum"]) if "IterNum" in call else self.stored
        trained_by = self.model.header.function
        if call.function.trainer not in (None, trained_by):
            message = f"{self.shown} is a model from {trained_by}. Score it with {trained_by}Predict or Predict."
            raise Error(message, tables["Model"].span)
        own_type = "classification" if self.model.header.labels else "regression"
        if call["ModelType"] not in (None, own_type):
            raise call.error("ModelType", f"ModelType is {call['ModelType']}, but {self.shown} is a {own_type} model.")
        self.ids = self.data.many(call.given.get("IDColumn"))
        self.accumulated = [column for column in self.data.many(call.given.get("Accumulate")) if column not in self.ids]
        self.is_key_value = "AttributeNameColumns" in call or "AttributeValueColumn" in call
        self._check_input_lists()
        self.rows = self._sparse_rows() if self.is_key_value else self._dense_rows()
        self.columns = self._columns()

    def query(self, inline: bool, is_stored: bool) -> str:
        rows = self.rows(self.source("InputTable", inline))
        table = None if compiles(self.model, rows) and not self.call["Detailed"] else self.source("Model", inline)
        scored = predictions(self.dialect, self.model, table, rows, bool(self.call["Detailed"]))
        items = ", ".join(f"{sql} AS {self.dialect.name(name)}" for name, sql in self.columns)
        query = f"SELECT {items} FROM ({scored})"
        return self.while_current(query, self.stored, inline) if is_stored else query

    def _check_input_lists(self) -> None:
        for name, categorical in (("NumericInputs", False), ("CategoricalInputs", True)):
            if name in self.call:
                given = (
                    self.call[name] if self.is_key_value else [c.name for c in self.data.many(self.call.given[name])]
                )
                own = [item.name for item in self.model.header.inputs if item.kind.is_categorical == categorical]
                if {text.strip().lower() for text in given} != {text.strip().lower() for text in own}:
                    raise self.call.error(name, f"{name} must be the model's, which are: {', '.join(own) or 'none'}.")

    def _dense_rows(self) -> Callable[[str], Rows]:
        columns: dict[str, Column] = {}
        for item in self.model.header.inputs:
            if not (column := self.data.find(item.name)):
                advice = suggestion(item.name, (c.name for c in self.data.columns))
                advice = (
                    advice if advice.endswith("?") else "For key-value input, name the attribute and value columns."
                )
                raise Error(
                    f"The model needs the input {item.name}, which {self.data.shown} lacks. {advice}", self.data.span
                )
            if column.family is Family.OTHER:
                raise Error(
                    f"The input {item.name} is {column.type}, but the model needs {item.kind} values.", self.data.span
                )
            columns[item.name] = column
        used = [columns[item.name] for item in self.model.used_inputs]
        return lambda data: dense_rows(self.dialect, self.model, data, self.ids + self.accumulated, used)

    def _sparse_rows(self) -> Callable[[str], Rows]:
        call = self.call
        call.require("IDColumn", "AttributeNameColumns", "AttributeValueColumn", reason="for key-value input")
        attribute, value = (
            self.data.many(call.given["AttributeNameColumns"]),
            self.data.one(call.given["AttributeValueColumn"]),
        )
        name = attribute_name(self.dialect, attribute)
        found = {
            text for (text,) in self.engine.rows(f"SELECT DISTINCT {name} FROM {self.data.sql} LIMIT {MAX_ATTRIBUTES}")
        }
        known = {item.name for item in self.model.header.inputs}
        unmatched = {text.lower(): text for text in known - found}
        miscased = sorted(text for text in found - known - {None} if text.lower() in unmatched)
        # A model of many attributes may well lack one that differs from another only in case.
        if miscased and (len(known) <= MAX_PIVOTED or not found & known):
            message = f"The attribute {miscased[0]} is spelt {unmatched[miscased[0].lower()]} in the model."
            raise Error(message, self.data.span)
        if found and not found & known:
            message = f"{self.data.shown} shares no attribute with the model, whose attributes include {min(known)}."
            raise Error(message, self.data.span)
        return lambda data: sparse_rows(
            self.dialect, self.model, data, self.ids + self.accumulated, self.ids, attribute, value
        )

    def _columns(self) -> list[tuple[str, str]]:
        """The name and the SQL of each output column."""
        call, labels = self.call, self.model.header.labels
        if not call["OutputProb"]:
            call.refuse("Responses", reason="needs OutputProb('true')")
        elif not labels:
            raise call.error("OutputProb", f"OutputProb is for classes, but {self.shown} is a regression model.")
        elif self.model.header.statistics.get("has_probabilities") is False:
            raise call.error("OutputProb", f"{self.shown} was trained without OutputProb, so it has no probabilities.")
        as_label = call.function.has_label_columns and self.is_key_value
        prediction, lower, upper, prefix = call.function.spellings
        prefix = "prob_for_label_" if as_label else prefix
        wanted = call.given["Responses"].items if "Responses" in call else []
        probabilities = [
            (prefix + item.text.rstrip(" "), f"p{class_number(labels, item.text, item.span)}") for item in wanted
        ] or [("prob", "prob")]
        carried = [(column.name, f"c{index}") for index, column in enumerate(self.ids + self.accumulated)]
        parts = {
            "id": carried[: len(self.ids)],
            "accumulated": carried[len(self.ids) :],
            "prediction": [
                ("pred_label", "label" if labels else "prediction::VARCHAR") if as_label else (prediction, "prediction")
            ],
            "confidence": [] if call["OutputProb"] else [(lower, "lower"), (upper, "upper")],
            "tree": [("tree_num", "coalesce(tree::VARCHAR, 'final')")] if call["Detailed"] else [],
            "prob": probabilities if call["OutputProb"] else [],
        }
        columns = [column for part in call.function.layout for column in parts[part]]
        self.check_distinct(name for name, _ in columns)
        return columns
