"""Every judge of a model uses a proper score, and counts the weights that training counts."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.tree import DecisionTreeRegressor
from support import SMALL, TRAINERS, assert_same_trees, load, nodes, predict, scores, train

from indb_trees import Error
from indb_trees.report import page as report

every_trainer = pytest.mark.parametrize("function", TRAINERS)
# Each loss, its metric, and scikit-learn's.
LOSSES = [
    ("LossFunction(absolute)", "mae", metrics.mean_absolute_error),
    ("LossFunction(poisson)", "poisson_deviance", metrics.mean_poisson_deviance),
    ("LossFunction(quantile) Quantile(0.9)", "pinball", lambda *a, **k: metrics.mean_pinball_loss(*a, **k, alpha=0.9)),
]


def rare(rows, seed=0):
    """About 5% positives, which are nowhere the likelier class. Only `driver` tells of them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 20, (rows, 2)), columns=["driver", "noise"])
    y = random.random(rows) < np.where(frame["driver"] > 16, 0.28, 0.01)
    return frame.assign(id=range(rows), y=y, w=random.integers(1, 5, rows) / 2)


def fanning(rows, seed=0):
    """`level` moves the mean, and `spread` only the noise around it."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 10, (rows, 2)), columns=["level", "spread"])
    y = 40 + frame["level"] / 5 + frame["spread"] * random.normal(size=rows)
    return frame.assign(id=range(rows), y=y, w=random.integers(1, 5, rows) / 2)


def wrapped(con, wrapper, function, arguments, on="t"):
    out = "OUT TABLE OutputTable (m)" if wrapper == "AutoTune" else ""
    call = f"{wrapper} (ON {on} {out} USING Function({function}) ResponseColumn(y) IDColumn(id) {arguments})"
    con.execute("DROP TABLE IF EXISTS m")
    return con.execute(f"SELECT * FROM {call}").df()


def shuffled(con, arguments="", on="t"):
    found = con.execute(f"SELECT * FROM FeatureImportance (ON m ON {on} AS InputTable USING {arguments})").df()
    return found.set_index("feature")["permutation_importance"]


def expected_losses(con, frame, name, loss):
    """The mean loss if each row took an input's value from any row, each by its weight; less the usual loss."""
    shares = frame.groupby(name)["w"].sum()
    grid = frame.drop(columns=name).merge(shares.rename("share").reset_index(), how="cross")
    load(con, grid.assign(id=range(len(grid))), "grid")
    changed = loss(grid["y"], scores(con, "grid"), sample_weight=grid["w"] * grid["share"])
    return changed - loss(frame["y"], scores(con), sample_weight=frame["w"])


@every_trainer
def test_validation_figures_count_both_weights(con, function):
    load(con, frame := rare(1000))
    load(con, held := rare(500, seed=1), "held")
    arguments = f"WeightColumn(w) ClassWeights(balanced) {SMALL[function]}"
    history = "HistoryTable(h)" if function == "XGBoost" else ""
    train(con, function, f"IDColumn(id) {arguments} {history}", "t ON held AS ValidationTable")
    y, p, w = held["y"], scores(con, "held"), held["w"] / held["y"].map(frame.groupby("y")["w"].sum())
    expected = {
        "rows": 500,
        "misclassification": metrics.zero_one_loss(y, predict(con, "held")["prediction"], sample_weight=w),
        "log_loss": metrics.log_loss(y, p.clip(1e-15), sample_weight=w),
        "brier": metrics.brier_score_loss(y, p[:, 1], sample_weight=w),
    }
    assert con.model("m").header.statistics["validation"] == pytest.approx(expected, rel=1e-5)
    if function == "XGBoost":
        assert con.execute("FROM h").df()["validation_loss"].iloc[-1] == pytest.approx(expected["log_loss"], rel=1e-5)
    trials = wrapped(
        con,
        "AutoTune",
        function,
        f"{arguments} MaxEvals(1) TuneRanges('MinLeafSize:1:9')",
        "t ON held AS ValidationTable",
    )
    assert trials["objective"].item() == pytest.approx(expected["log_loss" if function == "XGBoost" else "brier"], 1e-5)


