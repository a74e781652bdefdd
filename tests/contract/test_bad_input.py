"""Whatever is passed to the Python API, the parser or the command line, the answer is a result or a clear error."""

import datetime
import decimal
import itertools
import random
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from syntax.test_teradata_sql import CREATIONS, DUCKDB, EXPRESSIONS, QUERIES, TABLE

import indb_trees
from indb_trees import Error, InternalError, ProgrammingError
from indb_trees.cli.main import main
from indb_trees.syntax.tokens import tokenize

ODD = [None, True, -1, 2**70, 10**5000, 1.5, float("nan"), 1j, decimal.Decimal("sNaN"), b"t", b"\xff", object(), len]
ODD += ["", " ", "t", "m", "\0", "\ud800", "'", '"', "(", "a.b.c.d", "?", "é" * 300, Path("t"), Path("\0")]
ODD += [[], [None], [[1]], [object()], ["\ud800"], ("t", 1), {"t"}, {}, {1: 2}, {"a": object()}, {None: None}, range(2)]
ODD += [np.array(1), np.array([1, 2]), np.zeros((2, 2)), np.float32(1), pd.NA, pd.NaT, pd.Series([1]), pd.DataFrame()]
ODD += [pd.DataFrame([[1, 2]], columns=["a", "a"]), pd.DataFrame({0: [1j]}), pd.DataFrame({"a": ["\ud800", 1]})]
ODD += [datetime.datetime.max, datetime.timedelta.min, datetime.time(1, tzinfo=datetime.UTC)]
SETUP = """CREATE TABLE t AS SELECT i AS a, i > 2 AS y FROM generate_series(1, 6) AS r(i);
    SELECT * FROM DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y'))"""


@contextmanager
def answered(faults, case):
    try:
        yield
    except Error as error:
        if type(error) is InternalError or not str(error):
            faults.append((case, error))
    except Exception as error:
        faults.append((case, error))


