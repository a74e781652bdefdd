"""Each function's own arguments, inputs and outputs."""

import datetime
import decimal
import re

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from support import SMALL, TRAINERS, assert_same_trees, load, mixed_table, nodes, predict, scores, splits, train

from indb_trees import Error

FACTS = "IDColumn('id') AttributeNameColumn('k') AttributeValueColumn('v')"


@pytest.fixture
def con(con):
    load(con, mixed_table())
    load(con, mixed_table(response="value"), "amounts")
    con.execute(
        "CREATE TABLE facts AS UNPIVOT (SELECT id, y, COLUMNS('amount|grade|region|shop')::VARCHAR FROM t) "
        "ON amount, grade, region, shop INTO NAME k VALUE v"
    )
    return con


def figure(messages, name):
    return float(re.search(f"{name}: (\\S+)", messages)[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "on", "arguments", "columns"),
    [
        ("DecisionTree", "t", "", "id prediction y"),
        ("DecisionTree", "t", "OutputProb('t')", "id prediction prob y"),
        ("DecisionTree", "facts", "OutputProb('t')", "id pred_label prob y"),
        (
            "AdaBoost",
            "facts",
            "OutputProb('t') Responses('c', 'a')",
            "id pred_label prob_for_label_c prob_for_label_a y",
        ),
        ("DecisionForest", "t", "", "y id prediction confidence_lower confidence_upper"),
        ("DecisionForest", "t", "OutputProb('t') Detailed('t') Responses('b')", "y id prediction tree_num prob_b"),
        ("XGBoost", "facts", "NumBoostedTrees(4)", "id y prediction confidence_lower confidence_upper"),
        ("XGBoost", "t", "OutputProb('t') NumericInputs('amount:grade')", "id y prediction prob"),
    ],
)
def test_output_columns(con, function, on, arguments, columns):
    train(con, function, f"IDColumn('id') {SMALL[function]}")
    arguments += " Accumulate('y') " + (FACTS if on == "facts" else "IDColumn('id')")
    for name in (f"{function}Predict", f"{function}_Predict"):
        assert list(predict(con, on, arguments, function=name)) == columns.split()


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("7::TINYINT", 7),
        ("2.50", decimal.Decimal("2.50")),
        ("0.1::FLOAT", pytest.approx(0.1)),
        ("true", True),
        ("'it''s'::ENUM('z', 'it''s')", "it's"),
        ("DATE '2020-01-02'", datetime.date(2020, 1, 2)),
    ],
)
def test_the_prediction_has_the_responses_type(con, sql, value):
    train(con, "DecisionTree", "ModelType('classification')", f"(SELECT 1 AS x, {sql} AS y)")
    found = con.execute(f"SELECT prediction, typeof(prediction) = typeof({sql}) FROM Predict (ON (SELECT 1 AS x) ON m)")
    assert found.fetchall() == [(value, True)]


def test_labels_with_more_digits_than_a_double_are_still_classes(con):
    on = "(SELECT i % 2 AS x, x + 0.1234567890123456789012345 AS y FROM range(8) r(i))"
    train(con, "DecisionTree", on=on)
    scored = predict(con, on, "Accumulate('y')")
    np.testing.assert_allclose(scored["prediction"], scored["y"])


@pytest.mark.parametrize(
    ("function", "values", "arguments", "expected"),
    [
        ("DecisionTree", 20, "", "classification, 20 classes"),
        ("DecisionTree", 21, "", "regression"),
        ("DecisionTree", 21, "SplitMeasure('entropy')", "classification, 21 classes"),
        ("AdaBoost", 2, "", "classification"),
        ("DecisionForest", 2, "", "regression"),
        ("DecisionForest", 30, "TreeType('classification')", "classification, 30 classes"),
        ("XGBoost", 2, "", "classification"),
        ("XGBoost", 2, "LossFunction('mse')", "regression"),
        ("XGBoost", 100, "LossFunction('softmax')", "classification, 100 classes"),
        ("XGBoost", 100, "", "regression"),
    ],
)
def test_the_model_type(con, function, values, arguments, expected):
    messages = train(con, function, f"{SMALL[function]} {arguments}", f"(SELECT amount, id % {values} AS y FROM t)")
    assert f"Model type: {expected}" in messages


def test_an_amount_whose_range_matches_the_row_count_is_no_row_id(con):
    rows = "(SELECT (1000 * (i / 999) ** 3)::INTEGER AS amount, i % 2 AS y FROM range(1000) r(i))"
    assert "row id" not in train(con, "DecisionTree", on=rows)


def test_the_result_lists_the_inputs_and_flags_row_ids(con):
    messages = train(con, "DecisionTree", on="(SELECT *, 'row ' || id AS name FROM t)")
    assert "Numeric inputs: amount, grade, id\nCategorical inputs: name, region, shop" in messages
    assert re.findall(r"input (\w+) looks like a row id", messages) == ["id", "name"]
    assert "Row sampling: none" in messages


