"""Writing names, constants and the plainest expressions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar


class Unquoted(str):
    """A name that the user wrote without quotes, so that an engine may fold its case."""


class Spelling:
    """The part of a dialect that even a database which only runs shipped models needs."""

    # The engine's name for each portable type that it names otherwise.
    types: ClassVar[Mapping[str, str]] = {}

    def name(self, *parts: str) -> str:
        """Write a quoted name, with dots between its parts."""
        return ".".join('"' + part.replace('"', '""') + '"' for part in parts)

    def text(self, value: str) -> str:
        """Write a text constant."""
        return "'" + value.replace("'", "''") + "'"

    def texts(self, values: Iterable[str]) -> str:
        """Write text constants, with commas between them."""
        return ", ".join(map(self.text, values))

    def number(self, value: float) -> str:
        """Write a DOUBLE constant that reads back as exactly `value`."""
        digits = repr(float(value))
        if not math.isfinite(value):
            return f"CAST('{digits}' AS DOUBLE)"
        if "e" not in digits:
            # Without an exponent it would be a DECIMAL.
            digits += "e0"
        return f"({digits})" if digits.startswith("-") else digits

    def label(self, text: str, type: str) -> str:
        """Write a constant of a portable type, from its text."""
        return self.cast(self.text(text), type)

    def type(self, name: str) -> str:
        """Write the engine's name for a portable type."""
        return self.types.get(name.partition("(")[0], name)

    def cast(self, sql: str, type: str) -> str:
        """Write a cast to a portable type."""
        return f"CAST({sql} AS {self.type(type)})"

    def typed(self, types: Mapping[str, str], value: str | None = None) -> str:
        """Write select items that cast each column, or `value` in its place, to its type."""
        items = []
        for name, type in types.items():
            column = self.name(name)
            items.append(f"{self.cast(value or column, type)} AS {column}")
        return ", ".join(items)

    def total(self, terms: Sequence[str]) -> str:
        """Write the sum of `terms`, bracketed in halves so that its depth is logarithmic."""
        if len(terms) <= 1:
            return terms[0] if terms else self.number(0)
        half = len(terms) // 2
        return f"({self.total(terms[:half])} + {self.total(terms[half:])})"

    def greatest(self, terms: Sequence[str]) -> str:
        """Write the greatest of one or more terms."""
        return f"greatest({', '.join(terms)})" if len(terms) > 1 else terms[0]

    def select(self, items: Sequence[str], query: str) -> str:
        """Write a query of `items` over `query`, whose columns are worked out once however often `items` use them."""
        return f"SELECT {', '.join(items)} FROM ({query}) AS q"
