"""The names of the dialects, and the statement `SET dialect = 'teradata'`."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error, pointing_at, suggestion, wrong_type
from indb_trees.syntax.nodes import Switch
from indb_trees.syntax.tokens import Token


def names_teradata(name: object, dialect: Dialect | None = None) -> bool:
    """Whether a dialect is Teradata's. The engine's own goes by 'default', by 'duckdb' and by the engine's name."""
    engines = [dialect.title.lower()] if dialect else ["postgresql", "spark"]
    choices = list(dict.fromkeys(["teradata", "default", "duckdb", *engines]))
    if not isinstance(name, str):
        raise wrong_type("The dialect", "text", name)
    if name.lower() not in choices:
        place = f" on {dialect.title}" if dialect else ""
        raise Error(f"There is no dialect {name}{place}. {suggestion(name, choices)}")
    return name.lower() == "teradata"


def switch_in(tokens: Sequence[Token], dialect: Dialect) -> Switch | None:
    """Read `SET [SESSION] dialect {= | TO} name` or `RESET dialect`. None for any other statement."""
    verb, *rest = tokens
    scope = rest.pop(0) if rest and rest[0].key in ("SESSION", "LOCAL", "GLOBAL") else None
    is_ours = verb.key in ("SET", "RESET") and rest and rest[0].is_name and rest[0].value.lower() == "dialect"
    if not is_ours or (rest[1:] and rest[1].key == "."):
        return None
    if scope and scope.key != "SESSION":
        raise Error(f"The dialect belongs to the connection, so it takes no {scope.key}.", scope.span)
    if verb.key == "RESET" and len(rest) == 1:
        return Switch(to_teradata=False)
    if verb.key == "RESET" or len(rest) != 3 or rest[1].key not in ("=", "TO") or rest[2].kind == "parameter":
        raise Error("Write SET dialect = 'teradata', SET dialect = 'default' or RESET dialect.", rest[-1].span)
    with pointing_at(rest[2].span):
        return Switch(names_teradata(rest[2].value, dialect))
