"""PEP 249: errors and their classes, type objects, row counts, and cursors that are closed or hold no result."""

import copy
import datetime
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import duckdb
import psycopg
import pytest

import indb_trees
from indb_trees import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
)
from indb_trees.learn.tree.grower import Grower

KINDS = [DataError, OperationalError, IntegrityError, InternalError, ProgrammingError, NotSupportedError]
TABLE = "CREATE TABLE t AS SELECT 1 AS a, 'x' AS s UNION ALL SELECT 2, 'y'"
TRAIN = "SELECT * FROM DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('s'))"


@pytest.fixture(params=["duckdb", "postgresql"])
def con(request, connected):
    return connected(request.param)


def raised(action, *arguments):
    with pytest.raises(Error) as caught:
        action(*arguments)
    return caught.value


def test_the_module_and_the_connection_have_the_hierarchy(con):
    assert all(issubclass(kind, DatabaseError) for kind in KINDS)
    assert issubclass(DatabaseError, Error) and issubclass(InterfaceError, Error)
    assert issubclass(indb_trees.Warning, Exception) and not issubclass(indb_trees.Warning, Error)
    for kind in [*KINDS, Error, InterfaceError, DatabaseError, indb_trees.Warning]:
        assert getattr(con, kind.__name__) is kind


FAILURES = [
    ("SELECT * FROM nothing", ProgrammingError, duckdb.CatalogException, psycopg.errors.UndefinedTable),
    ("SELEC 1", ProgrammingError, duckdb.ParserException, psycopg.errors.SyntaxError),
    ("SELECT CAST(s AS INTEGER) FROM t", DataError, duckdb.ConversionException, psycopg.DataError),
    (
        "CREATE TABLE u (a INTEGER NOT NULL); INSERT INTO u VALUES (NULL)",
        IntegrityError,
        duckdb.ConstraintException,
        psycopg.errors.NotNullViolation,
    ),
    ("SELECT * FROM XGBost (ON t)", ProgrammingError, Error, Error),
    ("SELECT * FROM Predict (ON nothing ON t)", ProgrammingError, duckdb.ProgrammingError, psycopg.ProgrammingError),
]


@pytest.mark.parametrize(("sql", "kind", "duckdbs", "psycopgs"), FAILURES)
def test_an_error_has_its_class_and_the_drivers_and_can_be_copied(con, sql, kind, duckdbs, psycopgs):
    con.execute(TABLE)
    error = raised(lambda: con.execute(sql).fetchall())
    error.add_note("a note")
    for own in (error, pickle.loads(pickle.dumps(error)), copy.copy(error), copy.deepcopy(error)):
        assert [known for known in KINDS if isinstance(own, known)] == [kind]
        assert isinstance(own, psycopgs if hasattr(con, "pgconn") else duckdbs)
        assert (type(own), str(own), own.span, own.__notes__) == (type(error), str(error), error.span, ["a note"])


def test_sparks_errors_have_their_classes(connected, spark):
    con = connected("spark")
    for sql, kind in [("SELECT * FROM nothing", ProgrammingError), ("SELECT CAST('x' AS INTEGER)", DataError)]:
        assert type(pickle.loads(pickle.dumps(raised(lambda sql: con.execute(sql).fetchall(), sql)))) is kind


def test_a_database_out_of_reach_is_an_operational_error(tmp_path):
    for place in (tmp_path / "no" / "a.duckdb", f"postgresql:///nothing?host={tmp_path}"):
        assert isinstance(pickle.loads(pickle.dumps(raised(indb_trees.connect, place))), OperationalError)


def test_an_error_comes_back_from_another_process():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        error = pool.submit(exec, "import indb_trees; indb_trees.connect().execute('FROM nothing')").exception()
    assert isinstance(error, ProgrammingError) and isinstance(error, duckdb.CatalogException)


def test_an_unexpected_exception_is_an_internal_error_with_its_cause(con, monkeypatch):
    con.execute(TABLE)
    monkeypatch.setattr(Grower, "grow", lambda *_, **__: 1 / 0)
    error = raised(con.execute, TRAIN)
    assert type(error) is InternalError and type(error.__cause__) is ZeroDivisionError
    assert list(con.table_columns()) == ["t"]


def test_type_objects_equal_their_columns_type_codes(connected, engine):
    con, kinds = connected(engine), ["STRING", "BINARY", "NUMBER", "DATETIME", "ROWID"]
    columns = {
        "CAST('a' AS VARCHAR(9))": "STRING",
        "lower('a')": "STRING",
        f"CAST('a' AS {'BINARY' if engine == 'spark' else 'BYTEA'})": "BINARY",
        **{f"CAST(1 AS {type})": "NUMBER" for type in ("SMALLINT", "INTEGER", "BIGINT", "REAL", "DECIMAL(5, 2)")},
        "sqrt(2)": "NUMBER",
        "DATE '2020-01-02'": "DATETIME",
        "TIMESTAMP '2020-01-02 03:04:05'": "DATETIME",
        "INTERVAL '1' DAY": "DATETIME",
        "array(1)" if engine == "spark" else "ARRAY[1]": "",
    }
    description = con.execute(f"SELECT {', '.join(columns)}").description
    assert {len(column) for column in description} == {7}
    found = ["".join(kind for kind in kinds if column[1] == getattr(indb_trees, kind)) for column in description]
    assert found == list(columns.values())


