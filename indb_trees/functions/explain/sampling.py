"""The sample that FeatureImportance and PartialDependence score again and again, with one input changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from indb_trees.engines.base.database import Database
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.spec import Signature, argument
from indb_trees.functions.framework.values import WholeNumber
from indb_trees.learn.data.sample import salt

MAX_ROWS = argument("MaxRows", WholeNumber(1), 20_000, "Of more rows, a sample of so many is used.")
SEED = argument("Seed", WholeNumber(), 1, "Fixes the sample.")


@dataclass(frozen=True)
class DrawnSample:
    """A scratch table of `count` rows, which `place` numbers at random from 0. Each `stands_for` some of all rows."""

    table: str
    count: int


def draw_sample(
    db: Database, call: BoundCall[Signature], rows: str, columns: Sequence[str], rarity: str = "1"
) -> DrawnSample:
    """Draw at most MaxRows of `rows`.

    It is a priority sample: a row's chance is in proportion to 1 / `rarity`, and it stands for the inverse of that.
    """
    dialect = db.dialect
    size = call[MAX_ROWS]
    kept_columns = ", ".join(columns)
    keyed = f"SELECT {kept_columns}, {dialect.hash(*columns)} AS key, {rarity} AS rarity FROM {rows}"
    # Copies of a row are numbered, or they would all be drawn together.
    numbered = f"SELECT *, row_number() OVER (PARTITION BY key ORDER BY key ASC) AS copy FROM ({keyed}) AS q"
    row_key = dialect.hash("key", "copy")
    turn = dialect.uniform(row_key, salt(dialect, call[SEED], "turn"))
    order = dialect.uniform(row_key, salt(dialect, call[SEED], "order"))
    drawn = db.scratch.create(
        "drawn", f"SELECT *, {turn} * rarity AS turn FROM ({numbered}) AS q ORDER BY turn ASC LIMIT {size + 1}"
    )
    (count,) = db.row(f"SELECT count(*) FROM {drawn}")
    if count > size:
        # The turn of the first row that is left out tells each row's chance.
        cutoff = f"(SELECT max(turn) FROM {drawn})"
        stands_for = f"greatest(1, rarity / {cutoff})"
        is_kept = f"turn < {cutoff}"
    else:
        stands_for = dialect.number(1)
        is_kept = "TRUE"
    items = f"{kept_columns}, {stands_for} AS stands_for, row_number() OVER (ORDER BY {order} ASC) - 1 AS place"
    table = db.scratch.create("sample", f"SELECT {items} FROM {drawn} WHERE {is_kept}")
    return DrawnSample(table, min(count, size))
