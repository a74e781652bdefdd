"""The examples run, and the docs match the code."""

import logging
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.metrics import mean_gamma_deviance
from support import load, predict, train

from indb_trees.cli.main import main
from indb_trees.functions.reference import reference
from indb_trees.learn.trainers.boosting.losses import LOSSES
from indb_trees.model.table import COLUMNS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sql") or blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_on_a_page_run(con, page, tmp_path, monkeypatch, request):
    if page.name == "engines.md":
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgresql_url"))
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "sql"):
        assert con.execute(block).fetchall()
    for block in blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]+)[^):]*\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.sql")), ids=lambda script: script.name)
def test_a_sql_example_is_accurate(con, script):
    assert con.execute(script.read_text()).df()["accuracy"].min() > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted((ROOT / "examples" / "teradata").glob("*.sql")), ids=lambda s: s.name)
def test_a_teradata_workflow_is_accurate(script, tmp_path, capsys):
    database = str(tmp_path / "penguins.duckdb")
    subprocess.run([sys.executable, script.with_name("load.py"), database], check=True)
    assert main([database, "--dialect", "teradata", "-f", str(script), "--csv"]) == 0
    name, accuracy = capsys.readouterr().out.split()
    assert name == "accuracy" and float(accuracy) > 0.9


def test_the_python_example_prices_a_house(capsys):
    runpy.run_path(str(ROOT / "examples" / "dataframe.py"))
    assert float(capsys.readouterr().out.split()[-3]) == pytest.approx(300, abs=15)


def test_the_reference_is_the_catalogue():
    assert (ROOT / "docs" / "functions.md").read_text(encoding="utf-8") == reference()


def test_every_column_of_the_model_table_is_described():
    text = (ROOT / "docs" / "model-table.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)` \| ([A-Z]+) \|", text, re.MULTILINE) == list(COLUMNS.items())


def test_the_boosting_round_is_the_sql_that_is_sent(con, caplog):
    page = ROOT / "docs" / "architecture.md"
    ((call,), (shown,)) = blocks(page, "sql"), blocks(page, "SQL")
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        con.execute(call)
    sent = [re.sub(r"indb_\w+_binned_\d+", "binned", sql) for sql in caplog.messages]
    sent = [re.sub(r"\d\.\d{3,}", lambda number: f"{float(number[0]):.2f}", sql) for sql in sent]
    # A round ends with its loss.
    *_, first_end, second_end = (i + 1 for i, sql in enumerate(sent) if "(residual) * (residual)" in sql)
    explained = re.findall(r"^-- .*\n([^;]*);", shown, re.MULTILINE)
    assert [" ".join(sql.split()) for sql in explained] == sent[first_end:second_end]


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_paths_that_contributors_are_given_exist(page):
    paths = re.findall(r"`(\w+/[\w/.]+)`", (ROOT / page).read_text(encoding="utf-8"))
    assert paths
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "indb_trees" / path).exists())] == []


def test_the_loss_that_contributors_are_shown_is_as_good_as_lightgbms(con, monkeypatch):
    names = {}
    exec(blocks(ROOT / "CONTRIBUTING.md", "python")[0], names)
    # The names of the losses were fixed on import, so it borrows one.
    monkeypatch.setitem(LOSSES, "poisson", names["GammaLoss"])
    random = np.random.default_rng(0)
    x = random.integers(20, size=(2000, 2))
    y = random.gamma(2, 100 * np.exp(x[:, 0] / 5 - x[:, 1] / 10))
    load(con, pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}))
    train(con, "XGBoost", "LossFunction('poisson') IterNum(20) MaxDepth(3)")
    ours = predict(con, arguments="Accumulate(y)")
    theirs = LGBMRegressor(objective="gamma", n_estimators=20, max_depth=3, verbose=-1).fit(x, y).booster_.predict(x)
    assert mean_gamma_deviance(ours["y"], ours["prediction"]) < 1.02 * mean_gamma_deviance(y, theirs)
