"""Which features of a LightGBM model were a DataFrame's category columns.

The model lists the values of each category column, ordered ones too, but not the columns' names. Usually they are its
categorical features. They are not if a category was ordered, or if `categorical_feature` was given.
"""

from __future__ import annotations

import re
from typing import Any

from indb_trees.model.imports.levels import spelt
from indb_trees.model.imports.translation import ASK_FOR_FRAME, Categories, ImportOptions
from indb_trees.model.inputs import levels_by_code


def category_columns(booster: Any, dump: dict[str, Any], given: ImportOptions) -> Categories:
    """Return the values of each category column, by the sample's dtypes or else by what the model shows."""
    listed = dump.get("pandas_categorical") or []
    if given.categories is not None and dump.get("pandas_categorical") is not None:
        if len(given.categories) != len(listed):
            raise ValueError(f"it had {len(listed)} category columns, but `sample` has {len(given.categories)}.")
        return dict(zip(given.categories, listed, strict=True))
    if not listed:
        return given.categories or {}
    # A constant feature has no range.
    ranges = {
        j: dump["feature_infos"][name] for j, name in enumerate(dump["feature_names"]) if name in dump["feature_infos"]
    }
    stated = re.search(r"\[categorical_feature: ([\d,]+)\]", booster.model_to_string(num_iteration=1))
    features = {j for j, info in ranges.items() if info["values"]}
    if stated:
        features |= set(map(int, stated[1].split(",")))
    categories = dict(zip(sorted(features), listed, strict=False))
    numeric = [info for j, info in ranges.items() if j not in features]
    if len(features) != len(listed) or any(
        _is_in_doubt(categories[j], ranges[j], numeric) for j in features if j in ranges
    ):
        raise ValueError(f"it does not say which of its features were category columns. {ASK_FOR_FRAME}")
    return categories


def _is_in_doubt(values: list[object], info: dict[str, Any], numeric: list[dict[str, Any]]) -> bool:
    """Whether these values may belong to one of the `numeric` features, and not to the one with the range `info`."""
    greatest = info["max_value"]
    if greatest >= len(values):
        return True
    # Scoring refuses a column of numbers in place of words, so only numbers could be mistaken silently.
    if not levels_by_code(set(map(spelt, values))):
        return False
    return any(
        other["min_value"] >= 0 and other["min_value"] % 1 == 0 and other["max_value"] in range(greatest, len(values))
        for other in numeric
    )
