"""Giving an alias to each call and each subquery in the user's FROM clauses that lacks one. Some engines need that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from indb_trees.syntax.tokens import Token

_QUERY_STARTS = {"SELECT", "WITH", "VALUES", "TABLE"}
# Each of these can follow a bracketed query as a part of a larger query.
_QUERY_TAILS = {"UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR"}
_VERBS = {"SELECT", "UPDATE", "DELETE"}
# The first words of the clauses that can come before or after a FROM clause.
_OTHER_CLAUSES = {*_VERBS, "WHERE", "GROUP", "HAVING", "WINDOW", "RETURNING", *_QUERY_TAILS}
# In a FROM clause, an item follows each of these. A bracket there opens a join.
_BEFORE_ITEM = {"FROM", "JOIN", "LATERAL", "USING", ",", "("}
_JOIN_WORDS = {"ON", "USING", "JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL"}
_NEVER_ALIASES = {*_JOIN_WORDS, *_OTHER_CLAUSES, "WITH"}


@dataclass
class _Level:
    """What is known about the statement itself, or about the inside of one pair of brackets."""

    # The brackets stand where a FROM item does; and if so, whether straight inside other brackets that do.
    is_item: bool = False
    starts_outer_item: bool = False
    # They hold a query or a call's clauses, and not a join.
    needs_alias: bool = False
    # The first word of the clause that is being read.
    clause: str | None = None


def with_aliases(tokens: Sequence[Token]) -> list[Token]:
    """Return a statement's tokens with the missing aliases. Each has the span of its bracket, so no error moves.

    A query or a call that is itself an ON input is in no FROM clause, and gets none.
    """
    ends = [end for end in _item_ends(tokens) if not _is_alias(tokens, end + 1)]
    numbers = {end: number for number, end in enumerate(ends)}
    result = []
    for at, token in enumerate(tokens):
        touches_alias = at - 1 in numbers and token.is_name and not token.gap
        result.append(replace(token, gap=" ") if touches_alias else token)
        if at in numbers:
            words = ("AS", f"indb_{numbers[at]}")
            result += [Token("word", token.span, word.upper(), word) for word in words]
    return result


def _item_ends(tokens: Sequence[Token]) -> Iterator[int]:
    """Yield the position of the closing bracket of each call and each subquery that is a FROM item."""
    levels = [_Level()]
    for at, token in enumerate(tokens):
        level = levels[-1]
        if token.key in ("(", "["):
            levels.append(_opened(tokens, at, level))
        elif token.key in (")", "]") and len(levels) > 1:
            levels.pop()
            if not (level.is_item and level.needs_alias):
                continue
            if level.starts_outer_item and _key(tokens, at + 1) in {")", *_QUERY_TAILS}:
                # As in ((SELECT 1) UNION ...), the outer brackets hold a query after all.
                levels[-1].needs_alias = True
            else:
                yield at
        else:
            level.clause = _clause_after(tokens, at, level.clause)


def _clause_after(tokens: Sequence[Token], at: int, clause: str | None) -> str | None:
    key = tokens[at].key
    if clause:
        return key if key in _OTHER_CLAUSES or _is_from(tokens, at) else clause
    if key == "JOIN":
        # An ON input can be a join in brackets.
        return "FROM"
    # FROM also occurs in the brackets of extract and trim, where no verb precedes it.
    return key if key in _VERBS else None


def _opened(tokens: Sequence[Token], at: int, outer: _Level) -> _Level:
    """Describe the brackets that open at `at`."""
    first = _key(tokens, at + 1)
    is_call = first == "ON"
    before = _call_start(tokens, at) - 1 if is_call else at - 1
    lead = _key(tokens, before)
    follows_lead = _is_from(tokens, before) if lead == "FROM" else lead in _BEFORE_ITEM
    if tokens[at].key != "(" or outer.clause != "FROM" or not follows_lead:
        return _Level()
    # In USING (values), the word is a column's name.
    is_query = first in _QUERY_STARTS and _key(tokens, at + 2) not in (",", ")")
    if is_call or is_query:
        return _Level(is_item=True, starts_outer_item=lead == "(", needs_alias=True)
    return _Level(is_item=True, starts_outer_item=lead == "(", clause="FROM")


def _call_start(tokens: Sequence[Token], bracket: int) -> int:
    """Return where the `[db.]Name[@place]` before a call's bracket starts."""
    start = bracket - 1
    while _key(tokens, start - 1) in (".", "@"):
        start -= 2
    return start


def _is_from(tokens: Sequence[Token], at: int) -> bool:
    """Whether a token is FROM, other than that of IS DISTINCT FROM."""
    return _key(tokens, at) == "FROM" and _key(tokens, at - 1) != "DISTINCT"


def _is_alias(tokens: Sequence[Token], at: int) -> bool:
    """Whether an alias starts here, with or without AS."""
    return at < len(tokens) and tokens[at].is_name and tokens[at].key not in _NEVER_ALIASES


def _key(tokens: Sequence[Token], at: int) -> str | None:
    return tokens[at].key if 0 <= at < len(tokens) else None
