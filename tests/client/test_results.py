"""Every way of reading a result gives its own statement's rows, whatever else uses the connection."""

import logging

import duckdb
import ibis
import pandas as pd
import pytest
from support import load, mixed_table

import indb_trees
from indb_trees import Error, ProgrammingError

TABLE = "CREATE TABLE t AS SELECT i AS id, i % 7 AS x, i % 7 > 2 AS y FROM generate_series(1, 3000) AS r(i)"
TRAIN = "SELECT * FROM DecisionTree (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y') IDColumn('id') {})"
QUERIES = [
    "SELECT id FROM t",
    "SELECT id FROM Predict (ON t ON m USING IDColumn('id'))",
    "SELECT id FROM t, DecisionTree (ON t USING ResponseColumn('y') ReturnModel('t')) WHERE kind = 'model' ORDER BY 1",
]
IDS = list(range(1, 3001))


@pytest.fixture
def raw():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


@pytest.fixture(params=["owned", "shared", "postgresql"])
def trained(request, raw, connected):
    con = {"owned": lambda: connected("duckdb"), "shared": lambda: indb_trees.connect(raw)}.get(
        request.param, lambda: connected("postgresql")
    )()
    con.execute(f"{TABLE}; {TRAIN.format('')}")
    return con


def chunks(reader):
    return [id for frame in iter(lambda: reader.fetch_df_chunk()["id"].tolist(), []) for id in frame]


