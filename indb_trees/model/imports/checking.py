"""Comparing a translated model with its library's own predictions, so that no difference goes unnoticed."""

from __future__ import annotations

import json
import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from indb_trees.model.combiner import Combiner
from indb_trees.model.imports.levels import spelt
from indb_trees.model.imports.translation import ImportedModel, decoded
from indb_trees.model.inputs import Kind, as_level
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node, TreeNodes

# Of the largest prediction. XGBoost adds up its trees in float32.
_TOLERANCE = 1e-4
_MOST_ROWS = 300
_MOST_CELLS = 5_000_000
_GREATEST_FLOAT32 = float(np.finfo(np.float32).max)


def check(imported_model: ImportedModel, sample: Any) -> None:
    """Raise ValueError unless the model scores as its library does, on made-up rows and on any `sample`."""
    codes = _made_up_rows(imported_model)
    rows = decoded(codes, imported_model.categories)
    differing = _count_differing(imported_model, rows, imported_model.library_rows(codes))
    if differing:
        raise ValueError(
            f"its own predictions differ from those of its trees, on {differing} of {len(codes)} made-up rows. "
            "It may come from a subclass, an option or a release that indb_trees does not know."
        )
    differing = 0 if sample is None else _count_differing(imported_model, sample, sample)
    if differing:
        raise ValueError(f"it would score {differing} of the {sample.shape[0]} rows of `sample` unlike its library.")


def _made_up_rows(imported_model: ImportedModel) -> NDArray[np.float64]:
    """Return rows of values at and just below the model's cuts, of its categories' codes, and of missing values."""
    model = imported_model.model
    random = np.random.default_rng(0)
    inputs = model.header.inputs
    rows = np.zeros((np.clip(_MOST_CELLS // len(inputs), 1, _MOST_ROWS), len(inputs)))
    cuts = {name: highs.dropna().to_numpy(float) for name, highs in model.nodes.groupby("input")["high"]}
    for feature, item in enumerate(inputs):
        if feature in imported_model.categories:
            choices = np.arange(len(imported_model.categories[feature]), dtype=float)
        elif item.kind is Kind.CODE:
            choices = np.array([0, *sorted(map(float, model.named_levels(item.name)))])
        elif item.name in cuts:
            choices = np.concatenate([[0], cuts[item.name], np.nextafter(cuts[item.name], -np.inf)])
        else:
            continue
        # The libraries refuse a number that float32 cannot hold.
        choices = choices.clip(-_GREATEST_FLOAT32, _GREATEST_FLOAT32)
        rows[:, feature] = random.choice(choices, len(rows)) if len(choices) else math.nan
        if imported_model.takes_nan:
            rows[random.random(len(rows)) < 0.1, feature] = math.nan
    return rows


def _count_differing(imported_model: ImportedModel, rows: Any, library_rows: Any) -> int:
    """Count the rows that the model and its library score apart. `library_rows` are `rows` in the library's form."""
    with warnings.catch_warnings(action="ignore"):
        found = _predictions(imported_model.model, rows)
        expected = np.asarray(imported_model.predict(library_rows), float).reshape(len(found), -1)
        if expected.shape[1] == 1 and found.shape[1] == 2:
            found = found[:, 1:]
        if expected.shape != found.shape:
            return len(found)
        is_finite = np.isfinite(expected)
        tolerance = _TOLERANCE * np.abs(expected[is_finite]).max(initial=0) + 1e-9
        is_same = np.where(is_finite, np.abs(found - expected) <= tolerance, found > _GREATEST_FLOAT32)
    return int((~is_same.all(axis=1)).sum())


def _predictions(model: Model, rows: Any) -> NDArray[np.float64]:
    """Return each row's value or probabilities, by the node table's rules."""
    count = rows.shape[0]
    features = {item.name: feature for feature, item in enumerate(model.header.inputs)}
    columns = {item.name: _column(rows, features[item.name], item.kind) for item in model.used_inputs}
    return Combiner(model).predict_in_memory(count, (_leaves(tree, columns, count) for tree in model.trees))


def _leaves(tree: TreeNodes, columns: dict[str, NDArray[Any]], count: int) -> NDArray[np.intp]:
    """Return the position in the model of each row's leaf in one tree."""
    positions = np.full(count, tree[0].Index)
    rows_by_node = [np.arange(count)]
    for node in tree[1:]:
        reached = rows_by_node[node.parent]
        if len(reached):
            reached = reached[_follows(node, columns[node.input][reached])]
            positions[reached] = node.Index
        rows_by_node.append(reached)
    return positions


def _column(rows: Any, feature: int, kind: Kind) -> NDArray[Any]:
    """Return one feature's numbers or levels, as scoring reads them from a table of these rows."""
    if isinstance(rows, pd.DataFrame):
        values = rows.iloc[:, feature]
    elif sparse.issparse(rows):
        values = pd.Series(rows.tocsr()[:, [feature]].toarray().ravel())
    else:
        values = pd.Series(np.asarray(rows)[:, feature])
    if not kind.is_categorical:
        return values.to_numpy(float, na_value=math.nan)
    return np.array([None if pd.isna(value) else as_level(spelt(value)) for value in values.tolist()], object)


def _follows(node: Node, values: NDArray[Any]) -> NDArray[np.bool_]:
    """Return which of the values take the branch to this node."""
    if node.comparison == "<":
        meets = ~(values < node.low) & ~(values >= node.high)
    elif node.comparison == "missing":
        meets = np.zeros(len(values), bool)
    else:
        levels = set(json.loads(node.levels))
        meets = np.array([(value in levels) == (node.comparison == "in") for value in values])
    return np.where(pd.isna(values), bool(node.missing), meets)
