"""Calls inside SQL: the grammar, the places where a call may stand, and transactions."""

import logging

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import load, mixed_table, nodes, predict, train

import indb_trees
from indb_trees import Error
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.syntax.script import parse_script

TRAIN = "DecisionTree (ON t OUT TABLE OutputTable (new) USING ResponseColumn('y') IDColumn('id'))"
MODEL = "DecisionTree (ON t USING ResponseColumn('y') IDColumn('id') ReturnModel('true'))"
SCORE = "Predict (ON t ON m AS Model USING IDColumn('id'))"


@pytest.fixture
def con(con):
    load(con, mixed_table())
    train(con, "DecisionTree", "IDColumn('id')")
    return con


def tables(con):
    return {name for (name,) in con.execute("SHOW TABLES").fetchall()}


@pytest.mark.parametrize(
    "call",
    [
        "mldb.decisiontree@coprocessor (on t as \"input\" using outputtable(new) response('Y ') idcol(id)) dt (note)",
        'DecisionTree(ON main.t AS InputTable PARTITION BY ANY OUT PERMANENT TABLE Anything (memory.main."new")'
        " USING ResponseColumn('\"y\"') InputColumns('[1:]') Max_Depth('5') UniqueID('InputTable:id'))",
        "DecisionTree ( -- it's (a comment\n ON t HASH BY id, y LOCAL ORDER BY id DESC, y /* ) /* ' */ */"
        " OUT VOLATILE TABLE OutputTable (new) USING ResponseColumn($$y$$) InputColumns('[:]', '-[0]') Seed(-1))",
        "DecisionTree (/**/ON (SELECT * FROM t JOIN (SELECT 1) ON (true)) PARTITION BY 1 OUT TABLE OutputTable (new)"
        " USING ResponseColumn('y') NumericInputs('amount:grade') CategoricalInputs('[3]', '\"shop\"'))",
        "DecisionTree (ON t InputTable DIMENSION OUT TABLE OutputTable (new) USING ResponseColumn('y')"
        " InputColumns('[:4]', '-id') OutputProb('Y') CategoricalEncoding('GrayCode') TreeType('Classification'))",
    ],
)
def test_spellings_of_one_call(con, call):
    con.execute(f"SELECT * FROM {call}")
    assert nodes(con, "new").equals(nodes(con))


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT p.* FROM t JOIN {SCORE} p ON p.id = t.id",
        f"SELECT p.* FROM t, {SCORE} AS p (i, label) WHERE i = t.id",
        f"WITH s AS (FROM {SCORE}) FROM s",
        f"CREATE VIEW v AS FROM {SCORE}; FROM v",
        f"CREATE TABLE s AS FROM {SCORE} LIMIT 0; INSERT INTO s FROM {SCORE}; FROM s",
        f"SELECT id, (SELECT prediction FROM {SCORE} p WHERE p.id = t.id) FROM t",
        f"FROM {SCORE} WHERE id < 9 UNION ALL FROM {SCORE} WHERE id >= 9",
        f"FROM Predict (ON t ON {MODEL} AS Model USING IDColumn('id'))",
        f"WITH made AS (FROM {MODEL}) FROM Predict (ON t ON made AS Model USING IDColumn('id'))",
        f"CREATE TABLE made AS FROM {MODEL}; FROM Predict (ON t ON made USING IDColumn('id'))",
        "WITH a AS (FROM t), unused AS (SELECT 1), b (id) AS MATERIALIZED (FROM a) "
        "FROM Predict (ON (FROM b) ON m AS Model USING IDColumn('id'))",
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 400), s AS (FROM t JOIN n ON i = id) "
        "FROM Predict (ON s ON m AS Model USING IDColumn('id'))",
        f"SELECT p.* FROM (WITH t AS (SELECT 1) FROM t), {SCORE} p",
        "FROM Predict (ON (FROM Predict (ON t ON m USING Accumulate('[:]'))) ON m USING IDColumn('id'))",
    ],
)
def test_a_call_stands_wherever_a_table_may(con, sql):
    assert sorted(con.execute(sql).fetchall()) == con.execute(f"FROM {SCORE} ORDER BY id").fetchall()


