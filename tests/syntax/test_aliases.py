"""The aliases that the user's calls and subqueries get on an engine that needs them. `@` marks where one belongs."""

import re

import pytest
from support import load, mixed_table, train

from indb_trees import Error
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.syntax.aliases import with_aliases
from indb_trees.syntax.script import parse_script
from indb_trees.syntax.tokens import text_of, tokenize

QUERIES = [
    "SELECT * FROM (SELECT 1)@, (VALUES (2))@ JOIN (-- why\nSELECT 3)@ ON TRUE, LATERAL (SELECT 4)@ WHERE TRUE",
    "SELECT (SELECT 1), (SELECT 2) FROM (SELECT 1) /* a */ a, (SELECT 1) AS b ORDER BY 1, (SELECT 2)",
    "SELECT extract(day FROM (SELECT now())), 1 IS DISTINCT FROM (SELECT 2), ' FROM (SELECT 1)', $a$ ( $a$",
    r"""SELECT E'\' FROM (SELECT 1)' AS ")" FROM ((SELECT 1) UNION (SELECT * FROM (SELECT 2)@))@""",
    "SELECT * FROM ((SELECT 1)@ JOIN (SELECT 2)@ ON 1 IS DISTINCT FROM (SELECT 2)), ((SELECT 3))@",
    'WITH a AS (SELECT * FROM (SELECT 1)@), b AS (SELECT 2) SELECT * FROM a, (TABLE b) "where"',
    "SELECT substring('abc' FOR 1 FROM (SELECT 2)) FROM (SELECT 1)@ JOIN (SELECT 2)@ ON 1 = ANY (ARRAY[1, (SELECT 2)])",
    "SELECT * FROM (SELECT 1 AS values)@ JOIN (SELECT 1 AS values)@ USING (values)",
]
OTHERS = [
    "DELETE FROM t USING (SELECT 1)@ RETURNING a, (SELECT 2)",
    "UPDATE t SET a = 1, b = (SELECT 2) FROM (SELECT 3)@",
    "SELECT * FROM db.Predict (ON t ON m)@ JOIN Predict (ON t ON m) p USING (id), Predict (ON t ON m)@",
    "SELECT * FROM Predict (ON (SELECT * FROM (SELECT 1)@) ON (SELECT 2) AS Model USING Accumulate(a, b))@",
    "SELECT * FROM TD_ROC (ON Predict (ON t ON m) ON (SELECT * FROM Predict (ON t ON m)@))@ ORDER BY 1",
    "SELECT * FROM Predict (ON (t JOIN (SELECT 1)@ ON TRUE) ON m)@",
]


def aliased(sql):
    return text_of(with_aliases(list(tokenize(sql))))


@pytest.mark.parametrize("sql", QUERIES + OTHERS)
def test_only_calls_and_subqueries_that_lack_an_alias_get_one(sql):
    numbers = iter(range(sql.count("@")))
    assert aliased(sql.replace("@", "")) == re.sub("@", lambda _: f" AS indb_{next(numbers)}", sql)


def test_an_alias_does_not_run_into_the_next_word():
    assert aliased("SELECT * FROM (SELECT 1)WHERE TRUE") == "SELECT * FROM (SELECT 1) AS indb_0 WHERE TRUE"


@pytest.mark.parametrize("sql", QUERIES)
def test_postgresql_takes_the_result(postgresql, sql):
    assert postgresql.execute(aliased(sql.replace("@", ""))).fetchall()


def test_an_engine_that_needs_no_aliases_gets_none():
    sql = "SELECT * FROM (SELECT 1)"
    (statement,), _ = parse_script(sql, DuckDBDialect(), is_teradata=True)
    assert statement.body.parts == [sql] and not statement.is_rewritten


def test_calls_parameters_and_teradatas_dialect_need_no_alias_from_the_user(connected):
    con = connected("postgresql")
    load(con, mixed_table(50))
    train(con, "DecisionTree", "MaxDepth(1)")
    scoring = "WITH c AS (SELECT * FROM (SELECT * FROM t)) SELECT count(*) FROM Predict (ON c ON m)"
    assert con.execute(scoring).fetchall() == [(50,)]
    assert con.execute("SELECT * FROM (SELECT ?::integer)", [1]).fetchall() == [(1,)]
    con.execute("SET dialect = 'teradata'")
    assert con.execute("SELECT * FROM (SELECT 1)").fetchall() == [(1,)]
    assert len(con.execute("SEL * FROM (SEL id FROM t) SAMPLE 3").fetchall()) == 3


@pytest.mark.parametrize("rest", ["Wrong(1))", ", Wrong(1))"])
def test_an_error_after_an_alias_points_at_the_users_text(connected, rest):
    start = "SELECT * FROM (SELECT 1), Predict (ON (SELECT * FROM (SELECT 2)) ON m USING "
    with pytest.raises(Error) as caught:
        connected("postgresql").execute(start + rest)
    assert caught.value.span.start == len(start)
