"""Every way of scoring equals Predict on DuckDB: views, macros, and `to_sql` on each of its databases."""

import json
import sqlite3
import unicodedata
from datetime import date, time
from decimal import Decimal
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import KINDS, load, train

from indb_trees import Error
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.postgresql.dialect import PostgreSQLDialect
from indb_trees.score import predictions as scoring

pytestmark = pytest.mark.slow

WAYS = ["view", "macro", "duckdb", "sqlite", "postgresql", "spark"]
quoted = DuckDBDialect().name

# An input that rises with the integer `n`, and how another table may hold it. There it is `x`.
NUMBERS = [
    "x::VARCHAR",
    "' ' || x || ' '",
    "x::FLOAT",
    "x::DECIMAL(18, 4)",
    "x::INTEGER",
    "nullif(x, x) + 'nan'::DOUBLE",
]
INPUTS = {
    "n / 7": NUMBERS,
    "n": NUMBERS,
    "(n / 10)::FLOAT": ["x::DOUBLE"],
    "(n / 10)::DECIMAL(9, 1)": ["x::DOUBLE", "x::VARCHAR"],
    "n > 3": ["x::INTEGER"],
    "DATE '1969-12-28' + n": ["x::TIMESTAMP", "x::VARCHAR"],
    "TIMESTAMP '2021-03-04 05:06:07' + to_microseconds(n * 300)": ["x::VARCHAR"],
    "TIMESTAMPTZ '2021-11-07 04:30:00+00' + to_minutes(n * 30)": [],
}
# With so few values they might be booleans, and they differ only in their last digit.
FEW_CUTS = [
    "0.3e0 + n % 2 * 6e-17",
    "(0.3 + n % 2 * 3e-8)::FLOAT",
    "[-1e-310, 1e-310, 2e-310][1 + n % 3]",
    "[-0.5, 0.5, 'nan'::DOUBLE][1 + n % 3]",
]
CATEGORIES = {
    "['a', 'A', 'it''s \\ ${x} 100%', '\"`', 'é', 'Việt', '名', ''][n + 1]": [
        "' ' || x || '  '",
        "replace(x, 'é', 'e' || chr(769))",
        "upper(x)",
    ],
    "['01', '2', '3.5', 'x', '5', '6', '7', '8'][n + 1]": ["TRY_CAST(x AS DOUBLE)", "TRY_CAST(x AS INTEGER)"],
    "n - 2": ["x::DOUBLE", "x || '.0'", "x::DECIMAL(9, 2)", "x + 4"],
    "9007199254740993 + n": ["x::VARCHAR"],
    "n / 4": ["x::VARCHAR", "x::FLOAT"],
    "n % 2 = 0": ["x::INTEGER", "if(x, 'Yes', 'f')"],
    "DATE '2020-01-01' + n": ["x::VARCHAR"],
}
# The second row has the names of our own columns.
NAMES = [
    *["Income", 'Net "pay"', "a.b", "select", "größe", "True", "passing x"],
    *["x0", "x1", "c0", "v0", "s0", "p0", "t0", "n0", "prob", "label", "value", "key", "row_id", "own", "here", "item"],
]
# Of the number `signal`.
RESPONSES = [
    "signal",
    "['Low', 'it''s', 'é ü'][1 + floor(signal)::INTEGER % 3]",
    "signal > 9",
    "floor(signal)::INTEGER % 3 - 1",
    "DATE '2020-01-01' + floor(signal)::INTEGER % 2",
    "signal / 3",
    "(floor(signal) % 2 + 0.5)::DECIMAL(3, 1)",
]


def rows_of(con, table):
    return con.execute(f"FROM {table}").fetchall()


def types_of(con, table):
    return {name: type for name, type, *_ in con.execute(f"DESCRIBE {table}").fetchall()}


def fetched(cursor):
    return [column[0] for column in cursor.description], cursor.fetchall()


