"""What a row adds to a tree's sums, as SQL, and packing that into words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.tree.packing import BitField, Packing


@dataclass(frozen=True)
class Term:
    """SQL for one statistic of a row, and what is known of its values."""

    sql: str
    is_whole: bool = False
    # Its values are of like size.
    has_similar_values: bool = False

    def times(self, factor: str) -> Term:
        return replace(self, sql=f"({self.sql}) * {factor}", is_whole=False)


ONE = Term("1", is_whole=True)
_SECOND_CLASS = Term("y", is_whole=True)


@dataclass(frozen=True)
class RowStatistics:
    """A row's weighted hessian and negative gradient. For a tree of classes, the hessian is its weight alone."""

    hessian: Term
    gradient: Term | None = None
    # As in `Criterion`.
    counts_second_class: bool = False

    @property
    def terms(self) -> list[Term]:
        """The statistics that are summed besides the count of rows."""
        if self.gradient:
            return [self.hessian, self.gradient]
        if self.counts_second_class:
            return [_SECOND_CLASS]
        return [] if self.hessian is ONE else [self.hessian]

    def times(self, factor: str) -> RowStatistics:
        return RowStatistics(self.hessian.times(factor), self.gradient and self.gradient.times(factor))

    def fields(self, rows: float, totals: Sequence[float]) -> list[BitField]:
        """Describe the count and the `terms`, from bounds on their sums."""
        fields = [
            BitField(total, term.is_whole, term.has_similar_values)
            for term, total in zip(self.terms, totals, strict=True)
        ]
        return [BitField(rows, is_whole=True), *fields]


def word_columns(packing: Packing) -> dict[str, int]:
    """Return the name of each word's column, and how many bits it uses."""
    return {f"s{index}": bits for index, bits in enumerate(packing.word_bits)}


def packed(dialect: Dialect, packing: Packing, terms: Sequence[Term], dither: str | None = None) -> dict[str, str]:
    """Write SQL for each word's column. `dither` is uniform on [0, 1), and rounds at random and so without bias."""
    columns = {}
    for name, word in zip(word_columns(packing), packing.words, strict=True):
        parts = []
        shift = 0
        for i in word:
            scale = None if packing.fields[i].is_whole else packing.scales[i]
            integer = _as_integer(dialect, terms[i], scale, dither)
            parts.append(f"{integer} * {1 << shift}" if shift else integer)
            shift += packing.bits[i]
        columns[name] = " + ".join(parts)
    return columns


def _as_integer(dialect: Dialect, term: Term, scale: float | None, dither: str | None) -> str:
    scaled = term.sql if scale is None else f"({term.sql}) * {dialect.number(scale)}"
    if dither and term is not ONE:
        return f"CAST(floor({scaled} + {dither}) AS BIGINT)"
    return f"CAST({scaled} AS BIGINT)" if scale is None else dialect.rounded(scaled)
