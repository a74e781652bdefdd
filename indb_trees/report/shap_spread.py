"""The statement that sums up SHAP values for their plot."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Dialect

_SAMPLE_ROWS = 1000
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def shap_spread(dialect: Dialect, model: str, inputs: Sequence[str], table: str, columns: Sequence[str]) -> str:
    """Write a statement that gives each `feature`'s mean absolute value (`size`) and its quantiles (`spread`).

    `model` and `table` are quoted names. It explains a sample of the table's rows, drawn by a hash of their `columns`.
    """
    content = dialect.hash(*map(dialect.name, columns))
    # Copies of a row are numbered, or they would all be drawn together.
    turn = dialect.hash(content, f"row_number() OVER (PARTITION BY {content} ORDER BY {content} ASC)")
    turns = f"SELECT *, {turn} AS indb_turn FROM {table}"
    sample = f"SELECT * FROM ({turns}) AS turns ORDER BY indb_turn ASC LIMIT {_SAMPLE_ROWS}"
    shap_columns = [dialect.name(dialect.own_name(f"shap_{name}")) for name in inputs]
    lists = {"feature": dialect.array(list(map(dialect.text, inputs))), "value": dialect.array(shap_columns)}
    values = f"SELECT {dialect.unnested(lists)} FROM SHAP (ON ({sample}) ON {model})"
    spread = f"avg(abs(value)) AS size, {dialect.quantiles('value', _QUANTILES)} AS spread"
    return f"SELECT feature, {spread} FROM ({values}) AS q GROUP BY 1 ORDER BY 2 DESC, 1 ASC"
