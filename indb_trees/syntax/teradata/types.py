"""Teradata's types, with the attributes that may follow them, and casts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from indb_trees.engines.base.idioms import Idioms
from indb_trees.errors import Error
from indb_trees.syntax.teradata.groups import Group, Node, flattened, key_at, keys_at, written
from indb_trees.syntax.tokens import Token

# Written out more than once, a longer expression could grow without bound.
_MOST_REPEATED_TOKENS = 40
# These become types that take no size.
_RENAMED = {
    "BYTEINT": "TINYINT",
    "FLOAT": "DOUBLE",
    "REAL": "DOUBLE",
    "CLOB": "VARCHAR",
    "BYTE": "BLOB",
    "VARBYTE": "BLOB",
    "BLOB": "BLOB",
}
_INTEGERS = {"BYTEINT", "TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT"}


@dataclass
class DeclaredType:
    """A type in a cast or in a column's definition, as the engine spells it."""

    name: list[Node]
    # What follows that the engine understands too, such as NOT NULL.
    rest: list[Node] = field(default_factory=list)
    ignores_case: bool = False
    format: Token | None = None


def read_type(nodes: Sequence[Node], idioms: Idioms) -> DeclaredType:
    """Translate a type, and take out the attributes that only Teradata has."""
    name, at = _read_name(nodes, idioms)
    declared = DeclaredType(name)
    while at < len(nodes):
        at = _read_attribute(nodes, at, declared)
    return declared


def _read_name(nodes: Sequence[Node], idioms: Idioms) -> tuple[list[Node], int]:
    """Return the engine's name for a type, with any size, and where its attributes start."""
    first = nodes[0]
    if keys_at(nodes, 0, "LONG VARCHAR"):
        return written(idioms.type("VARCHAR"), first), 2
    size = [nodes[1]] if key_at(nodes, 1) == "(" else []
    end = 1 + len(size)
    if first.key == "NUMBER":
        is_exact = bool(size) and all(token.key != "*" for token in flattened(size))
        return written("DECIMAL $0" if is_exact else idioms.type("DOUBLE"), first, size), end
    if first.key in _RENAMED:
        return written(idioms.type(_RENAMED[first.key]), first), end
    return [first, *size], end


def _read_attribute(nodes: Sequence[Node], at: int, declared: DeclaredType) -> int:
    """Note in `declared` the attribute that starts at `at`, and return where it ends."""
    key = nodes[at].key
    following = nodes[at + 1] if at + 1 < len(nodes) else None
    if keys_at(nodes, at, "CHARACTER SET") or keys_at(nodes, at, "CHAR SET"):
        return at + 3
    if keys_at(nodes, at, "NOT CASESPECIFIC") or keys_at(nodes, at, "NOT CS"):
        declared.ignores_case = True
        return at + 2
    if key in ("FORMAT", "TITLE") and isinstance(following, Token) and following.kind == "string":
        if key == "FORMAT":
            declared.format = following
        return at + 2
    if key == "COMPRESS" and following and (following.key in ("(", "NULL") or following.kind in ("string", "number")):
        return at + 2
    if key not in ("CASESPECIFIC", "CS", "COMPRESS"):
        declared.rest.append(nodes[at])
    return at + 1


def cast(idioms: Idioms, function: Node, value: list[Node], declared: DeclaredType) -> list[Node]:
    """Write a CAST or a TRYCAST that, like Teradata's, drops a number's fraction and the end of a text too long."""
    if declared.format and declared.format.value.upper() != "YYYY-MM-DD":
        raise Error("FORMAT in a CAST is not supported. Use strptime or strftime.", declared.format.span)
    may_fail = function.key == "CAST"
    name, size = declared.name[0].key, declared.name[-1]
    if name in _INTEGERS and not declared.rest and key_at(value, 0) != "NULL":
        whole = applied(idioms, idioms.whole_part, function, value)
        value = whole if may_fail else written(idioms.try_whole_part, function, value, whole)
    verb = "CAST" if may_fail else idioms.needed(idioms.try_cast, "TRYCAST", function.span)
    result = written(f"{verb}($0 AS $1 $2)", function, value, declared.name, declared.rest)
    if name in ("CHAR", "CHARACTER", "VARCHAR") and isinstance(size, Group):
        result = written("left($0, $1)", function, result, size.inner)
    if declared.ignores_case:
        collation = idioms.needed(idioms.ignoring_case, "NOT CASESPECIFIC in a CAST", function.span)
        result = written(f"($0 {collation})", function, result)
    return result


def applied(idioms: Idioms, template: str, at: Node, value: Sequence[Node]) -> list[Node]:
    """Fill in a template that may use `$0` many times. A long value or a subquery is still written once."""
    keys = [token.key for token in flattened(value)]
    may_repeat = len(keys) <= _MOST_REPEATED_TOKENS and "FROM" not in keys
    if may_repeat or not idioms.evaluate_once:
        return written(template, at, value)
    expression = written(template, at, written("indb_value", at))
    return written(idioms.evaluate_once, at, value, expression)
