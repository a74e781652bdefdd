"""From training rows to binned rows: choose the bins, perhaps draw a sample, and store each row's bins."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from indb_trees.engines.base.database import Database
from indb_trees.learn.binned.storing import stored_binned
from indb_trees.learn.binned.table import Binned
from indb_trees.learn.data.binning.levels import find_levels, mostly_distinct
from indb_trees.learn.data.binning.quantile_cuts import quantile_cuts
from indb_trees.learn.data.binning.teradata_cuts import teradata_cuts
from indb_trees.learn.data.sample import working_rows, working_set
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.bins import Cuts, Levels, Scale


@dataclass(frozen=True, kw_only=True)
class BinningSettings:
    """How the rows are sampled and binned."""

    num_bins: int
    seed: int
    # The number of cuts by Teradata's rule, which then replace the quantiles.
    num_splits: int | None = None
    # The user's cuts for each numeric input, which replace both.
    cuts: Mapping[int, Cuts] | None = None
    # The inputs that the call names as categories.
    listed_categories: Collection[int] = ()
    may_sample: bool = False
    for_forest: bool = False
    # Each row keeps its ids and its response as they came.
    with_ids: bool = False


def prepare(db: Database, source: Source, settings: BinningSettings) -> Binned:
    """Choose each input's bins, and store the binned rows or a sample of them."""
    source = source.with_weights_of_ordinary_size(db)
    cuts = settings.cuts
    if cuts is None and settings.num_splits:
        cuts = teradata_cuts(db, source, settings.num_splits)

    sample_size = working_rows(db, source, settings.for_forest) if settings.may_sample else None
    if sample_size:
        source, for_cuts, levels = _sampled(db, source, settings, sample_size)
    else:
        for_cuts = source
        levels = find_levels(db, source, source.input_numbers(categorical=True), settings.listed_categories)

    if cuts is None:
        cuts = quantile_cuts(db, for_cuts, settings.num_bins)
    if source.is_sample and not source.is_too_wide(db):
        db.scratch.drop(for_cuts.rows)
    scales: dict[int, Scale] = {**levels, **cuts}
    return stored_binned(db, source, [scales[input] for input in range(len(source.inputs))], settings.with_ids)


def bin_like(data: Binned, source: Source) -> Binned:
    """Store other rows in the bins of `data`, with one more bin for the levels that it lacks."""
    scales = [replace(scale, has_rest=True) if isinstance(scale, Levels) else scale for scale in data.scales]
    return stored_binned(data.db, source, scales, with_ids=False)


def _sampled(
    db: Database, source: Source, settings: BinningSettings, size: int
) -> tuple[Source, Source, dict[int, Levels]]:
    """Return a sample to train on, a smaller one to choose cuts from, and the levels of the categories."""
    # Counting every value of such an input would take longer than all else, and the sample holds few of them.
    distinct = mostly_distinct(db, source)
    others = [input for input in source.input_numbers(categorical=True) if input not in distinct]
    levels = find_levels(db, source, others, settings.listed_categories)
    sample, for_cuts = working_set(
        db, source, levels, size, seed=settings.seed, num_bins=settings.num_bins, for_forest=settings.for_forest
    )
    if distinct:
        sample = sample.stored(db).recounted(db)
        levels |= find_levels(db, sample, distinct, settings.listed_categories)
    return sample, for_cuts, levels