@pytest.mark.parametrize(("arguments", "metric", "loss"), LOSSES, ids=[own[1] for own in LOSSES])
def test_every_judge_uses_a_boosters_own_loss(con, arguments, metric, loss):
    load(con, fanning(600))
    load(con, held := fanning(300, seed=1), "held")
    arguments += " WeightColumn(w) IterNum(4) MaxDepth(2) ShrinkageFactor(0.7)"
    trials = wrapped(con, "AutoTune", "XGBoost", f"{arguments} MaxEvals(1)", "t ON held AS ValidationTable")
    folds = wrapped(con, "CrossValidate", "XGBoost", f"{arguments} NumFolds(2)")
    train(con, "XGBoost", f"IDColumn(id) {arguments}", "t ON held AS ValidationTable")
    expected = loss(held["y"], scores(con, "held"), sample_weight=held["w"])
    assert con.model("m").header.statistics["validation"][metric] == pytest.approx(expected)
    assert trials["objective"].item() == pytest.approx(expected)
    assert folds[metric].mean() == pytest.approx(expected, rel=0.25)
    load(con, held)
    assert shuffled(con)["spread"] == pytest.approx(expected_losses(con, held, "spread", loss), abs=0.05 * expected)
    if metric == "pinball":
        assert f"<th>PINBALL</th>\n      <td>{expected:.5g}<" in con.model("m").report("t")


@pytest.mark.parametrize(
    ("wrapper", "arguments"),
    [("CrossValidate", "NumFolds(3)"), ("AutoTune", "MaxEvals(3)"), ("AutoTune", "MaxEvals(3) NumFolds(2)")],
)
def test_a_wrappers_class_weights_are_row_weights(con, wrapper, arguments):
    load(con, rare(900).assign(w=lambda frame: 1 + 9 * frame["y"]))
    arguments += " InputColumns(driver, noise) MaxDepth(3) Prune(reducederror)"
    by_class, by_row = (
        wrapped(con, wrapper, "DecisionTree", f"{arguments} {weights}").drop(columns="seconds", errors="ignore")
        for weights in ("ClassWeights('True:10')", "WeightColumn(w)")
    )
    pd.testing.assert_frame_equal(by_class, by_row)


def test_tuning_keeps_the_recall_that_class_weights_give(con):
    load(con, rare(3000).drop(columns="w"))
    load(con, new := rare(3000, seed=1), "new")
    trials = wrapped(con, "AutoTune", "DecisionTree", "ClassWeights(balanced) MaxEvals(10)")
    assert metrics.recall_score(new["y"], predict(con, "new")["prediction"]) > 0.7
    assert trials.query("is_best")["objective"].item() < trials["objective"][0]


def test_a_tuned_quantile_is_no_worse_on_new_rows(con):
    load(con, fanning(2000).drop(columns="w"))
    load(con, new := fanning(4000, seed=1), "new")
    arguments = "LossFunction(quantile) Quantile(0.9) IterNum(15)"
    wrapped(con, "AutoTune", "XGBoost", f"{arguments} MaxEvals(6)")
    train(con, "XGBoost", f"IDColumn(id) {arguments}", out="plain")
    tuned, plain = (metrics.mean_pinball_loss(new["y"], scores(con, "new", model=m), alpha=0.9) for m in ("m", "plain"))
    assert tuned < 1.01 * plain


@every_trainer
def test_three_positives_in_five_folds(con, function):
    con.execute("CREATE TABLE t AS SELECT i AS id, i AS x, i < 3 AS y FROM range(60) r(i)")
    arguments = f"NumFolds(5) {SMALL[function]}"
    folds = wrapped(con, "CrossValidate", function, arguments)
    assert folds[["auc", "f1", "ks", "brier"]].count().tolist() == [3, 3, 3, 5]
    arguments += " MaxEvals(1) TuneRanges('MinLeafSize:1:2')"
    assert wrapped(con, "AutoTune", function, arguments)["objective"].item() == pytest.approx(
        folds["log_loss" if function == "XGBoost" else "brier"].mean()
    )
    for metric in ("auc", "f1", "ks"):
        with pytest.raises(Error, match=r"fold \d of 5, where no row has the class 'true'.* has 3 of the 60 rows"):
            wrapped(con, "AutoTune", function, f"{arguments} Objective({metric})")


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ("i = 0", "Objective(auc)", "the validation rows, where no row has the class 'true'"),
        ("i = 0", "Objective(ks) TargetEvent(false)", "every row has the class 'false'"),
        ("i - 99.5", "Objective(msle)", "but must be above -1"),
        ("i - 99.5", "Objective(poisson_deviance)", "but must be at least 0"),
        ("greatest(i - 20, 0)", "Objective(poisson_deviance)", "needs predictions above 0"),
    ],
)
def test_an_undefined_objective_names_its_cause(con, y, arguments, message):
    con.execute(f"CREATE TABLE t AS SELECT i AS id, i AS x, {y} AS y FROM range(60) r(i)")
    with pytest.raises(Error, match=message):
        wrapped(con, "AutoTune", "DecisionTree", arguments)