READERS = {
    "df": lambda reader: reader.df()["id"],
    "fetchdf": lambda reader: reader.fetchdf(date_as_object=True)["id"],
    "fetch_df": lambda reader: reader.fetch_df()["id"],
    "fetch_df_chunk": chunks,
    "fetchnumpy": lambda reader: reader.fetchnumpy()["id"],
    "to_arrow_table": lambda reader: reader.to_arrow_table()["id"].to_pylist(),
    "fetch_arrow_table": lambda reader: reader.fetch_arrow_table()["id"].to_pylist(),
    "arrow": lambda reader: reader.arrow().read_all()["id"].to_pylist(),
    "to_arrow_reader": lambda reader: reader.to_arrow_reader(100).read_all()["id"].to_pylist(),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Arrow output")
@pytest.mark.parametrize("sql", QUERIES)
def test_every_reader_gives_the_unread_rows(trained, sql):
    for name, read in READERS.items():
        assert list(read(trained.execute(sql))) == IDS, name
        trained.execute(sql).fetchmany(5)
        assert list(read(trained)) == IDS[5:], name
        trained.execute(sql).fetchall()
        assert list(read(trained)) == [], name


@pytest.mark.filterwarnings("ignore:Arrow output")
@pytest.mark.parametrize("sql", QUERIES)
def test_a_result_becomes_a_polars_frame(trained, sql):
    assert trained.cursor().execute(sql).pl()["id"].to_list() == IDS


def test_the_connection_forwards_no_method_that_reads_its_own_result(raw):
    """This fails when DuckDB adds one."""
    con, names = indb_trees.connect(raw), [name for name in dir(raw) if "fetch" in name or "arrow_" in name]
    for name in [*(name for name in names if not name.startswith("_")), "df", "torch", "tf"]:
        assert isinstance(getattr(con, name).__self__, indb_trees.Cursor), name


OTHER_USES = [
    lambda raw: raw.execute("SELECT -id AS id FROM t"),
    lambda raw: raw.execute("SELECT -id AS id FROM t").fetchone(),
    lambda raw: raw.execute("SELECT -id AS id FROM t").fetchall(),
    lambda raw: raw.sql("SELECT 1").fetchall(),
    lambda raw: raw.execute("DELETE FROM t"),
    lambda raw: raw.register("frame", pd.DataFrame({"a": [1]})),
    lambda raw: raw.abort(),
    lambda raw: indb_trees.connect(raw).execute("SELECT -id AS id FROM t").fetchone(),
]


@pytest.mark.slow
@pytest.mark.parametrize("sql", QUERIES)
@pytest.mark.parametrize("use", OTHER_USES)
def test_a_shared_connection_may_be_used_between_two_fetches(raw, sql, use):
    con = indb_trees.connect(raw)
    cursor = con.execute(f"{TABLE}; {TRAIN.format('')}; {sql}")
    first = cursor.fetchone()
    use(raw)
    assert [id for (id,) in [first, *cursor]] == IDS
    assert con.execute("SELECT 5").fetchall() == [(5,)]


@pytest.mark.slow
@pytest.mark.parametrize("sql", QUERIES)
@pytest.mark.parametrize(
    "use",
    [
        lambda con: con.cursor().execute("SELECT -id FROM t"),
        lambda con: con.register("frame", pd.DataFrame({"a": [1]})).execute("SELECT -id FROM t"),
        lambda con: con.begin().execute("SELECT -id FROM t"),
        lambda con: con.sql("SELECT -id FROM t").fetchall(),
        lambda con: con.table("t").fetchall(),
        lambda con: con.call("Predict", on=pd.DataFrame({"x": [1]}), model="m"),
        lambda con: con.model("m").rules(),
        lambda con: con.abort(),
    ],
)
def test_a_cursor_keeps_its_rows_while_the_connection_works(con, sql, use):
    cursor = con.execute(f"{TABLE}; {TRAIN.format('')}") and con.cursor().execute(sql)
    kept = use(con)
    first = cursor.fetchone()
    kept = [kept, con.cursor().execute("SELECT -id FROM t")]
    assert [id for (id,) in [first, *cursor]] == IDS and kept[1].fetchone() == (-1,)


def test_held_rows_keep_their_order_under_any_setting():
    raw = duckdb.connect(config={"threads": 4, "preserve_insertion_order": False})
    con, sql = indb_trees.connect(raw), "SELECT i FROM range(400000) AS r(i) ORDER BY hash(i)"
    expected = raw.execute(sql).fetchall()
    assert con.execute(sql).fetchall() == expected
    assert con.execute(sql).fetchmany(3) + [(i,) for i in con.df()["i"]] == expected


def test_a_result_streams_and_is_dropped_by_the_next(con):
    endless = con.execute("FROM range(1000000000000000)")
    assert endless.fetchone() == (0,)
    assert con.execute("SELECT 'next'").fetchall() == [("next",)]
    with pytest.raises(ProgrammingError):
        endless.fetchone()


def test_an_error_among_unread_rows_is_for_their_reader(con):
    cursor = con.cursor().execute("SELECT CASE WHEN i = 3000000 THEN error('late') END FROM range(3000001) r(i)")
    assert con.execute("SELECT 1").fetchall() == [(1,)]
    with pytest.raises(Error, match="late"):
        cursor.fetchall()


@pytest.mark.parametrize("method", ["sql", "query", "from_query"])
def test_sql_gives_a_relation_of_a_call(con, method, caplog):
    run, rows = getattr(con, method), con.execute(f"{TABLE}; FROM t").df()
    messages = run(TRAIN.format(""))
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        assert messages.fetchall() == messages.fetchall() and "model created" in messages.df()["message"][0]
    assert not caplog.messages
    scored = run("FROM Predict (ON (FROM rows WHERE id <= ?) ON m USING Accumulate('y'))", params=[70], alias="s")
    assert scored.filter("s.prediction = y").shape == (70, 2)
    assert run("FROM rows").shape == rows.shape and run("FROM range(1000000000000000)").limit(1).fetchall() == [(0,)]
    assert run("SET dialect = 'teradata'; SEL 7 / 2").fetchall() == [(3,)]
    con.execute(TRAIN.format("DropOutputTable('true') MaxDepth(1) InputColumns('id')").replace("IDColumn('id')", ""))
    with pytest.raises(duckdb.Error, match="has changed"):
        scored.fetchall()


def test_sql_gives_a_spark_data_frame_of_a_call(connected, spark):
    con = connected("spark")
    load(con, mixed_table(60))
    assert "model created" in con.sql(TRAIN.format("MaxDepth(1)")).first().message
    assert (
        con.sql("SELECT * FROM Predict (ON t ON m)").count() == con.sql("SELECT * FROM {t}", t=con.table("t")).count()
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("client", ["duckdb", "ibis"])
def test_a_data_frame_needs_no_replacement_scans(raw, client):
    if client == "ibis":
        raw = (backend := ibis.duckdb.connect()).con
    raw.execute("SET python_enable_replacements = false")
    con, frame = indb_trees.connect(raw), mixed_table(100)
    con.call("DecisionTree", on=frame, out="m", response_column="y", validation_table=frame, prune="reducederror")
    assert con.call("Predict", on=frame, model="m").df().shape == (100, 1)
    assert raw.execute("SHOW TABLES").fetchall() == [("m",)]
    if client == "ibis":
        load(con, frame)
        con.execute("CREATE VIEW scores AS FROM Predict (ON t ON m)")
        assert backend.table("scores").count().execute() == 100


def test_a_data_frame_leaves_no_view(con):
    con.call("DecisionTree", on=mixed_table(100), out="m", response_column="y")
    assert con.call("Predict", on=mixed_table(9000), model="m").fetchone()
    with pytest.raises(Error, match="no column"):
        con.call("DecisionTree", on=mixed_table(100), out="n", response_column="z")
    assert con.execute("SHOW TABLES").fetchall() == [("m",)]


@pytest.fixture
def attached(con, tmp_path):
    con.execute(f"ATTACH '{tmp_path}/a.duckdb'; ATTACH '{tmp_path}/b.duckdb'; {TABLE}")
    con.execute("CREATE TABLE a.notes (message VARCHAR); CREATE TABLE b.notes (message VARCHAR)")
    return con


INTO_A = TRAIN.format("").replace("(m)", "(a.m)")


@pytest.mark.parametrize(
    "sql",
    [
        f"CREATE TABLE b.result AS {INTO_A}",
        f"CREATE OR REPLACE TABLE result AS {INTO_A}",
        f"INSERT INTO b.notes {INTO_A}",
        f"SET search_path = 'memory.main,b.main'; WITH c AS ({INTO_A}) INSERT INTO notes FROM c",
        f"DELETE FROM b.main.notes WHERE message IN ({INTO_A})",
        f"CREATE TABLE b.result AS FROM Unpivoting (ON ({INTO_A}) USING TargetColumns('message'))",
        "FROM XGBoost (ON t OUT TABLE OutputTable (a.m) OUT TABLE HistoryTable (b.h) USING ResponseColumn('y'))",
        f"{INTO_A} UNION ALL {INTO_A.replace('a.m', 'b.m')}",
        f"BEGIN; INSERT INTO b.notes VALUES ('x'); {INTO_A}",
    ],
)
def test_two_databases_are_refused_before_training(attached, sql, caplog):
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"), pytest.raises(Error, match=r"one at a time|single attached"):
        attached.execute(sql)
    assert "GROUP BY" not in caplog.text


@pytest.mark.parametrize(
    "sql",
    [
        f"CREATE TABLE A.result AS {INTO_A}",
        f"CREATE TEMPORARY TABLE result AS {INTO_A}",
        f"CREATE TEMPORARY TABLE notes (message VARCHAR); INSERT INTO notes {INTO_A}",
        f"SET search_path = 'memory.main,a.main'; INSERT INTO notes {INTO_A}",
        f"BEGIN; INSERT INTO a.notes {INTO_A}; COMMIT",
        f"CREATE TABLE b.result AS {TRAIN.format('').replace('OUT', 'OUT VOLATILE')}; CREATE TABLE a.m AS FROM m",
    ],
)
def test_one_database_and_temporary_tables_go_together(attached, sql):
    attached.execute(sql)
    assert attached.model("a.m").depth == 1


@pytest.mark.parametrize("reader", ["df", "fetchall", "to_arrow_table"])
def test_rows_that_a_later_statement_replaced_are_not_read_as_none(con, reader):
    earlier = con.execute("SELECT 1")
    con.execute("SELECT 2")
    with pytest.raises(indb_trees.ProgrammingError, match="has run another statement"):
        getattr(earlier, reader)()
