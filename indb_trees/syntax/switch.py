"""The names of the dialects, and the statement `SET dialect = 'teradata'`."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error, pointing_at, suggestion, wrong_type
from indb_trees.syntax.nodes import Switch
from indb_trees.syntax.tokens import Token

_USAGE = "Write SET dialect = 'teradata', SET dialect = 'default' or RESET dialect."


def names_teradata(name: object, dialect: Dialect) -> bool:
    """Return whether `name` means Teradata's dialect. Raise if it does not mean the engine's own either."""
    return checked_dialect_name(name, dialect.idioms().dialect_names, f" on {dialect.title}") == "teradata"


def checked_dialect_name(name: object, engine_names: Sequence[str], place: str = "") -> str:
    """Return a dialect's name in lower case. An engine's own SQL is called 'default', or one of `engine_names`."""
    choices = ["teradata", "default", *engine_names]
    if not isinstance(name, str):
        raise wrong_type("The dialect", "text", name)
    if name.lower() not in choices:
        raise Error(f"There is no dialect {name}{place}. {suggestion(name, choices)}")
    return name.lower()


def switch_in(tokens: Sequence[Token], dialect: Dialect) -> Switch | None:
    """Read `SET [SESSION] dialect {= | TO} name` or `RESET dialect`. Return None for any other statement."""
    verb, *rest = tokens
    if verb.key not in ("SET", "RESET"):
        return None
    scope = None
    if rest and rest[0].key in ("SESSION", "LOCAL", "GLOBAL"):
        scope = rest.pop(0)
    if not _starts_with_dialect(rest):
        return None
    if scope and scope.key != "SESSION":
        raise Error(f"The dialect belongs to the connection, so it takes no {scope.key}.", scope.span)
    if verb.key == "RESET" and len(rest) == 1:
        return Switch(to_teradata=False)
    if verb.key == "RESET" or len(rest) != 3:
        raise Error(_USAGE, rest[-1].span)
    _, sign, name = rest
    if sign.key not in ("=", "TO") or name.kind == "parameter":
        raise Error(_USAGE, name.span)
    with pointing_at(name.span):
        return Switch(names_teradata(name.value, dialect))


def _starts_with_dialect(tokens: Sequence[Token]) -> bool:
    """Whether the setting is `dialect`, and not one of the engine's such as `dialect.x`."""
    if not tokens or not tokens[0].is_name or tokens[0].value.lower() != "dialect":
        return False
    return len(tokens) == 1 or tokens[1].key != "."
