"""A model as one SELECT that returns a table's columns, `prediction`, and each class's probability."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

from indb_trees.engines.dialect import Column, Dialect, Family, Spelling
from indb_trees.engines.targets import Target
from indb_trees.errors import Error
from indb_trees.model.cases import Cases
from indb_trees.model.inputs import Input, Kind
from indb_trees.model.model import Combine, Model
from indb_trees.model.rows import PASSING, dense_rows
from indb_trees.model.scoring import from_scores, predictions


def for_duckdb(dialect: Dialect, model: Model, relation: str, model_table: str | None = None) -> str:
    """Given the `model_table`, it joins that."""
    columns = [Column(item.name, "", Family.UNKNOWN) for item in model.used_inputs]
    rows = dense_rows(dialect, model, f"{relation} AS indb_row", None, columns, "indb_row.")
    own = rf"COLUMNS('(?s)^{PASSING}(.*)') AS '\1'"
    return dialect.select([own, *_outputs(dialect, model)], predictions(dialect, model, model_table, rows))


def for_target(target: Target, model: Model, table: str) -> str:
    header, cases, number = model.header, Cases(target, model), target.number
    values = [f"{_read(target, model, item)} AS x{slot}" for slot, item in enumerate(model.used_inputs)]
    query = f"SELECT {', '.join([f'{target.whole_row} AS c0', *values])} FROM {table} AS indb_row"
    shares = model.distributions() if header.averages_classes else None

    def added(tree: Sequence[Any], output: int) -> str:
        if shares is None:
            return cases.of(tree, lambda node: number(node.value * (node.output == output)))
        return cases.of(tree, lambda node: number(shares[node.Index, output]))

    terms = [
        [added(tree, k) for tree in model.trees if shares is not None or any(n.is_leaf and n.output == k for n in tree)]
        for k in range(header.outputs)
    ]
    if header.combine is Combine.MEDIAN:
        query = target.select(["c0", *(f"{term} AS t{tree}" for tree, term in enumerate(terms[0]))], query)
        scores = [_median(target, [tree[0].weight for tree in model.trees])]
    else:
        scores = [target.total(own) + f" / {model.tree_count}" * (header.combine is Combine.MEAN) for own in terms]
    query = target.select(["c0", "0 AS spread", *(f"{score} AS s{k}" for k, score in enumerate(scores))], query)
    return target.result(_outputs(target, model), from_scores(target, model, query, ["c0"]), table)


def _outputs(dialect: Spelling, model: Model) -> list[str]:
    labels = model.header.labels if model.header.statistics.get("has_probabilities", True) else ()
    if len({label.lower() for label in labels}) < len(labels):
        raise Error("Two classes differ only in case, so their probabilities would share a column's name.")
    return ["prediction", *(f"p{k} AS {dialect.name(f'prob_{label}')}" for k, label in enumerate(labels))]


def _median(target: Target, weights: list[float]) -> str:
    """The least of the trees' values at which their weights reach half of the total."""
    half, number = target.number(sum(weights) * 0.4999999999), target.number

    def negated(tree: int) -> str:
        upto = target.total([f"CASE WHEN t{k} <= t{tree} THEN {number(w)} ELSE 0 END" for k, w in enumerate(weights)])
        return f"CASE WHEN {upto} >= {half} THEN -t{tree} ELSE {number(-1e308)} END"

    return f"-{target.greatest([negated(tree) for tree in range(len(weights))])}"


def _read(target: Target, model: Model, item: Input) -> str:
    column, type = f"indb_row.{target.name(item.name)}", model.header.statistics.get("types", {}).get(item.name, "")
    if type == "BOOLEAN":
        yes, no = ("'true'", "'false'") if item.kind is Kind.TEXT else (1, 0)
        return f"CASE WHEN {column} THEN {yes} WHEN NOT {column} THEN {no} END"
    if item.kind in (Kind.TIME, Kind.INTERVAL):
        return target.as_seconds(column, type or ("TIMESTAMP" if item.kind is Kind.TIME else "INTERVAL"))
    if item.kind is Kind.TEXT:
        # Not every engine can compose accents, so the levels that have any are spelt out.
        text, levels = target.as_text(column), sorted(model.named_levels(item.name))
        apart = {own: level for level in levels if (own := unicodedata.normalize("NFD", level)) != level}
        cases = " ".join(f"WHEN {target.text(own)} THEN {target.text(level)}" for own, level in apart.items())
        return f"CASE {text} {cases} ELSE {text} END" if cases else text
    # A whole code is compared as it is, with all its digits.
    return column if item.kind is Kind.CODE and type.endswith(("INT", "INTEGER")) else target.as_number(column)
