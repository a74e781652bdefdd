"""No result depends on a setting of the session. test_contract.py also runs under these settings."""

import numpy as np
import pandas as pd
import pytest
from sessions import ALL, SETTINGS, unusual
from support import SMALL, load

pytestmark = pytest.mark.slow

INPUTS = "amount, small, word, flag, day, moment, span"
KEY_VALUE = "IDColumn('name') AttributeNameColumns('attribute') AttributeValueColumn('value_col')"
FACTS = f"Unpivoting (ON t USING TargetColumns({INPUTS}) Accumulate('name'))"
ZONED = {"duckdb": "TIMESTAMPTZ", "postgresql": "TIMESTAMPTZ", "spark": "TIMESTAMP_LTZ"}


def make_table(con, engine):
    """Each column has values that some setting writes, sorts or compares in its own way."""
    random, rows = np.random.default_rng(0), 240
    words = ["a", "A", "á", "b\\", "B", None]
    spans = (
        ["-1 02:00:00", "0 00:00:01.5", "40 00:00:00"] if engine == "spark" else ["-1 day 2 hours", "1.5 s", "1 mon"]
    )
    frame = pd.DataFrame(
        {
            "name": [f"{'kK'[i % 2]}{i // 2}" for i in range(rows)],
            "amount": random.choice([0.1 + 0.2, 0.3, 1 / 3, 1e-7 / 3, 2e15 + 0.5], rows),
            "small": random.choice([0.1, 0.12345678, 7], rows),
            "word": random.choice(words, rows),
            "flag": random.random(rows) < 0.5,
            "day": random.choice(["2020-01-02", "2020-02-01", "2021-12-13"], rows),
            "moment": random.choice([f"2020-01-01 {hour:02}:30:00+00" for hour in (1, 5, 11, 20)], rows),
            "span": random.choice(spans, rows),
        }
    )
    effects = [random.normal(size=9)[frame[name].factorize()[0]] for name in frame.columns[1:]]
    frame["value"] = sum(effects) + random.normal(size=rows) / 9
    frame["y"] = pd.qcut(frame["value"], 3, labels=["x", "X", "é"]).astype(object)
    load(con, frame, "texts")
    interval = "INTERVAL DAY TO SECOND" if engine == "spark" else "INTERVAL"
    con.execute(
        f"CREATE TABLE t AS SELECT name, amount, CAST(small AS REAL) AS small, word, flag, CAST(day AS DATE) AS day, "
        f"CAST(moment AS {ZONED[engine]}) AS moment, CAST(span AS {interval}) AS span, value, y FROM texts"
    )


def trainings(is_thorough):
    """Each model's name, and the call that makes it."""
    usual = f"ON t USING ResponseColumn('y') InputColumns({INPUTS})"
    calls = {
        "ordered": f"XGBoost ({usual} IDColumn('name') IterNum(2) MaxDepth(4) ValidationFraction(0.2)",
        "levels": f"DecisionTree (ON t USING ResponseColumn('value') CategoricalInputs({INPUTS}) MaxDepth(6)",
    }
    if is_thorough:
        calls |= {
            "forest": f"DecisionForest ({usual} {SMALL['DecisionForest']} OutOfBag('t') NumSurrogates(1)",
            "pruned": f"DecisionTree ({usual} Prune('costcomplexity') NumFolds(2) NumSplits(4) MaxBranches(3)",
            "median": f"AdaBoost (ON t USING ResponseColumn('value') InputColumns({INPUTS}) IterNum(3)",
            "quantile": "XGBoost (ON t USING ResponseColumn('value') LossFunction('quantile') IterNum(2)",
            "of_facts": "DecisionTree (ON Unpivoting (ON t USING TargetColumns(amount, small) Accumulate(name, y)) "
            f"USING ResponseColumn('y') {KEY_VALUE}",
        }
        for response in ("day", "moment", "span", "amount"):
            calls[f"of_{response}"] = (
                f"DecisionTree (ON t USING ResponseColumn({response}) InputColumns(value) ModelType('classification')"
            )
    return {name: f"SELECT * FROM {call} ReturnModel('true'))" for name, call in calls.items()}


