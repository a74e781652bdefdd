"""Real servers of our own on this machine, for the tests and the benchmarks."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict


def postgresql_programs():
    installed = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return Path(installed[0]).resolve().parent if installed else None


@contextmanager
def postgresql(programs):
    """The URL of a server with the usual settings, on a socket in a temporary folder."""
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run([programs / "initdb", "data", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-sync"])
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run([programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", options])
        try:
            yield f"postgresql:///postgres?host={folder}&user=tests"
        finally:
            run([programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"])


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pgbouncer(program, url, server_connections):
    """The URL of a pooler in transaction mode, in front of `url`. It takes the server's connections in turn."""
    server = conninfo_to_dict(url)
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\npooled = host={server['host']} dbname={server['dbname']} user={server['user']}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {server_connections}\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "pgbouncer.ini"], user=user, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                while not Path(folder, ".s.PGSQL.6432").exists():
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.02)
                yield f"postgresql:///pooled?host={folder}&port=6432&user={server['user']}"
            finally:
                process.terminate()


def has_spark():
    return find_spec("pyspark") and shutil.which("java")


def spark(master, warehouse, **settings):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {"spark.ui.enabled": False, "spark.driver.host": "127.0.0.1", "spark.ui.showConsoleProgress": False}
    options |= {"spark.sql.warehouse.dir": str(warehouse), "spark.driver.memory": "2g", "spark.log.level": "OFF"}
    return SparkSession.builder.master(master).config(map=options | settings).getOrCreate()
