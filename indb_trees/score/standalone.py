"""What is shared by the engines' ways to ship a model as one SELECT, which needs nothing of this package.

That SELECT returns a table's columns, `prediction`, and each class's probability. It reads and scores with the very SQL
of Predict. Only finding the columns and their types differs.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from indb_trees.engines.base.dialect import Family, Spelling
from indb_trees.engines.base.targets import ShippingTarget
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.score.matching import input_value

# How the text of a number, a boolean, a time or an interval can start.
_NOT_ONLY_TEXT = re.compile(r"(?i)[-+.\d]|(true|false|inf|infinity)$|interval\b")


def output_columns(model: Model) -> dict[str, str]:
    """Return the name of each column that shipped SQL adds, and the column of `predictions` that it shows."""
    labels = model.header.labels if model.header.has_probabilities else ()
    if len({label.lower() for label in labels}) < len(labels):
        raise Error("Two classes differ only in case, so their probabilities would share a column's name.")
    return {"prediction": "prediction", **{f"prob_{label}": f"p{k}" for k, label in enumerate(labels)}}


def output_items(dialect: Spelling, outputs: Mapping[str, str]) -> list[str]:
    """Write the select items of `output_columns`."""
    return [f"{sql} AS {dialect.name(name)}" for name, sql in outputs.items()]


def values_of_any_types(target: ShippingTarget, model: Model) -> list[str]:
    """Write `value_of_any_type` for each used input."""
    return [value_of_any_type(target, model, slot) for slot in range(len(model.used_inputs))]


def value_of_any_type(target: ShippingTarget, model: Model, slot: int) -> str:
    """Write one input's value, with Predict's reading for each type that its column may have."""
    dialect = target.dialect
    item = model.used_inputs[slot]
    families = possible_families(model, item)
    whens = []
    for column in target.possible_columns(slot):
        if column.family in families:
            value = input_value(dialect, model, item, target.converted(slot, column.type), column)
            whens.append(f"WHEN {target.has_type(slot, column.type)} THEN {value}")
    nothing = dialect.cast("NULL", "VARCHAR" if item.kind.is_categorical else "DOUBLE")
    expected = "number" if item.kind is Kind.CODE else item.kind.value
    message = dialect.text(f"The model needs {expected} values in {item.name}, but the table has no such column.")
    refusal = dialect.checked(nothing, f"{target.converted(slot, 'VARCHAR')} IS NOT NULL", message)
    return f"CASE {' '.join(whens)} ELSE {refusal} END"


def possible_families(model: Model, item: Input) -> set[Family]:
    """Return the families of the columns that can hold an input."""
    if item.kind in (Kind.NUMBER, Kind.CODE):
        return {Family.NUMBER, Family.BOOLEAN, Family.TEXT}
    if item.kind is not Kind.TEXT:
        return {Family(item.kind), Family.TEXT}
    levels = model.named_levels(item.name)
    if not levels or any(map(_NOT_ONLY_TEXT.match, levels)):
        return set(Family)
    return {Family.TEXT}
