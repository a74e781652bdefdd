"""The terms in which the catalogue declares a function."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import TypeVar

from indb_trees.errors import suggestion
from indb_trees.learn.binned import Binned
from indb_trees.learn.settings import Fit, Progress, Settings


class Values(ABC):
    """What an argument takes."""

    is_list = False

    @abstractmethod
    def describe(self) -> str: ...

    def parse(self, text: str) -> object:
        """Raises ValueError, with any advice, if `text` is not what `describe` says."""
        return text


class Flag(Values):
    def describe(self) -> str:
        return "true or false"

    def parse(self, text: str) -> bool:
        if (word := text.strip().lower()) not in ("true", "t", "yes", "y", "1", "false", "f", "no", "n", "0"):
            raise ValueError
        return word[0] in "ty1"


@dataclass(frozen=True)
class Whole(Values):
    low: int = -(2**63)
    high: int = 2**63 - 1

    def describe(self) -> str:
        if self.high < Whole.high:
            return f"a whole number from {self.low} to {self.high}"
        return f"a whole number of at least {self.low}" if self.low > Whole.low else "a 64-bit whole number"

    def parse(self, text: str) -> int:
        try:
            number = Decimal(text)
            if self.low <= number <= self.high and number == int(number):
                return int(number)
        except InvalidOperation:
            pass
        raise ValueError


@dataclass(frozen=True)
class Real(Values):
    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False

    def describe(self) -> str:
        if self.high < math.inf:
            return f"a number {'above {} and at most {}' if self.excludes_low else 'from {} to {}'}".format(
                self.low, self.high
            )
        return f"a number of at least {self.low}" if self.low > -math.inf else "a number"

    def parse(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            raise ValueError from None
        if not (math.isfinite(number) and self.low <= number <= self.high) or (
            self.excludes_low and number == self.low
        ):
            raise ValueError
        return number


class Choice(Values):
    def __init__(self, *options: str) -> None:
        self.options = options

    def describe(self) -> str:
        return f"{', '.join(self.options[:-1])} or {self.options[-1]}"

    def parse(self, text: str) -> str:
        if (word := text.strip().lower()) not in self.options:
            raise ValueError(suggestion(word, self.options))
        return word


@dataclass(frozen=True)
class Text(Values):
    meaning: str
    is_list: bool = False

    def describe(self) -> str:
        return self.meaning


@dataclass(frozen=True)
class Named:
    name: str
    help: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Argument(Named):
    values: Values = Text("text")
    default: object = None
    is_required: bool = False


@dataclass(frozen=True)
class Function(Named):
    inputs: tuple[Named, ...] = ()
    outputs: tuple[Named, ...] = ()
    arguments: tuple[Argument, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Trainer(Function):
    fit: Callable[[Binned, Settings, Progress], Fit]
    # Whether a numeric response means regression unless the call says otherwise.
    regresses_numbers: bool = False
    default_output: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scorer(Function):
    # The trainer whose models it takes; None for any.
    trainer: str | None
    # The order of its output, from "id", "prediction", "confidence", "tree", "prob" and "accumulated".
    layout: tuple[str, ...]
    # On key-value input it returns `pred_label` and `prob_for_label_<label>`.
    has_label_columns: bool = False


N = TypeVar("N", bound=Named)


def find(name: str, among: Iterable[N]) -> N | None:
    """Names ignore case and underscores."""
    key = name.replace("_", "").lower()
    return next(
        (item for item in among if key in (n.replace("_", "").lower() for n in (item.name, *item.aliases))), None
    )
