"""Writing SQL: what every engine shares, and the pieces that each must supply."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.dialect.conversions import Conversions
from indb_trees.engines.base.dialect.types import Column
from indb_trees.engines.base.idioms import Idioms


class Dialect(Conversions):
    """The writer of all SQL that engines do not read alike. Positions in lists count from 0."""

    # The engine's name, for messages.
    title: ClassVar[str]
    # The most inputs that a scratch table holds as columns.
    most_columns: ClassVar[float] = math.inf
    # In a scratch table's query: a number that differs for each row, and rises with their order.
    serial: ClassVar[str] = "row_number() OVER ()"

    @abstractmethod
    def idioms(self) -> Idioms:
        """Return how the engine says what Teradata's SQL means."""

    def plans(self) -> Sequence[type]:
        """Return the engine's subclasses of `Plan`. They import pandas, so they are loaded on first use."""
        return ()

    # Parts of a statement

    def own_name(self, name: str) -> str:
        """Return the spelling, without quotes, of an output column whose name we make up."""
        return name

    def parameter(self, name: str) -> str:
        """Write the placeholder of a named parameter."""
        return f"${name}"

    @abstractmethod
    def file(self, path: str) -> str:
        """Write a FROM item that reads a file, or raise if the engine cannot."""

    def range(self, start: int, stop: int) -> str:
        """Write a table function of the integers from `start` up to but not `stop`. The caller adds its alias."""
        return f"range({start}, {stop})"

    def beside(self, rows: str, kept: Sequence[str], query: Callable[[str, bool], str]) -> str:
        """Write a query of the `kept` columns of `rows`, beside those that `query` works out for each row.

        `query` is given a query of rows, and whether it must pass the `kept` columns on.
        """
        return query(rows, True)

    @abstractmethod
    def checked(self, value: str, is_wrong: str, *message: str) -> str:
        """Write `value` with a check: if `is_wrong`, the query fails with the texts of `message`, joined."""

    # Numbers

    def varying(self, value: float) -> str:
        """Write a constant that differs between statements which are otherwise alike."""
        return self.number(value) if isinstance(value, float) else str(value)

    def rounded(self, sql: str) -> str:
        """Write the BIGINT that is nearest to a DOUBLE."""
        return f"CAST({sql} AS BIGINT)"

    def is_whole(self, sql: str) -> str:
        """Write the condition that a DOUBLE has no fraction."""
        return f"{sql} = floor({sql})"

    @abstractmethod
    def quotient(self, sql: str, divisor: object) -> str:
        """Write the quotient of two integers, without the fraction."""

    @abstractmethod
    def hash(self, *expressions: str) -> str:
        """Write a 64-bit key that depends on every expression."""

    def key(self, bits: int) -> str:
        """Write a constant of the type that `hash` gives, from 64 bits without a sign."""
        return f"CAST({self.varying(bits - 2**63)} AS BIGINT)"

    @abstractmethod
    def uniform(self, key: str, salt: str) -> str:
        """Write a draw from [0, 1) that `key` and `salt`, both results of `hash`, fix."""

    # Aggregates

    def about_distinct(self, sql: str) -> str:
        """Write an aggregate that counts the distinct values, perhaps roughly."""
        return f"approx_count_distinct({sql})"

    def extreme(self, which: str, sql: str, column: Column) -> str:
        """Write the aggregate `which`, min or max, of values of this column's type."""
        return f"{which}({sql})"

    @abstractmethod
    def quantiles(self, sql: str, shares: Sequence[float]) -> str:
        """Write an aggregate that gives a list of interpolated quantiles."""

    def sorted_text(self, sql: str) -> str:
        """Write an aggregate that sorts texts and joins them."""
        return f"string_agg({sql}, '' ORDER BY {sql})"

    def collected(self, sql: str) -> str:
        """Write an aggregate that lists the values, NULLs too. The lists of one group are in the same order."""
        return f"array_agg({sql})"

    # Lists

    def array(self, items: Sequence[str], type: str | None = None) -> str:
        """Write a list of expressions. Without a `type`, there must be an item."""
        array = f"ARRAY[{', '.join(items)}]"
        return f"{array}::{self.type(type)}[]" if type else array

    @abstractmethod
    def constants(self, values: Iterable[object], type: str) -> str:
        """Write a constant list of numbers or booleans, as one string, which parses far faster than literals."""

    def element(self, array: str, index: str) -> str:
        """Write the item of a list at a position."""
        return f"({array})[{index} + 1]"

    def lookup(self, values: Iterable[object], type: str, index: str) -> str:
        """Write the constant `values[index]`."""
        return self.element(self.constants(values, type), index)

    def pick(self, expressions: Sequence[str], index: str) -> str:
        """Write `expressions[index]`."""
        return expressions[0] if len(expressions) == 1 else self.element(self.array(expressions), index)

    @abstractmethod
    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        """Write the constant `bits[index]`, as 0 or 1."""

    def position(self, array: str, value: str) -> str:
        """Write the position at which a value first occurs in a list, or NULL."""
        return f"(array_position({array}, {value}) - 1)"

    def greatest_of(self, terms: Sequence[str]) -> str:
        """Write the position of the greatest term, or of the first such."""
        return self.position(self.array(terms), self.greatest(terms))

    @abstractmethod
    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        """Write the position of a text in `levels`, or NULL. Its cost for a row does not grow with their number."""

    @abstractmethod
    def text_at(self, texts: Sequence[str], index: str) -> str:
        """Write the constant `texts[index]`."""

    def translated(self, sql: str, texts: Mapping[str, str]) -> str:
        """Write the constant `texts[sql]`, or NULL if there is none."""
        return self.text_at(list(texts.values()), self.level_number(sql, list(texts)))

    def unnested(self, arrays: Mapping[str, str]) -> str:
        """Write select items that turn a row into one for each position in lists of one length. The keys name them."""
        return ", ".join(f"unnest({array}) AS {name}" for name, array in arrays.items())

    def loaded(self, array: str) -> str:
        """Write a select item for a list that will be read many times."""
        return array

    @abstractmethod
    def has_repeats(self, array: str) -> str:
        """Write the condition that an item other than NULL occurs twice in a list."""

    @abstractmethod
    def spread(self, array: str) -> str:
        """Write the sample standard deviation of a list."""

    @abstractmethod
    def weighted_median(self, values: str, weights: str) -> str:
        """Write the least of a list of values at which their weights reach half of the total."""


def bit_digits(bits: NDArray[np.bool_]) -> str:
    """Return a 0 or a 1 for each bit, as one text."""
    return (bits.astype(np.uint8) + ord("0")).tobytes().decode()
