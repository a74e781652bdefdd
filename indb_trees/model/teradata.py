"""Teradata's layout for a DecisionTree model, both ways: a row for each split, whose children are 2n + 1 and 2n + 2."""

from __future__ import annotations

import csv
import io
import json
import math
from collections import deque
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind, as_level
from indb_trees.model.model import NODE_COLUMNS, Combine, Distribution, Header, Model

SIDES = ("left", "right")
REQUIRED = {"node_id", "attribute", "split_value"} | {f"{s}_{part}" for s in SIDES for part in ("id", "size", "label")}
_OPTIONAL = ("node_label", "prob_label_order", *(f"{s}_{part}" for s in SIDES for part in ("bucket", "label_probdist")))
# In a bucket, it marks the side that takes missing values where that is not the larger one.
_MISSING = "<missing>"
_MOST_DEPTH = 61


def fingerprint(dialect: Dialect, relation: str, columns: list[str]) -> str:
    split = f"concat_ws('|', {', '.join(dialect.cast(dialect.name(name), 'VARCHAR') for name in columns)})"
    return f"(SELECT md5({dialect.sorted_text(f'md5({split})')}) FROM {relation})"


def read_tree(db: Database, relation: str, shown: str) -> Model:
    present = {column.name.lower(): column.name for column in db.columns(relation)}
    items = (
        f"{db.dialect.as_text(db.dialect.name(present[name]) if name in present else 'NULL')} AS {name}"
        for name in [*REQUIRED, *_OPTIONAL]
    )
    rows = db.frame(f"SELECT {', '.join(items)} FROM {relation}").fillna("").to_dict("records")
    try:
        model = _TreeReader(rows).model()
    except (ValueError, KeyError, OverflowError, csv.Error) as error:
        raise Error(f"The Teradata model {shown} cannot be read: {error}.") from None
    columns = list(present.values())
    (found,) = db.row(f"SELECT {fingerprint(db.dialect, relation, columns)}")
    model.header.statistics.update(fingerprint=found, columns=columns)
    return model


class _TreeReader:
    def __init__(self, rows: list[Any]) -> None:
        self.rows = {_whole(row["node_id"]): row for row in rows}
        if len(self.rows) < len(rows) or 0 not in self.rows:
            raise ValueError("it needs one row for each node_id, and one of them must be 0")
        self.splits = {id: row for id, row in self.rows.items() if row["attribute"] and row["left_id"]}
        order = [label for row in rows for label in _items(row["prob_label_order"])]
        named = [row[f"{side}_label"] for row in self.splits.values() for side in SIDES] or [self.rows[0]["node_label"]]
        self.labels = list(dict.fromkeys([*order, *sorted(named)]))
        self.has_probabilities = bool(order)

    def model(self) -> Model:
        root = self.rows[0]
        nodes: list[dict[str, Any]] = []
        kinds: dict[str, Kind] = {}
        waiting = deque[tuple[int, dict[str, Any]]](
            [(0, {"depth": 0, "class_totals": self._totals(root, "left", root["node_label"])})]
        )
        unvisited = dict(self.splits)
        while waiting:
            id, node = waiting.popleft()
            row = unvisited.pop(id, None)
            nodes.append(
                {
                    "label": root["node_label"],
                    **node,
                    "tree": 0,
                    "node": len(nodes),
                    "is_leaf": row is None,
                    "weight": 1.0,
                }
            )
            if row is None:
                continue
            if node["depth"] >= _MOST_DEPTH:
                raise ValueError(f"it is more than {_MOST_DEPTH} levels deep")
            for side, rule in zip(SIDES, self._rules(row), strict=True):
                kind = Kind.TEXT if "levels" in rule else Kind.NUMBER
                if kinds.setdefault(row["attribute"], kind) is not kind:
                    raise ValueError(f"{row['attribute']} is split both as a number and as a category")
                child = {"parent": len(nodes) - 1, "depth": node["depth"] + 1, "input": row["attribute"], **rule}
                child["class_totals"] = self._totals(row, side, row[f"{side}_label"])
                waiting.append(
                    (
                        _whole(row[f"{side}_id"]),
                        {**child, "size": _whole(row[f"{side}_size"]), "label": row[f"{side}_label"]},
                    )
                )
        if unvisited:
            raise ValueError(f"no split leads to node {min(unvisited)}")
        inputs = tuple(Input(name, kind) for name, kind in sorted(kinds.items()))
        header = Header(
            "DecisionTree",
            "",
            "VARCHAR",
            tuple(self.labels),
            inputs,
            Combine.MEAN,
            (0.0,) * len(self.labels),
            distribution=Distribution.RAWCOUNT,
            statistics={"has_probabilities": self.has_probabilities},
        )
        frame = pd.DataFrame(nodes, columns=list(NODE_COLUMNS))
        return Model(header, frame, is_foreign=True)

    def _totals(self, row: Any, side: str, label: str) -> str:
        shares = dict(zip(_items(row["prob_label_order"]), _items(row[f"{side}_label_probdist"]), strict=False))
        totals = np.array([float(shares.get(name, 0)) for name in self.labels])
        if label in self.labels and totals.argmax() != (own := self.labels.index(label)):
            # The stated label wins where rounding ties it with another.
            totals[own] = totals.max() * (1 + 1e-9) + 1e-9
        return json.dumps(totals.tolist(), allow_nan=False)

    def _rules(self, row: Any) -> list[dict[str, Any]]:
        buckets = [_items(row[f"{side}_bucket"]) for side in SIDES]
        larger = int(_whole(row["right_size"]) > _whole(row["left_size"]))
        missing = next((side for side in (0, 1) if _MISSING in buckets[side]), larger)
        buckets = [[as_level(level) for level in bucket if level != _MISSING] for bucket in buckets]
        if not any(buckets):
            cut = _cut(float(row["split_value"] or "nan"), row)
            rules = [{"comparison": "<", "high": cut}, {"comparison": "<", "low": cut}]
        else:
            # A level that neither bucket names goes to the empty bucket, or else to the larger side.
            is_left_larger = _whole(row["left_size"]) > _whole(row["right_size"])
            listed = int(is_left_larger if all(buckets) else not buckets[0])
            levels = json.dumps(buckets[listed])
            rules = [{"comparison": "in" if side == listed else "not in", "levels": levels} for side in (0, 1)]
        return [{**rule, "missing": side == missing} for side, rule in enumerate(rules)]