def test_on_takes_files_and_the_callers_data_frames(con, tmp_path):
    rows = mixed_table()
    rows.to_csv(tmp_path / "t.csv", index=False)
    rows.to_parquet(tmp_path / "t.parquet")
    for source in ("rows", f"'{tmp_path}/t.csv'", f"'{tmp_path}/t.parquet'", f"read_csv('{tmp_path}/t.csv')"):
        result = con.execute(f"FROM {MODEL.replace('ON t', f'ON {source}')} WHERE kind = 'node'").df()
        assert result.drop(columns="details").equals(nodes(con))


@pytest.mark.parametrize(
    ("marks", "values"),
    [
        (["?"] * 5, ["tag", 300, 2, ["amount", "grade"], "Rows used%"]),
        (["$5", "$4", "$3", "$2", "$1"], ["Rows used%", ["amount", "grade"], 2, 300, "tag"]),
        (["$a", "$b", "$c", "$d", "$e"], {"a": "tag", "b": 300, "c": 2, "d": ["amount", "grade"], "E": "Rows used%"}),
    ],
)
def test_parameters_bind_around_and_inside_a_call(con, marks, values):
    sql = (
        "SELECT {}, message, '?' FROM DecisionTree (ON (FROM t WHERE id < {}) OUT TABLE OutputTable (new) "
        "USING ResponseColumn('y') MaxDepth({}) InputColumns({})) WHERE message LIKE {}"
    )
    assert con.execute(sql.format(*marks), values).fetchall() == [("tag", "Rows used: 300", "?")]
    assert con.model("new").depth == 2


def test_parameters_in_a_scoring_script(con):
    sql = "SET VARIABLE n = ?; SELECT count(*) + getvariable('n') FROM Predict (ON (FROM t WHERE id < ?) ON m)"
    assert con.execute(sql, [100, 7]).fetchall() == [(107,)]
    with pytest.raises(Error, match="2 parameters, but 3 values"):
        con.execute(sql, [1, 2, 3])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'XGBoost (ON t)' ;  -- Predict(ON t\n",
        "SELECT DISTINCT ON (y) y AS \"f(ON x)\", $q$ g(on t) $q$, e'\\' h(on t)' FROM t; SELECT 2",
        "/* XGBoost (ON t) */ SELECT (/* a comment */ 1)",
    ],
)
def test_sql_without_a_call_reaches_the_engine_unchanged(con, sql, caplog):
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        con.execute(sql)
    assert caplog.messages == [sql]


PIECES = ["f(ON t", "(", ")", "ON", "AS", "USING", "OUT TABLE", "WITH", "x", "'s'", "'", '"', ",", ";", "?", "$1", "1"]
PIECES += ["-", "/*", "*/", "--", "\n", "PARTITION BY", "ORDER", "LOCAL", ".", "@", "[", "RECURSIVE", "x AS (", "$0"]


def text(fragment):
    parts = ((text(part.definition) if hasattr(part, "definition") else part) for part in fragment.parts)
    return "".join(part if isinstance(part, str) else part.span.text for part in parts)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_the_parser_keeps_the_text_or_raises_our_error(pieces):
    try:
        statements = parse_script(" ".join(pieces), DuckDBDialect(), is_teradata=False)[0]
    except Error as error:
        assert "^" in str(error)
        return
    for statement in statements:
        if not statement.is_rewritten:
            assert text(statement.body) == statement.span.text


@pytest.mark.parametrize("sql", ["EXPLAIN FROM {}", "DESCRIBE FROM {}", "CREATE TABLE empty AS (FROM {}) WITH NO DATA"])
def test_planning_never_trains(con, sql, caplog):
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        con.execute(sql.format(TRAIN)).fetchall()
    assert "new" not in tables(con) and "GROUP BY" not in caplog.text


