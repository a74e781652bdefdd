"""Reading a tree that is stored in Teradata's layout."""

from __future__ import annotations

import csv
import json
import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.model.header import Combine, Distribution, Header, StoredStatistics
from indb_trees.model.inputs import Input, Kind, as_level
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS
from indb_trees.model.teradata.layout import MISSING, OPTIONAL, REQUIRED, SIDES, parse_list

# A row of the layout, each cell as text; and some columns of one of our nodes.
_Row = Mapping[Any, str]
_NodeColumns = dict[str, Any]
_MOST_DEPTH = 61


def fingerprint(dialect: Dialect, relation: str, columns: list[str]) -> str:
    """Write a hash of a table's rows, in any order. Such a table has no checksum of its own."""
    texts = ", ".join(dialect.cast(dialect.name(name), "VARCHAR") for name in columns)
    row_hash = f"md5(concat_ws('|', {texts}))"
    return f"(SELECT md5({dialect.sorted_text(row_hash)}) FROM {relation})"


def read_tree(db: Database, relation: str, shown: str) -> Model:
    """Read the model in a FROM item, which messages call `shown`."""
    present = {column.name.lower(): column.name for column in db.columns(relation)}
    items = []
    for name in [*REQUIRED, *OPTIONAL]:
        column = db.dialect.name(present[name]) if name in present else "NULL"
        items.append(f"{db.dialect.as_text(column)} AS {name}")
    rows = db.frame(f"SELECT {', '.join(items)} FROM {relation}").fillna("").to_dict("records")
    try:
        reader = _TreeReader(rows)
        model = reader.model()
    except (ValueError, KeyError, OverflowError, csv.Error) as error:
        raise Error(f"The Teradata model {shown} cannot be read: {error}.") from None
    columns = list(present.values())
    (found,) = db.row(f"SELECT {fingerprint(db.dialect, relation, columns)}")
    statistics = StoredStatistics(has_probabilities=reader.has_probabilities, fingerprint=found, columns=columns)
    return replace(model, header=replace(model.header, statistics=statistics))


class _TreeReader:
    """Turns the layout's rows into a model. It raises ValueError or KeyError if they form no tree."""

    def __init__(self, rows: Sequence[_Row]) -> None:
        self.rows = {_whole(row["node_id"]): row for row in rows}
        if len(self.rows) < len(rows) or 0 not in self.rows:
            raise ValueError("it needs one row for each node_id, and one of them must be 0")
        self.splits = {id: row for id, row in self.rows.items() if row["attribute"] and row["left_id"]}
        order = [label for row in rows for label in parse_list(row["prob_label_order"])]
        named = [row[f"{side}_label"] for row in self.splits.values() for side in SIDES] or [self.rows[0]["node_label"]]
        self.labels = list(dict.fromkeys([*order, *sorted(named)]))
        self.has_probabilities = bool(order)
        # The kind of each input that a split tests.
        self.kinds: dict[str, Kind] = {}

    def model(self) -> Model:
        nodes = pd.DataFrame(self._nodes(), columns=list(NODE_COLUMNS))
        header = Header(
            function="DecisionTree",
            response="",
            response_type="VARCHAR",
            labels=tuple(self.labels),
            inputs=tuple(Input(name, kind) for name, kind in sorted(self.kinds.items())),
            combine=Combine.MEAN,
            base_score=(0.0,) * len(self.labels),
            distribution=Distribution.RAWCOUNT,
        )
        return Model(header, nodes, is_teradata_layout=True)

    def _nodes(self) -> list[_NodeColumns]:
        """Return the tree's nodes, breadth first."""
        label = self.rows[0]["node_label"]
        root = {"depth": 0, "label": label, "class_totals": self._totals(self.rows[0], "left", label)}
        nodes: list[_NodeColumns] = []
        waiting = deque[tuple[int, _NodeColumns]]([(0, root)])
        unvisited = dict(self.splits)
        while waiting:
            id, node = waiting.popleft()
            row = unvisited.pop(id, None)
            node |= {"tree": 0, "node": len(nodes), "is_leaf": row is None, "weight": 1.0}
            nodes.append(node)
            if row is not None:
                waiting.extend(self._children(node, row))
        if unvisited:
            raise ValueError(f"no split leads to node {min(unvisited)}")
        return nodes

    def _children(self, parent: _NodeColumns, row: _Row) -> list[tuple[int, _NodeColumns]]:
        """Return the id in the layout, and the columns, of both children of a split."""
        if parent["depth"] >= _MOST_DEPTH:
            raise ValueError(f"it is more than {_MOST_DEPTH} levels deep")
        children = []
        for side, rule in zip(SIDES, self._rules(row), strict=True):
            kind = Kind.TEXT if "levels" in rule else Kind.NUMBER
            if self.kinds.setdefault(row["attribute"], kind) is not kind:
                raise ValueError(f"{row['attribute']} is split both as a number and as a category")
            child = {"parent": parent["node"], "depth": parent["depth"] + 1, "input": row["attribute"], **rule}
            child["label"] = row[f"{side}_label"]
            child["class_totals"] = self._totals(row, side, child["label"])
            id = _whole(row[f"{side}_id"])
            child["size"] = _whole(row[f"{side}_size"])
            children.append((id, child))
        return children

    def _totals(self, row: _Row, side: str, label: str) -> str:
        shares = dict(zip(parse_list(row["prob_label_order"]), parse_list(row[f"{side}_label_probdist"]), strict=False))
        totals = np.array([float(shares.get(name, 0)) for name in self.labels])
        if label in self.labels and self.labels[totals.argmax()] != label:
            # The stated label wins where rounding ties it with another.
            totals[self.labels.index(label)] = totals.max() * (1 + 1e-9) + 1e-9
        return json.dumps(totals.tolist(), allow_nan=False)

    def _rules(self, row: _Row) -> list[_NodeColumns]:
        buckets = [parse_list(row[f"{side}_bucket"]) for side in SIDES]
        larger = int(_whole(row["right_size"]) > _whole(row["left_size"]))
        missing = next((side for side in (0, 1) if MISSING in buckets[side]), larger)
        buckets = [[as_level(level) for level in bucket if level != MISSING] for bucket in buckets]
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


def _cut(value: float, row: _Row) -> float:
    """Return the bound that a split_value stands for.

    Teradata shows the cut 1.7 as 1.70000004768372, its nearest float32. A 1.7 of either width must go right.
    """
    if math.isnan(value):
        raise ValueError(f"node {row['node_id']} has neither a split_value nor buckets")
    narrow = float(np.float32(value)) if abs(value) < 1e38 else math.nan
    short = float(f"{narrow:.6g}")
    return min(short, narrow) if math.isclose(value, narrow, rel_tol=1e-14) and np.float32(short) == narrow else value
