"""The functions around training, against scikit-learn, scipy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier
from support import load, mixed_table, train

from indb_trees import Error


def frame_of(con, call):
    return con.execute(f"SELECT * FROM {call} AS dt").df()


def guesses(classes, rows=500):
    random = np.random.default_rng(classes)
    y = random.choice(classes, rows, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    return pd.DataFrame({"y": y, "p": np.where(random.random(rows) < 0.3, y, random.integers(0, classes, rows))})


@pytest.mark.parametrize("classes", [2, 12])
def test_confusion_matrix(con, classes):
    load(con, frame := guesses(classes))
    y, p = frame["y"], frame["p"]
    con.execute("""FROM ConfusionMatrix (ON (SELECT y, p::DOUBLE::VARCHAR || ' ' AS p FROM t UNION ALL SELECT 1, NULL)
        PARTITION BY 1 OUT TABLE CountTable (c) OUT TABLE StatTable (s) OUT TABLE AccuracyTable (a)
        USING ObsColumn('y') PredictColumn('p'))""")
    counts = metrics.confusion_matrix(y, p)
    np.testing.assert_array_equal(con.execute("FROM c").df().set_index("observation"), counts)
    found, largest = dict(con.execute("FROM s").fetchall()), y.value_counts(normalize=True).max()
    test = stats.binomtest(counts.trace(), len(y), largest, alternative="greater")
    expected = {
        "Accuracy": metrics.accuracy_score(y, p),
        "Null Error Rate": 1 - largest,
        "P-Value [Acc > NIR]": test.pvalue,
        "Kappa": metrics.cohen_kappa_score(y, p),
    }
    if classes == 2:
        expected["Mcnemar Test P-Value"] = stats.chi2.sf(
            (abs(counts[0, 1] - counts[1, 0]) - 1) ** 2 / (len(y) - counts.trace()), 1
        )
    assert {name: float(found[name]) for name in expected} == pytest.approx(expected, abs=5.1e-5)
    assert found["95% CI"] == "({:.4f}, {:.4f})".format(*stats.binomtest(counts.trace(), len(y)).proportion_ci())
    y, p = y == 1, p == 1
    expected = [
        score(y, p, pos_label=side) for score in (metrics.recall_score, metrics.precision_score) for side in (1, 0)
    ]
    expected += [y.mean(), (y & p).mean(), p.mean(), metrics.balanced_accuracy_score(y, p)]
    np.testing.assert_allclose(con.execute("FROM a").df()["1"], expected, atol=5.1e-5)


def test_a_given_prevalence_and_asters_tables(con):
    con.execute("CREATE TABLE t AS SELECT i < 10 AS y, i BETWEEN 2 AND 18 AS p FROM range(100) r(i)")
    con.execute(
        "FROM ConfusionMatrix (ON t ObsColumn('y') PredictColumn('p') OutputTable('c') Classes('True') Prevalence(0.5))"
    )
    assert con.execute("FROM c_1").df().columns.tolist() == ["observation/predict", "false", "true"]
    assert dict(con.execute("FROM c_3").fetchall())["Pos Pred Value"] == round(0.8 / 0.9, 4)


@pytest.mark.parametrize(
    ("arguments", "labels"), [("Labels('2', 0, 1.0, 7)", [2, 0, 1, 7]), ("NumLabels(3)", [0, 1, 2])]
)
def test_classification_evaluator(con, arguments, labels):
    load(con, frame := guesses(3))
    found = frame_of(
        con,
        "TD_ClassificationEvaluator (ON t AS InputTable OUT TABLE OutputTable (o) "
        f"USING ObservationColumn('y') PredictionColumn('p') {arguments})",
    )
    both, options = (frame["y"], frame["p"]), {"labels": labels, "zero_division": 0}
    assert found["Prediction"].tolist() == list(map(str, labels))
    np.testing.assert_array_equal(found.filter(like="CLASS_").T, metrics.confusion_matrix(*both, labels=labels))
    np.testing.assert_allclose(found.iloc[:, -4:].T, metrics.precision_recall_fscore_support(*both, **options))
    means = [
        metrics.precision_recall_fscore_support(*both, **options, average=a)[:3] for a in ("micro", "macro", "weighted")
    ]
    np.testing.assert_allclose(
        con.execute("FROM o").df()["MetricValue"], [metrics.accuracy_score(*both), *np.ravel(means)]
    )


def test_regression_evaluator(con):
    random = np.random.default_rng(0)
    x = random.random(60)
    y = 3 + x + random.random(60)
    line = stats.linregress(x, y)
    p = line.intercept + line.slope * x
    load(con, pd.DataFrame({"y": y, "p": p.astype(str), "off": p + 0.1}))
    call = "TD_RegressionEvaluator (ON t USING ObservationColumn('y') PredictionColumn('{}') {})"
    found = frame_of(con, call.format("p", "NumOfIndependentVariables(1) DegreesOfFreedom(1, 58)")).iloc[0].to_dict()
    assert found == pytest.approx(
        {
            "MAE": metrics.mean_absolute_error(y, p),
            "MSE": metrics.mean_squared_error(y, p),
            "MSLE": metrics.mean_squared_log_error(y, p),
            "MAPE": 100 * metrics.mean_absolute_percentage_error(y, p),
            "MPE": 100 * np.mean((y - p) / y),
            "RMSE": metrics.root_mean_squared_error(y, p),
            "RMSLE": metrics.root_mean_squared_log_error(y, p),
            "ME": metrics.max_error(y, p),
            "R2": metrics.r2_score(y, p),
            "EV": metrics.explained_variance_score(y, p),
            "MPD": metrics.mean_poisson_deviance(y, p),
            "MGD": metrics.mean_gamma_deviance(y, p),
            "AR2": 1 - (1 - line.rvalue**2) * 59 / 58,
            "F_score": (line.slope / line.stderr) ** 2,
            "F_Criticalvalue": stats.f.ppf(0.95, 1, 58),
            "P_value": line.pvalue,
            "F_conclusion": "Reject null hypothesis",
        }
    )
    found = frame_of(con, call.format("off", "Metrics('explained variance', 'r2')")).iloc[0].to_dict()
    assert found == pytest.approx({"EV": metrics.r2_score(y, p), "R2": metrics.r2_score(y, p + 0.1)})
    con.execute("INSERT INTO t VALUES (0, '-2', 0), (NULL, '1', 1)")
    assert frame_of(con, call.format("p", "")).dropna(axis=1).columns.tolist() == [
        "MAE",
        "MSE",
        "RMSE",
        "ME",
        "R2",
        "EV",
    ]


@pytest.mark.parametrize("thresholds", [1, 11, 50])
def test_roc(con, thresholds):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"model": random.choice(["a", "b"], 2000), "p": random.integers(0, 101, 2000) / 100})
    load(con, frame := frame.assign(y=np.where(random.random(2000) < frame["p"], "yes", "no")))
    found = frame_of(
        con,
        "TD_ROC (ON t OUT TABLE OutputTable (curve) USING ProbabilityColumn('p') ObservationColumn('y') "
        f"PositiveLabel('yes') ModelIDColumn('model') NumThresholds({thresholds}))",
    ).set_index("model")
    steps = np.arange(thresholds) / max(thresholds - 1, 1)
    for name, own in frame.groupby("model"):
        area = metrics.roc_auc_score(own["y"], own["p"])
        assert found.loc[name].to_dict() == pytest.approx({"AUC": area, "GINI": 2 * area - 1})
        rates = [(own["p"][own["y"] == label].to_numpy()[:, None] >= steps).mean(axis=0) for label in ("yes", "no")]
        np.testing.assert_allclose(
            con.execute("FROM curve WHERE model = ?", [name]).df().iloc[:, 1:].T, [steps, *rates]
        )


def test_the_forest_evaluator_gives_scikit_learns_importance(con):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 20, (2000, 3)), columns=list("abc"))
    y = frame @ [3, 2, 1] + random.normal(0, 9, 2000) > 57
    load(con, frame.assign(y=y))
    train(con, "DecisionTree", "MaxDepth(6)")
    found = frame_of(con, 'DecisionForestEvaluator (ON m AS "input" PARTITION BY ANY USING NumLevels(4))')
    tree = DecisionTreeClassifier(max_depth=4).fit(frame, y).tree_
    found = found.sort_values("variable_col")
    np.testing.assert_allclose(found["importance"], tree.compute_feature_importances(normalize=False))
    assert (
        found["cnt"].tolist() == np.bincount(tree.feature[tree.feature >= 0]).tolist() and found["level"].iloc[0] == 0
    )


def test_unpivoting(con):
    con.execute("""CREATE TABLE t AS SELECT 1 AS id, 0.1e0 AS "it's", 2 AS n, 'x' AS s, NULL::INT AS z, 'k' AS y""")

    def unpivoted(function, arguments):
        result = con.execute(f"FROM {function} (ON t USING {arguments})")
        return [column[0] for column in result.description], result.fetchall()

    assert unpivoted("Unpivoting", "TargetColumns('[1:4]') Accumulate('y', 'id')") == (
        ["id", "y", "attribute", "value_col"],
        [(1, "k", "it's", "0.1"), (1, "k", "n", "2"), (1, "k", "s", "x"), (1, "k", "z", None)],
    )
    assert unpivoted("Unpivot", "ColsToUnpivot('[1:3]') InputTypes('t') ValueColumn('v') AttributeColumn('k')") == (
        ["k", "v_long", "v_double", "v_str"],
        [("it's", None, 0.1, None), ("n", 2, None, None), ("s", None, None, "x")],
    )
    assert unpivoted("TD_Unpivoting", "IDColumn('id') TargetColumns('[1:2]', 'z') Accumulate('y')") == (
        ["id", "AttributeName", "AttributeValue", "y"],
        [(1, "it's", 0.1, "k"), (1, "n", 2, "k")],
    )
    options = "TargetColumns('n:z') InputTypes('t') IncludeNulls('t') IndexedAttribute('t') IncludeDataTypes('t')"
    assert unpivoted("TD_Unpivoting", options)[1] == [
        (2, 2, None, "INTEGER"),
        (3, None, "x", "VARCHAR"),
        (4, None, None, "INTEGER"),
    ]
    assert unpivoted("TD_Unpivoting", "TargetColumns('n') OutputVarchar('t') AttributeAliasList('m')")[1] == [
        ("m", "2")
    ]


@pytest.mark.parametrize("key", ["IDColumn('id')", ""])
def test_a_split_is_exact_stratified_and_repeatable(con, key):
    load(con, frame := mixed_table(1000))

    def split(arguments, on="t"):
        found = frame_of(con, f"TD_TrainTestSplit (ON {on} USING {key} StratifyColumn('shop') {arguments})")
        return found.sort_values("id", ignore_index=True)

    found = split("TestSize(0.3) Seed(4)")
    assert found.columns.tolist() == ["TD_IsTrainRow", *frame] and found["TD_IsTrainRow"].sum() == 700
    strata = found.groupby("shop")["TD_IsTrainRow"]
    assert (strata.sum() - 0.7 * strata.size()).abs().max() < 1
    assert found.equals(split("TrainSize(0.7) Seed(4)", "(FROM t ORDER BY amount)"))
    assert (found["TD_IsTrainRow"] == split("TestSize(0.3) Seed(5)")["TD_IsTrainRow"]).mean() == pytest.approx(
        0.58, abs=0.05
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("TD_TrainTestSplit (ON t USING TrainSize(0.5) TestSize(0.4))", "add up to 1"),
        ("Unpivoting (ON t USING TargetColumns('y', 'id') Accumulate('id'))", "in both"),
        ("TD_ROC (ON t USING ProbabilityColumn('amount') ObservationColumn('y'))", "PositiveLabel '1'"),
        ("TD_ROC (ON t USING ProbabilityColumn('amount') ObservationColumn('y') PositiveLabel(a))", "from 0 to 1"),
        ("TD_RegressionEvaluator (ON t USING ObservationColumn(id) PredictionColumn(shop))", "shop holds 's"),
        ("TD_RegressionEvaluator (ON t USING ObservationColumn(id) PredictionColumn(id) Metrics(AR2))", "NumOfIndep"),
        ("TD_ClassificationEvaluator (ON t USING ObservationColumn(y) PredictionColumn(y) Labels(a, b))", "class 'c'"),
        (
            "TD_ClassificationEvaluator (ON t USING ObservationColumn(id) PredictionColumn(y) NumLabels(2))",
            "1000 classes",
        ),
        ("ConfusionMatrix (ON t OUT TABLE CountTable (t) USING ObsColumn(y) PredictColumn(y))", "already exists"),
    ],
)
def test_a_mistake_is_named(con, call, message):
    load(con, mixed_table(1500))
    with pytest.raises(Error, match=message):
        frame_of(con, call)
    assert con.execute("SHOW TABLES").fetchall() == [("t",)]