def in_sqlite(con, table="u"):
    """A copy of the table, with times as ISO text."""

    def plain(value):
        return str(value) if isinstance(value, date | time) else float(value) if isinstance(value, Decimal) else value

    other, names = sqlite3.connect(":memory:"), types_of(con, table)
    other.execute(f"CREATE TABLE u ({', '.join(f'{quoted(name)} COLLATE NOCASE' for name in names)})")
    other.executemany(
        f"INSERT INTO u VALUES ({', '.join('?' * len(names))})", [[*map(plain, row)] for row in rows_of(con, table)]
    )
    return other


def in_postgresql(con, server):
    """A copy of the table u, whose text is blind to case."""
    server.execute("CREATE COLLATION pg_temp.blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    types = {name: PostgreSQLDialect().type(type) for name, type in types_of(con, "u").items()}
    columns = (f"{quoted(name)} {type.replace('text', 'text COLLATE pg_temp.blind')}" for name, type in types.items())
    server.execute(f"CREATE TABLE u ({', '.join(columns)})")
    with server.cursor().copy("COPY u FROM STDIN") as copy:
        for row in rows_of(con, "u"):
            copy.write_row(row)
    server.execute("SET LOCAL jit = off; SET LOCAL extra_float_digits = -14; SET LOCAL DateStyle = 'German, MDY'")


@pytest.fixture
def score(con, request, tmp_path):
    """Scores the table u with the model m in one of the WAYS. It returns the columns' names and the rows."""

    def score(way):
        model, name = con.model("m"), f"s{uuid4().hex}"
        if way == "view":
            con.execute(f"CREATE VIEW {name} AS {predict_sql(con)}")
            return fetched(con.execute(f"FROM {name}"))
        if way == "macro":
            return fetched(con.execute(f"FROM PublishModel (ON m USING Name({name})); FROM {name}('u')"))
        sql = model.to_sql("u", way)
        if way == "duckdb":
            return fetched(con.execute(sql))
        if way == "sqlite":
            return fetched(in_sqlite(con).execute(sql))
        if way == "postgresql":
            with (server := request.getfixturevalue("postgresql")).transaction(force_rollback=True):
                in_postgresql(con, server)
                return fetched(server.execute(sql, binary=True, prepare=False))
        session = request.getfixturevalue("spark")
        con.execute(f"COPY u TO '{tmp_path / name}' (FORMAT parquet)")
        session.read.parquet(str(tmp_path / name)).createOrReplaceTempView("u")
        try:
            result = session.sql(sql)
            return result.columns, list(map(tuple, result.collect()))
        finally:
            session.catalog.dropTempView("u")

    return score


def predict_sql(con):
    labels = con.model("m").header.labels
    classes = f"OutputProb('t') Responses({DuckDBDialect().texts(labels)})" if labels else ""
    return f"SELECT id, prediction, * EXCLUDE (id, prediction) FROM Predict (ON u ON m USING IDColumn('id') {classes})"


def assert_as_predict(con, way, found):
    """The table's first column is `id`."""
    (names, rows), labels = found, con.model("m").header.labels
    width, expected = 1 + len(labels), sorted(con.execute(predict_sql(con)).fetchall())
    if way != "view":
        assert names == [*types_of(con, "u"), "prediction", *(f"prob_{label}" for label in labels)]
        rows = [(row[0], *row[-width:]) for row in rows]
    rows = sorted(rows)
    assert [row[0] for row in rows] == [row[0] for row in expected]
    numbers = slice(2, None) if labels else slice(1, 2)
    np.testing.assert_allclose(
        [row[numbers] for row in rows], [row[numbers] for row in expected], rtol=1e-9, atol=1e-12, err_msg=way
    )
    if labels:
        # SQLite has only numbers and text.
        classes = [row[1] for row in expected]
        if way == "sqlite":
            classes = [{bool: int, date: str, Decimal: float}.get(type(own), type(own))(own) for own in classes]
        assert repr([row[1] for row in rows]) == repr(classes)


def generate(con, seed):
    """A table t, a model m of it, and a table u of other rows, which holds each input in some other way."""
    random, forms = np.random.default_rng(seed), {**INPUTS, **CATEGORIES}
    # The seeds take all the inputs, responses and kinds of model in turn.
    chosen = [list(forms)[(seed + step) % len(forms)] for step in (0, 5, 10)]
    names = [quoted(name) for name in random.choice(NAMES, len(chosen), replace=False)]
    for table in ("t", "u"):
        draws = pd.DataFrame(random.integers(0, 8, (150, len(chosen)))).add_prefix("n")
        signal = draws.sum(axis=1) + random.random(150)
        load(con, draws.mask(random.random(draws.shape) < 0.1).assign(id=range(150), signal=signal), "draws")
        items = []
        for at, (form, name) in enumerate(zip(chosen, names, strict=True)):
            change = random.choice(["x", *forms[form]]) if table == "u" else "x"
            items.append(f"(SELECT {change} FROM (SELECT {form} AS x FROM (SELECT n{at}::INTEGER AS n))) AS {name}")
        response = RESPONSES[seed % len(RESPONSES)]
        con.execute(
            f"CREATE OR REPLACE TABLE {table} AS SELECT id, {', '.join(items)}, {response} AS y FROM draws ORDER BY id"
        )
    function, arguments = KINDS[(seed + seed // len(KINDS)) % len(KINDS)]
    if categories := [name for form, name in zip(chosen, names, strict=True) if form in CATEGORIES]:
        arguments += f" CategoricalInputs({DuckDBDialect().texts(categories)})"
    model_type = "regression" if response in ("signal", "signal / 3") else "classification"
    train(con, function, f"IDColumn('id') InputColumns('[1:3]') ModelType('{model_type}') {arguments}")


@pytest.mark.parametrize("seed", range(14))
def test_generated_models_score_generated_tables_as_predict_does(con, score, seed, monkeypatch):
    generate(con, seed)
    # Every third model counts as too large to compile.
    for way in WAYS[:-1]:
        with monkeypatch.context() as patch:
            patch.setattr(scoring, "MAX_COMPILED_NODES", 0 if seed % 3 == 0 else 50_000)
            found = score(way)
        assert_as_predict(con, way, found)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_generated_models_on_spark(con, score, spark, seed, monkeypatch):
    generate(con, seed)
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "MAX_COMPILED_NODES", 0 if seed % 3 == 0 else 50_000)
        found = score("spark")
    assert_as_predict(con, "spark", found)


def one_input(con, form, arguments="", response="n % 3 = 0"):
    con.execute(
        f"CREATE TABLE t AS SELECT i AS id, {form} AS x, {response} AS y "
        "FROM (SELECT range AS i, (i % 8)::INTEGER AS n FROM range(80))"
    )
    train(con, "DecisionTree", f"IDColumn('id') InputColumns('x') {arguments}")


@pytest.mark.parametrize("way", WAYS[1:])
@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("n / 7", "'12 monkeys'"),
        ("n / 7", "DATE '2020-01-01'"),
        ("DATE '2020-01-01' + n", "20200101"),
        ("DATE '2020-01-01' + n", "'soon'"),
        ("chr(97 + n)", "1"),
    ],
)
def test_what_predict_refuses_is_refused(con, score, way, form, value):
    one_input(con, form)
    con.execute(f"CREATE TABLE u AS SELECT 1 AS id, {value} AS x")
    with pytest.raises(Error, match="model needs"):
        con.execute(predict_sql(con)).fetchall()
    with pytest.raises(Exception, match=r"model needs|double precision"):
        score(way)


