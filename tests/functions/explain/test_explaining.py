"""Rules, importance, SHAP, reasons and partial dependence."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import (
    KINDS,
    branch_taken,
    leaves_reached,
    load,
    mixed_table,
    nodes,
    predict,
    scores,
    surrogate_rules,
    train,
)

from indb_trees import Error
from indb_trees.score import predictions as scoring

INPUTS = ["amount", "grade", "region", "shop"]
KEY_VALUE = "IDColumn('id') AttributeNameColumns('attribute') AttributeValueColumn('value_col')"
FACTS = "(FROM Unpivoting (ON t USING TargetColumns('amount:shop') Accumulate('id', 'y')))"
every_kind = pytest.mark.parametrize(("function", "arguments"), KINDS)
every_response = pytest.mark.parametrize("response", ["binary", "classes", "value"])


def ids_by_rule(con, table="t"):
    return {
        (tree, node): {id for (id,) in con.execute(f"SELECT id FROM {table} WHERE {rule}").fetchall()}
        for tree, node, rule in con.execute("SELECT tree, node, rule FROM TreeRules (ON m)").fetchall()
    }


@every_kind
def test_a_rule_selects_exactly_its_leafs_rows(con, function, arguments):
    load(con, mixed_table())
    train(con, function, f"IDColumn('id') {arguments}")
    if function != "DecisionForest":
        sizes = con.execute("SELECT size FROM TreeRules (ON m)").df()["size"]
        assert sizes.tolist() == list(map(len, ids_by_rule(con).values()))
    load(con, frame := mixed_table(seed=1).replace({"north": "unseen", "s1": None}))
    expected = {key: set() for key in ids_by_rule(con)}
    for id, leaves in enumerate(leaves_reached(nodes(con), frame, surrogate_rules(con))):
        for leaf in leaves:
            expected[leaf["tree"], leaf["node"]].add(id)
    assert ids_by_rule(con) == expected


@pytest.mark.slow
@pytest.mark.parametrize("cuts", ["", "NumSplits(9)"])
@pytest.mark.parametrize(
    "column",
    [
        "(i % 17 / 10)::FLOAT",
        "CASE i % 17 WHEN 0 THEN 'nan' WHEN 1 THEN 'inf' WHEN 2 THEN '-inf' ELSE i % 17 / 7 END",
        "(i % 17 / 1e-20)",
        "(i % 17 * 1.01)::DECIMAL(9, 2)",
        "20180100 + i % 17",
        "DATE '2020-01-01' + (i % 17)::INTEGER",
        "TIMESTAMP '2020-01-01' + to_microseconds(i % 17)",
        "to_timestamp(i % 17)",
        "TIME '10:00' + to_minutes(i % 17)",
        "to_days(i % 17)",
        "i % 17 > 8",
        "'it''s ' || i % 17 || repeat(' ', i % 2)",
    ],
)
def test_rules_read_every_type_as_the_model_does(con, column, cuts):
    con.execute(f"""CREATE TABLE t AS SELECT i AS id, CASE WHEN i % 11 > 0 THEN {column} END AS "order",
        hash(i % 17) % 3 AS y FROM range(200) r(i)""")
    train(con, "DecisionTree", f"IDColumn('id') MaxDepth(9) FinalResponseTable(placed) {cuts}")
    placed = con.execute("SELECT node_id, list(id) FROM placed GROUP BY 1").fetchall()
    assert len(placed) > 1 and ids_by_rule(con) == {(0, node): set(ids) for node, ids in placed}


def test_rules_are_short(con):
    con.execute("""CREATE TABLE t AS SELECT i % 40 AS income, ['a', 'b', 'c'][i % 3 + 1] AS region,
        income BETWEEN 10 AND 14 AND region <> 'a' AS y FROM range(1200) r(i)""")
    train(con, "DecisionTree")
    assert con.execute("SELECT rule, size FROM TreeRules (ON m) WHERE prediction").fetchall() == [
        ("income >= 9.5 AND income < 14.5 AND (region <> 'a' OR region IS NULL)", 100)
    ]


def plain(rows=1500):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.integers(0, 15, (rows, 4)), columns=list("abcd")).assign(d=1).astype(float)
    return x, x @ [3, 2, 1, 0] + x["a"] * x["b"] / 9 + random.normal(0, 5, rows)


@pytest.mark.parametrize("is_value", [False, True])
def test_importance_and_partial_dependence_are_scikit_learns(con, is_value):
    x, y = plain()
    load(con, x.assign(y=(y := y if is_value else y > 45)))
    train(con, "DecisionTree", "MaxDepth(4)" + " ResponseProbDistType('frequency')" * (not is_value))
    oracle = (DecisionTreeRegressor if is_value else DecisionTreeClassifier)(max_depth=4).fit(x, y)
    found = con.execute("FROM FeatureImportance (ON m ON t AS InputTable)").df()
    assert found["feature"].tolist() == list("abcd")
    np.testing.assert_allclose(found["importance"] / found["importance"].sum(), oracle.feature_importances_)
    is_split = oracle.tree_.feature >= 0
    for name, weights in (("splits", None), ("cover", oracle.tree_.n_node_samples[is_split])):
        assert found[name].tolist() == np.bincount(oracle.tree_.feature[is_split], weights, 4).tolist()
    score = "neg_mean_squared_error" if is_value else "neg_brier_score"
    expected = permutation_importance(oracle, x, y, scoring=score, n_repeats=30, random_state=0).importances_mean
    np.testing.assert_allclose(found["permutation_importance"], expected, atol=0.05 * expected.max())

    curves = con.execute("FROM PartialDependence (ON t ON m AS Model USING InputColumns('B', 'd'))").df()
    own = curves.query("feature == 'b'")
    assert own["value"].astype(float).tolist() == list(range(15))
    np.testing.assert_allclose(own["prediction"], partial_dependence(oracle, x, ["b"], method="brute")["average"][0])
    assert curves.query("feature == 'd'")["prediction"].item() == pytest.approx(y.mean())


@pytest.mark.slow
@every_kind
def test_partial_dependence_is_the_mean_score_with_one_input_fixed(con, function, arguments):
    load(con, frame := mixed_table())
    train(con, function, f"IDColumn('id') {arguments}")
    found = con.execute("FROM PartialDependence (ON t ON m USING InputColumns('region', 'amount') NumPoints(2))").df()
    assert len(found) == 2 * 2 * 3
    for (name, value), own in found.groupby(["feature", "value"]):
        load(con, frame.assign(**{name: float(value) if name == "amount" else value}), "fixed")
        np.testing.assert_allclose(own["prediction"], scores(con, "fixed").mean(axis=0))


class Plain:
    """A model's raw scores by walking its table."""

    def __init__(self, con):
        self.header, self.rules, self.records = (
            con.model("m").header,
            surrogate_rules(con),
            nodes(con).to_dict("records"),
        )
        self.roots = [node for node in self.records if node["node"] == 0]

    def children(self, node):
        return [n for n in self.records if n["node"] and (n["tree"], n["parent"]) == (node["tree"], node["node"])]

    def expected(self, node, row, known):
        if not node["is_leaf"]:
            own = self.children(node)
            if own[0]["input"] in known:
                return self.expected(branch_taken(own, row, self.rules), row, known)
            return sum(self.expected(child, row, known) * child["cover"] for child in own) / node["cover"]
        if self.header.averages_classes:
            totals = np.array(json.loads(node["class_totals"])) + (self.header.distribution == "laplace")
            added = totals / totals.sum()
        else:
            added = node["value"] * (np.arange(self.header.outputs) == node["output"])
        if self.header.combine != "sum":
            added = added * node["weight"] / sum(root["weight"] for root in self.roots)
        return added if len(added) != 2 else added[1:] - added[0] * (self.header.combine == "sum")

    def shapley(self, row):
        subsets = [frozenset(own) for size in range(5) for own in itertools.combinations(INPUTS, size)]
        worth = {own: sum(self.expected(root, row, own) for root in self.roots) for own in subsets}
        return [
            sum((worth[own | {name}] - worth[own]) / (4 * math.comb(3, len(own))) for own in subsets if name not in own)
            for name in INPUTS
        ]

    def pushes(self, row):
        totals = dict.fromkeys(INPUTS, 0)
        for node in self.roots:
            while not node["is_leaf"]:
                child = branch_taken(self.children(node), row, self.rules)
                totals[child["input"]] += self.expected(child, row, ()) - self.expected(node, row, ())
                node = child
        return totals


