"""Columns of distinct text, of many levels and of almost nothing. benchmarks/awkward.py times them."""

import logging

import numpy as np
import pandas as pd
import pytest
from support import SMALL, TRAINERS, leaves_reached, load, nodes, predict, scores, surrogate_rules, train

from indb_trees import Error
from indb_trees.learn.data import sample
from indb_trees.score import predictions as scoring


def plain_table(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": range(rows), "a": random.random(rows), "b": random.random(rows)})
    return frame.assign(y=10 * frame["a"] * frame["b"] + random.normal(size=rows))


def emails(ids, repeated=0.0):
    """Some share of them occurs twice."""
    return "user" + (ids - (ids % 100 < 200 * repeated) * (ids % 2)).astype(str) + "@example.com"


@pytest.mark.slow
@pytest.mark.parametrize("repeated", [0, 0.05])
@pytest.mark.parametrize("function", TRAINERS)
def test_distinct_text_costs_no_accuracy_and_stays_in_the_database(engine, connected, function, repeated, caplog):
    con, frame = connected(engine), plain_table(4000)
    load(con, frame.assign(email=emails(frame["id"], repeated)))
    arguments = f"IDColumn('id') {SMALL[function].replace('NumTrees(5)', 'NumTrees(20)')}"
    train(con, function, f"{arguments} InputColumns('a', 'b')", out="without")
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        train(con, function, arguments)
    assert "example.com" not in caplog.text and "email" not in set(nodes(con)["input"])
    errors = [np.mean((scores(con, model=model) - frame["y"]) ** 2) for model in ("m", "without")]
    assert errors[0] < 1.02 * errors[1]


@pytest.mark.parametrize("shape", ["whole weights", "survey weights", "panel", "duplicated rows"])
@pytest.mark.parametrize("rows", [3000, 12_000])
def test_a_value_that_only_seems_to_repeat_is_not_learned(engine, connected, shape, rows):
    con, frame = connected(engine), plain_table(rows).assign(w=1)
    frame["email"] = emails(frame["id"])
    if "weights" in shape:
        frame["w"] = (1 + frame["id"] % 5) * (1 if shape == "whole weights" else 700)
    elif shape == "panel":
        frame = frame.loc[frame.index.repeat(1 + frame["id"] % 5)]
    else:
        frame = pd.concat([frame, frame[::5].assign(id=lambda copies: copies["id"] + rows)])
    load(con, frame)
    messages = train(con, "XGBoost", "IDColumn('id') WeightColumn('w') IterNum(2)")
    assert set(nodes(con)["input"].dropna()) == {"a", "b"}
    assert ("email has no value that two ids share" in messages) == (shape == "panel")


def test_each_ids_own_level_is_learned_on_request(con):
    frame = plain_table(3000).assign(id=lambda rows: rows["id"] // 10)
    load(con, frame.assign(store=emails(frame["id"]), y=frame["id"] % 7 * 1.5))
    train(con, "DecisionTree", "IDColumn('id') CategoricalInputs('store') NumericInputs('a')")
    np.testing.assert_allclose(scores(con), frame["id"] % 7 * 1.5, atol=1e-9)


@pytest.mark.parametrize("is_sampled", [False, True])
def test_what_repeats_among_distinct_text_is_still_learned(con, is_sampled, monkeypatch):
    monkeypatch.setattr(sample, "WORKING_ROWS", 2000 if is_sampled else 10**6)
    frame = plain_table(20_000)
    email = emails(frame["id"]).mask(frame["id"] % 20 == 0, "unknown").mask(frame["id"] % 20 == 1)
    load(con, frame.assign(email=email, y=50.0 * (email == "unknown") - 50 * email.isna()))
    messages = train(con, "XGBoost", "IDColumn('id') IterNum(3) ShrinkageFactor(1) ModelType('regression')")
    assert ("weighted sample" in messages) == is_sampled
    found = predict(con, "(SELECT 0 AS a, 0 AS b, unnest(['unknown', NULL, 'new@example.com']) AS email)")
    np.testing.assert_allclose(found["prediction"], [50, -50, 0], atol=0.1)


def test_levels_that_occur_once_are_kept_where_they_will_return(con):
    level = np.random.default_rng(0).integers(0, 3000, 6000)
    load(con, pd.DataFrame({"id": range(6000), "x": [f"k{k}" for k in level], "y": level % 2}))
    train(con, "DecisionTree", "IDColumn('id') MaxDepth(1)")
    np.testing.assert_array_equal(scores(con).argmax(axis=1), level % 2)


@pytest.mark.parametrize("useless", ["1", "NULL::DOUBLE", "a > 0.5"])
def test_a_forest_grows_on_where_a_node_draws_an_input_that_offers_nothing(con, useless):
    load(con, plain_table(2000).eval("y = 100 * a"))
    train(con, "DecisionForest", "NumTrees(5) Mtry(1) MaxDepth(6)", f"(SELECT a, y, {useless} AS z FROM t)")
    assert nodes(con).query("is_leaf and depth < 6")["size"].lt(100 if useless == "a > 0.5" else 6).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "holds"),
    [
        ("'0,' || (i * 7919)", "numbers"),
        ("(i % 977) / 10 || ' kg'", "numbers"),
        ("strftime(day, '%-d %B %Y')", "dates"),
        ("strftime(day, '%b %-d, %Y')", "dates"),
        ("strftime(day, '%A, %d %B %Y at %H:%M')", "dates"),
        ("strftime(day, '%d-%b-%y')", "dates"),
        ("upper(strftime(day, '%d%b%Y:%H:%M:%S'))", "dates"),
        ("strftime(day, '%m/%d/%Y %I:%M %p')", "dates"),
        ("strftime(day, '%a %b %d %H:%M:%S %Y')", "dates"),
        ("strftime(day, '%Y年%-m月%-d日')", "dates"),
        ("strftime(day, '%d.%m.%Y')", "dates"),
        ("CASE WHEN i = 7 THEN 'n/a' ELSE day::VARCHAR END", "dates"),
    ],
)
@pytest.mark.parametrize("distinct", [30, 5000])
def test_text_that_spells_numbers_or_dates_is_a_category_only_on_request(con, values, holds, distinct):
    days = f"SELECT i, DATE '2011-05-04' + (i % {distinct})::INTEGER AS day FROM range(5000) r(i)"
    con.execute(f"CREATE TABLE t AS SELECT {values} AS x, i % 2 AS y FROM ({days})")
    with pytest.raises(Error, match=f"x is text, but holds mostly {holds}"):
        train(con, "DecisionTree")
    assert "Categorical inputs: x" in train(con, "DecisionTree", "CategoricalInputs('x')")


