"""The dialect alone decides what SQL means, and the default dialect names the switch to Teradata's."""

import logging
import re

import pytest
from syntax.test_teradata_sql import CREATIONS, QUERIES

import indb_trees
from indb_trees import Error
from indb_trees.cli.main import main

SWITCH = "SET dialect = 'teradata'"
MEANINGS = "SELECT CAST(2.7 AS INTEGER), 'a' = 'a '"
TERADATAS, OWN = (2, True), {"duckdb": (3, False), "postgresql": (3, False), "spark": (2, False)}
TABLE = "CREATE TABLE t AS SELECT 1 AS a, 'x' AS s UNION ALL SELECT 2, 'y'"
TRAIN = "DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('s'))"


def test_set_dialect_holds_for_all_that_follows(connected, engine):
    con = connected(engine)
    assert con.execute(MEANINGS).fetchone() == OWN[engine]
    for back in ("SET dialect = 'default'", f"set session DIALECT to {engine}", "RESET dialect", "SET dialect=duckdb"):
        assert con.execute(f"SELECT 1; {SWITCH}; {MEANINGS}").fetchone() == TERADATAS
        assert (con.cursor().execute(MEANINGS).fetchone(), con.dialect) == (TERADATAS, "teradata")
        assert con.execute(f"SEL 1; {back}; {MEANINGS}").fetchone() == OWN[engine]
        assert (con.execute(MEANINGS).fetchone(), con.dialect) == (OWN[engine], "default")
    # On Spark, the two dialects also cut a script differently.
    assert con.execute(f"{SWITCH}; SEL 'a\\'; RESET dialect; SELECT 'b'").fetchall() == [("b",)]


def test_a_switch_that_is_not_reached_changes_nothing(con):
    with pytest.raises(Error, match="nothing"):
        con.execute(f"SELECT nothing; {SWITCH}")
    assert con.execute("SELECT 7 / 2").fetchone() == (3.5,)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SET dialect = 'terradata'", "Did you mean teradata"),
        ("SET dialect = 'spark'", "no dialect spark on DuckDB"),
        ("SET dialect", "Write SET dialect"),
        ("SET dialect = ?", "Write SET dialect"),
        ("SET dialect = 'teradata' SEL 1", "Write SET dialect"),
        ("SET GLOBAL dialect = 'teradata'", "takes no GLOBAL"),
    ],
)
def test_a_wrong_switch_is_refused(con, sql, message):
    with pytest.raises(Error, match=message):
        con.execute(sql)
    assert con.dialect == "default"


def test_the_users_own_names_do_not_change_a_meaning(con):
    con.execute("CREATE MACRO nvl(a, b) AS 'mine'")
    assert con.execute("SELECT 7 / 2, NVL(NULL, 1)").fetchone() == (3.5, "mine")
    assert con.execute(f"{SWITCH}; SELECT 7 / 2, NVL(NULL, 1)").fetchone() == (3, 1)


ONLY_TERADATAS = [
    "SELECT 7 / 2, ZEROIFNULL(1)",
    "SELECT OREPLACE(s, 'x') FROM t",
    "SELECT CAST(1 AS BYTEINT)",
    "SELECT TRYCAST('1' AS INTEGER)",
    "SELECT a MOD 2 FROM t",
    "SELECT a FROM t WHERE a NE 1",
    "SELECT a FROM t WHERE a IS NOT IN (1)",
    "SELECT * FROM (SEL a FROM t) AS x",
    "SELECT a FROM t SAMPLE 1",
    "SELECT TOP 1 a FROM t",
    "SELECT CAST('2020-01-01' AS DATE FORMAT 'YYYY-MM-DD')",
    "CREATE TABLE u (a NUMBER)",
    "CREATE TABLE u (a VARCHAR(9) CHARACTER SET LATIN)",
    "CREATE TABLE u (a INTEGER) PRIMARY INDEX (a)",
    "CREATE TABLE u, NO FALLBACK (a INTEGER)",
    "CREATE TABLE u AS t WITH NO DATA",
    "CREATE VOLATILE TABLE u (a INTEGER)",
    "DELETE t",
    "LOCK ROW FOR ACCESS SELECT 1",
    "HELP TABLE t",
    "BT",
    ".SET WIDTH 200",
]


