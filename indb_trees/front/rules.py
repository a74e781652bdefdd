"""What Teradata keeps true of a table. A table's comment remembers it."""

from __future__ import annotations

from indb_trees.engines.engine import Engine, TableName
from indb_trees.syntax.nodes import TableRules

_SET = "Teradata SET table."
_EMPTIES = "ON COMMIT DELETE ROWS."


def enforce(engine: Engine, rules: TableRules) -> None:
    """After a statement has created or filled the table."""
    dialect = engine.dialect
    if not rules.is_new and not (sets := {tuple(map(str.lower, name)) for name in engine.commented(_SET)}):
        return
    is_temporary = rules.is_temporary
    if not rules.is_new and len(rules.table) == 1:
        is_temporary = bool(engine.kind_of(engine.locate(TableName(rules.table, True))))
    location = engine.locate(TableName(rules.table, is_temporary))
    table = dialect.name(*location)
    if rules.is_set or (not rules.is_new and tuple(map(str.lower, location)) in sets):
        _drop_copies(engine, table)
    for key in rules.unique_keys:
        engine.run(f"ALTER TABLE {table} ADD UNIQUE {key}")
    if comment := " ".join([_SET] * rules.is_set + [_EMPTIES] * rules.empties_on_commit):
        engine.run(f"COMMENT ON TABLE {table} IS {dialect.text(comment)}")


def empty_if_committed(engine: Engine) -> None:
    if not engine.in_transaction():
        for location in engine.commented(_EMPTIES):
            if location == engine.locate(TableName(location[-1:], temporary=True)):
                engine.run(f"DELETE FROM {engine.dialect.name(*location)}")


def _drop_copies(engine: Engine, table: str) -> None:
    if engine.row(f"SELECT (SELECT count(*) FROM {table}) > (SELECT count(*) FROM (SELECT DISTINCT * FROM {table}))")[
        0
    ]:
        rows = engine.scratch("distinct", f"SELECT DISTINCT * FROM {table}")
        engine.run(f"DELETE FROM {table}")
        engine.run(f"INSERT INTO {table} SELECT * FROM {rows}")
