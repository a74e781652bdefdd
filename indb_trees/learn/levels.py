"""Choosing the levels of each category that get a bin of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from indb_trees.engines.engine import Engine
from indb_trees.errors import Error
from indb_trees.learn.credibility import FEW_LEVELS
from indb_trees.learn.cuts import Levels, Values
from indb_trees.learn.sample import salt
from indb_trees.learn.source import Source
from indb_trees.model.inputs import Input, Kind, as_level
from indb_trees.model.templates import template

# Lighter levels than these share one bin.
MAX_LEVELS = 30_000
# Values that occur once or twice are left out if, in as many new rows, each is expected less often than this.
_LEAST_RECURRENCE = 0.25
# About so many values that occur once are fetched in any case, to tell what they look like.
_EXAMPLES = 200


class _Count(NamedTuple):
    """A level; or with no `name`, all the values that occur once and were not fetched."""

    name: str | None
    weight: int
    copies: float
    # Of the whole input: its distinct values, and those that occur once, twice and three times.
    distinct: int
    singles: int
    doubles: int
    triples: int

    @property
    def least_useful_copies(self) -> int:
        """How often a value must occur to be worth a bin, by Good and Turing's estimate of its return."""
        if self.singles <= FEW_LEVELS or 2 * self.doubles >= _LEAST_RECURRENCE * self.singles:
            return 1
        return 2 if 3 * self.triples >= _LEAST_RECURRENCE * self.doubles else 3


def find_levels(engine: Engine, source: Source, inputs: Sequence[int]) -> dict[int, Levels]:
    """Values that will hardly occur again, such as emails, stay in the database and share one bin."""
    values = Values(engine, source, categorical=True)
    found = _counts(values, inputs, share_of_singles=_EXAMPLES / source.count)
    incomplete = [j for j, own in found.items() if own[0].name is None and own[0].least_useful_copies == 1]
    found |= _counts(values, incomplete, share_of_singles=1)
    return {j: _levels(values, source.inputs[j], found.get(j, [])) for j in inputs}


def mostly_distinct(engine: Engine, source: Source) -> list[int]:
    """The categorical columns that have a new value in more than about every second row."""
    inputs = source.numbered(categorical=True)
    if source.cells or not inputs:
        return []
    estimates = ", ".join(engine.dialect.about_distinct(f"x{j}") for j in inputs)
    counts = engine.row(f"SELECT {estimates} FROM {source.rows_with(inputs)}")
    return [j for j, count in zip(inputs, counts, strict=True) if 2 * count > source.count]


def _counts(values: Values, inputs: Sequence[int], share_of_singles: float) -> dict[int, list[_Count]]:
    """For each input, the values that were not fetched, and then its heaviest levels."""
    dialect = values.engine.dialect
    is_example = (
        f"{dialect.uniform(dialect.hash('x'), salt(dialect, 0, 'examples'))} < {dialect.number(share_of_singles)}"
    )
    outer = template("levels", values="{}", is_example=is_example, most=MAX_LEVELS + 1)
    found = values.by_input(values.grouped(inputs, "x, sum(n)::BIGINT AS n, sum(copies) AS copies"), outer)
    return {j: [_Count(*row) for row in rows] for j, rows in found.items()}


def _levels(values: Values, item: Input, counts: list[_Count]) -> Levels:
    if not counts:
        return Levels((), (), has_rest=False, is_id_like=False)
    dialect, first = values.engine.dialect, counts[0]
    fetched = [(count.name, count) for count in counts if count.name is not None]
    kept = [(name, count.weight) for name, count in fetched if count.copies >= first.least_useful_copies][:MAX_LEVELS]
    rare = sorted(name for name, count in fetched if count.copies < first.least_useful_copies)
    # Not every engine composes accents.
    merged = Counter[str]()
    for name, weight in kept:
        level = as_level(name) if item.kind is Kind.TEXT else name
        if name not in dialect.spellings(level):
            cause = f"its accents are partly composed, which {dialect.title} cannot match"
            raise Error(f"The input {item.name} holds '{name}', but {cause}. Normalise the text to NFC.")
        merged[level] += weight
    names = tuple(sorted(merged))
    rare_weight = sum(count.weight for count in counts if count.copies < first.least_useful_copies) / values.unit
    return Levels(
        names,
        tuple(merged[name] / values.unit for name in names),
        has_rest=first.distinct > len(kept),
        is_id_like=first.distinct == values.source.count > 20,
        distinct=first.distinct,
        examples=tuple((name, rare_weight / len(rare)) for name in rare),
    )
