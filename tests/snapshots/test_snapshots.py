"""The SQL of a few calls on each engine, and the models that they give. `--update-snapshots` records them anew."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import load, nodes, predict, train

HERE = Path(__file__).parent
CALLS = {
    "decision_tree": ("DecisionTree", "grade", "MaxDepth(2)"),
    "decision_forest": ("DecisionForest", "amount", "NumTrees(2) MaxDepth(2)"),
    "adaboost": ("AdaBoost", "repaid", "IterNum(2) MaxDepth(1)"),
    "xgboost": ("XGBoost", "repaid", "IterNum(2) MaxDepth(2)"),
}


def loans():
    i = np.arange(120)
    frame = pd.DataFrame({"id": i, "income": np.where(i % 11, i * 7 % 10, np.nan), "term": 12 * (1 + i % 4)})
    frame["region"] = np.array(["north", "south", "east"])[i // 7 % 3]
    frame["amount"] = frame["income"].fillna(9) + frame["term"] / 12 + 4 * (frame["region"] == "south") + i % 3
    return frame.assign(repaid=frame["amount"] > 9, grade=(frame["amount"] // 7).astype(int))


def normalized(statements):
    """One text, without what differs between runs and machines: generated names, and a number's last digits."""
    text, names = "".join(f"{statement};\n" for statement in statements), {}

    def numbered(match):
        return f"{match[1]}_{names.setdefault(match[0], len(names))}"

    text = re.sub(r"indb_[0-9a-f]{8}_([a-z_]+?)_\d+", numbered, text)
    text = re.sub(r"\b(s[0-9a-f]{32}|indb_[0-9a-f]{8}|[0-9a-f]{64})\b", "generated", text)
    text = re.sub(r"(?<=\)) AS (q\d*|indb_\d+)\b", "", text)
    return re.sub(r"\d+\.\d{7,}(e[-+]?\d+)?", lambda match: f"{float(match[0]):.6g}", text)


@pytest.mark.parametrize("call", CALLS)
def test_the_sql_and_the_model_are_as_recorded(connected, engine, call, caplog, pytestconfig):
    con, (function, response, arguments) = connected(engine), CALLS[call]
    load(con, loans())
    with caplog.at_level(logging.DEBUG, "indb_trees.sql"):
        train(con, function, f"IDColumn(id) InputColumns(income, term, region) {arguments}", response=response)
        predict(con, "t", "IDColumn(id)")
    found = {".csv": nodes(con).to_csv(index=False, float_format="%.8g"), ".sql": normalized(caplog.messages)}
    for suffix, text in found.items():
        path = HERE / engine / f"{call}{suffix}"
        if pytestconfig.getoption("--update-snapshots"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        assert text.splitlines() == path.read_text(encoding="utf-8").splitlines()
