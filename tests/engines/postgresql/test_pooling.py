"""Behind a real PgBouncer in transaction mode, whose server connections other clients use between our transactions."""

from contextlib import ExitStack
from uuid import uuid4

import numpy as np
import psycopg
import pytest
import servers
from conftest import needed
from contract.test_engines import CALLS, assert_same_frames, copy_model
from support import SMALL, TRAINERS, database_of, load, mixed_table, scores, train

import indb_trees
from indb_trees import Error
from indb_trees.engines.base.transactions import SAVEPOINT
from indb_trees.learn.tree.grower import Grower

SERVER_CONNECTIONS = 3
STATE = """SELECT (SELECT array_agg(relname::text) FROM pg_class WHERE relpersistence = 't'),
    (SELECT array_agg(name) FROM pg_prepared_statements),
    (SELECT array_agg(name || '=' || setting ORDER BY name) FROM pg_settings)"""
TREE = "Function('DecisionTree') ResponseColumn('y') IDColumn('id') NumFolds(2)"


@pytest.fixture(scope="module")
def pool(postgresql, postgresql_url):
    program, name = needed(servers.pgbouncer_program(), "PgBouncer"), f"d{uuid4().hex}"
    postgresql.execute(f"CREATE DATABASE {name}")
    with servers.pgbouncer(program, postgresql_url.replace("/postgres?", f"/{name}?"), SERVER_CONNECTIONS) as url:
        yield url


def states(pool):
    """What other clients find on each of the server's connections. They would wait for one that is not given back."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(pool)) for _ in range(SERVER_CONNECTIONS)]
        return [client.execute(STATE).fetchone() for client in clients]


@pytest.fixture
def pooled(pool):
    """A connection which must leave the pool as it found it."""
    before = states(pool)
    with indb_trees.connect(pool) as con:
        load(con, mixed_table(200))
        yield con
        assert con.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        assert states(pool) == before


@pytest.mark.parametrize("function", TRAINERS)
def test_a_trainer_gives_its_usual_model(pooled, connected, function):
    load(direct := connected("postgresql"), mixed_table(200))
    for own in (direct, pooled):
        train(own, function, f"IDColumn('id') ValidationFraction(0.2) {SMALL[function]}")
    np.testing.assert_array_equal(scores(pooled), scores(direct))


@pytest.mark.parametrize("model", CALLS, ids=lambda model: model[0])
def test_a_call_gives_its_usual_rows(con, pooled, model):
    function, response, arguments = model
    for own in (con, pooled):
        load(own, mixed_table(200, response))
    train(con, function, f"IDColumn('id') {arguments}")
    copy_model(con, pooled)
    for call in CALLS[model]:
        assert_same_frames(con.execute(f"SELECT * FROM {call}").df(), pooled.execute(f"SELECT * FROM {call}").df())


def test_tuning_frames_and_the_report(pooled):
    assert len(pooled.execute(f"SELECT * FROM CrossValidate (ON t USING {TREE} MaxDepth(2))").fetchall()) == 2
    pooled.execute(f"SELECT * FROM AutoTune (ON t OUT TABLE OutputTable (best) USING {TREE} MaxEvals(2))")
    assert len(pooled.call("Predict", on=mixed_table(30), model="best").fetchall()) == 30
    assert "amount" in pooled.model("best").importance("t")["feature"].tolist()


def test_another_client_never_meets_our_tables_or_settings(pool, pooled, monkeypatch):
    grow, seen = Grower.grow, []

    def beside_another(*arguments, **options):
        for _ in range(SERVER_CONNECTIONS):
            seen.append(another.execute("SELECT current_setting('jit'), current_setting('work_mem')").fetchone())
        return grow(*arguments, **options)

    monkeypatch.setattr(Grower, "grow", beside_another)
    with psycopg.connect(pool, autocommit=True, prepare_threshold=None) as another:
        train(pooled, "XGBoost", SMALL["XGBoost"])
    assert set(seen) == {("on", "4MB")}


@pytest.mark.parametrize("in_transaction", [False, True])
@pytest.mark.parametrize("stage", ["reading", "growing", "interrupt", "statement", "commit", "frame", "scoring"])
def test_a_failure_leaves_nothing_and_keeps_the_old_model(pooled, stage, in_transaction, monkeypatch):
    train(pooled, "DecisionTree", "IDColumn('id') MaxDepth(1)")
    pooled.execute("DROP TABLE IF EXISTS once; CREATE TABLE once (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    old = scores(pooled)

    def fail(*_, **__):
        if stage == "interrupt":
            raise KeyboardInterrupt
        database_of(pooled).run("SELECT 1 / 0")

    if stage in ("growing", "interrupt", "frame"):
        monkeypatch.setattr(Grower, "grow", fail)
    call = "DecisionTree (ON {} OUT TABLE OutputTable (m) USING ResponseColumn('y') DropOutputTable('true'))".format
    sql = {
        "reading": f"SELECT * FROM {call('(SELECT id / (id - 9) AS x, y FROM t)')}",
        "statement": f"SELECT message::integer FROM {call('t')}",
        "commit": f"INSERT INTO once SELECT 1 FROM {call('t')}",
        "scoring": "SELECT prediction::integer FROM Predict (ON t ON m)",
    }.get(stage, f"SELECT * FROM {call('t')}")
    if in_transaction:
        pooled.execute("BEGIN")
    with pytest.raises(KeyboardInterrupt if stage == "interrupt" else Error) as raised:
        if stage == "frame":
            pooled.call("DecisionTree", on=mixed_table(30), out="never", response_column="y")
        else:
            pooled.execute(sql)
            pooled.commit()
    assert ("aborted" in str(raised.value)) == (in_transaction and stage == "scoring")
    pooled.rollback()
    np.testing.assert_array_equal(scores(pooled), old)


def test_a_volatile_table_lasts_through_a_transaction(pooled):
    pooled.execute("BEGIN")
    pooled.execute("SELECT * FROM DecisionTree (ON t OUT VOLATILE TABLE OutputTable (v) USING ResponseColumn('y'))")
    assert len(scores(pooled, model="v")) == 200
    with pytest.raises(Error, match="savepoint"):
        pooled.execute(f"RELEASE {SAVEPOINT}")
    pooled.rollback()
