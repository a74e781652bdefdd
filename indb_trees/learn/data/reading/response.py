"""Checking the response and the weights, and finding the classes. Dense and key-value input share this step."""

from __future__ import annotations

from decimal import Decimal
from typing import NamedTuple

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect, Family
from indb_trees.errors import Error
from indb_trees.learn.data.source import (
    MAX_CLASSES,
    MAX_MAGNITUDE,
    MAX_UNREQUESTED_CLASSES,
    ResponseColumns,
    Source,
    Weighting,
    id_columns,
)
from indb_trees.model.inputs import Input, Kind, identity, read, read_label, unreadable


class _Survey(NamedTuple):
    """What one scan finds out about the response and the weights."""

    all_rows: int
    usable_rows: int
    total_weight: float
    has_whole_weights: bool
    # The next three are None if all is well. The first is a message that the reader of the rows wrote.
    problem: str | None
    bad_weight: str | None
    non_numeric_response: str | None
    largest_response: float
    may_be_classes: bool


class _ResponseSql:
    """SQL over the columns `response` and `w`."""

    def __init__(self, dialect: Dialect, target: ResponseColumns) -> None:
        self.dialect = dialect
        self.target = target
        column = target.response
        self.label = read_label(dialect, "response", column, Kind.of(column, categorical=True))
        self.number = read(dialect, "response", column, Kind.NUMBER)
        is_numeric = target.classify is False or column.family is Family.NUMBER
        self.is_present = f"{self.number if is_numeric else self.label} IS NOT NULL"
        self.is_usable = f"{self.is_present} AND w > 0"

    def survey(self, rows: str) -> str:
        """Write the query of a `_Survey`."""
        dialect, target = self.dialect, self.target
        of_usable = f"FILTER (WHERE {self.is_usable})"
        is_whole_weight = dialect.is_whole("w") if target.weight else "TRUE"
        weight_text = f"coalesce({dialect.cast('w', 'VARCHAR')}, 'NULL or no number')"
        is_bad_weight = f"{self.is_present} AND (w BETWEEN 0 AND {MAX_MAGNITUDE}) IS NOT TRUE"
        response_text = dialect.cast("response", "VARCHAR")
        quantity = "0" if target.classify else self.number
        may_be_class = dialect.is_whole(self.number) if target.classify is None else "TRUE"
        items = {
            "all_rows": "count(*)",
            "usable_rows": f"count(*) {of_usable}",
            "total_weight": f"sum(w) {of_usable}",
            "has_whole_weights": f"bool_and({is_whole_weight})",
            "problem": "min(problem)",
            "bad_weight": f"min({weight_text}) FILTER (WHERE {is_bad_weight})",
            "non_numeric_response": f"min({response_text}) FILTER (WHERE {self._is_wrongly_text()})",
            "largest_response": f"max(abs({quantity})) {of_usable}",
            "may_be_classes": f"bool_and({may_be_class}) {of_usable}",
        }
        return f"SELECT {', '.join(items[field] for field in _Survey._fields)} FROM {rows}"

    def _is_wrongly_text(self) -> str:
        if self.target.classify is not False:
            return "FALSE"
        return unreadable(self.dialect, "response", self.target.response, Kind.NUMBER) or "FALSE"

    def class_number(self, labels: tuple[str, ...]) -> str:
        """Write the position of a row's class in `labels`."""
        column = self.target.response
        compares_exactly = column.is_integer or column.type in ("BOOLEAN", "FLOAT", "DOUBLE")
        if compares_exactly and len(labels) <= MAX_UNREQUESTED_CLASSES:
            # Far quicker than writing each row's number as text.
            cases = (f"WHEN {self.dialect.label(text, column.type)} THEN {k}" for k, text in enumerate(labels))
            return f"CASE response {' '.join(cases)} END"
        return self.dialect.level_number(self.label, labels)


def response_items(dialect: Dialect, target: ResponseColumns) -> list[str]:
    """Write the select items that give the user's response and weight the names `response` and `w`."""
    response = identity(dialect, dialect.name(target.response.name), target.response)
    weight = "1"
    if target.weight:
        weight = read(dialect, dialect.name(target.weight.name), target.weight, Kind.NUMBER)
    return [f"{response} AS response", f"{weight} AS w"]