def test_the_constructors_make_parameters(con):
    values = [indb_trees.Date(2020, 1, 2), indb_trees.Time(3, 4, 5), indb_trees.Timestamp(2020, 1, 2, 3, 4, 5)]
    values += [indb_trees.Binary(b"\0\xff")]
    assert con.execute("SELECT ?, ?, ?, ?", values).fetchone() == tuple(values)
    ticks = datetime.datetime(2020, 1, 2, 3, 4, 5).timestamp()
    makers = (indb_trees.DateFromTicks, indb_trees.TimeFromTicks, indb_trees.TimestampFromTicks)
    assert [make(ticks) for make in makers] == values[:3]


@pytest.mark.parametrize("name", ["duckdb", "shared", "postgresql"])
@pytest.mark.parametrize("dialect", ["default", "teradata"])
def test_rowcount_is_the_number_of_changed_rows(connected, name, dialect):
    con = (
        indb_trees.connect(duckdb.connect(), dialect=dialect) if name == "shared" else connected(name, dialect=dialect)
    )
    cursor = con.cursor()
    assert cursor.rowcount == -1
    cursor.execute(f"{TABLE}; {TRAIN}; CREATE TABLE u (s VARCHAR)")
    for sql, count in [
        ("INSERT INTO t SELECT * FROM t", 2),
        ("UPDATE t SET a = a / 1 WHERE s = 'x'", 2),
        ("INSERT INTO u SELECT * FROM Predict (ON t ON m)", 4),
        ("DELETE FROM u WHERE FALSE", 0),
        ("DELETE FROM u", 4),
        ("DROP TABLE u", -1),
    ]:
        assert cursor.execute(sql).rowcount == count, sql
    assert cursor.executemany("INSERT INTO t VALUES (?, ?)", ((a, "z") for a in range(3))).rowcount == 3
    assert con.executemany("DELETE FROM t WHERE s = ?", [["x"], ["z"]]).rowcount == con.rowcount == 5
    assert con.executemany("DELETE FROM t", []).rowcount == 0
    assert con.execute("SELECT count(*) FROM t").fetchone() == (2,)


def test_nothing_can_be_fetched_without_a_result(con):
    cursor = con.cursor()
    statements = ["SET dialect = 'default'", "", "SELECT nothing"] + ["CREATE TABLE u (a INT)"] * hasattr(con, "pgconn")
    for sql in [None, *statements]:
        if sql is not None:
            cursor.execute("SELECT 1")
            raised(cursor.execute, sql) if "nothing" in sql else cursor.execute(sql)
        assert cursor.description is None
        for fetch in (cursor.fetchone, cursor.fetchmany, cursor.fetchall):
            with pytest.raises(ProgrammingError, match="no results to fetch"):
                fetch()


def test_fetchmany_follows_arraysize(con):
    cursor = con.cursor().execute("SELECT * FROM generate_series(1, 6)")
    assert (cursor.fetchmany(0), cursor.fetchmany(), next(cursor)) == ([], [(1,)], (2,))
    cursor.arraysize = 3
    assert (cursor.fetchmany(), cursor.fetchmany(), cursor.fetchmany()) == ([(3,), (4,), (5,)], [(6,)], [])
    assert cursor.connection is con and cursor.lastrowid is None


def test_what_is_closed_refuses_to_work(con):
    closed, left_open = con.cursor().execute("SELECT 1"), con.cursor().execute("SELECT 1")
    closed.close()
    with con.execute("SELECT 2") as cursor:
        assert cursor.fetchall() == [(2,)]
    assert con.execute("SELECT 3").fetchall() == [(3,)]
    uses = [closed.fetchall, lambda: closed.execute("SELECT 1"), lambda: closed.executemany("SELECT 1", [])]
    assert {type(raised(use)) for use in uses} == {InterfaceError}
    con.close()
    con.close()
    uses = [left_open.fetchone, con.cursor, con.commit, con.rollback, con.table_columns, lambda: con.model("m")]
    uses += [lambda: con.execute("SELECT 1"), lambda: con.call("TreeRules", on="m")]
    assert {type(raised(use)) for use in uses} == {InterfaceError}


def test_a_transaction_may_end_before_it_begins(con):
    con.rollback()
    con.commit()
    con.execute(f"BEGIN; {TABLE}")
    con.rollback()
    assert con.table_columns() == {}


def test_autocommit_reaches_psycopg(connected):
    con = connected("postgresql")
    con.autocommit = False
    con.execute(TABLE)
    con.rollback()
    assert con.table_columns() == {}
