"""Telling what kind of statement the user wrote from its first words, so that no engine has to."""

from __future__ import annotations

from dataclasses import replace
from itertools import dropwhile, islice

from indb_trees.engines.base.statements import Creation, Request
from indb_trees.syntax.tokens import Token, tokenize

_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
_MODIFIERS = {"OR", "REPLACE", "GLOBAL", "LOCAL", "TEMP", "TEMPORARY", "UNLOGGED"}
# Those that a `Creation` describes.
_PLAIN_MODIFIERS = {"OR", "REPLACE", "TEMPORARY"}
# Enough for CREATE OR REPLACE GLOBAL TEMPORARY TABLE IF NOT.
_FIRST_TOKENS = 8


def request_for(written: str, composed: str = "") -> Request:
    """Describe the statement that starts with the user's text `written`, and goes on with SQL that we `composed`."""
    tokens = list(islice(dropwhile(lambda token: token.key == "(", tokenize(written)), _FIRST_TOKENS))
    request = Request(written + composed, command=tokens[0].key if tokens else "")
    if request.command != "CREATE":
        return request
    rest = list(dropwhile(lambda token: token.key in _MODIFIERS, tokens[1:]))
    if not rest or rest[0].key not in ("TABLE", "VIEW"):
        return request
    request = replace(request, command=f"CREATE {rest[0].key}")
    modifiers = {token.key for token in tokens[1 : -len(rest)]}
    name = _plain_name(rest[1:])
    if name is None or not modifiers <= _PLAIN_MODIFIERS:
        return request
    definition = written[name.span.end :] + composed
    return replace(request, creation=Creation(name.value, "REPLACE" in modifiers, "TEMPORARY" in modifiers, definition))


def _plain_name(tokens: list[Token]) -> Token | None:
    """Return the first token, if it is all of a name."""
    keys = [token.key for token in tokens[:2]]
    if not tokens or not tokens[0].is_name or keys == ["IF", "NOT"] or keys[1:] == ["."]:
        return None
    return tokens[0]


def starts_with_query(script: str) -> bool:
    """Return whether a script's very first word, with no comment before it, starts a query that changes nothing."""
    tokens = tokenize(script)
    first = next(tokens, None)
    if first is None or first.gap.strip():
        return False
    if first.key == "WITH":
        return not any(token.key in _CHANGES for token in tokens)
    return first.key in ("SELECT", "FROM")
