"""Teradata's statements and their meaning, BTEQ's lines, and DuckDB's own SQL beside them."""

import datetime
import logging
import random
from pathlib import Path

import duckdb
import pytest
from support import load

import indb_trees
from indb_trees import Error
from indb_trees.cli.main import main
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.syntax.script import parse_script
from indb_trees.syntax.tokens import tokenize

TABLE = """CREATE TABLE t AS SELECT i::INTEGER AS a, i / 4 AS f, ['x', 'x  ', 'y'][i % 3 + 1] AS s,
    DATE '2020-01-01' + i::INTEGER AS d FROM range(12) r(i)"""


@pytest.fixture(autouse=True)
def table(con):
    con.execute(TABLE)


@pytest.fixture
def teradata(con):
    return indb_trees.connect(con._engine.connection, dialect="teradata")


def rows(con, sql, parameters=None):
    return con.execute(sql, parameters).fetchall()


EXPRESSIONS = [
    ("7 / 2", 3),
    ("-7 / 2", -3),
    ("7 / 2.0", 3.5),
    ("a / 2 * 2", 6),
    ("f / 2", 0.875),
    ("(SELECT sum(a) / count(*) FROM t)", 5),
    ("CAST(f AS INTEGER)", 1),
    ("CAST(-2.7 AS SMALLINT)", -2),
    ("CAST('2.7' AS BYTEINT)", 2),
    ("CAST(2.9999999999999996e0 AS INT)", 2),
    ("CAST(123456789e0 AS INT)", 123456789),
    ("CAST(9007199254740993 AS BIGINT)", 9007199254740993),
    ("CAST(d AS INTEGER)", 1200108),
    ("CAST(a > 1 AS INTEGER)", 1),
    ("CAST(NULL AS INTEGER)", None),
    ("CAST((SELECT max(f) FROM t) AS INTEGER)", 2),
    ("CAST(CAST(CAST(CAST(CAST(f AS INT) + 0.5 AS INT) + 0.5 AS INT) + 0.5 AS INT) + 0.5 AS INT)", 1),
    ("TRYCAST('z' AS INTEGER)", None),
    ("CAST('abcdef' AS VARCHAR(3))", "abc"),
    ("CAST(0.1 AS FLOAT)", 0.1),
    ("CAST(16777217 AS REAL)", 16777217),
    ("CAST(a AS FLOAT) / 2", 3.5),
    ("CAST('2020-02-03' AS DATE FORMAT 'YYYY-MM-DD')", datetime.date(2020, 2, 3)),
    ("CAST('X' AS VARCHAR(5) CHARACTER SET UNICODE NOT CASESPECIFIC) = s", True),
    ("s = 'x'", True),
    ("'x ' <> s", False),
    ("s || '' >= 'x    '", True),
    ("s IN ('q', 'x ')", True),
    ("s IS NOT IN ('q', 'x')", False),
    ("s NOT IN (SELECT 'x' AS one)", False),
    ("s BETWEEN 'a' AND 'x'", True),
    ("s = (SELECT min(s) FROM t)", True),
    ("CASE s WHEN 'y' THEN 1 WHEN 'x' THEN 2 END", 2),
    ("CASE WHEN upper(t.s) = 'X' AND d = '2020-01-08' AND a = '7' THEN 1 END", 1),
    ("d > DATE '2020-01-01' + INTERVAL '1' DAY", True),
    ("s LIKE 'x'", False),
    ("length(s)", 3),
    ("a MOD 4", 3),
    ("a NE 7 OR a ^= 7 OR a LT 3", False),
    ("ZEROIFNULL(NULLIFZERO(a - 7)) + CHARACTERS(OREPLACE('aba', 'a', 'cc'))", 5),
    ("ADD_MONTHS(d, 1)", datetime.date(2020, 2, 8)),
    ("RANDOM(3, 3)", 3),
]


@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS)
def test_an_expression_has_teradatas_meaning(teradata, expression, expected):
    assert rows(teradata, f"SELECT {expression} FROM t WHERE a = 7") == [(expected,)]


def test_blanks_do_not_count_in_joins_and_updates(teradata):
    join = "SELECT count(*) FROM t JOIN t AS u ON t.s = u.s AND t.a = u.a + 1"
    assert rows(teradata, join) == [(4,)]
    assert "hash join" in rows(teradata, f"EXPLAIN {join}")[0][1].lower().replace("_", " ")
    teradata.execute("UPDATE t SET s = 'z ', f = a / 2 WHERE s = 'x' AND a > ?", [6])
    assert rows(teradata, "SELECT s, f FROM t WHERE s = 'z' ORDER BY a") == [("z ", 3), ("z ", 4), ("z ", 5)]


