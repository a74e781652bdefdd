"""The shell in a terminal, Python's keywords, pandas, Arrow, a notebook and dbt."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import nbclient
import nbformat
import pandas as pd
import pexpect
import pytest
from prompt_toolkit.document import Document
from support import assert_same_trees, load, mixed_table, nodes, predict, train

import indb_trees
from indb_trees import Error
from indb_trees.cli.completion import SqlCompleter

pytestmark = pytest.mark.slow

EXAMPLES, PROGRAMS = Path(__file__).parents[2] / "examples", Path(sys.executable).parent


def test_the_shell_in_a_terminal(tmp_path):
    def start():
        environment = os.environ | {"HOME": str(tmp_path), "TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
        program = pexpect.spawn(str(PROGRAMS / "indb-trees"), env=environment, encoding="utf-8", timeout=60)
        program.setwinsize(30, 120)
        program.expect("indb>")
        return program

    def enter(keys, *shown):
        shell.send(keys)
        for pattern in shown:
            shell.expect(pattern)

    shell = start()
    enter("CREATE TABLE points AS SELECT i AS x, 'a;' AS s, hash(i) % 2 AS y\r", r"\x1b\[[\d;]+mCREATE", r"\.\.\.")
    enter("FROM range(2000) r(i);\r", "indb>")
    enter("SELECT 6 * 7 AS answer FROM poi\t", "nts")
    enter(" LIMIT 1;\r", "│ 42 ", "indb>")
    enter("help xgboost\r", "clause", "indb>")
    enter("SELECT nothing;\r", "Error: .*nothing", "indb>")
    enter("FROM XGBoost (ON points USING ResponseColumn('y') IterNum(99999));\r", r"round \d+/99999")
    enter("\x03", "Interrupted", "indb>")
    enter("SELECT 'tables: ' || count(*) FROM duckdb_tables();\r", "tables: 1 ", "indb>")
    enter("SELECT 'pass' || 'ed' AS password;\r", "passed", "indb>")
    enter("\x04", pexpect.EOF)
    assert shell.wait() == 0

    shell = start()
    enter("\x1b[A", "duckdb_tables")
    enter("\r", "tables: 0 ", "indb>")
    enter(".quit\r", pexpect.EOF)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * FROM xgb", ["XGBoost", "XGBoostPredict"]),
        ("FROM XGBoost (ON lo", ["loans"]),
        ("FROM XGBoost (ON loans AS Val", ["ValidationTable"]),
        ("FROM XGBoost (ON loans OUT TABLE H", ["HistoryTable"]),
        ("FROM XGBoost (ON loans USING Seed(1) Regularizationa", ["RegularizationAlpha("]),
        ("FROM XGBoost (ON loans USING ResponseColumn('ne", ["Net Pay"]),
        ("FROM XGBoost (ON loans USING LossFunction('p", ["poisson"]),
        ("FROM AutoTune (ON loans USING Function('XGBoost') Shr", ["ShrinkageFactor("]),
        ("FROM loans WHERE abs(ne", ['"Net Pay"']),
    ],
)
def test_completion(con, text, expected):
    con.execute('CREATE TABLE loans ("Net Pay" INTEGER); CREATE TABLE other (next INTEGER)')
    assert [item.text for item in SqlCompleter(con).get_completions(Document(text), None)] == expected


def test_a_call_from_keywords(con, tmp_path):
    load(con, frame := mixed_table())
    frame.to_csv(path := tmp_path / "it's.csv", index=False)
    train(con, "XGBoost", "IDColumn('id') IterNum(3) InputColumns('amount', 'shop') ClassWeights('a:2')")
    options = {"response_column": "y", "id_column": "id", "iter_num": 3, "drop_output_table": True, "seed": None}
    options |= {"input_columns": pd.Index(["amount", "shop"]), "class_weights": {"a": 2}}
    for source in ("main.t", frame, path, str(path), "(FROM t)"):
        assert "XGBoost model created" in con.call("xgboost", on=source, out="other", **options).fetchone()[0]
        assert_same_trees(nodes(con), nodes(con, "other"))
    scored = con.call("Predict", on=frame, model="m", id_column="id").to_arrow_table()
    assert scored.to_pydict() == predict(con, arguments="IDColumn('id')").to_dict("list")
    assert con.call("TreeRules", on="m").to_arrow_table().to_pylist() == con.model("m").rules().to_dict("records")
    with pytest.raises(Error, match="Did you mean MaxDepth"):
        con.call("XGBoost", on="t", response_column="y", max_dept=3)


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_reads_from_the_connection(con):
    load(con, mixed_table())
    model = pd.read_sql("FROM DecisionTree (ON t USING ResponseColumn(?) ReturnModel('t'))", con, params=["y"])
    assert len(model) > 3 and model["kind"][0] == "model"
    assert (Path(indb_trees.__file__).parent / "py.typed").exists() and con.table("t").shape == (400, 6)


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    trained, scored, summary, picture = (cell.outputs[-1]["data"] for cell in notebook.cells[2:])
    assert "DecisionTree model created" in trained["text/html"] and float(scored["text/plain"].split()[-1]) > 0.9
    assert "Adelie" in summary["text/html"] and "image/png" in picture


JUPYSQL = """
import logging, sys
import indb_trees
from IPython.core.interactiveshell import InteractiveShell

