"""A model as one SELECT that returns a table's columns, `prediction`, and each class's probability.

It reads and scores with the very SQL of Predict. Only finding the columns and their types differs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column, Family, Spelling
from indb_trees.engines.base.targets import TABLE, DuckDBTarget, SparkTarget, Target
from indb_trees.engines.postgresql.aliases import with_aliases
from indb_trees.engines.postgresql.dialect import MAX_NAME_BYTES
from indb_trees.engines.postgresql.target import PostgreSQLTarget
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.model.table import written_out
from indb_trees.score.matching import input_value
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import PASSING, Rows

# How the text of a number, a boolean, a time or an interval can start.
_NOT_ONLY_TEXT = re.compile(r"(?i)[-+.\d]|(true|false|inf|infinity)$|interval\b")


def for_duckdb(model: Model, relation: str, may_join: bool = False) -> str:
    """If it `may_join`, it joins a large model's nodes. An output replaces the table's column of its name."""
    target, outputs = DuckDBTarget(_input_names(model)), output_columns(model)
    dialect = target.dialect
    taken = ", ".join(f"lower({dialect.text(name)})" for name in outputs)
    kept = rf"COLUMNS(lambda indb_name: lower(indb_name) NOT IN ({taken})) AS '{PASSING}\0'"
    rows = Rows(f"SELECT {', '.join([kept, *_inputs(target, model)])} FROM {relation} AS {TABLE}", 0, passes_all=True)
    own = rf"COLUMNS('(?s)^{PASSING}(.*)') AS '\1'"
    return dialect.select(
        [own, *_items(dialect, outputs)],
        predictions(dialect, model, rows, lambda: written_out(dialect, model))
        if may_join
        else predictions(dialect, model, rows),
    )


def for_postgresql(model: Model, table: tuple[str, ...]) -> str:
    """It cannot leave a column out, so a table that has an output's name makes that name ambiguous."""
    names = _input_names(model)
    # Only a UTF-8 database can compose accents, so that is left out where no level needs it.
    has_accents = not all(level.isascii() for name in names for level in model.named_levels(name))
    target = PostgreSQLTarget(names, composes_accents=has_accents)
    dialect = target.dialect
    # A long name is shortened just as Predict's is.
    outputs = {
        name if len(name.encode()) <= MAX_NAME_BYTES else dialect.own_name(name): sql
        for name, sql in output_columns(model).items()
    }
    items, converted = [], {}
    for slot, item in enumerate(model.used_inputs):
        if item.kind is Kind.NUMBER:
            may_be_boolean, column = _may_be_boolean(model, item), Column(item.name, "DOUBLE", Family.NUMBER)
            items.append(
                f"{input_value(dialect, model, item, target.as_double(slot, may_be_boolean), column)} AS x{slot}"
            )
        else:
            items.append(_input(target, model, slot))
        if item.kind is not Kind.NUMBER or may_be_boolean:
            converted[slot] = _families(model, item)
    rows = Rows(f"SELECT {', '.join(items)} FROM {target.sources(converted)} OFFSET 0", 0)
    scored = dialect.select(_items(dialect, outputs), predictions(dialect, model, rows))
    return with_aliases(
        f"SELECT {TABLE}.*, {', '.join(map(dialect.name, outputs))} "
        f"FROM {target.table(table)}, LATERAL ({scored}) AS indb_scores"
    )


def for_spark(model: Model, table: tuple[str, ...]) -> str:
    """It cannot leave a column out, so a table that has an output's name makes that name ambiguous."""
    target, outputs = SparkTarget(_input_names(model)), output_columns(model)
    dialect = target.dialect
    items = [f"struct({TABLE}.*) AS c0", *_inputs(target, model)]
    rows = Rows(f"SELECT {', '.join(items)} FROM {dialect.name(*table)} AS {TABLE}", 1)
    scored = dialect.select(["c0.*", *_items(dialect, outputs)], predictions(dialect, model, rows))
    return f"SELECT * FROM ({scored}) WHERE TRUE OR struct({', '.join(map(dialect.name, outputs))}) IS NULL"


def rows_of_any_types(model: Model, relation: str, carried: Sequence[Column], inputs: Sequence[Column]) -> Rows:
    """`dense_rows` for a view in DuckDB, whose table may be made anew with other types."""
    target = DuckDBTarget([column.name for column in inputs])
    items = [f"{target.dialect.name(column.name)} AS c{index}" for index, column in enumerate(carried)]
    items += _inputs(target, model)
    return Rows(f"SELECT {', '.join(items) or '1'} FROM (SELECT * FROM {relation}) AS {TABLE}", len(carried))


def output_columns(model: Model) -> dict[str, str]:
    """The name of each column that is added, and the column of `predictions` that it shows."""
    labels = model.header.labels if model.header.statistics.get("has_probabilities", True) else ()
    if len({label.lower() for label in labels}) < len(labels):
        raise Error("Two classes differ only in case, so their probabilities would share a column's name.")
    return {"prediction": "prediction", **{f"prob_{label}": f"p{k}" for k, label in enumerate(labels)}}


def _items(dialect: Spelling, outputs: dict[str, str]) -> list[str]:
    return [f"{sql} AS {dialect.name(name)}" for name, sql in outputs.items()]


def _input_names(model: Model) -> list[str]:
    return [item.name for item in model.used_inputs]


def _inputs(target: Target, model: Model) -> list[str]:
    return [_input(target, model, slot) for slot in range(len(model.used_inputs))]


def _input(target: Target, model: Model, slot: int) -> str:
    """The select item of one input. It has Predict's reading for each type that the column may have."""
    dialect, item = target.dialect, model.used_inputs[slot]
    families = _families(model, item)
    readings = [
        f"WHEN {target.has_type(slot, column.type)} "
        f"THEN {input_value(dialect, model, item, target.converted(slot, column.type), column)}"
        for column in target.possible_columns(slot)
        if column.family in families
    ]
    nothing = dialect.cast("NULL", "VARCHAR" if item.kind.is_categorical else "DOUBLE")
    expected = "number" if item.kind is Kind.CODE else item.kind.value
    message = dialect.text(f"The model needs {expected} values in {item.name}, but the table has no such column.")
    refusal = dialect.checked(nothing, f"{target.converted(slot, 'VARCHAR')} IS NOT NULL", message)
    return f"CASE {' '.join(readings)} ELSE {refusal} END AS x{slot}"


def _families(model: Model, item: Input) -> set[Family]:
    """The families of the columns that can hold an input."""
    if item.kind in (Kind.NUMBER, Kind.CODE):
        return {Family.NUMBER, Family.BOOLEAN, Family.TEXT}
    if item.kind is not Kind.TEXT:
        return {Family(item.kind), Family.TEXT}
    levels = model.named_levels(item.name)
    return set(Family) if not levels or any(map(_NOT_ONLY_TEXT.match, levels)) else {Family.TEXT}


def _may_be_boolean(model: Model, item: Input) -> bool:
    """An imported model does not say, but a boolean can be cut only below, between and above its two values."""
    rules = model.nodes[model.nodes["input"] == item.name]
    cuts = {*rules["low"].dropna(), *rules["high"].dropna()}
    was_boolean = model.header.statistics.get("types", {}).get(item.name) == "BOOLEAN"
    return was_boolean or (len(cuts) <= 3 and any(0 <= cut <= 1 for cut in cuts))
