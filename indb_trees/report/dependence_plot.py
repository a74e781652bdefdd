"""The picture of partial dependence: a panel for each input."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from indb_trees.arrays import Floats
from indb_trees.model.inputs import Kind
from indb_trees.report.drawing import MOST_BARS, drawing, share_shown, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEVELS = 40
# As many as there are colours.
_MOST_CLASSES = 10
# An axis is to scale unless the values' span is more than so many times that of their middle half.
_WIDEST_SPAN = 200
# Nor can it hold numbers near a DOUBLE's limit, or times much more than 250 years from 1970.
_LARGEST_NUMBER, _LARGEST_SECONDS = 1e300, 8e9


def partial_dependence(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> Figure:
    """Draw the result of PartialDependence."""
    has_classes = "label" in table
    table, remark = _moving_classes(table) if has_classes else (table, "")
    features = list(table.groupby("feature", sort=False))
    columns = min(3, len(features) or 1)
    rows = math.ceil(len(features) / columns) or 1
    with drawing(3.4 * columns, 2.9 * rows, rows, columns) as (figure, axes):
        panels = np.ravel(axes)
        for panel in panels[len(features) :]:
            panel.set_axis_off()
        for panel, (name, points) in zip(panels, features, strict=False):
            kind = kinds[str(name)]
            by_label = dict(list(points.groupby("label", sort=False))) if has_classes else {"": points}
            if kind.is_categorical:
                _draw_levels(panel, str(name), list(by_label.values()))
            else:
                _draw_values(panel, str(name), kind, list(by_label.values()))
            if panel is not panels[0]:
                panel.sharey(panels[0])
            elif has_classes:
                panel.set_ylabel("Mean probability")
                panel.legend(panel.lines, list(map(shortened, by_label)), title=remark, frameon=False, fontsize=8)
            else:
                panel.set_ylabel("Mean prediction")
        panels[0].autoscale()
    return figure


def _moving_classes(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the curves of the classes whose probabilities move most, and words on any that are left out."""
    means = table.groupby("label", sort=False)["prediction"]
    moves = means.max() - means.min()
    shown = table[table["label"].isin(moves.nlargest(_MOST_CLASSES).index)]
    return shown, share_shown(_MOST_CLASSES, len(moves), "classes")


def _draw_levels(axes: Any, name: str, lines: list[pd.DataFrame]) -> None:
    """Draw a dot for each level. Of many levels, only those that stand out most are drawn."""
    means = np.array([line["prediction"] for line in lines])
    away = np.abs(means - np.median(means, axis=1, keepdims=True)).max(axis=0)
    shown = np.sort(np.argsort(-away, kind="stable")[:_MOST_LEVELS])
    axes.plot(means[:, shown].T, "o")
    levels = lines[0]["value"].iloc[shown]
    is_crowded = len(shown) > MOST_BARS
    style: dict[str, object] = {"rotation": 90, "fontsize": 5} if is_crowded else {"rotation": 60, "ha": "right"}
    axes.set_xticks(range(len(shown)), [shortened(level, 14) for level in levels], **style)
    remark = share_shown(len(shown), len(away) + int(lines[0]["levels_left_out"].iloc[0]), "levels")
    axes.set_xlabel(f"{shortened(name)} ({remark})" if remark else shortened(name))


def _draw_values(axes: Any, name: str, kind: Kind, lines: list[pd.DataFrame]) -> None:
    """Draw a line over an input's values. Those that no scale suits stand at even steps, under their own text."""
    values = lines[0]["numeric_value"].to_numpy(float)
    texts = lines[0]["value"]
    means = np.array([line["prediction"] for line in lines]).T
    is_date = kind is Kind.TIME and bool(texts.str.match(r"\d+-").all())
    is_scaled = (kind is Kind.NUMBER or is_date) and _fits_a_scale(values, is_date)
    if is_scaled:
        axes.plot(pd.to_datetime(values, unit="s") if is_date else values, means)
        axes.tick_params("x", rotation=40 if is_date else 0)
    else:
        axes.plot(means, marker=".")
        ticks = np.unique(np.linspace(0, len(values) - 1, 7).round().astype(int))
        words = [f"{values[i]:.4g}" if kind is Kind.NUMBER else shortened(texts.iloc[i], 19) for i in ticks]
        axes.set_xticks(ticks, words, rotation=40, ha="right", fontsize=7)
    axes.set_xlabel(shortened(name) if is_scaled else f"{shortened(name)} (not to scale)")


def _fits_a_scale(values: Floats, is_date: bool) -> bool:
    if np.abs(values).max() > (_LARGEST_SECONDS if is_date else _LARGEST_NUMBER):
        return False
    least, low, high, greatest = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(greatest - least <= _WIDEST_SPAN * (high - low))
