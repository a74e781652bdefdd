"""Time indb_trees beside its peers: `uv run --group bench python benchmarks/run.py [SECTION ...]`.

Each section prints a Markdown table for docs/performance.md. `peers` also draws that page's chart.
"""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import tables
from contestants import TOOLS

HERE = Path(__file__).parent
M = 1_000_000
MODELS = {"boost": (100, 6), "tree": (1, 10), "ada": (20, 3), "forest": (50, 12)}
NAMES = {"boost": "XGBoost", "tree": "DecisionTree", "ada": "AdaBoost", "forest": "DecisionForest"}
BOOSTERS = ("lightgbm", "xgboost")
JOINBOOST = shlex.split("uv run --quiet --no-project --isolated --with joinboost,numpy,pandas,duckdb==1.5.6 python")
# The title, the table, its rows, the task, the peers (the fastest counts), and the speed-up aimed at.
RACES = [
    ("XGBoost, 10M rows", "binary", 10 * M, {}, BOOSTERS, 3),
    ("XGBoost, 10M rows, rare positives, many levels, NULLs", "rare", 10 * M, {}, BOOSTERS, 2),
    ("XGBoost, 1M rows x 200 inputs", "wide", M, {}, BOOSTERS, 2),
    ("XGBoost, regression on a TPC-H join, 6M rows", "tpch", 6 * M, {"regression": True}, BOOSTERS, 3),
    ("XGBoost, 1M rows", "binary", M, {}, BOOSTERS, 0.5),
    ("XGBoost, 1M rows, no sampling", "binary", M, {"extra": "RowSampling('none')"}, ["lightgbm"], 0.2),
    ("XGBoost, 1M rows, regression, 2 rounds", "regression", M, {"regression": True, "trees": 2}, ["joinboost"], 30),
    ("DecisionTree, 1M rows", "binary", M, {"model": "tree"}, ["scikit_learn"], 10),
    ("AdaBoost, 1M rows", "binary", M, {"model": "ada"}, ["scikit_learn"], 30),
    ("DecisionForest, 1M rows", "binary", M, {"model": "forest"}, ["scikit_learn"], 5),
    ("DecisionForest, 10M rows", "binary", 10 * M, {"model": "forest"}, ["lightgbm"], 3),
    ("Scoring 5M rows, beside export", "binary", 5 * M, {}, ["lightgbm_scoring"], 1),
    ("Scoring 5M rows, beside generated SQL", "binary", 5 * M, {}, ["orbital_scoring"], 2),
]
scale = 1.0


def run(contestant, table, rows, model="boost", **changes):
    trees, depth = MODELS[model]
    task = {"model": model, "trees": trees, "depth": depth, "regression": False, "extra": "", "setup": []}
    task |= {"judged": True, "scored": 0} | changes
    rows = max(150, int(rows * scale))
    if contestant == "joinboost":
        task["parquet"] = str(tables.parquet(table, rows))
    # The same run counts for several rows of a table; only we read `extra`.
    return _run(contestant, table, rows, json.dumps(task if contestant.startswith("ours") else task | {"extra": ""}))


@cache
def _run(contestant, table, rows, task):
    python = JOINBOOST if contestant == "joinboost" else [sys.executable]
    command = [*python, HERE / "contestants.py", contestant, tables.database(table, rows), task]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def heading(*names):
    line(*names)
    print("|---" * len(names) + "|")


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def cost(result):
    return f"{result['seconds']:.1f} s, {result['peak'] / 1e9:.1f} GB"


def gap(result, peer):
    if result["quality"] is None or peer["quality"] is None:
        return ""
    return f"{result['quality']:.5g} ({result['quality'] / peer['quality'] - 1:+.2%})"


