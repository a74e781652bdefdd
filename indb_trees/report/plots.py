"""The pictures, drawn from aggregates."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from indb_trees.errors import Error
from indb_trees.metrics.figures import Floats
from indb_trees.model.inputs import Kind
from indb_trees.report.outline import Branch
from indb_trees.report.printable import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 20
_MOST_LEVELS = 40
# As many as there are colours.
_MOST_CLASSES = 10
# An axis is to scale unless the values' span is more than so many times that of their middle half.
_WIDEST_SPAN = 200
# Nor can it hold numbers near a DOUBLE's limit, or times much more than 250 years from 1970.
_LARGEST_NUMBER, _LARGEST_SECONDS = 1e300, 8e9


@contextmanager
def _drawing(width: float, height: float, rows: int = 1, columns: int = 1) -> Iterator[tuple[Figure, Any]]:
    try:
        from matplotlib import pyplot, rc_context
    except ImportError:
        raise Error("Plots need matplotlib: pip install 'indb-trees[plots]'") from None
    with rc_context(
        {"text.parse_math": False, "text.usetex": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure, axes = pyplot.subplots(rows, columns, figsize=(width, height), layout="constrained")
        # A notebook shows the figure that it is given; pyplot would show it again, and never free it.
        pyplot.close(figure)
        yield figure, axes
        # Tick labels are made on the first draw, and must be made under these settings.
        figure.draw_without_rendering()


def _short(name: object, width: int = 32) -> str:
    text = printable(str(name))
    return text if len(text) <= width else f"{text[: width - 3]}..."


def tree(root: Branch) -> Figure:
    placed: list[tuple[Branch, int, float, list[float]]] = []

    def place(branch: Branch, depth: int) -> float:
        below = [place(child, depth + 1) for child in branch.children]
        row = float(np.mean(below)) if below else sum(not own.children for own, *_ in placed)
        placed.append((branch, depth, row, below))
        return row

    place(root, 0)
    depth, leaves = max(depth for _, depth, *_ in placed), sum(not branch.children for branch, *_ in placed)
    with _drawing(2.5 * (depth + 1), 0.3 + 0.62 * leaves) as (figure, axes):
        for branch, level, row, below in placed:
            for other in below:
                axes.plot(
                    [level, level + 0.5, level + 0.5, level + 1], [row, row, other, other], color="0.6", linewidth=1
                )
            words = (
                f"{textwrap.fill(_short(branch.rule, 64), 32)}\n{_short(branch.outcome)}{' ...' * branch.is_cut_short}"
            )
            box = {"boxstyle": "round", "facecolor": "white", "edgecolor": f"C{branch.label or 0}", "linewidth": 1.6}
            axes.text(level, row, words, ha="center", va="center", fontsize=8, bbox=box)
        axes.set(xlim=(-0.5, depth + 0.5), ylim=(leaves - 0.5, -0.5))
        axes.set_axis_off()
    return figure


def _share_shown(shown: int, count: int, things: str) -> str:
    return f"{shown} of {count:,} {things}" if shown < count else ""


def importance(table: pd.DataFrame) -> Figure:
    remark, table = _share_shown(_MOST_BARS, len(table), "inputs"), table[:_MOST_BARS]
    shown = {"importance": "Total gain", "permutation_importance": "Loss added by shuffling"}
    names = [name for name in shown if name in table]
    with _drawing(2.6 + 2 * len(names), 1 + 0.28 * len(table), columns=len(names)) as (figure, axes):
        for own, name in zip(np.ravel(axes), names, strict=True):
            own.barh(range(len(table)), table[name])
            own.set_yticks(range(len(table)), [_short(feature) * (name == names[0]) for feature in table["feature"]])
            own.ticklabel_format(axis="x", scilimits=(-3, 4))
            own.locator_params("x", nbins=4)
            own.set(xlabel=shown[name], ylim=(len(table) - 0.4, -0.6))
        np.ravel(axes)[0].set_ylabel(remark)
    return figure


def _curves(table: pd.DataFrame, x: str, axes: Any) -> None:
    for name in table.filter(regex="loss|error"):
        axes.plot(table[x], table[name], marker=".", label=str(name).replace("_", " "))
    axes.legend(frameon=False)
    axes.set_xlabel(x.title())


def learning_curve(table: pd.DataFrame) -> Figure:
    with _drawing(6, 3.5) as (figure, axes):
        _curves(table, "round", axes)
    return figure


def pruning_path(table: pd.DataFrame) -> Figure:
    with _drawing(6, 3.5) as (figure, axes):
        axes.axvline(table["leaves"][table["is_chosen"]].item(), color="0.5", linestyle=":", label="chosen")
        _curves(table, "leaves", axes)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    return figure


def partial_dependence(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> Figure:
    table, remark = _moving_classes(table) if "label" in table else (table, "")
    features = list(table.groupby("feature", sort=False))
    columns = min(3, len(features) or 1)
    rows = math.ceil(len(features) / columns) or 1
    with _drawing(3.4 * columns, 2.9 * rows, rows, columns) as (figure, axes):
        for own in np.ravel(axes)[len(features) :]:
            own.set_axis_off()
        for own, (name, points) in zip(np.ravel(axes), features, strict=False):
            kind = kinds[str(name)]
            by_label = dict(list(points.groupby("label", sort=False))) if "label" in points else {"": points}
            if kind.is_categorical:
                _draw_levels(own, str(name), list(by_label.values()))
            else:
                _draw_values(own, str(name), kind, list(by_label.values()))
            if own is np.ravel(axes)[0]:
                own.set_ylabel("Mean probability" if "label" in points else "Mean prediction")
                if "label" in points:
                    own.legend(
                        own.lines, [_short(label) for label in by_label], title=remark, frameon=False, fontsize=8
                    )
            else:
                own.sharey(np.ravel(axes)[0])
        np.ravel(axes)[0].autoscale()
    return figure


def _moving_classes(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The curves of the classes whose probabilities move most, and words on any that are left out."""
    means = table.groupby("label", sort=False)["prediction"]
    moves = means.max() - means.min()
    shown = table[table["label"].isin(moves.nlargest(_MOST_CLASSES).index)]
    return shown, _share_shown(_MOST_CLASSES, len(moves), "classes")


