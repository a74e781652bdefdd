"""The training rows, checked and under generated names, so that no user's name can collide with ours."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column, Dialect, Family
from indb_trees.errors import Error
from indb_trees.learn.data.exact import scale_for
from indb_trees.model.inputs import Input, Kind, identity, read, read_label, unreadable

MAX_CLASSES = 1000
MAX_UNREQUESTED_CLASSES = 20
MAX_MAGNITUDE = 1e100


class Weighting(Enum):
    """What a row's weight means."""

    # So many copies of the row.
    COPIES = auto()
    # The same, in a table that has a row for each cell of its inputs and response.
    COUNTS = auto()
    # How much the one row matters.
    IMPORTANCE = auto()


@dataclass(frozen=True)
class Target:
    response: Column
    weight: Column | None
    # None leaves it to the data: a few distinct whole numbers are classes.
    classify: bool | None
    # For validation rows: the classes that training saw.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """`rows` is a FROM item with `key`, `y`, `w`, the ids `k0`, ... and the raw `response`.

    Input number j is its column `x{j}`, unless there are `cells`: (`rid`, `input`, `number`, `text`), joined on `rid`.
    `key` differs from row to row. Where rows share an id, they also have its `group_key` and its `stratum`.
    """

    rows: str
    inputs: tuple[Input, ...]
    ids: int
    labels: tuple[str, ...]
    count: int
    dropped: int
    total_weight: float
    is_weighted: bool
    weighting: Weighting
    # Those of `rows` that training reads.
    columns: tuple[str, ...]
    cells: str | None = None
    absent: str | None = None
    is_sample: bool = False
    is_plain: bool = True
    # Gives a cheaper FROM item than `rows`, with only some inputs.
    narrow: Callable[[Sequence[int]], str] | None = None

    @property
    def has_copies(self) -> bool:
        return self.weighting is not Weighting.IMPORTANCE

    @property
    def is_grouped(self) -> bool:
        return "group_key" in self.columns

    def rows_with(self, inputs: Sequence[int]) -> str:
        """A FROM item with `w`, any `group_key` and these inputs. Planning a wide one for each would be quadratic."""
        return self.narrow(inputs) if self.narrow else self.rows

    def changed(self, **values: str) -> Source:
        """The same rows, with other values in some columns."""
        return replace(self, rows=f"(SELECT {self.items(**values)} FROM {self.rows})")

    def with_inputs(self) -> tuple[str, ...]:
        return *self.columns, *(f"x{j}" for j in range(len(self.inputs)))

    def items(self, **changed: str) -> str:
        return ", ".join(f"{changed[name]} AS {name}" if name in changed else name for name in self.columns)

    def is_too_wide(self, db: Database) -> bool:
        """No scratch table can hold such rows, so they are read from a copy of the user's columns."""
        return not self.cells and len(self.inputs) > db.dialect.most_columns

    def where(self, db: Database, condition: str) -> Source:
        return replace(self, rows=f"(SELECT * FROM {self.rows} WHERE {condition})", narrow=None).recounted(db)

    def stored(self, db: Database) -> Source:
        """With rows that stay the same after the transaction."""
        if self.is_too_wide(db):
            return self
        return replace(self, rows=db.scratch.create("rows", f"SELECT {self.items()} FROM {self.rows}"), narrow=None)

    def joined(self, db: Database, other: Source) -> Source:
        """These rows and those of `other`, which has the same inputs. The ids are left behind."""
        own = replace(self, columns=tuple(name for name in self.columns if not re.fullmatch(r"k\d+|response", name)))
        key = db.dialect.hash("key")
        theirs = own.items(key=key, rid="-1 - rid", group_key=key, stratum="y" if self.labels else "0")
        rows = f"(SELECT {own.items()} FROM {self.rows} UNION ALL SELECT {theirs} FROM {other.rows})"
        cells = (
            self.cells
            and f"(SELECT * FROM {self.cells} UNION ALL SELECT -1 - rid, input, number, text FROM {other.cells})"
        )
        weighting = self.weighting if other.has_copies else Weighting.IMPORTANCE
        return replace(own, rows=rows, cells=cells, narrow=None, weighting=weighting).recounted(db)

    def with_class_weights(self, db: Database, factors: Sequence[float]) -> Source:
        weighted = self.changed(w=f"w * {db.dialect.lookup(factors, 'DOUBLE', 'y')}")
        weighting = Weighting.COUNTS if self.weighting is Weighting.COUNTS else Weighting.IMPORTANCE
        return replace(weighted, narrow=None, is_weighted=True, weighting=weighting).recounted(db)

    def with_weights_of_ordinary_size(self, db: Database) -> Source:
        """Scale small weights up to a mean of 1. Penalties and smoothing take a weight of 1 for one row."""
        if self.has_copies or self.total_weight > 1.001 * self.count:
            return self
        # A sum of integers does not depend on the order of the rows.
        unit = scale_for(self.total_weight, 62)
        whole = db.dialect.rounded(f"w * {db.dialect.number(unit)}")
        mean = float(f"{db.row(f'SELECT sum({whole}) FROM {self.rows}')[0] / unit / self.count:.10g}")
        if mean >= 1:
            return self
        scaled = self.changed(w=f"w / {db.dialect.number(mean)}")
        return replace(scaled, narrow=None, total_weight=float(self.count))

    def recounted(self, db: Database, rows: str | None = None) -> Source:
        count, weight = db.row(f"SELECT count(*), sum({'w' if self.is_weighted else 1}) FROM {rows or self.rows}")
        return replace(self, count=count, total_weight=float(weight or 0))

    def numbered(self, categorical: bool) -> list[int]:
        return [j for j, item in enumerate(self.inputs) if item.kind.is_categorical == categorical]


