"""Choosing the levels of each category that get a bin of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.templates import template
from indb_trees.errors import Error
from indb_trees.learn.data.cuts import Values
from indb_trees.learn.data.sample import salt
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Levels
from indb_trees.learn.tree.credibility import FEW_LEVELS
from indb_trees.model.inputs import Input, Kind, as_level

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
        if self.singles <= max(FEW_LEVELS, self.doubles):
            return 1
        # If those that occur twice do not return, they are duplicated rows, and say nothing for the others.
        if 3 * self.triples < _LEAST_RECURRENCE * self.doubles:
            return 3
        return 2 if 2 * self.doubles < _LEAST_RECURRENCE * self.singles else 1


def find_levels(db: Database, source: Source, inputs: Sequence[int], listed: Collection[int]) -> dict[int, Levels]:
    """Values that will hardly occur again, such as emails, stay in the database and share one bin.

    A value that only one id has counts as seen once, unless the user `listed` its input as a category.
    """
    values = Values(db, source, categorical=True)
    found: dict[int, list[_Count]] = {}
    for by_id in (False, True):
        own = [j for j in inputs if by_id == (source.is_grouped and j not in listed)]
        counts = _counts(values, own, by_id, share_of_singles=_EXAMPLES / source.count)
        incomplete = [j for j, (first, *_) in counts.items() if first.name is None and first.least_useful_copies == 1]
        found |= counts | _counts(values, incomplete, by_id, share_of_singles=1)
    return {j: _levels(values, source.inputs[j], found.get(j, [])) for j in inputs}


def mostly_distinct(db: Database, source: Source) -> list[int]:
    """The categorical columns that have a new value in more than about every second row."""
    inputs = source.numbered(categorical=True)
    if source.cells or not inputs:
        return []
    estimates = ", ".join(db.dialect.about_distinct(f"x{j}") for j in inputs)
    counts = db.row(f"SELECT {estimates} FROM {source.rows_with(inputs)}")
    return [j for j, count in zip(inputs, counts, strict=True) if 2 * count > source.count]


def _counts(values: Values, inputs: Sequence[int], by_id: bool, share_of_singles: float) -> dict[int, list[_Count]]:
    """For each input, the values that were not fetched, and then its heaviest levels."""
    dialect = values.db.dialect
    is_example = (
        f"{dialect.uniform(dialect.hash('x'), salt(dialect, 0, 'examples'))} < {dialect.number(share_of_singles)}"
    )
    outer = template(__file__, "levels", values="{}", is_example=is_example, most=MAX_LEVELS + 1)
    has_one_id = "min(group_key) = max(group_key) AND count(group_key) = count(*)"
    copies = f"CASE WHEN {has_one_id} THEN 1 ELSE sum(copies) END" if by_id else "sum(copies)"
    found = values.by_input(values.grouped(inputs, f"x, sum(n)::BIGINT AS n, {copies} AS copies"), outer)
    return {j: [_Count(*row) for row in rows] for j, rows in found.items()}


def _levels(values: Values, item: Input, counts: list[_Count]) -> Levels:
    if not counts:
        return Levels((), (), has_rest=False, is_id_like=False)
    dialect, first = values.db.dialect, counts[0]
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
        is_id_like=first.distinct == first.singles > 20,
        distinct=first.distinct,
        examples=tuple((name, rare_weight / len(rare)) for name in rare),
    )
