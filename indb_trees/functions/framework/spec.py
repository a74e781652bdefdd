"""The terms in which the catalogue declares a function."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, TypeVar

from indb_trees.engines.base.database import Database
from indb_trees.errors import suggestion
from indb_trees.learn.settings import Fit, Progress, Settings
from indb_trees.learn.workspace.binned import Binned

if TYPE_CHECKING:
    from indb_trees.functions.framework.call import BoundCall
    from indb_trees.functions.framework.relation import Relation
    from indb_trees.functions.framework.running import Job, Query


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
    # What -1 means, if it is allowed.
    minus_one: str | None = None

    def describe(self) -> str:
        if self.minus_one:
            return f"{Whole(self.low, self.high).describe()}, or -1 for {self.minus_one}"
        if self.high < Whole.high:
            return f"a whole number from {self.low} to {self.high}"
        return f"a whole number of at least {self.low}" if self.low > Whole.low else "a 64-bit whole number"

    def parse(self, text: str) -> int:
        try:
            number = Decimal(text)
            if (self.low <= number <= self.high or (self.minus_one and number == -1)) and number == int(number):
                return int(number)
        except InvalidOperation:
            pass
        raise ValueError


@dataclass(frozen=True)
class Real(Values):
    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False
    excludes_high: bool = False

    def describe(self) -> str:
        if self.excludes_high:
            return f"a number between {self.low} and {self.high}"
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
            (self.excludes_low and number == self.low) or (self.excludes_high and number == self.high)
        ):
            raise ValueError
        return number


class Choice(Values):
    """Case, blanks and underscores do not count. Each of `others` is another name for an option."""

    def __init__(self, *options: str, others: Mapping[str, str] | None = None) -> None:
        self.options = options
        self.meanings = {_key(option): option for option in options} | {_key(k): v for k, v in (others or {}).items()}

    def describe(self) -> str:
        return f"{', '.join(self.options[:-1])} or {self.options[-1]}" if self.options[1:] else self.options[0]

    def parse(self, text: str) -> str:
        if _key(text) not in self.meanings:
            raise ValueError(suggestion(text.strip(), self.options))
        return self.meanings[_key(text)]


@dataclass(frozen=True)
class Text(Values):
    meaning: str
    is_list: bool = False

    def describe(self) -> str:
        return self.meaning


class Several(Values):
    is_list = True

    def __init__(self, each: Values) -> None:
        self.each = each

    def describe(self) -> str:
        return f"values, each {self.each.describe()}"

    def parse(self, text: str) -> object:
        return self.each.parse(text)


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
    # The argument that takes any values after the first.
    spills_into: str | None = None


@dataclass(frozen=True, kw_only=True)
class Function(Named):
    runner: Callable[[Database, BoundCall[Any], Mapping[str, Relation]], Job | Query]
    # It reads its inputs before the statement runs, where a query would only be a part of it.
    is_job: bool = False
    inputs: tuple[Named, ...] = ()
    outputs: tuple[Named, ...] = ()
    arguments: tuple[Argument, ...] = ()
    # It takes a trainer's name as Function, and that trainer's inputs and arguments.
    wraps_trainer: bool = False


@dataclass(frozen=True, kw_only=True)
class Trainer(Function):
    is_job: bool = True
    # Which of the four it is, under the ML Engine's name.
    family: str
    fit: Callable[[Binned, Settings, Progress], Fit]
    # Whether a numeric response means regression unless the call says otherwise.
    regresses_numbers: bool = False
    default_output: str | None = None
    # An OutputTable that is itself a model is replaced unasked.
    replaces_models: bool = False
    # A node of exactly MinNodeSize rows is not split.
    stops_at_min_node_size: bool = False


@dataclass(frozen=True, kw_only=True)
class Scorer(Function):
    # The family whose models it takes; None for any.
    trainer: str | None
    # The order of its output, from "id", "prediction", "confidence", "tree", "prob" and "accumulated".
    layout: tuple[str, ...]
    # On key-value input it returns `pred_label` and `prob_for_label_<label>`.
    has_label_columns: bool = False
    # How it spells prediction, confidence_lower, confidence_upper and prob_.
    spellings: tuple[str, str, str, str] = ("prediction", "confidence_lower", "confidence_upper", "prob_")


N = TypeVar("N", bound=Named)


def find(name: str, among: Iterable[N]) -> N | None:
    """Names ignore case and underscores."""
    return next((item for item in among if _key(name) in map(_key, (item.name, *item.aliases))), None)


def _key(name: str) -> str:
    return "".join(name.replace("_", "").lower().split())
