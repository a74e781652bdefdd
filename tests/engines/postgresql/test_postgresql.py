"""What only PostgreSQL has: roles, transactions, a search_path, its limits, and a connection that can break."""

import logging
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import psycopg
import pytest
from psycopg.rows import dict_row
from support import SMALL, TRAINERS, assert_same_trees, load, mixed_table, nodes, predict, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.cli.main import main
from indb_trees.learn.tree.grower import Grower

PROGRAM = Path(sys.executable).with_name("indb-trees")
ENDLESS = "(SELECT id, amount, y FROM t, pg_sleep(600))"


@pytest.fixture
def url(postgresql, postgresql_url):
    """Of a database of its own, with the table t, whose text sorts as English does."""
    name = f"d{uuid4().hex}"
    postgresql.execute(f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    url = postgresql_url.replace("/postgres?", f"/{name}?")
    with indb_trees.connect(url) as con:
        load(con, mixed_table())
    return url


@pytest.fixture
def server(url):
    with indb_trees.connect(url) as con:
        yield con


def rows(con, sql, parameters=None):
    return con.execute(sql, parameters).fetchall()


def tables(con):
    """Of any session."""
    query = "SELECT relname FROM pg_class WHERE oid > 16383 AND relkind IN ('r', 'v') ORDER BY 1"
    return [name for (name,) in rows(con, query)]


def others_queries(con):
    query = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    return [text for (text,) in rows(con, f"{query} AND backend_type = 'client backend'")]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_role_needs_only_to_read_and_to_create(server, url):
    role = f"r{uuid4().hex}"
    server.execute(f"CREATE ROLE {role} LOGIN; CREATE SCHEMA models; GRANT SELECT ON t TO {role}")
    server.execute(f"GRANT USAGE, CREATE ON SCHEMA models TO {role}")
    with indb_trees.connect(url.replace("user=tests", f"user={role}")) as con:
        for function in TRAINERS:
            train(con, function, f"IDColumn('id') {SMALL[function]}", out="models.m")
            assert len(predict(con, arguments="IDColumn('id') Reasons(1)", model="models.m")) == 400
        with pytest.raises(Error, match="may not create tables in public"):
            train(con, "DecisionTree")
    assert tables(server) == ["m", "t"]


def test_the_callers_transaction_and_settings_are_its_own(url, server):
    with psycopg.connect(url, row_factory=dict_row) as own:
        con = indb_trees.connect(own)
        own.execute("DELETE FROM t WHERE id >= 300; SET LOCAL work_mem = '5MB'")
        assert "Rows used: 300" in train(con, "XGBoost", SMALL["XGBoost"])
        with pytest.raises(Error, match="division by zero"):
            train(con, "DecisionTree", on="(SELECT id / (id - 9) AS x, y FROM t)")
        assert rows(con, "SELECT current_setting('work_mem'), current_setting('jit')") == [("5MB", "on")]
        assert (tables(con), tables(server)) == (["m", "t"], ["t"])
        con.rollback()
        assert rows(con, "SELECT count(*), current_setting('work_mem') FROM t") == [(400, "4MB")]
        assert tables(con) == ["t"]
        con.close()
        assert not own.closed


def test_a_long_training_holds_few_locks_in_a_transaction(server):
    server.execute("BEGIN")
    train(server, "XGBoost", "IDColumn('id') IterNum(60) MaxDepth(2)")
    assert rows(server, "SELECT count(*) < 150 FROM pg_locks WHERE pid = pg_backend_pid()") == [(True,)]


@pytest.mark.parametrize("begin", ["SELECT 1", "BEGIN"])
def test_training_sees_one_snapshot(server, url, begin, monkeypatch):
    train(server, "DecisionTree", "IDColumn('id')", out="before")
    original = indb_trees.learn.binned.prepare.find_levels

    def after_a_change(*arguments):
        with psycopg.connect(url) as another:
            another.execute("UPDATE t SET amount = -amount, shop = 'closed'")
        return original(*arguments)

    monkeypatch.setattr("indb_trees.learn.binned.prepare.find_levels", after_a_change)
    server.execute(begin)
    train(server, "DecisionTree", "IDColumn('id')")
    assert_same_trees(nodes(server), nodes(server, "before"))


def test_names_follow_the_search_path_and_fold_their_case(server):
    server.execute('CREATE SCHEMA "Mine"; SET search_path TO "Mine", public')
    for name in ("Loan_Model", '"Loan_Model"'):
        train(server, "DecisionTree", on="T", out=name, response="Y")
        assert rows(server, f"SELECT count(Prob_A) FROM Predict (ON t ON {name} USING OutputProb('t') Responses(a))")
    found = rows(server, "SELECT tablename FROM pg_tables WHERE schemaname = 'Mine'")
    assert sorted(found) == [("Loan_Model",), ("loan_model",)]


def test_a_replaced_model_keeps_its_grants(server):
    train(server, "DecisionTree")
    server.execute("GRANT SELECT ON m TO PUBLIC")
    train(server, "AdaBoost", SMALL["AdaBoost"])
    assert server.model("m").header.function == "AdaBoost"
    assert rows(server, "SELECT has_table_privilege('public', 'm', 'SELECT')") == [(True,)]


def test_a_model_is_replaced_under_a_publication(server):
    train(server, "DecisionTree")
    server.execute("CREATE PUBLICATION everything FOR ALL TABLES; GRANT SELECT ON m TO PUBLIC")
    server.execute("CREATE VIEW trees AS SELECT count(DISTINCT tree) FROM m")
    train(server, "XGBoost", "IterNum(2)", on="(SELECT amount, id AS y FROM t)")
    assert server.model("m").header.function == "XGBoost"
    assert rows(server, "SELECT *, has_table_privilege('public', 'm', 'SELECT') FROM trees") == [(2, True)]


def test_two_sessions_that_replace_a_model_leave_one(server, url):
    train(server, "DecisionTree")
    with indb_trees.connect(url) as first, indb_trees.connect(url) as second, ThreadPoolExecutor() as threads:
        first.execute("BEGIN")
        train(first, "AdaBoost", SMALL["AdaBoost"])
        waiting = threads.submit(train, second, "XGBoost", SMALL["XGBoost"])
        wait_until(
            lambda: rows(server, f"SELECT 1 FROM pg_locks WHERE NOT granted AND pid = {second.info.backend_pid}")
        )
        assert server.model("m").header.function == "DecisionTree"
        first.commit()
        waiting.result()
    assert server.model("m").header.function == "XGBoost"


def test_a_model_that_is_replaced_while_it_loads_is_not_damaged(server, url, monkeypatch):
    train(server, "DecisionTree")
    frame = server._engine.frame

    def after_a_change(sql, bindings):
        with indb_trees.connect(url) as another:
            train(another, "AdaBoost", SMALL["AdaBoost"])
        return frame(sql, bindings)

    monkeypatch.setattr(server._engine, "frame", after_a_change)
    assert server.model("m").header.function == "DecisionTree"


def test_a_read_only_session_scores(server):
    train(server, "XGBoost", SMALL["XGBoost"])
    expected = scores(server)
    server.execute("SET default_transaction_read_only = on")
    np.testing.assert_array_equal(scores(server), expected)
    with pytest.raises(Error, match="read-only transaction"):
        train(server, "DecisionTree")


def test_a_statement_timeout_ends_a_call_cleanly(server):
    server.execute("SET statement_timeout = '500ms'")
    with pytest.raises(Error, match="statement timeout"):
        train(server, "XGBoost", on=ENDLESS)
    server.execute("RESET statement_timeout")
    assert tables(server) == ["t"] and rows(server, "SHOW jit") == [("on",)]


@pytest.mark.parametrize(
    "value",
    [
        *(0.1, 3.0, -0.0, 1e300, float("inf"), float("nan"), np.float64(0.1), np.float32(0.5), Decimal(5)),
        *(Decimal("-1.50"), -7, 2**40, 2**70, np.int64(3), True, None, "it's \\ $1", b"\0\\'", [1.5, 2.0], [1, None]),
        *(date(2020, 1, 2), datetime(2020, 1, 2, 3), datetime(2020, 1, 2, tzinfo=UTC), timedelta(-1, 5), uuid4()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_parameter_comes_back_as_it_does_from_psycopg(postgresql, value):
    found = rows(indb_trees.connect(postgresql), "SELECT ?", [value])
    assert repr(found) == repr(postgresql.execute("SELECT %s", [value]).fetchall())


def test_the_row_count(server):
    assert server.execute("UPDATE t SET grade = ? WHERE id < 7", [1.5]).rowcount == 7
    assert server.execute("SELECT 1; DELETE FROM t WHERE id < 3").rowcount == 3
    train(server, "DecisionTree")
    assert server.execute("CREATE TABLE u AS SELECT * FROM Predict (ON t ON m)").rowcount == 397


@pytest.mark.parametrize(
    "setting",
    [
        "extra_float_digits = 0",
        "extra_float_digits = -12",
        "DateStyle = 'German, DMY'",
        "IntervalStyle = iso_8601",
        "bytea_output = escape",
        "client_encoding = LATIN1",
        "client_encoding = SQL_ASCII",
    ],
)
def test_how_the_session_writes_values_changes_no_result(server, setting):
    server.execute("""CREATE TYPE mood AS ENUM ('bon', 'très bon');
        CREATE TABLE u AS SELECT id, amount AS "größe", '名' || region AS region, 'é名' || y AS y,
            timestamptz '2020-01-02' + id * interval '1 day' AS day, id * interval '25 hours' AS wait,
            'très bon'::mood AS mood, '\\x005c'::bytea AS blob FROM t""")

    def results():
        train(server, "XGBoost", "IDColumn('id') InputColumns('[0:2]', 'day', 'wait') IterNum(2)", on="u")
        scored = server.execute("SELECT * FROM Predict (ON u ON m USING Accumulate('[:]')) ORDER BY id")
        return scored.df().to_dict("list"), rows(server, "SELECT * FROM TreeRules (ON m)")

    expected = results()
    server.execute(f"SET {setting}")
    shown = rows(server, f"SHOW {setting.split()[0]}")
    np.testing.assert_equal(results(), expected)
    assert rows(server, f"SHOW {setting.split()[0]}") == shown


def test_what_psycopg_cannot_write_or_read_is_an_error(server):
    server.execute("SET client_encoding = LATIN1; SET IntervalStyle = iso_8601")
    for sql, message in (("SELECT '名'", "client_encoding"), ("SELECT interval '1 day'", "IntervalStyle")):
        with pytest.raises(Error, match=message):
            rows(server, sql)


def test_the_collation_changes_nothing(con, server):
    frame = pd.DataFrame({"id": range(60), "x": ["a", "B", "_c", "D", "é", "Z"] * 10, "y": ["no", "Yes", "Yes"] * 20})
    for own in (con, server):
        load(own, frame)
        train(own, "DecisionTree", "IDColumn('id')")
    assert nodes(server)["levels"].dropna().tolist() == nodes(con)["levels"].dropna().tolist()


@pytest.mark.parametrize("function", TRAINERS)
def test_a_table_of_1600_columns(con, server, function):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (80, 1598))).add_prefix("x")
    frame = pd.concat([frame, pd.DataFrame({"id": range(80), "y": frame["x1500"] + frame["x7"] > 8})], axis=1)
    load(con, frame)
    columns = ", ".join(f"{name} {'boolean' if name == 'y' else 'smallint'}" for name in frame)
    values = ", ".join(map(str, frame.astype(object).itertuples(index=False, name=None)))
    server.execute(f"DROP TABLE t; CREATE TABLE t ({columns}); INSERT INTO t VALUES {values}")
    arguments = "IDColumn('id') MaxDepth(2) " + {"DecisionTree": "", "DecisionForest": "NumTrees(2)"}.get(
        function, "IterNum(2)"
    )
    train(server, function, arguments)
    if function == "DecisionForest":
        assert "Validation rows: 24" in train(server, function, f"{arguments} ValidationFraction(0.3)")
    else:
        train(con, function, arguments)
        np.testing.assert_allclose(scores(server), scores(con))


def test_more_trees_than_a_query_has_columns(con, server):
    load(con, mixed_table())
    train(con, "DecisionForest", "IDColumn('id') NumTrees(1700) MaxDepth(1)")
    load(server, con.execute("FROM m").df(), "m")
    np.testing.assert_allclose(scores(server), scores(con))


def test_long_names_stay_apart(server):
    long = "é" * 40
    on = f"(SELECT id, amount AS {long[:31]}, '{long}' || y AS y FROM t)"
    train(server, "DecisionTree", "IDColumn('id')", on=on)
    server.execute(f"CREATE TABLE scored AS SELECT * FROM SHAP (ON {on} ON m)")
    np.testing.assert_allclose(scores(server, on).sum(axis=1), 1)
    with pytest.raises(Error, match="longer than 63 bytes"):
        train(server, "DecisionTree", out=long)


def test_numbers_that_would_underflow(server):
    server.execute(
        "CREATE TABLE u AS SELECT i AS x, i % 7 AS z, (i > 20) <> (i = 30) AS y FROM generate_series(1, 40) i"
    )
    train(server, "XGBoost", "IterNum(60) MaxDepth(3) ShrinkageFactor(1) RegularizationLambda(0)", on="u")
    assert predict(server, "u", "Accumulate('y')").eval("y == prediction").all()


def test_its_own_types_and_operators(con, server):
    server.execute("""CREATE TYPE mood AS ENUM ('low', 'high');
        CREATE TABLE u AS SELECT gen_random_uuid() AS id, (i / 3.0)::numeric AS x, i::text::char(9) || 'c' AS padded,
            (ARRAY['low', 'high'])[1 + (i > 9)::int]::mood AS y, '{"k": 1}'::jsonb AS facts
        FROM generate_series(1, 30) i""")
    with pytest.raises(Error, match="The input facts is jsonb"):
        train(server, "DecisionTree", on="u")
    train(server, "DecisionTree", "IDColumn('id') InputColumns('x')", on="u")
    query = "SELECT bool_and(prediction = y::text) FROM Predict (ON (SELECT * FROM u WHERE facts ? 'k') ON m USING"
    assert rows(server, f"{query} Accumulate('y'))") == [(True,)]
    assert len(rows(server, "SELECT * FROM SHAP (ON u ON m USING Accumulate('id', 'y', 'facts'))")) == 30
    assert rows(server, "SELECT 5 - ?, $2 || '%s ?'", [-1, "it's \\1"]) == [(6, "it's \\1%s ?")]


def test_a_filter_reaches_an_index_below_the_scorer(server):
    train(server, "XGBoost", f"IDColumn('id') {SMALL['XGBoost']}")
    server.execute("CREATE INDEX ON t (id); SET enable_seqscan = off")
    plan = rows(server, "EXPLAIN SELECT * FROM Predict (ON t ON m USING IDColumn('id')) WHERE id = 7")
    assert "Index Cond: (id = 7)" in str(plan)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_client_that_stops_leaves_no_query_and_no_table(server, url, sent, status):
    sql = f"SELECT * FROM XGBoost (ON {ENDLESS} OUT TABLE OutputTable (m) USING ResponseColumn('y'))"
    with subprocess.Popen([PROGRAM, url, "-c", sql]) as process:
        wait_until(lambda: any(query.startswith("CREATE TEMP") for query in others_queries(server)))
        process.send_signal(sent)
    assert process.returncode == status
    wait_until(lambda: not others_queries(server))
    assert tables(server) == ["t"]


def test_a_lost_connection_is_an_error_and_leaves_nothing(server, url, monkeypatch):
    con, grow = indb_trees.connect(url), Grower.grow

    def cut_off(*arguments, **options):
        server.execute(f"SELECT pg_terminate_backend({con.info.backend_pid}, 60000)")
        return grow(*arguments, **options)

    monkeypatch.setattr(Grower, "grow", cut_off)
    with pytest.raises(Error, match="terminating connection"):
        train(con, "XGBoost")
    assert tables(server) == ["t"]
    with pytest.raises(Error, match=r"connection is (closed|lost)"):
        con.execute("SEL 1")


@pytest.mark.parametrize("password", ["hush", "hush%zz", "a@hush", "hush/a", "a/hush", "a?hush", "a:hush", "a#hush"])
@pytest.mark.parametrize(
    "form", ["postgresql://nobody:{}@/postgres?{}", "postgresql:///postgres?user=no&password={}&{}"]
)
def test_no_message_shows_a_password(postgresql_url, form, password, capsys, caplog):
    url = form.format(password, postgresql_url.partition("?")[2].partition("&")[0])
    with caplog.at_level(logging.DEBUG), pytest.raises(Error) as raised:
        indb_trees.connect(url)
    assert main([url, "-c", "SELECT 1"]) == 1
    assert "hush" not in "".join(traceback.format_exception(raised.value)) + capsys.readouterr().err + caplog.text


def test_no_log_shows_a_password(server, caplog):
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"), pytest.raises(Error) as raised:
        server.execute("ALTER ROLE nobody PASSWORD 'hush' LOGN")
    assert "ALTER ROLE" in caplog.text and "hush" not in caplog.text + str(raised.value)


@pytest.mark.parametrize("text", ["host=db user=me password=hush", "postgresql+psycopg://me:hush@/db"])
def test_other_spellings_make_no_file(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Error, match="connect takes") as raised:
        indb_trees.connect(text)
    assert "hush" not in str(raised.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "url", "extra"), [("psycopg", "postgresql:///", "postgres"), ("pyspark", "sc://", "spark")]
)
def test_a_missing_extra_gives_the_install_command(module, url, extra):
    code = f"import sys, indb_trees; sys.modules['{module}'] = None; indb_trees.connect('{url}')"
    assert f"[{extra}]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_the_command_line_takes_a_url(url, tmp_path, capsys):
    sql = "SELECT * FROM DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y') MaxDepth(1));"
    assert main([url, "--csv", "-c", f"{sql} SELECT count(*) AS n FROM m"]) == 0
    assert capsys.readouterr().out.split() == ["n", "4"]
    assert main([url, "--report", "m", "-o", str(tmp_path / "m.html")]) == 0


def test_no_log_shows_a_parameter(server, caplog):
    call = "DecisionTree (ON (SELECT * FROM t WHERE ? <> '') USING ResponseColumn('y') ReturnModel('true'))"
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        assert server.execute(f"SELECT ?::text FROM {call}", ["hush", "quiet"]).fetchone() == ("hush",)
    assert "? <> ''" in caplog.text and "hush" not in caplog.text and "quiet" not in caplog.text


@pytest.mark.parametrize("sql", ["COPY t TO STDOUT", "COPY t FROM STDIN", "SELECT 1; COPY t TO STDOUT; SELECT 2"])
def test_a_copy_through_the_client_is_refused_and_the_connection_goes_on(connected, sql):
    con = connected("postgresql")
    con.execute("CREATE TABLE t AS SELECT generate_series(1, 50000) AS i")
    with pytest.raises(Error, match="COPY cannot be used"):
        con.execute(sql)
    assert con.execute("SELECT count(*) FROM t").fetchone() == (50000,)