def test_a_validation_table_of_negative_counts_is_refused(con):
    load(con, fanning(50))
    with pytest.raises(Error, match="at least 0"):
        train(con, "XGBoost", "LossFunction(poisson)", "t ON (SELECT * REPLACE (-y AS y) FROM t) AS ValidationTable")


@pytest.mark.parametrize("method", ["costcomplexity", "reducederror"])
def test_pruning_keeps_the_split_that_finds_rare_positives(con, method):
    load(con, rare(4000).drop(columns="w"))
    assert "Pruning objective: brier" in train(con, "DecisionTree", f"IDColumn(id) Prune({method}) MaxDepth(3)")
    assert nodes(con).loc[1, ["input", "high"]].tolist() == ["driver", 16.5]
    train(con, "DecisionTree", f"IDColumn(id) Prune({method}) MaxDepth(1) Objective(misclassification)")
    assert len(nodes(con)) == 1


@pytest.mark.parametrize("leaves", ["laplace", "frequency", "rawcount"])
@pytest.mark.parametrize("metric", ["brier", "log_loss", "misclassification"])
def test_a_pruning_table_has_the_figures_of_the_tree_that_is_scored(con, metric, leaves):
    load(con, rare(1200))
    load(con, rare(600, seed=1), "held")
    arguments = f"IDColumn(id) WeightColumn(w) ClassWeights('true:4') ResponseProbDistType({leaves})"
    arguments += f" Prune(costcomplexity) Objective({metric}) PruningTable(path)"
    train(con, "DecisionTree", arguments, "t ON held AS ValidationTable")
    path, figures = con.execute("FROM path").df(), con.model("m").header.statistics["validation"]
    (chosen,) = path.query("is_chosen").to_dict("records")
    assert chosen["validation_loss"] == pytest.approx(figures[metric]) == path["validation_loss"].min()
    assert chosen["validation_error"] == pytest.approx(figures["misclassification"])


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_pruning_does_not_depend_on_the_responses_unit(con, scale):
    load(con, fanning(400).eval("y = y + 4 * level").drop(columns="w"))
    arguments = "IDColumn(id) Prune(costcomplexity) NumFolds(2)"
    train(con, "DecisionTree", arguments, out="plain")
    train(con, "DecisionTree", arguments, f"(SELECT * REPLACE (y * {scale} AS y) FROM t)")
    np.testing.assert_allclose(scores(con) / scale, scores(con, model="plain"))


def test_c45_counts_whole_weights_as_copies(con):
    load(con, frame := rare(400).assign(y=lambda own: own["y"] | (own["id"] % 3 == 0), w=lambda own: 1 + own["id"] % 7))
    load(con, frame.loc[frame.index.repeat(frame["w"])], "copies")
    arguments = "InputColumns(driver, noise) Prune(c45) MaxDepth(7)"
    train(con, "DecisionTree", f"{arguments} WeightColumn(w)")
    train(con, "DecisionTree", arguments, "copies", "plain")
    assert_same_trees(nodes(con), nodes(con, "plain"), ignore=["size"], tolerance=1e-9)


