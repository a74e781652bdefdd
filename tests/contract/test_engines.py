"""Each function gives on PostgreSQL and on Spark what it gives on DuckDB."""

import datetime
import runpy
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from contract.test_types import VALUES, make_table
from sessions import unusual
from support import KINDS, assert_same_trees, load, mixed_table, nodes, predict, scores, train

from indb_trees import Error
from indb_trees.functions.catalogue import FUNCTIONS
from indb_trees.score import predictions as scoring

EXAMPLES = Path(__file__).parents[2] / "examples" / "teradata"
BOOSTED = "IterNum(2) MaxDepth(2)"
KEY_VALUE = "IDColumn('id') AttributeNameColumns('attribute') AttributeValueColumn('value_col')"
FACTS = "Unpivoting (ON t USING TargetColumns('amount:shop') Accumulate('id', 'y'))"
CHANCES = "Predict (ON t ON m USING Accumulate('id', 'y', 'region') OutputProb('t') Responses('b'))"
SCORED = "ON t ON m USING IDColumn('id')"


def assert_same_frames(first, second):
    def plain(frame):
        frame = frame.rename(columns=str.lower).astype(object).map(lambda cell: None if pd.isna(cell) else cell)
        frame = frame.infer_objects().drop(columns="seconds", errors="ignore")
        return frame.sort_values(list(frame.select_dtypes(exclude=float)) or list(frame), ignore_index=True)

    assert len(first)
    pd.testing.assert_frame_equal(plain(first), plain(second), check_dtype=False, rtol=1e-7, atol=1e-9)


def copy_model(source, target, name="m"):
    load(target, source.execute(f"SELECT * FROM {name}").df(), name)


@pytest.mark.parametrize(
    ("function", "response", "arguments"),
    [
        ("DecisionTree", "classes", "MaxDepth(6) SplitMeasure('entropy')"),
        ("DecisionTree", "value", "MaxDepth(4) NumSplits(7) WeightColumn('w')"),
        ("DecisionTree", "binary", "MaxDepth(3) MaxBranches(3) NumSurrogates(2) Prune('c45')"),
        ("DecisionTree", "value", "MaxDepth(3) SplitMeasure('chaid') MaxBranches(4) MissingValues('branch')"),
        ("DecisionTree", "classes", "MaxDepth(3) CategoricalInputs('grade', 'shop') ClassWeights('balanced')"),
        ("AdaBoost", "classes", "IterNum(4)"),
        ("AdaBoost", "value", "IterNum(4)"),
        ("XGBoost", "binary", f"{BOOSTED} Monotone('amount:+') WeightColumn('w') OutputAccuracy('t')"),
        ("XGBoost", "classes", f"{BOOSTED} OutputAccuracy('t')"),
        ("XGBoost", "value", f"{BOOSTED} LossFunction('quantile') Quantile(0.3)"),
        ("XGBoost", "value", f"{BOOSTED} LossFunction('poisson') NumBins(20)"),
    ],
)
def test_without_draws_every_engine_grows_the_same_model(con, other, function, response, arguments):
    frame = mixed_table(1500, response).assign(w=lambda frame: frame["id"] % 3 + 0.5)
    frame["y"] = frame["y"].abs() if response == "value" else frame["y"]
    for own in (con, other):
        load(own, frame)
        train(own, function, f"IDColumn('id') {arguments}" + " RowSampling('none')" * (function != "DecisionTree"))
    assert_same_frames(nodes(con).drop(columns="class_totals"), nodes(other).drop(columns="class_totals"))
    np.testing.assert_allclose(scores(other), scores(con), rtol=1e-9, atol=1e-12)


def test_a_larger_table_gives_the_very_same_tree(con, other):
    frame = mixed_table(40_000, "value").assign(skewed=lambda frame: frame["amount"] ** 9)
    for own in (con, other):
        load(own, frame)
        train(own, "DecisionTree", "IDColumn('id') MaxDepth(7)")
    assert_same_frames(nodes(con), nodes(other))
    np.testing.assert_array_equal(nodes(con)["high"], nodes(other)["high"])


@pytest.mark.parametrize("limit", [0, 50_000], ids=["walked", "compiled"])
@pytest.mark.parametrize("response", ["classes", "value"])
def test_a_model_scores_the_same_on_another_engine(con, other, response, limit, monkeypatch):
    rows = mixed_table(response=response, seed=1).replace({"north": "unseen"})
    load(con, mixed_table(response=response), "known")
    for own in (con, other):
        load(own, rows)
    for function, arguments in KINDS:
        train(con, function, f"IDColumn('id') {arguments}", on="known")
        copy_model(con, other)
        expected = scores(con)
        with monkeypatch.context() as patch:
            patch.setattr(scoring, "MAX_COMPILED_NODES", limit)
            np.testing.assert_allclose(scores(other), expected, atol=1e-12)


