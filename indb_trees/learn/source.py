"""The training rows, checked and under generated names, so that no user's name can collide with ours."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from indb_trees.engines.dialect import Column, Dialect, Family
from indb_trees.engines.engine import Engine
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind, read, read_label, unreadable

MAX_CLASSES = 1000
MAX_UNREQUESTED_CLASSES = 20
MAX_MAGNITUDE = 1e100
# With fewer distinct keys per row than this, copies would be drawn together, so they are numbered.
_LEAST_DISTINCT_SHARE = 0.7
_MOST_CHECKED_CELLS = 10_000_000


@dataclass(frozen=True)
class Target:
    response: Column
    weight: Column | None
    # None leaves it to the data: a few distinct numbers are classes.
    classify: bool | None
    # For validation rows: the classes that training saw.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """`rows` is a FROM item with `key`, `y`, `w`, the ids `k0`, ... and the raw `response`.

    Input number j is its column `x{j}`, unless there are `cells`: (`rid`, `input`, `number`, `text`), joined on `rid`.
    """

    rows: str
    inputs: tuple[Input, ...]
    ids: int
    labels: tuple[str, ...]
    count: int
    dropped: int
    total_weight: float
    is_weighted: bool
    # Whole weights stand for copies of a row; others say how much one row matters.
    has_whole_weights: bool
    # Those of `rows` that training reads.
    columns: tuple[str, ...]
    cells: str | None = None
    absent: str | None = None
    is_sample: bool = False
    is_plain: bool = True
    # For some inputs, `rows` without the other inputs: planning a wide query for each input would be quadratic.
    narrow: Mapping[int, str] = field(default_factory=dict)

    def with_inputs(self) -> tuple[str, ...]:
        return *self.columns, *(f"x{j}" for j in range(len(self.inputs)))

    def items(self, **changed: str) -> str:
        return ", ".join(f"{changed[name]} AS {name}" if name in changed else name for name in self.columns)

    def is_too_wide(self, engine: Engine) -> bool:
        """No scratch table can hold such rows, so they are read from a copy of the user's columns."""
        return not self.cells and len(self.inputs) > engine.dialect.most_columns

    def where(self, engine: Engine, condition: str) -> Source:
        return replace(self, rows=f"(SELECT * FROM {self.rows} WHERE {condition})", narrow={}).recounted(engine)

    def stored(self, engine: Engine) -> Source:
        """With rows that stay the same after the transaction."""
        if self.is_too_wide(engine):
            return self
        return replace(self, rows=engine.scratch("rows", f"SELECT {self.items()} FROM {self.rows}"), narrow={})

    def joined(self, engine: Engine, other: Source) -> Source:
        """These rows and those of `other`, which has the same inputs. The ids are left behind."""
        own = replace(self, columns=tuple(name for name in self.columns if not re.fullmatch(r"k\d+|response", name)))
        theirs = own.items(key=engine.dialect.hash("key"), rid="-1 - rid")
        rows = f"(SELECT {own.items()} FROM {self.rows} UNION ALL SELECT {theirs} FROM {other.rows})"
        cells = (
            self.cells
            and f"(SELECT * FROM {self.cells} UNION ALL SELECT -1 - rid, input, number, text FROM {other.cells})"
        )
        whole = self.has_whole_weights and other.has_whole_weights
        return replace(own, rows=rows, cells=cells, narrow={}, has_whole_weights=whole).recounted(engine)

    def with_class_weights(self, engine: Engine, factors: Sequence[float]) -> Source:
        rows = f"(SELECT {self.items(w='w * ' + engine.dialect.lookup(factors, 'DOUBLE', 'y'))} FROM {self.rows})"
        return replace(self, rows=rows, narrow={}, is_weighted=True, has_whole_weights=False).recounted(engine)

    def recounted(self, engine: Engine, rows: str | None = None) -> Source:
        count, weight = engine.row(f"SELECT count(*), sum({'w' if self.is_weighted else 1}) FROM {rows or self.rows}")
        return replace(self, count=count, total_weight=float(weight or 0))

    def numbered(self, categorical: bool) -> list[int]:
        return [j for j, item in enumerate(self.inputs) if item.kind.is_categorical == categorical]


