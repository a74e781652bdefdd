"""Reading the cuts that the user gives in a SplitsTable."""

from __future__ import annotations

import numpy as np

from indb_trees.engines.base.dialect import Column
from indb_trees.errors import Error
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.train.arguments import ATTRIBUTE_VALUE_COLUMN, SPLITS_TABLE, SPLITS_VALUE_COLUMN
from indb_trees.functions.train.reading.key_value import described_attribute
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Cuts
from indb_trees.model.inputs import Kind, read

MAX_GIVEN_CUTS = 10_000
USUAL_CUTS_COLUMN = "splits_valcol"


def given_cuts(reader: TrainingReader, source: Source) -> dict[int, Cuts] | None:
    """Return each numeric input's cuts by the input's position, or None if the call has no SplitsTable."""
    table = reader.tables.get(SPLITS_TABLE)
    if not table:
        return None
    db, dialect = reader.db, reader.db.dialect
    column = _cuts_column(reader.call, table)
    value = read(dialect, dialect.name(column.name), column, Kind.of(column, categorical=False))
    pairs = f"SELECT DISTINCT {described_attribute(reader, table)} AS attribute, {value} AS edge FROM {table.sql}"
    listed: dict[str, list[float]] = dict(
        db.rows(f"SELECT attribute, {dialect.collected('edge')} FROM ({pairs}) AS q GROUP BY 1")
    )
    cuts = {}
    for j in source.input_numbers(categorical=False):
        name = source.inputs[j].name
        edges = listed.get(name, [])
        if None in edges or not 0 < len(edges) <= MAX_GIVEN_CUTS:
            message = f"The SplitsTable must give {name} 1 to {MAX_GIVEN_CUTS:,} cuts, all of them numbers."
            raise Error(message, table.span)
        cuts[j] = Cuts(np.sort(edges))
    return cuts


def _cuts_column(call: TrainerCall, table: Relation) -> Column:
    if SPLITS_VALUE_COLUMN in call:
        return table.one(call, SPLITS_VALUE_COLUMN)
    found = table.find(USUAL_CUTS_COLUMN) or table.find(call[ATTRIBUTE_VALUE_COLUMN] or "")
    return found or table.needed(USUAL_CUTS_COLUMN)
