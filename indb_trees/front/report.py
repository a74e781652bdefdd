"""A model as HTML. Every name and value is escaped, and the page may run no script and load no file."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from indb_trees.errors import Error
from indb_trees.front import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from indb_trees.front.handle import StoredModel

_MOST_QUICK_NODES = 40_000
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ font: 15px system-ui, sans-serif; color: #222; max-width: 1180px; margin: 2em auto; padding: 0 1em }}
main {{ display: flex; flex-wrap: wrap; gap: 0 3em }} section {{ max-width: 100%; overflow-x: auto }}
h2 {{ font-size: 1.1em }} img {{ max-width: 100% }} table {{ border-collapse: collapse }}
th, td {{ padding: .25em .8em; border-bottom: 1px solid #ddd; text-align: left; max-width: 24em }}
</style></head><body><h1>{title}</h1><main>{sections}</main></body></html>
"""
_MOST_CLASSES = 10
_MOST_TABULATED = 30


def overview(model: StoredModel) -> str:
    return f"<b>{escape(model.name)}</b>{_facts(model.summary())}<pre>{escape(model.text())}</pre>"


def page(model: StoredModel, table: str | None) -> str:
    sections = (
        f"<section><h2>{escape(title)}</h2>{_shown(content, title)}</section>"
        for title, content in _sections(model, table)
    )
    return _PAGE.format(title=escape(model.name), sections="\n".join(sections))


def _sections(model: StoredModel, table: str | None) -> Iterator[tuple[str, str | Figure]]:
    # Rows without the response can still be explained.
    columns = [name.lower() for name in model.columns_of(table)] if table else []
    answered = table if model.header.response.lower() in columns else None
    is_quick = len(model.nodes) <= _MOST_QUICK_NODES
    yield "Model", _facts(model.summary())
    yield "Importance", model.plot_importance(answered if is_quick else None)
    yield "The first tree" if model.tree_count > 1 else "The tree", model.plot_tree()
    if "learning_curve" in model.header.statistics:
        yield "Learning curve", model.plot_learning_curve()
    if "pruning_path" in model.header.statistics:
        yield "Pruning path", model.plot_pruning_path()
    if table:
        yield (
            "SHAP",
            model.plot_shap(table) if is_quick else "Left out: it takes minutes on so large a model. Call SHAP.",
        )
        yield "Partial dependence", model.plot_partial_dependence(table)
    if answered:
        yield from (_classes if model.header.labels else _values)(model, answered)
    elif table:
        yield "Accuracy", escape(f"Not measured: {table} has no column that the model knows as its response.")


def _values(model: StoredModel, table: str) -> Iterator[tuple[str, str | Figure]]:
    scored = _scored(model, table, "")
    figures = model.query(
        f"SELECT * FROM TD_RegressionEvaluator (ON {scored} "
        "USING ObservationColumn(y) PredictionColumn(prediction) Metrics(RMSE, MAE, R2))"
    )
    yield f"Accuracy on {table}", _facts({str(name).upper(): f"{value:.5g}" for name, value in figures.iloc[0].items()})
    dialect = model.dialect
    y = dialect.cast("y", "DOUBLE")
    is_finite = f"abs({y}) < {dialect.number(math.inf)}"
    parts = f"(SELECT *, ntile(20) OVER (ORDER BY prediction) AS part FROM {scored} WHERE {is_finite})"
    spread = f"{dialect.quantiles(f'{y} - prediction', [0.1, 0.5, 0.9])} AS spread"
    yield (
        "Residuals",
        plots.residuals(
            model.query(f"SELECT avg(prediction) AS prediction, {spread} FROM {parts} GROUP BY part ORDER BY 1")
        ),
    )


def _classes(model: StoredModel, table: str) -> Iterator[tuple[str, str | Figure]]:
    labels, dialect = model.header.labels, model.dialect
    observed, predicted = (dialect.cast(name, "VARCHAR") for name in ("y", "prediction"))
    curves, calibrations = {}, {}
    for label in labels[len(labels) == 2 :][:_MOST_CLASSES]:
        text, given = dialect.text(label), {"label": label}
        scored = _scored(model, table, "OutputProb('t') Responses($label)", ", chance")
        call = f"TD_ROC (ON {scored} USING ProbabilityColumn(chance) ObservationColumn(y) PositiveLabel($label)"
        try:
            area = model.query(f"SELECT * FROM {call})", given).iloc[:, 0].item()
        except Error:
            continue  # no row has this class
        curves[f"{label}: AUC {area:.3f}"] = model.query(
            f"SELECT fpr, tpr FROM {call} AUC('f') Gini('f') NumThresholds(501))", given
        )
        is_same = (
            f"{dialect.as_text('y')} = {text} "
            f"OR {dialect.try_cast(observed, 'DOUBLE')} = {dialect.try_cast(text, 'DOUBLE')}"
        )
        share = f"avg((({is_same}) IS TRUE)::INTEGER)"
        calibrations[label] = model.query(
            f"SELECT avg(chance), {share} FROM {scored} GROUP BY least(floor(chance * 10), 9) ORDER BY 1", given
        )
    yield f"ROC on {table}", plots.against_diagonal(curves, "False positive rate", "True positive rate")
    yield "Calibration", plots.against_diagonal(calibrations, "Predicted probability", "Observed share", marker="o")
    counts = model.query(
        f"SELECT {observed} AS observed, {predicted} AS predicted, count(*) "
        f"FROM {_scored(model, table, '')} GROUP BY 1, 2"
    )
    matrix = counts.pivot_table(counts.columns[2], "observed", "predicted", aggfunc="sum", fill_value=0)
    yield "Confusion matrix", matrix.iloc[:_MOST_TABULATED, :_MOST_TABULATED].to_html(border=0)


def _scored(model: StoredModel, table: str, arguments: str, others: str = "") -> str:
    """A FROM item of `y`, `prediction` and `others`, for the rows that have a response."""
    y = model.dialect.name(
        next(name for name in model.columns_of(table) if name.lower() == model.header.response.lower())
    )
    rows = f"(SELECT *, {y} AS indb_y FROM {model.quoted(table)} WHERE {y} IS NOT NULL)"
    return (
        f"(SELECT * FROM Predict (ON {rows} ON {model.quoted(model.name)} "
        f"USING IDColumn(indb_y) {arguments}) AS p (y, prediction{others}))"
    )


def _facts(facts: dict[str, str]) -> str:
    return pd.Series(facts).to_frame().to_html(header=False, border=0)


def _shown(figure: str | Figure, title: str) -> str:
    if isinstance(figure, str):
        return figure
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<img alt="{escape(title)}" width="{figure.get_figwidth() * 92:.0f}" src="{source}">'
