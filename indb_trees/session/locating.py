"""The engine's errors quote the SQL that it was sent. Point at the user's instead."""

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
    try:
        yield
    except Error as error:
        error.span = error.span or _place(error.message, span)
        error.message = error.message.partition("\n\nLINE ")[0]
        raise


def _place(message: str, span: Span) -> Span:
    """The token at the engine's caret, if the text there is the user's; or the first that the message names."""
    tokens = list(tokenize(span.source[: span.end], span.start))
    start = None
    if excerpt := _EXCERPT.search(message):
        number, dots, text, indent = excerpt.groups()
        caret, text = len(indent) - len(f"LINE {number}: {dots}"), text.removesuffix("...")
        line_start = sum(map(len, span.text.splitlines(keepends=True)[: int(number) - 1]))
        if (found := span.text.find(text, line_start)) >= 0:
            start = span.start + found + caret
    named = _NAMED.search(message)
    found_tokens = [t for t in tokens if t.span.start == start] or [
        t for t in tokens if named and t.value.lower() == named[1].lower()
    ]
    return Span(span.source, found_tokens[0].span.start, found_tokens[0].span.end) if found_tokens else span