@pytest.mark.slow
@every_response
@every_kind
def test_shap_is_the_shapley_value_by_brute_force_and_adds_up(con, function, arguments, response):
    load(con, mixed_table(response=response))
    train(con, function, f"IDColumn('id') {arguments}")
    load(con, frame := mixed_table(12, response, seed=1).replace({"north": "unseen"}))
    found, oracle = con.execute("FROM SHAP (ON t ON m AS Model USING IDColumn('id'))").df(), Plain(con)
    assert list(found) == ["id", *["label"] * (response == "classes"), *(f"shap_{n}" for n in INPUTS), "base_value"]
    expected = np.vstack([np.transpose(oracle.shapley(row)) for row in frame.to_dict("records")])
    np.testing.assert_allclose(found.filter(like="shap_"), expected, atol=1e-10)
    pd.testing.assert_frame_equal(
        con.execute(f"FROM SHAP (ON {FACTS} ON m USING {KEY_VALUE}) ORDER BY ALL").df(), found.loc[:, found.ne(0).any()]
    )

    raw, scored = found.filter(regex="shap_|base").sum(axis=1).to_numpy().reshape(12, -1), scores(con).reshape(12, -1)
    if "Boost" in function and response != "value":
        odds = np.exp(np.hstack([0 * raw, raw]) if response == "binary" else raw)
        np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), scored)
    elif function != "AdaBoost":
        np.testing.assert_allclose(raw, scored[:, int(response == "binary") :], atol=1e-12)


