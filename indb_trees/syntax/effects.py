"""Telling from a statement's keywords what it does. Whatever is wrong with it is for the engine to find."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from indb_trees.syntax.nodes import Comment, WrittenTable
from indb_trees.syntax.tokens import Token

_EXPLAINS = {"EXPLAIN", "DESCRIBE"}
_QUERIES = {"SELECT", "FROM", "WITH", "VALUES", "TABLE", "SHOW", "SUMMARIZE", "PIVOT", "UNPIVOT", "CALL", "PRAGMA", "("}
_QUERIES |= {"DESC", "EXECUTE", "HELP", *_EXPLAINS}
_CREATE_MODIFIERS = {"CREATE", "OR", "REPLACE", "TEMP", "TEMPORARY", "RECURSIVE"}
_WRITING_VERBS = {"CREATE", "INSERT", "UPDATE", "DELETE", "MERGE"}
_BEFORE_TABLE_NAME = {*_CREATE_MODIFIERS, "TABLE", "IF", "NOT", "EXISTS", "IGNORE", "INTO", "FROM"}


def is_query(keys: Sequence[str]) -> bool:
    """Whether the statement returns rows, and changes nothing by itself."""
    return keys[0] in _QUERIES


def is_stored(keys: Sequence[str]) -> bool:
    """Whether the statement keeps SQL to run later: a view, a macro, a function or a prepared statement."""
    if keys[0] not in _CREATE_MODIFIERS:
        return keys[0] == "PREPARE"
    created = next((key for key in keys if key not in _CREATE_MODIFIERS), None)
    return created in ("VIEW", "MACRO", "FUNCTION")


def is_dry(keys: list[str]) -> bool:
    """Whether the statement needs its query's types but no rows."""
    only_plans = keys[0] in _EXPLAINS and "ANALYZE" not in keys[1:3]
    return only_plans or keys[-3:] == ["WITH", "NO", "DATA"]


def comment_in(tokens: Sequence[Token]) -> Comment | None:
    """Read `COMMENT ON TABLE name IS text`. Return None for any other statement."""
    keys = [token.key for token in tokens]
    if keys[:3] != ["COMMENT", "ON", "TABLE"] or "IS" not in keys[4:]:
        return None
    name_end = keys.index("IS", 4)
    table = tuple(token.value for token in tokens[3:name_end:2])
    return Comment(table, "".join(token.value for token in tokens[name_end:] if token.is_text))


def written_table(tokens: Sequence[Token]) -> WrittenTable | None:
    """Return the table after the first verb that writes. The tokens include the one that marks the end."""
    keys = [token.key for token in tokens]
    verb = _writing_verb(keys)
    if verb is None:
        return None
    modifiers = list(takewhile(lambda key: key in _BEFORE_TABLE_NAME, keys[verb + 1 :]))
    first = last = verb + 1 + len(modifiers)
    while tokens[last].is_name and keys[last + 1] == ".":
        last += 2
    return WrittenTable(
        tuple(token.value for token in tokens[first : last + 1 : 2]),
        is_new=keys[0] == "CREATE",
        is_temporary="TEMP" in modifiers or "TEMPORARY" in modifiers,
    )


def _writing_verb(keys: Sequence[str]) -> int | None:
    """Return the position of the first verb that writes, outside all brackets."""
    if keys[0] not in _WRITING_VERBS and keys[0] != "WITH":
        return None
    depth = 0
    for at, key in enumerate(keys):
        if key == "(":
            depth += 1
        elif key == ")":
            depth -= 1
        elif depth == 0 and key in _WRITING_VERBS:
            return at
    return None