def _whole(text: str) -> int:
    return int(text.partition(".")[0])


def _items(text: str) -> list[str]:
    text = text[1:-1] if text[:1] + text[-1:] == "[]" else text
    return [item.rstrip(" ") for item in next(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True), [])]


def _listed(items: list[str]) -> str:
    is_plain = all(item and item[0] not in " [" for item in items)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL).writerow(items)
    return text.getvalue().removesuffix("\r\n")


def _cut(value: float, row: Any) -> float:
    """Teradata shows the cut 1.7 as 1.70000004768372, its nearest float32. A 1.7 of either width must go right."""
    if math.isnan(value):
        raise ValueError(f"node {row['node_id']} has neither a split_value nor buckets")
    narrow = float(np.float32(value)) if abs(value) < 1e38 else math.nan
    short = float(f"{narrow:.6g}")
    return min(short, narrow) if math.isclose(value, narrow, rel_tol=1e-14) and np.float32(short) == narrow else value


def tree_columns(model: Model) -> dict[str, str]:
    """The columns of `write_tree`, with their types."""
    if model.header.function != "DecisionTree" or not model.header.labels or model.is_foreign or not model.is_binary:
        raise Error(
            "Teradata's layout holds one DecisionTree of ours that classifies, with two branches and no surrogates."
        )
    chosen = {"entropy": "entropy", "gainratio": "entropy", "chisquare": "chisq_pv", "chaid": "chisq_pv"}.get(
        model.header.arguments.get("SplitMeasure", ""), "gini"
    )
    id = "INTEGER" if model.depth < 31 else "BIGINT"
    is_weighted = {"WeightColumn", "ClassWeights"} & set(model.header.arguments)
    major = {"majorfreq": "DOUBLE"} if is_weighted else {"majorvotes": "INTEGER"}
    measures = {name + "_p" * (name == chosen): "DOUBLE" for name in ("gini", "entropy", "chisq_pv")}
    parts = [
        ("node", {"id": id, "size": "INTEGER", **measures, "label": "VARCHAR", **major}),
        ("split", {"value": "DOUBLE", **measures}),
        *((side, {"id": id, "size": "INTEGER", "label": "VARCHAR", **major}) for side in SIDES),
    ]
    texts = [f"{side}_{part}" for part in ("bucket", "label_probdist") for side in SIDES]
    columns = {f"{prefix}_{name}": kind for prefix, own in parts for name, kind in own.items()}
    return columns | dict.fromkeys([*texts, "prob_label_order", "attribute"], "VARCHAR")


def write_tree(model: Model) -> pd.DataFrame:
    from scipy.stats import chi2_contingency, entropy

    columns, labels = tree_columns(model), list(model.header.labels)
    nodes: list[Any] = list(model.nodes.itertuples())
    totals = np.array([json.loads(node.class_totals) for node in nodes], dtype=np.float64)
    shares = [",".join(f"{share:.5f}" for share in row) for row in model.distributions()]
    mass = totals.sum(axis=1)
    impurities = np.stack([1 - ((totals / mass[:, None]) ** 2).sum(axis=1), entropy(totals, base=2, axis=1)])
    ids, rows = [0] * len(nodes), []

    def described(node: Any) -> list[Any]:
        return [ids[node.node], node.size, node.label, totals[node.node].max()]

    def own_cells(node: Any) -> list[Any]:
        return [*described(node)[:2], *impurities[:, node.node], 1.0, *described(node)[2:]]

    for left, right in zip(nodes[1::2], nodes[2::2], strict=True):
        pair, parent = [left.node, right.node], nodes[left.parent]
        ids[left.node], ids[right.node] = 2 * ids[parent.node] + 1, 2 * ids[parent.node] + 2
        p_value = chi2_contingency(totals[pair][:, totals[parent.node] > 0], correction=False).pvalue
        cut = None if left.comparison != "<" else math.inf if math.isnan(left.high) else left.high
        split = [cut, *(impurities[:, pair] @ mass[pair] / mass[parent.node]), p_value]
        texts = [*_buckets(model, left, right), shares[left.node], shares[right.node], _listed(labels), left.input]
        rows.append([*own_cells(parent), *split, *described(left), *described(right), *texts])
    if not rows:
        rows.append([*own_cells(nodes[0]), *[None] * 14, shares[0], shares[0], _listed(labels), None])
    return pd.DataFrame(rows, columns=list(columns), dtype=object)


def _buckets(model: Model, left: Any, right: Any) -> list[str]:
    buckets: list[list[str]] = [[], []]
    if left.comparison == "in":
        known = model.header.statistics.get("levels", {}).get(left.input, [])
        buckets[0] = json.loads(left.levels)
        buckets[1] = [level for level in known if level not in buckets[0]]
        if not buckets[0] and not buckets[1]:
            raise Error(
                f"Teradata's layout cannot hold a split of the missing values of {left.input} from all its levels."
            )
    if left.missing == (right.size > left.size):
        buckets[int(right.missing)].append(_MISSING)
    return [_listed(bucket) if bucket else "" for bucket in buckets]
