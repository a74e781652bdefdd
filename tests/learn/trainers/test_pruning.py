"""Pruning, and validation rows."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import SMALL, TRAINERS, assert_same_trees, leaves_reached, load, mixed_table, nodes, predict, scores, train

from indb_trees import Error
from indb_trees.learn.trainers import pruned_tree
from indb_trees.learn.tree.pruning import pessimistic_errors


def pruned(con, arguments, on="t"):
    """The messages and the PruningTable."""
    messages = train(con, "DecisionTree", f"PruningTable(path) {arguments}", on)
    return messages, con.execute("FROM path").df()


def noisy(rows, seed=0, is_value=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 50, (rows, 4))).add_prefix("x")
    y = (frame["x0"] > 20) + 1.0 * (frame["x1"] > 30) + random.normal(0, 0.7, rows)
    return frame.assign(y=y if is_value else y > 1)


@pytest.mark.parametrize("measure", ["gini", "entropy", "variance"])
def test_the_cost_complexity_path_is_scikit_learns(con, measure):
    frame = noisy(3000, is_value=measure == "variance").assign(w=np.random.default_rng(0).random(3000) + 0.5)
    load(con, frame)
    _, path = pruned(con, f"Prune('costcomplexity') SplitMeasure('{measure}') MinLeafSize(20) WeightColumn('w')")
    options = {"max_depth": 5, "min_samples_leaf": 20}
    oracle = (
        DecisionTreeRegressor(**options)
        if measure == "variance"
        else DecisionTreeClassifier(criterion=measure, **options)
    )
    x = frame.filter(like="x")
    expected = oracle.cost_complexity_pruning_path(x, frame["y"], frame["w"])
    np.testing.assert_allclose(path["alpha"], expected.ccp_alphas, atol=1e-10)
    np.testing.assert_allclose(path["impurity"], expected.impurities, atol=1e-10)
    chosen = path[path["is_chosen"]].iloc[0]
    oracle.set_params(ccp_alpha=chosen["alpha"] + 1e-12).fit(x, frame["y"], frame["w"])
    np.testing.assert_allclose(predict(con)["prediction"], oracle.predict(x))
    assert nodes(con)["is_leaf"].sum() == chosen["leaves"] == oracle.get_n_leaves() < path["leaves"][0]


@pytest.mark.parametrize("is_value", [False, True])
def test_cross_validation_estimates_the_error_on_new_rows(con, is_value):
    load(con, noisy(4000, 0, is_value))
    load(con, new := noisy(20_000, 1, is_value), "new")
    messages, path = pruned(con, "Prune('costcomplexity') MaxDepth(12) NumFolds(5)")
    error = ((predict(con, "new")["prediction"].astype(float) - new["y"]) ** 2).mean()
    assert "5 of 5 folds" in messages and path["validation_error"].min() == pytest.approx(error, rel=0.08)
    assert path["validation_error"][0] > 1.1 * error > path["training_error"][0]


def test_a_large_table_needs_only_some_folds_unless_told(con, monkeypatch):
    monkeypatch.setattr(pruned_tree, "ENOUGH_HELD_OUT", 200)
    load(con, noisy(1000))
    assert "2 of 10 folds" in pruned(con, "Prune('costcomplexity')")[0]
    assert "10 of 10 folds" in pruned(con, "Prune('costcomplexity') RowSampling('none')")[0]


def test_the_check_values_of_c45():
    found = pessimistic_errors(np.array([6.0, 16.0]), np.array([0.0, 1.0]), 0.25) / [6, 16]
    assert found.round(4).tolist() == [0.2063, 0.1596]


def least_cost(table, cost, node=0):
    """The cost and the leaves of the cheapest subtree, found from the bottom up."""
    below = [least_cost(table, cost, child) for child in table["node"][table["parent"].eq(node).fillna(False)]]
    return min((cost(node), 1), tuple(np.sum(below, axis=0)) if below else (np.inf, 0))


@pytest.mark.parametrize("branches", [2, 3])
@pytest.mark.parametrize("method", ["c45", "reducederror"])
def test_pruning_finds_the_cheapest_subtree(con, method, branches):
    load(con, mixed_table(600))
    load(con, held := mixed_table(300, seed=1).replace({"north": "unseen"}), "held")
    arguments = f"IDColumn('id') MaxDepth(6) MaxBranches({branches})"
    train(con, "DecisionTree", arguments)
    table, wrong = nodes(con), np.zeros(len(nodes(con)))
    for (leaf,), y in zip(leaves_reached(table, held), held["y"], strict=True):
        node = leaf["node"]
        while not pd.isna(node):
            wrong[node], node = wrong[node] + (table["label"][node] != y), table["parent"][node]

    def estimate(node):
        rows, right = table["size"][node], max(json.loads(table["class_totals"][node]))
        return rows * stats.beta.ppf(0.9, rows - right + 1, right)

    cost, leaves = least_cost(table, estimate if method == "c45" else wrong.__getitem__)
    arguments += f" Prune('{method}') FinalResponseTable(placed)" + (
        " Confidence(0.1)" if method == "c45" else " Objective('misclassification')"
    )
    _, path = pruned(con, arguments, "t ON held AS ValidationTable")
    chosen = path[path["is_chosen"]].iloc[0]
    assert chosen["leaves"] == leaves == nodes(con)["is_leaf"].sum() < table["is_leaf"].sum()
    assert cost == pytest.approx(
        chosen["estimated_error"] * 600 if method == "c45" else chosen["validation_error"] * 300
    )
    assert chosen["validation_error"] == pytest.approx((predict(con, "held")["prediction"] != held["y"]).mean())
    placed = dict(con.execute("SELECT node_id, count(*) FROM placed GROUP BY 1").fetchall())
    assert placed == nodes(con).query("is_leaf")["size"].to_dict()


@pytest.mark.parametrize("method", ["costcomplexity", "c45", "reducederror"])
def test_pruning_a_lone_leaf_or_to_a_number_of_leaves(con, method):
    load(con, noisy(500))
    assert len(pruned(con, f"Prune('{method}') MinNodeSize(999)")[1]) == 1
    _, path = pruned(con, f"Prune('{method}') NumLeaves(9) NumSurrogates(1)")
    assert nodes(con)["is_leaf"].sum() == path["leaves"][path["leaves"] <= 9].max()


@pytest.mark.slow
@pytest.mark.parametrize("response", ["classes", "value"])
@pytest.mark.parametrize("function", TRAINERS)
def test_validation_rows_are_measured_and_never_leak(con, function, response):
    load(con, mixed_table(response=response))
    held = mixed_table(response=response, seed=1).replace({"north": "unseen"}).assign(amount=lambda f: f["amount"] * 9)
    load(con, held.rename(columns={"shop": "SHOP"}).iloc[:, ::-1], "held")
    arguments = f"IDColumn('id') {SMALL[function]}"
    train(con, function, arguments, out="plain")
    train(con, function, arguments + " HistoryTable(h)" * (function == "XGBoost"), "t ON held AS ValidationTable")
    assert_same_trees(nodes(con), nodes(con, "plain"))
    figures, found = con.model("m").header.statistics["validation"], predict(con, "held")["prediction"]
    if response == "value":
        assert figures["mse"] == pytest.approx(((found - held["y"]) ** 2).mean())
    else:
        assert figures["misclassification"] == pytest.approx((found != held["y"]).mean())
    if function == "XGBoost":
        last = con.execute("FROM h").df()["validation_loss"].iloc[-1]
        assert last == pytest.approx(figures["mse" if response == "value" else "log_loss"])


def test_a_validation_fraction_is_stratified_and_has_no_say(con):
    load(con, mixed_table(900))
    arguments = "IDColumn('id') ValidationFraction(0.2) FinalResponseTable(used)"
    assert "Validation rows: 180" in train(con, "DecisionTree", arguments)
    assert con.execute("SELECT count(*) FROM used GROUP BY y").fetchall() == [(240,)] * 3
    train(con, "DecisionTree", "IDColumn('id')", "(FROM t SEMI JOIN used USING (id))", "plain")
    assert_same_trees(nodes(con), nodes(con, "plain"))


@pytest.mark.parametrize("attributes", [5, 70])
def test_key_value_validation_rows(con, attributes):
    for seed, name in enumerate(["t", "held"]):
        frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 9, (200, attributes + seed))).add_prefix("a")
        load(con, frame.assign(id=range(200), y=frame["a1"] + frame["a2"] > 8), f"dense_{name}")
        con.execute(f"CREATE TABLE {name} AS UNPIVOT dense_{name} ON COLUMNS('^a') INTO NAME k VALUE v")
    arguments = "IDColumn('id') IterNum(5) EarlyStoppingRounds(2)"
    train(con, "XGBoost", arguments, "dense_t ON dense_held AS ValidationTable", "dense")
    train(
        con,
        "XGBoost",
        f"{arguments} AttributeNameColumns('k') AttributeValueColumn('v')",
        "t ON held AS ValidationTable",
    )
    assert con.model("m").header.statistics == con.model("dense").header.statistics | {"types": {}}


@pytest.mark.parametrize(
    ("weights", "sql"), [("'1:10'", "1 + 9 * y"), ("'balanced'", "CASE y WHEN 1 THEN 5 ELSE 5 / 9 END")]
)
@pytest.mark.parametrize("function", TRAINERS)
def test_class_weights_are_row_weights(con, function, weights, sql):
    frame = noisy(1000, is_value=True)
    load(con, frame.assign(id=range(1000), y=(frame["y"].rank() > 900) * 1))
    arguments = f"IDColumn('id') ModelType('classification') {SMALL[function]}"
    train(con, function, f"{arguments} ClassWeights({weights})")
    train(con, function, f"{arguments} WeightColumn('w')", f"(SELECT *, {sql} AS w FROM t)", "rows")
    np.testing.assert_allclose(scores(con), scores(con, model="rows"), atol=1e-9)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("DecisionTree", "Alpha(0.1)", "is for the tests"),
        ("DecisionTree", "NumFolds(3)", "is for Prune"),
        ("DecisionTree", "PruningTable(p)", "needs Prune"),
        ("DecisionTree", "SplitMeasure('ftest')", "Regression needs a numeric response"),
        ("DecisionTree", "NumSurrogates(1) MissingValues('branch')", "nothing to do"),
        ("DecisionTree", "ClassWeights('d:2')", "no class 'd'"),
        ("DecisionTree", "ClassWeights('a:-1')", "weight above 0"),
        ("DecisionTree", "Prune('reducederror') ValidationFraction(0.001)", "too few rows"),
        ("XGBoost", "Monotone('amount:+')", "needs one score"),
        ("XGBoost", "Quantile(0.9)", "needs LossFunction"),
    ],
)
def test_a_mistake_is_named(con, function, arguments, message):
    load(con, mixed_table())
    with pytest.raises(Error, match=message):
        train(con, function, arguments)
