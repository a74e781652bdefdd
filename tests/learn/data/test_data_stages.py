"""Each stage between the user's table and its bins, against a naive version in numpy or pandas."""

from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from support import load

from indb_trees.learn.data import holdout
from indb_trees.learn.data.binning import values
from indb_trees.learn.data.binning.levels import find_levels
from indb_trees.learn.data.binning.plan import BinningPlan
from indb_trees.learn.data.binning.quantile_cuts import quantile_cuts
from indb_trees.learn.data.binning.ranks import ranked
from indb_trees.learn.data.binning.teradata_cuts import teradata_cuts
from indb_trees.learn.data.reading import key_value as keyvalue
from indb_trees.learn.data.reading.dense import read_dense
from indb_trees.learn.data.reading.key_value import KeyValueTable, read_key_value
from indb_trees.learn.data.source import ResponseColumns
from indb_trees.model.inputs import Kind


@pytest.fixture
def loaded(engine, connected):
    """Loads a frame as the table t, and gives the database as a trainer sees it, and t's columns by name."""

    def open_with(frame):
        load(con, frame)
        db = stack.enter_context(con._session.database())
        stack.enter_context(db.sparing_transaction())
        stack.enter_context(db.scratch.space())
        return db, {column.name: column for column in db.columns("t")}

    con = connected(engine)
    with ExitStack() as stack:
        yield open_with


@pytest.fixture
def dense(loaded):
    """Reads a frame whose classes are in y. The columns id and w, if it has them, are its id and its weight."""

    def read(frame):
        db, columns = loaded(frame)
        target = ResponseColumns(columns.pop("y"), columns.pop("w", None), classify=True)
        ids = [columns.pop("id")] if "id" in columns else []
        inputs = [(column, Kind.of(column, column.type == "VARCHAR")) for column in columns.values()]
        return db, read_dense(db, "t", target, inputs, ids)

    return read


@pytest.fixture(params=["engine's", "portable"])
def plan(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(BinningPlan, "of", classmethod(lambda cls, dialect: cls(dialect)))


@pytest.fixture(params=["few rows", "many rows"])
def size(request, monkeypatch):
    """A small table is unpivoted into a scratch table. A large one is left to the plan."""
    if request.param == "many rows":
        monkeypatch.setattr(values, "_FEW_ROWS", 0)


def test_ranks_are_those_of_searchsorted(loaded, plan):
    random = np.random.default_rng(0)
    edges = {
        "none": np.empty(0),
        "few": np.array([-1.0, 0.0, 2.5]),
        "even": np.linspace(-3, 3, 64),
        "skewed": np.sort(random.lognormal(sigma=4, size=100)),
        "endless": np.array([-np.inf, *range(8), np.inf]),
    }
    every_edge = np.concatenate(list(edges.values()))
    finite = every_edge[np.isfinite(every_edge) & (every_edge != 0)]
    x = np.sort([*every_edge, *np.nextafter(finite, -np.inf), *random.normal(size=50), -1e300, 1e300])
    db, _ = loaded(pd.DataFrame(dict.fromkeys(edges, np.append(x, np.nan))).rename_axis("id").reset_index())
    rows, ranks = ranked(db.dialect, "t", edges)
    *found, of_null = db.rows(f"SELECT {', '.join(ranks.values())} FROM {rows} ORDER BY id ASC")
    expected = [np.searchsorted(sorted_edges, x, side="right") for sorted_edges in edges.values()]
    np.testing.assert_array_equal(np.transpose(found), expected)
    assert set(of_null) == {None}


def test_quantile_cuts_give_equal_bins_or_a_bin_for_each_value(dense, plan, size):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"even": random.random(2000), "skewed": random.lognormal(sigma=3, size=2000)})
    frame["beyond_any_grid"] = 10 ** random.uniform(-100, 100, 2000)
    frame = frame.assign(few=random.choice([1.0, 2.0, 6.0, np.nan], 2000), serial=np.arange(2000), empty=np.nan, y=1)
    db, source = dense(frame)
    even, skewed, beyond_any_grid, few, serial, empty = quantile_cuts(db, source, bins=10).values()
    for name, cuts in {"even": even, "skewed": skewed, "beyond_any_grid": beyond_any_grid, "serial": serial}.items():
        shares_below = [(frame[name] < edge).mean() for edge in cuts.edges]
        np.testing.assert_allclose(shares_below, np.arange(1, 10) / 10, atol=0.03)
        assert cuts.is_id_like == (name == "serial")
    assert few.edges.tolist() == [1.5, 4] and empty.edges.size == 0


