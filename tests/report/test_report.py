"""The handle on a model, its plots, and the report."""

import io
import subprocess

import matplotlib.image
import pytest
from support import KINDS, load, mixed_table, train

import indb_trees
from indb_trees import Error
from indb_trees.cli.main import main

pytestmark = pytest.mark.slow

SCRIPT, FORMULA = "<script>document.title='x'</script>", r"$\bad{x$"


def hostile_table(response):
    frame = mixed_table(response=response).replace({"north": FORMULA, "east": "<script>", "a": SCRIPT, "b": "_$x$"})
    return frame.rename(columns={"amount": f"<b>{FORMULA}\x1b[2J"})


def test_a_tree_as_text(con):
    con.execute("""CREATE TABLE t AS SELECT i % 40 AS income, ['a', 'b', 'c'][i % 3 + 1] AS region,
        income >= 10 AND region <> 'a' AS y FROM range(1200) r(i)""")
    train(con, "DecisionTree")
    assert str(con.model("m")).splitlines()[-5:] == [
        "all: false 50%, 1,200 rows",
        "|- region is a: false 100%, 400 rows",
        "`- region is not a, or missing: true 75%, 800 rows",
        "   |- income < 9.5: false 100%, 200 rows",
        "   `- income >= 9.5, or missing: true 100%, 600 rows",
    ]
    with pytest.raises(Error, match="no pruning path"):
        con.model("m").plot_pruning_path()


@pytest.mark.parametrize(("function", "arguments"), KINDS)
def test_names_stay_text_in_every_picture(con, function, arguments):
    load(con, hostile_table("classes" if "Tree" in function else "value"))
    train(con, function, f"IDColumn('id') {arguments}")
    model = con.model("m")
    assert "\x1b" not in str(model) and "<script>" not in model._repr_html_() and "<b>$" not in model._repr_html_()
    for figure in (
        model.plot_tree(),
        model.plot_importance("t"),
        model.plot_shap("t"),
        model.plot_partial_dependence("t"),
    ):
        figure.savefig(io.BytesIO(), format="svg")
        texts = [text for text in figure.findobj(matplotlib.text.Text) if FORMULA in text.get_text()]
        assert texts and not any(text.get_parse_math() for text in texts)


@pytest.mark.parametrize(
    ("function", "arguments", "response", "titles"),
    [
        ("DecisionTree", "Prune('c45')", "classes", ["Pruning path", "ROC on t", "Calibration", "Confusion matrix"]),
        ("XGBoost", "IterNum(5)", "value", ["Learning curve", "Accuracy on t", "Residuals"]),
    ],
)
def test_the_report_in_a_browser(browser, function, arguments, response, titles, tmp_path):
    database, page, picture = (tmp_path / name for name in ("a.duckdb", "report.html", "page.png"))
    with indb_trees.connect(database) as con:
        load(con, hostile_table(response))
        train(con, function, f"IDColumn('id') {arguments}", out='"<i>m"')
    assert main([str(database), "--report", '"<i>m"', "--data", "t", "-o", str(page)]) == 0
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    shown = subprocess.run(
        [browser, *options, "--window-size=1200,2400", f"--screenshot={picture}", "--dump-dom", page.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stdout
    assert all(f"<h2>{title}</h2>" in shown for title in ["Importance", "SHAP", "Partial dependence", *titles])
    assert "<script" not in shown and "<i>" not in shown and ("&lt;script&gt;" in shown) == (response == "classes")
    # Only the pictures have colour.
    pixels = matplotlib.image.imread(picture)
    assert (pixels[..., 2] - pixels[..., 0] > 0.3).mean() > 0.005


def test_a_report_never_overwrites_the_database_or_makes_one(tmp_path, capsys):
    database = str(tmp_path / "a.duckdb")
    assert main([database, "--report", "m", "-o", database]) == 1 and "overwrite" in capsys.readouterr().err
    assert main([database, "--report", "m", "-o", str(tmp_path / "r.html")]) == 1 and not list(tmp_path.iterdir())


def test_a_large_models_report_leaves_out_shap(con, monkeypatch):
    load(con, hostile_table("value"))
    train(con, "DecisionTree", "IDColumn('id')")
    monkeypatch.setattr("indb_trees.report.page._MOST_QUICK_NODES", 2)
    assert "<h2>SHAP</h2>Left out" in con.model("m").report("t")