def peers():
    heading("Work", "Ours", "Peers", "Speed-up", "Aim", "Our held-out loss", "LightGBM on a tenth")
    bars = []
    for title, table, rows, task, names, aim in RACES:
        ours = run("ours_scoring" if title.startswith("Scoring") else "ours", table, rows, **task)
        others = {name: run(name, table, rows, **task) for name in names}
        ratio = min(other["seconds"] for other in others.values()) / ours["seconds"]
        tenth = ""
        if names == BOOSTERS:
            result = run("lightgbm_on_a_tenth", table, rows, **task)
            tenth = f"{result['seconds']:.1f} s, {gap(result, others['lightgbm'])}"
        shown = "; ".join(f"{name.removesuffix('_scoring').replace('_', '-')} {cost(r)}" for name, r in others.items())
        line(title, cost(ours), shown, f"{ratio:.2f}x", f"{aim}x", gap(ours, others[names[0]]), tenth)
        bars.append((title, ratio, aim))
    if scale == 1:
        chart(bars)


def chart(bars):
    import matplotlib.pyplot as plt

    titles, ratios, aims = zip(*reversed(bars), strict=True)
    figure, axes = plt.subplots(figsize=(9, 4.5), layout="constrained")
    drawn = axes.barh(titles, [ratio - 1 for ratio in ratios], left=1, color="lightsteelblue")
    axes.bar_label(drawn, [f"{ratio:.2g}x" for ratio in ratios], padding=3, fontsize=8)
    axes.scatter(aims, titles, marker="|", color="firebrick", s=200, label="aim")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.07, 150), xlabel="The peer's time over ours (right of 1, we are faster)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.legend()
    figure.savefig(HERE.parent / "docs" / "performance.png", dpi=110, metadata={"Software": None})


def sampling():
    heading("XGBoost, 5M rows", "Our held-out loss", "LightGBM on a tenth")
    cases = {
        "heavy_tail": "Heavy-tailed response",
        "segment": "A small segment with its own rule",
        "sorted": "Sorted by the response",
        "smooth": "A smooth function with little noise",
    }
    for table, title in cases.items():
        names = ("ours", "lightgbm_on_a_tenth", "lightgbm")
        ours, tenth, full = (run(name, table, 5 * M, regression=table in ("heavy_tail", "smooth")) for name in names)
        line(title, gap(ours, full), gap(tenth, full))


def memory():
    heading("30M rows, memory_limit 1GB, in an open transaction", "Time and peak memory")
    options = {"setup": ["SET memory_limit = '1GB'", "BEGIN"], "judged": False}
    for model, name in NAMES.items():
        line(name, cost(run("ours", "binary", 30 * M, model, **options)))
    line("Scoring, 20 rounds", cost(run("ours_scoring", "binary", 30 * M, trees=20, **options)))


def growth():
    heading("Ten times the", "From", "To", "Growth in time")
    few = {"trees": 5, "judged": False}
    exact = few | {"extra": "RowSampling('none')"}
    for title, small, large in [
        ("rows (1M to 10M; 5 rounds, no sampling)", ("binary", M, exact), ("binary", 10 * M, exact)),
        ("inputs (20 to 200; 5 rounds, no sampling)", ("binary", M, exact), ("wide", M, exact)),
        ("classes (3 to 30; 100,000 rows, 5 rounds)", ("classes3", M // 10, few), ("classes30", M // 10, few)),
        (
            "rounds (100 to 1,000; 1,000 rows)",
            ("binary", 1000, few | {"trees": 100}),
            ("binary", 1000, few | {"trees": 1000}),
        ),
    ]:
        before, after = (run("ours", table, rows, **task)["seconds"] for table, rows, task in (small, large))
        line(title, f"{before:.1f} s", f"{after:.1f} s", f"{after / before:.1f}x")


def small():
    sizes = [(rows, classes) for rows in (150, 10_000, 300_000) for classes in (2, 10)]
    heading("Default call", *(f"{rows:,} rows, {classes} classes" for rows, classes in sizes))
    defaults = {"tree": {"depth": 5}, "forest": {"trees": 100}}
    for model, name in NAMES.items():
        runs = (run("ours", f"flights{k}", rows, model, judged=False, **defaults.get(model, {})) for rows, k in sizes)
        line(name, *(f"{result['seconds']:.2f} s" for result in runs))
    started = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("indb-trees"), "-c", "SELECT 1", "--csv"], check=True, capture_output=True
    )
    print(f"\nThe command line runs `SELECT 1` in {time.perf_counter() - started:.2f} s.")


