"""Writing SQL: what every database shares, and the pieces that each must supply."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from indb_trees.engines.base.idioms import Idioms

# How a text starts if it has a date, or only a time; and how a time zone follows the time.
_DATED = r"^\s*([-+]?\d{4,}[-/]|[-+]?infinity\s*$)"
_FAR_DATE = r"^\s*[-+]?\d{6,}-[^:]*$"
_TIME_OF_DAY = r"^\s*\d+:[\d:.]+(z|[-+][\d:]+)?\s*$"
_ZONED = r":\d\d(\.\d+)?\s*([-+]|[ac-z]|b[^c])"


class Family(StrEnum):
    """What a column's type means to a tree."""

    NUMBER = "number"
    TIME = "time"
    INTERVAL = "interval"
    BOOLEAN = "boolean"
    TEXT = "text"
    OTHER = "other"


class Clock(StrEnum):
    """What the values of a time type count from. Each is named for the type that its text is read as."""

    INSTANT = "TIMESTAMP WITH TIME ZONE"
    LOCAL = "TIMESTAMP"
    TIME_OF_DAY = "TIME"

    @classmethod
    def of(cls, type: str) -> Clock | None:
        name = type.upper()
        if name.startswith(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ")):
            return cls.INSTANT
        if name.startswith(("TIMESTAMP", "DATE")):
            return cls.LOCAL
        return cls.TIME_OF_DAY if name.startswith("TIME") else None


@dataclass(frozen=True)
class Column:
    name: str
    # In capitals, as DuckDB names it. A type that DuckDB lacks has the engine's own name, in lower case.
    type: str
    family: Family
    is_integer: bool = False


class Unquoted(str):
    """A name that the user wrote without quotes, so that an engine may fold its case."""


class Spelling:
    """Names, constants and the plainest expressions."""

    # The engine's names for those of DuckDB's types that it names otherwise.
    types: ClassVar[Mapping[str, str]] = {}

    def name(self, *parts: str) -> str:
        return ".".join('"' + part.replace('"', '""') + '"' for part in parts)

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A DOUBLE literal that reads back as exactly `value`. Without an exponent it would be a DECIMAL."""
        digits = repr(float(value))
        if not math.isfinite(value):
            return f"CAST('{digits}' AS DOUBLE)"
        digits = digits if "e" in digits else f"{digits}e0"
        return f"({digits})" if digits.startswith("-") else digits

    def texts(self, values: Iterable[str]) -> str:
        return ", ".join(map(self.text, values))

    def type(self, name: str) -> str:
        return self.types.get(name.partition("(")[0], name)

    def cast(self, sql: str, type: str) -> str:
        return f"CAST({sql} AS {self.type(type)})"

    def typed(self, types: Mapping[str, str], value: str | None = None) -> str:
        """Select items that cast each column, or `value` in its place, to its SQL type."""
        return ", ".join(f"{self.cast(value or self.name(n), kind)} AS {self.name(n)}" for n, kind in types.items())

    def total(self, terms: Sequence[str]) -> str:
        """The sum of `terms`, bracketed in halves so that its depth is logarithmic."""
        if len(terms) <= 1:
            return terms[0] if terms else self.number(0)
        half = len(terms) // 2
        return f"({self.total(terms[:half])} + {self.total(terms[half:])})"

    def greatest(self, terms: Sequence[str]) -> str:
        return f"greatest({', '.join(terms)})" if terms[1:] else terms[0]

    def label(self, text: str, type: str) -> str:
        """A constant of one of DuckDB's types."""
        return self.cast(self.text(text), type)

    def select(self, items: Sequence[str], query: str) -> str:
        """Each item of `query` is worked out once, however often `items` use it."""
        return f"SELECT {', '.join(items)} FROM ({query})"


class Dialect(Spelling, ABC):
    """Shared code writes the SQL that all engines read alike, and asks its dialect for the rest. Lists count from 0."""

    title: ClassVar[str]
    # The most inputs that a scratch table holds as columns.
    most_columns: ClassVar[float] = math.inf
    # A compiled model has a column for each tree.
    most_compiled_trees: ClassVar[float] = math.inf
    # A row's bins are best kept in one list.
    lists_bins: ClassVar[bool] = False
    # Its width_bucket takes a list of edges.
    ranks_natively: ClassVar[bool] = False
    # In a scratch table's query: a number that differs for each row, and rises with their order.
    serial: ClassVar[str] = "row_number() OVER ()"
    # The same in an update, if that cannot use `serial`.
    row_id: ClassVar[str | None] = None

    @abstractmethod
    def teradata_idioms(self) -> Idioms:
        """How the engine says what Teradata's SQL means."""

    def plans(self) -> Sequence[type]:
        """The engine's own subclasses of `Plan`. They import numpy and pandas, so they are loaded on first use."""
        return ()

    def own_name(self, name: str) -> str:
        """The name of an output column that we make up."""
        return name

    def parameter(self, name: str) -> str:
        return f"${name}"

    @abstractmethod
    def file(self, path: str) -> str:
        """A FROM item."""

    def range(self, start: int, stop: int) -> str:
        """A FROM item of one column."""
        return f"range({start}, {stop})"

    def beside(self, rows: str, kept: Sequence[str], query: Callable[[str, bool], str]) -> str:
        """`query` works on each of the rows that it is given, and passes the `kept` columns on if it is told to."""
        return query(rows, True)

    # Reading values

    @abstractmethod
    def as_number(self, sql: str, family: Family, type: str = "") -> str:
        """A DOUBLE, NULL for NaN and for text that is no number. Times and intervals count seconds."""

    def parse_time(self, sql: str, clock: Clock) -> str:
        """The time that a text spells, or NULL. The year comes first, and only an instant has a time zone."""
        text = self.cast(sql, "VARCHAR")
        is_dated, has_zone = self.matches(text, _DATED), self.matches(text, _ZONED)
        conditions = {
            Clock.INSTANT: f"{is_dated} AND {has_zone}",
            Clock.LOCAL: f"{is_dated} AND NOT {has_zone} AND NOT {self.matches(text, _FAR_DATE)}",
            Clock.TIME_OF_DAY: self.matches(text, _TIME_OF_DAY),
        }
        return f"CASE WHEN {conditions[clock]} THEN {self.time_from(text, clock)} END"

    def parse_far_date(self, sql: str) -> str:
        """The date that a text spells, if its year may be beyond any timestamp's; or NULL."""
        text = self.cast(sql, "VARCHAR")
        return f"CASE WHEN {self.matches(text, _FAR_DATE)} THEN {self.try_cast(text, 'DATE')} END"

    def time_from(self, text: str, clock: Clock) -> str:
        """A text of this clock as a time, or NULL."""
        return self.try_cast(text, clock)

    @abstractmethod
    def parse_interval(self, sql: str) -> str:
        """The interval that a text spells, or NULL."""

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Whether a regular expression is found in a text, ignoring case."""

    @abstractmethod
    def spelt(self, sql: str, type: str) -> str:
        """A value's text, which no setting of the session changes. An instant is written in UTC."""

    @abstractmethod
    def as_text(self, sql: str) -> str:
        """Text without trailing blanks that compares byte by byte, whatever the collation."""

    @abstractmethod
    def as_level(self, sql: str) -> str:
        """`as_text`, also without leading blanks, and with accents composed (NFC) if the engine can."""

    def respelt(self, text: str, levels: Collection[str]) -> str:
        """A result of `as_level`, as one of the `spellings` of the level that it is, if it is among `levels`."""
        return text

    @abstractmethod
    def bytewise(self, sql: str) -> str:
        """A text that is compared, grouped and hashed in the same way under any collation."""

    def spellings(self, level: str) -> set[str]:
        """What `as_level` may give for a level."""
        return {level}

    @abstractmethod
    def as_code(self, sql: str, column: Column) -> str:
        """One text for a number, whatever its type: 3, 3.0 and '3.0' all give '3'."""

    def plain_value(self, sql: str, type: str, is_level: bool) -> str:
        """`as_level` or `as_number` of a column of this type, for people to read."""
        if is_level:
            return self.as_level(sql)
        if type in ("FLOAT", "DOUBLE"):
            return self.as_number(sql, Family.NUMBER)
        return (
            self.as_number(sql, Family.BOOLEAN)
            if type == "BOOLEAN"
            else self.as_number(self.cast(sql, "VARCHAR"), Family.TEXT)
        )

    def try_cast(self, sql: str, type: str) -> str:
        return f"TRY_{self.cast(sql, type)}"

    @abstractmethod
    def checked(self, value: str, is_wrong: str, *message: str) -> str:
        """`value`; but if `is_wrong`, the query ends with the texts of `message`, joined."""

    # Numbers

    def varying(self, value: float) -> str:
        """A constant that differs between statements which are otherwise alike."""
        return self.number(value) if isinstance(value, float) else str(value)

    def rounded(self, sql: str) -> str:
        """The nearest BIGINT."""
        return f"CAST({sql} AS BIGINT)"

    def is_whole(self, sql: str) -> str:
        return f"{sql} = floor({sql})"

    @abstractmethod
    def quotient(self, sql: str, divisor: object) -> str:
        """Of two integers, without the fraction."""

    @abstractmethod
    def hash(self, *expressions: str) -> str:
        """A 64-bit key that depends on every expression."""

    def key(self, bits: int) -> str:
        """A constant of the type of `hash`."""
        return f"CAST({self.varying(bits - 2**63)} AS BIGINT)"

    @abstractmethod
    def uniform(self, key: str, salt: str) -> str:
        """A draw from [0, 1) that `key` and `salt`, both results of `hash`, fix."""

    # Aggregates

    def about_distinct(self, sql: str) -> str:
        return f"approx_count_distinct({sql})"

    def extreme(self, which: str, sql: str, column: Column) -> str:
        """`which` is min or max."""
        return f"{which}({sql})"

    @abstractmethod
    def quantiles(self, sql: str, shares: Sequence[float]) -> str:
        """A list, interpolated."""

    def sorted_text(self, sql: str) -> str:
        """The texts in order, joined."""
        return f"string_agg({sql}, '' ORDER BY {sql})"

    def collected(self, sql: str) -> str:
        """A list that keeps NULLs. The lists of one group are in the same order."""
        return f"array_agg({sql})"

    # Lists

    def array(self, items: Sequence[str], type: str | None = None) -> str:
        """Without a `type`, there must be an item."""
        return f"ARRAY[{', '.join(items)}]" + (f"::{self.type(type)}[]" if type else "")

    @abstractmethod
    def constants(self, values: Iterable[object], type: str) -> str:
        """A list of numbers or booleans. It is written as one string, which parses far faster than literals."""

    def element(self, array: str, index: str) -> str:
        return f"({array})[{index} + 1]"

    def lookup(self, values: Iterable[object], type: str, index: str) -> str:
        return self.element(self.constants(values, type), index)

    def pick(self, expressions: Sequence[str], index: str) -> str:
        return expressions[0] if len(expressions) == 1 else self.element(self.array(expressions), index)

    @abstractmethod
    def bit(self, bits: NDArray[np.bool_], index: str) -> str:
        """The constant `bits[index]` as 0 or 1."""

    def position(self, array: str, value: str) -> str:
        """Of the first such item, or NULL."""
        return f"(array_position({array}, {value}) - 1)"

    def greatest_of(self, terms: Sequence[str]) -> str:
        """The position of the first of the greatest."""
        return self.position(self.array(terms), self.greatest(terms))

    @abstractmethod
    def level_number(self, sql: str, levels: Sequence[str]) -> str:
        """The position of a text in `levels`, or NULL. Its cost for a row does not grow with their number."""

    @abstractmethod
    def text_at(self, texts: Sequence[str], index: str) -> str:
        """The constant `texts[index]`."""

    def translated(self, sql: str, texts: Mapping[str, str]) -> str:
        """What `texts` has for a text, or NULL."""
        return self.text_at(list(texts.values()), self.level_number(sql, list(texts)))

    def unnested(self, arrays: Mapping[str, str]) -> str:
        """Select items that turn a row into one for each place in lists of one length. The keys name them."""
        return ", ".join(f"unnest({array}) AS {name}" for name, array in arrays.items())

    def loaded(self, array: str) -> str:
        """A select item for a list that will be read many times."""
        return array

    @abstractmethod
    def has_repeats(self, array: str) -> str:
        """Whether an item other than NULL occurs twice."""

    @abstractmethod
    def spread(self, array: str) -> str:
        """The sample standard deviation."""

    @abstractmethod
    def weighted_median(self, values: str, weights: str) -> str:
        """The least of a list of values at which their weights reach half of the total."""


class RowDialect(Dialect):
    """For an engine that works a row at a time. It scans a table once for many inputs, and walks a large model."""

    # More would make the hash table of an aggregate outgrow the processor's cache.
    inputs_per_scan: ClassVar[int]

    @abstractmethod
    def mapped(self, array: str, item: str, value: str) -> str:
        """A list of `value`, which reads each of the list's items under the name `item`."""

    @abstractmethod
    def sum_of(self, array: str) -> str: ...

    @abstractmethod
    def walked(self, starts: str, step: str, most_steps: int) -> str:
        """For each of a list of integers, the first negative one that `step` leads to. `step` reads it as `here`."""
