"""PartialDependence shows where the prediction changes, says what it leaves out, and takes every value."""

import numpy as np
import pytest
from support import predict, train

# A type and values of it, in order.
EXTREMES = {
    "TIMESTAMP": [
        "-infinity",
        "0044-03-15 (BC) 12:00:00",
        "1969-12-31 23:59:59.5",
        "9999-12-31 23:59:59.999999",
        "infinity",
    ],
    "TIMESTAMPTZ": ["0001-01-01 00:00:00+00", "2020-01-01 12:00:00+09", "9999-12-31 23:59:59.999999+00", "infinity"],
    "DATE": ["-infinity", "4713-01-01 (BC)", "2020-02-29", "9999-12-31", "200000-01-01"],
    "TIME": ["00:00:00", "10:30:00.25", "24:00:00"],
    "INTERVAL": ["-400 days -01:00:00", "-00:00:01.5", "00:00:00", "36 hours", "100000 days"],
    "DOUBLE": ["-inf", "-1.7e308", "5e-324", "1e308", "inf"],
}


def curve(con, arguments=""):
    return con.execute(f"SELECT * FROM PartialDependence (ON t ON m USING InputColumns(x) {arguments})").df()


@pytest.mark.parametrize("arguments", ["", "MaxRows(10)"])
@pytest.mark.parametrize("function", ["DecisionTree", "XGBoost"])
def test_the_points_trace_an_input_that_is_nearly_all_zeros(con, function, arguments):
    con.execute("""CREATE TABLE t AS SELECT if(i % 40 = 0, i // 40, 0) AS x, if(x > 70, 3.5, if(x > 30, 1, 0)) AS y
        FROM range(4000) r(i)""")
    train(con, function, "ModelType(regression)" + " IterNum(9)" * (function == "XGBoost"))
    found = curve(con, arguments)
    every = predict(con, "(SELECT DISTINCT x FROM t)", "Accumulate(x)")
    traced = np.interp(every["x"], found["numeric_value"], found["prediction"])
    assert len(found) <= 20 and every["prediction"].nunique() == 3
    np.testing.assert_allclose(traced, every["prediction"], atol=1e-9)


def test_the_value_that_most_rows_have_is_shown(con):
    con.execute("CREATE TABLE t AS SELECT if(i % 40 = 0, i // 40 - 37, 0) AS x, x > 50 AS y FROM range(4000) r(i)")
    train(con, "DecisionTree")
    assert curve(con, "NumPoints(5)")["numeric_value"].tolist() == [-37, 0, 50, 51, 62]
    assert curve(con, "NumPoints(1)")["value"].tolist() == ["0.0"]


def test_few_points_go_to_the_largest_change(con):
    con.execute("CREATE TABLE t AS SELECT i % 200 AS x, x / 200 + 9 * (x >= 193)::INTEGER AS y FROM range(2000) r(i)")
    train(con, "DecisionTree", "MaxDepth(8)")
    assert curve(con, "NumPoints(5)")["numeric_value"].tolist() == [0, 99, 192, 193, 199]
    assert [len(curve(con, f"NumPoints({count})")) for count in (1, 2, 199, 200, 201)] == [1, 2, 199, 200, 200]


def test_levels_that_are_left_out_are_counted(con):
    con.execute("""CREATE TABLE t AS SELECT if(i < 20, 'rare', 'k' || i % 34) AS x, (i < 20)::INTEGER * 5.5 AS y
        FROM range(2000) r(i)""")
    train(con, "DecisionTree", "ModelType(regression)")
    found = curve(con, "MaxRows(5)")
    assert len(found) == 35 and set(found["levels_left_out"]) == {0}
    found = curve(con, "NumPoints(4)").set_index("value")
    assert set(found["levels_left_out"]) == {31} and found["prediction"]["rare"] == pytest.approx(5.5)
    con.execute("INSERT INTO t SELECT 'new' || i, 0 FROM range(3000) r(i)")
    assert curve(con, "MaxRows(5)")["levels_left_out"].tolist() == [2935] * 100
    assert con.model("m").plot_partial_dependence("t").axes[0].get_xlabel() == "x (40 of 3,035 levels)"


def test_counts_in_leaves_give_probabilities(con):
    con.execute("CREATE TABLE t AS SELECT i % 2 AS x, i % 8 = 1 AS y FROM range(80) r(i)")
    train(con, "DecisionTree", "ResponseProbDistType(rawcount)")
    assert curve(con)["prediction"].tolist() == [0, 0.25]


@pytest.mark.parametrize("type", EXTREMES)
def test_every_value_is_shown_as_itself(con, type):
    values = EXTREMES[type]
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    con.execute(f"CREATE TABLE t AS SELECT {values}[i + 1]::{type} AS x, i + 0.5 AS y FROM range({len(values)}) r(i)")
    train(con, "DecisionTree", "ModelType(regression)")
    found = curve(con)
    assert found["prediction"].tolist() == pytest.approx([i + 0.5 for i in range(len(values))])
    for shown, value in zip(found["value"], values, strict=True):
        assert con.execute(f"SELECT '{shown}'::{type} = '{value}'::{type}").fetchone() == (True,), shown
    model = con.model("m")
    assert model.plot_partial_dependence("t").axes[0].lines[0].get_ydata().tolist() == found["prediction"].tolist()
    if type == "TIMESTAMP":
        assert "<h2>Residuals</h2><img" in model.report("t")


def test_an_input_without_a_value_has_no_points(con):
    con.execute("CREATE TABLE t AS SELECT NULL::DATE AS x, NULL::VARCHAR AS k, i AS n, i > 3 AS y FROM range(9) r(i)")
    train(con, "DecisionTree")
    assert con.execute("FROM PartialDependence (ON t ON m USING InputColumns(x, k))").fetchall() == []
    assert con.model("m").plot_partial_dependence("t", ["x", "k"]).axes[0].lines[:] == []
