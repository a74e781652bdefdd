import contextlib
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from indb_trees.cli.main import main

COMMAND = str(Path(sys.executable).with_name("indb-trees"))
TRAIN = """CREATE TABLE t AS SELECT i % 10 AS x, x > 4 AS y FROM range(100) r(i);
SELECT * FROM XGBoost (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y') IterNum(30)) AS dt;"""


@pytest.mark.slow
def test_the_demo_trains_all_four_models(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    rows = re.findall(r"(\w+) +\S 86 +\S ([\d.]+)% +\S [\d.]+ s", output)
    assert [name for name, _ in rows] == ["DecisionTree", "DecisionForest", "AdaBoost", "XGBoost"]
    assert min(float(accuracy) for _, accuracy in rows) > 90 and "Gorman" in output


def test_a_model_outlives_the_process_that_trained_it(tmp_path, capsys):
    database, script = str(tmp_path / "a.duckdb"), tmp_path / "train.sql"
    script.write_text(TRAIN, encoding="utf-8-sig", newline="\r\n")
    assert main([database, "-f", str(script)]) == 0
    assert "XGBoost model created in m" in capsys.readouterr().out
    query = "FROM Predict (ON (SELECT 7 AS x, 'a,[b]' AS s, NULL AS n) ON m USING Accumulate('s', 'n'))"
    main([database, "-c", query, "--csv"])
    assert capsys.readouterr().out == 'prediction,s,n\nTrue,"a,[b]",\n'
    main([database, "-c", query, "--json"])
    assert json.loads(capsys.readouterr().out) == [{"prediction": True, "s": "a,[b]", "n": None}]
    main([database, "-c", query])
    assert "a,[b]" in capsys.readouterr().out


def test_json_holds_every_kind_of_value(capsys):
    main(["-c", "SELECT 'nan'::DOUBLE AS a, 1.50 AS b, DATE '2020-01-02' AS c, [{k: 1}] AS d FROM range(2)", "--json"])
    assert json.loads(capsys.readouterr().out) == [{"a": "nan", "b": 1.5, "c": "2020-01-02", "d": [{"k": 1}]}] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-c", "FROM XGBost (ON t)"], "Did you mean XGBoost?"),
        (["-c", "SELEC 1"], "syntax error"),
        (["-f", "no such file.sql"], "Cannot read no such file.sql"),
        (["no/such/folder.duckdb", "-c", "SELECT 1"], "no/such/folder.duckdb"),
    ],
)
def test_an_error_gives_status_1(arguments, message, capsys):
    assert main(arguments) == 1
    output = capsys.readouterr()
    assert message in output.err and not output.out


def test_a_pipe_gets_no_progress():
    done = subprocess.run([COMMAND, "--csv"], input=TRAIN, capture_output=True, text=True, check=True)
    assert done.stderr == "" and done.stdout.startswith("message\nXGBoost model created")


def test_a_terminal_shows_the_round_the_loss_and_the_time_left():
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([COMMAND, "-c", TRAIN], stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert re.search(rb"round \d+/30 loss [\d.]+.*\d:\d\d.* left", shown)


ACCENTED = "SELECT 'é€' AS s, length('é€') AS n"


@pytest.mark.parametrize("arguments", [[], ["-c", ACCENTED.encode()]])
def test_scripts_and_pipes_are_utf8_under_any_locale(arguments):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([COMMAND, "--csv", *arguments], input=ACCENTED.encode(), env=environment, capture_output=True)
    assert (done.stdout.decode(), done.stderr) == ("s,n\né€,2\n", b"")


@pytest.mark.parametrize(
    ("script", "status", "shown"),
    [(ACCENTED.encode("utf-8-sig"), 0, "é€,2"), (ACCENTED.encode("cp1252"), 1, "not UTF-8")],
)
def test_a_piped_script_is_never_read_in_the_locales_encoding(script, status, shown, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(script), encoding="cp1252"))
    assert main(["--csv"]) == status
    assert shown in "".join(capsys.readouterr())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "-c", "SELECT 1", "--csv"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: Cannot write the output: No space left on device.\n")
