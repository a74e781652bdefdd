"""The keys behind random draws: one for each row, and one for each id that several rows share."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.source import Source

# Leaves room for a class's number below the size of the class.
_CLASS_BITS = 10


def with_distinct_keys(db: Database, source: Source) -> Source:
    """Give every row a key of its own, so that no two rows share a draw.

    Rows arrive with the hash of their id as `key`, or of their content if they have no id.
    """
    repeated = _repeated_keys(db, source)
    if repeated and source.ids:
        source = _grouped_by_id(db, source, repeated)
        repeated = _repeated_keys(db, source)
    if repeated:
        source = _with_copies_numbered(db, source, repeated)
    if source.is_grouped:
        # A row whose id is NULL belongs with no other.
        source = source.changed(group_key="coalesce(group_key, key)")
    return source


def id_key(ids: int) -> str:
    """SQL for the `key` that a row arrives with, or NULL if all its id columns are NULL."""
    return f"CASE WHEN {' OR '.join(f'k{index} IS NOT NULL' for index in range(ids))} THEN key END"


def _repeated_keys(db: Database, source: Source) -> str | None:
    """A scratch table of each key that several rows have, as `repeated`, or None if there is none."""
    table = db.scratch.create("repeated", f"SELECT key AS repeated FROM {source.rows} GROUP BY key HAVING count(*) > 1")
    return table if db.rows(f"SELECT 1 FROM {table} LIMIT 1") else None


def _grouped_by_id(db: Database, source: Source, repeated: str) -> Source:
    """Keep the id's hash as `group_key`, and mix each row's content into its `key`."""
    content = db.dialect.hash("key", "y", "w", *(f"x{j}" for j in range(len(source.inputs))))
    rows, stratum = source.rows, "0"
    if source.labels:
        strata = db.scratch.create("strata", _rarest_classes(db, source, repeated))
        rows = f"{rows} LEFT JOIN {strata} ON {id_key(source.ids)} = repeated"
        stratum = "coalesce(rarest, y)"
    items = f"{source.items(key=content)}, {id_key(source.ids)} AS group_key, {stratum} AS stratum"
    return replace(source, rows=f"(SELECT {items} FROM {rows})", columns=(*source.columns, "group_key", "stratum"))


def _rarest_classes(db: Database, source: Source, repeated: str) -> str:
    """A query of the rarest class among the rows of each repeated id. Folds share out the ids of each such class."""
    sizes: dict[int, int] = dict(db.rows(f"SELECT y, count(*) FROM {source.rows} GROUP BY y"))
    ranks = [(sizes.get(k, 0) << _CLASS_BITS) + k for k in range(len(source.labels))]
    rarest = f"(min({db.dialect.lookup(ranks, 'BIGINT', 'y')}) % {1 << _CLASS_BITS})::INTEGER"
    return f"SELECT repeated, {rarest} AS rarest FROM {source.rows} JOIN {repeated} ON key = repeated GROUP BY repeated"


def _with_copies_numbered(db: Database, source: Source, repeated: str) -> Source:
    """Tell identical rows apart by counting them. Which copy gets which number cannot matter."""
    is_copy = f"EXISTS (SELECT 1 FROM {repeated} WHERE repeated = key)"
    key = db.dialect.hash("key", "row_number() OVER (PARTITION BY key ORDER BY key ASC)")
    copies = f"SELECT {source.items(key=key)} FROM {source.rows} WHERE {is_copy}"
    if not source.is_too_wide(db):
        # Numbering takes a sort, which should not be repeated on every scan.
        copies = f"SELECT * FROM {db.scratch.create('copies', copies)}"
    return replace(source, rows=f"(SELECT {source.items()} FROM {source.rows} WHERE NOT {is_copy} UNION ALL {copies})")
