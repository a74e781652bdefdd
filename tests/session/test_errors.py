"""A mistake names its cause, points at its place, and changes nothing."""

import duckdb
import pytest
from support import load, mixed_table, train

from indb_trees import Error

TREE = "SELECT * FROM DecisionTree (ON {} OUT TABLE OutputTable (new) USING ResponseColumn('y') {}) AS dt"
BOOST, FOREST = TREE.replace("DecisionTree", "XGBoost"), TREE.replace("DecisionTree", "DecisionForest")
SCORE = "SELECT * FROM Predict (ON {} ON m AS Model USING {}) AS dt"
FACTS = "IDColumn('id') AttributeNameColumns('k') AttributeValueColumn('v')"


def facts(rows):
    return f"(FROM (VALUES {rows}) f(id, k, v, y))"


# The SQL, part of the message, and the start of the text that is underlined.
MISTAKES = [
    ("FROM XGBost (ON t)", "no table function XGBost. Did you mean XGBoost?", "XGBost"),
    (TREE.format("t", "MaxDeph(3)"), "no argument MaxDeph. Did you mean MaxDepth?", "MaxDeph"),
    (TREE.format("t", "NumTrees(3)"), "DecisionTree has no argument NumTrees", "NumTrees"),
    (TREE.format("t", "MaxDepth(61)"), "a whole number from 1 to 60, not '61'", "61"),
    (TREE.format("t", "MaxDepth('2.5')"), "a whole number from 1 to 60, not '2.5'", "'2.5'"),
    (TREE.format("t", "MaxDepth('nan')"), "a whole number from 1 to 60", "'nan'"),
    (TREE.format("t", "MaxDepth(1, 2)"), "has 2 values", "MaxDepth"),
    (TREE.format("t", "MaxDepth(1) Max_Depth(2)"), "MaxDepth is given twice", "Max_Depth"),
    (TREE.format("t", "SplitMeasure('ginni')"), "Did you mean gini?", "'ginni'"),
    (TREE.format("t", "ReturnModel('maybe')"), "true or false", "'maybe'"),
    (BOOST.format("t", "ShrinkageFactor(0)"), "above 0 and at most 1", "0"),
    (BOOST.format("t", "BaseScore(2)"), "between 0 and 1", "BaseScore"),
    (BOOST.format("t", "LossFunction('binomial')"), "needs two classes, but the response has 3", "LossFunction"),
    (BOOST.format("t", "LossFunction('mse') ModelType('classification')"), "is for regression", "LossFunction"),
    (BOOST.format("t", "LossFunction('mse')"), "numeric response, but y holds 'a'", "t"),
    (FOREST.format("t", "Mtry(9)"), "only 5 inputs", "Mtry"),
    (FOREST.format("t", "MaxNumCategoricalValues(20)"), "shop has 25 levels", "MaxNum"),
    (TREE.format("t", "InputColumns('amuont')"), "no column amuont. Did you mean amount?", "'amuont'"),
    (TREE.format("t", "InputColumns('[2:9]')"), "count from 0 to 5", "'[2:9]'"),
    (TREE.format("t", "InputColumns('shop:grade')"), "ends before it starts", "'shop:grade'"),
    (TREE.format("t", "InputColumns('[1:3]', 'grade')"), "lists the column grade twice", "'grade'"),
    (TREE.format("t", "InputColumns('y')"), "y is the response", "InputColumns"),
    (TREE.format("t", "NumericInputs('grade') CategoricalInputs('grade')"), "in both", "NumericInputs"),
    (TREE.format("t", "NumericInputs('region')"), "region holds 'centre', which is not a number", "t"),
    (TREE.format("t", "Weighted('true')"), "WeightColumn", "Weighted"),
    (TREE.format("t", "WeightColumn('grade')"), "grade holds NULL", "t"),
    (TREE.format("(SELECT *, -1 AS w FROM t)", "WeightColumn('w')"), "w holds -1", "(SELECT"),
    (TREE.format("t", "WeightColumn('id') SplitMeasure('chisquare')"), "no WeightColumn", "SplitMeasure"),
    (TREE.format("t", "NumSplits(1)"), "at least 2", "NumSplits"),
    (TREE.format("t", "NumSplits(3) NumBins(9)"), "cannot be used with NumSplits", "NumBins"),
    (TREE.format("t", "SequenceInputBy('InputTable:idd')"), "Did you mean id?", "'InputTable"),
    (TREE.format("(FROM t LIMIT 0)", ""), "no usable rows to train on: the input is empty", "(FROM"),
    (TREE.format("(SELECT id, NULL AS y FROM t)", ""), "none of its 400 rows has a response in y", "(SELECT"),
    (TREE.format("(SELECT y FROM t)", ""), "has 0 input columns", "(SELECT"),
    (TREE.format("(SELECT y, [1] AS x FROM t)", ""), "x is INTEGER[]", "DecisionTree"),
    (TREE.format("(SELECT i, 'c' || i AS y FROM range(2000) r(i))", ""), "more than 1000 classes", "(SELECT"),
    (FOREST.format("(SELECT 1 AS x, 'inf'::DOUBLE AS y)", ""), "y holds inf", "(SELECT"),
    (TREE.format("tt", ""), "tt does not exist", "tt"),
    (TREE.format("t AS InptTable", ""), "Did you mean InputTable?", "InptTable"),
    (TREE.format("t", "").replace("(new)", "(m)"), "m already exists", "m"),
    (TREE.format("t", "").replace("(new)", "(nowhere.m)"), "no schema or database named nowhere", "nowhere.m"),
    (TREE.format("t", "DropOutputTable('t')").replace("(new)", "(T)"), "is an input of this call", "T"),
    (TREE.format("v", "DropOutputTable('t')").replace("(new)", "(t)"), "is an input of this call", "t"),
    (TREE.format("t", "DropOutputTable('t')").replace("(new)", "(v)"), "is a view", "v"),
    (TREE.format("t", "").replace("SELECT *", "SELECT mesage"), "mesage", "mesage"),
    ("CREATE TABLE m AS " + TREE.format("t", ""), "already exists", "m"),
    ("CREATE VIEW w AS " + TREE.format("t", ""), "view cannot hold a trainer", "DecisionTree"),
    ("FROM AdaBoost (ON t USING ResponseColumn('y'))", "needs OUT TABLE OutputTable", "AdaBoost"),
    ("FROM XGBoost (ON t)", "needs ResponseColumn", "XGBoost"),
    (TREE.format("t", "MaxDepth(3), Seed(1)"), "no commas between them", ","),
    (TREE.format("t", "MaxDepth(3 4)"), "Expected ',' or ')', but found 4", "4"),
    (TREE.format("t", "SplitMeasure('gini)"), "quote that is never closed", "'gini"),
    (TREE.format("t", "MaxDepth(?)"), "No value is bound", "?"),
    (TREE.format("t", "AttributeValueColumn('grade')"), "needs IDColumn for key-value input", "DecisionTree"),
    (TREE.format(facts("(1, 'a', '1', 0), (1, 'a', '2', 0)"), FACTS), "id 1 has the attribute a in more", "(FROM"),
    (TREE.format(facts("(1, 'a', '1', 0), (1, 'b', '2', 1)"), FACTS), "id 1 has more than one response", "(FROM"),
    (TREE.format(facts("(1, 'a', 'n/a', 0)"), FACTS), "a holds 'n/a', which is not a number", "(FROM"),
    (TREE.format(facts("(1, NULL, '1', 0)"), FACTS), "attribute name in k is NULL", "(FROM"),
    (TREE.format(facts("(NULL, 'a', '1', 0)"), FACTS), "An id is NULL", "(FROM"),
    ("FROM Predict (ON t ON t AS Model)", "t is not a model table", "t"),
    ("FROM Predict (ON t)", "needs ON ... AS Model", "Predict"),
    ("FROM XGBoostPredict (ON t ON m AS Model)", "Score it with DecisionTreePredict", "m"),
    (SCORE.format("t", "Responses('a')"), "needs OutputProb", "Responses"),
    (SCORE.format("t", "OutputProb('t') Responses('A')"), "no class 'A'. Did you mean a?", "'A'"),
    (SCORE.format("t", "NumericInputs('grade')"), "which are: amount, grade", "NumericInputs"),
    (SCORE.format("(SELECT * RENAME (grade AS grad) FROM t)", ""), "input grade, which", "(SELECT"),
    (SCORE.format("(SELECT * REPLACE ('n/a' AS grade) FROM t)", ""), "grade holds 'n/a'", "SELECT"),
    (SCORE.format("(SELECT * REPLACE (today() AS grade) FROM t)", ""), "needs number values", "SELECT"),
    (SCORE.format("(SELECT * REPLACE (3 AS region) FROM t)", ""), "needs text values", "SELECT"),
    (SCORE.format(facts("(1, 'other', '1', 0)"), FACTS), "shares no attribute", "(FROM"),
    (SCORE.format(facts("(1, 'Grade', '1', 0), (1, 'amount', '1', 0)"), FACTS), "spelt grade in the model", "(FROM"),
    (SCORE.format(facts("(1, 'grade', 'x', 0)"), FACTS), "grade holds 'x'", "SELECT"),
    (SCORE.format(facts("(1, 'grade', '1', 0), (1, 'grade', '2', 0)"), FACTS), "more than one row", "SELECT"),
]


def contents(con):
    names = [name for (name,) in con.execute("SHOW TABLES").fetchall()]
    return {name: con.execute(f"FROM {name}").fetchall() for name in names}


@pytest.mark.slow
@pytest.mark.parametrize(("sql", "message", "place"), MISTAKES, ids=[message for _, message, _ in MISTAKES])
def test_mistake(con, sql, message, place):
    load(con, mixed_table())
    con.execute("CREATE VIEW v AS FROM t")
    train(con, "DecisionTree", "IDColumn('id')")
    before = contents(con)
    with pytest.raises(Error) as raised:
        con.execute(sql).fetchall()
    assert message in str(raised.value)
    assert raised.value.span.text.startswith(place)
    assert contents(con) == before


def test_the_message_underlines_the_place(con):
    with pytest.raises(Error) as raised:
        con.execute("SELECT 1;\nFROM XGBoost (ON t\n\tUSING Sead(1))")
    assert str(raised.value).splitlines()[-2:] == ["LINE 3:  USING Sead(1))", "               ^^^^"]


def test_an_engine_error_is_both_ours_and_duckdbs(con):
    with pytest.raises(Error) as raised:
        con.execute("SELECT * FROM nowhere")
    assert isinstance(raised.value, duckdb.CatalogException)
