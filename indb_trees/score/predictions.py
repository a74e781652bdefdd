"""From rows to predictions: choose a scorer, and turn its scores into labels and probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from indb_trees.engines.base.dialect import Dialect, RowDialect, Spelling
from indb_trees.engines.duckdb.join_scorer import joined_scores
from indb_trees.model.model import Combine, Distribution, Model
from indb_trees.score.compiled import compiled_scores
from indb_trees.score.rows import Rows
from indb_trees.score.walked import walked_scores

# Past these, planning an expression costs more than the other scorer's slower rows.
MAX_COMPILED_NODES = 50_000
MAX_COMPILED_DEPTH = 60
MAX_COMPILED_ATTRIBUTES = 100
# Classes whose probabilities agree this closely tie, so that the order of a sum cannot pick the winner.
_TIE = 1e-12
_LEAST_EXPONENT = -700
_NORMAL_95 = 1.96


def compiles(dialect: Dialect, model: Model, rows: Rows) -> bool:
    return (model.is_foreign and not isinstance(dialect, RowDialect)) or (
        len(model.rules) <= MAX_COMPILED_NODES
        and model.tree_count + rows.carried <= dialect.most_compiled_trees
        and model.depth <= MAX_COMPILED_DEPTH
        and len(model.used_inputs) <= (MAX_COMPILED_ATTRIBUTES if rows.is_sparse else dialect.most_columns)
    )


def predictions(
    dialect: Dialect,
    model: Model,
    rows: Rows,
    model_table: Callable[[], str] | None = None,
    *,
    per_tree: bool = False,
    with_leaves: bool = False,
    prefers_join: bool = False,
) -> str:
    """A query with the carried columns, `prediction`, `lower` and `upper`, and `tree` if `per_tree`.

    A classifier adds `label` (the prediction as text), `prob`, and `p{k}` for each class.
    `model_table` gives a FROM item of the stored model, if a scorer needs one.
    """
    is_compiled = compiles(dialect, model, rows) and not per_tree
    if isinstance(dialect, RowDialect):
        table = None if is_compiled else "walked"
    else:
        table = model_table() if model_table and (prefers_join or not is_compiled) else None

    def query(sql: str, carries: bool) -> str:
        own = replace(rows, sql=sql, carried=rows.carried * carries)
        if isinstance(dialect, RowDialect) and (table or not compiles(dialect, model, rows)):
            scores = walked_scores(dialect, model, own, per_tree, with_leaves)
        elif table:
            scores = joined_scores(dialect, model, table, own, per_tree, with_leaves)
        else:
            scores = compiled_scores(dialect, model, own, with_leaves)
        return from_scores(dialect, model, scores, own.carried_columns + ["tree"] * per_tree + ["leaves"] * with_leaves)

    return dialect.beside(rows.sql, rows.carried_columns, query)


def from_scores(dialect: Spelling, model: Model, scores: str, kept: list[str]) -> str:
    return (_classes if model.header.labels else _values)(dialect, model, scores, kept)


def _values(dialect: Spelling, model: Model, scores: str, kept: list[str]) -> str:
    prediction, margin = "s0", "0"
    if model.header.combine is Combine.SUM:
        prediction = f"s0 + {dialect.number(model.header.base_score[0])}"
    elif model.header.combine is Combine.EXP_SUM:
        prediction = f"exp(s0 + {dialect.number(model.header.base_score[0])})"
    elif model.header.combine is Combine.MEAN:
        margin = f"coalesce(spread, 0) * {dialect.number(_NORMAL_95 / model.tree_count**0.5)}"
    items = [f"{prediction} AS prediction", f"{prediction} - {margin} AS lower", f"{prediction} + {margin} AS upper"]
    return dialect.select(kept + items, scores)


def _classes(dialect: Spelling, model: Model, scores: str, kept: list[str]) -> str:
    header, classes = model.header, range(model.header.outputs)

    def each(pattern: str) -> list[str]:
        return [pattern.format(k=k, base=dialect.number(header.base_score[k])) for k in classes]

    if header.combine is Combine.SUM:
        sql = dialect.select(kept + each("s{k} + {base} AS m{k}"), scores)
        sql = dialect.select([*kept, *each("m{k}"), f"{dialect.greatest(each('m{k}'))} AS top"], sql)
        sql = dialect.select(
            kept + each(f"exp({dialect.greatest(['m{k} - top', str(_LEAST_EXPONENT)])}) AS e{{k}}"), sql
        )
        sql = dialect.select([*kept, *each("e{k}"), f"{dialect.total(each('e{k}'))} AS total"], sql)
        sql = dialect.select(kept + each("e{k} / total AS p{k}"), sql)
    else:
        sql = dialect.select(kept + each("s{k} AS p{k}"), scores)
    kept = kept + each("p{k}")
    sql = dialect.select([*kept, f"{dialect.greatest(each('p{k}'))} AS prob"], sql)
    tie = f"prob * {dialect.number(1 - _TIE)}" if header.distribution is Distribution.RAWCOUNT else f"prob - {_TIE}"

    def winner(kind: str) -> str:
        labels = (dialect.label(label, kind) for label in header.labels)
        return f"CASE {' '.join(f'WHEN p{k} >= {tie} THEN {label}' for k, label in enumerate(labels))} END"

    items = [f"{winner(header.response_type)} AS prediction", f"{winner('VARCHAR')} AS label"]
    return dialect.select([*kept, *items, "prob", "prob AS lower", "prob AS upper"], sql)
