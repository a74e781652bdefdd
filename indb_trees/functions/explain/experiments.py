"""The sample that FeatureImportance and PartialDependence score again and again, with one input changed."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.sample import salt


def draw_sample(
    db: Database, rows: str, columns: Sequence[str], size: int, seed: int, rarity: str = "1"
) -> tuple[str, int]:
    """A scratch table of at most `size` rows, numbered at random by `place` from 0, and its size.

    It is a priority sample: a row's chance is in proportion to 1 / `rarity`, and it `stands_for` the inverse of that.
    """
    dialect = db.dialect
    keyed = f"SELECT {', '.join(columns)}, {dialect.hash(*columns)} AS key, {rarity} AS rarity FROM {rows}"
    # Copies of a row are numbered, or they would all be drawn together.
    numbered = f"SELECT *, row_number() OVER (PARTITION BY key ORDER BY key ASC) AS copy FROM ({keyed})"
    turn, order = (dialect.uniform(dialect.hash("key", "copy"), salt(dialect, seed, own)) for own in ("turn", "order"))
    drawn = db.scratch.create(
        "drawn", f"SELECT *, {turn} * rarity AS turn FROM ({numbered}) ORDER BY turn ASC LIMIT {size + 1}"
    )
    (count,) = db.row(f"SELECT count(*) FROM {drawn}")
    stands_for, kept = dialect.number(1), "TRUE"
    if count > size:
        # The turn of the first row that is left out tells each row's chance.
        cutoff = f"(SELECT max(turn) FROM {drawn})"
        stands_for, kept = f"greatest(1, rarity / {cutoff})", f"turn < {cutoff}"
    items = f"{', '.join(columns)}, {stands_for} AS stands_for, row_number() OVER (ORDER BY {order} ASC) - 1 AS place"
    return db.scratch.create("sample", f"SELECT {items} FROM {drawn} WHERE {kept}"), min(count, size)
