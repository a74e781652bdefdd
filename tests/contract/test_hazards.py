"""Faults that tree libraries and SQL scorers are prone to."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from support import (
    SMALL,
    TRAINERS,
    assert_same_trees,
    database_of,
    load,
    mixed_table,
    nodes,
    predict,
    scores,
    splits,
    train,
)

from indb_trees import Error
from indb_trees.learn.tree.grower import Grower
from indb_trees.model.table import store
from indb_trees.score import predictions as scoring

pytestmark = pytest.mark.slow

every_trainer = pytest.mark.parametrize("function", TRAINERS)


@pytest.fixture(params=["compiled", "join"])
def either_scorer(request, monkeypatch):
    if request.param == "join":
        monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)


def table(con, items, rows=1000, name="t"):
    con.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT i AS id, {items} FROM range({rows}) r(i)")


def fit(con, function="DecisionTree", arguments="", **options):
    return train(con, function, f"IDColumn('id') {arguments}", **options)


def mistakes(con, on="t"):
    scored = predict(con, on, "Accumulate('y')")
    return int((scored["prediction"] != scored["y"]).sum())


def scored(con, items):
    return predict(con, f"(SELECT {items})")["prediction"].tolist()


@pytest.mark.usefixtures("either_scorer")
@pytest.mark.parametrize("cuts", ["", "NumSplits(10)"])
@pytest.mark.parametrize(
    "values",
    [
        "[0.6, 0.7, 0.8]::FLOAT[]",
        "[20180131, 20180132, 20180133]",
        "[1e0, nextafter(1e0, 2e0), nextafter(nextafter(1e0, 2e0), 2e0)]",
        "[-1.7e308, 1e308, 1.7e308]",
        "[0e0, 5e-324, 1e-323]",
        "['-inf', '0', 'inf']::DOUBLE[]",
        "['-inf', 'nan', 'inf']::DOUBLE[]",
        "[0.1, 0.2, NULL]::DECIMAL(38, 10)[]",
        "['-infinity', '2020-02-29', 'infinity']::DATE[]",
        "['2024-01-01 00:00:00.001', '2024-01-01 00:00:00.002', NULL]::TIMESTAMP[]",
        "['1 day', '25 hours', '1 month']::INTERVAL[]",
        "[true, false, NULL]",
        "['', 'NULL', NULL]",
        "['a', 'a' || chr(0), 'é']",
    ],
)
def test_three_distinct_values_are_told_apart(con, values, cuts):
    table(con, f"({values})[i % 3 + 1] AS x, i % 3 AS y", 30)
    fit(con, arguments=cuts)
    assert mistakes(con) == 0


def test_leaves_of_very_different_sizes_add_up(con):
    table(con, "i % 2 AS x, [12345.5e0, 1.23e-34][i % 2 + 1] AS y")
    fit(con, "XGBoost", "LossFunction('mse') ShrinkageFactor(1) RegularizationLambda(0) IterNum(5)")
    np.testing.assert_allclose(scores(con)[:2], [12345.5, 0], atol=1e-9)


@every_trainer
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-9), (0, 1e60)])
def test_the_responses_offset_and_scale_change_no_split(con, function, offset, scale):
    frame = mixed_table(response="value")
    frame["y"] = (frame["y"] * 8).round() / 8
    load(con, frame)
    fit(con, function, SMALL[function])
    plain, rules = scores(con), splits(con)[["input", "high", "levels"]]
    load(con, frame.assign(y=frame["y"] * scale + offset))
    fit(con, function, SMALL[function])
    assert splits(con)[["input", "high", "levels"]].equals(rules)
    np.testing.assert_allclose((scores(con) - offset) / scale, plain, atol=1e-6)


@pytest.mark.parametrize("loss", ["binomial", "softmax"])
def test_huge_margins_give_finite_probabilities(con, loss):
    table(con, "i % 2 AS x, i % 2 AS y", 20)
    fit(con, "XGBoost", f"LossFunction('{loss}') IterNum(850) ShrinkageFactor(1) RegularizationLambda(0) MaxDepth(1)")
    np.testing.assert_allclose(scores(con)[:2], np.eye(2), atol=1e-12)


@pytest.mark.parametrize("weights", ["", "WeightColumn('w')"])
def test_pure_nodes_are_not_split(con, weights):
    noise = ", ".join(f"hash(i * {k + 2}) % 97 AS n{k}" for k in range(5))
    table(con, f"i % 2 AS x, [0.1e0, 0.7e0][i % 2 + 1] AS y, 0.1 + (i % 13) / 7 AS w, {noise}")
    fit(con, arguments=f"MaxDepth(12) ModelType('regression') {weights}")
    assert len(nodes(con)) == 3


@pytest.mark.usefixtures("either_scorer")
def test_a_value_equal_to_the_cut_goes_right(con):
    table(con, "i + 1 AS x, x >= 3 AS y", 4)
    fit(con, arguments="NumSplits(4)")
    assert splits(con)["high"].tolist() == [3]
    assert scored(con, "unnest([2.999, 3]) AS x") == [False, True]


def test_ties_go_to_the_first_input_and_the_smallest_label(con):
    table(con, "i % 2 AS b, i % 2 AS a, CASE WHEN i % 2 = 0 THEN 5 WHEN i < 10 THEN 10 ELSE 9 END AS y", 20)
    fit(con, arguments="NumericInputs('b', 'a')")
    assert splits(con)["input"].tolist() == ["a"]
    assert scored(con, "1 AS a, 1 AS b") == [9]


@pytest.mark.parametrize("bins", [10, 255])
def test_skew_leaves_bins_for_the_tail(con, bins):
    table(con, "greatest(i - 949, 0) AS x, x > 25 AS y")
    con.execute(
        f"FROM DecisionTree(ON t USING ResponseColumn('y') IDColumn('id') NumBins({bins}) "
        "OutputTable(m) IntermediateSplitsTable(cuts))"
    )
    cuts = [cut for _, cut in con.execute("FROM cuts").fetchall()]
    assert len(set(cuts)) == len(cuts) == min(bins - 1, 50)
    assert mistakes(con) <= (0 if bins == 255 else 3)


def test_an_outlier_does_not_crowd_the_other_values_into_one_bin(con):
    table(con, "CASE WHEN i = 0 THEN 1e15 ELSE i END AS x, x > 3000 AS y", 10_000)
    fit(con)
    assert mistakes(con) <= 10_000 / 255


@pytest.mark.usefixtures("either_scorer")
@every_trainer
@pytest.mark.parametrize(("value", "kind"), [("'only'", "classification"), ("-7.5", "regression")])
def test_nothing_to_learn_gives_the_constant(con, function, value, kind):
    table(con, f"i AS x, {value} AS y", 50)
    fit(con, function, f"{SMALL[function]} ModelType('{kind}')")
    assert mistakes(con) == 0


@every_trainer
def test_one_row_and_inputs_that_are_all_null(con, function):
    table(con, "NULL::DOUBLE AS x, NULL::VARCHAR AS z, 'a' AS y", 1)
    fit(con, function, SMALL[function])
    assert scored(con, "1 AS x, 'q' AS z") == ["a"]


def test_every_tree_gets_a_row_and_an_input(con):
    table(con, "i AS a, -i AS b, i * 1.5 AS y", 3)
    fit(con, "DecisionForest", "NumTrees(200)")
    assert nodes(con).query("node == 0")["size"].min() >= 1 and np.isfinite(nodes(con)["value"]).all()
    fit(con, "XGBoost", "ColumnSubSampling(0.1) LossFunction('mse') IterNum(10)")
    assert splits(con).groupby("tree")["input"].nunique().tolist() == [1] * 10
    assert set(splits(con)["input"]) == {"a", "b"}


def test_adaboost_at_the_extremes(con):
    table(con, "i // 100 AS x, i < 500 AS y")
    assert "tree 1 makes no error" in fit(con, "AdaBoost")
    assert math.isfinite(nodes(con)["weight"][0]) and mistakes(con) == 0
    table(con, "1 AS x, i < 500 AS y")
    assert "tree 1 is no better than chance" in fit(con, "AdaBoost")
    np.testing.assert_array_equal(scores(con), 0.5)


@pytest.mark.parametrize(("function", "depth"), [("DecisionTree", 60), ("XGBoost", 100_000)])
def test_cost_follows_the_nodes_that_exist(con, function, depth):
    table(con, "i AS x, i % 2 AS y", 200)
    fit(con, function, f"MaxDepth({depth})" + " IterNum(1) RegularizationLambda(0)" * (function == "XGBoost"))
    assert nodes(con)["depth"].max() == min(depth, 199)
    assert mistakes(con) <= 200 - min(depth, 200)


@pytest.mark.usefixtures("either_scorer")
@pytest.mark.parametrize("cut", [2, 7])
def test_null_takes_the_learned_side_or_else_the_larger(con, cut):
    table(con, f"i % 10 AS x, x > {cut} AS y")
    fit(con)
    assert scored(con, "unnest([NULL, 'nan']::DOUBLE[]) AS x") == [cut == 2] * 2
    con.execute(f"INSERT INTO t SELECT 1000 + i, NULL, {cut != 2} FROM range(20) r(i)")
    fit(con, arguments="MaxDepth(1)")
    assert scored(con, "NULL AS x") == [cut != 2]


@every_trainer
def test_rows_without_a_response_are_dropped_and_counted(con, function):
    table(con, "i AS x, [100, 100, NULL, 100, 100, 'nan'::DOUBLE] AS v, v[i % 6 + 1] AS y", 60)
    assert "no response: 20" in fit(con, function, f"{SMALL[function]} InputColumns('x') ModelType('regression')")
    np.testing.assert_allclose(scores(con), 100)


@pytest.mark.usefixtures("either_scorer")
@pytest.mark.parametrize("common", ["a", "z"])
def test_an_unseen_level_goes_with_the_majority(con, common):
    table(con, f"CASE WHEN i < 900 THEN '{common}' ELSE 'm' END AS x, i < 900 AS y")
    fit(con)
    assert scored(con, "unnest(['q', NULL, 'm']) AS x") == [True, True, False]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ("['lo', 'hi']::ENUM('lo', 'hi')[]", "['lo', 'hi']::ENUM('hi', 'lo')[]"),
        ("['lo', 'hi']::ENUM('lo', 'hi')[]", "['lo  ', 'hi ']"),
        ("[3, 4]", "[3e0, 4e0]"),
        ("[3e0, 4.5e0]", "['3.00', '4.50']"),
        ("[0.1, 0.2]::FLOAT[]", "[0.10, 0.20]"),
        ("['3.0', '04']", "[3, 4]"),
        ("[true, false]", "[1, 0]"),
        ("[1, 0]", "[true, false]"),
        ("[9007199254740992, 9007199254740993]", "['9007199254740992', '9007199254740993']"),
    ],
)
def test_levels_match_by_value(con, trained, given):
    for rare in (1, 2):
        table(con, f"CASE WHEN i < 10 THEN {rare} ELSE {3 - rare} END AS y, ({trained})[y] AS x")
        fit(con, arguments="CategoricalInputs('x')")
        assert scored(con, f"unnest({given}) AS x") == [1, 2]


@pytest.mark.parametrize("function", TRAINERS)
def test_a_column_of_many_meaningless_levels_does_no_harm(con, function):
    for name, start in (("t", 0), ("fresh", 3000)):
        noisy = f"(x > 50) <> (hash(hash(i + {start})) % 100 < 20)"
        table(con, f"'k' || (i % 1500) AS junk, hash(i + {start} + 0.5) % 100 AS x, {noisy} AS y", 3000, name)
    rounds = "IterNum(30)" if function == "XGBoost" else ""
    fit(con, function, f"InputColumns('x') {rounds}")
    without = mistakes(con, "fresh")
    fit(con, function, rounds)
    assert mistakes(con, "fresh") <= without + 45


@every_trainer
def test_a_column_of_many_meaningful_levels_is_learned(con, function):
    table(con, "'k' || (i % 2000) AS x, hash(x) % 2 = 0 AS truth, truth <> (hash(i) % 10 = 0) AS y", 40_000)
    fit(con, function, f"InputColumns('x') {SMALL[function]}")
    assert mistakes(con, "(SELECT x, truth AS y FROM t)") < 100


def test_levels_past_the_limit_share_the_route_of_unseen_ones(con):
    table(con, "CASE WHEN i < 80000 THEN 'k' || i % 3 ELSE 'u' || i END AS x, i >= 80000 OR i % 3 = 0 AS y", 115_000)
    fit(con)
    assert mistakes(con) == 0 and scored(con, "'never seen' AS x") == [True]


@pytest.mark.usefixtures("either_scorer")
@every_trainer
def test_awkward_names_and_levels_give_the_same_model(con, function):
    frame = mixed_table()
    load(con, frame)
    fit(con, function, SMALL[function])
    plain = scores(con)
    levels = {
        "centre": "'); DROP TABLE t; --",
        "east": "c:\\t",
        "north": "it's {0} $1 ?",
        "south": "x,y",
        "west": '{"z"]',
    }
    names = {"amount": 'a.b "net"', "grade": "node", "region": "order", "shop": "rowid"}
    load(con, frame.replace(levels).rename(columns=names).assign(prediction=7, key=7, x0=7, w=7))
    listed = ", ".join(f"'{name}'" for name in names.values())
    fit(con, function, f"{SMALL[function]} InputColumns({listed})")
    np.testing.assert_array_equal(scores(con), plain)
    with pytest.raises(Error, match="two columns named prediction"):
        predict(con, arguments="Accumulate('prediction')")


def test_scoring_binds_columns_by_name_and_never_to_an_outer_query(con):
    load(con, mixed_table())
    fit(con)
    np.testing.assert_array_equal(
        scores(con, '(SELECT shop, 1 AS extra, region, grade AS "GRADE", amount, id FROM t)'), scores(con)
    )
    with pytest.raises(Error, match="needs the input grade"):
        con.execute("SELECT (SELECT count(*) FROM Predict(ON (SELECT * EXCLUDE (grade) FROM t) ON m AS Model)) FROM t")


def test_more_trees_than_the_expression_depth_limit(con):
    table(con, "i % 7 AS x, sin(x) AS y", 70)
    fit(con, "XGBoost", "IterNum(1200) MaxDepth(1) LossFunction('mse') ShrinkageFactor(0.5)")
    np.testing.assert_allclose(scores(con)[:7], np.sin(range(7)), atol=1e-6)


def test_very_wide_tables_and_long_names(con):
    names = [f"{'n' * 66}{k:04}" for k in range(600)]
    table(
        con,
        ", ".join(f"hash(hash(i, {k})) % 9 AS {name}" for k, name in enumerate(names)) + f", {names[411]} > 3 AS y",
        200,
    )
    fit(con)
    assert splits(con)["input"].tolist() == [names[411]]


@pytest.mark.usefixtures("either_scorer")
@pytest.mark.parametrize(
    "setting",
    [
        "default_collation = 'nocase'",
        "integer_division = true",
        "default_order = 'desc'",
        "default_null_order = 'nulls_first'",
        "preserve_insertion_order = false",
    ],
)
@every_trainer
def test_engine_settings_change_nothing(con, function, setting):
    load(con, mixed_table().replace({"north": "a", "south": "A", "east": "B"}))
    fit(con, function, SMALL[function])
    expected = nodes(con).sort_values(["tree", "node"], ignore_index=True), scores(con)
    con.execute(f"SET {setting}")
    fit(con, function, SMALL[function])
    assert_same_trees(nodes(con).sort_values(["tree", "node"], ignore_index=True), expected[0])
    np.testing.assert_allclose(scores(con), expected[1])


def test_bootstraps_are_independent_and_follow_the_seed(con, monkeypatch):
    # With a class for each row, a root's totals show what its tree drew.
    monkeypatch.setattr("indb_trees.functions.train.lookalikes.MAX_UNREQUESTED_CLASSES", 1000)
    table(con, "1 AS x, i AS y", 1000)
    fit(con, "DecisionForest", "NumTrees(6) TreeType('classification')")
    drawn = np.array(nodes(con)["class_totals"].map(json.loads).tolist())
    missed = (drawn == 0).astype(float)
    both = (missed @ missed.T / 1000)[np.triu_indices(6, 1)]
    assert np.abs(both - math.exp(-2)).max() < 0.04 and drawn.mean() == pytest.approx(1, abs=0.05)
    fit(con, "DecisionForest", "NumTrees(6) TreeType('classification') Seed(2)")
    assert json.loads(nodes(con)["class_totals"][0]) != drawn[0].tolist()


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_leaves_nothing_behind(con, monkeypatch, failure):
    load(con, mixed_table())
    fit(con, "XGBoost", "IterNum(2)")
    earlier, settings = nodes(con), con.execute("FROM duckdb_settings()").fetchall()
    calls, grow = iter([True, False]), Grower.grow

    def fail_in_round_two(grower, **options):
        if not next(calls, True):
            raise failure
        return grow(grower, **options)

    monkeypatch.setattr(Grower, "grow", fail_in_round_two)
    with pytest.raises(failure):
        fit(con, "XGBoost", "IterNum(3)")
    assert con.execute("SHOW TABLES").fetchall() == [("m",), ("t",)]
    assert con.execute("FROM duckdb_settings()").fetchall() == settings
    assert_same_trees(nodes(con), earlier)
    fit(con, "XGBoost", "IterNum(3)")
    assert con.model("m").tree_count == 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE m SET format_version = 2", "format version 2"),
        ("UPDATE m SET format_version = 2 WHERE node = 3", "format version 2"),
        ("DELETE FROM m WHERE node = 3", "edited, added or removed"),
        ("DELETE FROM m WHERE kind = 'node'", "edited, added or removed"),
        ("UPDATE m SET high = high + 1", "edited, added or removed"),
        ("UPDATE m SET details = replace(details, 'VARCHAR', 'INT) --')", "edited, added or removed"),
        ("UPDATE m SET details = '[1'", "cannot be read"),
        ("UPDATE m SET details = NULL", "cannot be read"),
        ("DELETE FROM m WHERE kind = 'model'", "'model' is missing"),
        ("INSERT INTO m FROM m", "more than one model"),
        ("ALTER TABLE m DROP COLUMN low", "column low is missing"),
    ],
)
def test_a_changed_model_is_refused(con, change, message):
    load(con, mixed_table())
    fit(con)
    con.execute(change)
    with pytest.raises(Error, match=message):
        predict(con)


def test_many_levels_do_not_overfit_rare_events(con):
    random = np.random.default_rng(0)
    x, level = random.normal(size=120_000), (3000 * random.random(120_000) ** 2).astype(int)
    y = x + random.normal(scale=0.3, size=3000)[level] + random.logistic(size=120_000) > 4.5
    load(con, pd.DataFrame({"id": range(120_000), "x": x, "level": level.astype(str), "y": y}))
    losses = []
    for inputs in ("InputColumns('x')", "NumericInputs('x') CategoricalInputs('level')"):
        fit(con, "XGBoost", f"{inputs} IterNum(25) MaxDepth(3)", on="(FROM t WHERE id < 60000)")
        losses.append(log_loss(y[60_000:], scores(con)[60_000:]))
    assert losses[1] < 1.005 * losses[0]


def test_a_damaged_model_is_named_even_if_its_query_holds_a_percent_sign(con):
    load(con, mixed_table())
    fit(con)
    with pytest.raises(Error, match=r"node % 2 = 0.* is damaged"):
        predict(con, model="(FROM m WHERE node % 2 = 0)")


@pytest.mark.usefixtures("either_scorer")
@pytest.mark.parametrize("margin", [800.0, -800.0])
def test_margins_that_would_overflow_exp_still_score(con, margin):
    table(con, "1 AS x, i % 2 AS y", 10)
    fit(con, "XGBoost", "IterNum(1)")
    model = con.model("m")._model
    stored = store(database_of(con), replace(model, header=replace(model.header, base_score=(0.0, margin))))
    np.testing.assert_allclose(scores(con, model=stored), [[margin < 0, margin > 0]] * 10, atol=1e-300)


@pytest.mark.parametrize("name", ["old", '"a.""b"'])
@pytest.mark.parametrize("part", ["FROM {}", "FROM {} WHERE false", "FROM behind"])
def test_an_input_is_never_replaced_even_if_it_adds_no_row(con, name, part):
    load(con, mixed_table())
    con.execute(f"CREATE TABLE {name} AS FROM t; CREATE VIEW behind AS FROM {name} WHERE id < 0")
    with pytest.raises(Error, match="is an input"):
        train(con, "DecisionTree", on=f"(FROM t UNION ALL {part.format(name)})", out=name)
    assert con.execute("SELECT current_setting('explain_output')").fetchone()[0].lower() == "physical_only"
