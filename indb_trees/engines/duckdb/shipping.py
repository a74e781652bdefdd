"""A model as one SELECT for DuckDB."""

from __future__ import annotations

import json
from functools import partial

from indb_trees.engines.base.dialect import Dialect
from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.duckdb.target import DuckDBTarget
from indb_trees.model.model import Model
from indb_trees.model.nodes import NODE_COLUMNS
from indb_trees.score.predictions import predictions
from indb_trees.score.rows import ScoringRows, value_items
from indb_trees.score.standalone import output_columns, output_items, values_of_any_types

# While they pass through the scorer, the table's columns have this before their names.
_PASSING = "passing "
# The columns of the node table that no scorer reads.
_DESCRIPTIVE = {"size", "cover", "impurity", "gain", "label"}


class _WholeRows(ScoringRows):
    """Rows that carry all of a table's columns, whatever those turn out to be."""

    @property
    def carried_columns(self) -> list[str]:
        return [f"COLUMNS('^{_PASSING}')"]


def for_duckdb(model: Model, relation: str, may_join: bool = False) -> str:
    """Write a SELECT that scores a table or a table function, which must have no alias.

    An output replaces the table's column of its name. If it `may_join`, it holds a large model as a table of constants.
    """
    target = DuckDBTarget(list(model.slots))
    dialect = target.dialect
    outputs = output_columns(model)
    taken = ", ".join(f"lower({dialect.text(name)})" for name in outputs)
    passing = rf"COLUMNS(lambda indb_name: lower(indb_name) NOT IN ({taken})) AS '{_PASSING}\0'"
    items = [passing, *value_items(values_of_any_types(target, model))]
    rows = _WholeRows(f"SELECT {', '.join(items)} FROM {relation} AS {TABLE}", 0)
    node_table = partial(_constant_node_table, dialect, model) if may_join else None
    passed = rf"COLUMNS('(?s)^{_PASSING}(.*)') AS '\1'"
    return dialect.select([passed, *output_items(dialect, outputs)], predictions(dialect, model, rows, node_table))


def _constant_node_table(dialect: Dialect, model: Model) -> str:
    """Write a FROM item of the model's nodes and surrogates as constants."""
    parts = []
    for kind, frame in (("node", model.nodes), ("surrogate", model.surrogates)):
        if frame is None:
            continue
        items = [f"'{kind}' AS kind"]
        for name, type in NODE_COLUMNS.items():
            column = "NULL"
            if name not in _DESCRIPTIVE:
                values = frame[name].astype(object).where(frame[name].notna(), None).tolist()
                # One string parses far faster than a literal for each value.
                column = f"""unnest(from_json({dialect.text(json.dumps(values))}, '["{type}"]'))"""
            items.append(f"{column} AS {dialect.name(name)}")
        parts.append(f"SELECT {', '.join(items)}")
    return f"({' UNION ALL '.join(parts)}) AS q"
