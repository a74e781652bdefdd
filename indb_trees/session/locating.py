"""Pointing an engine's error at the SQL that the user wrote, and not at the SQL that it was sent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from indb_trees.errors import Error, Span
from indb_trees.syntax.tokens import tokenize

_EXCERPT = re.compile(r"\n\nLINE (\d+): ((?:\.\.\.)?)(.*)\n( *)\^")
_NAMED = re.compile(r'(?:with name|at or near|olumn|named) "?([^"\s]+)')


@contextmanager
def in_users_terms(span: Span) -> Iterator[None]:
    """Give an error in the block a place within `span`, instead of the engine's excerpt."""
    try:
        yield
    except Error as error:
        error.span = error.span or _place(error.message, span)
        error.message = error.message.partition("\n\nLINE ")[0]
        raise


def _place(message: str, span: Span) -> Span:
    """Return the token at the engine's caret, or else the first that the message names, or else all of `span`."""
    tokens = list(tokenize(span.source[: span.end], span.start))
    caret = _caret(message, span)
    found = [token for token in tokens if token.span.start == caret]
    named = _NAMED.search(message)
    if named and not found:
        found = [token for token in tokens if token.value.lower() == named[1].lower()]
    return Span(span.source, found[0].span.start, found[0].span.end) if found else span


def _caret(message: str, span: Span) -> int | None:
    """Return where the engine's caret points in the user's SQL, if the text of its excerpt is the user's."""
    excerpt = _EXCERPT.search(message)
    if not excerpt:
        return None
    number, dots, text, indent = excerpt.groups()
    line_start = sum(map(len, span.text.splitlines(keepends=True)[: int(number) - 1]))
    text_start = span.text.find(text.removesuffix("..."), line_start)
    if text_start < 0:
        return None
    return span.start + text_start + len(indent) - len(f"LINE {number}: {dots}")
