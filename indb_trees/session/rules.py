"""What Teradata keeps true of a table. A table's comment remembers it."""

from __future__ import annotations

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.engine import Engine
from indb_trees.syntax.nodes import Comment, TableRules

_SET = "Teradata SET table."
_EMPTIES = "ON COMMIT DELETE ROWS."


def enforce(engine: Engine, rules: TableRules) -> None:
    """After a statement has created or filled the table."""
    dialect = engine.dialect
    if not rules.is_new:
        if _is_marked(engine, rules.table, _SET):
            _drop_copies(engine, rules.table)
        return
    location = engine.catalog.locate(TableName(rules.table, rules.is_temporary))
    table = dialect.name(*location)
    if rules.is_set:
        _drop_copies(engine, location)
    for key in rules.unique_keys:
        engine.run(f"ALTER TABLE {table} ADD UNIQUE {key}")
    if marks := [_SET] * rules.is_set + [_EMPTIES] * rules.empties_on_commit:
        _write_comment(engine, table, marks)


def marks_under(engine: Engine, comment: Comment) -> list[str]:
    """What a new comment would make its table forget."""
    return [mark for mark in (_SET, _EMPTIES) if mark not in comment.text and _is_marked(engine, comment.table, mark)]


def restore(engine: Engine, comment: Comment, marks: list[str]) -> None:
    """After a new comment has replaced these marks."""
    _write_comment(engine, engine.dialect.name(*comment.table), [comment.text, *marks])


def _write_comment(engine: Engine, table: str, sentences: list[str]) -> None:
    engine.run(f"COMMENT ON TABLE {table} IS {engine.dialect.text(' '.join(filter(None, sentences)))}")


def _is_marked(engine: Engine, table: tuple[str, ...], mark: str) -> bool:
    """Whether the table that the engine takes this name for has the mark."""
    namesakes = [location for location in engine.commented(mark) if location[-1].lower() == table[-1].lower()]
    return any(engine.catalog.reads(engine.dialect.name(*table), location) for location in namesakes)


def empty_if_committed(engine: Engine) -> None:
    if not engine.in_transaction():
        for location in engine.commented(_EMPTIES):
            if location == engine.catalog.locate(TableName(location[-1:], temporary=True)):
                engine.run(f"DELETE FROM {engine.dialect.name(*location)}")


def _drop_copies(engine: Engine, location: tuple[str, ...]) -> None:
    table = engine.dialect.name(*location)
    distinct = f"SELECT DISTINCT * FROM {table}"
    if engine.row(f"SELECT (SELECT count(*) FROM {table}) > (SELECT count(*) FROM ({distinct}))")[0]:
        engine.refill(location, f"SELECT * FROM {engine.scratch.create('distinct', distinct)}")
