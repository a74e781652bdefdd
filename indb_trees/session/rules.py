"""Keeping true of a table what Teradata would. A sentence in the table's comment, its mark, records each rule."""

from __future__ import annotations

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.database import Database
from indb_trees.syntax.nodes import Comment, TableRules

_SET = "Teradata SET table."
_EMPTIES = "ON COMMIT DELETE ROWS."


def enforce(db: Database, rules: TableRules) -> None:
    """Apply the rules of a table that a statement has just created or filled."""
    dialect = db.dialect
    if not rules.is_new:
        if _is_marked(db, rules.table, _SET):
            _drop_duplicates(db, rules.table)
        return
    location = db.catalog.locate(TableName(rules.table, rules.is_temporary))
    table = dialect.name(*location)
    if rules.is_set:
        _drop_duplicates(db, location)
    for key in rules.unique_keys:
        db.run(f"ALTER TABLE {table} ADD UNIQUE {key}")
    marks = []
    if rules.is_set:
        marks.append(_SET)
    if rules.empties_on_commit:
        marks.append(_EMPTIES)
    if marks:
        _write_comment(db, table, marks)


def marks_under(db: Database, comment: Comment) -> list[str]:
    """Return the marks that a new comment would remove from its table."""
    return [mark for mark in (_SET, _EMPTIES) if mark not in comment.text and _is_marked(db, comment.table, mark)]


def restore(db: Database, comment: Comment, marks: list[str]) -> None:
    """Put back the marks that a new comment has removed."""
    _write_comment(db, db.dialect.name(*comment.table), [comment.text, *marks])


def _write_comment(db: Database, table: str, sentences: list[str]) -> None:
    db.run(f"COMMENT ON TABLE {table} IS {db.dialect.text(' '.join(filter(None, sentences)))}")


def _is_marked(db: Database, table: tuple[str, ...], mark: str) -> bool:
    """Return whether the table that the engine takes this name for has the mark."""
    namesakes = [location for location in db.catalog.commented(mark) if location[-1].lower() == table[-1].lower()]
    return any(db.catalog.reads(db.dialect.name(*table), location) for location in namesakes)


def empty_if_committed(db: Database) -> None:
    """Empty each table that has ON COMMIT DELETE ROWS, unless a transaction is still open."""
    if not db.engine.transactions.is_open():
        for location in db.catalog.commented(_EMPTIES):
            if location == db.catalog.locate(TableName(location[-1:], temporary=True)):
                db.run(f"DELETE FROM {db.dialect.name(*location)}")


def _drop_duplicates(db: Database, location: tuple[str, ...]) -> None:
    table = db.dialect.name(*location)
    distinct = f"SELECT DISTINCT * FROM {table}"
    if db.row(f"SELECT (SELECT count(*) FROM {table}) > (SELECT count(*) FROM ({distinct}) AS q)")[0]:
        db.catalog.refill(location, f"SELECT * FROM {db.scratch.create('distinct', distinct)}")