def shapes():
    heading("Work", "Time and peak memory")
    for rows in (10, M):
        line(
            f"The default forest scores {rows:,} rows",
            cost(run("ours_scoring", "binary", M, "forest", trees=100, scored=rows)),
        )
    for verb, scored in (("trains on", 0), ("scores", 1)):
        result = run("ours_key_value", "binary", M // 10, trees=20, scored=scored)
        line(f"XGBoost (20 rounds) {verb} 1M key-value rows of 10,000 attributes", cost(result))


def tools():
    heading("10M rows", "Ours", "Export and scikit-learn or pandas", "Speed-up")
    for tool in TOOLS:
        ours, peer = (run(name, "scored", 10 * M, tool=tool) for name in ("ours_tool", "exported_tool"))
        line(tool, cost(ours), cost(peer), f"{peer['seconds'] / ours['seconds']:.1f}x")


def pruning():
    heading("DecisionTree, 1M rows", "Unpruned", "Pruned", "Pruned, all ten folds")
    for depth in (5, 10):
        plain, *others = (
            run("ours", "binary", M, "tree", depth=depth, extra=extra)
            for extra in ("", "Prune('costcomplexity')", "Prune('costcomplexity') RowSampling('none')")
        )
        shown = (f"{r['seconds']:.1f} s ({r['seconds'] / plain['seconds']:.1f}x), {r['quality']:.4f}" for r in others)
        line(f"Depth {depth}", f"{plain['seconds']:.1f} s, {plain['quality']:.4f}", *shown)


def tuning():
    heading("1M rows", "Ours", "Export, scikit-learn and optuna", "Speed-up", "Our held-out error")
    ours, peer = (run(name, "binary", M) for name in ("ours_tuning", "scikit_learn_tuning"))
    line("30 trials of a tree", cost(ours), cost(peer), f"{peer['seconds'] / ours['seconds']:.1f}x", gap(ours, peer))


def explaining():
    heading("Work", "Ours", "Beside", "Our time over that")
    reasons = "Predict ({} USING Accumulate('y') OutputProb('t') Reasons(3))"
    for title, task, beside, peer in [
        ("SHAP, 100,000 rows", {"call": "SHAP ({})", "scored": M // 10}, "export and LightGBM", "lightgbm_shap"),
        ("Reasons(3), 1M rows", {"call": reasons}, "plain scoring", "ours_scoring"),
    ]:
        ours, other = run("ours_scoring", "binary", M, **task), run(peer, "binary", M, scored=task.get("scored", 0))
        line(title, cost(ours), f"{beside} {cost(other)}", f"{ours['seconds'] / other['seconds']:.2f}x")
    line(
        "SHAP, 100 rows, 10 trees of depth 12",
        cost(run("ours_scoring", "binary", M, "forest", trees=10, call="SHAP ({})", scored=100)),
        "",
        "",
    )


def stopping():
    heading("Ctrl-C, 10M rows", "Longest wait until the process has ended")
    program, database = Path(sys.executable).with_name("indb-trees"), tables.database("binary", int(10 * M * scale))

    def wait(name, delay):
        attach = f"ATTACH '{database}' AS d (READ_ONLY)"
        sql = f"{attach}; FROM {name} (ON d.train USING ResponseColumn('y') ReturnModel('true'))"
        with subprocess.Popen([program, "-c", sql], stdout=subprocess.DEVNULL) as process:
            time.sleep(delay)
            started = time.perf_counter()
            process.send_signal(signal.SIGINT)
        assert process.returncode == 130, f"{name} was not interrupted"
        return time.perf_counter() - started

    for name in NAMES.values():
        line(name, f"{max(wait(name, delay) for delay in (1, 2, 3)):.2f} s")


if __name__ == "__main__":
    sections = {
        section.__name__: section
        for section in (peers, sampling, memory, growth, small, shapes, tools, pruning, tuning, explaining, stopping)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every count of rows, for a quick trial")
    options = parser.parse_args()
    scale = options.scale
    for name in options.sections or sections:
        sections[name]()
        print()
