"""Each way of finding leaves, under each way of combining them, against a plain walk of the node table."""

import json
import sqlite3
import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import database_of, leaves_reached, load

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.shipping import shipped_sql
from indb_trees.model.combiner import Combiner
from indb_trees.model.header import Combine, Distribution, Header
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS
from indb_trees.model.table import store
from indb_trees.score import predictions as scoring
from indb_trees.score.rows import dense_rows

LEVELS = ["a", "b", "c", "d"]
COLUMNS = {"x": Column("x", "DOUBLE", Family.NUMBER), "z": Column("z", "VARCHAR", Family.TEXT)}
# The rule of each kind of model, and its number of classes.
RULES = {
    "mean": (Combine.MEAN, Distribution.FREQUENCY, 0),
    "sum": (Combine.SUM, Distribution.FREQUENCY, 0),
    "exp_sum": (Combine.EXP_SUM, Distribution.FREQUENCY, 0),
    "median": (Combine.MEDIAN, Distribution.FREQUENCY, 0),
    "softmax": (Combine.SUM, Distribution.FREQUENCY, 3),
    **{name.value: (Combine.MEAN, name, 3) for name in Distribution},
}


def random_branches(random):
    """The rules of a split in two or three, of which one takes missing values."""
    if random.random() < 0.5:
        bounds = [np.nan, *sorted(random.choice(9, random.integers(1, 3), replace=False) + 0.0), np.nan]
        rules = [{"input": "x", "comparison": "<", "low": bounds[i], "high": high} for i, high in enumerate(bounds[1:])]
    else:
        levels = json.dumps(random.choice(LEVELS, 2, replace=False).tolist())
        rules = [{"input": "z", "comparison": comparison, "levels": levels} for comparison in ("in", "not in")]
    missing = random.integers(len(rules))
    return [{**rule, "missing": at == missing} for at, rule in enumerate(rules)]


def random_model(rule, trees=5):
    combine, distribution, classes = RULES[rule]
    random, rows = np.random.default_rng(1), []
    for tree in range(trees):
        weight = random.uniform(0.5, 2) if combine is Combine.MEDIAN else 1.0
        waiting = [{"depth": 0}]
        for number, node in enumerate(waiting):
            # The first tree has no split.
            is_leaf = tree == 0 or node["depth"] == 3 or (number > 0 and random.random() < 0.3)
            rows.append({**node, "tree": tree, "node": number, "is_leaf": is_leaf, "weight": weight})
            rows[-1] |= {"value": random.normal(), "output": random.integers(classes or 1)}
            rows[-1]["class_totals"] = json.dumps(random.uniform(1, 9, 3).tolist())
            if not is_leaf:
                waiting += [{**rule, "parent": number, "depth": node["depth"] + 1} for rule in random_branches(random)]
    base = random.normal(size=classes or 1) if combine in (Combine.SUM, Combine.EXP_SUM) else np.zeros(classes or 1)
    inputs = (Input("x", Kind.NUMBER), Input("z", Kind.TEXT))
    header = Header("Test", "y", "VARCHAR", tuple("pqr"[:classes]), inputs, combine, tuple(base), 1, distribution)
    return Model(header, pd.DataFrame(rows, columns=list(NODE_COLUMNS)))


def every_row():
    cells = [(x, z) for x in [*range(-1, 10), np.nan] for z in [*LEVELS, "unseen", None]]
    return pd.DataFrame(cells, columns=["x", "z"]).reset_index(names="id")


def naive_prediction(header, leaves):
    """One row's value or probabilities, as docs/model-table.md states them."""
    if header.combine is Combine.MEDIAN:
        half = sum(leaf["weight"] for leaf in leaves) / 2
        values = [leaf["value"] for leaf in leaves]
        return [min(v for v in values if sum(leaf["weight"] for leaf in leaves if leaf["value"] <= v) >= half)]
    if header.combine is Combine.MEAN and not header.labels:
        return [statistics.mean(leaf["value"] for leaf in leaves)]
    if header.combine is Combine.MEAN:
        totals = np.array([json.loads(leaf["class_totals"]) for leaf in leaves])
        if header.distribution is Distribution.LAPLACE:
            totals += 1
        if header.distribution is not Distribution.RAWCOUNT:
            totals /= totals.sum(axis=1, keepdims=True)
        return totals.mean(axis=0)
    sums = np.array(header.base_score)
    for leaf in leaves:
        sums[leaf["output"]] += leaf["value"]
    if header.labels:
        return np.exp(sums) / np.exp(sums).sum()
    return np.exp(sums) if header.combine is Combine.EXP_SUM else sums


