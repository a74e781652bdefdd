"""Text that is mostly numbers. A file's stray `n/a` or decimal comma must not turn a quantity into a category."""

from __future__ import annotations

import re
from collections.abc import Sequence

from indb_trees.errors import Error
from indb_trees.functions.reading import Reading
from indb_trees.learn.binned import Binned
from indb_trees.learn.cuts import Levels
from indb_trees.learn.source import MAX_UNREQUESTED_CLASSES, Source

# Digits with any separators, and perhaps a sign, brackets, a currency or a percent sign.
_NUMBER_LIKE = re.compile(
    r"[\s'(]*[-+\u2212]?\s*[$\u00a2-\u00a5\u20a0-\u20bf]?\s*[-+\u2212]?[.,]?\d[\d\s.,'\u2019_]*(e[-+]?\d+)?"
    r"\s*[-%$\u00a2-\u00a5\u20a0-\u20bf]?[\s)]*",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def check_inputs(reading: Reading, data: Binned) -> None:
    """A column of numbers is a category only on request."""
    listed = [] if reading.is_key_value else reading.main.many(reading.call.given.get("CategoricalInputs"))
    for column, scale in zip(reading.inputs, data.scales, strict=False):
        is_by_type = column.type == "VARCHAR" and column not in listed
        if is_by_type and isinstance(scale, Levels) and (value := _telltale(scale.names, scale.weights)):
            raise Error(
                f"The input {column.name} is text, but holds mostly numbers; one value is '{value}'. Make it numeric, "
                "or list it under NumericInputs or CategoricalInputs.",
                reading.main.span,
            )


def check_response(reading: Reading, source: Source) -> None:
    response, labels = reading.target.response, source.labels
    if len(labels) > MAX_UNREQUESTED_CLASSES and 2 * len(labels) > source.count:
        raise reading.call.error(
            "ResponseColumn",
            f"The response {response.name} has {len(labels)} classes in {source.count} rows, so it looks like an id or "
            "a quantity. For a quantity, use ModelType('regression').",
        )
    value = (
        _telltale(labels, [1] * len(labels)) if response.type == "VARCHAR" and "ModelType" not in reading.call else None
    )
    if value and (len(labels) > MAX_UNREQUESTED_CLASSES or not _is_plain_number(value)):
        raise reading.call.error(
            "ResponseColumn",
            f"The response {response.name} is text, but holds mostly numbers; one value is '{value}'. Make it numeric, "
            "or give ModelType.",
        )


def _telltale(levels: Sequence[str], weights: Sequence[float]) -> str | None:
    """If most rows or most levels look like numbers, the value that best shows why the column is text."""
    present = [(level, weight) for level, weight in zip(levels, weights, strict=True) if level.strip()]
    numbers = [weight for level, weight in present if len(level) < 50 and _NUMBER_LIKE.fullmatch(level)]
    if 2 * sum(numbers) <= sum(weight for _, weight in present) and 2 * len(numbers) <= len(present):
        return None
    return next((level for level, _ in present if not _is_plain_number(level)), present[0][0])


def _is_plain_number(text: str) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(text))