def _draw_levels(axes: Any, name: str, lines: list[pd.DataFrame]) -> None:
    """Of many levels, it draws those that stand out most."""
    means = np.array([line["prediction"] for line in lines])
    away = np.abs(means - np.median(means, axis=1, keepdims=True)).max(axis=0)
    shown = np.sort(np.argsort(-away, kind="stable")[:_MOST_LEVELS])
    axes.plot(means[:, shown].T, "o")
    levels, is_crowded = lines[0]["value"].iloc[shown], len(shown) > _MOST_BARS
    style: dict[str, object] = {"rotation": 90, "fontsize": 5} if is_crowded else {"rotation": 60, "ha": "right"}
    axes.set_xticks(range(len(shown)), [_short(level, 14) for level in levels], **style)
    remark = _share_shown(len(shown), len(away) + int(lines[0]["levels_left_out"].iloc[0]), "levels")
    axes.set_xlabel(f"{_short(name)} ({remark})" if remark else _short(name))


def _draw_values(axes: Any, name: str, kind: Kind, lines: list[pd.DataFrame]) -> None:
    """Values that no scale suits stand at even steps, under their own text."""
    values, texts = lines[0]["numeric_value"].to_numpy(float), lines[0]["value"]
    means = np.array([line["prediction"] for line in lines]).T
    is_date = kind is Kind.TIME and bool(texts.str.match(r"\d+-").all())
    is_scaled = (kind is Kind.NUMBER or is_date) and _fits_a_scale(values, is_date)
    if is_scaled:
        axes.plot(pd.to_datetime(values, unit="s") if is_date else values, means)
        axes.tick_params("x", rotation=40 if is_date else 0)
    else:
        axes.plot(means, marker=".")
        ticks = np.unique(np.linspace(0, len(values) - 1, 7).round().astype(int))
        words = [f"{values[i]:.4g}" if kind is Kind.NUMBER else _short(texts.iloc[i], 19) for i in ticks]
        axes.set_xticks(ticks, words, rotation=40, ha="right", fontsize=7)
    axes.set_xlabel(_short(name) if is_scaled else f"{_short(name)} (not to scale)")


def _fits_a_scale(values: Floats, is_date: bool) -> bool:
    if np.abs(values).max() > (_LARGEST_SECONDS if is_date else _LARGEST_NUMBER):
        return False
    least, low, high, greatest = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(greatest - least <= _WIDEST_SPAN * (high - low))


def shap(table: pd.DataFrame) -> Figure:
    remark, table = _share_shown(_MOST_BARS, len(table), "inputs"), table[:_MOST_BARS]
    boxes = [dict(zip(("whislo", "q1", "med", "q3", "whishi"), spread, strict=True)) for spread in table["spread"]]
    with _drawing(6, 1 + 0.28 * len(table)) as (figure, axes):
        axes.axvline(0, color="0.8")
        axes.bxp(boxes, range(len(table)), orientation="horizontal", showfliers=False, patch_artist=True)
        axes.set_yticks(range(len(table)), list(map(_short, table["feature"])))
        axes.set(
            xlabel="SHAP value: quartiles, and 5% to 95% of the rows", ylabel=remark, ylim=(len(table) - 0.4, -0.6)
        )
    return figure


def against_diagonal(lines: Mapping[str, pd.DataFrame], x: str, y: str, marker: str = "") -> Figure:
    """Each frame's first two columns."""
    with _drawing(4.6, 4.2) as (figure, axes):
        drawn = [axes.plot(line.iloc[:, 0], line.iloc[:, 1], marker=marker)[0] for line in lines.values()]
        axes.plot(*[axes.get_xlim()] * 2, color="0.8", zorder=0)
        if any(lines):
            axes.legend(drawn, [_short(name, 44) for name in lines], frameon=False, fontsize=8)
        axes.set(xlabel=x, ylabel=y)
    return figure


def residuals(table: pd.DataFrame) -> Figure:
    with _drawing(6, 3.8) as (figure, axes):
        axes.fill_between(table["prediction"], table["low"], table["high"], alpha=0.25, label="10% to 90% of the rows")
        axes.plot(table["prediction"], table["middle"], marker=".", label="median")
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.legend(frameon=False)
        axes.set(xlabel="Prediction", ylabel="Observed minus predicted")
    return figure
