"""Our trees beside published trees and other libraries' trees."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import load, nodes, predict, scores, splits, train

import indb_trees

# Teradata's published tree: node, size, attribute, cut, gini, and the (size, label, rows with it) of each child.
IRIS = [
    (0, 120, "petal_length", 3.0, 0.666667, (40, "1", 40), (80, "2", 40)),
    (2, 80, "petal_width", 1.7, 0.500000, (39, "2", 38), (41, "3", 39)),
    (5, 39, "petal_length", 4.9, 0.049967, (35, "2", 35), (4, "2", 3)),
    (6, 41, "petal_length", 4.9, 0.092802, (4, "3", 3), (37, "3", 36)),
    (14, 37, "sepal_width", 2.9, 0.052593, (13, "3", 13), (24, "3", 23)),
    (30, 24, "sepal_width", 3.2, 0.079861, (14, "3", 13), (10, "3", 10)),
    (61, 14, "sepal_length", 6.3, 0.132653, (1, "3", 1), (13, "3", 12)),
]


def test_teradatas_iris_tree_regrows_node_for_node(con):
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    load(con, frame.assign(pid=range(1, 151), species=iris.target + 1), "iris")
    con.execute("""
        CREATE TABLE facts AS UNPIVOT iris ON COLUMNS('_') INTO NAME attribute VALUE attrvalue;
        SELECT * FROM DecisionTree (
          ON (SELECT * EXCLUDE (species) FROM facts WHERE pid % 5 <> 0) AS AttributeTable
          ON (SELECT pid, species FROM iris WHERE pid % 5 <> 0) AS ResponseTable
          OUT TABLE OutputTable (m) OUT TABLE IntermediateSplitsTable (cuts)
          USING IDColumns('pid') AttributeNameColumns('attribute') AttributeValueColumn('attrvalue')
            ResponseColumn('species') NumSplits(3) ApproxSplits('false') MinNodeSize(10) MaxDepth(6)) AS dt""")
    table, heap, found = nodes(con), {0: 0}, []
    for node in table[~table["is_leaf"]].itertuples():
        left, right = table[table["parent"] == node.node].itertuples()
        heap |= {left.node: 2 * heap[node.node] + 1, right.node: 2 * heap[node.node] + 2}
        children = [(child.size, child.label, max(json.loads(child.class_totals))) for child in (left, right)]
        found.append((heap[node.node], node.size, left.input, left.high, round(node.impurity, 6), *children))
    assert found == IRIS
    assert dict(
        con.execute("SELECT attribute, list(attrvalue ORDER BY attrvalue) FROM cuts GROUP BY 1").fetchall()
    ) == {
        "sepal_length": [5.4, 6.3, 7.9],
        "sepal_width": [2.9, 3.2, 4.4],
        "petal_length": [3.0, 4.9, 6.9],
        "petal_width": [1.0, 1.7, 2.5],
    }
    scored = con.execute("""
        SELECT * FROM DecisionTreePredict_MLE (ON facts AS AttributeTable PARTITION BY pid ORDER BY attribute
          ON m AS Model DIMENSION USING AttrTableGroupByColumns('attribute') AttrTablePIDColumns('pid')
          AttrTableValColumn('attrvalue') OutputProb('t') Accumulate('species')) AS dt ORDER BY pid""").df()
    assert scored.query("pred_label != species.astype('str')")["pid"].tolist() == [71, 78, 120, 130, 134, 135]
    assert scored["prob"][0] == pytest.approx(41 / 43)


TENNIS = "SHHWn SHHSn OHHWy RMHWy RCNWy RCNSn OCNSy SMHWn SCNWy RMNWy SMNSy OMHSy OHNWy RMHSn"


def test_play_tennis(con):
    days = TENNIS.split()
    load(con, pd.DataFrame(map(list, days), columns=["outlook", "temperature", "humidity", "wind", "y"]))
    train(con, "DecisionTree", "SplitMeasure('entropy')")
    table = nodes(con)
    assert table["impurity"][0] == pytest.approx(0.940286, abs=5e-7)
    assert table["gain"][0] / 14 == pytest.approx(0.940286 - 10 / 14, abs=5e-7)
    assert (table["input"][1], table["levels"][1]) == ("outlook", '["O"]')
    assert "".join(predict(con)["prediction"]) == "".join(day[-1] for day in days)


def few_valued(seed, classes, rows=3000, missing=0.0):
    random = np.random.default_rng(seed)
    x = random.integers(0, 12, (rows, 5)).astype(float)
    signal = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 60 + (x[:, 3] > 7) + random.normal(size=rows) / 2
    x[random.random(x.shape) < missing] = np.nan
    y = pd.qcut(signal, classes, labels=False) if classes else signal
    weights = random.uniform(0.5, 2, rows)
    return x, y, weights, pd.DataFrame(x).add_prefix("x").assign(id=range(rows), y=y, w=weights)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("classes", "measure"), [(2, "gini"), (4, "gini"), (2, "entropy"), (4, "entropy"), (0, "variance")]
)
def test_a_tree_equals_scikit_learns(con, classes, measure, missing):
    x, y, weights, frame = few_valued(0, classes, missing=missing)
    load(con, frame)
    shares = "ResponseProbDistType('frequency')" if classes else ""
    train(
        con,
        "DecisionTree",
        f"IDColumn('id') WeightColumn('w') SplitMeasure('{measure}') MinLeafSize(8) MaxDepth(6) {shares}",
    )
    peer = DecisionTreeClassifier(criterion=measure) if classes else DecisionTreeRegressor()
    peer.set_params(max_depth=6, min_samples_leaf=8, random_state=0).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(scores(con), peer.predict_proba(x) if classes else peer.predict(x), atol=1e-9)
    # scikit-learn also splits pure nodes whose impurity is a rounding error.
    real_splits = (peer.tree_.children_left > 0) & (peer.tree_.impurity > 1e-12)
    assert sorted(nodes(con).query("not is_leaf")["size"]) == sorted(peer.tree_.n_node_samples[real_splits])


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("classes", "loss", "objective"),
    [(0, "mse", "reg:squarederror"), (2, "binomial", "binary:logistic"), (3, "softmax", "multi:softprob")],
)
def test_boosting_equals_xgboosts(con, classes, loss, objective, missing):
    x, y, weights, frame = few_valued(1, classes, missing=missing)
    load(con, frame)
    train(
        con,
        "XGBoost",
        f"IDColumn('id') WeightColumn('w') LossFunction('{loss}') IterNum(12) MaxDepth(4) ShrinkageFactor(0.3) "
        "RegularizationLambda(2) BaseScore(0.5) RowSampling('none')",
    )
    options = {
        "objective": objective,
        "max_depth": 4,
        "eta": 0.3,
        "lambda": 2,
        "min_child_weight": 0,
        "base_score": 0.5,
    }
    data = xgboost.DMatrix(x, y, weight=weights)
    expected = xgboost.train(options | ({"num_class": 3} if classes == 3 else {}), data, 12).predict(data)
    np.testing.assert_allclose(scores(con)[:, 1] if classes == 2 else scores(con), expected, atol=2e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_adaboost_equals_scikit_learns(con, classes):
    x, y, weights, frame = few_valued(2, classes)
    load(con, frame)
    train(con, "AdaBoost", "IDColumn('id') WeightColumn('w') IterNum(10)")
    peer = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=10, random_state=0).fit(x, y, weights)
    np.testing.assert_allclose(nodes(con).query("node == 0")["weight"], peer.estimator_weights_)
    np.testing.assert_array_equal(predict(con)["prediction"], peer.predict(x))


def test_adaboost_regression_follows_druckers_rule(con):
    x, y, _, frame = few_valued(3, 0)
    load(con, frame.drop(columns="w"))
    train(con, "AdaBoost", "IDColumn('id') IterNum(6)")
    weights, expected = np.ones(len(y)), []
    for _ in range(6):
        errors = np.abs(DecisionTreeRegressor(max_depth=3).fit(x, y, weights).predict(x) - y)
        loss = errors / errors.max()
        beta = np.average(loss, weights=weights) / np.average(1 - loss, weights=weights)
        weights *= beta ** (1 - loss)
        expected.append(-np.log(beta))
    np.testing.assert_allclose(nodes(con).query("node == 0")["weight"], expected)


def test_chisquare_picks_the_smallest_p_value(con):
    x, y, _, frame = few_valued(4, 3, rows=300)
    load(con, frame.drop(columns="w"))
    train(con, "DecisionTree", "IDColumn('id') SplitMeasure('chisquare') MaxDepth(1)")
    tests = {
        (f"x{j}", cut + 0.5): chi2_contingency(pd.crosstab(x[:, j] <= cut, y), correction=False).pvalue
        for j in range(5)
        for cut in range(11)
    }
    assert tuple(splits(con).iloc[0][["input", "high"]]) == min(tests, key=tests.get)
    assert chi2.sf(nodes(con)["gain"][0], 2) == pytest.approx(min(tests.values()), rel=1e-9, abs=0)


VALUES = st.none() | st.sampled_from([-np.inf, -1e300, -2.0, -0.0, 0.0, 1.0, 1 + 2**-52, 7.5, np.inf])


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(VALUES, st.none() | st.sampled_from("abcd"), st.integers(-5, 5), st.integers(1, 3)),
        min_size=1,
        max_size=25,
    )
)
def test_the_root_split_is_the_best_of_all_splits(rows):
    x, level, y, w = (np.array(column, dtype=object) for column in zip(*rows, strict=True))
    x, y, w = x.astype(float), y.astype(float), w.astype(float)

    def squares(side):
        return (w[side] * (y[side] - np.average(y[side], weights=w[side])) ** 2).sum() if side.any() else 0

    sides = [(x < cut) | (np.isnan(x) & missing) for cut in x for missing in (True, False)]
    names = [*"abcd", None]
    sides += [np.array([bool(subset >> names.index(name) & 1) for name in level]) for subset in range(32)]
    best = squares(w > 0) - min(squares(side) + squares(~side) for side in sides)
    with indb_trees.connect() as con:
        con.execute("CREATE TABLE t (x DOUBLE, level VARCHAR, y DOUBLE, w INTEGER)")
        con.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        train(con, "DecisionTree", "WeightColumn('w') ModelType('regression') MaxDepth(1)")
        assert np.nan_to_num(nodes(con)["gain"][0]) == pytest.approx(best, abs=1e-9)
        left = (w * (predict(con)["prediction"] - y) ** 2).sum()
        assert left == pytest.approx(squares(w > 0) - best, abs=1e-9)