def test_teradatas_spelling_is_refused_with_the_switch(connected, engine, subtests):
    con = connected(engine)
    con.execute(TABLE)
    cases = [sql for sql in ONLY_TERADATAS if not (engine == "spark" and "ZEROIFNULL" in sql)]
    if engine == "duckdb":
        cases += ["SELECT 7 / 2, NVL(NULL, 1)", "SELECT RANDOM(1, 2)", "SELECT 1 ^= 2", "SELECT 1 MINUS SELECT 2"]
        cases += ["CREATE TEMPORARY TABLE u (a INTEGER) ON COMMIT DELETE ROWS"]
        cases += [sql.removeprefix("CREATE SCHEMA other; ") for sql, _ in QUERIES]
        cases += [f"CREATE {statement}" for statement, *_ in CREATIONS]
    for sql in cases:
        with subtests.test(sql), pytest.raises(Error, match=re.escape(SWITCH)):
            con.execute(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELEC 1",
        "SELECT number FROM t",
        "SELECT nothing(1) AS number",
        "SELECT mod, top, sel FROM WHERE",
        "FROM byte",
        ".tables",
    ],
)
def test_another_mistake_is_not_blamed_on_teradata(con, sql):
    with pytest.raises(Error) as caught:
        con.execute(f"{TABLE}; {sql}")
    assert "Teradata" not in str(caught.value)


@pytest.mark.parametrize(
    "sql",
    [
        f"SEL * FROM {TRAIN}",
        f"SELECT TOP 1 * FROM {TRAIN}",
        f"SELECT 1 MOD 2 FROM {TRAIN}",
        f"SELECT NVL(message, '') FROM {TRAIN}",
        f"CREATE MULTISET TABLE u AS (SELECT * FROM {TRAIN}) WITH DATA",
        f"CREATE TABLE u AS (SELECT * FROM {TRAIN}) WITH DATA PRIMARY INDEX (message)",
        "SELECT * FROM DecisionTree (ON (SEL * FROM t) OUT TABLE OutputTable (m) USING ResponseColumn('s'))",
    ],
)
@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_a_call_in_teradatas_sql_is_refused_before_it_trains(connected, name, sql, caplog):
    con = connected(name)
    con.execute(TABLE)
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"), pytest.raises(Error, match=re.escape(SWITCH)):
        con.execute(sql)
    assert "GROUP BY" not in caplog.text
    con.execute(f"{SWITCH}; {sql}")
    assert con.model("m").tree_count == 1


@pytest.mark.parametrize("dialect", ["default", "teradata"])
@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_a_call_fills_a_table_with_or_without_data(connected, name, dialect):
    con = connected(name, dialect=dialect)
    call = "SELECT * FROM TD_DecisionForest (ON t PARTITION BY ANY USING ResponseColumn('a') NumTrees(1)) AS dt"
    con.execute(f"{TABLE}; CREATE TABLE m AS ({call}) WITH DATA; CREATE TABLE e AS ({call}) WITH NO DATA")
    assert (con.model("m").tree_count, con.execute("SELECT * FROM e").fetchall()) == (1, [])


@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 7/2 AS help , 1 AS dialect ;\nSELECT 2 AS comment",
        "SELECT 1 AS sel, 2 AS top, 3 AS number /* SET dialect = 'teradata'; */",
        "SELECT ';\n.LOGON a/b,c', $$; SET dialect = 'teradata'$$",
        "SELECT 7/2, NVL(NULL, 1)",
        "SEL 1",
    ],
)
def test_the_engine_gets_the_users_sql_and_no_other(connected, name, sql, caplog):
    con = connected(name)
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        try:
            con.execute(sql)
        except Error as error:
            assert SWITCH in str(error)
            # It may then ask whether the transaction is aborted.
            assert caplog.messages in ([sql], [sql, "SELECT 1"])
        else:
            assert caplog.messages == [sql]


@pytest.mark.parametrize("logon", [".LOGON host/me,secret", "LOGON host/me,secret;", "SELECT 1\n.LOGON h/me,secret"])
def test_a_logon_line_is_refused_without_its_password(logon, caplog):
    with caplog.at_level(logging.DEBUG), pytest.raises(Error, match=re.escape(SWITCH)) as caught:
        indb_trees.connect().execute(f"{logon}\nSELECT 1")
    assert "secret" not in str(caught.value) + caplog.text


def test_the_command_line_follows_the_switch(capsys):
    assert main(["-c", f"SELECT 'quiet'; {SWITCH}; SEL 7 / 2 AS x; SEL 'last'"]) == 0
    assert re.findall(r"quiet|\b3\b|│ last", capsys.readouterr().out) == ["3", "│ last"]
    assert main(["-c", "SEL 1"]) == 1
    assert "--dialect teradata" in capsys.readouterr().err
