"""Every function takes every value of every type that a trainer takes, and reads it in the same way."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sessions import unusual
from support import predict, train

import indb_trees
from indb_trees import Error

pytestmark = pytest.mark.slow

FLOATS = ["-inf", "-1.7976931348623157e308", "-1", "0", "5e-324", "0.1", "0.30000000000000004", "1e22", "inf"]
MOMENTS = ["0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 12:00:00", "9999-12-31 23:59:59.999999"]
# For each type: texts of its values, among them the extreme ones. A DOUBLE tells them apart.
SHARED = {
    "BOOLEAN": ["false", "true"],
    "SMALLINT": ["-32768", "0", "32767"],
    "BIGINT": ["-9223372036854775808", "-1", "9007199254740993", "9223372036854775807"],
    "DECIMAL(38, 10)": ["-9999999999999990000000000000", "0", "0.0000000001", "1.5"],
    "REAL": ["-3.4028235e38", "1e-45", "0.6", "0.7", "16777216", "inf"],
}
VALUES = {
    "duckdb": {
        **SHARED,
        "DOUBLE": FLOATS,
        "UBIGINT": ["0", "1", "18446744073709551615"],
        "HUGEINT": ["-170141183460469231731687303715884105727", "0", "170141183460469231731687303715884105727"],
        "BIGNUM": ["-" + "9" * 50, "7", "1" + "0" * 60],
        "VARCHAR": ["", "NULL", "a'b\"c\\", "é", "😀\n", "x" * 3000, "{0} $1 ?", "nan"],
        "ENUM('b', 'a', 'c c')": ["a", "b", "c c"],
        "UUID": ["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
        "DATE": ["-infinity", "5877642-06-25 (BC)", "0044-03-15 (BC)", "1970-01-01", "5881580-07-10", "infinity"],
        "TIMESTAMP": ["-infinity", "290309-12-22 (BC) 00:00:00", *MOMENTS, "294247-01-10 04:00:54", "infinity"],
        "TIMESTAMP_S": ["0001-01-01 00:00:00", "2024-02-29 12:00:01", "9999-12-31 23:59:59", "infinity"],
        "TIMESTAMP_NS": ["1677-09-22 00:00:00", "2024-02-29 12:00:00.123456789", "2262-04-11 23:47:16", "infinity"],
        "TIMESTAMPTZ": ["-infinity", "0044-03-15 (BC) 10:00:00+00", *(f"{own}+00" for own in MOMENTS), "infinity"],
        "TIMESTAMPTZ_NS": ["1800-01-01 00:00:00+00", "2024-02-29 12:00:00.123456789+00", "infinity"],
        "TIME": ["00:00:00", "12:00:00.000001", "24:00:00"],
        "TIME_NS": ["00:00:00", "12:00:00.123456789", "23:59:59.999999999"],
        "TIMETZ": ["00:00:00+15:59", "12:00:00+00", "24:00:00-15:59"],
        "INTERVAL": ["-178000000 years", "-1 day 02:00:00", "00:00:00", "1 microsecond", "1 month", "2147483647 days"],
    },
    "postgresql": {
        **SHARED,
        "FLOAT8": FLOATS,
        "NUMERIC": ["-inf", "-1e300", "0", "1e-300", "1.5", "inf"],
        "TEXT": ["", "NULL", "a'b\"c\\", "é", "😀\n", "x" * 3000, "{0} $1 ?", "nan"],
        "CHAR(4)": ["a", " b", "cccc"],
        "UUID": ["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
        "DATE": ["-infinity", "4713-01-01 BC", "1970-01-01", "9999-12-31", "5874897-12-31", "infinity"],
        "TIMESTAMP": ["-infinity", "4713-01-01 00:00:00 BC", *MOMENTS, "294276-12-31 23:59:59", "infinity"],
        "TIMESTAMPTZ": ["-infinity", "0044-03-15 10:00:00+00 BC", *(f"{own}+00" for own in MOMENTS), "infinity"],
        "TIME": ["00:00:00", "12:00:00.000001", "24:00:00"],
        "INTERVAL": ["-178000000 years", "-1 day +02:00:00", "00:00:00", "1 microsecond", "1 mon -3 days", "9 years"],
    },
    "spark": {
        **SHARED,
        "DOUBLE": FLOATS,
        "STRING": ["", "NULL", "a'b\"c\\", "é", "😀\n", "x" * 3000, "${0} ?", "nan"],
        "DATE": ["0001-01-01", "1582-10-10", "1970-01-01", "9999-12-31", "+20000-01-01"],
        "TIMESTAMP_NTZ": MOMENTS,
        "TIMESTAMP_LTZ": [f"{own}+00" for own in MOMENTS],
        "INTERVAL DAY TO SECOND": ["-100000 00:00:00", "0 00:00:00", "0 00:00:00.000001", "106751991 04:00:00"],
    },
}
CASES = [(engine, type) for engine, types in VALUES.items() for type in types]
KEY_VALUE = "IDColumn('id') AttributeNameColumns('attribute') AttributeValueColumn('value_col')"
FACTS = "Unpivoting (ON t USING TargetColumns('x') Accumulate('id'))"


def make_table(con, type, texts):
    """Each value, and NULL, has three rows and a response of its own."""
    dialect = con._engine.dialect
    values = [f"CAST({sql} AS {type})" for sql in [*map(dialect.text, texts), "NULL"]]
    rows = ", ".join(f"({i}, {values[i % len(values)]}, {i % len(values)})" for i in range(3 * len(values)))
    con.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT * FROM (VALUES {rows}) AS v (id, x, y)")
    return np.arange(3 * len(values)) % len(values)


def rows_of(con, source):
    return con.execute(f"SELECT * FROM {source} AS found").fetchall()


def assert_every_function_reads_it(con, y, arguments):
    """The tree gives each value a leaf, so every function must find each row's own response."""
    train(con, "DecisionTree", f"IDColumn('id') ModelType('regression') MaxDepth(12) {arguments}")
    sources = [("t", "IDColumn('id')"), (FACTS, KEY_VALUE), ("t", "IDColumn('id') Reasons(1)")]
    for on, own in sources:
        np.testing.assert_allclose(predict(con, on, own).sort_values("id")["prediction"], y, atol=1e-9, err_msg=on)
    shap = con.execute("SELECT shap_x + base_value FROM SHAP (ON t ON m USING IDColumn('id')) AS s ORDER BY id ASC")
    np.testing.assert_allclose(np.ravel(shap.fetchall()), y, atol=1e-9)
    rules = con.execute("SELECT rule, prediction FROM TreeRules (ON m) AS r").fetchall()
    cases = " ".join(f"WHEN {rule} THEN {round(value)}" for rule, value in rules)
    assert np.ravel(con.execute(f"SELECT CASE {cases} END FROM t ORDER BY id ASC").fetchall()).tolist() == y.tolist()
    assert rows_of(con, "PartialDependence (ON t ON m USING InputColumns('x'))")
    assert rows_of(con, "FeatureImportance (ON m ON t)")[0][4] > 0
    assert str(con.model("m"))


