"""Storing a model as a table, and reading one back. A stored table is data from outside, so reading checks it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.model import teradata
from indb_trees.model.header import Combine, Distribution, Header
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.integrity import check_shape, checksum
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS

FORMAT_VERSION = 1
COLUMNS = {"format_version": "INTEGER", "kind": "VARCHAR", **NODE_COLUMNS, "details": "VARCHAR"}
# The types that a header may name, which are written into SQL without quotes.
PORTABLE_TYPE = re.compile(r"[A-Z_ ]+(\(\d+,\d+\))?|ENUM\('([^']|'')*'(, '([^']|'')*')*\)")


def store(db: Database, model: Model) -> str:
    """Write the model to a scratch table, and return its name."""
    dialect = db.dialect
    details = json.dumps({**asdict(model.header), "checksum": _checksum_of(model)})
    header = f"{dialect.typed(NODE_COLUMNS, 'NULL')}, {dialect.text(details)} AS details"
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
    details = _stored_details(db, relation, shown)
    lost = sorted(set(NODE_COLUMNS) - present)
    if lost:
        raise _damaged(shown, f"the column {lost[0]} is missing")
    intact = [name for name, type in NODE_COLUMNS.items() if types[name] == type]
    nodes = db.frame(f"{typed_nodes(db.dialect, relation, intact=intact)} ORDER BY 1 ASC, 2 ASC")
    others = db.frame(
        f"{typed_nodes(db.dialect, relation, surrogates=True, intact=intact)} ORDER BY 1 ASC, 2 ASC, output ASC"
    )
    surrogates = others if len(others) else None
    try:
        header = json.loads(details)
        if header.pop("checksum") != checksum(header, nodes, surrogates):
            raise _damaged(shown, "its rows were edited, added or removed after training")
        model = Model(_header(header), nodes, surrogates)
        check_shape(model)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise _damaged(shown, f"its contents cannot be read ({error})") from None
    return model


def _stored_details(db: Database, relation: str, shown: str) -> str:
    """Return the JSON in the row of kind 'model', if there is one such row and all rows have our format version."""
    stated = db.dialect.try_cast("format_version", "INTEGER")
    text = db.dialect.type("VARCHAR")
    headers = db.rows(
        f"SELECT {stated}, details::{text} FROM {relation} "
        f"WHERE kind::{text} = 'model' OR {stated} IS DISTINCT FROM {FORMAT_VERSION} ORDER BY 1 DESC LIMIT 2"
    )
    for version, _ in headers:
        if version != FORMAT_VERSION:
            raise Error(
                f"The model {shown} has format version {version}, and this release reads version {FORMAT_VERSION}. "
                "Upgrade indb-trees, or train the model again."
            )
    if len(headers) != 1:
        raise _damaged(shown, "it holds more than one model" if headers else "its row of kind 'model' is missing")
    details: str = headers[0][1]
    return details


def _damaged(shown: str, cause: str) -> Error:
    return Error(f"The model {shown} is damaged: {cause}. Restore the table or train the model again.")


def typed_nodes(dialect: Dialect, relation: str, surrogates: bool = False, intact: Collection[str] = ()) -> str:
    """Write a query of the node rows with their proper types, which a copy of the table may have changed.

    The `intact` columns are not cast: a cast may go through text, whose digits depend on the session's settings.
    """
    casts = []
    for name, type in NODE_COLUMNS.items():
        column = dialect.name(name)
        casts.append(column if name in intact else f"{dialect.try_cast(column, type)} AS {column}")
    wanted = "= 'surrogate'" if surrogates else "NOT IN ('model', 'surrogate')"
    return f"SELECT {', '.join(casts)} FROM {relation} WHERE coalesce({dialect.cast('kind', 'VARCHAR')}, '') {wanted}"


def is_current(dialect: Dialect, relation: str, model: Model) -> str:
    """Write a condition that holds while `relation` still holds `model`."""
    if model.is_teradata_layout:
        columns, fingerprint = model.header.teradata_fingerprint
        return f"{teradata.fingerprint(dialect, relation, columns)} = {dialect.text(fingerprint)}"
    pattern = dialect.text(f"%{_checksum_of(model)}%")
    return f"(SELECT count(*) FROM {relation} WHERE {dialect.cast('details', 'VARCHAR')} LIKE {pattern}) = 1"


def _checksum_of(model: Model) -> str:
    return checksum(asdict(model.header), model.nodes, model.surrogates)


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
