"""Reading observed values, to compare predictions with."""

from __future__ import annotations

from dataclasses import dataclass

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Dialect, Family
from indb_trees.errors import Error
from indb_trees.functions.common.class_weights import class_weights
from indb_trees.functions.framework.relation import Relation
from indb_trees.learn.data.source import MAX_CLASSES, MAX_MAGNITUDE
from indb_trees.model.header import Header
from indb_trees.model.inputs import Kind, read, read_label, unreadable
from indb_trees.model.labels import Classes
from indb_trees.model.model import Model
from indb_trees.score.rows import ScoringRows


class UnusableRows(Error):
    """The responses or the weights of some rows rule out judging a model on them."""


def checked_number(dialect: Dialect, sql: str, column: Column) -> str:
    """Write SQL for a column's numbers, which fails on text that is no number.

    Text that is a number will do, because Teradata's scorers return text.
    """
    value = read(dialect, sql, column, Kind.NUMBER)
    is_wrong = unreadable(dialect, sql, column, Kind.NUMBER)
    if not is_wrong:
        return value
    message = dialect.text(f"{column.name} holds '"), sql, dialect.text("', which is not a number.")
    return dialect.checked(value, is_wrong, *message)


def groupable(dialect: Dialect, column: Column) -> str:
    """Write SQL for a column of classes, to group by."""
    name = dialect.name(column.name)
    # No collation may merge texts, and other values are quicker left as they are.
    return dialect.as_text(name) if column.family is Family.TEXT else name


def label_of(dialect: Dialect, sql: str, column: Column) -> str:
    """Write SQL for a value's label, as a trainer would spell it."""
    return read_label(dialect, sql, column, Kind.of(column, categorical=True))


def distinct_labels(db: Database, rows: str, label: str, column: Column) -> list[str]:
    """Return the values of the text `label` in `rows`, in order. They come from `column`."""
    found = db.rows(f"SELECT DISTINCT {label} FROM {rows} WHERE {label} IS NOT NULL LIMIT {MAX_CLASSES + 1}")
    if len(found) > MAX_CLASSES:
        raise UnusableRows(f"{column.name} has more than {MAX_CLASSES} classes, which is the limit.")
    return sorted(text for (text,) in found)


def trained_weight(header: Header, data: Relation) -> Column | None:
    """Return the column that weighted the training rows. Rows that come without it each stand for one."""
    name = header.weight_column
    return data.find(name) if name else None


@dataclass(frozen=True)
class Observed:
    """The rows on which a stored model can be judged."""

    # A FROM item with `y`, a weight `w` above 0, and the model's used inputs `x0`, `x1`, ...
    rows: str
    # SQL for what ClassWeights multiplies a row's weight by.
    class_factor: str
    # Labels that the model lacks. Their rows are left out.
    unknown: list[str]


def observed_rows(db: Database, model: Model, values: ScoringRows, response: Column, weight: Column | None) -> Observed:
    """Store and check dense rows that carry the response, and then any weight. The model's arguments weigh classes."""
    dialect, header = db.dialect, model.header
    answer = label_of(dialect, "c0", response) if header.labels else checked_number(dialect, "c0", response)
    w = checked_number(dialect, "c1", weight) if weight else dialect.number(1)
    inputs = "".join(f", x{slot}" for slot in range(len(model.used_inputs)))
    table = db.scratch.create("observed", f"SELECT {answer} AS answer, {w} AS w{inputs} FROM ({values.sql}) AS q")
    if weight:
        _check_range(db, table, "answer IS NOT NULL", "w", 0, f"The weight {weight.name}")

    usable = f"(SELECT * FROM {table} WHERE answer IS NOT NULL AND w > 0) AS q"
    if header.labels:
        y, unknown = _class_numbers(db, usable, header, response)
    else:
        _check_range(db, usable, "TRUE", "answer", -MAX_MAGNITUDE, f"The response {response.name}")
        y, unknown = "answer", []
    rows = f"(SELECT * FROM (SELECT {y} AS y, w{inputs} FROM {usable}) AS q WHERE y IS NOT NULL) AS q"
    if not db.rows(f"SELECT 1 FROM {rows} LIMIT 1"):
        wanted = f"one of the model's classes, such as '{header.labels[0]}'," if header.labels else "a number"
        raise UnusableRows(f"There is no usable row: one needs {wanted} in {response.name}, and a weight above 0.")

    factor = "1"
    if header.class_weights:
        factors = class_weights(db, header.class_weights, header.labels, rows)
        factor = dialect.lookup(factors, "DOUBLE", "y")
    return Observed(rows, factor, unknown)


def _class_numbers(db: Database, rows: str, header: Header, response: Column) -> tuple[str, list[str]]:
    """Return SQL for the class of each `answer`, and the answers that have none."""
    dialect = db.dialect
    classes = Classes(header.labels, header.response_type == "BOOLEAN" or response.family is Family.BOOLEAN)
    answer = dialect.as_text("answer")
    found = {label: classes.find(label) for label in distinct_labels(db, rows, answer, response)}
    known = {label: number for label, number in found.items() if number is not None}
    y = dialect.lookup(known.values(), "INTEGER", dialect.level_number(answer, list(known)))
    return y, [label for label in found if label not in known]


def _check_range(db: Database, rows: str, condition: str, value: str, least: float, subject: str) -> None:
    """Refuse a `value` that is NULL, below `least` or huge, in the rows that meet `condition`."""
    is_in_range = f"{value} BETWEEN {db.dialect.number(least)} AND {db.dialect.number(MAX_MAGNITUDE)}"
    count, wrong = db.row(
        f"SELECT count(*), min({value}) FROM {rows} WHERE {condition} AND ({is_in_range}) IS NOT TRUE"
    )
    if count:
        shown = "NULL" if wrong is None else f"{wrong:g}"
        raise UnusableRows(f"{subject} must be a number from {least:g} to {MAX_MAGNITUDE:g}, but one is {shown}.")
