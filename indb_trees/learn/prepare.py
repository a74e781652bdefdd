"""From training rows to binned rows."""

from __future__ import annotations

from indb_trees.engines.engine import Engine
from indb_trees.learn.binned import Binned, bin_rows
from indb_trees.learn.cuts import Cuts, Scale, find_levels, quantile_cuts, teradata_cuts
from indb_trees.learn.sample import is_worth_sampling, working_set
from indb_trees.learn.settings import Settings
from indb_trees.learn.source import Source


def prepare(engine: Engine, source: Source, settings: Settings, cuts: dict[int, Cuts] | None, with_ids: bool) -> Binned:
    """`cuts` are the user's own, if any."""
    levels = find_levels(engine, source)
    if cuts is None and settings.num_splits:
        cuts = teradata_cuts(engine, source, settings.num_splits)
    for_cuts = source
    if settings.row_sampling == "auto" and is_worth_sampling(source):
        source, for_cuts = working_set(engine, source, levels, settings)
    scales: dict[int, Scale] = {
        **levels,
        **(quantile_cuts(engine, for_cuts, settings.num_bins) if cuts is None else cuts),
    }
    if source.is_sample:
        engine.drop(for_cuts.rows)
    return bin_rows(engine, source, [scales[j] for j in range(len(source.inputs))], with_ids)