USES = {
    "sql": lambda con, odd: con.execute(odd),
    "parameters": lambda con, odd: con.execute("SELECT ?", odd).df(),
    "parameter": lambda con, odd: con.execute("SELECT ?", [odd]).fetchall(),
    "named": lambda con, odd: con.execute("SELECT $a FROM Predict (ON t ON m)", {"a": odd}).fetchall(),
    "argument": lambda con, odd: con.execute("SELECT * FROM Predict (ON t ON m USING Accumulate(?))", [odd]),
    "sets": lambda con, odd: con.executemany("SELECT ?", odd),
    "size": lambda con, odd: con.execute("SELECT 1").fetchmany(odd),
    "chunk": lambda con, odd: con.execute("SELECT 1").fetch_df_chunk(odd),
    "function": lambda con, odd: con.call(odd, on="t"),
    "on": lambda con, odd: con.call("Predict", on=odd, model="m").fetchall(),
    "model": lambda con, odd: con.call("Predict", on="t", model=odd).fetchall(),
    "out": lambda con, odd: con.call("DecisionTree", on="t", out=odd, response_column="nothing"),
    "outs": lambda con, odd: con.call("DecisionTree", on="t", out={"OutputTable": odd}, response_column="nothing"),
    "number": lambda con, odd: con.call("DecisionTree", on="t", out="n", response_column="nothing", max_depth=odd),
    "columns": lambda con, odd: con.call("Predict", on="t", model="m", accumulate=odd),
    "items": lambda con, odd: con.call("Predict", on="t", model="m", responses={"a": odd}),
    "name": lambda con, odd: con.model(odd),
    "table": lambda con, odd: con.model("m").to_sql(odd, odd),
    "tree": lambda con, odd: con.model("m").text(odd),
    "fitted": lambda con, odd: con.import_model(odd, "n"),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_any_value_in_any_place(connected, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con, faults = connected(name), []
    con.execute(SETUP)
    for (place, use), (number, odd) in itertools.product(USES.items(), enumerate(ODD)):
        with answered(faults, (place, number)):
            use(con, odd)
    assert faults == []
    assert con.execute("SELECT count(*) FROM Predict (ON t ON m)").fetchall() == [(6,)]


def test_any_value_to_connect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults = []
    for number, odd in enumerate(ODD):
        for name in ("database", "dialect", "read_only", "config", "nothing"):
            with answered(faults, (name, number)):
                indb_trees.connect(**{name: odd}).close()
        with answered(faults, ("option", number)):
            indb_trees.connect(f"postgresql:///nothing?host={tmp_path}", connect_timeout=odd)
    assert faults == []


def test_arguments_that_fit_no_signature_are_our_error_and_a_type_error(con):
    for use in (con.execute, lambda: con.call("Predict"), lambda: con.fetchall(1), lambda: con.register(1)):
        with pytest.raises(ProgrammingError) as caught:
            use()
        assert isinstance(caught.value, TypeError)


def test_an_error_of_the_users_iterator_stays_theirs(con):
    with pytest.raises(ZeroDivisionError):
        con.executemany("SELECT ?", ([1 / n] for n in (1, 0)))


STATEMENTS = [
    *DUCKDB,
    *(f"SEL {expression} FROM t" for expression, _ in EXPRESSIONS),
    *(query for query, _ in QUERIES),
    *(f"CREATE {statement}" for statement, *_ in CREATIONS),
    *["COMMENT ON TABLE main.t IS 'a'", "HELP FUNCTION a.XGBoost", "SET SESSION dialect TO teradata", ".SET a"] * 4,
    *["WITH c (a) AS (FROM t) INSERT INTO main.t FROM Predict (ON c ON m AS Model ORDER BY a USING Reasons(?))"] * 4,
    *["ALTER TABLE t ADD b BYTEINT COMPRESS", "CREATE TABLE u AS FROM TD_ROC (ON 'a' OUT TABLE x (y) USING z(1))"] * 4,
]


@pytest.mark.parametrize("dialect", ["default", "teradata"])
def test_mangled_statements(dialect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pieces = [[token.text for token in tokenize(sql)] for sql in STATEMENTS if "RECURSIVE" not in sql]
    words = [word for piece in pieces for word in piece] + ["\0", "\ufeff", "'", '""', "e'\\ud800'", "$0", "?0"] * 20
    draw, faults, ran = random.Random(0), [], 0
    with indb_trees.connect(config={"threads": 1, "enable_external_access": False}) as con:
        con.execute(f"{TABLE}; FROM DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('s'))")
        for _ in range(700):
            tokens = list(draw.choice(pieces))
            for _ in range(draw.randint(1, 3)):
                at = draw.randint(0, len(tokens))
                tokens[at : at + draw.choice([0, 1, 1, 2, 99])] = draw.choices(words, k=draw.randint(0, 1))
            with answered(faults, sql := " ".join(tokens)):
                con.execute(f"BEGIN; SET dialect = {dialect}").execute(sql, [1] * sql.count("?")).df()
                ran += 1
            con.rollback()
    assert faults == [] and ran > 10


@pytest.mark.parametrize("dialect", ["default", "teradata"])
@pytest.mark.parametrize(
    "sql",
    [
        "HELP " + "(" * 3000,
        "SELECT 1 AS help" + " + 1 / 1" * 300,
        "FROM " + "Predict (ON (FROM " * 300,
        "FROM " + "Predict (ON (FROM " * 49 + "t" + ") ON m)" * 49,
        "FROM " + "Predict (ON " * 190 + "t" + " ON m)" * 190,
        "WITH a AS (" * 199 + "FROM Predict (ON t ON m)" + ") FROM a" * 199,
        "EXPLAIN " * 3000,
        "SELECT " + "CAST(" * 99 + "1" + " AS VARCHAR(1))" * 99,
        "SELECT $" + "9" * 5000 + " FROM Predict (ON t ON m)",
    ],
    ids=lambda sql: sql[:30],
)
def test_deep_statements(dialect, sql):
    faults = []
    with answered(faults, sql[:30]):
        indb_trees.connect(dialect=dialect).execute(sql)
    assert faults == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["\0", "-c", "SELECT 1"],
        ["\udcff.duckdb", "-c", "SELECT 1"],
        [".", "-c", "SELECT 1"],
        ["-c", "SELECT '\udcff'"],
        ["-f", "."],
        ["-f", "\udcff"],
        ["--dialect", "oracle", "-c", "SELECT 1"],
        ["--report", "m", "-o", "a.html"],
        ["--report", "'", "-o", "."],
        ["-c", "SELECT 1 AS a, 2 AS a", "--json"],
    ],
)
def test_bad_arguments_on_the_command_line(arguments, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    message = capfd.readouterr().err
    assert message.startswith("Error: ") and "did not expect" not in message


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_the_command_line_prints_every_type(form, capsys):
    assert main(["-c", "FROM test_all_types()", *form]) == 0
    assert "timestamp_tz" in capsys.readouterr().out
