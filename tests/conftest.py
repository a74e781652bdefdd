import os
import shutil
import subprocess
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

# The suite runs in several processes, so the libraries that serve as oracles keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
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


@pytest.fixture(scope="session")
def postgresql():
    """A server of our own, on a socket in a temporary folder."""
    import psycopg

    installed = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    programs = Path(needed(installed, "PostgreSQL")[0]).resolve().parent
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run([programs / "initdb", "data", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-sync"])
        run([programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses="])
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            run([programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"])


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    needed(find_spec("pyspark") and shutil.which("java"), "pyspark with Java")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {"spark.ui.enabled": False, "spark.driver.host": "127.0.0.1", "spark.ui.showConsoleProgress": False}
    options["spark.sql.warehouse.dir"] = str(tmp_path_factory.mktemp("warehouse"))
    with SparkSession.builder.master("local[1]").config(map=options).getOrCreate() as session:
        yield session


@pytest.fixture
def browser():
    return needed(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