def test_td_shap_is_shap_under_teradatas_names(con):
    load(con, mixed_table(response="binary"))
    train(con, "XGBoost", "IDColumn('id') IterNum(3)")
    own = con.execute("FROM SHAP (ON t ON m)").df().iloc[:, :4]
    found = con.execute("""FROM TD_SHAP (ON t AS InputTable ON m AS ModelTable DIMENSION OUT TABLE GlobalExplanation (g)
        USING IDColumn('id') InputColumns('[1:4]') TrainingFunction('TD_XGBOOST') ModelType('classification')
        Detailed('t'))""").df()
    assert list(found) == ["id", *(f"TD_{name}_SHAP" for name in INPUTS), "label", "tree_num", "iter_num"]
    np.testing.assert_allclose(found.query("tree_num == 'final'").iloc[:, 1:5], own, atol=1e-12)
    np.testing.assert_allclose(found.dropna().iloc[:, :5].groupby("id").sum(), own, atol=1e-12)
    np.testing.assert_allclose(con.execute("FROM g").df().iloc[0, :4].astype(float), own.abs().mean())


@pytest.mark.slow
@every_response
@every_kind
def test_reasons_are_the_strongest_pushes_and_true_of_the_row(con, function, arguments, response, monkeypatch):
    load(con, mixed_table(response=response))
    train(con, function, f"IDColumn('id') {arguments}")
    load(con, frame := mixed_table(15, response, seed=1).replace({"north": "it's"}))
    found, oracle = predict(con, arguments="IDColumn('id') Reasons(2)"), Plain(con)
    assert found.iloc[:, :2].equals(predict(con, arguments="IDColumn('id')"))
    for row, (id, label, *reasons) in zip(frame.to_dict("records"), found.itertuples(index=False), strict=True):
        strengths = {name: np.broadcast_to(push, 3) for name, push in oracle.pushes(row).items()}
        pick = {
            "value": lambda push: abs(push[0]),
            "binary": lambda push, label=label: push[0] * (1 if label == "b" else -1),
        }
        strengths = {
            name: pick.get(response, lambda push, label=label: push["abc".index(label)])(push)
            for name, push in strengths.items()
        }
        reasons = [reason for reason in reasons if pd.notna(reason)]
        best = sorted((strength for strength in strengths.values() if strength > 1e-12), reverse=True)[:2]
        assert [strengths[reason.split()[0]] for reason in reasons] == pytest.approx(best)
        assert con.execute(f"SELECT {' AND '.join(['TRUE', *reasons])} FROM t WHERE id = {id}").fetchone() == (True,)
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)
    monkeypatch.setattr("indb_trees.engines.duckdb.plans.reasons._WIDEST_BLOCK", 0)
    joined = predict(con, FACTS, f"{KEY_VALUE} Reasons(2)").sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(joined, found)


@pytest.mark.parametrize("function", ["DecisionTree", "XGBoost"])
def test_a_model_without_a_split_and_a_table_without_rows(con, function):
    con.execute("CREATE TABLE t AS SELECT 1 AS x, 2.5 AS y FROM range(3)")
    train(con, function, "ModelType('regression')")
    assert con.execute("SELECT DISTINCT rule FROM TreeRules (ON m)").fetchall() == [("TRUE",)]
    assert con.execute("FROM SHAP (ON t ON m)").fetchall() == [(0, 2.5)] * 3
    assert con.execute("FROM SHAP (ON (FROM t LIMIT 0) ON m)").fetchall() == []
    assert con.execute("FROM Predict (ON t ON m USING Reasons(1))").fetchall() == [(2.5, None)] * 3
    assert con.execute("FROM FeatureImportance (ON m ON t)").fetchall() == [("x", 0, 0, 0, 0)]
    with pytest.raises(Error, match="Predict with Reasons"):
        con.execute("CREATE VIEW v AS FROM Predict (ON t ON m USING Reasons(1))")
