"""Every layout, histogram plan and router in SQL grows the trees that a naive workspace in memory grows."""

from contextlib import contextmanager

import numpy as np
import pytest
from naive_workspace import NaiveWorkspace
from support import load, mixed_table

from indb_trees.learn.binned.layouts.dense import ColumnLayout, ListLayout
from indb_trees.learn.binned.plan import GrowthPlan
from indb_trees.learn.binned.prepare import BinningSettings, prepare
from indb_trees.learn.binned.statistics import word_columns
from indb_trees.learn.data.reading.dense import read_dense
from indb_trees.learn.data.reading.key_value import KeyValueTable, read_key_value
from indb_trees.learn.data.source import ResponseColumns
from indb_trees.learn.trainers.response import response_statistics
from indb_trees.learn.tree.candidates import inputs_per_node
from indb_trees.learn.tree.criteria import response_criterion
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.tree.seeds import seeded
from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.learn.tree.workspace import Batch
from indb_trees.learn.workspace.batches import stacked
from indb_trees.learn.workspace.leaves import leaf_expressions, recounted_stats, stored_leaves
from indb_trees.model.inputs import Kind

LAYOUTS = {"portable": ColumnLayout, "list": lambda dialect, count: ListLayout(dialect), "engine": None, "sparse": None}
# The response, the share of the inputs that a node draws, and the settings.
GROWTHS = {
    "values": ("values", 1, TreeSettings(5)),
    "drawn_inputs": ("classes", 0.5, TreeSettings(3)),
    "multiway": ("binary", 1, TreeSettings(2, max_branches=3, num_surrogates=2, min_variance=0.2)),
}


@contextmanager
def binned(con, response, layout, monkeypatch):
    frame = mixed_table(120, response)
    if layout == "sparse":
        random = np.random.default_rng(0)
        frame = frame.loc[frame.index.repeat(30), ["id", "y"]].assign(cell=random.integers(1, 4, 3600))
        frame = frame.assign(word=random.zipf(1.3, 3600) % 70).drop_duplicates(["id", "word"])
    load(con, frame)
    if LAYOUTS[layout]:
        monkeypatch.setattr(GrowthPlan, "of", classmethod(lambda cls, dialect: cls(dialect)))
        monkeypatch.setattr("indb_trees.learn.binned.plan.ColumnLayout", LAYOUTS[layout])
    monkeypatch.setattr("indb_trees.engines.duckdb.plans.growth._FEW_ROWS", 0)
    with con._session.database() as db, db.scratch.space():
        columns = {column.name: column for column in db.columns("t")}
        target, ids = ResponseColumns(columns.pop("y"), None, response != "values"), [columns.pop("id")]
        if layout == "sparse":
            source = read_key_value(
                db, KeyValueTable("t", ids, [columns["word"]], columns["cell"], (), "0", None), target
            )
            assert source.cells
        else:
            inputs = [(column, Kind.of(column, column.type == "VARCHAR")) for column in columns.values()]
            source = read_dense(db, "t", target, inputs, ids)
        yield prepare(db, source, BinningSettings(num_bins=12, seed=1))


def grown_both_ways(data, share, settings):
    """Two trees from a workspace in SQL, that workspace, and the same from a naive one."""
    inputs = data.binning.input_count
    criterion = response_criterion(data.classes, "gini")
    batch = Batch(
        data.binning, settings, criterion, inputs_per_node(inputs, int(share * inputs)), seeded(1, np.arange(2))
    )
    statistics = [response_statistics(data, data.weight)] * 2
    workspace = stacked(data, data, batch, statistics, data.absolute_sums(statistics))

    words = list(word_columns(workspace.packing))
    bins = [data.layout.looked_up_bin(np.array([input]), "0", batch.candidates) for input in range(inputs)]
    items = ", ".join(["node", "y" if data.classes else "0", *words, *bins])
    rows = np.array(data.db.rows(f"SELECT {items} FROM {workspace.storage.rows}"), dtype=np.int64)
    node, y, words, bins = np.split(rows, [1, 2, 2 + len(words)], axis=1)
    naive = NaiveWorkspace(batch, workspace.packing, bins, y[:, 0], words, node[:, 0])
    return Grower(workspace).grow(to_leaves=True), workspace, Grower(naive).grow(to_leaves=True), naive


@pytest.mark.parametrize(
    ("layout", "growth"),
    [(layout, growth) for layout in LAYOUTS for growth in GROWTHS if layout + growth != "sparsemultiway"],
)
def test_a_workspace_counts_and_routes_as_the_naive_one(connected, engine, layout, growth, monkeypatch):
    response, share, settings = GROWTHS[growth]
    with binned(connected(engine), response, layout, monkeypatch) as data:
        trees, workspace, expected, naive = grown_both_ways(data, share, settings)
        assert trees.depth.max() == settings.max_depth
        np.testing.assert_array_equal(trees.input, expected.input)
        np.testing.assert_array_equal(trees.stats, expected.stats)
        np.testing.assert_array_equal(workspace.totals(range(len(trees))), naive.totals(range(len(trees))))


@pytest.mark.parametrize("layout", ["portable", "list", "sparse"])
def test_the_binned_rows_reach_the_leaves_that_their_copies_reached(connected, engine, layout, monkeypatch):
    with binned(connected(engine), "values", layout, monkeypatch) as data:
        trees, workspace, *_ = grown_both_ways(data, 1, TreeSettings(3))
        statistics = [response_statistics(data, data.weight)] * 2
        for write_leaves in (leaf_expressions, stored_leaves):
            leaves = write_leaves(data, workspace.batch, trees)
            stats = recounted_stats(data, workspace.batch, trees, leaves, statistics, data.absolute_sums(statistics))
            np.testing.assert_allclose(stats, trees.stats, atol=1e-9)