def test_a_model_from_another_engine_scores_the_same_on_duckdb(con, other):
    for own in (con, other):
        load(own, mixed_table())
    messages = train(other, "DecisionForest", "IDColumn('id') NumTrees(12) MaxDepth(4) OutOfBag('t')")
    copy_model(other, con)
    np.testing.assert_allclose(scores(con), scores(other), atol=1e-12)
    assert 0.2 < float(messages.partition("Out-of-bag error rate: ")[2].split()[0]) < 0.5


# The model that the calls read, and the calls.
CALLS = {
    ("DecisionTree", "classes", "MaxDepth(3)"): [
        f"DecisionTreePredict ({SCORED} OutputProb('t') Responses('a', 'c'))",
        f"DecisionTreePredict (ON {FACTS} ON m USING {KEY_VALUE} Accumulate('y'))",
        "ExportModel (ON m USING Format('teradata'))",
        "Predict (ON t ON ExportModel (ON m USING Format('teradata')) USING IDColumn('id'))",
        "TreeRules (ON m)",
        "FeatureImportance (ON m)",
        f"SHAP ({SCORED})",
        "TD_ClassificationEvaluator (ON Predict (ON t ON m USING Accumulate('y')) "
        "USING ObservationColumn('y') PredictionColumn('prediction') NumLabels(3))",
        "ConfusionMatrix (ON t OUT TABLE CountTable (counts) USING ObsColumn('y') PredictColumn('region')); "
        "SELECT * FROM counts",
    ],
    ("DecisionForest", "value", "NumTrees(3) MaxDepth(3) NumSurrogates(1)"): [
        f"DecisionForestPredict ({SCORED})",
        f"TD_DecisionForestPredict ({SCORED} Detailed('t'))",
        "DecisionForestEvaluator (ON m)",
        "Forest_Analyze (ON m)",
        "PartialDependence (ON t ON m USING InputColumns('amount', 'region') NumPoints(4))",
        "TD_RegressionEvaluator (ON Predict (ON t ON m USING Accumulate('y')) "
        "USING ObservationColumn('y') PredictionColumn('prediction'))",
    ],
    ("AdaBoost", "value", "IterNum(3)"): [f"AdaBoostPredict ({SCORED} Reasons(2))"],
    ("XGBoost", "binary", "IterNum(3) MaxDepth(3)"): [
        f"XGBoostPredict ({SCORED} IterNum(2))",
        f"TD_XGBoostPredict ({SCORED} Detailed('t'))",
        f"Predict (ON {FACTS} ON m USING {KEY_VALUE} Reasons(3))",
        f"TD_SHAP ({SCORED} Detailed('t'))",
        f"TD_ROC (ON {CHANCES} USING ProbabilityColumn('prob_b') ObservationColumn('y') PositiveLabel('b') "
        "ModelIDColumn('region'))",
        f"TD_ROC (ON {CHANCES} USING ProbabilityColumn('prob_b') ObservationColumn('y') PositiveLabel('b') "
        "AUC('f') Gini('f'))",
        "Unpivoting (ON (SELECT *, id * 2 AS n FROM t) USING TargetColumns('amount', 'shop', 'n') Accumulate('id') "
        "InputTypes('t'))",
        "TD_Unpivoting (ON t USING TargetColumns('amount', 'grade') IDColumn('id'))",
    ],
}
# Other tests run these.
TRAINED = {"DecisionTree", "DecisionForest", "AdaBoost", "XGBoost", "CrossValidate", "AutoTune"}


@pytest.mark.parametrize("model", CALLS, ids=lambda model: model[0])
def test_a_call_gives_the_same_rows(con, other, model, subtests):
    function, response, arguments = model
    for own in (con, other):
        load(own, mixed_table(200, response))
    train(con, function, f"IDColumn('id') {arguments}")
    copy_model(con, other)
    for call in CALLS[model]:
        with subtests.test(call[:40]):
            query = f"SELECT * FROM {call}"
            assert_same_frames(con.execute(query).df(), other.execute(query).df())


def test_every_function_is_tried_on_the_other_engines():
    text = Path(__file__).read_text() + "".join(path.read_text() for path in EXAMPLES.glob("*.sql"))
    untried = [own.name for own in FUNCTIONS if f"{own.name} (" not in text and own.name not in TRAINED]
    assert untried == []


