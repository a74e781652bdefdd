"""Refusing exact numbers that have more digits than a DOUBLE, where the lost digits would change the model."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error
from indb_trees.functions.train.arguments import RESPONSE_COLUMN
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.learn.data.source import MAX_CLASSES, Source
from indb_trees.learn.tree.bins import Cuts, Scale
from indb_trees.model.inputs import Kind, read

# From here on, a DOUBLE skips integers.
_LARGEST_EXACT_INTEGER = 2**53


def check_class_digits(reader: TrainingReader, source: Source) -> None:
    """Refuse a class that is a fraction of so many digits that a prediction could not equal it."""
    db = reader.db
    response = reader.target.response
    if not source.labels or response.is_integer or not _is_exact(response):
        return
    text = db.dialect.cast("response", "VARCHAR")
    values = db.rows(f"SELECT DISTINCT {text} FROM {source.rows} LIMIT {MAX_CLASSES + 1}")
    labels = set(map(Decimal, source.labels))
    if rounded := [value for (value,) in values if Decimal(value) not in labels]:
        raise reader.call.error(
            RESPONSE_COLUMN,
            f"The class {min(rounded)} of {response.name} has more digits than a DOUBLE. Round it, or cast it to text.",
        )


def check_input_digits(reader: TrainingReader, scales: Sequence[Scale], num_bins: int) -> None:
    """Refuse an input of huge integers that rounding merges, although there were bins to spare for them."""
    db, dialect = reader.db, reader.db.dialect
    for column, scale in zip(reader.input_columns, scales, strict=False):
        if not (_is_exact(column) and isinstance(scale, Cuts) and scale.centers is not None):
            continue
        if len(scale.centers) >= num_bins or np.abs(scale.centers).max() < _LARGEST_EXACT_INTEGER:
            continue
        name = dialect.name(column.name)
        rounded = read(dialect, name, column, Kind.NUMBER)
        exact_count, rounded_count = db.row(
            f"SELECT count(DISTINCT {name}), count(DISTINCT {rounded}) FROM {reader.table.sql} "
            f"WHERE {rounded} IS NOT NULL"
        )
        if rounded_count < min(exact_count, num_bins):
            raise Error(
                f"The input {column.name} has {exact_count} values, but past 2^53 a DOUBLE tells only {rounded_count} "
                "apart. Subtract their least value, list it under CategoricalInputs, or leave it out.",
                reader.table.span,
            )


def _is_exact(column: Column) -> bool:
    return column.family is Family.NUMBER and column.type not in ("FLOAT", "DOUBLE")
