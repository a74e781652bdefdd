"""Packing, subtraction, split search and pruning against naive versions. No database is needed."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_workspace import NaiveWorkspace

from indb_trees.learn.tree.bins import Binning, Cuts, Levels
from indb_trees.learn.tree.candidates import all_inputs, inputs_per_node
from indb_trees.learn.tree.criteria import response_criterion
from indb_trees.learn.tree.grower import Grower
from indb_trees.learn.tree.packing import BitField, Packing
from indb_trees.learn.tree.pruning import impurities, weakest_links
from indb_trees.learn.tree.seeds import seeded
from indb_trees.learn.tree.settings import TreeSettings
from indb_trees.learn.tree.split import search
from indb_trees.learn.tree.workspace import Batch, Moving

BINNING = Binning([Cuts(np.arange(5.0)), Cuts(np.arange(2.0)), Levels(tuple("abcd"), (1,) * 4, False, False)])
SEEDS = st.integers(0, 10**6)


def packed(packing, integers):
    """A row of words for each row of `integers`."""
    words = np.zeros((len(integers), len(packing.words)), dtype=np.int64)
    for number, word in enumerate(packing.words):
        for position, field in enumerate(word):
            words[:, number] += integers[:, field] << sum(packing.bits[below] for below in word[:position])
    return words


def workspace_of(seed, classes, measure="gini", rows=90, **settings):
    random = np.random.default_rng(seed)
    bins = random.integers(0, BINNING.bin_counts, (rows, 3))
    y = (bins[:, 0] // 3 + bins[:, 2] % 2 + random.integers(0, 2, rows)) % (classes or 9)
    integers = np.column_stack([np.ones(rows, int), np.ones(rows, int), y][: 2 if classes else 3])
    packing = Packing([BitField(total, is_whole=True) for total in integers.sum(axis=0)], rows)
    settings = TreeSettings(3, split_measure=measure, **settings)
    batch = Batch(BINNING, settings, response_criterion(classes, measure), all_inputs(3), seeded(0, np.arange(1)))
    return NaiveWorkspace(batch, packing, bins, y, packed(packing, integers), np.zeros(rows, int))


def impurity(y, classes, measure):
    """Times the number of rows."""
    if not classes:
        return len(y) * y.var()
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return len(y) * (-(shares * np.log2(shares)).sum() if measure == "entropy" else 1 - (shares**2).sum())


def every_split(bins):
    """Which rows go left, under every cut with the missing on either side, and every set of levels."""
    for input in (0, 1):
        for cut in range(BINNING.bin_counts[input]):
            yield bins[:, input] <= cut
            yield (bins[:, input] <= cut) & (bins[:, input] > 0)
    for size in (1, 2):
        for levels in combinations(range(5), size):
            yield np.isin(bins[:, 2], levels)


@pytest.mark.parametrize(("classes", "measure"), [(0, "variance"), (2, "gini"), (2, "entropy")])
@pytest.mark.parametrize("is_binary_search", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_each_split_is_the_best_of_all(classes, measure, is_binary_search, seed, monkeypatch):
    monkeypatch.setattr(search, "is_binary_by_gain", lambda settings: is_binary_search)
    workspace = workspace_of(seed, classes, measure, min_node_size=6)
    trees = Grower(workspace).grow(to_leaves=True)
    is_in_node = trees.summed_up(1.0 * (workspace.node[:, None] == np.arange(len(trees)))) > 0
    np.testing.assert_array_equal(is_in_node.sum(axis=0), trees.stats[0])
    assert trees.depth.max() == 3
    for node in np.flatnonzero((trees.depth < 3) & (trees.stats[0] >= 6)):
        bins, y = workspace.bins[is_in_node[:, node]], workspace.y[is_in_node[:, node]]
        sides = ((y[left], y[~left]) for left in every_split(bins) if 0 < left.sum() < len(y))
        least = min(impurity(left, classes, measure) + impurity(right, classes, measure) for left, right in sides)
        assert np.nan_to_num(trees.gain[node]) == pytest.approx(impurity(y, classes, measure) - least, abs=1e-9)


@given(SEEDS)
def test_subtraction_equals_recounting(seed):
    workspace = workspace_of(seed, classes=3)
    parent = workspace.histogram(range(1), all_inputs(3))
    workspace.node = 1 + (workspace.bins[:, 0] > 3)
    smaller, larger = (workspace.histogram(range(node, node + 1), all_inputs(3)) for node in (1, 2))
    both = smaller.followed_by(parent.minus(smaller).renumbered(np.array([1])))
    recounted = workspace.histogram(range(1, 3), all_inputs(3))
    np.testing.assert_array_equal(parent.minus(smaller).sums, larger.sums)
    np.testing.assert_array_equal(both.cells, recounted.cells)
    np.testing.assert_array_equal(both.sums, recounted.sums)


def test_the_search_finds_the_same_in_pieces_on_threads(monkeypatch):
    whole = Grower(workspace_of(0, classes=3, rows=300)).grow(to_leaves=False)
    monkeypatch.setattr(search, "_PIECE_SIZE", 8)
    in_pieces = Grower(workspace_of(0, classes=3, rows=300)).grow(to_leaves=False)
    np.testing.assert_array_equal(whole.stats, in_pieces.stats)


@given(SEEDS, st.floats(1e-200, 1e200), st.booleans(), st.booleans(), st.sampled_from([1, -1, 0]))
def test_packed_sums_are_exact_up_to_their_bounds(seed, size, has_similar_values, is_dithered, sign):
    """With one sign throughout, a sum reaches its bound."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(1, 2000))
    gradient = size * random.random(rows) * (sign or random.choice([-1, 1], rows))
    values = np.column_stack([np.ones(rows), random.random(rows), gradient])
    totals = np.abs(values).sum(axis=0)
    fields = [
        BitField(rows, is_whole=True),
        BitField(totals[1], has_similar_values=has_similar_values),
        BitField(totals[2]),
    ]
    packing = Packing(fields, rows, is_dithered)
    integers = np.rint(values * packing.scales).astype(np.int64)
    sums = packing.unpack(packed(packing, integers).sum(axis=0)[:, None])[:, 0]
    assert sums.tolist() == [sum(column) for column in integers.T.tolist()]
    assert (np.abs(sums / packing.scales - values.sum(axis=0)) <= 1e-3 * totals).all()