def test_duckdbs_own_sql_still_runs_in_the_teradata_dialect(teradata, tmp_path):
    path = tmp_path / "a.csv"
    teradata.execute(f"SET threads = 1; COPY (FROM t) TO '{path}' (FORMAT csv, DELIMITER ' ')")
    assert rows(teradata, f"SELECT count(*) / 5 FROM read_csv('{path}', delim = ' ', header = true)") == [(2,)]
    assert rows(teradata, "SELECT count(*) FROM (PIVOT t ON s IN ('y') USING sum(a) GROUP BY d)") == [(12,)]


QUERIES = [
    ("SELECT TOP 2 a FROM t ORDER BY a DESC", [11, 10]),
    ("SEL DISTINCT TOP 2 a / 6 FROM t ORDER BY 1", [0, 1]),
    ("SELECT TOP 25 PERCENT a FROM t ORDER BY a", [0, 1, 2]),
    ("SELECT max(a) FROM (SEL TOP 3 a FROM t ORDER BY a) AS x", [2]),
    ("WITH c AS (SEL TOP 1 a FROM t ORDER BY a) SEL a FROM c UNION ALL SEL TOP 1 99 FROM t", [0, 99]),
    ("SEL a FROM t WHERE a < 2 MINUS SEL 0", [1]),
    ("SELECT a FROM t WHERE a > 8 SAMPLE 3 ORDER BY t.a DESC", [11, 10, 9]),
    ("SELECT count(DISTINCT a) FROM (SELECT a FROM t SAMPLE 0.5) AS x", [6]),
    ("SELECT count(*) FROM (SELECT DISTINCT a / 3 FROM t SAMPLE 3) AS x", [3]),
    ("LOCKING ROW FOR ACCESS SELECT count(*) FROM t", [12]),
    ("DEL t WHERE a > 1; INS t (a) VALUES (5); UPD t SET a = a / 2; SEL a FROM t ORDER BY a", [0, 0, 2]),
    ("DELETE FROM t ALL; SELECT count(*) FROM t", [0]),
    ("RENAME TABLE t TO u; COLLECT STATS COLUMN (a) ON u; COLLECT STATISTICS u INDEX (a); SEL max(a) FROM u", [11]),
    ("CREATE SCHEMA other; DATABASE other; CREATE TABLE z AS main.t WITH DATA; SEL count(*) FROM other.z", [12]),
    ("BT; DEL t; ROLLBACK; BT; DEL FROM t WHERE a > 0; ET; SEL a FROM t", [0]),
    ("REPLACE VIEW v AS SEL 1 / 2 AS h; REPLACE VIEW v AS SEL 5 / 2 AS h; FROM v", [2]),
]


@pytest.mark.parametrize(("query", "expected"), QUERIES)
def test_a_query_in_teradatas_spelling(teradata, query, expected):
    assert [value for (value,) in rows(teradata, query)] == expected


CREATIONS = [
    ("MULTISET TABLE u AS (SELECT a / 6 AS h FROM t) WITH DATA", 12, False),
    ("SET TABLE u AS (SELECT a / 6 AS h FROM t) WITH DATA AND NO STATISTICS NO PRIMARY INDEX", 2, False),
    ("TABLE u, NO FALLBACK, CHECKSUM = DEFAULT (h) AS (SELECT a FROM t) WITH DATA PRIMARY INDEX i (h)", 12, False),
    ("VOLATILE MULTISET TABLE u AS (SEL a h FROM t) WITH DATA ON COMMIT PRESERVE ROWS", 12, True),
    ("MULTISET VOLATILE TABLE u, NO LOG AS (SEL a h FROM t) WITH DATA UNIQUE PRIMARY INDEX (h)", 12, True),
    ("SET GLOBAL TEMPORARY TABLE u AS (SEL a h FROM t) WITH NO DATA", 0, True),
    ("VOLATILE TABLE u AS (SEL a h FROM t) WITH DATA ON COMMIT DELETE ROWS", 0, True),
    ("FACT TABLE u DISTRIBUTE BY HASH(h) AS SELECT a AS h FROM t", 12, False),
    ("DIMENSION TABLE u (h INT) DISTRIBUTE BY REPLICATION", 0, False),
]


