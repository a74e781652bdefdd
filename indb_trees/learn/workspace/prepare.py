"""From training rows to binned rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from indb_trees.engines.base.database import Database
from indb_trees.learn.data.cuts import quantile_cuts, teradata_cuts
from indb_trees.learn.data.levels import find_levels, mostly_distinct
from indb_trees.learn.data.sample import working_rows, working_set
from indb_trees.learn.data.source import Source
from indb_trees.learn.settings import Settings
from indb_trees.learn.tree.bins import Cuts, Levels, Scale
from indb_trees.learn.workspace.binned import Binned
from indb_trees.learn.workspace.dense import Listed, Wide
from indb_trees.learn.workspace.sparse import Sparse


def prepare(
    db: Database,
    source: Source,
    settings: Settings,
    cuts: dict[int, Cuts] | None,
    with_ids: bool,
    family: str,
    listed: Collection[int],
) -> Binned:
    """Bin the rows for a trainer of this `family`.

    `cuts` are the user's own, if any. `listed` are the inputs that the call names as categories.
    """
    source = source.with_weights_of_ordinary_size(db)
    if cuts is None and settings.num_splits:
        cuts = teradata_cuts(db, source, settings.num_splits)
    categories, for_forest = source.numbered(categorical=True), family == "DecisionForest"
    may_sample = family != "DecisionTree" and settings.row_sampling == "auto"
    if may_sample and (size := working_rows(db, source, for_forest)):
        # Counting every value of such an input would take longer than all else, and the sample holds few of them.
        late = mostly_distinct(db, source)
        levels = find_levels(db, source, [j for j in categories if j not in late], listed)
        source, for_cuts = working_set(
            db, source, levels, size, seed=settings.seed, num_bins=settings.num_bins, for_forest=for_forest
        )
        if late:
            source = source.stored(db).recounted(db)
            levels |= find_levels(db, source, late, listed)
    else:
        levels, for_cuts = find_levels(db, source, categories, listed), source
    scales: dict[int, Scale] = {
        **levels,
        **(quantile_cuts(db, for_cuts, settings.num_bins) if cuts is None else cuts),
    }
    if source.is_sample and not source.is_too_wide(db):
        db.scratch.drop(for_cuts.rows)
    return _binned(db, source, [scales[j] for j in range(len(source.inputs))], with_ids)


def bin_like(data: Binned, source: Source) -> Binned:
    """Other rows in the bins of `data`, with one more bin for the levels that it lacks."""
    scales = [replace(scale, has_rest=True) if isinstance(scale, Levels) else scale for scale in data.scales]
    return _binned(data.db, source, scales, with_ids=False)


def _binned(db: Database, source: Source, scales: Sequence[Scale], with_ids: bool) -> Binned:
    is_listed = db.dialect.lists_bins or source.is_too_wide(db)
    data = (Sparse if source.cells else Listed if is_listed else Wide)(db, source, scales)
    data.build(with_ids)
    if source.is_sample:
        data.source = source.recounted(db, data.table)
    return data