@pytest.mark.parametrize("count", [7, 500])
def test_a_node_draws_distinct_inputs_and_then_others(count):
    candidates = inputs_per_node(count, 3).for_nodes(seeded(1, np.arange(40)))
    drawn = np.hstack([candidates.matrix(), candidates.following().matrix()])
    assert all(len(set(row)) == len(row) for row in drawn)
    nodes, inputs = np.divmod(np.arange(40 * count), count)
    expected = [input in drawn[node, :3] for node, input in zip(nodes, inputs, strict=True)]
    assert candidates.includes(nodes, inputs).tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_each_step_of_pruning_is_the_cheapest_subtree_at_its_price(seed):
    workspace = workspace_of(seed, classes=2)
    tree = Grower(workspace).grow(to_leaves=False)
    costs = impurities(tree, workspace.batch.criterion, 0)
    path = weakest_links(tree, costs)

    def cheapest(node, price):
        as_split = sum(cheapest(child, price) for child in tree.children[:, node]) if tree.is_split[node] else np.inf
        return min(costs[node] + price, as_split)

    priced = path.totals(costs) + path.alphas * path.totals(np.ones(len(tree)))
    np.testing.assert_allclose(priced, [cheapest(0, price) for price in path.alphas])


def test_a_surrogates_agreement_is_the_share_of_rows_that_it_sends_the_same_way():
    workspace = workspace_of(0, classes=2, rows=300, num_surrogates=2)
    workspace.bins[:, 1] = np.where(workspace.bins[:, 1] == 1, 0, 1 + (workspace.bins[:, 0] > 2))
    workspace.y = 1 * (workspace.bins[:, 0] > 2)
    workspace.bins[:20, 1] = 2
    root = Grower(workspace).grow(to_leaves=False).selected(np.arange(1))
    workspace.node[:] = 0
    workspace.advance(root, 0, Moving.PRESENT)
    has_both = (workspace.bins[:, :2] > 0).all(axis=1)
    agrees = (workspace.node == root.children[1, 0]) == (workspace.bins[:, 1] == 2)
    assert (root.input[0], root.surrogates[0][0].input) == (0, 1)
    assert root.surrogates[0][0].agreement == pytest.approx(agrees[has_both].mean())