def target_items(dialect: Dialect, target: Target) -> list[str]:
    weight = read(dialect, dialect.name(target.weight.name), target.weight, Kind.NUMBER) if target.weight else "1"
    response = identity(dialect, dialect.name(target.response.name), target.response)
    return [f"{response} AS response", f"{weight} AS w"]


def text_in_numbers(dialect: Dialect, name: str, value: str, remedy: str) -> str:
    advice = dialect.text(f"', which is not a number. Correct the value, or list the input {remedy}.")
    holds = dialect.text(" holds '")
    return f"concat('The numeric input ', {name}, {holds}, {dialect.cast(value, 'VARCHAR')}, {advice})"


def with_response(db: Database, rows: str, target: Target, inputs: tuple[Input, ...], ids: int) -> tuple[Source, str]:
    """Check the response and the weights of `rows`. Returns the rows that have both, and the condition for that."""
    dialect, column = db.dialect, target.response
    label = read_label(dialect, "response", column, Kind.of(column, categorical=True))
    number = read(dialect, "response", column, Kind.NUMBER)
    present = f"{number if target.classify is False or column.family is Family.NUMBER else label} IS NOT NULL"
    usable = f"{present} AND w > 0"
    wrong = unreadable(dialect, "response", column, Kind.NUMBER) if target.classify is False else None
    may_be_class = dialect.is_whole(number) if target.classify is None else "TRUE"
    every, count, total, whole, problem, bad_weight, text, largest, may_classify = db.row(
        f"SELECT count(*), count(*) FILTER (WHERE {usable}), sum(w) FILTER (WHERE {usable}), "
        f"bool_and({dialect.is_whole('w') if target.weight else 'TRUE'}), min(problem), "
        f"min(coalesce({dialect.cast('w', 'VARCHAR')}, 'NULL or no number')) FILTER (WHERE {present} "
        f"AND (w BETWEEN 0 AND {MAX_MAGNITUDE}) "
        f"IS NOT TRUE), min({dialect.cast('response', 'VARCHAR')}) FILTER (WHERE {wrong or 'FALSE'}), "
        f"max(abs({number if target.classify is not True else 0})) FILTER (WHERE {usable}), "
        f"bool_and({may_be_class}) FILTER (WHERE {usable}) FROM {rows}"
    )
    if problem:
        raise Error(problem)
    if bad_weight and target.weight:
        raise Error(f"Weights must be numbers from 0 to {MAX_MAGNITUDE}, but {target.weight.name} holds {bad_weight}.")
    if text is not None:
        raise Error(f"Regression needs a numeric response, but {column.name} holds '{text}'.")
    if not count:
        cause = (
            f"none of its {every} rows has a response in {column.name}{' and a positive weight' * bool(target.weight)}"
        )
        raise Error(f"There are no usable rows to train on: {cause if every else 'the input is empty'}.")

    usable = usable if count < every else "TRUE"
    kept = f"{rows} WHERE {usable}"
    labels = _labels(db, kept, target, label) if may_classify else ()
    if target.labels and (unseen := set(labels) - set(target.labels)):
        raise Error(f"The validation rows have the class '{min(unseen)}', which no training row has.")
    labels = target.labels or labels
    if not labels and largest > MAX_MAGNITUDE:
        raise Error(f"The response {column.name} holds {largest}; regression takes values up to {MAX_MAGNITUDE}.")
    y = _class_number(dialect, column, label, labels) if labels else number
    source = Source(
        rows=f"(SELECT *, {y} AS y FROM {kept})",
        inputs=inputs,
        ids=ids,
        labels=labels,
        count=count,
        dropped=every - count,
        total_weight=float(total),
        is_weighted=target.weight is not None,
        weighting=Weighting.COPIES if whole else Weighting.IMPORTANCE,
        columns=("key", "y", "w", "response", *(f"k{index}" for index in range(ids))),
    )
    return source, usable


def _labels(db: Database, rows: str, target: Target, label: str) -> tuple[str, ...]:
    if target.classify is False:
        return ()
    limit = MAX_CLASSES if target.classify else MAX_UNREQUESTED_CLASSES
    distinct = f"SELECT DISTINCT {label} FROM (SELECT DISTINCT response FROM {rows})"
    count = f"SELECT {db.dialect.about_distinct('response')} FROM {rows}"
    if target.classify is None and db.row(count)[0] > 10 * limit:
        return ()
    labels = [text for (text,) in db.rows(f"{distinct} LIMIT {limit + 1}")]
    if len(labels) <= limit:
        return tuple(sorted(labels, key=Decimal if target.response.family is Family.NUMBER else str))
    if target.classify:
        raise Error(
            f"The response {target.response.name} has more than {MAX_CLASSES} classes, which is the limit. "
            "For a quantity, use ModelType('regression')."
        )
    return ()


def _class_number(dialect: Dialect, column: Column, label: str, labels: tuple[str, ...]) -> str:
    if (column.is_integer or column.type in ("BOOLEAN", "FLOAT", "DOUBLE")) and len(labels) <= MAX_UNREQUESTED_CLASSES:
        # Far quicker than writing each row's number as text.
        cases = (f"WHEN {dialect.label(text, column.type)} THEN {k}" for k, text in enumerate(labels))
        return f"CASE response {' '.join(cases)} END"
    return dialect.level_number(label, labels)