@pytest.mark.parametrize(
    "values",
    [
        "'2024-Q' || i % 4",
        "'May 202' || i % 4",
        "'v1.2.' || i",
        "'ORD-' || i",
        "i || '@qq.com'",
        "i || ' Main St'",
        "'10.0.' || i // 250 || '.' || i % 250",
        "'+1 555 123 ' || (1000 + i)",
        "i % 5 || ' months'",
        "'B2-' || i",
    ],
)
def test_other_text_with_digits_is_a_category(con, values):
    con.execute(f"CREATE TABLE t AS SELECT {values} AS x, i % 2 AS y FROM range(500) r(i)")
    assert "Categorical inputs: x" in train(con, "DecisionTree")


@pytest.mark.parametrize("most_compiled", [0, 50_000])
@pytest.mark.parametrize("arguments", ["", "MaxBranches(3) NumSurrogates(2)"])
def test_many_levels_are_matched_as_the_node_table_says(engine, connected, arguments, most_compiled, monkeypatch):
    con, random = connected(engine), np.random.default_rng(0)
    level = random.integers(0, 300, 6000)
    frame = pd.DataFrame({"id": range(6000), "x": [f"é'{k}" for k in level], "z": [f"z{k // 2}" for k in level]})
    frame["y"] = np.sin(level // 2) + level % 2
    frame.loc[::7, "x"] = None
    load(con, frame)
    train(con, "DecisionTree", f"IDColumn('id') MaxDepth(3) {arguments}")
    load(con, new := frame[:500].replace({"é'1": "unseen", "z2": "Z2", "z3": None}))
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", most_compiled)
    expected = [leaf["value"] for (leaf,) in leaves_reached(nodes(con), new, surrogate_rules(con))]
    np.testing.assert_allclose(scores(con), expected)


def test_scoring_many_levels_keeps_the_rows_order(con):
    con.execute("CREATE TABLE t AS SELECT i AS id, 'k' || i % 999 AS x, i % 999 % 2 AS y FROM range(400000) r(i)")
    train(con, "DecisionTree", "IDColumn('id')", "(FROM t LIMIT 9000)")
    found = predict(con, arguments="IDColumn('id') Accumulate('y')")
    assert found["id"].is_monotonic_increasing and found["prediction"].equals(found["y"])


def test_levels_past_the_limit_are_reported(con):
    con.execute("CREATE TABLE t AS SELECT 'k' || i % 30001 AS x, i % 7 = 0 AS y FROM range(120004) r(i)")
    assert "x has 30001 levels; only the 30000 heaviest" in train(con, "DecisionTree", "MaxDepth(1)")