def test_out_of_bag_figures_estimate_the_weighted_ones_on_new_rows(con):
    load(con, rare(4000))
    load(con, rare(4000, seed=1), "held")
    arguments = "IDColumn(id) WeightColumn(w) ClassWeights('true:10') NumTrees(20) MaxDepth(2) OutOfBag(true)"
    train(con, "DecisionForest", arguments, "t ON held AS ValidationTable")
    found = con.model("m").header.statistics
    assert found["Out-of-bag Brier score"] == pytest.approx(found["validation"]["brier"], rel=0.12)
    assert found["Out-of-bag error rate"] == pytest.approx(found["validation"]["misclassification"], rel=0.2)


@every_trainer
def test_permutation_importance_finds_the_driver_of_rare_positives(con, function):
    # The weights follow the driver, so they count for the donors too.
    load(con, frame := rare(1000).assign(w=lambda own: np.where(own["driver"] < 5, 4.0, 1.0)))
    train(con, function, f"IDColumn(id) WeightColumn(w) {SMALL[function]}")
    loss = metrics.log_loss if function == "XGBoost" else metrics.brier_score_loss
    found = shuffled(con)
    assert found["driver"] == pytest.approx(expected_losses(con, frame, "driver", loss), rel=0.15)
    assert found["driver"] > 2 * found["noise"]


def test_permutation_importance_takes_the_models_class_weights_unless_told(con):
    load(con, frame := rare(600).assign(w=1.0))
    train(con, "DecisionTree", "IDColumn(id) InputColumns(driver, noise) MaxDepth(2) ClassWeights('true:9')")

    def loss(y, p, sample_weight):
        return metrics.brier_score_loss(y, p, sample_weight=sample_weight * (1 + 8 * y))

    assert shuffled(con)["driver"] == pytest.approx(expected_losses(con, frame, "driver", loss), rel=0.1)
    plain = expected_losses(con, frame, "driver", metrics.brier_score_loss)
    assert shuffled(con, "ClassWeights('1:1')")["driver"] == pytest.approx(plain, rel=0.25)


def test_a_small_sample_keeps_rare_classes_and_draws_identical_rows_apart(con):
    con.execute("""CREATE TABLE t AS SELECT i % 2 AS common, (i < 40)::INTEGER AS flag, i < 20 AS y
        FROM range(20000) r(i)""")
    train(con, "DecisionTree", "ClassWeights(balanced) ResponseProbDistType(frequency)")
    # Nearly every positive loses its flag, and they are half of the weight.
    assert shuffled(con, "MaxRows(200)")["flag"] == pytest.approx(0.5, abs=0.05)
    con.execute(
        "CREATE OR REPLACE TABLE t AS SELECT i % 2 AS a, (i % 10 < 3)::INTEGER AS b, 10 * b AS y FROM range(20000) r(i)"
    )
    train(con, "DecisionTree", "ModelType(regression)")
    curve = con.execute("FROM PartialDependence (ON t ON m USING InputColumns(a) MaxRows(1000))").df()
    assert curve["prediction"].tolist() == pytest.approx([3, 3], abs=0.5)
    assert shuffled(con, "MaxRows(1000)")["b"] == pytest.approx(2 * 0.3 * 0.7 * 100, rel=0.15)


def test_an_imported_model_is_judged_as_the_call_says(con):
    load(con, frame := fanning(400))
    con.import_model(DecisionTreeRegressor(max_depth=5).fit(frame[["level", "spread"]], frame["y"]), "m")
    assert shuffled(con, "ResponseColumn(y)").equals(shuffled(con, "ResponseColumn(y) Objective(mse)"))
    found = shuffled(con, "ResponseColumn(y) Objective(pinball) Quantile(0.9) WeightColumn(w)")
    assert found["spread"] == pytest.approx(expected_losses(con, frame, "spread", LOSSES[2][2]), abs=0.03)
    with pytest.raises(Error, match="needs Quantile"):
        shuffled(con, "ResponseColumn(y) Objective(pinball)")


@pytest.mark.parametrize(
    ("changed", "arguments", "message"),
    [
        ("-w AS w", "", "weight w must be a number from 0"),
        ("nullif(w, 1) AS w", "", "but one is NULL"),
        ("NULL::BOOLEAN AS y", "", "no usable row"),
        ("if(id = 3, 'maybe', y::VARCHAR) AS y", "", "class 'maybe', which the model lacks"),
        ("false AS y", "Objective(auc)", "no row has the class 'true'"),
        ("y AS y", "Quantile(0.9)", "needs Objective"),
        ("y AS y", "Objective(pinball)", "not for classification"),
    ],
)
def test_rows_that_cannot_judge_are_refused(con, changed, arguments, message):
    load(con, rare(200))
    train(con, "DecisionTree", "IDColumn(id) WeightColumn(w)")
    with pytest.raises(Error, match=message):
        shuffled(con, arguments, f"(SELECT * REPLACE ({changed}) FROM t)")


