"""What each folder may import, as docs/architecture.md draws it."""

import ast
import graphlib
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "indb_trees"
ENGINES = ["engines.duckdb", "engines.postgresql", "engines.spark", "engines.sqlite"]
FUNCTIONS = [f"functions.{name}" for name in ("train", "predict", "evaluate", "explain", "export", "prepare")]
# Each layer may import these, and whatever they may.
BELOW = {
    "errors": [],
    "arrays": [],
    "engines.base": ["errors"],
    "syntax": ["engines.base"],
    "model": ["engines.base", "arrays"],
    "score": ["model"],
    "explain": ["score"],
    "metrics": ["score"],
    "learn.tree": ["arrays"],
    "learn.data": ["learn.tree", "score"],
    "learn.binned": ["learn.data", "metrics"],
    "learn.workspace": ["learn.binned"],
    "learn.trainers": ["learn.workspace"],
    "functions.framework": ["syntax"],
    "functions.common": ["functions.framework", "learn.trainers", "explain"],
    **{folder: ["functions.common"] for folder in FUNCTIONS},
    "functions.tune": ["functions.train"],
    "functions": [*FUNCTIONS, "functions.tune"],
    **{folder: ["functions.common", "functions.export"] for folder in ENGINES},
    "engines": ENGINES,
    "session": ["functions"],
    "report": ["session"],
    "client": ["report", "engines"],
    "cli": ["client"],
    "dbt": ["client"],
    "__init__": ["client"],
}
MODULES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def layer_of(module):
    return max((layer for layer in BELOW if f"{module}.".startswith(f"{layer}.")), key=len)


def allowed_for(layer):
    return {layer}.union(*map(allowed_for, BELOW[layer]))


def imports_of(module):
    """The full names of all that a module imports, also in functions and for type checking."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def our_imports_of(module):
    for name in imports_of(module):
        if name.startswith("indb_trees."):
            name = name.removeprefix("indb_trees.")
            parent = name.rpartition(".")[0]
            yield next(option for option in (name, parent, f"{parent}.__init__".lstrip(".")) if option in MODULES)


def modules_of(layers):
    return [module for module in MODULES if module != "learn.__init__" and layer_of(module) in layers]


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_those_below_it(layer):
    imports = [(module, other) for module in modules_of([layer]) for other in our_imports_of(module)]
    assert [(module, other) for module, other in imports if layer_of(other) not in allowed_for(layer)] == []


def test_no_imports_form_a_circle():
    # A dialect loads its plans on first use, and they may name it.
    graph = {
        module: {other for other in our_imports_of(module) if not other.endswith("plans.__init__")}
        for module in MODULES
    }
    graphlib.TopologicalSorter(graph).prepare()


def test_tree_growth_needs_only_numpy_and_scipy():
    packages = {name.partition(".")[0] for module in modules_of(["learn.tree"]) for name in imports_of(module)}
    assert packages - sys.stdlib_module_names == {"indb_trees", "numpy", "scipy"}


def test_shared_code_names_no_engine():
    """Only what opens a connection does, and what tells users how."""
    shared = set(BELOW) - {*ENGINES, "engines", "dbt"}
    tells_users = {"client.connection", "client.handle", "cli.main"}
    naming = [
        module
        for module in set(modules_of(shared)) - tells_users
        if re.search("(?i)duckdb|postgres|psycopg|spark|sqlite", MODULES[module].read_text(encoding="utf-8"))
    ]
    assert naming == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
