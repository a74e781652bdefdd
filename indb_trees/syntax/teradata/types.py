"""Teradata's types, with the attributes that may follow them, and casts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from indb_trees.engines.base.idioms import Idioms
from indb_trees.errors import Error
from indb_trees.syntax.groups import Group, Node, flattened, key_at, keys_at, written
from indb_trees.syntax.tokens import Token

# Written out more than once, a longer expression could grow without bound.
_MOST_REPEATED_TOKENS = 40
_SIZELESS = {"FLOAT": "DOUBLE", "REAL": "DOUBLE", "CLOB": "VARCHAR", "BYTE": "BLOB", "VARBYTE": "BLOB", "BLOB": "BLOB"}
_INTEGERS = {"BYTEINT", "TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT"}


@dataclass
class Type:
    """`rest` is what follows that the engine understands too, such as NOT NULL."""

    name: list[Node]
    rest: list[Node] = field(default_factory=list)
    ignores_case: bool = False
    format: Token | None = None


def read_type(nodes: Sequence[Node], idioms: Idioms) -> Type:
    first = nodes[0]
    size = [node for node in nodes[1:2] if node.key == "("]
    found, at = Type(list(nodes[: 1 + len(size)])), 1 + len(size)
    if keys_at(nodes, 0, "LONG VARCHAR"):
        found, at = Type(written(idioms.type("VARCHAR"), first)), 2
    elif first.key == "NUMBER":
        is_exact = size and "*" not in (token.key for token in flattened(size))
        found.name = written("DECIMAL $0" if is_exact else idioms.type("DOUBLE"), first, size)
    elif first.key == "BYTEINT":
        found.name = written(idioms.type("TINYINT"), first)
    elif first.key in _SIZELESS:
        found.name = written(idioms.type(_SIZELESS[first.key]), first)
    while at < len(nodes):
        start, following = at, nodes[at + 1] if at + 1 < len(nodes) else None
        if keys_at(nodes, at, "CHARACTER SET") or keys_at(nodes, at, "CHAR SET"):
            at += 3
        elif keys_at(nodes, at, "NOT CASESPECIFIC") or keys_at(nodes, at, "NOT CS"):
            found.ignores_case, at = True, at + 2
        elif nodes[at].key in ("CASESPECIFIC", "CS"):
            at += 1
        elif nodes[at].key in ("FORMAT", "TITLE") and isinstance(following, Token) and following.kind == "string":
            found.format, at = following if nodes[at].key == "FORMAT" else found.format, at + 2
        elif nodes[at].key == "COMPRESS":
            at += 1 + bool(following and (following.key in ("(", "NULL") or following.kind in ("string", "number")))
        if at == start:
            found.rest.append(nodes[at])
            at += 1
    return found


def cast(idioms: Idioms, function: Node, value: list[Node], type: Type) -> list[Node]:
    """To an integer it drops the fraction, and to a text of some length it drops what does not fit."""
    if type.format and type.format.value.upper() != "YYYY-MM-DD":
        raise Error("FORMAT in a CAST is not supported. Use strptime or strftime.", type.format.span)
    name, size = type.name[0].key, type.name[-1]
    if name in _INTEGERS and not type.rest and key_at(value, 0) != "NULL":
        whole = repeating(idioms, idioms.whole_part, function, value)
        value = whole if function.key == "CAST" else written(idioms.attempt, function, value, whole)
    verb = "CAST" if function.key == "CAST" else idioms.needed(idioms.try_cast, "TRYCAST", function.span)
    result = written(f"{verb}($0 AS $1 $2)", function, value, type.name, type.rest)
    if name in ("CHAR", "CHARACTER", "VARCHAR") and isinstance(size, Group):
        result = written("left($0, $1)", function, result, size.inner)
    return (
        written(
            f"($0 {idioms.needed(idioms.ignoring_case, 'NOT CASESPECIFIC in a CAST', function.span)})", function, result
        )
        if type.ignores_case
        else result
    )


def repeating(idioms: Idioms, template: str, at: Node, value: Sequence[Node]) -> list[Node]:
    """`template`, which may use `$0` many times. A long value or a subquery is still written once."""
    keys = [token.key for token in flattened(value)]
    if not idioms.once or (len(keys) <= _MOST_REPEATED_TOKENS and "FROM" not in keys):
        return written(template, at, value)
    return written(idioms.once.format(template.replace("$0", "indb_value")), at, value)
