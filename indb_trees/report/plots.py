"""The pictures of a tree, of training and of accuracy, drawn from aggregates."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from indb_trees.report.drawing import MOST_BARS, drawing, share_shown, shortened
from indb_trees.report.outline import Branch

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Box(NamedTuple):
    """Where a branch is drawn."""

    branch: Branch
    depth: int
    row: float
    child_rows: list[float]


def _place(branch: Branch, depth: int, boxes: list[_Box]) -> float:
    """Add a subtree's boxes, and return its root's row: the next one for a leaf, or else its children's mean."""
    child_rows = [_place(child, depth + 1, boxes) for child in branch.children]
    row = float(np.mean(child_rows)) if child_rows else sum(not box.child_rows for box in boxes)
    boxes.append(_Box(branch, depth, row, child_rows))
    return row


def tree(root: Branch) -> Figure:
    """Draw a tree from left to right."""
    boxes: list[_Box] = []
    _place(root, 0, boxes)
    depth = max(box.depth for box in boxes)
    leaves = sum(not box.child_rows for box in boxes)
    with drawing(2.5 * (depth + 1), 0.3 + 0.62 * leaves) as (figure, axes):
        for branch, level, row, child_rows in boxes:
            for other in child_rows:
                elbow = [level, level + 0.5, level + 0.5, level + 1]
                axes.plot(elbow, [row, row, other, other], color="0.6", linewidth=1)
            words = f"{textwrap.fill(shortened(branch.rule, 64), 32)}\n{shortened(branch.outcome)}{branch.ellipsis}"
            frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": f"C{branch.label or 0}", "linewidth": 1.6}
            axes.text(level, row, words, ha="center", va="center", fontsize=8, bbox=frame)
        axes.set(xlim=(-0.5, depth + 0.5), ylim=(leaves - 0.5, -0.5))
        axes.set_axis_off()
    return figure


def importance(table: pd.DataFrame) -> Figure:
    """Draw the result of FeatureImportance as bars, with a panel for each measure."""
    remark = share_shown(MOST_BARS, len(table), "inputs")
    table = table[:MOST_BARS]
    titles = {"importance": "Total gain", "permutation_importance": "Loss added by shuffling"}
    measures = [name for name in titles if name in table]
    with drawing(2.6 + 2 * len(measures), 1 + 0.28 * len(table), columns=len(measures)) as (figure, axes):
        panels = np.ravel(axes)
        for panel, measure in zip(panels, measures, strict=True):
            panel.barh(range(len(table)), table[measure])
            names = [shortened(feature) if panel is panels[0] else "" for feature in table["feature"]]
            panel.set_yticks(range(len(table)), names)
            panel.ticklabel_format(axis="x", scilimits=(-3, 4))
            panel.locator_params("x", nbins=4)
            panel.set(xlabel=titles[measure], ylim=(len(table) - 0.4, -0.6))
        panels[0].set_ylabel(remark)
    return figure


def _curves(table: pd.DataFrame, x: str, axes: Any) -> None:
    for name in table.filter(regex="loss|error"):
        axes.plot(table[x], table[name], marker=".", label=str(name).replace("_", " "))
    axes.legend(frameon=False)
    axes.set_xlabel(x.title())


def learning_curve(table: pd.DataFrame) -> Figure:
    with drawing(6, 3.5) as (figure, axes):
        _curves(table, "round", axes)
    return figure


def pruning_path(table: pd.DataFrame) -> Figure:
    with drawing(6, 3.5) as (figure, axes):
        axes.axvline(table["leaves"][table["is_chosen"]].item(), color="0.5", linestyle=":", label="chosen")
        _curves(table, "leaves", axes)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    return figure


def shap(table: pd.DataFrame) -> Figure:
    """Draw a box for the spread of each input's SHAP values."""
    remark = share_shown(MOST_BARS, len(table), "inputs")
    table = table[:MOST_BARS]
    boxes = [dict(zip(("whislo", "q1", "med", "q3", "whishi"), spread, strict=True)) for spread in table["spread"]]
    with drawing(6, 1 + 0.28 * len(table)) as (figure, axes):
        axes.axvline(0, color="0.8")
        axes.bxp(boxes, range(len(table)), orientation="horizontal", showfliers=False, patch_artist=True)
        axes.set_yticks(range(len(table)), list(map(shortened, table["feature"])))
        axes.set(
            xlabel="SHAP value: quartiles, and 5% to 95% of the rows", ylabel=remark, ylim=(len(table) - 0.4, -0.6)
        )
    return figure


def against_diagonal(lines: Mapping[str, pd.DataFrame], x: str, y: str, marker: str = "") -> Figure:
    """Draw each frame's second column against its first, beside the diagonal."""
    with drawing(4.6, 4.2) as (figure, axes):
        drawn = [axes.plot(line.iloc[:, 0], line.iloc[:, 1], marker=marker)[0] for line in lines.values()]
        axes.plot(axes.get_xlim(), axes.get_xlim(), color="0.8", zorder=0)
        if any(lines):
            axes.legend(drawn, [shortened(name, 44) for name in lines], frameon=False, fontsize=8)
        axes.set(xlabel=x, ylabel=y)
    return figure


def residuals(table: pd.DataFrame) -> Figure:
    """Draw the band of residuals against the prediction."""
    with drawing(6, 3.8) as (figure, axes):
        axes.fill_between(table["prediction"], table["low"], table["high"], alpha=0.25, label="10% to 90% of the rows")
        axes.plot(table["prediction"], table["middle"], marker=".", label="median")
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.legend(frameon=False)
        axes.set(xlabel="Prediction", ylabel="Observed minus predicted")
    return figure
