"""What holds for all four trainers."""

import logging
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import SMALL, TRAINERS, assert_same_trees, leaves_reached, load, mixed_table, nodes, predict, scores, train

from indb_trees.engines.duckdb_engine import DuckDBEngine
from indb_trees.model import scoring

RESPONSES = ["binary", "classes", "value"]
DRAW_NO_ROWS = ["DecisionTree", "AdaBoost", "XGBoost"]
KEY_VALUE = "IDColumn('id') AttributeNameColumns('fact') AttributeValueColumn('val')"
every_trainer = pytest.mark.parametrize("function", TRAINERS)
every_response = pytest.mark.parametrize("response", RESPONSES)


def fit(con, function, arguments="", **options):
    train(con, function, f"IDColumn('id') {SMALL[function]} {arguments}", **options)
    return nodes(con, options.get("out", "m"))


def unpivot(con, categorical, keep="val IS NOT NULL"):
    con.execute(f"""
        CREATE TABLE facts AS FROM (SELECT id, COLUMNS(* EXCLUDE (id, y))::VARCHAR FROM t)
            UNPIVOT INCLUDE NULLS (val FOR fact IN (COLUMNS(* EXCLUDE (id)))) WHERE {keep};
        CREATE TABLE answers AS SELECT id, y FROM t;
        CREATE TABLE kinds AS SELECT unnest({categorical}) AS attribute""")
    return "facts AS AttributeTable ON answers AS ResponseTable ON kinds AS CategoricalAttributeTable"


@every_response
@pytest.mark.parametrize("function", DRAW_NO_ROWS)
def test_each_training_row_reaches_the_leaf_that_counted_it(con, function, response):
    frame = mixed_table(response=response)
    load(con, frame)
    table = fit(con, function)
    reached = Counter((leaf["tree"], leaf["node"]) for row in leaves_reached(table, frame) for leaf in row)
    assert reached == table[table["is_leaf"]].set_index(["tree", "node"])["size"].to_dict()


@every_response
@every_trainer
def test_children_add_up_to_their_parent(con, function, response):
    load(con, mixed_table(response=response))
    table = fit(con, function, "MinLeafSize(7) MinNodeSize(30)")
    parents = table[~table["is_leaf"]].set_index(["tree", "node"])
    sums = table.groupby(["tree", "parent"])[["size", "cover"]].sum()
    np.testing.assert_allclose(sums, parents[["size", "cover"]])
    assert table["size"].min() >= 7 and parents["size"].min() >= 30


@every_response
@pytest.mark.parametrize("function", DRAW_NO_ROWS)
def test_weights_equal_repeats(con, function, response):
    load(con, mixed_table(900, response).assign(w=lambda frame: frame["id"] % 4))
    con.execute("CREATE TABLE repeated AS SELECT t.* EXCLUDE (w) FROM t JOIN range(3) r(i) ON i < w")
    weighted = fit(con, function, "Weighted('true') WeightColumn('w')")
    assert_same_trees(weighted, fit(con, function, on="repeated"), ignore=["size"], tolerance=1e-8)


@every_response
@every_trainer
def test_row_and_column_order_do_not_matter(con, function, response):
    frame = mixed_table(response=response)
    load(con, frame)
    load(con, frame.sample(frac=1, random_state=1)[frame.columns[::-1]], "shuffled")
    assert_same_trees(fit(con, function), fit(con, function, on="shuffled"))


@pytest.mark.parametrize("with_id", [True, False])
@every_trainer
def test_thread_count_does_not_matter(con, function, with_id):
    frame = mixed_table(500_000, "value").assign(twin=lambda frame: frame["amount"] * 1.0000001)
    load(con, frame if with_id else frame.drop(columns="id"))
    models = []
    for threads in (1, 4):
        con.execute(f"SET threads = {threads}")
        train(con, function, SMALL[function] + " IDColumn('id')" * with_id)
        models.append(con.execute("SELECT * FROM m ORDER BY tree, node").df())
    pd.testing.assert_frame_equal(*models, check_exact=True)


@every_response
@every_trainer
def test_dense_equals_key_value(con, function, response):
    load(con, mixed_table(response=response))
    tables = unpivot(con, ["region", "shop"])
    dense = fit(con, function)
    train(con, function, f"{KEY_VALUE} {SMALL[function]}", on=tables, out="sparse")
    assert_same_trees(dense, nodes(con, "sparse"))
    np.testing.assert_allclose(scores(con, "facts", KEY_VALUE), scores(con, model="sparse"), atol=1e-12)