@pytest.mark.parametrize(("statement", "count", "is_temporary"), CREATIONS)
def test_create_table(teradata, statement, count, is_temporary):
    assert rows(teradata, f"CREATE {statement}; SELECT count(h) FROM u") == [(count,)]
    assert rows(teradata, "SELECT temporary FROM duckdb_tables() WHERE table_name = 'u'") == [(is_temporary,)]


def test_a_column_list_takes_teradatas_types(teradata):
    teradata.execute("""CREATE SET TABLE u, FALLBACK, NO BEFORE JOURNAL (
        a BYTEINT NOT NULL COMPRESS (0, 1), b FLOAT FORMAT '9.9' TITLE 'B', c NUMBER(5, 2) DEFAULT 1, d LONG VARCHAR,
        e CHAR(4) CHARACTER SET LATIN NOT CASESPECIFIC, f CLOB(99), g DATE FORMAT 'YY/MM/DD', h DOUBLE PRECISION
    ) UNIQUE PRIMARY INDEX (a); INSERT INTO u (a, e) VALUES (1, 'Ab')""")
    types = ["TINYINT", "DOUBLE", "DECIMAL(5,2)", "VARCHAR", "VARCHAR", "VARCHAR", "DATE", "DOUBLE"]
    assert [row[1] for row in rows(teradata, "HELP TABLE u")] == types
    assert rows(teradata, "RENAME TABLE u TO w; SEL c FROM w WHERE e = 'aB '") == [(1,)]
    with pytest.raises(Error, match="uplicate"):
        teradata.execute("INSERT INTO w (a) VALUES (1)")


def test_a_set_table_stays_a_set(teradata):
    teradata.execute("CREATE SET TABLE u (h INT); INSERT INTO u SELECT a / 6 FROM t; INSERT INTO u SELECT a / 4 FROM t")
    teradata.execute("CREATE TABLE w (h INT); INSERT INTO w SELECT a / 6 FROM t")
    assert rows(teradata, "SELECT (SELECT count(*) FROM u), (SELECT count(*) FROM w)") == [(3, 12)]


@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
@pytest.mark.parametrize(
    "change",
    [
        "COMMENT ON TABLE u IS 'Don''t drop'",
        "COMMENT ON TABLE U AS 'Don''t drop'; COMMENT ON TABLE u IS NULL; COMMENT ON TABLE \"u\" IS 'Don''t drop'",
        "RESET dialect; COMMENT ON TABLE u IS 'Don''t drop'; SET dialect = 'teradata'",
        "COMMENT ON TABLE u IS 'Don''t drop'; ALTER TABLE u ADD b INT; ALTER TABLE u DROP b",
        "RENAME TABLE u TO w; COMMENT ON TABLE w IS 'Don''t drop'; RENAME TABLE w TO u",
    ],
)
def test_a_set_table_stays_a_set_under_a_new_comment(connected, name, change):
    con = connected(name, dialect="teradata")
    con.execute(f"CREATE SET TABLE u (h INT); {change}; INSERT INTO u SELECT 1 UNION ALL SELECT 1")
    assert rows(con, "SELECT count(*) FROM u") == [(1,)]
    comment = "obj_description('u'::regclass)" if name == "postgresql" else "comment FROM duckdb_tables()"
    assert rows(con, f"SELECT {comment}") == [("Don't drop Teradata SET table.",)]


def test_a_set_table_is_the_one_that_its_name_finds(teradata):
    teradata.execute("CREATE SCHEMA a; CREATE SCHEMA b; CREATE SET TABLE b.u (h INT); SET search_path = 'a,b'")
    assert rows(teradata, "INSERT INTO u VALUES (1), (1); SELECT count(*) FROM u") == [(1,)]
    teradata.execute("CREATE TABLE a.u (h INT); COMMENT ON TABLE u IS 'plain'")
    assert rows(teradata, "INSERT INTO u VALUES (1), (1); SELECT count(*) FROM u") == [(2,)]


def test_a_broken_unique_index_leaves_no_table(teradata):
    with pytest.raises(Error, match="uplicate"):
        teradata.execute("CREATE TABLE u AS (SELECT s FROM t) WITH DATA UNIQUE PRIMARY INDEX (s)")
    assert rows(teradata, "SHOW TABLES") == [("t",)]