def read_dense(
    engine: Engine,
    relation: str,
    target: Target,
    inputs: Sequence[tuple[Column, Kind]],
    ids: Sequence[Column],
) -> Source:
    dialect = engine.dialect
    values = [read(dialect, dialect.name(column.name), column, kind) for column, kind in inputs]
    keys = [dialect.name(column.name) for column in ids]
    if not keys:
        in_order = engine.keeps_order(relation)
        keys = ["row_number() OVER ()"] if in_order else [*values, dialect.name(target.response.name)]
    problems = [
        (
            unreadable(dialect, dialect.name(column.name), column, kind),
            text_in_numbers(dialect, dialect.text(column.name), dialect.name(column.name), "under CategoricalInputs"),
        )
        for column, kind in inputs
    ]
    cases = " ".join(f"WHEN {condition} THEN {message}" for condition, message in problems if condition)
    quirks = list(filter(None, (_quirk(dialect, column) for column, _ in inputs)))
    items = [
        f"{dialect.hash(*keys)} AS key",
        *(f"{dialect.name(column.name)} AS k{index}" for index, column in enumerate(ids)),
        *target_items(dialect, target),
        *(f"{value} AS x{j}" for j, value in enumerate(values)),
        f"{' OR '.join(quirks) or 'FALSE'} AS has_quirk",
        f"{f'CASE {cases} END' if cases else dialect.cast('NULL', 'VARCHAR')} AS problem",
    ]
    stored = engine.in_place(relation)
    if len(inputs) > dialect.most_columns:
        # No scratch table could hold our own columns, but one can hold the user's.
        needed = dict.fromkeys(filter(None, [*ids, target.response, target.weight, *(column for column, _ in inputs)]))
        stored = engine.scratch("snapshot", f"SELECT {', '.join(dialect.name(c.name) for c in needed)} FROM {relation}")
    relation = stored or relation
    query = f"SELECT {', '.join(items)} FROM {relation}"
    rows = f"({query})" if stored else engine.scratch("snapshot", query)
    source = with_response(engine, rows, target, tuple(Input(c.name.rstrip(" "), kind) for c, kind in inputs), len(ids))
    answer = ", ".join(target_items(dialect, target))
    narrow = (
        source.rows.replace(query, f"SELECT {answer}, {value} AS x{j} FROM {relation}")
        for j, value in enumerate(values)
    )
    source = replace(
        source, columns=source.with_inputs(), narrow=dict(enumerate(narrow)), is_plain=_is_plain(engine, source)
    )
    return source if keys == ["row_number() OVER ()"] else _with_distinct_keys(engine, source)


def _quirk(dialect: Dialect, column: Column) -> str | None:
    name = dialect.name(column.name)
    if column.type == "VARCHAR":
        return f"{dialect.as_level(name)} <> {name}"
    return f"{name} = {dialect.label('NaN', column.type)}" if column.type in ("FLOAT", "DOUBLE", "NUMERIC") else None


def _is_plain(engine: Engine, source: Source) -> bool:
    """Whether the inputs are known to have no NaN and no text to tidy. A large table is not read again for this."""
    is_small = source.count * len(source.inputs) <= _MOST_CHECKED_CELLS
    return is_small and not engine.rows(f"SELECT 1 FROM {source.rows} WHERE has_quirk LIMIT 1")


def target_items(dialect: Dialect, target: Target) -> list[str]:
    weight = read(dialect, dialect.name(target.weight.name), target.weight, Kind.NUMBER) if target.weight else "1"
    return [f"{dialect.name(target.response.name)} AS response", f"{weight} AS w"]


