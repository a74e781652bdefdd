"""The types of value that an argument can take: how each is described, and how it is read from text."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Generic, TypeVar

from indb_trees.errors import suggestion

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_TRUE_WORDS = ("true", "t", "yes", "y", "1")
_FALSE_WORDS = ("false", "f", "no", "n", "0")
_LEAST_BIGINT = -(2**63)
_GREATEST_BIGINT = 2**63 - 1


def name_key(name: str) -> str:
    """Return a name without its case, blanks and underscores, none of which count."""
    return "".join(name.replace("_", "").lower().split())


class ValueType(ABC, Generic[T_co]):
    """What an argument takes. `T_co` is the value that Python gets."""

    # The argument may have several items. Each is parsed as a list of one, and the lists are joined.
    is_list = False

    @abstractmethod
    def describe(self) -> str:
        """Return the words that complete "The argument takes ..."."""

    @abstractmethod
    def parse(self, text: str) -> T_co:
        """Return the value of one item, or raise ValueError, with any advice as its message."""


class Flag(ValueType[bool]):
    def describe(self) -> str:
        return "true or false"

    def parse(self, text: str) -> bool:
        word = text.strip().lower()
        if word not in _TRUE_WORDS + _FALSE_WORDS:
            raise ValueError
        return word in _TRUE_WORDS


@dataclass(frozen=True)
class WholeNumber(ValueType[int]):
    low: int = _LEAST_BIGINT
    high: int = _GREATEST_BIGINT
    # What -1 means, if it is allowed.
    minus_one: str | None = None

    def describe(self) -> str:
        if self.minus_one:
            return f"{WholeNumber(self.low, self.high).describe()}, or -1 for {self.minus_one}"
        if self.high < _GREATEST_BIGINT:
            return f"a whole number from {self.low} to {self.high}"
        if self.low > _LEAST_BIGINT:
            return f"a whole number of at least {self.low}"
        return "a 64-bit whole number"

    def parse(self, text: str) -> int:
        try:
            number = Decimal(text)
            is_allowed = self.low <= number <= self.high or (self.minus_one and number == -1)
        except InvalidOperation:
            raise ValueError from None
        if not is_allowed or number != int(number):
            raise ValueError
        return int(number)


@dataclass(frozen=True)
class RealNumber(ValueType[float]):
    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False
    excludes_high: bool = False

    def describe(self) -> str:
        if self.excludes_high:
            return f"a number between {self.low} and {self.high}"
        if self.high < math.inf and self.excludes_low:
            return f"a number above {self.low} and at most {self.high}"
        if self.high < math.inf:
            return f"a number from {self.low} to {self.high}"
        if self.excludes_low:
            return f"a number above {self.low}"
        if self.low > -math.inf:
            return f"a number of at least {self.low}"
        return "a number"

    def parse(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            # Python's own message would be shown as advice.
            raise ValueError from None
        if not (math.isfinite(number) and self.low <= number <= self.high):
            raise ValueError
        if (self.excludes_low and number == self.low) or (self.excludes_high and number == self.high):
            raise ValueError
        return number


class Choice(ValueType[str]):
    """One of some words. `synonyms` maps other words to the options that they mean."""

    def __init__(self, *options: str, synonyms: Mapping[str, str] | None = None) -> None:
        self.options = options
        self._meanings = {name_key(option): option for option in options}
        for synonym, option in (synonyms or {}).items():
            self._meanings[name_key(synonym)] = option

    def describe(self) -> str:
        *others, last = self.options
        return f"{', '.join(others)} or {last}" if others else last

    def parse(self, text: str) -> str:
        if name_key(text) not in self._meanings:
            raise ValueError(suggestion(text.strip(), self.options))
        return self._meanings[name_key(text)]


@dataclass(frozen=True)
class Text(ValueType[str]):
    """Any text. `meaning` says what it should name."""

    meaning: str

    def describe(self) -> str:
        return self.meaning

    def parse(self, text: str) -> str:
        return text


class Several(ValueType[list[T]]):
    """One or more items of one type."""

    is_list = True

    def __init__(self, each: ValueType[T], description: str | None = None) -> None:
        self._each = each
        self._description = description or f"values, each {each.describe()}"

    def describe(self) -> str:
        return self._description

    def parse(self, text: str) -> list[T]:
        return [self._each.parse(text)]


def texts(meaning: str) -> Several[str]:
    """Return the type of a list of any texts."""
    return Several(Text(meaning), meaning)


COLUMN = Text("a column")
COLUMNS = texts("columns or ranges")
LABEL = Text("a label")
LABELS = texts("labels")
NAME = Text("a name")
SHARE = RealNumber(0, 1, excludes_low=True)
PROPER_SHARE = RealNumber(0, 1, excludes_low=True, excludes_high=True)