@pytest.mark.slow
@pytest.mark.parametrize("function", TRAINERS)
def test_every_shape_of_key_value_input(con, function):
    train(con, function, f"IDColumn('id') {SMALL[function]}")
    kinds = "(SELECT DISTINCT k AS attribute, (k < 'h')::INTEGER AS attributetype FROM facts)"
    categories = "(SELECT unnest(['region ', 'SHOP']) AS attribute)"
    for on in (
        f"facts AS InputTable ON {kinds} AS AttributeTable",
        f"(SELECT * REPLACE (k || '  ' AS k, y || ' ' AS y) FROM facts) ON {categories} AS CategoricalAttributeTable",
    ):
        train(con, function, f"{FACTS} {SMALL[function]}", on, out="other")
        assert_same_trees(nodes(con, "other"), nodes(con))


def test_several_id_and_attribute_columns(con):
    con.execute(
        "CREATE TABLE parts AS SELECT id // 7 AS a, id % 7 AS b, k[:2] AS k1, k[3:] AS k2, v, y "
        "FROM facts WHERE k < 'h'"
    )
    columns = "IDColumns('a', 'b') AttributeNameColumns('k1', 'k2') AttributeValueColumn('v')"
    train(con, "DecisionTree", columns, "parts")
    train(con, "DecisionTree", FACTS, "(FROM facts WHERE k < 'h')", out="whole")
    assert set(splits(con)["input"]) == {"am,ount", "gr,ade"}
    ours = predict(con, "parts", columns).sort_values(["a", "b"])
    assert (
        ours["prediction"].tolist()
        == predict(con, "(FROM facts WHERE k < 'h')", FACTS, "whole").sort_values("id")["prediction"].tolist()
    )


@pytest.mark.slow
@pytest.mark.parametrize("function", TRAINERS)
def test_ten_thousand_attributes_cost_what_their_rows_cost(con, function):
    # As a dense table, this would be 500 million cells.
    con.execute("""
        SET memory_limit = '400MB';
        CREATE TABLE words AS
        SELECT DISTINCT i AS id, 'w' || hash(i * 3 + j) % 10000 AS k, 1 AS v, i % 4 = 0 AS y
        FROM range(50000) a(i), range(3) b(j)
        UNION ALL SELECT i, 'signal', 1, true FROM range(0, 50000, 4) a(i)""")
    train(con, function, f"{FACTS} {SMALL[function]}" + " Mtry(9000)" * (function == "DecisionForest"), "words")
    if function == "XGBoost":
        train(con, function, f"{FACTS} IterNum(3) ShrinkageFactor(1)", "words")
    scored = predict(con, "words", f"{FACTS} Accumulate('y')")
    assert len(scored) == 50_000 and (scored["prediction"] == scored["y"]).all()


def test_the_trees_other_tables(con):
    con.execute("""FROM DecisionTree (ON t OUT TABLE OutputTable (m) OUT TABLE SaveFinalResponseTableTo (final)
                   OUT TABLE IntermediateSplitsTable (cuts) USING ResponseColumn('y') IDColumn('id') NumSplits(4))""")
    leaves = nodes(con).query("is_leaf")
    assert con.execute(
        "SELECT node_id, count(*) FROM final JOIN t USING (id, y) GROUP BY 1 ORDER BY 1"
    ).fetchall() == list(zip(leaves["node"], leaves["size"], strict=True))
    train(con, "DecisionTree", "IDColumn('id')", "t ON cuts AS SplitsTable", out="again")
    assert_same_trees(nodes(con, "again"), nodes(con))
    own = "t ON (SELECT attribute, 2 AS at FROM cuts) AS SplitsTable"
    train(con, "DecisionTree", "IDColumn('id') SplitsValueColumn('\"at\"')", own.replace(" at ", ' "at" '))
    assert set(splits(con)["high"].dropna()) == {2}
    with pytest.raises(Error, match="must give grade"):
        train(con, "DecisionTree", "IDColumn('id')", "t ON (FROM cuts WHERE attribute = 'amount') AS SplitsTable")


