"""From a trainer's ON clauses and column arguments to its training rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.spec import Trainer
from indb_trees.learn.data.columns import read_dense
from indb_trees.learn.data.keyvalue import Facts, read_key_value
from indb_trees.learn.data.source import Source, Target
from indb_trees.learn.tree.bins import Cuts
from indb_trees.model.inputs import Input, Kind, as_level, read
from indb_trees.model.labels import label_value
from indb_trees.score.rows import attribute_name
from indb_trees.syntax.nodes import Value

MAX_DENSE_INPUTS = 10_000
MAX_OWN_CUTS = 10_000
_INPUT_LISTS = ("InputColumns", "NumericInputs", "CategoricalInputs")
_KEY_VALUE_ARGUMENTS = ("AttributeNameColumns", "AttributeValueColumn")
_Reader = Callable[[Target, tuple[Input, ...]], Source]
# The values of each argument that mean regression. Its others mean classification, but for `chaid`, which suits both.
_REGRESSION = ("regression", "mse", "poisson", "absolute", "quantile", "variance", "ftest")


class Reading:
    """Making one checks every name against the inputs' columns; `read` then reads rows."""

    def __init__(
        self, db: Database, call: BoundCall[Trainer], tables: Mapping[str, Relation], like: Reading | None = None
    ) -> None:
        """`like` is the reading of the training rows, if these are validation rows."""
        self.db, self.call, self.tables, self.like = db, call, tables, like
        if "InputTable" not in tables and "AttributeTable" not in tables:
            raise Error(f"{call.function.name} needs ON ... AS InputTable, or an AttributeTable.", call.span)
        self.main = tables.get("InputTable") or tables["AttributeTable"]
        if "InputTable" in tables and "ResponseTable" in tables:
            raise Error(
                "An InputTable holds its own response, so it takes no ResponseTable.", tables["ResponseTable"].span
            )
        self.answers = tables.get("ResponseTable", self.main)
        self.ids = [] if like and not like.is_key_value else self.main.many(call.given.get("IDColumn"))
        self.inputs: dict[Column, Kind] = {}
        self.target = self._target()
        others = set(tables) - {"InputTable", "SplitsTable", "ValidationTable"}
        self.is_key_value: bool = bool(any(name in call for name in _KEY_VALUE_ARGUMENTS) or others)
        self._read = self._key_value() if self.is_key_value else self._dense()
        self._held = None
        if validation := tables.get("ValidationTable"):
            role = "InputTable" if "InputTable" in tables else "AttributeTable"
            self._held = Reading(
                db, call, {**{k: v for k, v in tables.items() if k != "ValidationTable"}, role: validation}, self
            )

    def read(self) -> Source:
        with pointing_at(self.main.span):
            return self._read(self.target, ())

    def validation(self, like: Source) -> Source | None:
        """The rows of the ValidationTable, with the inputs and classes of `like`."""
        if not self._held:
            return None
        with pointing_at(self._held.main.span):
            return self._held._read(
                replace(self._held.target, classify=bool(like.labels), labels=like.labels), like.inputs
            )

    @property
    def listed_categories(self) -> list[int]:
        """The numbers of the dense inputs that CategoricalInputs names."""
        listed = [] if self.is_key_value else self.main.many(self.call.given.get("CategoricalInputs"))
        return [j for j, column in enumerate(self.inputs) if column in listed]

    def types(self, source: Source) -> dict[str, str]:
        """Each input's type. Of key-value input only times have one, for scoring to check their clock against."""
        if self.is_key_value:
            value = self.main.one(self.call.given["AttributeValueColumn"])
            columns = {item.name: value for item in source.inputs if value.family is Family.TIME}
        else:
            columns = {column.name.rstrip(" "): column for column in self.inputs}
        return {name: column.type.partition("(")[0] for name, column in columns.items()}

    @property
    def absent(self) -> str | None:
        """AbsentValue, spelt as a level of the value column is."""
        if (text := self.call["AbsentValue"]) is None or text.strip().lower() in ("null", "nan"):
            return None
        given = self.call.given.get("AttributeValueColumn")
        if given and self.main.one(given).family is Family.BOOLEAN:
            if (truth := label_value(text, has_booleans=True)) not in (0, 1):
                raise self.call.error("AbsentValue", f"AbsentValue is '{text}', but the values are booleans.")
            return "true" if truth else "false"
        return as_level(text)

    def _target(self) -> Target:
        call = self.call
        response = self.answers.one(call.given["ResponseColumn"])
        if response.family is Family.OTHER:
            raise call.error(
                "ResponseColumn", f"The response {response.name} is {response.type}, which cannot be predicted."
            )
        weight = self.answers.one(call.given["WeightColumn"]) if "WeightColumn" in call else None
        if "Weighted" in call and call["Weighted"] != bool(weight):
            raise call.error("Weighted", "Weighted must be true with a WeightColumn, and false without one.")
        votes = {
            name: call[name] not in _REGRESSION
            for name in ("ModelType", "LossFunction", "SplitMeasure", "ResponseProbDistType")
            if name in call and call[name] != "chaid"
        }
        if len(set(votes.values())) > 1:
            first, second = (
                f"{name}('{call[name]}')"
                for name in (max(votes, key=votes.__getitem__), min(votes, key=votes.__getitem__))
            )
            raise call.error(list(votes)[-1], f"{first} is for classification, but {second} is for regression.")
        if votes:
            return Target(response, weight, any(votes.values()))
        if response.family is not Family.NUMBER:
            return Target(response, weight, True)
        return Target(response, weight, False if call.function.regresses_numbers else None)

    def _row_key(self) -> list[Column]:
        items = self.call.given["SequenceInputBy"].items if "SequenceInputBy" in self.call else []
        keys, is_main = [], True
        for item in items:
            role, colon, name = item.text.partition(":")
            is_main = role.strip().lower() in ("input", "inputtable") if colon else is_main
            if is_main:
                keys.append(self.main.column(Value(name if colon else role, item.span)))
        return self.ids or keys

    def _dense(self) -> _Reader:
        if self.like:
            self.inputs = {
                self.main.column(Value(c.name, self.main.span)): kind for c, kind in self.like.inputs.items()
            }
            return lambda target, _: read_dense(self.db, self.main.sql, target, list(self.inputs.items()), [])
        call, main, ids = self.call, self.main, self._row_key()
        reserved = {self.target.response, self.target.weight, *ids}
        inputs: dict[Column, Kind] = {}
        # InputColumns comes last: the other two lists override what a type says.
        for name in reversed(_INPUT_LISTS):
            given = call.given.get(name)
            for column in main.many(given):
                is_named = given is not None and any(
                    main.find(item.text.strip().strip('"')) == column for item in given.items
                )
                if column in reserved and not is_named:
                    continue
                if column == self.target.response:
                    raise call.error(name, f"{column.name} is the response, so it cannot be an input.")
                if column in inputs and name != "InputColumns":
                    raise call.error(name, f"{column.name} is in both NumericInputs and CategoricalInputs.")
                inputs.setdefault(column, self._kind(column, name))
        if not any(name in call for name in _INPUT_LISTS):
            inputs = {column: self._kind(column, "InputColumns") for column in main.columns if column not in reserved}
        if not 0 < len(inputs) <= MAX_DENSE_INPUTS:
            raise Error(f"{main.shown} has {len(inputs)} input columns; it needs 1 to {MAX_DENSE_INPUTS:,}.", main.span)
        # In name order, so that ties do not depend on the order of columns or arguments.
        self.inputs = dict(sorted(inputs.items(), key=lambda pair: pair[0].name.rstrip(" ")))
        return lambda target, _: read_dense(self.db, main.sql, target, list(self.inputs.items()), ids)

    def _kind(self, column: Column, listed_in: str) -> Kind:
        if column.family is Family.OTHER:
            advice = "Cast it, or leave it out with InputColumns"
            raise self.call.error(
                listed_in, f"The input {column.name} is {column.type}, which no tree can split. {advice}."
            )
        by_type = listed_in == "InputColumns" and column.family in (Family.TEXT, Family.BOOLEAN)
        return Kind.of(column, by_type or listed_in == "CategoricalInputs")

    def _key_value(self) -> _Reader:
        call, main = self.call, self.main
        call.require("IDColumn", *_KEY_VALUE_ARGUMENTS, reason="for key-value input")
        call.refuse(*_INPUT_LISTS, reason="is for dense input. Name categories in a CategoricalAttributeTable")
        attribute, value = main.many(call.given["AttributeNameColumns"]), main.one(call.given["AttributeValueColumn"])
        for column in self.ids:
            self.answers.column(Value(column.name, call.given["IDColumn"].span))
        responses = self.answers.sql if self.answers is not main else None
        return lambda target, inputs: read_key_value(
            self.db,
            Facts(main.sql, self.ids, attribute, value, self._categorical(), self.absent, responses),
            target,
            inputs,
        )

    def _categorical(self) -> set[str]:
        names = set()
        if table := self.tables.get("CategoricalAttributeTable"):
            names |= {name for (name,) in self.db.rows(f"SELECT DISTINCT {self._attribute(table)} FROM {table.sql}")}
        if (table := self.tables.get("AttributeTable")) and table is not self.main:
            kind = self.db.dialect.name(table.column(Value("attributetype", table.span)).name)
            for name, code in self.db.rows(
                f"SELECT DISTINCT {self._attribute(table)}, {self.db.dialect.cast(kind, 'VARCHAR')} FROM {table.sql}"
            ):
                if code not in ("0", "1"):
                    raise Error(
                        f"The attributetype of {name} is {code}; use 1 for numeric or 0 for categorical.", table.span
                    )
                names |= {name} if code == "0" else set()
        return names - {None}

    def _attribute(self, table: Relation) -> str:
        """An attribute's name in a table that describes attributes."""
        own = [table.find(column.name) for column in self.main.many(self.call.given.get("AttributeNameColumns"))]
        columns = list(filter(None, own)) if own and all(own) else [table.column(Value("attribute", table.span))]
        return attribute_name(self.db.dialect, columns)

    def own_cuts(self, source: Source) -> dict[int, Cuts] | None:
        if not (table := self.tables.get("SplitsTable")):
            return None
        call, dialect = self.call, self.db.dialect
        if "SplitsValueColumn" in call:
            column = table.one(call.given["SplitsValueColumn"])
        else:
            found = table.find("splits_valcol") or table.find(call["AttributeValueColumn"] or "")
            column = found or table.column(Value("splits_valcol", table.span))
        value = read(dialect, dialect.name(column.name), column, Kind.of(column, categorical=False))
        pairs = f"SELECT DISTINCT {self._attribute(table)} AS attribute, {value} AS edge FROM {table.sql}"
        listed: dict[str, list[float]] = dict(
            self.db.rows(f"SELECT attribute, {dialect.collected('edge')} FROM ({pairs}) GROUP BY 1")
        )
        cuts = {}
        for j in source.numbered(categorical=False):
            name = source.inputs[j].name
            edges = listed.get(name, [])
            if None in edges or not 0 < len(edges) <= MAX_OWN_CUTS:
                raise Error(
                    f"The SplitsTable must give {name} 1 to {MAX_OWN_CUTS:,} cuts, all of them numbers.", table.span
                )
            cuts[j] = Cuts(np.sort(edges))
        return cuts