def naive(model):
    reached = leaves_reached(model.nodes, every_row())
    return reached, np.array([naive_prediction(model.header, leaves) for leaves in reached])


def scored(con, model, order="c0", **options):
    db = database_of(con)
    inputs = [COLUMNS[item.name] for item in model.used_inputs]
    rows = dense_rows(db.dialect, model, "t", [Column("id", "BIGINT", Family.NUMBER, True)], inputs)
    query = scoring.predictions(db.dialect, model, rows, lambda: store(db, model), **options)
    return con.execute(f"SELECT * FROM ({query}) AS q ORDER BY {order}").df()


def outputs(found):
    return found.filter(regex=r"^p\d$") if "p0" in found else found[["prediction"]]


@pytest.fixture(params=["compiled", "portable", "engine's"])
def scorer(request, monkeypatch, connected, engine):
    """A connection that holds `every_row`, and scores with CASE or with one of the plans for large models."""
    con = connected(engine)
    load(con, every_row())
    if request.param != "compiled":
        monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)
    if request.param == "portable":
        monkeypatch.setattr(type(con._engine.dialect), "plans", lambda self: ())
    return con


def test_a_scorer_agrees_with_a_plain_walk(scorer, subtests):
    for rule in RULES:
        with subtests.test(rule):
            model = random_model(rule)
            reached, expected = naive(model)
            found = scored(scorer, model, with_leaves=True)
            assert list(map(list, found["leaves"])) == [[leaf["node"] for leaf in leaves] for leaves in reached]
            np.testing.assert_allclose(outputs(found), expected, rtol=1e-9)
            np.testing.assert_allclose(outputs(scored(scorer, model)), expected, rtol=1e-9)
            if model.header.labels:
                assert found["label"].tolist() == [model.header.labels[k] for k in expected.argmax(axis=1)]
            if rule == "mean":
                errors = [statistics.stdev(leaf["value"] for leaf in leaves) / len(leaves) ** 0.5 for leaves in reached]
                np.testing.assert_allclose(found["upper"] - found["prediction"], 1.96 * np.array(errors))


def test_a_row_for_each_tree_has_that_trees_prediction(scorer, subtests):
    for rule in ("mean", "frequency", "softmax"):
        with subtests.test(rule):
            model = random_model(rule, trees=3)
            parts = [part for leaves in naive(model)[0] for part in [*([leaf] for leaf in leaves), leaves]]
            found = scored(scorer, model, "c0, tree NULLS LAST", per_tree=True)
            np.testing.assert_allclose(outputs(found), [naive_prediction(model.header, part) for part in parts])


@pytest.mark.parametrize("rule", RULES)
def test_sqlite_agrees_with_a_plain_walk(rule):
    model, con = random_model(rule), sqlite3.connect(":memory:")
    every_row().to_sql("t", con, index=False)
    found = pd.read_sql(shipped_sql(model, ("t",), "sqlite"), con)
    con.close()
    np.testing.assert_allclose(found.filter(like="prob_" if model.header.labels else "prediction"), naive(model)[1])


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "median"])
def test_combining_in_memory_agrees_with_a_plain_walk(rule):
    model = random_model(rule)
    reached, expected = naive(model)
    positions = np.array([[leaf["node"] for leaf in leaves] for leaves in reached]) + model.roots
    np.testing.assert_allclose(Combiner(model).predict_in_memory(len(reached), positions.T), expected)


def test_the_first_class_wins_a_tie(con):
    model = random_model("frequency")
    load(con, every_row())
    tied = replace(model, nodes=model.nodes.assign(class_totals=json.dumps([0.1, 0.3, 0.1 + 0.2])))
    assert set(scored(con, tied)["label"]) == {"q"}