@pytest.mark.parametrize("count", [1, 2, 7, 50, 1000])
def test_numsplits_follows_teradatas_rule(con, count):
    con.execute(f"""FROM DecisionTree (ON t OUT TABLE OutputTable (m) OUT TABLE IntermediateSplitsTable (cuts)
                    USING ResponseColumn('y') NumSplits({count}) ApproxSplits('f'))""")
    for name in ("amount", "grade"):
        values = np.sort(mixed_table()[name].dropna())
        expected = sorted({values[min(len(values) - 1, len(values) * k // count)] for k in range(1, count + 1)})
        assert (
            con.execute("FROM cuts WHERE attribute = ? ORDER BY 2", [name]).df()["splits_valcol"].tolist() == expected
        )


@pytest.mark.parametrize(
    ("kind", "expected"), [("laplace", [4 / 6, 2 / 6]), ("frequency", [0.75, 0.25]), ("rawcount", [3, 1])]
)
def test_leaf_distributions(con, kind, expected):
    on = "(SELECT i AS id, 1 AS x, i = 0 AS y FROM range(4) r(i))"
    train(con, "DecisionTree", f"IDColumn('id') ResponseProbDistType('{kind}')", on)
    np.testing.assert_allclose(scores(con, on)[0], expected)


def test_detailed_rows_make_up_the_forests_prediction_and_interval(con):
    train(con, "DecisionForest", "IDColumn('id') NumTrees(9) MaxDepth(3)", "amounts")
    rows = predict(con, "amounts", "IDColumn('id') Detailed('t')", function="DecisionForestPredict")
    trees = rows.query("tree_num != 'final'").groupby("id")["prediction"]
    assert set(trees.size()) == {9}
    for final in (rows.query("tree_num == 'final'"), predict(con, "amounts", function="DecisionForestPredict")):
        np.testing.assert_allclose(final["prediction"], trees.mean())
        np.testing.assert_allclose(final["confidence_upper"], trees.mean() + 1.96 * trees.std() / 3)
        np.testing.assert_allclose(final["confidence_lower"], trees.mean() - 1.96 * trees.std() / 3)


@pytest.mark.parametrize("response", ["binary", "value"])
def test_out_of_bag_error_is_near_scikit_learns(con, response):
    frame = mixed_table(4000, response)[["id", "amount", "grade", "y"]]
    load(con, frame)
    messages = train(con, "DecisionForest", "IDColumn('id') OutOfBag('t') NumTrees(60) MaxDepth(9) Mtry(2)")
    peer = (RandomForestRegressor if response == "value" else RandomForestClassifier)(
        60, max_depth=9, max_features=2, oob_score=True, random_state=0
    ).fit(frame[["amount", "grade"]], frame["y"])
    if response == "value":
        assert figure(messages, "variance explained") == pytest.approx(100 * peer.oob_score_, abs=2)
        assert figure(messages, "squared residual") == pytest.approx((1 - peer.oob_score_) * frame["y"].var(), rel=0.04)
    else:
        assert figure(messages, "error rate") == pytest.approx(1 - peer.oob_score_, abs=0.015)


def test_forest_arguments(con):
    common = "IDColumn('id') NumTrees(200) MaxDepth(1)"
    messages = train(
        con, "DecisionForest", f"{common} TreeSize(100) Mtry(1) DisplayNumProcessedRows('t') MonitorTable(log)"
    )
    assert nodes(con).query("node == 0")["cover"].mean() == pytest.approx(100, abs=5)
    assert splits(con)["input"].value_counts().reindex(["amount", "grade", "region"]).between(30, 70).all()
    assert "Rows received: 400" in messages
    assert "\n".join(con.execute("FROM log").df()["message"]) == messages
    train(con, "DecisionForest", f"{common} TreeSize(100) Mtry(1) MtrySeed(5)", out="other")
    assert nodes(con, "other").query("node == 0")["cover"].tolist() == nodes(con).query("node == 0")["cover"].tolist()
    assert splits(con, "other")["input"].tolist() != splits(con)["input"].tolist()


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("DecisionForest", "NumTrees(3) Mtry(1)"), ("XGBoost", "IterNum(1) LossFunction('mse')")],
)
@pytest.mark.parametrize(("variance", "depth"), [(0.5, 2), (2, 1), (3000, 0)])
def test_variance_stops_splitting(con, function, arguments, variance, depth):
    on = "(SELECT i % 4 AS x, [0, 2, 100, 102][x + 1] AS y FROM range(4000) r(i))"
    train(con, function, f"{arguments} Variance({variance})" + " RegularizationLambda(0)" * (function == "XGBoost"), on)
    assert con.model("m").depth == depth


@pytest.mark.parametrize(("on", "loss"), [("t", "softmax"), ("(FROM t WHERE y < 'c')", "binomial"), ("amounts", "mse")])
def test_scoring_with_the_first_rounds_and_accuracy_per_round(con, on, loss):
    assert f"Loss function: {loss}" in train(con, "XGBoost", "IDColumn('id') IterNum(6) OutputAccuracy('t')", on)
    train(con, "XGBoost", "IDColumn('id') IterNum(2)", on, out="short")
    early = predict(con, on, "IterNum(2) Accumulate('y')", function="XGBoostPredict")
    assert early.equals(predict(con, on, "Accumulate('y')", "short", "XGBoostPredict"))
    history = con.model("m").header.statistics["training_mse" if loss == "mse" else "training_accuracy"]
    expected = (early["prediction"] - early["y"]) ** 2 if loss == "mse" else early["prediction"] == early["y"]
    assert len(history) == 6 and history[1] == pytest.approx(expected.mean())


def test_xgboost_has_a_default_table(con):
    con.execute("FROM XGBoost (ON t USING ResponseColumn('y') IterNum(1))")
    assert con.model("xgboost_model").tree_count == 3
