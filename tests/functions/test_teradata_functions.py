"""The three generations of names, and Teradata's model layout."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import assert_same_trees, load, mixed_table, nodes, predict, scores, train

from indb_trees import Error

FACTS = """CREATE TABLE facts AS FROM Unpivoting (ON t USING TargetColumns('amount:shop') Accumulate('id'));
    CREATE TABLE answers AS SELECT id, y FROM t; CREATE TABLE kinds AS SELECT unnest(['region', 'shop']) AS attribute"""
ASTER_FACTS = """AttributeTableName('facts') ResponseTableName('main.answers') CategoricalAttributeTableName('kinds')
    IDColumns('id') AttributeNameColumns('attribute') AttributeValueColumn('value_col') ResponseColumn('y')"""
ASTER_SCORING = "AttrTable_GroupbyColumns('attribute') AttrTable_PidColumns('id') AttrTable_ValColumn('value_col')"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("driver", "function", "arguments"),
    [
        ("Single_Tree_Drive", "DecisionTree", ASTER_FACTS),
        ("AdaBoost_Drive", "AdaBoost", f"{ASTER_FACTS} ResponseProbDistType('Laplace') DropOutputTable('true')"),
        ("Forest_Drive", "DecisionForest", "InputTable('t') Response('y') IdCol('id')"),
        ("XGBoost_Drive", "XGBoost", "InputTable('t') ResponseColumn('y') IdColumn('id')"),
    ],
)
def test_an_aster_driver_is_the_same_trainer(con, driver, function, arguments):
    load(con, mixed_table(response="binary"))
    con.execute(f"{FACTS}; FROM {driver} (ON (select 1) PARTITION BY 1 OutputTable('old') Max_Depth(2) {arguments})")
    train(con, f"db.{function}_MLE@coprocessor", "IDColumn('id') MaxDepth(2)")
    assert_same_trees(nodes(con), nodes(con, "old"))
    scored = con.execute(
        f"FROM {driver.replace('Drive', 'Predict')} (ON facts AS attribute_table PARTITION BY id ORDER BY attribute "
        f"ON old AS model_table DIMENSION {ASTER_SCORING} OutputResponseProbDist('true', 'b')) ORDER BY id"
    ).df()
    np.testing.assert_allclose(scored.iloc[:, -1], scores(con)[:, 1])


def test_forest_drive_replaces_a_model_and_nothing_else(con):
    load(con, mixed_table())
    call = "FROM Forest_Drive (ON (SELECT 1) InputTable('t') Response('y') NumTrees({}) OutputTable('{}') "
    call += "MonitorTable('log'))"
    for trees in (1, 2):
        con.execute(call.format(trees, "m"))
    assert con.model("m").tree_count == 2
    con.execute("CREATE TABLE other AS FROM t")
    with pytest.raises(Error, match="other already exists"):
        con.execute(call.format(1, "other"))


@pytest.mark.parametrize(
    ("function", "own", "same"),
    [
        ("XGBoost", "", "ModelType('regression') IterNum(10) ShrinkageFactor(0.5) MaxDepth(5)"),
        (
            "XGBoost",
            "ModelType('Classification') NumBoostRounds(3) LearningRate(0.2) ColumnSampling(0.5) NumParallelTrees(-1) "
            "TreeSize(-1) CoverageFactor(2) MinImpurity(0) isDebug('f') MinRowsPerAmp(10)",
            "IterNum(3) ShrinkageFactor(0.2) ColumnSubSampling(0.5) MaxDepth(5)",
        ),
        ("DecisionForest", "NumTrees(-1) Mtry(-1) MinNodeSize(20) TreeSize(-1)", "Mtry(4) MinNodeSize(21) MaxDepth(5)"),
    ],
)
def test_a_td_trainer_returns_the_same_model(con, function, own, same):
    load(con, mixed_table().assign(y=lambda frame: frame["y"].map("abc".index)))
    call = f"SELECT * FROM TD_{function} (ON t PARTITION BY ANY USING InputColumns('[1:4]') ResponseColumn('y') {own})"
    con.execute(f"CREATE TABLE td AS ({call} AS dt) WITH DATA")
    train(con, function, f"InputColumns('[1:4]') {same}")
    assert_same_trees(nodes(con), nodes(con, "td"))
    fed = con.execute(f"FROM TD_{function}Predict (ON t ON ({call}) AS ModelTable DIMENSION ORDER BY tree_num, iter)")
    np.testing.assert_allclose(fed.df().iloc[:, 0], predict(con)["prediction"])


def test_the_td_scorers_columns_rounds_and_details(con):
    load(con, mixed_table(response="binary"))
    con.execute("""CREATE TABLE m AS FROM TD_XGBoost (ON t OUT TABLE MetaInformationTable (meta)
        USING ResponseColumn('y') IDColumn('id') NumBoostRounds(12))""")
    train(con, "XGBoost", "IDColumn('id') IterNum(2) ShrinkageFactor(0.5) MaxDepth(5)", out="short")

    def scored(arguments):
        return predict(con, arguments=f"IDColumn('id') {arguments}", function="TD_XGBoostPredict")

    assert list(scored("Accumulate('y')")) == ["id", "Prediction", "Confidence_Lower", "Confidence_upper", "y"]
    first = scored("NumBoostRounds(2) OutputProb('t') Responses('b')")["Prob_b"]
    np.testing.assert_allclose(first, scores(con, model="short")[:, 1])
    detailed = scored("Detailed('t') OutputProb('t') Responses('b')")
    assert len(detailed) == 13 * 400
    np.testing.assert_allclose(detailed.query("tree_num == 'final'")["Prob_b"], scores(con)[:, 1])
    meta = con.execute("FROM meta").df()
    assert meta["iter"].tolist() == list(range(1, 13))
    assert meta["accuracy"].iloc[-1] == pytest.approx(scored("Accumulate('y')").eval("Prediction == y").mean())
    with pytest.raises(Error, match="is a classification model"):
        scored("ModelType('regression')")


def test_a_depth_of_zero_predicts_the_mean(con):
    load(con, frame := mixed_table(response="value"))
    con.execute("CREATE TABLE m AS FROM TD_XGBoost (ON t USING ResponseColumn('y') MaxDepth(0))")
    np.testing.assert_allclose(scores(con), frame["y"].mean())


@pytest.fixture
def iris(con):
    data = load_iris()
    frame = pd.DataFrame(data.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    load(con, frame.assign(id=range(1, 151), y=data.target + 1))
    train(con, "DecisionTree", "IDColumn('id') NumSplits(3) MinNodeSize(10) MaxDepth(6)", "(FROM t WHERE id % 5 > 0)")
    con.execute("CREATE TABLE exported AS FROM ExportModel (ON m USING Format('teradata'))")


def test_the_export_has_the_figures_of_teradatas_iris_tree(con, iris):
    table = con.execute("FROM exported").df().set_index("node_id")
    assert table.index.tolist() == [0, 2, 5, 6, 14, 30, 61]
    assert " ".join(table.columns[:10]) == (
        "node_size node_gini_p node_entropy node_chisq_pv node_label node_majorvotes "
        "split_value split_gini_p split_entropy split_chisq_pv"
    )
    figures = table.loc[6].drop(table.select_dtypes(exclude="number").columns).tolist()
    assert figures == pytest.approx(
        [41, 0.092802, 0.281194, 1, 39, 4.9, 0.084047, 0.240917, 0.049223, 13, 4, 3, 14, 37, 36], abs=1e-6
    )
    assert table.loc[6].iloc[-4:].tolist() == [
        "0.14286,0.28571,0.57143",
        "0.02500,0.05000,0.92500",
        "1,2,3",
        "petal_length",
    ]


@pytest.mark.parametrize("width", ["DOUBLE", "FLOAT"])
def test_a_teradata_model_with_float32_cuts_scores_as_published(con, iris, width):
    con.execute("""CREATE TABLE theirs AS SELECT * REPLACE (round(split_value::FLOAT::DOUBLE, 14) AS split_value,
        left_label || '  ' AS left_label, attribute || ' ' AS attribute) FROM exported ORDER BY hash(node_id)""")
    rows = f"(SELECT COLUMNS('_')::{width}, id, y FROM t)"
    scored = predict(con, rows, "IDColumn('id') Accumulate('y')", "theirs", "DecisionTreePredict_MLE")
    assert scored["id"][scored["prediction"] != scored["y"].astype(str)].tolist() == [71, 78, 120, 130, 134, 135]


@pytest.mark.parametrize(
    "arguments", ["", "MaxDepth(9) WeightColumn('w')", "MinNodeSize(9999)", "SplitMeasure('entropy')"]
)
def test_a_tree_scores_the_same_after_the_round_trip(con, arguments):
    frame = mixed_table().replace({"north": 'n,"o', "east": "[e] x", "a": "a,b"})
    load(con, frame.assign(w=frame["id"] % 3 + 1))
    train(con, "DecisionTree", f"IDColumn('id') InputColumns('amount:shop') {arguments}")
    con.execute("CREATE TABLE exported AS FROM ExportModel (ON m USING Format('teradata'))")
    np.testing.assert_allclose(scores(con, model="exported"), scores(con), atol=1e-5)
    assert predict(con, model="exported").equals(predict(con))


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ("DELETE FROM exported WHERE node_id = 6", "", "no split leads to node 14"),
        ("UPDATE exported SET split_value = NULL", "", "neither a split_value"),
        ("ALTER TABLE exported DROP prob_label_order", "OutputProb('t')", "without OutputProb"),
    ],
)
def test_a_teradata_model_that_cannot_answer_is_refused(con, iris, change, arguments, message):
    con.execute(change)
    with pytest.raises(Error, match=message):
        predict(con, arguments=arguments, model="exported")


def test_a_view_over_a_teradata_model_notices_a_change(con, iris):
    assert len(con.execute("CREATE VIEW v AS FROM Predict (ON t ON exported); FROM v").fetchall()) == 150
    with pytest.raises(Error, match="Recreate"):
        con.execute("UPDATE exported SET split_value = 1; FROM v").fetchall()


def test_only_a_binary_tree_of_classes_is_exported(con):
    load(con, mixed_table())
    train(con, "DecisionTree", "MaxBranches(3)")
    with pytest.raises(Error, match="two branches"):
        con.execute("FROM ExportModel (ON m USING Format('teradata'))")
