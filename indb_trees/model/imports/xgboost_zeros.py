"""Whether an XGBoost model reads 0 as a value.

Trained on a sparse matrix, it takes each absent entry for a missing value, where a table would hold 0. The model does
not record this, so one that bears the marks of such training is refused until a sample says what its rows are like.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, NamedTuple

from scipy import sparse

# The types that XGBoost gives to a DataFrame's columns of numbers. A user writes "q".
_FRAME_TYPES = {"float", "int", "i"}
# To part all values from the missing ones, XGBoost cuts at twice the greatest, or at 0, and this much further.
_HISTOGRAM_MARGIN = 1e-5
_EXACT_MARGIN = 1e-6
_REMEDY = (
    "If it was trained on a sparse matrix, score rows that hold NULL for each absent entry, "
    "and confirm that with a dense `sample` that holds NaN there."
)


class _Cut(NamedTuple):
    feature: int
    value: float
    nan_goes_left: bool


def check_zeros(feature_types: list[str], trees: list[dict[str, Any]], sample: Any) -> None:
    """Raise ValueError if a 0 in a table may stand for what the model takes as missing, and goes another way."""
    cuts = [
        _Cut(tree["split_indices"][node], tree["split_conditions"][node], bool(tree["default_left"][node]))
        for tree in trees
        for node, child in enumerate(tree["left_children"])
        if child >= 0 and not tree["split_type"][node]
    ]
    if all((cut.value > 0) == cut.nan_goes_left for cut in cuts):
        return
    if sparse.issparse(sample) and sample.nnz < math.prod(sample.shape):
        raise ValueError(f"it reads the absent entries of `sample` as missing values, and not as 0. {_REMEDY}")
    if sample is None and not _FRAME_TYPES & set(feature_types) and _saw_missing(cuts) and not _saw_zero(cuts):
        raise ValueError(
            "it does not say whether it was trained on a sparse matrix, where an absent 0 is a missing value. "
            f"If it was not, pass some rows of its training array as `sample`. {_REMEDY}"
        )


def _saw_zero(cuts: list[_Cut]) -> bool:
    """Return whether training surely saw a 0.

    A histogram cuts at values that it was given. The exact method cuts between them, so its 0 shows nothing.
    """
    is_exact = any(_is_margin(cut.value, _EXACT_MARGIN) for cut in cuts)
    return not is_exact and any(cut.value == 0 for cut in cuts)


def _saw_missing(cuts: list[_Cut]) -> bool:
    """Return whether training seems to have seen missing values.

    Without any, every split sends them the same way, and none parts them from the rest.
    """
    if len({cut.nan_goes_left for cut in cuts}) > 1:
        return True
    by_feature = defaultdict[int, list[float]](list)
    for cut in cuts:
        by_feature[cut.feature].append(cut.value)
    if any(_is_past_all_values(end(values)) for values in by_feature.values() for end in (min, max)):
        return True
    # One such feature is more likely a step in the response. An encoded category gives several.
    return sum(map(_is_scaled_indicator, by_feature.values())) > 1


def _is_past_all_values(value: float) -> bool:
    """Whether a cut is infinite, or lies one margin from an even number."""
    if math.isinf(value):
        return True
    return any(_is_margin(math.remainder(value, 2), margin) for margin in (_HISTOGRAM_MARGIN, _EXACT_MARGIN))


def _is_margin(distance: float, margin: float) -> bool:
    return math.isclose(abs(distance), margin, rel_tol=0.1)


def _is_scaled_indicator(values: list[float]) -> bool:
    """Return whether these cuts are those of a scaled indicator.

    Divided by its standard deviation an indicator is at least 2, so it is always cut at one long number above 4.
    """
    return len(values) > 1 and len(set(values)) == 1 and values[0] > 4 and round(values[0], 4) != values[0]
