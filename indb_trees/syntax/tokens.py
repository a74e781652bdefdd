"""Cutting SQL into tokens, so that nothing inside a string or a comment is taken for a call."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Unquoted
from indb_trees.errors import Span

_TOKEN = r"""
      (?P<blank>     [\s\ufeff]+ | --[^\r\n]* )
    | (?P<comment>   /\* )
    | (?P<escaped>   [eE]'(?:[^'\\]|\\.|'')*+' )
    | (?P<string>    '(?:[^']|'')*+' )
    | (?P<quoted>    "(?:[^"]|"")*+" | `(?:[^`]|``)*+` )
    | (?P<dollars>   (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
    | (?P<parameter> \?\d* | \$\w+ )
    | (?P<number>    (?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)? )
    | (?P<word>      [^\W\d][\w$]* )
    | (?P<unclosed>  ['"].* )
    | (?P<symbol>    <[-=]> | ->>? | [<>!=:^]= | <[<>@] | [>@=]> | :: | // | \*\* | \|\| | . )
    """
_SPARK_TEXT = (
    r"""(?P<raw> [rR]'[^']*+' | [rR]"[^"]*+" ) | (?P<backslashed> '(?:[^'\\]|\\.|'')*+' | "(?:[^"\\]|\\.|"")*+" ) |"""
)
_TOKENS = {own: re.compile(_SPARK_TEXT * own + _TOKEN, re.VERBOSE | re.DOTALL) for own in (False, True)}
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
        if self.kind in ("backslashed", "escaped"):
            text = text.lstrip("eE")
            return re.sub(rf"(?s)\\u([0-9a-fA-F]{{4}})|[\\{text[0]}](.)", _unescaped, text[1:-1])
        if self.kind == "dollars":
            width = text.index("$", 1) + 1
            return text[width:-width]
        return Unquoted(text) if self.kind == "word" else text

    @property
    def is_text(self) -> bool:
        return self.kind in ("string", "backslashed", "escaped", "dollars")


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}.get(match[2], match[2])


def tokenize(sql: str, position: int = 0, is_spark: bool = False) -> Iterator[Token]:
    """In Spark's SQL, either kind of quotes holds a text, in which a backslash escapes."""
    previous = Token("end", Span(sql, position, position), "", "")
    while match := _TOKENS[is_spark].match(sql, position):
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