shell, sent = InteractiveShell.instance(), []
shell.run_line_magic("load_ext", "sql")
logging.getLogger("indb_trees.sql").setLevel(logging.DEBUG)
logging.getLogger("indb_trees.sql").addFilter(lambda record: sent.append(record.getMessage()))
for number, place in enumerate(sys.argv[1:]):
    shell.user_ns[f"con{number}"] = con = indb_trees.connect(place)
    shell.run_line_magic("sql", f"con{number} --alias con{number}")
    for is_automatic in (False, True):
        shell.run_line_magic("config", f"SqlMagic.autopandas = {is_automatic}")
        frame = lambda sql: (lambda own: own if is_automatic else own.DataFrame())(shell.run_cell_magic("sql", "", sql))
        frame("CREATE TEMPORARY TABLE t AS SELECT i AS x, i > 9 AS y FROM generate_series(1, 30) AS r(i)")
        sent.clear()
        messages = frame("SELECT * FROM DecisionTree (ON t OUT VOLATILE TABLE OutputTable (m) USING Response('y'))")
        assert "model created" in messages["message"][0] and len(messages) > 2, messages
        trainings = [sql for sql in sent if sql.startswith("CREATE") and '"m" AS' in sql]
        assert len(trainings) == 1, trainings
        assert frame("SELECT * FROM Predict (ON t ON m)")["prediction"].sum() == 21
        assert len(frame("HELP")) == len(con.execute("HELP").fetchall())
        frame("DROP TABLE m; DROP TABLE t")
"""


def test_jupysqls_data_frame_trains_once(postgresql_url, tmp_path):
    command = [sys.executable, "-c", JUPYSQL, ":memory:", postgresql_url]
    done = subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_cursor_whose_job_is_partly_fetched_names_the_way_to_the_rest(con):
    cursor = con.cursor().execute("FROM DecisionTree (ON (SELECT 1 x, 1 y) USING Response('y') ReturnModel('t'))")
    assert len(cursor.df()) == 2 and "model" in cursor.fetchone()
    with pytest.raises(Error, match=r"fetchdf\(\) gives the rest"):
        cursor.df()
    assert cursor.fetchdf()["kind"].tolist() == ["node"]


DBT_FILES = {
    "models/as_relation.py": """
def model(dbt, session):
    scores = session.sql("FROM Predict (ON loans ON loan_model)")
    return scores.cross(dbt.ref("loan_scores").limit(1).select("repaid"))
""",
    "models/as_arrow.py": """
def model(dbt, session):
    dbt.config(materialized="incremental")
    return dbt.ref("loans").to_arrow_reader()
""",
    "models/schema.yml": "models: [{name: loan_model, description: A model, config: {persist_docs: {relation: true}}}]",
    "seeds/rates.csv": "grade,rate\na,1\n",
}


def test_dbt_runs_sql_and_python_models_twice(tmp_path):
    project = shutil.copytree(EXAMPLES / "dbt", tmp_path / "project")
    (project / "seeds").mkdir()
    for name, text in DBT_FILES.items():
        (project / name).write_text(text)
    for _ in range(2):
        done = subprocess.run(
            [PROGRAMS / "dbt", "--no-send-anonymous-usage-stats", "build"], cwd=project, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
    with duckdb.connect(project / "loans.duckdb") as con:
        assert con.execute("SELECT avg((prediction = repaid)::INTEGER) FROM loan_scores").fetchall()[0][0] > 0.97
        loans, relation, arrow, importance = (
            len(con.table(name)) for name in ("loans", "as_relation", "as_arrow", "loan_importance")
        )
        assert (relation, arrow) == (loans, 2 * loans) and importance > 0