@pytest.mark.parametrize("count", [7, 200])
def test_teradatas_cuts_are_at_even_steps_through_the_sorted_values(dense, size, count):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"distinct_values": random.normal(size=101), "ties": random.poisson(3.0, 101) / 2})
    frame.loc[:9, "ties"] = np.nan
    db, source = dense(frame.assign(y=1))
    for name, cuts in zip(frame, teradata_cuts(db, source, count).values(), strict=True):
        x = np.sort(frame[name].dropna())
        assert cuts.edges.tolist() == sorted({x[min(len(x) - 1, len(x) * k // count)] for k in range(1, count + 1)})


def test_levels_have_their_total_weights_and_values_that_never_repeat_get_no_bin(dense, plan, size):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": random.choice(["a", "b", "c", None], 600), "email": [f"e{i}" for i in range(600)]})
    frame = frame.assign(w=random.random(600) + 0.5, y=1)
    frame.loc[:49, "email"] = "unknown"
    db, source = dense(frame)
    shop, email = find_levels(db, source, [0, 1], listed=()).values()
    assert dict(zip(shop.names, shop.weights, strict=True)) == pytest.approx(frame.groupby("shop")["w"].sum().to_dict())
    assert not shop.has_rest
    assert (email.names, email.has_rest, email.distinct) == (("unknown",), True, 551)
    assert sum(weight for _, weight in email.examples) == pytest.approx(frame["w"][50:].sum())


def ids_and_classes(db, source, condition):
    return pd.DataFrame(db.rows(f"SELECT k0, y FROM {source.rows} WHERE {condition}"), columns=["id", "y"])


@pytest.mark.parametrize("rows_per_id", [1, 3])
def test_folds_and_validation_rows_share_out_each_class_and_keep_an_id_whole(dense, rows_per_id):
    sizes = np.array([41, 18, 6])
    frame = pd.DataFrame({"id": range(sizes.sum()), "y": np.repeat([0, 1, 2], sizes)})
    frame = pd.concat([frame] * rows_per_id, ignore_index=True)
    db, source = dense(frame.assign(x=frame.index))

    folds = [ids_and_classes(db, source, fold) for fold in holdout.folds(db, source.rows, source, 4, 0, "folds")]
    assert sorted(pd.concat(folds)["id"]) == sorted(frame["id"])
    counts = np.array([fold.groupby("y")["id"].nunique() for fold in folds])
    assert counts.sum(axis=0).tolist() == sizes.tolist()
    assert np.ptp(counts, axis=0).max() == 1 and np.ptp(counts.sum(axis=1)) == 1

    held = ids_and_classes(db, source, holdout.validation_rows(db, source.rows, source, 0.3, 0, "validation"))
    assert (held.groupby("y").size() / rows_per_id).tolist() == np.round(0.3 * sizes).tolist()
    assert set(held.groupby("id").size()) == {rows_per_id}


def test_every_row_has_its_own_key_and_an_ids_rows_share_a_group(dense):
    ids = [1, 1, 1, 2, 2, 3, np.nan, np.nan]
    db, source = dense(pd.DataFrame({"id": ids, "x": [5, 5, 6, 5, 5, 5, 7, 7], "y": [0, 0, 1, 0, 0, 0, 0, 0]}))
    rows = db.rows(f"SELECT k0, key, group_key, stratum FROM {source.rows}")
    found = pd.DataFrame(rows, columns=["id", "key", "group_key", "stratum"])
    assert found["key"].nunique() == len(found) == len(ids)
    # Each row without an id is a group too.
    assert found["group_key"].nunique() == 5
    assert found.groupby("id")["group_key"].nunique().tolist() == [1, 1, 1]
    # An id counts as the rarest class among its rows.
    assert found.groupby("id")["stratum"].agg(set).tolist() == [{1}, {0}, {0}]


def key_value(loaded, absent):
    """Return the database, a source of key-value input with two id columns, and the same as pandas pivots it."""
    random = np.random.default_rng(0)
    facts = pd.MultiIndex.from_product([range(5), range(8), list("abc")], names=["shop", "day", "att"]).to_frame(False)
    facts = facts.assign(val=random.integers(1, 9, 120).astype(float), y=facts["day"] % 2).sample(80, random_state=0)
    db, columns = loaded(facts)
    given = KeyValueTable("t", [columns["shop"], columns["day"]], [columns["att"]], columns["val"], (), absent, None)
    expected = facts.pivot(index=["shop", "day", "y"], columns="att", values="val")
    source = read_key_value(db, given, ResponseColumns(columns["y"], None, classify=True))
    return db, source, expected if absent is None else expected.fillna(float(absent))


@pytest.mark.parametrize("absent", [None, "0"])
def test_key_value_input_is_pivoted_as_pandas_does(loaded, absent):
    db, source, expected = key_value(loaded, absent)
    found = db.rows(f"SELECT k0, k1, y, x0, x1, x2 FROM {source.rows} ORDER BY k0 ASC, k1 ASC")
    np.testing.assert_array_equal(np.array(found, dtype=float), expected.reset_index())
    assert [item.name for item in source.inputs] == list(expected)


@pytest.mark.parametrize("absent", [None, "0"])
def test_cells_that_are_not_pivoted_have_the_cuts_of_their_columns(loaded, absent, monkeypatch):
    monkeypatch.setattr(keyvalue, "MAX_PIVOTED", 0)
    db, source, expected = key_value(loaded, absent)
    for rows in (source, source.concatenated(db, source)):
        for name, cuts in zip(expected, quantile_cuts(db, rows, bins=20).values(), strict=True):
            x = np.unique(expected[name].dropna())
            np.testing.assert_array_equal(cuts.edges, (x[:-1] + x[1:]) / 2)
