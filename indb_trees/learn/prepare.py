"""From training rows to binned rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indb_trees.engines.engine import Engine
from indb_trees.learn.binned import Binned
from indb_trees.learn.cuts import Cuts, Levels, Scale, find_levels, quantile_cuts, teradata_cuts
from indb_trees.learn.dense import Listed, Wide
from indb_trees.learn.sample import working_set
from indb_trees.learn.settings import Settings
from indb_trees.learn.source import Source
from indb_trees.learn.sparse import Sparse


def prepare(
    engine: Engine, source: Source, settings: Settings, cuts: dict[int, Cuts] | None, with_ids: bool, family: str
) -> Binned:
    """Bin the rows for a trainer of this `family`. `cuts` are the user's own, if any."""
    source = source.with_weights_of_ordinary_size(engine)
    levels = find_levels(engine, source)
    if cuts is None and settings.num_splits:
        cuts = teradata_cuts(engine, source, settings.num_splits)
    for_cuts = source
    if family != "DecisionTree" and settings.row_sampling == "auto":
        samples = working_set(engine, source, levels, settings, for_forest=family == "DecisionForest")
        source, for_cuts = samples or (source, source)
    scales: dict[int, Scale] = {
        **levels,
        **(quantile_cuts(engine, for_cuts, settings.num_bins) if cuts is None else cuts),
    }
    if source.is_sample and not source.is_too_wide(engine):
        engine.drop(for_cuts.rows)
    return _binned(engine, source, [scales[j] for j in range(len(source.inputs))], with_ids)


def bin_like(data: Binned, source: Source) -> Binned:
    """Other rows in the bins of `data`, with one more bin for the levels that it lacks."""
    scales = [replace(scale, has_rest=True) if isinstance(scale, Levels) else scale for scale in data.scales]
    return _binned(data.engine, source, scales, with_ids=False)


def _binned(engine: Engine, source: Source, scales: Sequence[Scale], with_ids: bool) -> Binned:
    is_listed = engine.dialect.lists_bins or source.is_too_wide(engine)
    data = (Sparse if source.cells else Listed if is_listed else Wide)(engine, source, scales)
    data.build(with_ids)
    if source.is_sample:
        data.source = source.recounted(engine, data.table)
    return data