def intervals_and_instants(con):
    """The instants span the hour that repeats in New York."""
    con.execute("""CREATE TABLE t AS SELECT range AS id, TIMESTAMPTZ '2021-11-07 04:30:00+00' + to_minutes(id % 8 * 30)
        AS moment, to_hours(id // 8 * 7) AS wait, (id % 8 * 10 + id // 8) / 7 AS y FROM range(80)""")
    train(con, "DecisionTree", "IDColumn('id') MaxDepth(12)")
    con.execute("CREATE TABLE u AS FROM t")


@pytest.mark.parametrize("way", ["macro", "duckdb", "postgresql"])
def test_intervals_and_instants(con, score, way):
    intervals_and_instants(con)
    con.execute("SET TimeZone = 'America/New_York'")
    assert_as_predict(con, way, score(way))


def test_intervals_and_instants_on_spark(con, spark):
    intervals_and_instants(con)
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    session.sql("""CREATE TEMPORARY VIEW u AS SELECT id, TIMESTAMP '2021-11-07 04:30:00Z' + id % 8 * INTERVAL 30 MINUTES
        AS moment, CAST(id div 8 * 7 AS INTERVAL HOUR) AS wait, 0 AS y FROM range(80)""")
    result = session.sql(con.model("m").to_sql("u", "spark"))
    assert_as_predict(con, "spark", (result.columns, result.collect()))


