"""The top of one tree, for people to read."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from indb_trees.errors import Error
from indb_trees.explain.wording import Allowed, Wording
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.model.times import time_text
from indb_trees.report.printable import printable

_MOST_LEVELS = 4


@dataclass
class Branch:
    rule: str
    outcome: str
    # The position of its class, if it predicts one.
    label: int | None
    is_cut_short: bool
    children: list[Branch] = field(default_factory=list)


def branches(model: Model, wording: Wording, tree: int, max_depth: int) -> Branch:
    if not 0 <= tree < model.tree_count:
        raise Error(f"There is no tree {tree}: they count from 0 to {model.tree_count - 1}.")
    found: list[Branch] = []
    largest = max(abs(node.value) for node in model.trees[tree])
    for node in model.trees[tree]:
        if node.depth > max_depth:
            break
        outcome, label = f"{0 if abs(node.value) <= 1e-9 * largest else node.value:.4g}", None
        if isinstance(node.class_totals, str):
            totals = np.array(json.loads(node.class_totals))
            label = int(totals.argmax())
            outcome = f"{model.header.labels[label]} {totals[label] / (totals.sum() or 1):.0%}"
        outcome += f", {int(node.size):,} rows" if pd.notna(node.size) else ""
        rule = _short_rule(wording, node) if node.node else "all"
        found.append(Branch(printable(rule), printable(outcome), label, node.depth == max_depth and not node.is_leaf))
        if node.node:
            found[node.parent].children.append(found[-1])
    return found[0]


def _short_rule(wording: Wording, node: Any) -> str:
    allowed = Allowed.of(node)
    if levels := sorted(allowed.only or allowed.excluded):
        more = f" and {len(levels) - _MOST_LEVELS} more" * (len(levels) > _MOST_LEVELS)
        rule = f"{node.input} is {'not ' * (allowed.only is None)}{', '.join(levels[:_MOST_LEVELS])}{more}"
    elif allowed.only is not None:
        return f"{node.input} is missing"
    else:
        low, high = ("" if np.isnan(bound) else _bound(wording, node.input, bound) for bound in (node.low, node.high))
        rule = (
            f"{low} <= {node.input} < {high}"
            if low and high
            else f"{node.input} " + (f">= {low}" if low else f"< {high}" if high else "is present")
        )
    return rule + ", or missing" * allowed.missing


def _bound(wording: Wording, name: str, bound: float) -> str:
    kind = wording.kinds[name]
    if kind in (Kind.TIME, Kind.INTERVAL):
        return time_text(bound, kind, wording.types.get(name, ""))
    return f"{bound:.0f}" if 1e5 <= abs(bound) < 1e15 else f"{bound:.5g}"


def text(branch: Branch, indent: str = "") -> str:
    lines = [f"{branch.rule}: {branch.outcome}{' ...' * branch.is_cut_short}"]
    for child in branch.children:
        is_last = child is branch.children[-1]
        lines.append(f"{indent}{'`-' if is_last else '|-'} {text(child, indent + ('   ' if is_last else '|  '))}")
    return "\n".join(lines)
