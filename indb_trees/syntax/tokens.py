"""Cutting SQL into tokens, so that nothing inside a string or a comment is taken for a call."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from indb_trees.errors import Span

_TOKEN = re.compile(
    r"""
      (?P<blank>     [\s\ufeff]+ | --[^\r\n]* )
    | (?P<comment>   /\* )
    | (?P<escaped>   [eE]'(?:[^'\\]|\\.|'')*+' )
    | (?P<string>    '(?:[^']|'')*+' )
    | (?P<quoted>    "(?:[^"]|"")*+" )
    | (?P<dollars>   (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
    | (?P<parameter> \?\d* | \$\w+ )
    | (?P<number>    (?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)? )
    | (?P<word>      [^\W\d][\w$]* )
    | (?P<unclosed>  ['"].* )
    | (?P<symbol>    <[-=]> | ->>? | [<>!=:^]= | <[<>@] | [>@=]> | :: | // | \*\* | \|\| | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


@dataclass(frozen=True)
class Token:
    kind: str
    span: Span
    # Upper case for a word, the text itself for a symbol, otherwise empty: what the grammar matches on.
    key: str
    # It differs from the span's text in a translated statement.
    text: str
    # The blanks and comments before it.
    gap: str = " "

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def value(self) -> str:
        """The text without its quotes."""
        text = self.text
        if self.kind in ("string", "quoted"):
            return text[1:-1].replace(text[0] * 2, text[0])
        if self.kind == "dollars":
            width = text.index("$", 1) + 1
            return text[width:-width]
        return text


def tokenize(sql: str, position: int = 0) -> Iterator[Token]:
    previous = Token("end", Span(sql, position, position), "", "")
    while match := _TOKEN.match(sql, position):
        kind = match.lastgroup or ""
        position = _comment_end(sql, match.start()) if kind == "comment" else match.end()
        if kind not in ("blank", "comment"):
            # After a dot, a word is a name and never a keyword.
            key = match[0].upper() if kind == "symbol" or (kind == "word" and previous.key != ".") else ""
            previous = Token(
                kind, Span(sql, match.start(), position), key, match[0], sql[previous.span.end : match.start()]
            )
            yield previous


def spelt(tokens: Iterable[Token]) -> str:
    return "".join(token.gap + token.text for token in tokens)


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)
