"""Stepping through a statement's tokens."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.errors import Error, Span
from indb_trees.syntax.tokens import Token

_DESCRIPTIONS = {"end": "the end of the statement", "unclosed": "a quote that is never closed"}


class TokenReader:
    """A position in a statement's tokens, which end with one of the kind "end" that is never passed."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        # A translation may have changed their order.
        last = max((token.span for token in tokens), key=lambda span: span.end)
        self.tokens = [*tokens, Token("end", Span(last.source, last.end, last.end), ";", "")]
        self.at = 0

    @property
    def next(self) -> Token:
        return self.peek(0)

    @property
    def previous(self) -> Token:
        return self.peek(-1)

    def peek(self, ahead: int) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        """Pass the next token, and return it."""
        token = self.next
        self.at += 1
        return token

    def accept(self, *keys: str) -> bool:
        """Pass the next token if it has one of `keys`, and say whether it has."""
        if self.next.key not in keys or self.next.kind == "end":
            return False
        self.at += 1
        return True

    def expect(self, key: str, wanted: str | None = None) -> None:
        """Pass the next token, which must have this key. `wanted` describes it in the error."""
        if not self.accept(key):
            shown = key if key.isalpha() else f"'{key}'"
            raise self.unexpected(wanted or shown)

    def name(self, wanted: str) -> str:
        """Read one name. `wanted` describes it in the error."""
        if not self.next.is_name:
            raise self.unexpected(wanted)
        return self.take().value

    def qualified_name(self) -> tuple[str, ...]:
        """Read names with dots between them."""
        parts = [self.name("a name")]
        while self.accept("."):
            parts.append(self.name("a name"))
        return tuple(parts)

    def unexpected(self, wanted: str) -> Error:
        """Return the error for finding the next token in place of what is `wanted`."""
        found = _DESCRIPTIONS.get(self.next.kind, self.next.text[:40])
        return Error(f"Expected {wanted}, but found {found}.", self.next.span)

    def span_from(self, first: int) -> Span:
        """Return the span of the tokens that were read since position `first`, and at least of that one."""
        spans = [token.span for token in self.tokens[first : max(self.at, first + 1)]]
        return Span(spans[0].source, min(span.start for span in spans), max(span.end for span in spans))
