"""The errors that the package raises."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

_SHOWN_WIDTH = 100
_PASSWORD = re.compile(r"""(?i)(password['"]?\s*=?\s*e?')((?:[^']|'')*)|(password=)([^\s'"&;]+)""")


def masked(sql: str) -> str:
    """With stars for the characters of any password."""
    return _PASSWORD.sub(lambda match: (match[1] or match[3]) + "*" * len(match[2] or match[4] or ""), sql)


@dataclass(frozen=True)
class Span:
    """A stretch of the SQL that the user wrote."""

    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.rfind("\n", 0, self.start)

    def underlined(self) -> str:
        line_start = self.source.rfind("\n", 0, self.start) + 1
        left = max(line_start, self.start - _SHOWN_WIDTH // 2)
        line = masked(self.source)[left : left + _SHOWN_WIDTH].partition("\n")[0].expandtabs(1).rstrip()
        prefix = f"LINE {self.line}: {'...' * (left > line_start)}"
        width = max(1, min(self.end, left + len(line)) - self.start)
        return f"{prefix}{line}\n{' ' * (len(prefix) + self.start - left)}{'^' * width}"


class Error(Exception):
    """Every error that indb_trees raises. `span` is the place in the SQL, where there is one."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return f"{self.message}\n\n{self.span.underlined()}" if self.span else self.message


class InternalError(Error):
    """A fault in indb_trees itself. Its cause is the exception that was not expected."""


def also_ours(error: Exception, message: str) -> Error:
    """An error that is both ours and of the class of a driver's."""
    original: type = type(error)
    return _subclass_of(original)(message)


@cache
def _subclass_of(original: type) -> type[Error]:
    return type(original.__name__, (Error, original), {"__module__": Error.__module__})


@contextmanager
def pointing_at(span: Span | None) -> Iterator[None]:
    """Give `span` to an error that has no place of its own."""
    try:
        yield
    except Error as error:
        error.span = error.span or span
        raise


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them if none is near."""
    by_key = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower(), by_key, n=1):
        return f"Did you mean {by_key[near[0]]}?"
    names = list(by_key.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' * (len(names) > 30)}." if names else "There are none."
