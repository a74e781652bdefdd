"""Cutting SQL into tokens, so that nothing inside a string or a comment is taken for a call."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Unquoted
from indb_trees.errors import Span

_PATTERN = r"""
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
_BACKSLASHED_TEXTS = r"""
      (?P<raw>         [rR]'[^']*+' | [rR]"[^"]*+" )
    | (?P<backslashed> '(?:[^'\\]|\\.|'')*+' | "(?:[^"\\]|\\.|"")*+" )
    """
_TOKEN = re.compile(_PATTERN, re.VERBOSE | re.DOTALL)
_TOKEN_WITH_BACKSLASHES = re.compile(f"{_BACKSLASHED_TEXTS} | {_PATTERN}", re.VERBOSE | re.DOTALL)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}


@dataclass(frozen=True)
class Token:
    """A word, a constant or a symbol, with its place in the user's SQL."""

    # The name of its group in the patterns above, or "end" after the last one.
    kind: str
    span: Span
    # What the grammar matches on: upper case for a word, the text itself for a symbol, and otherwise empty.
    key: str
    # It differs from the span's text in a translated statement.
    text: str
    # The blanks and comments before it.
    gap: str = " "

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def is_text(self) -> bool:
        return self.kind in ("string", "backslashed", "escaped", "dollars")

    @property
    def value(self) -> str:
        """The text without its quotes and escapes."""
        text = self.text
        if self.kind in ("string", "quoted"):
            quote = text[0]
            return text[1:-1].replace(quote + quote, quote)
        if self.kind in ("backslashed", "escaped"):
            text = text.lstrip("eE")
            quote = text[0]
            return re.sub(rf"(?s)\\u([0-9a-fA-F]{{4}})|[\\{quote}](.)", _unescaped, text[1:-1])
        if self.kind == "dollars":
            tag_width = text.index("$", 1) + 1
            return text[tag_width:-tag_width]
        return Unquoted(text) if self.kind == "word" else text


def tokenize(sql: str, position: int = 0, has_backslashed_texts: bool = False) -> Iterator[Token]:
    """Yield the tokens from `position` on.

    With `has_backslashed_texts`, either kind of quotes holds a text, in which a backslash escapes.
    """
    pattern = _TOKEN_WITH_BACKSLASHES if has_backslashed_texts else _TOKEN
    previous = Token("end", Span(sql, position, position), "", "")
    while match := pattern.match(sql, position):
        kind = match.lastgroup or ""
        start = match.start()
        position = _comment_end(sql, start) if kind == "comment" else match.end()
        if kind in ("blank", "comment"):
            continue
        # After a dot, a word is a name and never a keyword.
        has_key = kind == "symbol" or (kind == "word" and previous.key != ".")
        key = match[0].upper() if has_key else ""
        previous = Token(kind, Span(sql, start, position), key, match[0], gap=sql[previous.span.end : start])
        yield previous


def text_of(tokens: Iterable[Token]) -> str:
    """Join tokens into SQL, each after its gap."""
    return "".join(token.gap + token.text for token in tokens)


def _unescaped(match: re.Match[str]) -> str:
    code_point, character = match.groups()
    return chr(int(code_point, 16)) if code_point else _ESCAPES.get(character, character)


def _comment_end(sql: str, start: int) -> int:
    """Return where a block comment ends. Such comments nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)