@pytest.mark.parametrize("absent", [None, 0])
@every_response
@every_trainer
def test_dense_equals_key_value_with_many_attributes(con, function, response, absent):
    random = np.random.default_rng(1)
    frame = mixed_table(response=response)
    shown = frame["y"].rank().to_numpy()[:, None] // 100 + random.integers(-3, 3, (400, 120))
    rare = pd.DataFrame(np.where(random.random(shown.shape) < 0.1, shown, np.nan if absent is None else 0))
    load(con, frame.join(rare.add_prefix("a")))
    tables = unpivot(con, ["region", "shop"], "val IS NOT NULL" if absent is None else "val IS DISTINCT FROM '0.0'")
    dense = fit(con, function)
    train(con, function, f"{KEY_VALUE} {SMALL[function]}" + " AbsentValue(0)" * (absent == 0), on=tables, out="sparse")
    assert_same_trees(dense, nodes(con, "sparse"))
    np.testing.assert_allclose(scores(con, "facts", KEY_VALUE, "sparse"), scores(con), atol=1e-12)


@every_response
@every_trainer
def test_a_copy_of_the_table_is_the_model(con, function, response, tmp_path):
    load(con, mixed_table(response=response))
    fit(con, function)
    con.execute(f"COPY (FROM m ORDER BY hash(tree, node)) TO '{tmp_path}/m.parquet'")
    con.execute(f"CREATE TABLE copied AS FROM '{tmp_path}/m.parquet'")
    con.execute("CREATE TABLE widened AS SELECT * REPLACE (node::DOUBLE AS node, missing::BIGINT AS missing) FROM m")
    load(con, pd.read_parquet(tmp_path / "m.parquet"), "framed")
    for copy in ("copied", "widened", "framed"):
        np.testing.assert_array_equal(scores(con, model=copy), scores(con))


@pytest.mark.parametrize("is_key_value", [False, True])
@every_response
@every_trainer
def test_the_join_scorer_agrees_with_the_compiled_one(con, function, response, is_key_value, monkeypatch, caplog):
    load(con, mixed_table(response=response))
    fit(con, function)
    load(con, mixed_table(response=response, seed=1).replace({"north": "unseen"}))
    unpivot(con, ["region"])
    source = ("facts", KEY_VALUE) if is_key_value else ("t", "IDColumn('id')")
    compiled = scores(con, *source), predict(con, *source).sort_values("id", ignore_index=True)
    monkeypatch.setattr(scoring, "MAX_COMPILED_NODES", 0)
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        np.testing.assert_allclose(scores(con, *source), compiled[0], atol=1e-12)
    pd.testing.assert_frame_equal(predict(con, *source).sort_values("id", ignore_index=True), compiled[1])
    assert "indb_splits" in caplog.text


@every_trainer
def test_regression_scores_follow_the_documented_rules(con, function):
    load(con, mixed_table(response="value"))
    table = fit(con, function)
    frame = mixed_table(response="value", seed=2).replace({"north": "unseen"})
    load(con, frame)
    rows = leaves_reached(table, frame)
    values, weights = (np.array([[leaf[name] for leaf in row] for row in rows]) for name in ("value", "weight"))
    expected = {
        "XGBoost": values.sum(axis=1) + con.model("m").header.base_score[0],
        "AdaBoost": np.quantile(values, 0.5, axis=1, weights=weights, method="inverted_cdf"),
    }
    np.testing.assert_allclose(scores(con), expected.get(function, values.mean(axis=1)))


@every_trainer
def test_python_fetches_no_more_than_nodes_times_inputs_times_bins(con, function, monkeypatch):
    fetched = []
    for method in ("rows", "arrays", "frame"):
        original = getattr(DuckDBEngine, method)

        def counting(engine, sql, original=original, method=method):
            result = original(engine, sql)
            fetched.append(len(result[0] if method == "arrays" else result))
            return result

        monkeypatch.setattr(DuckDBEngine, method, counting)
    for rows in (3_000, 300_000):
        load(con, mixed_table(rows, "value")[["id", "amount", "grade", "y"]])
        fetched.clear()
        train(con, function, f"IDColumn('id') NumBins(16) {SMALL[function]}")
        assert 0 < sum(fetched) <= con.execute("SELECT count(*) FROM m").fetchone()[0] * 2 * 17


@every_trainer
def test_statements_follow_the_levels_and_not_the_nodes(con, function, caplog):
    load(con, mixed_table(5000))
    many = {"DecisionTree": "", "DecisionForest": "NumTrees(30)", "AdaBoost": "IterNum(2)", "XGBoost": "IterNum(2)"}
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        train(con, function, f"IDColumn('id') MaxDepth(7) {many[function]}")
    histograms = [
        record for record in caplog.records if " AS cell" in record.getMessage() and "BETWEEN" in record.getMessage()
    ]
    assert len(histograms) == 7 * (2 if "Boost" in function else 1)
    assert len(nodes(con)) > 100