@pytest.mark.parametrize(("engine", "type"), CASES)
def test_every_value_as_an_input(connected, engine, type):
    con = connected(engine)
    y = make_table(con, type, VALUES[engine][type])
    with unusual(con, engine):
        for arguments in ("", "CategoricalInputs('x')", "NumSplits(40)"):
            assert_every_function_reads_it(con, y, arguments)


@pytest.mark.parametrize(("engine", "type"), CASES)
def test_every_value_as_a_response_an_id_and_a_stratum(connected, engine, type):
    con = connected(engine)
    present = len(make_table(con, type, VALUES[engine][type])) - 3
    with unusual(con, engine):
        train(con, "DecisionTree", "InputColumns('y') ModelType('classification') MaxDepth(12)", response="x")
        scored = "(SELECT * FROM Predict (ON t ON m USING Accumulate('x')) AS p)"
        # Spark's intervals are predicted as text.
        prediction = f"CAST(prediction AS {type})" if type.startswith("INTERVAL DAY") else "prediction"
        assert con.execute(f"SELECT count(*) FROM {scored} AS s WHERE {prediction} = x").fetchone() == (present,)
        evaluation = (
            f"TD_ClassificationEvaluator (ON {scored} USING ObsColumn(x) PredictColumn(prediction) NumLabels(9))"
        )
        assert {row[-2] for row in rows_of(con, evaluation)} == {1}
        assert con.execute("SELECT count(DISTINCT prediction) FROM TreeRules (ON m) AS r").fetchone() == (present // 3,)
        train(con, "DecisionForest", "IDColumn('x') NumTrees(2) ValidationFraction(0.4)")
        split = "TD_TrainTestSplit (ON t USING StratifyColumn('x'))"
        assert con.execute(f"SELECT count(*) FROM {split} AS s").fetchone() == (present + 3,)


def spelt(strategy):
    return st.lists(strategy, min_size=2, max_size=6, unique=True).map(lambda values: list(map(str, values)))


DRAWN = {
    "DOUBLE": spelt(st.floats(allow_nan=False)),
    "REAL": spelt(st.floats(allow_nan=False, width=32)),
    "BIGINT": spelt(st.integers(-(2**53), 2**53)),
    "DATE": spelt(st.dates()),
    "TIMESTAMP": spelt(st.datetimes().map(lambda own: own.replace(microsecond=own.microsecond // 1000 * 1000))),
    "TIMESTAMPTZ": spelt(st.datetimes().map(lambda own: f"{own.replace(microsecond=0)}-03:30")),
    "TIME": spelt(st.times()),
    "INTERVAL": spelt(st.integers(-(10**15), 10**15).map("{} microseconds".format)),
    "VARCHAR": spelt(st.text(st.characters(codec="ascii"), max_size=4).map("<{}>".format)),
}


@settings(max_examples=30)
@given(st.sampled_from(list(DRAWN)).flatmap(lambda type: st.tuples(st.just(type), DRAWN[type])), st.booleans())
def test_drawn_values_as_an_input(drawn, is_categorical):
    with indb_trees.connect(config={"threads": 1}) as con:
        assert_every_function_reads_it(con, make_table(con, *drawn), "CategoricalInputs('x')" * is_categorical)


ZONED = {"duckdb": "TIMESTAMPTZ", "postgresql": "TIMESTAMPTZ", "spark": "TIMESTAMP_LTZ"}
LOCAL = {"duckdb": "TIMESTAMP", "postgresql": "TIMESTAMP", "spark": "TIMESTAMP_NTZ"}


def scored(con, value):
    return predict(con, f"(SELECT {value} AS x)")["prediction"].item()


@pytest.mark.parametrize("arguments", ["", "CategoricalInputs('x')"])
def test_one_instant_gets_one_prediction(engine, connected, arguments):
    con = connected(engine)
    make_table(con, ZONED[engine], [f"2020-01-01 {hour}:00:00+00" for hour in ("04", "12", "21")])
    train(con, "DecisionTree", f"IDColumn('id') {arguments}")
    with unusual(con, engine):
        for text in ("2020-01-01T12:00:00Z", "2020-01-01T04:00:00-08:00", "2020-01-01 21:00:00.000+09"):
            assert scored(con, f"'{text}'") == scored(con, f"CAST('{text}' AS {ZONED[engine]})") == 1
        for value in ("'2020-01-01 12:00:00'", f"CAST('2020-01-01 12:00:00' AS {LOCAL[engine]})", "'12:00:00'"):
            with pytest.raises(Error, match="needs timestamps with a time zone"):
                scored(con, value)


@pytest.mark.parametrize("arguments", ["", "CategoricalInputs('x')"])
def test_a_date_is_matched_by_value_and_an_instant_is_no_date(engine, connected, arguments):
    con = connected(engine)
    make_table(con, "DATE", ["2020-01-01", "2020-01-02", "2020-02-01"])
    train(con, "DecisionTree", f"IDColumn('id') {arguments}")
    instant = f"CAST('2020-01-02 00:00:00+00' AS {ZONED[engine]})"
    with unusual(con, engine):
        for value in ("'2020-01-02'", "'2020-01-02T00:00:00'", f"CAST('2020-01-02' AS {LOCAL[engine]})"):
            assert scored(con, value) == 1
        for value in (instant, "'2020-01-02T00:00:00Z'", "'02/01/20'", "'2020-01-02 01:00 PM'", "20200102"):
            with pytest.raises(Error, match="needs dates or timestamps without a time zone"):
                scored(con, value)
    con.execute("SET TIME ZONE 'UTC'")
    assert scored(con, instant) == 1


@pytest.mark.parametrize("attributes", [2, 70])
@pytest.mark.parametrize(
    ("absent", "values", "is_categorical"),
    [
        ("'00'", "['00', '0', '7']", True),
        ("'1.50'", "['1.50', '1.5', 'b']", True),
        ("'00'", "[0, 2, 7]", True),
        ("'1.50'", "[1.5, 2, 7]", False),
        ("'No'", "[false, true, true]", True),
        ("'False'", "[false, true, true]", False),
    ],
)
def test_an_absent_attribute_has_the_very_value_that_is_named(con, absent, values, is_categorical, attributes):
    con.execute(
        f"CREATE TABLE whole AS SELECT i AS id, 'a' || j AS attribute, ({values})[(i + j) % 3 + 1] AS value_col, "
        f"i % 3 AS y FROM range(60) r(i), range({attributes}) s(j);"
        f"CREATE TABLE part AS FROM whole WHERE value_col <> ({values})[1] OR id < 3;"
        f"CREATE TABLE kinds AS SELECT DISTINCT attribute FROM whole WHERE {is_categorical}"
    )
    found = []
    for table in ("whole", "part"):
        train(
            con, "DecisionTree", f"{KEY_VALUE} AbsentValue({absent})", f"{table} ON kinds AS CategoricalAttributeTable"
        )
        found.append(predict(con, table, f"{KEY_VALUE} OutputProb('t')").sort_values("id", ignore_index=True))
    assert found[0].equals(found[1])


@pytest.mark.parametrize("function", ["DecisionTree", "AdaBoost", "XGBoost"])
@pytest.mark.parametrize("type", ["DOUBLE", "DECIMAL(4, 1)"])
def test_a_response_with_fractions_is_classified_only_on_request(con, function, type):
    con.execute(f"CREATE TABLE t AS SELECT i % 15 AS x, (x * 1.5)::{type} AS y, x::{type} AS whole FROM range(60) r(i)")
    arguments = "InputColumns('x') MaxDepth(1)" + ("" if function == "DecisionTree" else " IterNum(2)")
    assert "regression" in train(con, function, arguments)
    assert "15 classes" in train(con, function, arguments, response="whole")
    assert "15 classes" in train(con, function, f"{arguments} ModelType('classification')")


def in_sqlite(con, values):
    with closing(sqlite3.connect(":memory:")) as other:
        other.execute("CREATE TABLE u (x)").executemany("INSERT INTO u VALUES (?)", [[value] for value in values])
        return [round(row[1]) for row in other.execute(con.model("m").to_sql("u", "sqlite"))]


def test_a_category_of_floats_is_matched_once_it_is_widened(engine, connected):
    con = connected(engine)
    make_table(con, "REAL", ["0.1", "0.7", "1.3"])
    train(con, "DecisionTree", "IDColumn('id') CategoricalInputs('x')")
    widened = [float(np.float32(value)) for value in (0.1, 0.7, 1.3)]
    assert [scored(con, con._engine.dialect.number(value)) for value in widened] == [0, 1, 2]
    assert in_sqlite(con, [*widened, 0.7]) == [0, 1, 2, 1]


@pytest.mark.parametrize("arguments", ["", "CategoricalInputs('x')"])
def test_sqlite_matches_an_instant_by_value(con, arguments):
    make_table(con, "TIMESTAMPTZ", [f"2020-01-01 {hour}:00:00+00" for hour in ("04", "12", "21")])
    train(con, "DecisionTree", f"IDColumn('id') {arguments}")
    texts = ["2020-01-01T12:00:00Z", "2020-01-01 12:00:00+00", "2020-01-01 04:00:00.0-08", "2020-01-01T13:00:00+0100"]
    assert in_sqlite(con, [*texts, "2020-01-01 21:00+09:00"]) == [1] * 5
    with pytest.raises(sqlite3.OperationalError, match="needs time values"):
        in_sqlite(con, ["12:00"])


def test_integers_that_a_double_merges_are_refused_unless_bins_would_merge_them(connected, engine):
    con = connected(engine)
    make_table(con, "BIGINT", [str(10**18 + k) for k in range(4)])
    with pytest.raises(Error, match="x has 4 values, but past 2\\^53 a DOUBLE tells only 1 apart"):
        train(con, "DecisionTree", "IDColumn('id')")
    train(con, "DecisionTree", "IDColumn('id') CategoricalInputs('x')")
    assert predict(con, "t", "Accumulate('y')").eval("prediction == y").all()
    make_table(con, "BIGINT", [str(10**18 + 10**6 * (k // 2) + k) for k in range(16)])
    train(con, "DecisionTree", "IDColumn('id') NumBins(4)")


def test_a_class_of_more_digits_than_a_double_is_refused(connected, engine):
    con = connected(engine)
    make_table(con, "DECIMAL(38, 22)", ["0.5", "0.1234567890123456789012"])
    with pytest.raises(Error, match=r"The class 0\.1234567890123456789012 of x has more digits"):
        train(con, "DecisionTree", "InputColumns('y') ModelType('classification')", response="x")