def test_the_other_spellings_of_the_trainers(other):
    load(other, mixed_table(200, "binary"))
    load(other, pd.DataFrame({"attribute": ["region", "shop"]}), "kinds")
    load(other, pd.DataFrame({"attribute": ["region", "shop"], "attributetype": 0}), "types")
    other.execute(f"CREATE TABLE facts AS SELECT * FROM {FACTS}")
    other.execute(
        "SELECT * FROM Single_Tree_Drive (ON facts AS AttributeTable ON kinds AS CategoricalAttributeTable "
        "OUT TABLE OutputTable (m) OUT TABLE FinalResponseTable (ends) OUT TABLE IntermediateSplitsTable (cuts) "
        f"USING {KEY_VALUE} ResponseColumn('y') MaxDepth(2))"
    )
    assert other.execute("SELECT count(*), count(DISTINCT node_id) FROM ends").fetchall() == [(200, 4)]
    tables = "facts AS AttributeTable ON kinds AS CategoricalAttributeTable ON cuts AS SplitsTable"
    train(other, "DecisionTree", f"{KEY_VALUE} MaxDepth(2)", on=tables, out="again")
    assert_same_trees(nodes(other), nodes(other, "again"))


def test_functions_that_draw_rows(other):
    load(other, mixed_table(300, "binary"))
    parts = other.execute("SELECT * FROM TD_TrainTestSplit (ON t USING StratifyColumn('y') TrainSize(0.8))").df()
    assert parts.groupby("y")[parts.columns[0]].sum().tolist() == [120, 120]
    tree = "Function('DecisionTree') ResponseColumn('y') IDColumn('id')"
    folds = other.execute(f"SELECT * FROM CrossValidate (ON t USING {tree} MaxDepth(2) NumFolds(2))").df()
    assert folds["validation_rows"].tolist() == [150, 150] and folds["auc"].min() > 0.65
    trials = other.execute(
        f"SELECT * FROM AutoTune (ON t OUT TABLE OutputTable (m) USING {tree} MaxEvals(2) TuneRanges('MaxDepth:2:3'))"
    ).df()
    assert trials["is_best"].sum() == 1
    found = other.model("m").importance("t").set_index("feature")["permutation_importance"]
    assert found["amount"] > 0.05


@pytest.mark.parametrize(
    ("function", "arguments", "note"),
    [
        ("XGBoost", "IterNum(3) MaxDepth(2) EarlyStoppingRounds(2) SampleFraction(0.8)", "Best round: 3"),
        ("DecisionTree", "MaxDepth(3) Prune('costcomplexity') NumFolds(2)", "2 of 2 folds"),
        ("DecisionTree", "MaxDepth(3) Prune('reducederror')", "Validation rows: 90"),
    ],
)
def test_validation_rows(other, function, arguments, note):
    load(other, mixed_table(300, "binary"))
    assert note in train(other, function, f"IDColumn('id') {arguments}")


@pytest.mark.parametrize("function", ["XGBoost", "AdaBoost"])
def test_sampled_training_is_about_as_good(con, other, function, monkeypatch):
    monkeypatch.setattr("indb_trees.learn.data.sample.WORKING_ROWS", 10_000)
    monkeypatch.setattr("indb_trees.learn.trainers.boosting.rounds._MOST_SAMPLE_ROWS", 4_000)
    frame, errors = mixed_table(30_000, "binary"), []
    for own in (con, other):
        load(own, frame)
        assert "each tree's splits found on" in train(own, function, "IDColumn('id') IterNum(3) MaxDepth(3)")
        errors.append(np.mean((scores(own)[:, 1] - (frame["y"] == "b")) ** 2))
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_publishing_names_the_engine_that_cannot(other):
    with pytest.raises(Error, match=r"PublishModel cannot work on (PostgreSQL|Spark)"):
        other.execute("SELECT * FROM PublishModel (ON (SELECT 1) USING Name('p'))")


ODD = [
    "it's",
    'a"b',
    "c:\\t",
    "${x}",
    "$1 ? %s :p",
    "a`b",
    "É",
    "é",
    "B",
    "a",
    "名",
    unicodedata.normalize("NFD", "ô"),
    " ô",
]