def test_rows_last_until_the_commit(teradata):
    teradata.execute("CREATE VOLATILE TABLE u (h INT) ON COMMIT DELETE ROWS; COMMENT ON TABLE u IS 'brief'")
    assert rows(teradata, "BT; INSERT INTO u VALUES (1); SELECT count(*) FROM u") == [(1,)]
    teradata.commit()
    assert rows(teradata, "SELECT count(*) FROM u") == [(0,)]


def test_an_on_query_may_be_teradatas(teradata):
    query = "SELECT * FROM Unpivoting (ON (SEL TOP 1 a / 2 AS top FROM t WHERE a > ?) USING TargetColumns(top))"
    assert rows(teradata, query, [10]) == [("top", "5")]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SEL TOP 2 WITH TIES a FROM t ORDER BY a", "WITH TIES"),
        ("SEL a, SAMPLEID FROM t SAMPLE 0.7, 0.3", "TD_TrainTestSplit"),
        ("SEL CAST('1/2/3' AS DATE FORMAT 'YY/MM/DD')", "FORMAT"),
        ("DROP TABLE t;\n.IF ERRORCODE <> 0 THEN .GOTO done", r"\.IF"),
        ("DROP TABLE t;\n.run file = secret", r"\.RUN"),
        ("SEL " + "(" * 5000, "nest"),
    ],
)
def test_what_is_not_supported_is_refused_by_name_before_anything_runs(teradata, sql, message):
    with pytest.raises(Error, match=message) as caught:
        teradata.execute(sql)
    assert "secret" not in str(caught.value) and rows(teradata, "SHOW TABLES") == [("t",)]


@pytest.mark.parametrize(
    "logon",
    [".LOGON host/me,it's;secret", ".logon host/me\r\nsecret", "LOGON host/me,secret;", "SEL 1\n.LOGON h/me,secret"],
)
def test_bteqs_lines_are_skipped_without_their_password(logon, tmp_path, capsys, caplog):
    script = tmp_path / "a.bteq"
    script.write_text(f"{logon}\n.SET WIDTH 200;\nSEL 7 / 2 AS x;\nSEL 5 AS y;\n.LOGOFF\n.QUIT 0\nDROP TABLE nothing;")
    with caplog.at_level(logging.DEBUG):
        assert main(["--dialect", "teradata", "-f", str(script)]) == 0
    output = capsys.readouterr()
    assert "3" in output.out and "5" in output.out and "skipped BTEQ's .LOGON" in caplog.text
    assert "secret" not in output.out + output.err + caplog.text


@pytest.mark.parametrize(
    ("statement", "column"),
    [
        ("SELECT 1,\n  nothing FROM range(1)", 3),
        ("SEL TOP 1 1 / 2,\n  1, nothing FROM range(1)", 6),
        ("SELECT 1 FROM\n  range(1) r WHERE WHERE", 20),
        ("SELECT * FROM\n  XGBoost (ON range(1) USING Nothing(1))", 30),
    ],
)
def test_an_error_names_the_file_the_line_and_the_column(statement, column, tmp_path, capsys):
    script, database = tmp_path / "a.sql", str(tmp_path / "a.duckdb")
    script.write_text(f"CREATE TABLE before (a INT);\n{statement};\nCREATE TABLE after (a INT);")
    assert main([database, "--dialect", "teradata", "-f", str(script)]) == 1
    assert capsys.readouterr().err.startswith(f"{script}:3:{column}: ")
    assert rows(duckdb.connect(database), "SHOW TABLES") == [("before",)]


