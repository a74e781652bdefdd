"""Loading a call's model, and matching the call's rows to the model's inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error, pointing_at, suggestion
from indb_trees.functions.common.arguments import (
    ACCUMULATE,
    ATTRIBUTE_NAME_COLUMNS,
    ATTRIBUTE_VALUE_COLUMN,
    CATEGORICAL_INPUTS,
    FIRST_ROUNDS,
    ID_COLUMN,
    MODEL,
    MODEL_TYPE,
    NUMERIC_INPUTS,
    ROW_ARGUMENTS,
    ROWS_TO_SCORE,
)
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import Runner
from indb_trees.functions.framework.spec import Argument
from indb_trees.learn.data.reading.key_value import MAX_ATTRIBUTES, MAX_PIVOTED
from indb_trees.model import table as model_table
from indb_trees.model.header import Header
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.score.plan import ScoringPlan
from indb_trees.score.rows import ScoringRows, attribute_name, dense_rows, densified, sparse_rows

_TEXT_TYPES = ("VARCHAR", "ENUM")


def load_model(runner: Runner) -> Model:
    """Read the model that a call has as its input Model."""
    table = runner.tables[MODEL]
    with pointing_at(table.span):
        return model_table.load(runner.db, table.sql, table.shown)


def apply_model(runner: Runner, family: str | None = None) -> AppliedModel:
    """Return a call's model with its rows, once they are known to fit. The model must be of `family`, if given."""
    if ATTRIBUTE_NAME_COLUMNS in runner.call or ATTRIBUTE_VALUE_COLUMN in runner.call:
        return AppliedToKeyValue(runner, family)
    return AppliedToDense(runner, family)


class AppliedModel(ABC):
    """A model and the table `data` that it is to score. There is a subclass for each layout of that table."""

    is_key_value: bool

    def __init__(self, runner: Runner, family: str | None) -> None:
        self.db = runner.db
        self.dialect = runner.dialect
        self.call = runner.call
        data = runner.tables[ROWS_TO_SCORE]
        self.stored = load_model(runner)
        self.data = _with_text_kept(self.db, data, self.stored.header)
        rounds = self.call.get(FIRST_ROUNDS)
        self.model = self.stored.first_rounds(rounds) if rounds else self.stored
        self._check_kind_of_model(runner.tables[MODEL], family)
        self.ids = self.data.many(self.call, ID_COLUMN)
        self.accumulated = [column for column in self.data.many(self.call, ACCUMULATE) if column not in self.ids]
        self._check_listed_inputs(NUMERIC_INPUTS, categorical=False)
        self._check_listed_inputs(CATEGORICAL_INPUTS, categorical=True)

    @property
    def carried(self) -> list[Column]:
        """The columns that pass to the output."""
        return self.ids + self.accumulated

    @property
    @abstractmethod
    def explained_inputs(self) -> list[str]:
        """The names of the inputs that get a column each in an explanation."""

    @abstractmethod
    def rows(self, relation: str, carried: Sequence[Column]) -> ScoringRows:
        """Write the query of the rows to score. `relation` is a FROM item of `data`."""

    def view_rows(self, relation: str) -> ScoringRows:
        """Like `rows`, for SQL that is stored in a view."""
        return self.rows(relation, self.carried)

    def rows_as_columns(self, carried: Sequence[Column]) -> ScoringRows:
        """Like `rows`, with a column for each used input whatever the layout."""
        return densified(self.dialect, self.model, self.rows(self.data.sql, carried))

    def also_read(self, names: Sequence[str]) -> None:
        """Count these inputs as used, although no rule may test them."""
        self.model = replace(self.model, extra_inputs=tuple(names))

    def inputs_in(self, key: Argument[list[str] | None]) -> list[str]:
        """Return the names that an argument lists, spelt as the model spells those that it has."""
        known = [item.name for item in self.model.header.inputs]
        spellings = {name.lower(): name for name in known} | {name: name for name in known}
        return [spellings.get(name.strip(), spellings.get(name.strip().lower(), name)) for name in self._names_in(key)]

    @abstractmethod
    def _names_in(self, key: Argument[list[str] | None]) -> list[str]: ...

    def _check_kind_of_model(self, table: Relation, family: str | None) -> None:
        trained_by = self.model.header.function
        if family not in (None, trained_by):
            message = f"{table.shown} is a model from {trained_by}. Score it with {trained_by}Predict or Predict."
            raise Error(message, table.span)
        wanted = self.call.get(MODEL_TYPE)
        actual = "classification" if self.model.header.labels else "regression"
        if wanted not in (None, actual):
            raise self.call.error(MODEL_TYPE, f"ModelType is {wanted}, but {table.shown} is a {actual} model.")

    def _check_listed_inputs(self, key: Argument[list[str] | None], categorical: bool) -> None:
        names = [item.name for item in self.model.header.inputs if item.kind.is_categorical == categorical]
        if key in self.call and set(self.inputs_in(key)) != set(names):
            raise self.call.error(key, f"{key.name} must be the model's, which are: {', '.join(names) or 'none'}.")


