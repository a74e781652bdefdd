"""Choosing the levels of each category that get a bin of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.templates import template
from indb_trees.errors import Error
from indb_trees.learn.data.binning.values import InputValues
from indb_trees.learn.data.sample import salt
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import FEW_LEVELS, Levels
from indb_trees.model.inputs import Input, Kind, as_level

# Lighter levels than these share one bin.
MAX_LEVELS = 30_000
# Values that occur once or twice are left out if, in as many new rows, each is expected less often than this.
_LEAST_RECURRENCE = 0.25
# About so many values that occur once are fetched in any case, to tell what they look like.
_EXAMPLES = 200
# An input with more values than this, none of which repeats, looks like an id.
_FEW_VALUES = 20


class _LevelCount(NamedTuple):
    """How often a level occurs. With no `name`, it stands for all the values that occur once and were not fetched."""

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
    """Return the levels of some categorical inputs, with their weights.

    Values that will hardly occur again, such as emails, stay in the database and share one bin. A value that only one
    id has counts as seen once, unless the user `listed` its input as a category.
    """
    values = InputValues(db, source, categorical=True)
    by_id = {j for j in inputs if source.is_grouped and j not in listed}
    counts = _count_useful_levels(values, [j for j in inputs if j not in by_id], by_id=False)
    counts |= _count_useful_levels(values, [j for j in inputs if j in by_id], by_id=True)
    return {j: _levels(db.dialect, source.inputs[j], counts.get(j, []), values.weight_scale) for j in inputs}


def mostly_distinct(db: Database, source: Source) -> list[int]:
    """Return the categorical inputs that have a new value in more than about every second row."""
    inputs = source.input_numbers(categorical=True)
    if source.cells or not inputs:
        return []
    estimates = ", ".join(db.dialect.about_distinct(f"x{j}") for j in inputs)
    counts = db.row(f"SELECT {estimates} FROM {source.rows_with(inputs)}")
    return [j for j, count in zip(inputs, counts, strict=True) if 2 * count > source.count]


def _count_useful_levels(values: InputValues, inputs: Sequence[int], by_id: bool) -> dict[int, list[_LevelCount]]:
    """Count levels with only examples of those that occur once. If those prove worth a bin, fetch them all."""
    counts = _count_levels(values, inputs, by_id, share_of_singles=_EXAMPLES / values.source.count)
    incomplete = [j for j, (first, *_) in counts.items() if first.name is None and first.least_useful_copies == 1]
    return counts | _count_levels(values, incomplete, by_id, share_of_singles=1)


def _count_levels(
    values: InputValues, inputs: Sequence[int], by_id: bool, share_of_singles: float
) -> dict[int, list[_LevelCount]]:
    """Return for each input the count of the values that were not fetched, if any, and then its heaviest levels."""
    dialect = values.db.dialect
    draw = dialect.uniform(dialect.hash("x"), salt(dialect, 0, "examples"))
    is_example = f"{draw} < {dialect.number(share_of_singles)}"
    copies = "sum(copies)"
    if by_id:
        has_one_id = "min(group_key) = max(group_key) AND count(group_key) = count(*)"
        copies = f"CASE WHEN {has_one_id} THEN 1 ELSE {copies} END"
    queries = [
        template(__file__, "levels", values=grouped, is_example=is_example, most=MAX_LEVELS + 1)
        for grouped in values.grouped(inputs, f"x, sum(n)::BIGINT AS n, {copies} AS copies")
    ]
    return {j: [_LevelCount(*row) for row in rows] for j, rows in values.fetch(queries).items()}


def _levels(dialect: Dialect, item: Input, counts: list[_LevelCount], weight_scale: float) -> Levels:
    if not counts:
        return Levels((), (), has_rest=False, is_id_like=False)
    first = counts[0]
    useful = [count for count in counts if count.copies >= first.least_useful_copies]
    rare = [count for count in counts if count.copies < first.least_useful_copies]
    kept = [(count.name, count.weight) for count in useful if count.name is not None][:MAX_LEVELS]
    weights = _merged_spellings(dialect, item, kept)
    names = tuple(sorted(weights))
    examples = sorted(count.name for count in rare if count.name is not None)
    rare_weight = sum(count.weight for count in rare) / weight_scale
    return Levels(
        names,
        tuple(weights[name] / weight_scale for name in names),
        has_rest=first.distinct > len(kept),
        is_id_like=first.distinct == first.singles > _FEW_VALUES,
        distinct=first.distinct,
        examples=tuple((name, rare_weight / len(examples)) for name in examples),
    )


def _merged_spellings(dialect: Dialect, item: Input, weights: list[tuple[str, int]]) -> Counter[str]:
    """Add up the weights of texts that are one level, because not every engine composes accents."""
    merged = Counter[str]()
    for name, weight in weights:
        level = as_level(name) if item.kind is Kind.TEXT else name
        if name not in dialect.spellings(level):
            cause = f"its accents are partly composed, which {dialect.title} cannot match"
            raise Error(f"The input {item.name} holds '{name}', but {cause}. Normalise the text to NFC.")
        merged[level] += weight
    return merged
