"""Matching a call's rows to its model's inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error, suggestion
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import Runner
from indb_trees.learn.data.keyvalue import MAX_ATTRIBUTES, MAX_PIVOTED
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import Rows, attribute_name, dense_rows, sparse_rows

_Reader = Callable[[str, Sequence[Column]], Rows]
_TEXTS = ("VARCHAR", "ENUM")


class Applying:
    """Making one checks that they fit. `trainer` is the family that the model must be from."""

    def __init__(self, runner: Runner, trainer: str | None = None) -> None:
        call = self.call = runner.call
        self.db, self.dialect, data = runner.db, runner.dialect, runner.table("InputTable")
        self.stored, table = runner.stored_model(), runner.table("Model")
        self.data = self._with_text_kept(data)
        self.model: Model = self.stored.first_rounds(call["IterNum"]) if "IterNum" in call else self.stored
        if trainer not in (None, trained_by := self.model.header.function):
            message = f"{table.shown} is a model from {trained_by}. Score it with {trained_by}Predict or Predict."
            raise Error(message, table.span)
        own_type = "classification" if self.model.header.labels else "regression"
        if call["ModelType"] not in (None, own_type):
            raise call.error("ModelType", f"ModelType is {call['ModelType']}, but {table.shown} is a {own_type} model.")
        self.ids = self.data.many(call.given.get("IDColumn"))
        self.accumulated = [column for column in self.data.many(call.given.get("Accumulate")) if column not in self.ids]
        self.is_key_value = "AttributeNameColumns" in call or "AttributeValueColumn" in call
        for name, categorical in (("NumericInputs", False), ("CategoricalInputs", True)):
            own = [item.name for item in self.model.header.inputs if item.kind.is_categorical == categorical]
            if name in call and set(self.inputs_in(name)) != set(own):
                raise call.error(name, f"{name} must be the model's, which are: {', '.join(own) or 'none'}.")
        self.use([])

    def _with_text_kept(self, data: Relation) -> Relation:
        """Read a file's columns as text where the model needs text. Its few levels may look like numbers."""
        header = self.stored.header
        types = header.input_types
        texts = (item for item in header.inputs if item.kind is Kind.TEXT and types.get(item.name, "VARCHAR") in _TEXTS)
        guessed = [own.name for item in texts if (own := data.find(item.name)) and own.family is not Family.TEXT]
        if data.file is None or not guessed:
            return data
        sql = self.db.file(data.file, as_text=guessed)
        return replace(data, sql=sql, inline=sql, columns=self.db.columns(sql))

    def use(self, names: Sequence[str]) -> None:
        """Read these inputs too, although no rule may test them."""
        self.model = replace(self.model, also_used=tuple(names)) if names else self.model
        self._read = self._sparse_rows() if self.is_key_value else self._dense_rows()

    @property
    def carried(self) -> list[Column]:
        return self.ids + self.accumulated

    def rows(self, relation: str | None = None, carried: Sequence[Column] | None = None) -> Rows:
        return self._read(relation or self.data.sql, self.carried if carried is None else carried)

    def stored_rows(self, relation: str) -> Rows:
        """`rows` for a view."""
        if self.is_key_value:
            return self.rows(relation)
        inputs = [column for item in self.model.used_inputs if (column := self.data.find(item.name))]
        return ScoringPlan.of(self.dialect).view_rows(self.model, relation, self.carried, inputs)

    def inputs_in(self, argument: str) -> list[str]:
        """The names that an argument lists, spelt as the model spells those that it has."""
        names = (
            self.call[argument] if self.is_key_value else [c.name for c in self.data.many(self.call.given[argument])]
        )
        own = {fold(item.name): item.name for fold in (str.lower, str) for item in self.model.header.inputs}
        return [own.get(name.strip(), own.get(name.strip().lower(), name)) for name in names]

    def _dense_rows(self) -> _Reader:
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
        return lambda data, carried: dense_rows(self.dialect, self.model, data, carried, used)

    def _sparse_rows(self) -> _Reader:
        call = self.call
        call.require("IDColumn", "AttributeNameColumns", "AttributeValueColumn", reason="for key-value input")
        attribute, value = (
            self.data.many(call.given["AttributeNameColumns"]),
            self.data.one(call.given["AttributeValueColumn"]),
        )
        name = attribute_name(self.dialect, attribute)
        found = {
            text for (text,) in self.db.rows(f"SELECT DISTINCT {name} FROM {self.data.sql} LIMIT {MAX_ATTRIBUTES}")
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
        return lambda data, carried: sparse_rows(self.dialect, self.model, data, carried, self.ids, attribute, value)
