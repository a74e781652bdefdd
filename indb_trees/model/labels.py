"""Matching a label with an observed value. A class is found by its text, or else by its value: 1.0 is 1 and True."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from indb_trees.errors import Error, Span, suggestion

_TRUTHS = {"true": "1", "false": "0"}
# Among texts, these could as well be codes.
_SHORT_TRUTHS = {"t": "1", "y": "1", "yes": "1", "f": "0", "n": "0", "no": "0"}


def label_value(label: str, has_booleans: bool = False) -> Decimal | float | None:
    """Return the number that a label spells, if any. A whole one keeps every digit, and a fraction a DOUBLE's."""
    truths = _TRUTHS | _SHORT_TRUTHS if has_booleans else _TRUTHS
    try:
        number = Decimal(truths.get(label.strip().lower(), label))
    except InvalidOperation:
        return None
    # Python would read 1_0 as ten.
    if number.is_nan() or "_" in label:
        return None
    return number if number == number.to_integral_value() else float(number)


class Classes:
    """Finds labels among some classes. `has_booleans` if the classes or the labels come from a BOOLEAN column."""

    def __init__(self, labels: Sequence[str], has_booleans: bool = False) -> None:
        self.labels: list[str] = []
        self._has_booleans = has_booleans
        self._by_text: dict[str, int] = {}
        self._by_value: dict[Decimal | float | None, list[int]] = defaultdict(list)
        for label in labels:
            self.add(label)

    def add(self, label: str) -> int:
        """Add a class, and return its number."""
        number = self._by_text[label] = len(self.labels)
        self._by_value[label_value(label, self._has_booleans)].append(number)
        self.labels.append(label)
        return number

    def matches(self, label: str) -> list[int]:
        """Return the numbers of the classes that a label could mean."""
        if label in self._by_text:
            return [self._by_text[label]]
        value = label_value(label, self._has_booleans)
        return [] if value is None else self._by_value[value]

    def find(self, label: str, span: Span | None = None) -> int | None:
        """Return the number of the class that a label means, or None."""
        found = self.matches(label.rstrip(" "))
        if len(found) > 1:
            first, second = (self.labels[k] for k in found[:2])
            raise Error(f"'{label}' could be the class '{first}' or '{second}'. Spell it as one of them.", span)
        return found[0] if found else None


def class_number(labels: Sequence[str], text: str, span: Span | None = None) -> int:
    """Return the number of the model's class that a user means, or raise an error that suggests one."""
    number = Classes(labels).find(text, span)
    if number is None:
        label = text.rstrip(" ")
        raise Error(f"The model has no class '{label}'. {suggestion(label, labels)}", span)
    return number
