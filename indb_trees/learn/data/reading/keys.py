"""The keys behind random draws: one for each row, and one for each id that several rows share."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.source import Source, id_columns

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
        items = source.items(group_key="coalesce(group_key, key)")
        source = replace(source, rows=f"(SELECT {items} FROM {source.rows}) AS q")
    return source


def id_key(ids: int) -> str:
    """Write SQL for the `key` that a row arrives with, or NULL if all its id columns are NULL."""
    has_id = " OR ".join(f"{name} IS NOT NULL" for name in id_columns(ids))
    return f"CASE WHEN {has_id} THEN key END"


def _repeated_keys(db: Database, source: Source) -> str | None:
    """Return a scratch table of each key that several rows have, as `repeated`, or None if there is none."""
    table = db.scratch.create("repeated", f"SELECT key AS repeated FROM {source.rows} GROUP BY key HAVING count(*) > 1")
    return table if db.rows(f"SELECT 1 FROM {table} LIMIT 1") else None


def _grouped_by_id(db: Database, source: Source, repeated: str) -> Source:
    """Keep the id's hash as `group_key`, and mix each row's content into its `key`."""
    group_key = id_key(source.ids)
    rows = source.rows
    stratum = "0"
    if source.labels:
        strata = db.scratch.create("strata", _rarest_classes(db, source, repeated))
        rows = f"{rows} LEFT JOIN {strata} ON {group_key} = repeated"
        stratum = "coalesce(rarest, y)"
    key = db.dialect.hash("key", "y", "w", *source.input_columns)
    query = f"SELECT {source.items(key=key)}, {group_key} AS group_key, {stratum} AS stratum FROM {rows}"
    return replace(source, rows=f"({query}) AS q", columns=(*source.columns, "group_key", "stratum"))


def _rarest_classes(db: Database, source: Source, repeated: str) -> str:
    """Write a query of the rarest class among the rows of each repeated id. Folds share out the ids of each."""
    sizes: dict[int, int] = dict(db.rows(f"SELECT y, count(*) FROM {source.rows} GROUP BY y"))
    ranks = [(sizes.get(k, 0) << _CLASS_BITS) + k for k in range(len(source.labels))]
    rank = db.dialect.lookup(ranks, "BIGINT", "y")
    rarest = f"(min({rank}) % {1 << _CLASS_BITS})::INTEGER"
    return f"SELECT repeated, {rarest} AS rarest FROM {source.rows} JOIN {repeated} ON key = repeated GROUP BY repeated"


def _with_copies_numbered(db: Database, source: Source, repeated: str) -> Source:
    """Tell identical rows apart by counting them. Which copy gets which number cannot matter."""
    is_copy = f"EXISTS (SELECT 1 FROM {repeated} WHERE repeated = key)"
    key = db.dialect.hash("key", "row_number() OVER (PARTITION BY key ORDER BY key ASC)")
    copies = f"SELECT {source.items(key=key)} FROM {source.rows} WHERE {is_copy}"
    if not source.is_too_wide(db):
        # Numbering takes a sort, which should not be repeated on every scan.
        table = db.scratch.create("copies", copies)
        copies = f"SELECT * FROM {table}"
    others = f"SELECT {source.items()} FROM {source.rows} WHERE NOT {is_copy}"
    return replace(source, rows=f"({others} UNION ALL {copies}) AS q")