WORDS = "CREATE TABLE w AS SELECT 1 AS top, 3 AS sel, 5 AS sample, 7 AS mod, 9 AS eq, 1 AS number, 1 AS byte"
DUCKDB = [
    "SELECT top, sel, sample, mod, eq, number, byte FROM w",
    "SELECT top + 1 / 2, (sel) / 2, (sel * 2) / 3, (sel - 1) / 2 FROM w",
    "SELECT top top, sel sel, sample sample, mod mod FROM w sel",
    "SELECT mod(top, 2) / 2, list(sel ORDER BY top) FROM w GROUP BY ALL",
    "SELECT count(*) / 5 FROM t USING SAMPLE 100%",
    "SELECT count(*) / 5 FROM t TABLESAMPLE 100 PERCENT",
    "SELECT 'SEL TOP 1 1 / 2; .LOGON' AS volatile, $$ CAST(1 AS BYTEINT) $$, 1 / 2 -- MULTISET",
    "SELECT 1 / 2 /* SEL /* BYTEINT */ */, CAST(2.5 AS INTEGER), 0.1::FLOAT, 'a' = 'a ' AS number",
    "CREATE TEMP TABLE u (number INT, byte REAL DEFAULT 1 / 2) ON COMMIT PRESERVE ROWS; DESCRIBE u",
    "CREATE TABLE u AS (SELECT 1 / 2 AS data) WITH DATA; FROM u",
    "CREATE TABLE u AS FROM w; ALTER TABLE u RENAME TO database; SELECT top / 2 FROM database",
    "CREATE MACRO nvl(a, b := 2) AS a / b; SELECT nvl(1)",
    "CREATE TYPE number AS DOUBLE; SELECT CAST(1 AS number), 1 / 2",
    "CREATE INDEX i ON t (a); DELETE FROM t WHERE a / 2 = 1; SELECT count(*) FROM t",
    "CREATE OR REPLACE VIEW v AS SELECT * REPLACE (a / 2 AS a) FROM t; FROM v",
    "SET VARIABLE top = 1 / 2; SELECT getvariable('top') IS NOT NULL",
    "PIVOT t ON s USING sum(a / 2) GROUP BY f ORDER BY ALL",
    "UNPIVOT w ON top, sel INTO NAME format VALUE title",
    "SELECT list_transform([1], lambda sel: sel / 2), {'top': 1 / 2}.top, [1, 2][1:], 5!",
    "SELECT w\n.top / 2, w.sel FROM w",
    "SELECT x: 1 / 2, number FROM w WHERE top IS DISTINCT FROM 1e0 / 2",
    "WITH RECURSIVE sel AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM sel WHERE n < 3) SELECT n / 2 FROM sel",
    "BEGIN; INSERT INTO w BY NAME SELECT 5 / 2 AS number; COMMIT; FROM w",
    "PREPARE lock AS SELECT $1 / 2 AS number; EXECUTE lock(3)",
    'SELECT e\'\\\'; SEL\', "BYTEINT" FROM (SELECT 1 / 2 AS "BYTEINT")',
    "MERGE INTO t USING w ON a = top WHEN MATCHED THEN UPDATE SET f = number / 2; FROM t ORDER BY a",
]


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "SET dialect = 'teradata'; SEL 1; RESET dialect; "])
@pytest.mark.parametrize("sql", DUCKDB)
def test_valid_duckdb_keeps_its_meaning(con, sql, prefix):
    ours, own = con.execute(f"{prefix}{WORDS}; {sql}"), duckdb.connect().execute(f"{TABLE}; {WORDS}; {sql}")
    assert (ours.description, ours.fetchall()) == (own.description, own.fetchall())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT top, sel, sample, mod, eq, number, byte FROM w ORDER BY sel DESC, mod NULLS LAST",
        "SELECT lt.top FROM w lt LEFT JOIN w sel ON lt.top = sel.top CROSS JOIN w ge ORDER BY 1",
        "SELECT top FROM w eq UNION SELECT top FROM w ne GROUP BY 1 LIMIT mod(5, 3)",
        "INSERT INTO w SELECT * FROM w ORDER BY ALL; FROM w",
        "INSERT INTO w BY NAME SELECT 5 AS number GROUP BY ALL; FROM w",
        "SELECT list_transform([1], lambda sel: sel), count(*) FROM w USING SAMPLE 5",
    ],
)
def test_the_teradata_dialect_leaves_duckdbs_spellings_alone(teradata, sql):
    assert rows(teradata, f"{WORDS}; {sql}") == rows(duckdb.connect(), f"{WORDS}; {sql}")