def test_the_reports_figures_are_weighted_and_say_what_is_left_out(con):
    load(con, frame := rare(600))
    train(con, "DecisionTree", "IDColumn(id) WeightColumn(w) ClassWeights('true:5') MaxDepth(3)")
    y, p, w = frame["y"], scores(con)[:, 1], frame["w"] * (1 + 4 * frame["y"])
    con.execute("""CREATE TABLE spelt AS SELECT * REPLACE (if(y, 'True', '0.0') AS y) FROM t
        UNION ALL SELECT * REPLACE ('maybe' AS y) FROM t WHERE id < 9""")
    page = con.model("m").report("spelt")
    facts = dict(re.findall(r"<th>(.*)</th>\s*<td>(.*)</td>", page))
    assert float(facts["BRIER"]) == pytest.approx(metrics.brier_score_loss(y, p, sample_weight=w), rel=1e-4)
    assert facts["Weighted by"] == "w and ClassWeights(true:5)"
    assert facts["Left out, as the model lacks the class"] == "maybe"
    cells = re.findall(r"<td>(.*)</td>", page.partition("Confusion matrix")[2])
    assert list(map(float, cells)) == metrics.confusion_matrix(y, p > 0.5, sample_weight=w).ravel().tolist()


def test_judging_on_the_other_engines(con, other):
    """Only the draws differ between engines."""
    found = []
    for own in (con, other):
        load(own, rare(500))
        load(own, rare(300, seed=1), "held")
        arguments = "IDColumn(id) WeightColumn(w) ClassWeights(balanced) MaxDepth(1)"
        train(own, "DecisionTree", arguments, "t ON held AS ValidationTable")
        model = own.model("m")
        tables = "".join(content for _, content in report._accuracy(model, "held")[0] if isinstance(content, str))
        accuracy = list(map(float, re.findall(r"<td>([\d.]+)</td>", tables)))
        found.append((model.header.statistics["validation"], accuracy, shuffled(own)["driver"]))
    (figures, accuracy, importance), theirs = found
    assert theirs[0] == pytest.approx(figures) and len(accuracy) == 7
    assert theirs[1] == pytest.approx(accuracy) and theirs[2] == pytest.approx(importance, rel=0.15)


@pytest.mark.parametrize(
    "setting",
    [
        "default_order = 'desc'",
        "default_null_order = 'nulls_first'",
        "integer_division = true",
        "threads = 1",
        "default_collation = 'nocase'",
    ],
)
def test_no_setting_changes_an_explanation(con, setting):
    con.execute("""CREATE TABLE t AS SELECT nullif(i % 37, 3) AS x, ['a', 'A', 'b', 'B', NULL][i % 5 + 1] AS k,
        1 + i % 3 AS w, ['no', 'No'][1 + ((i % 37 > 20) <> (i % 5 = 1))::INTEGER] AS y FROM range(900) r(i)""")
    train(con, "DecisionTree", "WeightColumn(w)")
    calls = [
        "FeatureImportance (ON m ON t AS InputTable USING MaxRows(300))",
        "PartialDependence (ON t ON m USING MaxRows(300) NumPoints(3))",
        "TD_ROC (ON (SELECT *, x / 40.0 AS p FROM t) "
        "USING ProbabilityColumn(p) ObservationColumn(y) PositiveLabel('No') ModelIDColumn(k))",
        "TD_ClassificationEvaluator (ON t USING ObservationColumn(y) PredictionColumn(y) NumLabels(2))",
    ]
    before = [con.execute(f"FROM {call}").df() for call in calls]
    con.execute(f"SET {setting}")
    for call, expected in zip(calls, before, strict=True):
        pd.testing.assert_frame_equal(con.execute(f"FROM {call}").df(), expected)
