"""A model as one SELECT for PostgreSQL."""

from __future__ import annotations

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.postgresql.dialect import MAX_NAME_BYTES
from indb_trees.engines.postgresql.target import PostgreSQLTarget
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.score.matching import input_value
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import ScoringRows, value_items
from indb_trees.score.standalone import output_columns, output_items, possible_families, value_of_any_type


def for_postgresql(model: Model, table: tuple[str, ...]) -> str:
    """Write a SELECT that scores a table.

    It cannot leave a column out, so a table that has an output's name makes that name ambiguous.
    """
    # Only a UTF-8 database can compose accents, so that is left out where no level needs it.
    has_accents = not all(level.isascii() for name in model.slots for level in model.named_levels(name))
    target = PostgreSQLTarget(list(model.slots), composes_accents=has_accents)
    dialect = target.dialect
    # A long name is shortened just as Predict's is.
    outputs = {
        name if len(name.encode()) <= MAX_NAME_BYTES else dialect.own_name(name): sql
        for name, sql in output_columns(model).items()
    }
    scored = dialect.select(output_items(dialect, outputs), predictions(dialect, model, _current_row(target, model)))
    names = ", ".join(map(dialect.name, outputs))
    return f"SELECT {TABLE}.*, {names} FROM {target.table(table)}, LATERAL ({scored}) AS indb_scores"


def _current_row(target: PostgreSQLTarget, model: Model) -> ScoringRows:
    """Return the inputs of the current row of `TABLE`."""
    values = []
    converted = {}
    for slot, item in enumerate(model.used_inputs):
        if item.kind is Kind.NUMBER:
            is_converted = _may_be_boolean(model, item)
            number = target.as_double(slot, may_be_boolean=is_converted)
            values.append(input_value(target.dialect, model, item, number, Column(item.name, "DOUBLE", Family.NUMBER)))
        else:
            is_converted = True
            values.append(value_of_any_type(target, model, slot))
        if is_converted:
            converted[slot] = possible_families(model, item)
    return ScoringRows(f"SELECT {', '.join(value_items(values))} FROM {target.sources(converted)} OFFSET 0", 0)


def _may_be_boolean(model: Model, item: Input) -> bool:
    """Return whether a numeric input may come from a BOOLEAN column."""
    if model.header.input_type(item.name) == "BOOLEAN":
        return True
    # An imported model does not say, but a boolean can be cut only below, between and above its two values.
    rules = model.nodes[model.nodes["input"] == item.name]
    cuts = {*rules["low"].dropna(), *rules["high"].dropna()}
    return len(cuts) <= 3 and any(0 <= cut <= 1 for cut in cuts)
