import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

# The suite runs in several processes, so the libraries that serve as oracles keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import psycopg
import pytest
import servers
from hypothesis import settings

import indb_trees

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def con():
    with indb_trees.connect(config={"threads": 2}) as connection:
        yield connection


def needed(found, what):
    """CI installs everything, so there a missing program is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run on DuckDB alone, and leave out the slow tests")
    parser.addoption("--all-spark", action="store_true", help="also run the cases that spark_cases.txt leaves out")
    parser.addoption("--update-snapshots", action="store_true", help="record the SQL and the models anew")
    parser.addoption("--setting", help="run the contract under this setting of sessions.py, or under 'all settings'")


def runs_on(item, engine):
    """Whether a test has a fixture of the engine's server, or the engine's name as a parameter."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
    return engine in names or f"{engine}_url" in names


def unlisted_spark_cases(items):
    """The other cases of each test that has a case in the list. A name that matches nothing leaves nothing out."""
    listed = Path(__file__).with_name("spark_cases.txt").read_text(encoding="utf-8").splitlines()
    limited_tests = {item.originalname for item in items if item.name in listed}
    return {item for item in items if item.originalname in limited_tests and item.name not in listed}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    on_spark = [item for item in items if runs_on(item, "spark")]
    for item in on_spark:
        # One process runs Spark.
        item.add_marker(pytest.mark.xdist_group("spark"))
    left_out = set() if config.getoption("--all-spark") else unlisted_spark_cases(on_spark)
    if config.getoption("--quick"):
        left_out.update(on_spark)
        left_out.update(item for item in items if runs_on(item, "postgresql") or item.get_closest_marker("slow"))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def postgresql_url(pytestconfig):
    if pytestconfig.getoption("--quick"):
        pytest.skip("--quick leaves out PostgreSQL")
    programs = needed(servers.postgresql_programs(), "PostgreSQL")
    with servers.postgresql(programs) as url:
        yield url


@pytest.fixture(scope="session")
def postgresql(postgresql_url):
    """A superuser's connection."""
    with psycopg.connect(postgresql_url, autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """It also serves Spark Connect, on the loopback address."""
    needed(servers.has_spark(), "pyspark with Java")
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings = {"spark.connect.grpc.binding.port": free.getsockname()[1]}
    settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
    settings["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
    with servers.spark("local[2]", tmp_path_factory.mktemp("warehouse"), **settings) as session:
        yield session


@pytest.fixture
def connected(request):
    """Connects to an engine by name, in an empty schema."""

    def connect(engine, **options):
        if engine == "duckdb":
            return stack.enter_context(indb_trees.connect(config={"threads": 2}, **options))
        target = request.getfixturevalue("spark" if engine == "spark" else "postgresql_url")
        con, schema = stack.enter_context(indb_trees.connect(target, **options)), f"s{uuid4().hex}"
        con.execute(f"CREATE SCHEMA {schema}; {'USE' if engine == 'spark' else 'SET search_path TO'} {schema}")
        return con

    with ExitStack() as stack:
        yield connect


@pytest.fixture(params=["duckdb", "postgresql", "spark"])
def engine(request):
    return request.param


@pytest.fixture(params=["postgresql", "spark"])
def other(request, connected):
    return connected(request.param)


@pytest.fixture
def browser():
    return needed(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