@pytest.mark.parametrize("seed", range(4))
def test_the_parser_raises_only_our_error(con, seed):
    scripts = [path.read_text() for path in sorted((Path(__file__).parents[2] / "examples").rglob("*.sql"))]
    pieces = [[t.text for t in tokenize(sql)] for script in [*scripts, *DUCKDB] for sql in script.split(";")]
    words = [word for piece in pieces for word in piece]
    words += [
        "CASE",
        "END",
        "IN",
        "BETWEEN",
        "SAMPLE",
        "RENAME",
        "?",
        "$0",
        "'",
        "::",
        "OVER",
        "ALL",
        "HELP",
        "ADD",
    ] * 20
    draw, refused = random.Random(seed), 0
    for _ in range(1500):
        tokens = list(draw.choice(pieces))
        for _ in range(draw.randint(1, 4)):
            at = draw.randint(0, len(tokens))
            tokens[at : at + draw.choice([0, 1, 1, 3, 99])] = draw.choices(words, k=draw.randint(0, 2))
        try:
            parse_script(" ".join(tokens), DuckDBDialect(), is_teradata=draw.random() < 0.5)
        except Error as error:
            refused += bool(str(error))
    assert 100 < refused < 1400


def test_help_comes_from_the_catalogue(con):
    assert {"XGBoost", "TD_ROC", "AutoTune"} <= set(con.execute("HELP FUNCTIONS").df()["function"])
    arguments = con.execute("help function db.td_xgboost;").df().set_index("name")
    assert arguments.loc["ShrinkageFactor", ["other_names", "default_value"]].tolist() == ["LearningRate", "0.5"]
    with pytest.raises(Error, match="Did you mean XGBoost"):
        con.execute("HELP FUNCTION XGBost")


@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
@pytest.mark.parametrize("dialect", ["default", "teradata"])
def test_help_needs_no_keyword(connected, name, dialect):
    con = connected(name, dialect=dialect)
    for sql in ("HELP", "help;", "HELP FUNCTION", "/* what is there */ HELP", "\ufeff-- a\r\tHELP"):
        assert rows(con, sql) == rows(con, "HELP FUNCTIONS")
    for sql in ("HELP XGBoost", "help 'xgboost'", 'HELP "XGBoost"', "HELP FUNCTIONS XGBoost"):
        assert rows(con, sql) == rows(con, "HELP FUNCTION XGBoost")
    for sql, message in [("HELP XGBost", "Did you mean XGBoost"), ("HELP me now", "Write HELP"), ("HELP 1", "a name")]:
        with pytest.raises(Error, match=message):
            con.execute(sql)


# What docs/engines.md lists as refused, or as having the engine's own meaning.
REFUSED = {
    "postgresql": ["TRYCAST", "NOT CASESPECIFIC", "PERCENT"],
    "spark": ["PERCENT", "SET TABLE", "SET GLOBAL", "UNIQUE", "DELETE ROWS"],
}
NOT_ALIKE = {
    "postgresql": ["IN (SELECT 'x'", "(SELECT min(s)", "CASE s ", "main.t", "; FROM v", "ADD_MONTHS", "sum(a) /"],
    "spark": ["main.t", "; FROM v", "DEL", "RENAME TABLE t TO u"],
}


@pytest.mark.parametrize("name", ["postgresql", "spark"])
def test_teradatas_sql_on_another_engine(con, connected, name, subtests):
    other = connected(name, dialect="teradata")
    cases = [(f"SELECT {expression} FROM t WHERE a = 7", [value]) for expression, value in EXPRESSIONS]
    cases += [(f"CREATE {statement}; SELECT count(h) FROM u", [count]) for statement, count, _ in CREATIONS]
    cases += [("SELECT a / 6 FROM t GROUP BY a / 6 HAVING sum(a) / 9 = 5 AND min(s) = 'x '", [1])] * (name == "spark")
    cases += [("SELECT count(*) FROM t JOIN t AS u ON t.s = u.s AND t.a = u.a / 1 + 1", [4])] * (name == "spark")
    cases += [*QUERIES, ("SELECT 2 + 7 * 3 / 2 MOD 4 * -3 / (1 + 1), -7 / -2 / 2", [-1])]
    load(other, rows := con.execute("FROM t").df().assign(d=lambda frame: frame["d"].dt.date))
    for sql, expected in cases:
        if any(part in sql for part in NOT_ALIKE[name]):
            continue
        with subtests.test(sql):
            if any(part in sql.replace("MULTISET", "") for part in REFUSED[name]):
                with pytest.raises(Error, match="is not supported on"):
                    other.execute(sql)
                continue
            assert [value for value, *_ in other.execute(sql).fetchall()] == expected
        if not sql.startswith("SEL"):
            other.execute("DROP TABLE IF EXISTS u")
            load(other, rows)
    assert {"a", "f", "s", "d"} <= {name for name, *_ in other.execute("HELP TABLE t").fetchall()}
