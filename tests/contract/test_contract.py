"""What holds for all four trainers, on all three engines."""

import logging
import re
import zlib
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sessions import ALL, SETTINGS, unusual
from support import (
    SMALL,
    TRAINERS,
    assert_same_trees,
    database_of,
    leaves_reached,
    load,
    mixed_table,
    nodes,
    predict,
    scores,
    train,
)

from indb_trees.engines.base.engine import Executor
from indb_trees.score import predictions as scoring

RESPONSES = ["binary", "classes", "value"]
DRAW_NO_ROWS = ["DecisionTree", "AdaBoost", "XGBoost"]
THREADS = {
    "duckdb": "SET threads = {}",
    "postgresql": "SET max_parallel_workers_per_gather = {}; SET parallel_setup_cost = 0; "
    "SET min_parallel_table_scan_size = 0",
    "spark": "CREATE OR REPLACE TEMPORARY VIEW dealt AS SELECT /*+ REPARTITION({}) */ * FROM t",
}
KEY_VALUE = "IDColumn('id') AttributeNameColumns('fact') AttributeValueColumn('val')"
every_trainer = pytest.mark.parametrize("function", TRAINERS)
every_response = pytest.mark.parametrize("response", RESPONSES)


@pytest.fixture
def con(engine, connected, request):
    """Half of the cases run under all the unusual settings of sessions.py; with --setting, all run under that one."""
    con, setting = connected(engine), request.config.getoption("--setting")
    if setting and setting not in [ALL, *SETTINGS[engine]]:
        pytest.skip("the setting is another engine's")
    is_usual = not setting and zlib.crc32(request.node.name.encode()) % 2
    with nullcontext() if is_usual else unusual(con, engine, setting or ALL):
        yield con


def fit(con, function, arguments="", **options):
    train(con, function, f"IDColumn('id') {SMALL[function]} {arguments}", **options)
    return nodes(con, options.get("out", "m"))


def exactly(con, table):
    """A table with every digit. The session's own SELECT rounds floats if extra_float_digits says so."""
    return database_of(con).frame(f"SELECT * FROM {table}")


def unpivot(con, categorical, absent=None):
    table = exactly(con, "t")
    facts = table.drop(columns="y").melt("id", var_name="fact", value_name="val")
    facts = facts[facts["val"].notna() if absent is None else facts["val"] != absent]
    load(con, facts.assign(val=facts["val"].map(str, na_action="ignore")), "facts")
    load(con, table[["id", "y"]], "answers")
    load(con, pd.DataFrame({"attribute": categorical}), "kinds")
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
    frame = mixed_table(900, response)
    load(con, frame.assign(w=frame["id"] % 4))
    load(con, frame.loc[frame.index.repeat(frame["id"] % 4)], "repeated")
    weighted = fit(con, function, "Weighted('true') WeightColumn('w')")
    assert_same_trees(weighted, fit(con, function, on="repeated"), ignore=["size"], tolerance=1e-8)


@pytest.mark.slow
@every_response
@every_trainer
def test_row_and_column_order_do_not_matter(con, function, response):
    frame = mixed_table(response=response)
    load(con, frame)
    load(con, frame.sample(frac=1, random_state=1)[frame.columns[::-1]], "shuffled")
    assert_same_trees(fit(con, function), fit(con, function, on="shuffled"))


@pytest.mark.slow
@pytest.mark.parametrize("with_id", [True, False])
@every_trainer
def test_thread_count_does_not_matter(con, engine, function, with_id):
    frame = mixed_table(500_000 if engine == "duckdb" else 20_000, "value").assign(
        twin=lambda frame: frame["amount"] * 1.0000001
    )
    load(con, frame if with_id else frame.drop(columns="id"))
    models = []
    for threads in (1, 4):
        con.execute(THREADS[engine].format(threads))
        train(con, function, SMALL[function] + " IDColumn('id')" * with_id, on="dealt" if engine == "spark" else "t")
        models.append(con.execute("SELECT * FROM m ORDER BY tree ASC, node ASC").df())
    pd.testing.assert_frame_equal(*models, check_exact=True)


@pytest.mark.slow
@every_response
@every_trainer
def test_dense_equals_key_value(con, function, response):
    load(con, mixed_table(response=response))
    tables = unpivot(con, ["region", "shop"])
    dense = fit(con, function)
    train(con, function, f"{KEY_VALUE} {SMALL[function]}", on=tables, out="sparse")
    assert_same_trees(dense, nodes(con, "sparse"))
    np.testing.assert_allclose(scores(con, "facts", KEY_VALUE), scores(con, model="sparse"), atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("absent", [None, 0])
@every_response
@every_trainer
def test_dense_equals_key_value_with_many_attributes(con, function, response, absent):
    random = np.random.default_rng(1)
    frame = mixed_table(response=response)
    shown = frame["y"].rank().to_numpy()[:, None] // 100 + random.integers(-3, 3, (400, 120))
    rare = pd.DataFrame(np.where(random.random(shown.shape) < 0.1, shown, np.nan if absent is None else 0))
    load(con, frame.join(rare.add_prefix("a")))
    tables = unpivot(con, ["region", "shop"], absent)
    dense = fit(con, function)
    train(con, function, f"{KEY_VALUE} {SMALL[function]}" + " AbsentValue(0)" * (absent == 0), on=tables, out="sparse")
    assert_same_trees(dense, nodes(con, "sparse"))
    np.testing.assert_allclose(scores(con, "facts", KEY_VALUE, "sparse"), scores(con), atol=1e-12)


@pytest.mark.slow
@every_response
@every_trainer
def test_a_copy_of_the_table_is_the_model(con, function, response, tmp_path):
    load(con, mixed_table(response=response))
    fit(con, function)
    con.execute("CREATE TABLE copied AS SELECT * FROM m ORDER BY size, node")
    table = exactly(con, "copied")
    table.to_parquet(tmp_path / "m.parquet")
    load(con, table.astype({"node": float, "missing": "boolean"}).astype({"missing": "Int64"}), "widened")
    load(con, pd.read_parquet(tmp_path / "m.parquet"), "framed")
    for copy in ("copied", "widened", "framed"):
        np.testing.assert_array_equal(scores(con, model=copy), scores(con))


@pytest.mark.slow
@pytest.mark.parametrize("is_key_value", [False, True])
@every_response
@every_trainer
def test_the_scorer_of_large_models_agrees_with_the_compiled_one(
    con, function, response, is_key_value, monkeypatch, caplog
):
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
    assert "indb_splits" in caplog.text or "here" in caplog.text.replace(",", " ").split()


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
def test_python_fetches_no_more_than_nodes_times_inputs_times_bins(con, engine, function, monkeypatch):
    fetched = []
    for method in ("rows", "arrays", "frame"):
        original = getattr(Executor, method)

        def counting(engine, sql, original=original, method=method):
            result = original(engine, sql)
            fetched.append(len(result[0] if method == "arrays" else result))
            return result

        monkeypatch.setattr(Executor, method, counting)
    for rows in (3_000, 300_000 if engine == "duckdb" else 30_000):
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
        record
        for record in caplog.records
        if re.search(" AS cell.*BETWEEN.*GROUP", record.getMessage()) and not record.getMessage().endswith("LIMIT 0")
    ]
    # A forest counts a level again for the nodes whose inputs offered no split.
    least, most = {"DecisionTree": (7, 7), "DecisionForest": (7, 14)}.get(function, (14, 14))
    assert least <= len(histograms) <= most
    assert len(nodes(con)) > 100
