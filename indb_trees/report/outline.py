"""A model and the top of one of its trees as text, for people to read."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from indb_trees.errors import Error
from indb_trees.explain.allowed import Allowed
from indb_trees.model.header import Header
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node
from indb_trees.model.times import time_text
from indb_trees.report.printable import printable

_MOST_LEVELS = 4


def summary(model: Model) -> dict[str, str]:
    """Return the main facts about a model, by their titles. Those that it does not know are left out."""
    header = model.header
    facts = {
        "Trainer": header.function,
        "Response": header.response,
        "Classes": ", ".join(header.labels),
        "Inputs": f"{len(header.inputs):,}",
        "Trees": f"{model.tree_count:,}",
        "Nodes": f"{len(model.nodes):,}",
        "Depth": str(model.depth),
        "Training rows": f"{header.training_rows:,}" if header.training_rows else "",
    }
    for name, figure in header.validation_figures.items():
        facts[f"Validation {name}"] = f"{figure:.6g}"
    return {title: fact for title, fact in facts.items() if fact}


@dataclass
class Branch:
    """A node in words, with the nodes that are shown below it."""

    rule: str
    outcome: str
    # The position of its class, if it predicts one.
    label: int | None
    is_cut_short: bool
    children: list[Branch] = field(default_factory=list)

    @property
    def ellipsis(self) -> str:
        """The mark that follows a split whose children are not shown."""
        return " ..." if self.is_cut_short else ""


def branches(model: Model, tree: int, max_depth: int) -> Branch:
    """Return the root of one tree, with its nodes down to `max_depth`."""
    if not 0 <= tree < model.tree_count:
        raise Error(f"There is no tree {tree}: they count from 0 to {model.tree_count - 1}.")
    found: list[Branch] = []
    largest = max(abs(node.value) for node in model.trees[tree])
    for node in model.trees[tree]:
        if node.depth > max_depth:
            break
        outcome, label = _outcome(model.header, node, largest)
        if pd.notna(node.size):
            outcome += f", {int(node.size):,} rows"
        rule = _short_rule(model.header, node) if node.node else "all"
        found.append(Branch(printable(rule), printable(outcome), label, node.depth == max_depth and not node.is_leaf))
        if node.node:
            found[node.parent].children.append(found[-1])
    return found[0]


def _outcome(header: Header, node: Node, largest: float) -> tuple[str, int | None]:
    """Return what a node predicts, and its class if it has one. A value far below the `largest` is shown as 0."""
    if not isinstance(node.class_totals, str):
        value = 0 if abs(node.value) <= 1e-9 * largest else node.value
        return f"{value:.4g}", None
    totals = np.array(json.loads(node.class_totals))
    label = int(totals.argmax())
    return f"{header.labels[label]} {totals[label] / (totals.sum() or 1):.0%}", label


def _short_rule(header: Header, node: Node) -> str:
    allowed = Allowed.of(node)
    if allowed.only:
        rule = f"{node.input} is {_some_levels(allowed.only)}"
    elif allowed.excluded:
        rule = f"{node.input} is not {_some_levels(allowed.excluded)}"
    elif allowed.only is not None:
        return f"{node.input} is missing"
    else:
        rule = _range(header, node)
    return f"{rule}, or missing" if allowed.missing else rule


def _some_levels(levels: frozenset[str]) -> str:
    shown = ", ".join(sorted(levels)[:_MOST_LEVELS])
    return f"{shown} and {len(levels) - _MOST_LEVELS} more" if len(levels) > _MOST_LEVELS else shown


def _range(header: Header, node: Node) -> str:
    low = _bound(header, node.input, node.low)
    high = _bound(header, node.input, node.high)
    if low and high:
        return f"{low} <= {node.input} < {high}"
    if low:
        return f"{node.input} >= {low}"
    return f"{node.input} < {high}" if high else f"{node.input} is present"


def _bound(header: Header, name: str, bound: float) -> str:
    if math.isnan(bound):
        return ""
    kind = header.input_kinds[name]
    if kind in (Kind.TIME, Kind.INTERVAL):
        return time_text(bound, kind, header.input_type(name))
    return f"{bound:.0f}" if 1e5 <= abs(bound) < 1e15 else f"{bound:.5g}"


def text(branch: Branch, indent: str = "") -> str:
    """Return a line for a branch and for each one below it, joined by lines of ASCII art."""
    lines = [f"{branch.rule}: {branch.outcome}{branch.ellipsis}"]
    for child in branch.children:
        joint, below = ("`-", "   ") if child is branch.children[-1] else ("|-", "|  ")
        lines.append(f"{indent}{joint} {text(child, indent + below)}")
    return "\n".join(lines)