@pytest.mark.parametrize("limit", [0, 50_000], ids=["walked", "compiled"])
def test_names_and_values_stay_text(con, other, limit, monkeypatch):
    frame = pd.DataFrame({"id": range(260), "select": ODD * 20, "a.b 'c'": np.arange(260) % 7.0})
    frame["y"] = np.where(frame["select"].isin(ODD[::3]) ^ (frame["a.b 'c'"] > 4), ODD[0], ODD[2])
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", limit)
    for own in (con, other):
        load(own, frame)
        train(own, "DecisionTree", "IDColumn('id')")
    assert_same_frames(nodes(con), nodes(other))
    np.testing.assert_allclose(scores(other), scores(con))
    rules = other.execute("SELECT rule, size FROM TreeRules (ON m)").fetchall()
    counts = ", ".join(f"count(CASE WHEN {rule} THEN 1 END) AS c{i}" for i, (rule, _) in enumerate(rules))
    assert other.execute(f"SELECT {counts} FROM t").fetchone() == tuple(size for _, size in rules)


@pytest.mark.parametrize(
    ("values", "listed"),
    [
        (pd.date_range("1965-01-01", periods=8, freq="500D"), "InputColumns"),
        (pd.date_range("2020-03-29", periods=8, freq="1001ms", tz="Europe/Paris"), "InputColumns"),
        (pd.to_timedelta(np.arange(8) * 7.5 - 20, unit="h"), "InputColumns"),
        ([True, False] * 4, "InputColumns"),
        ([-np.inf, -1e300, -0.0, 5e-324, 1, np.nan, 1e300, np.inf], "InputColumns"),
        ([1e-5, 2.5e-4, -0.1, 100, 12345678.5, 1e20, np.nan, np.inf], "CategoricalInputs"),
        (["1", " 2.5", "-3e2", "", None, "nan", "inf", ".5"], "NumericInputs"),
    ],
    ids=["times", "zoned", "intervals", "booleans", "extremes", "codes", "numerals"],
)
def test_each_kind_of_input_is_read_alike(con, other, values, listed):
    frame = pd.DataFrame({"id": range(8), "x": values, "y": np.arange(8) * 1.5})
    for own in (con, other):
        load(own, frame)
        train(own, "DecisionTree", f"IDColumn('id') {listed}('x') ModelType('regression') MinNodeSize(1)")
    assert_same_frames(nodes(con), nodes(other))
    np.testing.assert_allclose(scores(other), scores(con))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("x > 1", True),
        ("CAST(x / 4 + 1 - x / 4 AS DECIMAL(4, 1))", 1),
        ("CASE WHEN x > 1 THEN DATE '2020-01-02' ELSE DATE '2020-01-01' END", datetime.date(2020, 1, 2)),
    ],
)
def test_a_prediction_has_the_responses_type(other, response, expected):
    load(other, pd.DataFrame({"x": range(4)}))
    train(other, "DecisionTree", "MinNodeSize(1)", on=f"(SELECT x, {response} AS y FROM t)")
    assert other.execute("SELECT * FROM Predict (ON (SELECT ? AS x) ON m)", [3]).fetchall() == [(expected,)]


def test_errors_name_their_cause(other):
    load(other, mixed_table(100))
    train(other, "DecisionTree", "IDColumn('id') MaxDepth(1) InputColumns('amount')")
    for sql, message in [
        ("Predict (ON (SELECT 'it''s' AS amount) ON m)", "^The input amount holds 'it's', but the model needs number"),
        ("Predict (ON nowhere ON m)", "nowhere"),
        ("XGBoost (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y'))", "already exists"),
        ("XGBoost (ON t OUT TABLE OutputTable (no.m) USING ResponseColumn('y'))", "no schema named no"),
        ("XGBoost (ON t OUT TABLE OutputTable (n) USING ResponseColumn('y') NumericInputs('shop'))", "holds 's0'"),
        (
            "XGBoost (ON (SELECT * FROM t WHERE FALSE) OUT TABLE OutputTable (T) USING ResponseColumn('y') "
            "DropOutputTable('t'))",
            "is an input of this call",
        ),
    ]:
        with pytest.raises(Error, match=message):
            other.execute(f"SELECT * FROM {sql}").fetchall()


def test_a_view_never_scores_with_a_replaced_model(other):
    load(other, mixed_table(100))
    train(other, "DecisionTree", "IDColumn('id') MaxDepth(1)")
    other.execute(f"CREATE VIEW scored AS SELECT * FROM Predict ({SCORED})")
    assert len(other.execute("SELECT * FROM scored").fetchall()) == 100
    train(other, "DecisionTree", "IDColumn('id') MaxDepth(2)")
    with pytest.raises(Error, match="has changed since this was made"):
        other.execute("SELECT * FROM scored").fetchall()