def queries(engine, is_thorough):
    """Each reads the models that the usual session stored."""
    found = [
        FACTS,
        "TD_TrainTestSplit (ON (SELECT name, word, y FROM t) USING StratifyColumn(word, y))",
        "Predict (ON t ON ordered USING IDColumn('name') OutputProb('t'))",
        "Predict (ON t ON levels USING IDColumn('name'))",
        f"Predict (ON {FACTS} ON ordered USING {KEY_VALUE} OutputProb('t'))",
        f"DecisionTreePredict (ON {FACTS} ON levels USING {KEY_VALUE})",
    ]
    if is_thorough:
        scored = "(SELECT * FROM Predict (ON t ON ordered USING Accumulate(y) OutputProb('t')))"
        found += [
            "TD_TrainTestSplit (ON (SELECT name, word FROM t) USING IDColumn(name))",
            f"TD_Unpivoting (ON t USING IDColumn(name) TargetColumns({INPUTS}))",
            "Predict (ON t ON median USING IDColumn('name'))",
            "DecisionForestPredict (ON t ON forest USING IDColumn('name') Detailed('t'))",
            "DecisionTreePredict (ON t ON pruned USING IDColumn('name') OutputProb('t') Responses('X'))",
            *(
                f"(SELECT name, prediction = {own} FROM Predict (ON t ON of_{own} USING Accumulate(name, {own})))"
                for own in ("day", "moment", "span", "amount")
                # Spark's intervals are predicted as text.
                if (own, engine) != ("span", "spark")
            ),
            f"CrossValidate (ON t USING Function('DecisionTree') ResponseColumn('y') InputColumns({INPUTS}))",
            f"TD_ClassificationEvaluator (ON {scored} USING ObservationColumn(y) PredictionColumn(prediction) "
            "NumLabels(3))",
            f"TD_ROC (ON {scored} USING ObservationColumn(y) ProbabilityColumn(prob) PositiveLabel('X'))",
            "TD_RegressionEvaluator (ON t USING ObservationColumn(value) PredictionColumn(small))",
            "DecisionForestEvaluator (ON forest)",
        ]
        for model in ("ordered", "levels"):
            found += [
                f"Predict (ON t ON {model} USING IDColumn('name') Reasons(2))",
                f"SHAP (ON t ON {model} USING IDColumn('name'))",
                f"PartialDependence (ON t ON {model} USING MaxRows(50))",
                f"FeatureImportance (ON {model} ON t USING MaxRows(100))",
                f"TreeRules (ON {model})",
            ]
    return [f"SELECT * FROM {source} AS found" for source in found]


def results(con, statements):
    frames = {}
    for sql in statements:
        frame = con.execute(sql).df()
        keys = frame.select_dtypes(exclude="float").astype(str)
        frames[sql] = frame.loc[keys.sort_values(list(keys)).index].reset_index(drop=True) if len(keys.T) else frame
    return frames


def test_no_function_depends_on_a_setting(engine, connected, request):
    """Spark is slow, so there only --all-spark tries every function."""
    con, setting = connected(engine), request.config.getoption("--setting") or ALL
    if setting not in [ALL, *SETTINGS[engine]]:
        pytest.skip("the setting is another engine's")
    is_thorough = engine != "spark" or request.config.getoption("--all-spark")
    make_table(con, engine)
    for name, sql in trainings(is_thorough).items():
        con.execute(f"CREATE TABLE {name} AS {sql}")
    # A model's checksum covers every bit of it.
    checksums = [f"SELECT details FROM ({sql}) AS m WHERE kind = 'model'" for sql in trainings(is_thorough).values()]
    expected = results(con, checksums + queries(engine, is_thorough))
    with unusual(con, engine, setting):
        for sql, found in results(con, expected).items():
            pd.testing.assert_frame_equal(found, expected[sql], rtol=1e-9, obj=sql)
