"""A model as HTML. Every name and value is escaped, and the page may run no script and load no file."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from indb_trees.errors import Span
from indb_trees.functions.common.observed import UnusableRows
from indb_trees.functions.framework.relation import Relation
from indb_trees.report import plots
from indb_trees.report.accuracy import Accuracy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from indb_trees.client.handle import StoredModel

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
_MOST_CURVES = 6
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


def _sections(model: StoredModel, table: str | None) -> Iterator[Section]:
    # Rows without the response can still be explained.
    columns = [name.lower() for name in model.columns_of(table)] if table else []
    answered = table if model.header.response.lower() in columns else None
    is_quick = len(model.nodes) <= _MOST_QUICK_NODES
    yield "Model", _facts(model.summary())
    accuracy, knows_all = _accuracy(model, answered) if answered else ([], False)
    yield "Importance", model.plot_importance(answered if is_quick and knows_all else None)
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
        inputs = model.importance()["feature"].tolist()
        title = f"Partial dependence{_part(_MOST_CURVES, len(inputs), 'inputs')}"
        yield title, model.plot_partial_dependence(table, inputs[:_MOST_CURVES])
    yield from accuracy
    if table and not answered:
        yield "Accuracy", escape(f"Not measured: {table} has no column that the model knows as its response.")


def _accuracy(model: StoredModel, table: str) -> tuple[list[Section], bool]:
    """The sections on a table that has the response, and whether the model can be judged on all of its rows."""
    sql = model.quoted(table)
    with model._session.database() as db, db.errors(), db.sparing_transaction(), db.scratch.space(), db.tuned():
        data = Relation(sql, sql, db.columns(sql), Span(table, 0, len(table)))
        try:
            accuracy = Accuracy.of(db, model._model, data)
        except UnusableRows as error:
            return [("Accuracy", escape(f"Not measured. {error.message}"))], False
        sections: list[Section] = [(f"Accuracy on {table}", _facts(accuracy.facts()))]
        if model.header.labels:
            sections += _classes(accuracy, table)
        else:
            sections.append(("Residuals", plots.residuals(accuracy.residuals())))
        return sections, not accuracy.unknown


def _classes(accuracy: Accuracy, table: str) -> Iterator[Section]:
    labels, matrix = accuracy.model.header.labels, accuracy.confusion()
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
    """For a title: what a section leaves out."""
    return f" ({most} of {count} {things})" if count > most else ""


def _facts(facts: dict[str, str]) -> str:
    return pd.Series(facts).to_frame().to_html(header=False, border=0)


def _shown(figure: str | Figure, title: str) -> str:
    if isinstance(figure, str):
        return figure
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<img alt="{escape(title)}" width="{figure.get_figwidth() * 92:.0f}" src="{source}">'
