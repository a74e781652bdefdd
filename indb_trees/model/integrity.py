"""Checking a stored model: its checksum, and that its nodes form trees that are safe to write as SQL."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS

_CODE = re.compile(r"-?([\d.]+(e[-+]?\d+)?|inf)")


def checksum(details: dict[str, Any], nodes: pd.DataFrame, surrogates: pd.DataFrame | None) -> str:
    """Return the SHA-256 of a header's JSON and of the other rows, which the columns' dtypes do not change."""
    digest = hashlib.sha256(json.dumps(details, sort_keys=True).encode())
    for frame in [nodes] if surrogates is None else [nodes, surrogates]:
        for name, type in NODE_COLUMNS.items():
            present = frame[name].notna().to_numpy()
            digest.update(present.tobytes())
            values = frame[name][present]
            if type == "VARCHAR":
                digest.update(json.dumps(values.tolist()).encode())
            else:
                # Adding zero turns -0 into 0.
                digest.update((values.to_numpy(dtype=np.float64) + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def check_shape(model: Model) -> None:
    """Raise ValueError unless the nodes form trees over the inputs, with rules that a trainer could have made."""
    nodes = model.nodes
    branches = nodes[nodes["node"] > 0]
    if (
        not (nodes["node"] == nodes.groupby("tree").cumcount()).all()
        or not (branches["parent"] < branches["node"]).all()
        or len(branches[["tree", "parent"]].drop_duplicates()) != (~nodes["is_leaf"]).sum()
        or branches["missing"].sum() != (~nodes["is_leaf"]).sum()
        or not set(model.rules["input"].dropna()) <= {item.name for item in model.header.inputs}
        or len(model.header.base_score) != model.header.outputs
    ):
        raise ValueError("its nodes do not form trees over its inputs")
    depth = nodes["depth"].to_numpy(int)
    if (depth != np.where(nodes["node"] > 0, depth[model.parents] + 1, 0)).any():
        raise ValueError("its depths are wrong")
    # Anyone can recompute the checksum, so whatever is written into SQL without quotes is checked too.
    rules = model.rules.dropna(subset="input")
    codes = (level for item in model.used_inputs if item.kind is Kind.CODE for level in model.named_levels(item.name))
    if not rules["comparison"].isin(["<", "in", "not in", "missing"]).all() or not all(map(_CODE.fullmatch, codes)):
        raise ValueError("a rule is not one of ours")
