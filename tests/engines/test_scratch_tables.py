"""Scratch tables and parameters behave alike on every engine."""

import numpy as np
import pandas as pd
import pytest
from support import load, mixed_table, nodes, train

from indb_trees import Error

NUMBERS = pd.DataFrame({"id": range(40), "a": np.random.default_rng(0).integers(0, 9, 40)})
TYPES = {"id": "INTEGER", "a": "BIGINT"}


@pytest.fixture
def db(connected, engine):
    with connected(engine)._session.database() as db, db.scratch.space():
        yield db


def test_updates_agree_with_pandas_whether_or_not_they_are_put_off(db):
    table = db.scratch.updatable("rows", f"SELECT * FROM {db.scratch.from_frame('numbers', NUMBERS, TYPES)}")
    table.update({"b": "a + 1"}, {"b": "BIGINT"})
    expected = NUMBERS.assign(b=NUMBERS["a"] + 1)
    for limit in range(2, 7):
        # Both columns read the old values.
        table.update({"a": "b", "b": "a + id"}, {}, where=f"a > {limit}", branches=limit % 2)
        changed = expected.assign(a=expected["b"], b=expected["a"] + expected["id"])
        expected = changed.where(expected["a"] > limit, expected)
        assert db.rows(f"SELECT id, a, b FROM {table.rows} ORDER BY id ASC") == list(expected.itertuples(index=False))
    table.number_rows("place")
    assert db.row(f"SELECT count(DISTINCT place) FROM {table.rows}") == (40,)


def test_a_table_belongs_to_the_space_that_made_it(db):
    outer = db.scratch.updatable("outer", "SELECT 1 AS a")
    with db.scratch.space():
        inner = db.scratch.create("inner", "SELECT 'x' AS b")
        outer.update({"a": "a + 1"}, {})
        outer.settle()
    assert db.rows(f"SELECT a FROM {outer.rows}") == [(2,)]
    # An engine may keep an emptied table until the outermost space ends.
    try:
        with db.sparing_transaction(), db.transaction():
            left = db.rows(f"SELECT * FROM {inner}")
    except Error:
        left = []
    assert left == []


def test_numbered_rows_keep_their_order(db):
    rows = db.scratch.numbered(
        "sorted", f"SELECT id FROM {db.scratch.from_frame('n', NUMBERS, TYPES)} ORDER BY id DESC"
    )
    assert db.rows(f"SELECT id FROM {rows} ORDER BY row_id ASC") == [(id,) for id in reversed(range(40))]


def test_each_statement_of_a_job_gets_the_parameters_that_it_mentions(connected, engine):
    con = connected(engine)
    load(con, mixed_table(80, "binary"))
    arguments = "IDColumn('id') MaxDepth(1)"
    train(con, "DecisionTree", arguments, on="(SELECT * FROM t WHERE id < 50)", out="expected")
    call = f"DecisionTree (ON (SELECT * FROM t WHERE id < ?) OUT TABLE OutputTable (m) USING Response(?) {arguments})"
    found = con.execute(f"SELECT DISTINCT ? AS note FROM {call} AS r", ["it's $1", 50, "y"]).fetchall()
    assert found == [("it's $1",)]
    pd.testing.assert_frame_equal(nodes(con), nodes(con, "expected"))