@pytest.mark.parametrize("way", WAYS[1:])
@pytest.mark.parametrize("name", ["prediction", "prob_true", "Prediction"])
def test_a_column_with_the_name_of_an_output_never_passes_for_it(con, score, way, name):
    one_input(con, "n")
    con.execute(f'CREATE TABLE u AS SELECT id, x, 7 AS "{name}" FROM t')
    if way in ("macro", "duckdb"):
        found = score(way)
        con.execute(f"ALTER TABLE u DROP {name}")
        assert_as_predict(con, way, found)
    elif (way, name) == ("postgresql", "Prediction"):
        assert_as_predict(con, way, score(way))
    else:
        with pytest.raises(Exception, match=r"(?i)ambiguous"):
            score(way)


@pytest.mark.parametrize("way", WAYS[1:])
@pytest.mark.parametrize("column", ["Income", "income", "salary"])
def test_an_imported_model_with_a_boolean_input_and_a_name_in_mixed_case(con, score, way, column):
    frame = pd.DataFrame({"id": range(40), "Income": np.arange(40) / 7, "owner": np.arange(40) % 2 == 0})
    con.import_model(DecisionTreeClassifier().fit(frame.iloc[:, 1:], frame["owner"] ^ (frame["id"] > 12)), "m")
    load(con, frame.rename(columns={"Income": column}), "u")
    if column == "salary":
        with pytest.raises(Exception, match="Income"):
            score(way)
    else:
        assert_as_predict(con, way, score(way))


@pytest.mark.parametrize("way", WAYS[1:])
def test_a_model_that_reads_no_input(con, score, way):
    one_input(con, "n", "MinNodeSize(1000)")
    con.execute("CREATE TABLE u AS FROM t")
    assert_as_predict(con, way, score(way))


@pytest.mark.parametrize("way", WAYS[1:])
def test_a_deep_tree(con, score, way):
    load(con, frame := pd.DataFrame({"id": range(40), "x": np.arange(40.0)}), "u")
    con.import_model(DecisionTreeRegressor().fit(frame[["x"]], (-3) ** frame["x"] / 1e9), "m")
    assert con.model("m").depth > 15
    assert_as_predict(con, way, score(way))


def test_long_labels_have_the_names_that_predict_gives_them_on_postgresql(connected):
    server = connected("postgresql")
    server.execute("CREATE TABLE t AS SELECT i AS x, repeat('É', 40) || (i > 9) AS y FROM generate_series(1, 20) i")
    train(server, "DecisionTree")
    labels = DuckDBDialect().texts(server.model("m").header.labels)
    expected = server.execute(f"SELECT * FROM Predict (ON t ON m USING OutputProb('t') Responses({labels}))").df()
    found = server.execute(server.model("m").to_sql("t", "postgresql")).df()
    pd.testing.assert_frame_equal(found[list(expected)], expected)


@pytest.mark.parametrize("form", [*INPUTS, *FEW_CUTS])
def test_how_postgresql_writes_a_value_does_not_change_its_reading(con, postgresql, form):
    one_input(con, form, response="n % 2 = 0 OR n = 5")
    con.execute("CREATE TABLE u AS FROM t")
    with postgresql.transaction(force_rollback=True):
        in_postgresql(con, postgresql)
        # Calcutta's IST would be read back as Israel's.
        for setting in ("extra_float_digits = -15", "DateStyle = 'German, MDY'", "TimeZone = 'Asia/Kolkata'"):
            postgresql.execute(f"SET LOCAL {setting}")
        found = fetched(postgresql.execute(con.model("m").to_sql("u", "postgresql"), binary=True, prepare=False))
    assert_as_predict(con, "postgresql", found)


