"""Whatever goes wrong, the database keeps what it had; and no file or table is silently misread."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pytest
from support import assert_same_trees, database_of, load, mixed_table, nodes, predict, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.model import table as model_table

pytestmark = pytest.mark.slow

RETRAIN = """
import logging, resource, sys, indb_trees
path, arguments, trigger, disk = sys.argv[1:]

class Signal(logging.Handler):
    def emit(self, record):
        if trigger in record.getMessage():
            logging.disable()
            print("now", flush=True)

logging.getLogger("indb_trees.sql").addHandler(Signal())
logging.getLogger("indb_trees.sql").setLevel(logging.DEBUG)
con = indb_trees.connect(path)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(disk), -1))
try:
    tables = "ON t OUT TABLE OutputTable (m) OUT TABLE OutputMessageTable (log)"
    con.execute(f"FROM DecisionForest ({tables} USING ResponseColumn('y') DropOutputTable('t') {arguments})")
except (KeyboardInterrupt, indb_trees.Error) as error:
    print(type(error).__name__, con.execute("SELECT count(*) FROM duckdb_tables()").fetchone()[0], flush=True)
"""


@pytest.fixture
def database(tmp_path):
    """A file with a table and a model, which must still be all that it holds afterwards."""
    with indb_trees.connect(path := tmp_path / "a.duckdb") as con:
        load(con, mixed_table(30_000, "value"))
        train(con, "DecisionTree")
        earlier = nodes(con)
    yield path
    with indb_trees.connect(path) as con:
        assert con.execute("SHOW TABLES").fetchall() == [("m",), ("t",)]
        assert_same_trees(nodes(con), earlier)
        assert con.model("m").tree_count == 1


def retraining(database, arguments, trigger, disk=-1):
    command = [sys.executable, "-c", RETRAIN, database, arguments, trigger, str(disk)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("trigger", ["_binned_", "AS cell", "UPDATE"])
def test_ctrl_c_ends_training(database, trigger):
    with retraining(database, "NumTrees(100000) MaxDepth(3)", trigger) as process:
        assert process.stdout.readline() == "now\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "KeyboardInterrupt 2\n"


@pytest.mark.parametrize("handler", [signal.default_int_handler, signal.SIG_IGN])
def test_training_leaves_the_ctrl_c_handler_as_it_was(con, handler):
    load(con, mixed_table())
    earlier = signal.signal(signal.SIGINT, handler)
    try:
        train(con, "DecisionTree")
        assert signal.getsignal(signal.SIGINT) is handler
    finally:
        signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("trigger", ["AS cell", "CREATE OR REPLACE TABLE"])
def test_kill_9(database, trigger):
    with retraining(database, "NumTrees(20)", trigger) as process:
        assert process.stdout.readline() == "now\n"
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_full_disk(database):
    with retraining(database, "NumTrees(20)", "never", disk=100_000) as process:
        assert process.communicate(timeout=120)[0].split()[0].endswith("Exception")


def test_the_memory_limit(database):
    with indb_trees.connect(database, config={"memory_limit": "12MB", "temp_directory": "", "threads": 1}) as con:
        with pytest.raises(Error, match="Out of Memory"):
            train(con, "DecisionForest")
        assert con.execute("SELECT count(*) FROM duckdb_tables()").fetchone() == (2,)


@pytest.mark.parametrize(
    "mistake",
    [
        "FROM DecisionTree (ON nothing USING ResponseColumn('y') ReturnModel('t'))",
        "FROM DecisionTree (ON (SELECT nothing FROM t) USING ResponseColumn('y') ReturnModel('t'))",
        "SELECT nothing FROM DecisionTree (ON t USING ResponseColumn('y') ReturnModel('t'))",
        "FROM DecisionTree (ON t USING ResponseColumn('y') NumericInputs('shop') ReturnModel('t'))",
        "FROM Predict (ON t ON nothing)",
        "FROM Predict (ON t ON t)",
    ],
)
def test_a_mistake_leaves_the_transaction_alive(con, mistake):
    settings = con.execute("SELECT name, value FROM duckdb_settings()").fetchall()
    con.execute("BEGIN")
    load(con, mixed_table())
    with pytest.raises(Error):
        con.execute(mistake)
    assert con.execute("SELECT name, value FROM duckdb_settings()").fetchall() == settings
    assert con.execute("COMMIT; SELECT count(*) FROM t").fetchone() == (400,)


def test_an_aborted_transaction_is_reported_and_settings_come_back(con):
    load(con, mixed_table())
    settings = con.execute("SELECT name, value FROM duckdb_settings()").fetchall()
    con.execute("BEGIN")
    with pytest.raises(Error, match="transaction is aborted"):
        train(con, "XGBoost", on="(SELECT *, shop::INTEGER AS wrong FROM t)")
    con.execute("ROLLBACK")
    assert con.execute("SELECT name, value FROM duckdb_settings()").fetchall() == settings


def test_two_connections_train_at_once(tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as shared:
        load(con := indb_trees.connect(shared), mixed_table(3000))
        others = {name: indb_trees.connect(shared.cursor()) for name in "ab"}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda name: train(others[name], "XGBoost", "IterNum(10)", out=name), others))
        assert_same_trees(nodes(con, "a"), nodes(con, "b"))


INJECTION = "x') OR error('injected') --"


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("comparison", INJECTION),
        ("levels", json.dumps([INJECTION])),
        ("depth", 10**6),
        ("response_type", INJECTION),
        ("labels", (INJECTION, "b", "c")),
    ],
)
def test_a_forged_model_cannot_inject_sql(con, column, value):
    load(con, mixed_table())
    train(con, "DecisionTree", "CategoricalInputs('grade', 'region')")
    model = model_table.load(database_of(con), "m", "m")
    if column in model.nodes:
        model = replace(
            model, nodes=model.nodes.assign(**{column: model.nodes[column].where(model.nodes["node"] == 0, value)})
        )
    else:
        model = replace(model, header=replace(model.header, **{column: value}))
    con.execute(f"CREATE OR REPLACE TABLE m AS FROM {model_table.store(database_of(con), model)}")
    if column == "labels":
        assert INJECTION in set(con.execute(con.model("m").to_sql("t")).df()["prediction"])
    else:
        with pytest.raises(Error, match="damaged"):
            predict(con)


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ("i AS x, i AS y", "ModelType('classification')", "more than 1000 classes"),
        ("i AS x, CASE WHEN i < 300 THEN 'id ' || i END AS y", "", "looks like an id"),
        (
            "i AS x, CASE WHEN i < 300 THEN i / 7 END AS y",
            "ModelType('classification')",
            "looks like an id or a quantity",
        ),
        ("i AS x, 'k' || i % 1000 AS y", "IterNum(100000)", "10,000,000 nodes"),
        ("i AS x, i % 2 AS y", "MaxDepth(100001)", "from 1 to 100000"),
    ],
)
def test_a_limit_is_refused_in_little_memory(con, columns, arguments, message):
    con.execute("SET memory_limit = '150MB'; SET temp_directory = ''")
    con.execute(f"CREATE TABLE t AS SELECT {columns} FROM range(500000) r(i)")
    with pytest.raises(Error, match=message):
        train(con, "XGBoost", arguments)


def test_the_limits_on_inputs_nodes_and_nesting(con, monkeypatch):
    con.execute(f"CREATE TABLE t AS SELECT 1 AS y, {', '.join(f'1 AS x{j}' for j in range(10_001))}")
    with pytest.raises(Error, match="1 to 10,000"):
        train(con, "XGBoost")
    with pytest.raises(Error, match="nest more than"):
        con.execute("FROM " + "Predict (ON (FROM " * 300 + "t" + ") ON m)" * 300)
    load(con, mixed_table())
    monkeypatch.setattr("indb_trees.learn.trainers.node_rows.MAX_NODES", 500)
    with pytest.raises(Error, match="past 500 nodes"):
        train(con, "XGBoost")


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("i || ',5'", "0,5"),
        ("'1 ' || 100 + i", "1 100"),
        ("CASE WHEN i = 9 THEN 'n/a' ELSE i::VARCHAR END", "n/a"),
        ("'$' || i", r"\$0"),
        ("i || '%'", "0%"),
        ("'0' || i", "00"),
    ],
)
def test_text_of_mostly_numbers_is_a_category_only_on_request(con, spelling, value, tmp_path):
    con.execute(f"COPY (SELECT {spelling} AS size, i > 20 AS y FROM range(50) r(i)) TO '{tmp_path}/a.csv'")
    with pytest.raises(Error, match=f"size is text, but holds mostly numbers; one value is '{value}'"):
        train(con, "DecisionTree", on=f"'{tmp_path}/a.csv'")
    assert "Categorical inputs: size" in train(con, "DecisionTree", "CategoricalInputs('size')", f"'{tmp_path}/a.csv'")


def test_a_response_of_numbers_with_a_stray_word_is_refused(con):
    con.execute("CREATE TABLE t AS SELECT i AS x, ['0', '1', 'n/a'][i % 3 + 1] AS y FROM range(50) r(i)")
    with pytest.raises(Error, match="one value is 'n/a'"):
        train(con, "DecisionTree")
    assert "3 classes" in train(con, "DecisionTree", "ModelType('classification')")


@pytest.mark.parametrize(
    ("trained", "scored", "is_refused"),
    [
        ("['no', 'yes'][i % 2 + 1]", "i % 2 = 1", True),
        ("['no', 'yes'][i % 2 + 1]", "DATE '2020-01-01'", True),
        ("i % 2 = 1", "'maybe'", True),
        ("i % 2 = 1", "['No', 'YES'][i % 2 + 1]", False),
        ("i % 2 = 1", "i % 2 / 1", False),
        ("['false', 'true'][i % 2 + 1]", "i % 2 = 1", False),
    ],
)
def test_a_column_of_another_type_scores_right_or_not_at_all(con, trained, scored, is_refused):
    con.execute(f"CREATE TABLE t AS SELECT {trained} AS x, i % 2 AS y FROM range(20) r(i)")
    train(con, "DecisionTree")
    rows = f"(SELECT {scored} AS x FROM range(4) r(i))"
    if is_refused:
        with pytest.raises(Error, match="The input x holds"):
            predict(con, rows)
    else:
        assert predict(con, rows)["prediction"].tolist() == [0, 1, 0, 1]


STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("path", sorted(STORED.glob("*.parquet")), ids=lambda path: path.stem)
def test_a_stored_model_keeps_its_scores(con, path):
    con.execute(f"CREATE TABLE m AS FROM '{path}'; CREATE TABLE t AS FROM '{STORED / 'rows.csv'}'")
    np.testing.assert_allclose(scores(con), json.loads((STORED / "scores.json").read_text())[path.stem], rtol=1e-12)


@pytest.mark.parametrize(("trained", "scored"), [(",", ", "), (", ", ",")])
def test_blanks_after_a_files_commas_change_no_score(con, tmp_path, trained, scored):
    rows = [("id", "region", "y"), *((str(i), ["North", "East", "West"][i % 3], "abc"[i % 3]) for i in range(90))]
    for name, separator in (("trained", trained), ("scored", scored)):
        (tmp_path / f"{name}.csv").write_text("".join(separator.join(row) + "\n" for row in rows))
    train(con, "DecisionTree", "IDColumn('id') MinNodeSize(2)", on=f"'{tmp_path}/trained.csv'")
    result = predict(con, f"'{tmp_path}/scored.csv'", "IDColumn('id')").sort_values("id")
    responses = con.execute(f"SELECT y FROM '{tmp_path}/trained.csv' ORDER BY id").fetchall()
    assert list(result["prediction"]) == [y for (y,) in responses]
    exported = con.execute(
        con.model("m").to_sql("scored", "duckdb").replace('"scored"', f"'{tmp_path}/scored.csv'")
    ).df()
    assert list(exported.sort_values("id")["prediction"]) == [y for (y,) in responses]


@pytest.mark.parametrize("text", ["", "Loans,\nx,y\n1,2\n3,4\n"])
def test_a_file_whose_header_is_not_found_is_explained(con, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(Error, match="starts with its header"):
        train(con, "DecisionTree", on=f"'{tmp_path}/t.csv'")


def test_output_that_cannot_be_encoded_is_explained():
    command = [Path(sys.executable).with_name("indb-trees"), "-c", "SELECT chr(252)"]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr, "encoding, ascii" in result.stderr) == (1, False, True)


@pytest.mark.parametrize(("trained", "scored"), [("S\u00fcd", "Su\u0308d"), ("Su\u0308d", " S\u00fcd")])
def test_a_level_is_the_same_however_its_accent_is_spelt(con, trained, scored):
    con.execute(
        "CREATE TABLE t AS SELECT ['Nord', 'Nord', ?][i % 3 + 1] AS x, i % 3 = 2 AS y FROM range(90) r(i)", [trained]
    )
    train(con, "DecisionTree", "MinNodeSize(2)")
    con.execute("CREATE TABLE s AS SELECT 1 AS id, ? AS x", [scored])
    assert predict(con, "s", "IDColumn('id')")["prediction"][0]
    ((rule,),) = con.execute("SELECT rule FROM TreeRules(ON m) WHERE size = 30").fetchall()
    assert con.execute(f"SELECT count(*) FROM t WHERE {rule}").fetchone() == (30,)
    with closing(sqlite3.connect(":memory:")) as other:
        other.execute("CREATE TABLE s (x TEXT)").execute("INSERT INTO s VALUES (?)", [scored])
        assert other.execute(con.model("m").to_sql("s", "sqlite")).fetchone()[1] == 1
