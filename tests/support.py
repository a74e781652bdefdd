"""Short ways to train, score and look at a model, and a slow plain scorer to check ours against."""

import json
import math

import numpy as np
import pandas as pd

from indb_trees.engines.base.statements import Bindings
from indb_trees.session.context import Context

TRAINERS = ["DecisionTree", "DecisionForest", "AdaBoost", "XGBoost"]
SMALL = {
    "DecisionTree": "MaxDepth(4)",
    "DecisionForest": "NumTrees(5) MaxDepth(4)",
    "AdaBoost": "IterNum(4)",
    "XGBoost": "IterNum(4) MaxDepth(3)",
}
# Every kind of model, and every kind of split.
KINDS = [
    *SMALL.items(),
    ("DecisionTree", "MaxDepth(3) MaxBranches(3) MissingValues('branch')"),
    ("DecisionTree", "MaxDepth(3) MaxBranches(3) NumSurrogates(2)"),
    ("DecisionForest", "NumTrees(3) MaxDepth(3) NumSurrogates(2)"),
]


def database_of(con):
    """A `Database` on a connection, for a test that calls a stage by itself. Its scratch tables stay."""
    con._engine.make_ready()
    return con._session.backend.database_type(con._engine, Bindings())


def load(con, frame, name="t"):
    shown = con._engine.fresh_name("frame")
    with con._session.database(Context(frames={shown: frame})) as db:
        db.run(f"DROP TABLE IF EXISTS {name}")
        db.run(f"CREATE TABLE {name} AS SELECT * FROM {shown}")


def train(con, function, arguments="", on="t", out="m", response="y"):
    """Returns the messages as one text."""
    rows = con.execute(
        f"SELECT * FROM {function} (ON {on} OUT TABLE OutputTable ({out}) "
        f"USING ResponseColumn('{response}') DropOutputTable('true') {arguments}) AS dt"
    ).fetchall()
    return "\n".join(message for (message,) in rows)


def predict(con, on="t", arguments="", model="m", function="Predict"):
    return con.execute(f"SELECT * FROM {function} (ON {on} ON {model} AS Model USING {arguments})").df()


def scores(con, on="t", arguments="IDColumn('id')", model="m"):
    """Each class's probability, or the predicted value, in the order of `id`."""
    labels = con.model(model).header.labels
    if labels:
        arguments += f" OutputProb('true') Responses({con._engine.dialect.texts(labels)})"
    result = predict(con, on, arguments, model).sort_values("id")
    return result.filter(like="prob_").to_numpy() if labels else result["prediction"].to_numpy()


def nodes(con, model="m"):
    return (
        con.execute(f"SELECT * FROM {model} WHERE kind = 'node' ORDER BY tree ASC, node ASC")
        .df()
        .drop(columns="details")
    )


def surrogate_rules(con, model="m"):
    return con.execute(f"SELECT * FROM {model} WHERE kind = 'surrogate' ORDER BY output ASC").df().to_dict("records")


def splits(con, model="m"):
    """The rule of each split's first branch."""
    return nodes(con, model).query("node % 2 == 1")


def assert_same_trees(first, second, ignore=(), tolerance=0):
    def comparable(frame):
        totals = frame["class_totals"].dropna().map(json.loads).tolist()
        return frame.drop(columns=["class_totals", *ignore]), np.array(totals, dtype=float)

    (first, first_totals), (second, second_totals) = comparable(first), comparable(second)
    pd.testing.assert_frame_equal(
        first, second, check_exact=not tolerance, **({"rtol": tolerance, "atol": tolerance} if tolerance else {})
    )
    np.testing.assert_allclose(first_totals, second_totals, rtol=tolerance, atol=tolerance)


def mixed_table(rows=400, response="classes", seed=0):
    """Numbers, few values, text and booleans, all with NULLs."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "amount": random.lognormal(size=rows),
            "grade": random.integers(0, 6, rows).astype(float),
            "region": random.choice(["north", "south", "east", "west", "centre"], rows).astype(object),
            "shop": np.array([f"s{i}" for i in random.integers(0, 25, rows)], dtype=object),
        }
    )
    signal = (
        np.log(frame["amount"]) + frame["grade"] / 3 + frame["region"].isin(["north", "east"]) + frame["shop"].str.len()
    )
    signal += random.normal(scale=0.5, size=rows)
    kinds = {"classes": 3, "binary": 2}
    frame["y"] = pd.qcut(signal, kinds[response], labels=False).map("abc".__getitem__) if response in kinds else signal
    for name in ("amount", "grade", "region"):
        frame.loc[random.random(rows) < 0.15, name] = None
    return frame


def follows(node, value):
    """The branch rule, as docs/model-table.md states it."""
    if pd.isna(value):
        return node["missing"]
    if node["comparison"] == "<":
        return (math.isnan(node["low"]) or value >= node["low"]) and (math.isnan(node["high"]) or value < node["high"])
    return node["comparison"] != "missing" and (value in json.loads(node["levels"])) == (node["comparison"] == "in")


def branch_taken(children, row, surrogates):
    first = children[0]
    rules = [rule for rule in surrogates if (rule["tree"], rule["parent"]) == (first["tree"], first["parent"])]
    found = [rule["node"] for rule in rules if pd.isna(row[first["input"]]) and follows(rule, row[rule["input"]])]
    (child,) = [c for c in children if (c["node"] == found[0] if found else follows(c, row[c["input"]]))]
    return child


def leaves_reached(table, frame, surrogates=()):
    """For each row of `frame`, its leaf in each tree, found by walking the node table."""
    records = table.to_dict("records")
    children = {}
    for node in records:
        if node["node"]:
            children.setdefault((node["tree"], node["parent"]), []).append(node)

    def walk(node, row):
        while not node["is_leaf"]:
            node = branch_taken(children[node["tree"], node["node"]], row, surrogates)
        return node

    roots = [node for node in records if node["node"] == 0]
    return [[walk(root, row) for root in roots] for row in frame.to_dict("records")]