def test_a_statement_trains_once_however_often_its_result_is_read(con):
    con.execute("CREATE SEQUENCE reads")
    source = "(SELECT *, nextval('reads') AS n FROM t)"
    result = con.execute(f"WITH r AS NOT MATERIALIZED (FROM {TRAIN.replace('ON t', f'ON {source}')}) FROM r a, r b")
    assert len(result.fetchall()) > 1 and result.fetchall() == []
    assert con.execute("SELECT currval('reads')").fetchone() == (400,)


def test_a_random_common_table_is_the_same_for_the_trainer_and_the_rest_of_the_statement(con):
    result = con.execute("""
        WITH s AS (SELECT *, random() < 0.5 AS seen FROM t)
        SELECT size, (SELECT count(*) FROM s WHERE seen)
        FROM DecisionTree (ON (FROM s WHERE seen) USING ResponseColumn('y') ReturnModel('t')) WHERE node = 0""")
    size, count = result.fetchone()
    assert size == count


def test_a_view_never_scores_with_a_replaced_model(con):
    con.execute(f"CREATE VIEW v AS FROM {SCORE}")
    train(con, "DecisionTree", "IDColumn('id')")
    assert con.execute("SELECT count(*) FROM v").fetchone() == (400,)
    train(con, "DecisionTree", "IDColumn('id') MaxDepth(2)")
    for query in ("FROM v", "SELECT count(*) FROM v", "FROM v WHERE id = 3"):
        with pytest.raises(Error, match="Recreate the view"):
            con.execute(query).fetchall()


def test_filters_are_pushed_below_the_scorer(con):
    plan = con.execute(f"EXPLAIN (FORMAT json) FROM {SCORE} WHERE id = 3").fetchone()[1]
    assert '"Filters"' in plan and "JOIN" not in plan


@pytest.mark.parametrize(("ending", "kept"), [("COMMIT", {"new"}), ("ROLLBACK", set())])
def test_training_joins_the_callers_transaction(con, ending, kept):
    con.execute("BEGIN; INSERT INTO t FROM t")
    with pytest.raises(Error, match="not a number"):
        train(con, "XGBoost", "NumericInputs('region')", out="new")
    assert "Rows used: 800" in train(con, "XGBoost", "IterNum(2)", out="new")
    con.execute(ending)
    assert tables(con) == {"t", "m"} | kept


def test_a_read_only_database_trains_into_a_volatile_table(tmp_path):
    with indb_trees.connect(tmp_path / "a.duckdb") as con:
        load(con, mixed_table())
    with indb_trees.connect(tmp_path / "a.duckdb", read_only=True) as con:
        with pytest.raises(Error, match="read-only"):
            con.execute(f"FROM {TRAIN}")
        con.execute(f"FROM {TRAIN.replace('OUT', 'OUT VOLATILE')}")
        assert len(predict(con, model="new")) == 400


def test_an_open_connection_is_shared_and_stays_open():
    raw = duckdb.connect()
    raw.execute("CREATE TEMPORARY TABLE t AS SELECT i AS id, i % 2 AS x, i % 2 AS y FROM range(9) r(i)")
    with indb_trees.connect(raw) as con:
        con.execute(f"FROM {TRAIN}")
        assert con.table("new").shape[0] == 4
    assert raw.execute("SELECT count(*) FROM new").fetchone() == (4,)


@pytest.mark.parametrize("source", [SCORE, MODEL])
def test_cursors_follow_pep_249(con, source):
    expected = con.execute(f"FROM {source}").fetchall()
    first, second = con.cursor(), con.cursor()
    assert first.description is None
    assert first.execute(f"FROM {source}").fetchone() == expected[0]
    assert second.execute("SELECT ? AS n", [5]).df().equals(pd.DataFrame({"n": [5]}, dtype="int32"))
    assert len(first.description) == len(expected[0])
    assert first.fetchmany(2) + list(first) == expected[1:]
    assert first.fetchone() is None
