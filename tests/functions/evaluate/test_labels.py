"""Every evaluator matches a label with an observed value in the same way."""

import itertools

import pytest
from support import train

from indb_trees import Error

# SQL for the truth `{}`, and how a user might write its true class.
SPELLINGS = {
    "{}": "true",
    "{}::INTEGER": "1",
    "{}::INTEGER::FLOAT": "1.0",
    "{}::INTEGER::DECIMAL(4, 2)": "1.00",
    "CASE WHEN {} THEN 'True' ELSE 'False' END": "True",
    "CASE WHEN {} THEN '1.0 ' ELSE '0.0' END": "1e0",
}


def counts(con, observed, predicted, arguments="NumLabels(2)"):
    rows = f"(SELECT {observed} AS o, {predicted} AS p FROM t)"
    call = f"TD_ClassificationEvaluator (ON {rows} USING ObservationColumn(o) PredictionColumn(p) {arguments})"
    return con.execute(f"SELECT * FROM {call}").df().iloc[:, 3:-4].to_numpy().tolist()


@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_any_two_spellings_give_the_same_counts(connected, name):
    con = connected(name)
    con.execute(f"CREATE TABLE t AS SELECT i < 3 AS y, i < 4 AS guess FROM {con._engine.dialect.range(0, 10)} AS r (i)")
    for (first, label), (second, other_label) in itertools.product(SPELLINGS.items(), repeat=2):
        observed = first.format("y")
        assert counts(con, observed, second.format("guess"), f"Labels('FALSE', '{label}')") == [[6, 0], [1, 3]]
        rows = f"(SELECT {observed} AS o, guess::INTEGER AS p FROM t)"
        call = f"TD_ROC (ON {rows} USING ObservationColumn(o) ProbabilityColumn(p) PositiveLabel('{other_label}'))"
        assert con.execute(f"SELECT * FROM {call}").fetchall()[0][0] == pytest.approx(13 / 14)


@pytest.mark.parametrize("trained", SPELLINGS)
def test_a_model_is_judged_on_any_spelling_of_its_response(con, trained):
    con.execute("CREATE TABLE t AS SELECT i % 9 AS x, x < 3 AS y FROM range(40) r(i)")
    train(con, "DecisionTree", "ClassWeights('TRUE:2')", f"(SELECT x, {trained.format('y')} AS y FROM t)")
    found = {
        con.execute(f"FROM FeatureImportance (ON m ON (SELECT x, {spelling.format('y')} AS y FROM t))").fetchone()[-1]
        for spelling in SPELLINGS
    }
    assert len(found) == 1 and found.pop() > 0.3


@pytest.mark.parametrize(
    ("observed", "predicted", "expected"),
    [
        ("i = 0", "['yes', 'N', 'f'][i + 1]", [[2, 0], [0, 1]]),
        ("['1', '01', '01'][i + 1]", "['1', '1', '01'][i + 1]", [[1, 0], [1, 1]]),
        ("9007199254740992 + i % 2", "(9007199254740992 + i % 2)::VARCHAR || '.0'", [[2, 0], [0, 1]]),
        ("(i % 2 / 10)::FLOAT", "['0', '0.10', '-0'][i + 1]", [[2, 0], [0, 1]]),
        ("1", "['2', '2.0', '1'][i + 1]", [[1, 0], [2, 0]]),
        ("['T', 'N', 'N'][i + 1]", "['Y', 'N', 'N'][i + 1]", [[2, 0, 0], [0, 0, 0], [0, 1, 0]]),
        ("'cat'", "'dog'", [[0, 0], [3, 0]]),
    ],
)
def test_classes_are_merged_only_where_they_must_be_one(con, observed, predicted, expected):
    con.execute("CREATE TABLE t AS FROM range(3) r(i)")
    assert counts(con, observed, predicted, f"NumLabels({len(expected)})") == expected


@pytest.mark.parametrize(
    ("observed", "predicted", "arguments", "message"),
    [
        ("i = 0", "'bad'", "NumLabels(3)", "no class in common"),
        ("i % 2", "['no', 'yes'][i % 2 + 1]", "NumLabels(4)", "no class in common"),
        ("['No', 'Yes'][i % 2 + 1]", "['no', 'yes'][i % 2 + 1]", "NumLabels(4)", "no class in common"),
        ("['01', '001'][i % 2 + 1]", "'1'", "NumLabels(3)", "could be the class '001' or '01'"),
        ("DATE '2020-01-01'", "TIMESTAMP '2020-01-01'", "NumLabels(2)", "no class in common"),
        ("i % 2", "i % 2", "Labels(0, 1, '1.0')", "class '1' twice"),
    ],
)
def test_spellings_that_cannot_be_matched_are_refused(con, observed, predicted, arguments, message):
    con.execute("CREATE TABLE t AS FROM range(3) r(i)")
    with pytest.raises(Error, match=message):
        counts(con, observed, predicted, arguments)