def not_a_number_message(dialect: Dialect, name: str, value: str, where_to_list: str) -> str:
    """Write SQL for the message about text in a numeric input. `name` and `value` are SQL too."""
    holds = dialect.text(" holds '")
    advice = dialect.text(f"', which is not a number. Correct the value, or list the input {where_to_list}.")
    return f"concat('The numeric input ', {name}, {holds}, {dialect.cast(value, 'VARCHAR')}, {advice})"


def with_response(
    db: Database, rows: str, target: ResponseColumns, inputs: tuple[Input, ...], ids: int
) -> tuple[Source, str]:
    """Return the rows that have a response and a positive weight, and the condition that picks them.

    `rows` is a FROM item with `key`, the id columns, `response`, `w` and `problem`: a message to raise, or NULL.
    """
    sql = _ResponseSql(db.dialect, target)
    survey = _Survey(*db.row(sql.survey(rows)))
    _check(survey, target)

    dropped = survey.all_rows - survey.usable_rows
    condition = sql.is_usable if dropped else "TRUE"
    labels = _find_labels(db, sql, rows, condition) if survey.may_be_classes else ()
    if target.labels:
        _check_seen_in_training(labels, target.labels)
        labels = target.labels
    if not labels and survey.largest_response > MAX_MAGNITUDE:
        raise Error(
            f"The response {target.response.name} holds {survey.largest_response}; "
            f"regression takes values up to {MAX_MAGNITUDE}."
        )

    y = sql.class_number(labels) if labels else sql.number
    source = Source(
        rows=f"(SELECT *, {y} AS y FROM {rows} WHERE {condition}) AS q",
        inputs=inputs,
        ids=ids,
        labels=labels,
        count=survey.usable_rows,
        dropped=dropped,
        total_weight=float(survey.total_weight),
        is_weighted=target.weight is not None,
        weighting=Weighting.COPIES if survey.has_whole_weights else Weighting.IMPORTANCE,
        columns=("key", "y", "w", "response", *id_columns(ids)),
    )
    return source, condition


def _check(survey: _Survey, target: ResponseColumns) -> None:
    response, weight = target.response, target.weight
    if survey.problem:
        raise Error(survey.problem)
    if survey.bad_weight and weight:
        raise Error(f"Weights must be numbers from 0 to {MAX_MAGNITUDE}, but {weight.name} holds {survey.bad_weight}.")
    if survey.non_numeric_response is not None:
        raise Error(f"Regression needs a numeric response, but {response.name} holds '{survey.non_numeric_response}'.")
    if not survey.all_rows:
        raise Error("There are no usable rows to train on: the input is empty.")
    if not survey.usable_rows:
        needed = f"a response in {response.name}"
        if weight:
            needed += " and a positive weight"
        raise Error(f"There are no usable rows to train on: none of its {survey.all_rows} rows has {needed}.")


def _find_labels(db: Database, sql: _ResponseSql, rows: str, condition: str) -> tuple[str, ...]:
    """Return the classes in order, or none if the response is a quantity."""
    target = sql.target
    if target.classify is False:
        return ()
    limit = MAX_CLASSES if target.classify else MAX_UNREQUESTED_CLASSES
    if target.classify is None:
        (estimate,) = db.row(f"SELECT {db.dialect.about_distinct('response')} FROM {rows} WHERE {condition}")
        if estimate > 10 * limit:
            return ()
    responses = f"SELECT DISTINCT response FROM {rows} WHERE {condition}"
    labels = [text for (text,) in db.rows(f"SELECT DISTINCT {sql.label} FROM ({responses}) AS q LIMIT {limit + 1}")]
    if len(labels) <= limit:
        return tuple(sorted(labels, key=Decimal if target.response.family is Family.NUMBER else str))
    if target.classify:
        raise Error(
            f"The response {target.response.name} has more than {MAX_CLASSES} classes, which is the limit. "
            "For a quantity, use ModelType('regression')."
        )
    return ()


def _check_seen_in_training(labels: tuple[str, ...], training_labels: tuple[str, ...]) -> None:
    unseen = set(labels) - set(training_labels)
    if unseen:
        raise Error(f"The validation rows have the class '{min(unseen)}', which no training row has.")