def test_python_calls_and_the_report(other):
    frame = mixed_table(100, "binary").sample(frac=1, random_state=0)
    other.call("XGBoost", on=frame, out="m", response_column="y", id_column="id", iter_num=1, max_depth=2)
    assert [item.name for item in other.model("m").header.inputs] == ["amount", "grade", "region", "shop"]
    assert len(other.call("Predict", on=frame, model="m").df()) == 100
    load(other, frame)
    assert other.model("m").report("t").count("<img") == 7
    assert set(other.table_columns()["t"]) == set(frame)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.sql")), ids=lambda script: script.name)
@pytest.mark.parametrize("name", ["postgresql", "spark"])
def test_a_teradata_workflow_is_accurate(connected, name, script):
    con = connected(name, dialect="teradata")
    runpy.run_path(str(EXAMPLES / "load.py"))["load"](con)
    assert con.execute(script.read_text()).fetchone()[0] > 0.9


@pytest.mark.parametrize("arguments", ["", "CategoricalInputs('x')"])
@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_a_model_of_local_times_takes_instants_only_in_utc(connected, name, arguments):
    con, hours = connected(name), "(VALUES (0), (3), (12), (21)) AS v (y)"
    con.execute(f"CREATE TABLE t AS SELECT TIMESTAMP '2020-01-01' + y * INTERVAL '1 hour' AS x, y FROM {hours}")
    train(con, "DecisionTree", arguments)
    instant = "(SELECT TIMESTAMPTZ '2020-01-01 12:00:00+00' AS x)"
    con.execute("SET TIME ZONE 'Asia/Tokyo'")
    with pytest.raises(Error, match="without a time zone"):
        predict(con, instant)
    con.execute("SET TIME ZONE 'UTC'")
    assert predict(con, instant)["prediction"].item() == 12


@pytest.mark.slow
@pytest.mark.parametrize(("name", "type"), [(name, type) for name in ("duckdb", "postgresql") for type in VALUES[name]])
def test_every_value_is_boosted_tuned_and_shipped(connected, name, type):
    con, arguments = connected(name), "IDColumn(id) ModelType(regression) MaxDepth(10)"
    y = make_table(con, type, VALUES[name][type])
    with unusual(con, name):
        tuning = "Function(AdaBoost) ResponseColumn(y) IDColumn(id) ModelType(regression) IterNum(2) MaxEvals(1)"
        assert con.execute(f"SELECT * FROM AutoTune (ON t OUT TABLE OutputTable (m) USING {tuning})").fetchall()
        for own in ("", "CategoricalInputs(x)"):
            train(con, "XGBoost", f"{arguments} IterNum(1) ShrinkageFactor(1) RegularizationLambda(0) {own}")
            np.testing.assert_allclose(scores(con), y, atol=1e-9)
            shipped = f"SELECT prediction FROM ({con.model('m').to_sql('t', name)}) AS s ORDER BY id ASC"
            np.testing.assert_allclose(np.ravel(con.execute(shipped).fetchall()), y, atol=1e-9)


def test_a_columns_collation_merges_no_levels_classes_or_ids(connected, engine):
    con = connected(engine)
    blind = {"duckdb": "TEXT COLLATE nocase.noaccent", "spark": "STRING COLLATE UNICODE_CI_AI"}.get(engine)
    if engine == "postgresql":
        con.execute("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
        blind = "TEXT COLLATE blind"
    ids = [f"{'kK'[i % 2]}{i // 2}" for i in range(90)]
    load(con, pd.DataFrame({"id": ids, "x": ["a", "A", "á"] * 30, "y": ["no", "No", "NO"] * 30}))
    con.execute(f"CREATE TABLE u ({', '.join(f'{own} {blind}' for own in ('id', 'x', 'y'))})")
    con.execute("INSERT INTO u SELECT * FROM t")

    def results(table):
        train(con, "DecisionForest", "IDColumn('id') NumTrees(3) ValidationFraction(0.3)", table)
        calls = [
            f"Predict (ON {table} ON m USING IDColumn('id') OutputProb('t'))",
            f"TD_TrainTestSplit (ON {table} USING IDColumn('id') StratifyColumn('y'))",
            f"TD_ClassificationEvaluator (ON {table} USING ObservationColumn(y) PredictionColumn(y) NumLabels(3))",
            f"PartialDependence (ON {table} ON m)",
            f"FeatureImportance (ON m ON {table})",
        ]
        return [sorted(map(repr, con.execute(f"SELECT * FROM {call} AS r").fetchall())) for call in calls]

    assert results("u") == results("t")