def text_in_numbers(dialect: Dialect, name: str, value: str, remedy: str) -> str:
    advice = dialect.text(f"', which is not a number. Correct the value, or list the input {remedy}.")
    holds = dialect.text(" holds '")
    return f"concat('The numeric input ', {name}, {holds}, {dialect.cast(value, 'VARCHAR')}, {advice})"


def with_response(engine: Engine, rows: str, target: Target, inputs: tuple[Input, ...], ids: int) -> Source:
    """Check the response and the weights of `rows`, and keep the rows that have both."""
    dialect, column = engine.dialect, target.response
    label = read_label(dialect, "response", column, Kind.of(column, categorical=True))
    number = read(dialect, "response", column, Kind.NUMBER)
    present = f"{number if target.classify is False or column.family is Family.NUMBER else label} IS NOT NULL"
    usable = f"{present} AND w > 0"
    wrong = unreadable(dialect, "response", column, Kind.NUMBER) if target.classify is False else None
    every, count, total, whole, problem, bad_weight, text, largest = engine.row(
        f"SELECT count(*), count(*) FILTER (WHERE {usable}), sum(w) FILTER (WHERE {usable}), "
        f"bool_and({dialect.is_whole('w') if target.weight else 'TRUE'}), min(problem), "
        f"min(coalesce({dialect.cast('w', 'VARCHAR')}, 'NULL or no number')) FILTER (WHERE {present} "
        f"AND (w BETWEEN 0 AND {MAX_MAGNITUDE}) "
        f"IS NOT TRUE), min({dialect.cast('response', 'VARCHAR')}) FILTER (WHERE {wrong or 'FALSE'}), "
        f"max(abs({number if target.classify is not True else 0})) FILTER (WHERE {usable}) FROM {rows}"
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

    kept = f"{rows} WHERE {usable}" if count < every else rows
    labels = _labels(engine, kept, target, label)
    if target.labels and (unseen := set(labels) - set(target.labels)):
        raise Error(f"The validation rows have the class '{min(unseen)}', which no training row has.")
    labels = target.labels or labels
    if not labels and largest > MAX_MAGNITUDE:
        raise Error(f"The response {column.name} holds {largest}; regression takes values up to {MAX_MAGNITUDE}.")
    y = _class_number(dialect, column, label, labels) if labels else number
    return Source(
        rows=f"(SELECT *, {y} AS y FROM {kept})",
        inputs=inputs,
        ids=ids,
        labels=labels,
        count=count,
        dropped=every - count,
        total_weight=float(total),
        is_weighted=target.weight is not None,
        has_whole_weights=whole,
        columns=("key", "y", "w", "response", *(f"k{index}" for index in range(ids))),
    )


def _labels(engine: Engine, rows: str, target: Target, label: str) -> tuple[str, ...]:
    if target.classify is False:
        return ()
    limit = MAX_CLASSES if target.classify else MAX_UNREQUESTED_CLASSES
    distinct = f"SELECT DISTINCT {label} FROM (SELECT DISTINCT response FROM {rows})"
    count = f"SELECT {engine.dialect.about_distinct('response')} FROM {rows}"
    if target.classify is None and engine.row(count)[0] > 10 * limit:
        return ()
    labels = [text for (text,) in engine.rows(f"{distinct} LIMIT {limit + 1}")]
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


def _with_distinct_keys(engine: Engine, source: Source) -> Source:
    (distinct,) = engine.row(f"SELECT {engine.dialect.about_distinct('key')} FROM {source.rows}")
    if distinct >= _LEAST_DISTINCT_SHARE * source.count:
        return source
    content = engine.dialect.hash("key", "y", "w", *(f"x{j}" for j in range(len(source.inputs))))
    key = engine.dialect.hash(content, f"row_number() OVER (PARTITION BY {content} ORDER BY key)")
    return replace(source, rows=f"(SELECT {source.items(key=key)} FROM {source.rows})")