class AppliedToDense(AppliedModel):
    """A model with a table that has a column for each input."""

    is_key_value = False

    def __init__(self, runner: Runner, family: str | None) -> None:
        super().__init__(runner, family)
        self._columns = {item.name: self._column(item.name, item.kind) for item in self.model.header.inputs}

    @property
    def explained_inputs(self) -> list[str]:
        return [item.name for item in self.model.header.inputs]

    def rows(self, relation: str, carried: Sequence[Column]) -> ScoringRows:
        return dense_rows(self.dialect, self.model, relation, carried, self._used_columns())

    def view_rows(self, relation: str) -> ScoringRows:
        return ScoringPlan.of(self.dialect).view_rows(self.model, relation, self.carried, self._used_columns())

    def _names_in(self, key: Argument[list[str] | None]) -> list[str]:
        return [column.name for column in self.data.many(self.call, key)]

    def _used_columns(self) -> list[Column]:
        return [self._columns[item.name] for item in self.model.used_inputs]

    def _column(self, name: str, kind: Kind) -> Column:
        data = self.data
        column = data.find(name)
        if not column:
            advice = suggestion(name, (other.name for other in data.columns))
            if not advice.endswith("?"):
                advice = "For key-value input, name the attribute and value columns."
            raise Error(f"The model needs the input {name}, which {data.shown} lacks. {advice}", data.span)
        if column.family is Family.OTHER:
            raise Error(f"The input {name} is {column.type}, but the model needs {kind} values.", data.span)
        return column


class AppliedToKeyValue(AppliedModel):
    """A model with a table that has a row for each id and attribute."""

    is_key_value = True

    def __init__(self, runner: Runner, family: str | None) -> None:
        super().__init__(runner, family)
        self.call.require(*ROW_ARGUMENTS, reason="for key-value input")
        self._attribute = self.data.many(self.call, ATTRIBUTE_NAME_COLUMNS)
        self._value = self.data.one(self.call, ATTRIBUTE_VALUE_COLUMN)
        self._check_attributes()

    @property
    def explained_inputs(self) -> list[str]:
        # There may be very many attributes.
        return [item.name for item in self.model.used_inputs]

    def rows(self, relation: str, carried: Sequence[Column]) -> ScoringRows:
        return sparse_rows(self.dialect, self.model, relation, carried, self.ids, self._attribute, self._value)

    def _names_in(self, key: Argument[list[str] | None]) -> list[str]:
        return self.call[key] or []

    def _check_attributes(self) -> None:
        """Refuse rows whose attributes differ from the model's in case, or altogether."""
        data = self.data
        name = attribute_name(self.dialect, self._attribute)
        found = {text for (text,) in self.db.rows(f"SELECT DISTINCT {name} FROM {data.sql} LIMIT {MAX_ATTRIBUTES}")}
        known = {item.name for item in self.model.header.inputs}
        unmatched = {text.lower(): text for text in known - found}
        miscased = sorted(text for text in found - known - {None} if text.lower() in unmatched)
        # A model of many attributes may well lack one that differs from another only in case.
        if miscased and (len(known) <= MAX_PIVOTED or not found & known):
            message = f"The attribute {miscased[0]} is spelt {unmatched[miscased[0].lower()]} in the model."
            raise Error(message, data.span)
        if found and not found & known:
            message = f"{data.shown} shares no attribute with the model, whose attributes include {min(known)}."
            raise Error(message, data.span)


def _with_text_kept(db: Database, data: Relation, header: Header) -> Relation:
    """Read a file's columns as text where the model needs text. Its few levels may look like numbers."""
    if data.file is None:
        return data
    misread = []
    for item in header.inputs:
        if item.kind is Kind.TEXT and header.input_types.get(item.name, "VARCHAR") in _TEXT_TYPES:
            column = data.find(item.name)
            if column and column.family is not Family.TEXT:
                misread.append(column.name)
    if not misread:
        return data
    sql = db.file(data.file, as_text=misread)
    return replace(data, sql=sql, inline=sql, columns=db.columns(sql))