def test_postgresqls_own_types_and_constant_columns(con, postgresql):
    con.execute(
        "CREATE TABLE t AS SELECT range AS id, id % 5 AS x, ['a', 'b'][1 + id % 2] AS kind, x + id % 2 / 3 AS y "
        "FROM range(50)"
    )
    train(con, "DecisionTree", "IDColumn('id')")
    con.execute("CREATE TABLE u AS SELECT id, x, 'b' AS kind FROM t")
    with postgresql.transaction(force_rollback=True):
        postgresql.execute("CREATE DOMAIN amount AS float8; CREATE TYPE kind AS ENUM ('a', 'b')")
        for kind in ("'b'::kind", "'b'::char(4)", "'b'::text"):
            rows = f"SELECT id, (id % 5)::amount AS x, {kind} AS kind FROM generate_series(0, 49) id"
            postgresql.execute(f"DROP VIEW IF EXISTS u; CREATE VIEW u AS {rows}")
            assert_as_predict(con, "postgresql", fetched(postgresql.execute(con.model("m").to_sql("u", "postgresql"))))


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE VIEW v AS SELECT * FROM u",
        "CREATE VIEW v AS SELECT * FROM u UNION ALL SELECT * FROM u",
        "CREATE TABLE v (id PRIMARY KEY, x, _rowid_) WITHOUT ROWID; INSERT INTO v SELECT * FROM u",
    ],
)
def test_sqlite_needs_no_rowid(con, definition):
    one_input(con, "n")
    con.execute("CREATE TABLE u AS SELECT id, x, 1 AS _rowid_ FROM t")
    (other := in_sqlite(con)).executescript(definition)
    if "UNION" in definition:
        con.execute("INSERT INTO u FROM u")
    assert_as_predict(con, "sqlite", fetched(other.execute(con.model("m").to_sql("v", "sqlite"))))


def test_sqlite_refuses_accents_that_it_cannot_match(con, score):
    one_input(con, "['Việt', 'Zürich'][1 + n % 2]", response="n % 2 = 0")
    con.execute("CREATE TABLE u AS SELECT 1 AS id, ? AS x", [unicodedata.normalize("NFD", "Việt")])
    assert_as_predict(con, "sqlite", score("sqlite"))
    con.execute("UPDATE u SET x = 'Vi\u00ea\u0323t'")
    with pytest.raises(sqlite3.Error, match="accents"):
        score("sqlite")


def test_sqlites_steps_for_a_row_do_not_grow_with_the_levels(con):
    def steps(levels, rows):
        frame = pd.DataFrame({"x": [f"é{level}" for level in range(levels)] * 4, "y": [0, 1] * 2 * levels})
        load(con, frame), load(con, frame[-rows:], "u")
        train(con, "DecisionTree", "CategoricalInputs('x') MaxDepth(1)")
        assert len(json.loads(con.model("m").nodes["levels"][1])) >= levels // 4
        other, calls = in_sqlite(con), []
        other.set_progress_handler(lambda: calls.append(1), 10)
        other.execute(con.model("m").to_sql("u", "sqlite")).fetchall()
        return len(calls)

    assert steps(400, 200) - steps(400, 100) < 1.1 * (steps(50, 200) - steps(50, 100))


def test_a_view_follows_its_table_to_other_types(con):
    one_input(con, "DATE '2020-01-01' + n")
    con.execute(f"CREATE TABLE u AS SELECT id, x FROM t; CREATE VIEW v AS {predict_sql(con)}")
    con.execute("CREATE OR REPLACE TABLE u AS SELECT id, x::VARCHAR AS x FROM t")
    assert_as_predict(con, "view", fetched(con.execute("FROM v")))
    con.execute("UPDATE u SET x = 'soon'")
    with pytest.raises(Error, match="model needs"):
        con.execute("FROM v").fetchall()
