"""Refusing text that is mostly numbers or dates.

A stray `n/a` or a local spelling must not turn a quantity into a category.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from indb_trees.errors import Error
from indb_trees.functions.train.arguments import MODEL_TYPE, RESPONSE_COLUMN
from indb_trees.functions.train.reading.reader import TrainingReader
from indb_trees.learn.data.source import MAX_UNREQUESTED_CLASSES, Source
from indb_trees.learn.tree.bins import Levels, Scale

# Digits, perhaps in groups of thousands; with perhaps a sign, brackets, a currency or a percent sign.
_DIGITS = r"(\d+[.,]?\d*|[.,]\d+|\d{1,3}(?P<gap>[\s.,'\u2019_])(\d{2,3}(?P=gap))*\d{3}((?!(?P=gap))[.,]\d*)?)"
_NUMBER_LIKE = re.compile(
    rf"[\s'(=\"]*[-+\u2212]?\s*([$\u00a2-\u00a5\u20a0-\u20bf]|USD|EUR|GBP|CHF)?\s*[-+\u2212]?{_DIGITS}(e[-+]?\d+)?"
    r"\s*[-%$\u00a2-\u00a5\u20a0-\u20bf]?[\s)\"]*",
    re.IGNORECASE,
)
# A day, a month in digits or in any language's letters, and a year; perhaps after a weekday, or before a time.
_DAY, _MONTH, _YEAR = r"\d\d?(st|nd|rd|th)?", r"[^\W\d]{3,10}", r"(1[89]|2\d)\d\d"
_DATE_LIKE = re.compile(
    rf"""({_MONTH}\.?,?\s)?
    ( {_YEAR}[-/.\s](\d\d?|{_MONTH})[-/.\s]\d\d? | \d\d?[-/.]\d\d?[-/.]{_YEAR} | [0-3]?\d[-/][0-3]?\d[-/]\d\d
    | \d\d?-{_MONTH}-\d\d
    | {_DAY}[-/.\s]*{_MONTH}[-/.,\s]*{_YEAR} | {_MONTH}[.\s]+{_DAY}[,\s]+([\d:]+\s)?([A-Z]{{3,4}}\s)?{_YEAR}
    | {_YEAR}\s?[\u5e74\ub144]\s?\d\d?\s?[\u6708\uc6d4]\s?\d\d?\s?[\u65e5\uc77c] )
    ([T:,\s]+(at\s)?\d\d?:\d\d.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_WITH_UNIT = re.compile(
    r"[-+]?\d[\d.,]*\s?(m?g|kg|lbs?|oz|[mck]?m|mi|ft|in|m?l|m?s|sec|min|h|hrs?|(hour|day|month|year)s?|yrs?|\u00b0[CF]?"
    r"|kWh?|mph|km/h|[KMG]B|USD|EUR|GBP|CHF)",
    re.IGNORECASE,
)
# With no more values than this, a text such as '36 months' may well be meant as a category.
_MOST_LEVELS_WITH_UNIT = 20
_LONGEST = 50
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def check_inputs(reader: TrainingReader, scales: Sequence[Scale]) -> None:
    """Refuse a text input of numbers or of dates, unless the call lists it as a category."""
    listed = reader.listed_categories
    for j, (column, scale) in enumerate(zip(reader.input_columns, scales, strict=False)):
        if column.type != "VARCHAR" or j in listed or not isinstance(scale, Levels):
            continue
        weights = dict(zip(scale.names, scale.weights, strict=True)) | dict(scale.examples)
        if _are_mostly(_DATE_LIKE, weights):
            date = next(level for level in weights if _is_like(_DATE_LIKE, level))
            raise Error(
                f"The input {column.name} is text, but holds mostly dates; one value is '{date}'. Make it a DATE or a "
                "TIMESTAMP, or list it under CategoricalInputs.",
                reader.table.span,
            )
        if value := _example_of_numbers(weights) or _example_of_measurements(weights):
            raise Error(
                f"The input {column.name} is text, but holds mostly numbers; one value is '{value}'. Make it numeric, "
                "or list it under NumericInputs or CategoricalInputs.",
                reader.table.span,
            )


def check_response(reader: TrainingReader, source: Source) -> None:
    """Refuse classes that look like an id or a quantity."""
    response = reader.target.response
    labels = source.labels
    if len(labels) > MAX_UNREQUESTED_CLASSES and 2 * len(labels) > source.count:
        raise reader.call.error(
            RESPONSE_COLUMN,
            f"The response {response.name} has {len(labels)} classes in {source.count} rows, so it looks like an id or "
            "a quantity. For a quantity, use ModelType('regression').",
        )
    is_guessed = response.type == "VARCHAR" and MODEL_TYPE not in reader.call
    value = _example_of_numbers(dict.fromkeys(labels, 1)) if is_guessed else None
    if value and (len(labels) > MAX_UNREQUESTED_CLASSES or not _is_plain_number(value)):
        raise reader.call.error(
            RESPONSE_COLUMN,
            f"The response {response.name} is text, but holds mostly numbers; one value is '{value}'. Make it numeric, "
            "or give ModelType.",
        )


def _is_like(pattern: re.Pattern[str], level: str) -> bool:
    return len(level) < _LONGEST and bool(pattern.fullmatch(level))


def _are_mostly(pattern: re.Pattern[str], weights: Mapping[str, float]) -> bool:
    """Whether most rows or most levels match. Blank ones do not count."""
    present = {level: weight for level, weight in weights.items() if level.strip()}
    matching = [weight for level, weight in present.items() if _is_like(pattern, level)]
    return 2 * sum(matching) > sum(present.values()) or 2 * len(matching) > len(present)


def _example_of_numbers(weights: Mapping[str, float]) -> str | None:
    """Return the level that best shows why the column is text, if the levels are mostly numbers."""
    if not _are_mostly(_NUMBER_LIKE, weights):
        return None
    present = [level for level in weights if level.strip()]
    return next((level for level in present if not _is_plain_number(level)), present[0])


def _example_of_measurements(levels: Collection[str]) -> str | None:
    """Return one of the levels, if there are many and nearly all are a number with a unit, such as '3.5 kg'."""
    measured = [level for level in levels if _is_like(_WITH_UNIT, level)]
    return measured[0] if len(measured) > max(_MOST_LEVELS_WITH_UNIT, 0.9 * len(levels)) else None


def _is_plain_number(text: str) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(text))
