"""A model as HTML. Every name and value is escaped, and the page may run no script and load no file."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from indb_trees.errors import Span
from indb_trees.functions.common.observed import UnusableRows
from indb_trees.functions.framework.relation import Relation
from indb_trees.model.model import Model
from indb_trees.report import plots
from indb_trees.report.accuracy import Accuracy
from indb_trees.session.session import Session

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    Section = tuple[str, str | Figure]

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
_NO_SHAP = "Left out: it takes minutes on so large a model. Call SHAP."
_MOST_CURVES = 6
_MOST_CLASSES = 10
_MOST_TABULATED = 30


class Reportable(Protocol):
    """What a page asks of a stored model. Whoever provides it runs the calls that the plots need."""

    name: str
    _model: Model
    _session: Session

    def quoted(self, table: str) -> str: ...
    def columns_of(self, table: str) -> list[str]: ...
    def summary(self) -> dict[str, str]: ...
    def text(self) -> str: ...
    def importance(self) -> pd.DataFrame: ...
    def plot_tree(self) -> Figure: ...
    def plot_importance(self, table: str | None) -> Figure: ...
    def plot_learning_curve(self) -> Figure: ...
    def plot_pruning_path(self) -> Figure: ...
    def plot_shap(self, table: str) -> Figure: ...
    def plot_partial_dependence(self, table: str, inputs: Sequence[str]) -> Figure: ...


def overview(model: Reportable) -> str:
    """Return the HTML that a notebook shows for a model."""
    return f"<b>{escape(model.name)}</b>{_facts(model.summary())}<pre>{escape(model.text())}</pre>"


def page(model: Reportable, table: str | None) -> str:
    """Return the whole report. With a `table`, it also explains and judges the model on those rows."""
    sections = (
        f"<section><h2>{escape(title)}</h2>{_shown(content, title)}</section>"
        for title, content in _sections(model, table)
    )
    return _PAGE.format(title=escape(model.name), sections="\n".join(sections))


def _sections(model: Reportable, table: str | None) -> Iterator[Section]:
    header = model._model.header
    # Rows without the response can still be explained.
    columns = [name.lower() for name in model.columns_of(table)] if table else []
    answered = table if header.response.lower() in columns else None
    is_quick = len(model._model.nodes) <= _MOST_QUICK_NODES
    yield "Model", _facts(model.summary())
    accuracy, knows_all = _accuracy(model, answered) if answered else ([], False)
    yield "Importance", model.plot_importance(answered if is_quick and knows_all else None)
    yield "The first tree" if model._model.tree_count > 1 else "The tree", model.plot_tree()
    if header.learning_curve:
        yield "Learning curve", model.plot_learning_curve()
    if header.pruning_path:
        yield "Pruning path", model.plot_pruning_path()
    if table:
        yield "SHAP", model.plot_shap(table) if is_quick else _NO_SHAP
        inputs = model.importance()["feature"].tolist()
        title = f"Partial dependence{_part(_MOST_CURVES, len(inputs), 'inputs')}"
        yield title, model.plot_partial_dependence(table, inputs[:_MOST_CURVES])
    yield from accuracy
    if table and not answered:
        yield "Accuracy", escape(f"Not measured: {table} has no column that the model knows as its response.")


def _accuracy(model: Reportable, table: str) -> tuple[list[Section], bool]:
    """Return the sections on a table that has the response, and whether the model can be judged on all its rows."""
    sql = model.quoted(table)
    with model._session.database() as db, db.errors(), db.sparing_transaction(), db.scratch.space(), db.tuned():
        data = Relation(sql, sql, db.columns(sql), Span(table, 0, len(table)))
        try:
            accuracy = Accuracy.of(db, model._model, data)
        except UnusableRows as error:
            return [("Accuracy", escape(f"Not measured. {error.message}"))], False
        sections: list[Section] = [(f"Accuracy on {table}", _facts(accuracy.facts()))]
        if model._model.header.labels:
            sections += _classes(accuracy, table)
        else:
            sections.append(("Residuals", plots.residuals(accuracy.residuals())))
        return sections, not accuracy.unknown


def _classes(accuracy: Accuracy, table: str) -> Iterator[Section]:
    labels = accuracy.model.header.labels
    matrix = accuracy.confusion()
    # The heaviest classes.
    present = matrix.sum(axis=1).sort_values(ascending=False, kind="stable").index
    events = [1] if len(labels) == 2 else sorted(map(labels.index, present[:_MOST_CLASSES]))
    areas = {k: accuracy.area(k) for k in events}
    curves = {f"{labels[k]}: AUC {area:.3f}": accuracy.roc(k) for k, area in areas.items() if not math.isnan(area)}
    calibrations = {labels[k]: accuracy.calibration(k) for k in events}
    part = _part(_MOST_CLASSES, len(present), "classes")
    yield f"ROC on {table}{part}", plots.against_diagonal(curves, "False positive rate", "True positive rate")
    yield f"Calibration{part}", plots.against_diagonal(calibrations, "Predicted probability", "Observed share", "o")
    shown = matrix.iloc[:_MOST_TABULATED, :_MOST_TABULATED]
    title = f"Confusion matrix{_part(_MOST_TABULATED, max(matrix.shape), 'classes')}"
    yield title, shown.to_html(border=0, float_format="{:.10g}".format)


def _part(most: int, count: int, things: str) -> str:
    """Return words for a title, which say what a section leaves out."""
    return f" ({most} of {count} {things})" if count > most else ""


def _facts(facts: dict[str, str]) -> str:
    return pd.Series(facts).to_frame().to_html(header=False, border=0)


def _shown(figure: str | Figure, title: str) -> str:
    """Return a section's HTML. A figure becomes an image inside the page."""
    if isinstance(figure, str):
        return figure
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<img alt="{escape(title)}" width="{figure.get_figwidth() * 92:.0f}" src="{source}">'
