"""Tables of counts, which have a row for each cell of their inputs and response, and its size as the weight.

A survey's weights and an insurer's days of exposure are large whole numbers too. But there a row is one observation.
"""

from __future__ import annotations

import math
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.source import Source, Weighting

# Weights with a greater mean are not read as copies of their rows.
_HEAVY_MEAN = 10
# The share that a table of counts has of all the cells that its inputs' values could form.
_LEAST_FILLED = 0.01
_MOST_INPUTS = 20
_MOST_PIECES = 200_000


def with_heavy_weights_read(db: Database, source: Source) -> Source:
    """Take large weights for counts if the table has that shape, and else for each row's importance."""
    if source.total_weight <= _HEAVY_MEAN * source.count:
        return source
    return replace(source, weighting=Weighting.COUNTS if _is_table_of_counts(db, source) else Weighting.IMPORTANCE)


def _is_table_of_counts(db: Database, source: Source) -> bool:
    """Whether the inputs form a grid that the rows fill, and no two rows are alike."""
    if source.cells or len(source.inputs) > _MOST_INPUTS:
        return False
    inputs = source.input_columns
    counts = ", ".join(f"count(DISTINCT {x})" for x in inputs)
    sizes = db.row(f"SELECT {counts} FROM {source.rows}")
    is_coarse = len(inputs) == 1 or 2 * max(sizes) <= source.count
    possible_cells = math.prod(max(size, 1) for size in sizes)
    if not is_coarse or source.count < _LEAST_FILLED * possible_cells:
        return False
    return not db.rows(f"SELECT 1 FROM {source.rows} GROUP BY y, {', '.join(inputs)} HAVING count(*) > 1 LIMIT 1")


def in_pieces(db: Database, source: Source) -> Source:
    """Split each cell of a table of counts into rows, so that a fold or a sample can take a part of it.

    An id's rows stay together in any case, so a table with ids stays as it is.
    """
    most_per_cell = _MOST_PIECES // source.count
    if source.weighting is not Weighting.COUNTS or source.ids or most_per_cell < 2:
        return source
    dialect = db.dialect
    cells = f"SELECT *, least(ceil(w), {most_per_cell}) AS pieces FROM {source.rows}"
    # Whole counts stay whole.
    whole = "floor(w * (piece + 1) / pieces) - floor(w * piece / pieces)"
    weight = f"CASE WHEN {dialect.is_whole('w')} THEN {whole} ELSE w / pieces END"
    items = source.items(key=dialect.hash("key", "piece"), w=weight)
    numbers = dialect.range(0, most_per_cell)
    query = f"SELECT {items} FROM ({cells}) AS q JOIN {numbers} AS numbers (piece) ON piece < pieces"
    return source.with_rows(db.scratch.create("pieces", query)).recounted(db)
