"""What an engine is told about a statement, and the interface that every client uses."""

import gc
import weakref
from contextlib import contextmanager

import pandas as pd
import pytest

import indb_trees
from indb_trees import Error
from indb_trees.engines.base.statements import Creation
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.session.commands import request_for, starts_with_query
from indb_trees.session.context import Context


@pytest.mark.parametrize(
    ("written", "command", "creation"),
    [
        (" ((select 1", "SELECT", None),
        ("insert INTO t ", "INSERT", None),
        ("CREATE MACRO f() AS ", "CREATE", None),
        ("create table t AS ", "CREATE TABLE", Creation("t", False, False, " AS rest")),
        ("CREATE OR REPLACE /**/ TEMPORARY TABLE `a``b`(", "CREATE TABLE", Creation("a`b", True, True, "(rest")),
        ("CREATE VIEW v (a) AS ", "CREATE VIEW", Creation("v", False, False, " (a) AS rest")),
        ("CREATE OR REPLACE GLOBAL TEMPORARY VIEW v AS ", "CREATE VIEW", None),
        ("CREATE TABLE IF NOT EXISTS t AS ", "CREATE TABLE", None),
        ("CREATE TABLE s.t AS ", "CREATE TABLE", None),
        ("CREATE TABLE ", "CREATE TABLE", None),
    ],
)
def test_a_request_says_what_the_statement_is(written, command, creation):
    request = request_for(written, "rest")
    assert (request.sql, request.command, request.creation) == (written + "rest", command, creation)


def test_only_a_query_that_changes_nothing_may_be_repeated():
    queries = ["\n select 1", "FROM t", "WITH c AS (SELECT 'insert') FROM c"]
    others = ["", "HELP", "-- note\nSELECT 1", "WITH c AS (SELECT 1) INSERT INTO t FROM c"]
    assert [sql for sql in queries + others if starts_with_query(sql)] == queries


def test_a_script_runs_again_with_other_parameters_and_frames(con):
    script = con._session.prepare("SELECT sum(a) + ? FROM shown")
    for a in (1, 10):
        context = Context(frames={"shown": pd.DataFrame({"a": [a, a]})})
        assert script.run([a], context).result.fetchall() == [(3 * a,)]


def test_a_script_sees_only_the_variables_of_its_context(con):
    frame = pd.DataFrame({"a": [7]})
    script = con._session.prepare("FROM frame")
    assert script.run(None, Context({"frame": frame})).result.fetchall() == [(7,)]
    with pytest.raises(Error, match="frame does not exist"):
        script.run(None, Context())


def test_progress_goes_to_the_context(con):
    watched = []

    @contextmanager
    def watch(name):
        watched.append(name)
        yield ProgressDisplay()

    script = con._session.prepare(
        "SELECT 1; FROM DecisionTree (ON (SELECT 1 x, 1 y) USING Response('y') ReturnModel('t'))"
    )
    steps = list(script.steps(None, Context(watch=watch)))
    assert [(step.ran_job, step.is_last) for step in steps] == [(False, False), (True, True)]
    assert watched == ["DecisionTree"]


def test_a_connection_that_nobody_holds_is_freed_at_once():
    """Until then, it would keep its file locked."""

    def used_once():
        con = indb_trees.connect()
        con.execute("SELECT 1").fetchall()
        return weakref.ref(con._engine.driver)

    gc.disable()
    try:
        assert used_once()() is None
    finally:
        gc.enable()
