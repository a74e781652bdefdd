"""Install the package from a built wheel and from a git URL, and run the demo outside the checkout."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1].resolve()


def run_demo(title, requirement, folder):
    environment = Path(folder) / title
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, environment], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", environment, requirement], check=True)
    started = time.perf_counter()
    command = environment / "bin" / "indb-trees"
    demo = subprocess.run([command, "demo"], cwd=folder, check=True, capture_output=True, text=True)
    if demo.stdout.count("%  ") < 4:
        sys.exit(f"The demo from the {title} did not report four models:\n{demo.stdout}")
    print(f"{title}: the demo ran in {time.perf_counter() - started:.1f} s")
    # Detailed uses the join scorer, whose SQL files must have been installed.
    script = """CREATE TABLE t AS SELECT range AS x, range AS y FROM range(9);
        FROM DecisionForest (ON t OUT TABLE OutputTable (m) USING ResponseColumn('y'));
        FROM DecisionForestPredict (ON t ON m AS Model USING Detailed('true'))"""
    subprocess.run([command, "-c", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
        run_demo("wheel", next(Path(folder).glob("*.whl")), folder)
        run_demo("git", f"git+{ROOT.as_uri()}", folder)
