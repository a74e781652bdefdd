"""The errors that the package raises, in the classes of PEP 249."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SHOWN_WIDTH = 100
_MOST_CHOICES = 30
_PASSWORD = re.compile(r"""(?i)(password['"]?\s*=?\s*e?')((?:[^']|'')*)|(password=)([^\s'"&;]+)""")


def masked(sql: str) -> str:
    """Return SQL with stars for the characters of any password."""
    return _PASSWORD.sub(lambda match: (match[1] or match[3]) + "*" * len(match[2] or match[4] or ""), sql)


def is_unicode(text: str) -> bool:
    """Return whether a text has no lone surrogate, which Python makes of undecodable bytes, and no engine takes."""
    return text.isascii() or not re.search(r"[\ud800-\udfff]", text)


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
        """Return the part of the line around the span, with carets under it."""
        line_start = self.source.rfind("\n", 0, self.start) + 1
        left = max(line_start, self.start - _SHOWN_WIDTH // 2)
        line = masked(self.source)[left : left + _SHOWN_WIDTH].partition("\n")[0].expandtabs(1).rstrip()
        prefix = f"LINE {self.line}: ..." if left > line_start else f"LINE {self.line}: "
        width = max(1, min(self.end, left + len(line)) - self.start)
        indent = " " * (len(prefix) + self.start - left)
        return f"{prefix}{line}\n{indent}{'^' * width}"


class Warning(builtins.Warning):
    """PEP 249 asks for this class. Notices go to the logger `indb_trees`, so it is never raised."""


class Error(Exception):
    """Every error that indb_trees raises. `span` is the place in the SQL, where there is one."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return f"{self.message}\n\n{self.span.underlined()}" if self.span else self.message

    def __reduce__(self) -> tuple[Any, ...]:
        # A class that `_both` made cannot be imported by its name, so it is made again.
        if vars(type(self)).get("_is_joined"):
            return _rebuilt, (*type(self).__bases__, self.message), vars(self)
        return type(self), (self.message,), vars(self)


class InterfaceError(Error):
    """A connection or a cursor is used after it was closed."""


class DatabaseError(Error):
    """A statement failed."""


class DataError(DatabaseError):
    """A value is out of range, or cannot be converted."""


class OperationalError(DatabaseError):
    """The database is out of reach or out of memory, or a transaction cannot go on."""


class IntegrityError(DatabaseError):
    """A constraint would be broken."""


class InternalError(DatabaseError):
    """The engine reports one, or indb_trees met an exception that it did not expect, which is then the cause."""


class ProgrammingError(DatabaseError):
    """The SQL, a call or its input is refused."""


class NotSupportedError(DatabaseError):
    """The engine cannot do this."""


_KINDS = (DataError, OperationalError, IntegrityError, InternalError, ProgrammingError, NotSupportedError)
# By the first two characters of a SQLSTATE.
_KIND_OF_STATE: dict[str, type[Error]] = {
    **dict.fromkeys(["08", "40", "53", "54", "57", "58"], OperationalError),
    "0A": NotSupportedError,
    "22": DataError,
    "23": IntegrityError,
    "XX": InternalError,
}


def class_of_sqlstate(state: str) -> type[Error]:
    """Return the class of PEP 249 for an error that has this SQLSTATE, which may be empty."""
    return _KIND_OF_STATE.get(state[:2], ProgrammingError)


def also_ours(error: Exception, message: str, kind: type[Error] = DatabaseError) -> Error:
    """Return an error that is both of `error`'s class and of ours: its namesake in PEP 249, or else `kind`."""
    names = {base.__name__ for base in type(error).__mro__}
    kind = next((ours for ours in (*_KINDS, InterfaceError) if ours.__name__ in names), kind)
    return _rebuilt(kind, type(error), message)


def _rebuilt(kind: type, original: type, message: str) -> Error:
    return _both(kind, original)(message)


@cache
def _both(kind: type, original: type) -> type[Error]:
    return type(original.__name__, (kind, original), {"__module__": __name__, "_is_joined": True})


def wrong_type(name: str, wanted: str, value: object) -> Error:
    """Return the error for a public function's argument of the wrong type. It is a TypeError too."""
    return also_ours(TypeError(), f"{name} must be {wanted}, not {type(value).__name__}.", ProgrammingError)


@contextmanager
def guarded() -> Iterator[None]:
    """Let no exception out but one of PEP 249's classes of ours. A KeyboardInterrupt is no error, and passes."""
    try:
        yield
    except Error as error:
        if type(error) is Error:
            # It is a refusal of ours.
            error.__class__ = ProgrammingError
        raise
    except MemoryError as error:
        raise also_ours(MemoryError(), "Python ran out of memory.", OperationalError) from error
    except RecursionError as error:
        raise ProgrammingError("The statement or a value nests deeper than Python's recursion limit.") from error
    except ModuleNotFoundError as error:
        message = f"This needs the package {error.name}, which is not installed."
        raise also_ours(error, message, NotSupportedError) from error
    except Exception as error:
        raise InternalError(masked(f"indb_trees did not expect this {type(error).__name__}: {error}")) from error


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function that users call raise only our errors, as `guarded` does."""

    @wraps(function)
    def guarding(*arguments: P.args, **keywords: P.kwargs) -> T:
        with guarded():
            try:
                return function(*arguments, **keywords)
            except TypeError as error:
                # If it has passed through no other frame, the arguments did not fit the signature.
                if error.__traceback__ and not error.__traceback__.tb_next:
                    raise also_ours(error, f"{error}.", ProgrammingError) from None
                raise

    return guarding


@contextmanager
def pointing_at(span: Span | None) -> Iterator[None]:
    """Give `span` to an error that has no place of its own."""
    try:
        yield
    except Error as error:
        error.span = error.span or span
        raise


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `choices`, or lists them if none is near."""
    by_key = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower(), by_key, n=1):
        return f"Did you mean {by_key[near[0]]}?"
    names = list(by_key.values())
    if not names:
        return "There are none."
    shown = names if len(names) <= _MOST_CHOICES else [*names[:_MOST_CHOICES], "..."]
    return f"Choose from: {', '.join(shown)}."
