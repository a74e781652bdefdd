"""Storing a model as a table, and reading one back. A stored table is data from outside, so reading checks it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.model import teradata
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import NODE_COLUMNS, Combine, Distribution, Header, Model

FORMAT_VERSION = 1
COLUMNS = {"format_version": "INTEGER", "kind": "VARCHAR", **NODE_COLUMNS, "details": "VARCHAR"}
_DESCRIPTIVE = {"size", "cover", "impurity", "gain", "label"}
_CODE = re.compile(r"-?([\d.]+(e[-+]?\d+)?|inf)")
PORTABLE_TYPE = re.compile(r"[A-Z_ ]+(\(\d+,\d+\))?|ENUM\('([^']|'')*'(, '([^']|'')*')*\)")


def store(db: Database, model: Model) -> str:
    """Write the model to a scratch table."""
    dialect = db.dialect
    header = f"{dialect.typed(NODE_COLUMNS, 'NULL')}, {dialect.text(_details(model))} AS details"
    parts = [f"SELECT {FORMAT_VERSION} AS format_version, 'model' AS kind, {header}"]
    with ExitStack() as uploads:
        for kind, frame in (("node", model.nodes), ("surrogate", model.surrogates)):
            if frame is not None:
                view = uploads.enter_context(db.scratch.uploaded(frame, NODE_COLUMNS))
                parts.append(f"SELECT {FORMAT_VERSION}, '{kind}', *, NULL FROM {view}")
        return db.scratch.create("model", " UNION ALL ".join(parts))


def load(db: Database, relation: str, shown: str) -> Model:
    """Read and check the model in a FROM item, which messages call `shown`."""
    # One snapshot, because another session may replace the model between our queries.
    with db.transaction(is_reading=True):
        return _read(db, relation, shown)


def _read(db: Database, relation: str, shown: str) -> Model:
    types = {column.name.lower(): column.type for column in db.columns(relation)}
    present = set(types)
    if "format_version" not in present and present >= teradata.REQUIRED:
        return teradata.read_tree(db, relation, shown)
    if not {"format_version", "kind", "details"} <= present:
        raise Error(f"{shown} is not a model table: it lacks the columns that a trainer's OutputTable has.")
    stated, text = db.dialect.try_cast("format_version", "INTEGER"), db.dialect.type("VARCHAR")
    headers = db.rows(
        f"SELECT {stated}, details::{text} FROM {relation} "
        f"WHERE kind::{text} = 'model' OR {stated} IS DISTINCT FROM {FORMAT_VERSION} ORDER BY 1 DESC LIMIT 2"
    )
    if other := [version for version, _ in headers if version != FORMAT_VERSION]:
        raise Error(
            f"The model {shown} has format version {other[0]}, and this release reads version {FORMAT_VERSION}. "
            "Upgrade indb-trees, or train the model again."
        )

    def damaged(cause: str) -> Error:
        return Error(f"The model {shown} is damaged: {cause}. Restore the table or train the model again.")

    if len(headers) != 1:
        raise damaged("it holds more than one model" if headers else "its row of kind 'model' is missing")
    if lost := sorted(set(NODE_COLUMNS) - present):
        raise damaged(f"the column {lost[0]} is missing")
    intact = [name for name, type in NODE_COLUMNS.items() if types[name] == type]
    nodes = db.frame(f"{typed_nodes(db.dialect, relation, intact=intact)} ORDER BY 1 ASC, 2 ASC")
    others = db.frame(
        f"{typed_nodes(db.dialect, relation, surrogates=True, intact=intact)} ORDER BY 1 ASC, 2 ASC, output ASC"
    )
    surrogates = others if len(others) else None
    try:
        details = json.loads(headers[0][1])
        if details.pop("checksum") != _checksum(details, nodes, surrogates):
            raise damaged("its rows were edited, added or removed after training")
        model = Model(_header(details), nodes, surrogates)
        _check_shape(model)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise damaged(f"its contents cannot be read ({error})") from None
    return model


def typed_nodes(dialect: Dialect, relation: str, surrogates: bool = False, intact: Collection[str] = ()) -> str:
    """The node rows with their proper types, which a copy of the table may have changed.

    The `intact` columns are not cast: a cast may go through text, whose digits depend on the session's settings.
    """
    casts = []
    for name, type in NODE_COLUMNS.items():
        column = dialect.name(name)
        casts.append(column if name in intact else f"{dialect.try_cast(column, type)} AS {column}")
    wanted = "= 'surrogate'" if surrogates else "NOT IN ('model', 'surrogate')"
    return f"SELECT {', '.join(casts)} FROM {relation} WHERE coalesce({dialect.cast('kind', 'VARCHAR')}, '') {wanted}"


def written_out(dialect: Dialect, model: Model) -> str:
    """For DuckDB: a FROM item of the model's nodes and surrogates as constants, without what only describes them."""
    parts = []
    for kind, frame in (("node", model.nodes), ("surrogate", model.surrogates)):
        if frame is None:
            continue
        items = [f"'{kind}' AS kind"]
        for name, type in NODE_COLUMNS.items():
            values = frame[name].astype(object).where(frame[name].notna(), None).tolist()
            # One string parses far faster than a literal for each value.
            column = f"""unnest(from_json({dialect.text(json.dumps(values))}, '["{type}"]'))"""
            items.append(f"{'NULL' if name in _DESCRIPTIVE else column} AS {dialect.name(name)}")
        parts.append(f"SELECT {', '.join(items)}")
    return f"({' UNION ALL '.join(parts)})"


def is_current(dialect: Dialect, relation: str, model: Model) -> str:
    """A condition that holds while `relation` still holds `model`."""
    if model.is_foreign:
        return (
            f"{teradata.fingerprint(dialect, relation, model.header.statistics['columns'])} "
            f"= {dialect.text(model.header.statistics['fingerprint'])}"
        )
    checksum = dialect.text(f"%{json.loads(_details(model))['checksum']}%")
    return f"(SELECT count(*) FROM {relation} WHERE {dialect.cast('details', 'VARCHAR')} LIKE {checksum}) = 1"


def _details(model: Model) -> str:
    details = asdict(model.header)
    return json.dumps({**details, "checksum": _checksum(details, model.nodes, model.surrogates)})


def _checksum(details: dict[str, Any], *frames: pd.DataFrame | None) -> str:
    digest = hashlib.sha256(json.dumps(details, sort_keys=True).encode())
    for nodes, (name, kind) in product([frame for frame in frames if frame is not None], NODE_COLUMNS.items()):
        present = nodes[name].notna().to_numpy()
        digest.update(present.tobytes())
        values = nodes[name][present]
        if kind == "VARCHAR":
            digest.update(json.dumps(values.tolist()).encode())
        else:
            digest.update((values.to_numpy(dtype=np.float64) + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _header(details: dict[str, Any]) -> Header:
    if not PORTABLE_TYPE.fullmatch(details["response_type"]):
        raise ValueError("the response's type is not a type")
    typed: dict[str, Any] = {
        "labels": tuple(map(str, details["labels"])),
        "inputs": tuple(Input(str(item["name"]), Kind(item["kind"])) for item in details["inputs"]),
        "combine": Combine(details["combine"]),
        "distribution": Distribution(details["distribution"]),
        "base_score": tuple(map(float, details["base_score"])),
        "trees_per_round": int(details["trees_per_round"]),
    }
    return Header(**details | typed)


def _check_shape(model: Model) -> None:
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
