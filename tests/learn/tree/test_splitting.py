"""Split measures, multiway splits, rules for missing values, and surrogates."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import (
    assert_same_trees,
    leaves_reached,
    load,
    mixed_table,
    nodes,
    predict,
    scores,
    surrogate_rules,
    train,
)

import indb_trees
from indb_trees import Error
from indb_trees.score import predictions as scoring

# Quinlan's fourteen Saturdays, a column to a line.
TENNIS = {
    "outlook": "SSORRROSSRSOOR",
    "temperature": "HHHMCCCMCMMMHM",
    "humidity": "HHHHNNNHNNNHNH",
    "wind": "WSWWWSSWWWSSWS",
    "y": "NNYYYNYNYYYYYN",
}


def branch_of_rows(con, frame):
    return np.array([leaf["node"] for (leaf,) in leaves_reached(nodes(con), frame)])


def test_the_play_tennis_table_gives_the_id3_tree(con):
    load(con, pd.DataFrame({name: list(values) for name, values in TENNIS.items()}))
    train(con, "DecisionTree", "SplitMeasure('entropy') MaxBranches(3)")
    table = nodes(con)
    assert table["gain"][0] / table["cover"][0] == pytest.approx(0.246750, abs=5e-7)
    assert Counter(table["input"][1:]) == {"outlook": 3, "humidity": 2, "wind": 2}
    assert table.query("is_leaf")["impurity"].tolist() == [0] * 5


@pytest.mark.slow
@given(
    response=st.sampled_from(["binary", "classes", "value"]),
    measure=st.integers(0, 4),
    branches=st.sampled_from([2, 2, 3, 5]),
    missing=st.sampled_from(["MissingValues('learn')", "MissingValues('popular')", "MissingValues('branch')"]),
    surrogates=st.sampled_from([0, 2]),
    seed=st.integers(0, 5),
)
@settings(max_examples=60)
def test_every_row_reaches_the_leaf_that_counted_it_under_every_scorer(
    response, measure, branches, missing, surrogates, seed
):
    measures = (
        ["variance", "ftest", "chaid"]
        if response == "value"
        else ["gini", "entropy", "gainratio", "chisquare", "chaid"]
    )
    arguments = f"IDColumn('id') MaxDepth(3) MinLeafSize(3) MaxBranches({branches}) {missing} "
    arguments += (
        f"SplitMeasure('{measures[measure % len(measures)]}') NumSurrogates({surrogates * ('branch' not in missing)})"
    )
    with indb_trees.connect() as con, pytest.MonkeyPatch.context() as patch:
        load(con, frame := mixed_table(300, response, seed))
        train(con, "DecisionTree", arguments)
        table, rules = nodes(con), surrogate_rules(con)
        reached = Counter(leaf["node"] for (leaf,) in leaves_reached(table, frame, rules))
        assert reached == table[table["is_leaf"]].set_index("node")["size"].to_dict()
        assert table["size"].min() >= 3 and table.groupby("parent").size().max() <= branches + ("branch" in missing)

        load(con, frame := mixed_table(200, response, seed + 9).replace({"north": "unseen", "s1": None}))
        leaves = [leaf for (leaf,) in leaves_reached(table, frame, rules)]
        name = "value" if response == "value" else "label"
        for limit in (scoring.MAX_COMPILED_NODES, 0):
            patch.setattr(scoring, "MAX_COMPILED_NODES", limit)
            assert predict(con)["prediction"].tolist() == pytest.approx([leaf[name] for leaf in leaves])


@pytest.mark.parametrize("response", ["binary", "classes", "value"])
def test_the_general_search_agrees_with_the_quick_one(con, response, monkeypatch):
    load(con, mixed_table(response=response))
    train(con, "DecisionTree", "IDColumn('id')", out="quick")
    monkeypatch.setattr("indb_trees.learn.tree.split.search.is_binary_by_gain", lambda settings: False)
    train(con, "DecisionTree", "IDColumn('id')")
    assert_same_trees(nodes(con), nodes(con, "quick"), tolerance=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("branches", [2, 4])
@pytest.mark.parametrize("column", ["amount", "region"])
@pytest.mark.parametrize(
    ("measure", "response"), [("chaid", "classes"), ("chisquare", "binary"), ("ftest", "value"), ("chaid", "value")]
)
def test_a_test_statistic_is_scipys_and_alpha_refuses_by_its_p_value(con, measure, response, column, branches):
    load(con, frame := mixed_table(120, response))
    arguments = f"InputColumns('{column}') SplitMeasure('{measure}') MaxBranches({branches}) MaxDepth(1)"
    train(con, "DecisionTree", arguments)
    branch = branch_of_rows(con, frame)
    if response == "value":
        test = stats.f_oneway(*(own for _, own in frame["y"].groupby(branch)))
    else:
        test = stats.chi2_contingency(pd.crosstab(branch, frame["y"]), correction=False)
    assert len(set(branch)) == branches and nodes(con)["gain"][0] == pytest.approx(test.statistic)
    for factor, count in ((1.001, 1 + branches), (0.999, 1)):
        train(con, "DecisionTree", f"{arguments} Alpha({test.pvalue * factor})")
        assert len(nodes(con)) == count


@pytest.mark.parametrize(("measure", "y"), [("chaid", "{} > 0.5"), ("ftest", "{}::DOUBLE")])
def test_p_values_below_the_smallest_double_still_compete(con, measure, y):
    noisy = "i % 1000 / 1000 + (hash(i, {}) % 100) / {}"
    con.execute(f"CREATE TABLE t AS SELECT {noisy.format(1, 200)} AS a, {noisy.format(2, 900)} AS b, "
                f"{y.format('(i % 1000 / 1000)')} AS y FROM range(50000) r(i)")  # fmt: skip
    train(con, "DecisionTree", f"SplitMeasure('{measure}') MaxDepth(1) MaxBranches(3)")
    assert nodes(con)["input"][1] == "b"


def test_the_gain_ratio_picks_among_each_inputs_best_gain(con):
    random = np.random.default_rng(3)
    y = random.random(2000) < 0.5
    frame = pd.DataFrame({"even": y ^ (random.random(2000) < 0.33), "rare": y & (random.random(2000) < 0.1), "y": y})
    load(con, frame)

    def gain(name):
        return stats.entropy(frame["y"].value_counts(), base=2) - sum(
            len(own) / 2000 * stats.entropy(own.value_counts(), base=2) for _, own in frame["y"].groupby(frame[name])
        )

    best = {
        "entropy": max(["even", "rare"], key=gain),
        "gainratio": max(
            ["even", "rare"], key=lambda name: gain(name) / stats.entropy(frame[name].value_counts(), base=2)
        ),
    }
    assert len(set(best.values())) == 2
    for measure, name in best.items():
        train(con, "DecisionTree", f"SplitMeasure('{measure}') MaxDepth(1)")
        assert nodes(con)["input"][1] == name and nodes(con)["gain"][0] == pytest.approx(2000 * gain(name))


def test_chaid_merges_the_levels_that_are_alike(con):
    con.execute(
        "CREATE TABLE t AS SELECT 'k' || i % 6 AS x, "
        "CASE WHEN i % 7 = 0 THEN i % 5 ELSE i % 3 END AS y FROM range(900) r(i)"
    )
    train(con, "DecisionTree", "SplitMeasure('chaid') MaxBranches(3) MaxDepth(1)")
    assert {tuple(json.loads(text)) for text in nodes(con)["levels"][1:3]} < {("k0", "k3"), ("k1", "k4"), ("k2", "k5")}


@pytest.mark.parametrize("x", ["i % 10", "'k' || i % 10"])
@pytest.mark.parametrize(
    ("rule", "sizes"), [("learn", [360, 640]), ("popular", [160, 840]), ("branch", [160, 200, 640])]
)
def test_where_missing_values_go(con, x, rule, sizes):
    con.execute(f"""CREATE TABLE t AS SELECT CASE WHEN i >= 200 THEN {x} END AS x, i < 200 OR i % 10 < 2 AS y
        FROM range(1000) r(i)""")
    train(con, "DecisionTree", f"MaxDepth(1) MissingValues('{rule}')")
    assert sorted(nodes(con)["size"][1:]) == sizes


def twins(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    frame = pd.DataFrame({"id": range(rows), "main": x, "reverse": -x + random.normal(0, 0.2, rows)})
    frame["band"] = pd.cut(x + random.normal(0, 0.4, rows), [-99, -0.5, 0.5, 99], labels=list("abc")).astype(str)
    return frame.assign(noise=random.random(rows), y=np.digitize(x, [-0.5, 0.5]))


@pytest.mark.parametrize("branches", [2, 3])
@pytest.mark.parametrize(
    ("function", "arguments"), [("DecisionTree", ""), ("DecisionForest", "NumTrees(5) Mtry(3) OutOfBag('t')")]
)
def test_surrogates_recover_accuracy_when_the_main_input_is_null(con, function, arguments, branches):
    load(con, twins(3000, 0))
    load(con, frame := twins(1000, 1).assign(main=np.nan), "new")
    frame.loc[:200, "reverse"] = np.nan
    load(con, frame, "new")
    accuracies = []
    for count in (0, 2):
        train(
            con,
            function,
            f"IDColumn('id') ModelType('classification') MaxBranches({branches}) NumSurrogates({count}) {arguments}",
        )
        accuracies.append((predict(con, "new")["prediction"] == frame["y"]).mean())
    assert accuracies[0] < 0.7 and accuracies[1] > 0.82


def test_agreement_is_the_best_share_of_rows_that_go_the_same_way(con):
    frame = twins(200, 0).assign(y=lambda frame: frame["main"] > 0.2)
    frame.loc[:20, "reverse"] = np.nan
    load(con, frame)
    train(con, "DecisionTree", "IDColumn('id') NumSurrogates(2) MaxDepth(1)")
    known = frame.dropna()
    expected = {
        "reverse": max(((known["reverse"] < cut) == known["y"]).mean() for cut in known["reverse"]),
        "band": pd.crosstab(frame["band"], frame["y"]).max(axis=1).sum() / 200,
    }
    found = {rule["input"]: rule["gain"] for rule in surrogate_rules(con)}
    assert found == pytest.approx(expected) and list(found) == ["reverse", "band"]
    con.execute("UPDATE m SET high = high + 1 WHERE kind = 'surrogate'")
    with pytest.raises(Error, match="damaged"):
        predict(con)


@pytest.mark.parametrize(
    "arguments", ["MaxBranches(4) MissingValues('branch')", "MaxBranches(3) SplitMeasure('gainratio')"]
)
def test_key_value_input_of_many_attributes_splits_the_same_way(con, arguments):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(np.where(random.random((300, 70)) < 0.5, random.integers(0, 9, (300, 70)), np.nan)).add_prefix(
        "a"
    )
    load(con, frame.assign(id=range(300), y=frame["a1"].fillna(4) // 3))
    con.execute("CREATE TABLE facts AS UNPIVOT t ON COLUMNS('^a') INTO NAME k VALUE v")
    arguments += " IDColumn('id') MaxDepth(2)"
    columns = "AttributeNameColumns('k') AttributeValueColumn('v')"
    train(con, "DecisionTree", arguments)
    train(con, "DecisionTree", f"{arguments} {columns}", "facts", "sparse")
    assert_same_trees(nodes(con), nodes(con, "sparse"))
    np.testing.assert_allclose(scores(con, "facts", f"IDColumn('id') {columns}"), scores(con))
