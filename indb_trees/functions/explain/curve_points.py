"""Choosing the few points of a partial dependence curve that are shown, from a rough curve through many candidates.

`means` has a row for each candidate, in order, and a column for each class. A candidate's spot is its row's number.
"""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats

# As a share of the predictions' size, a smaller difference is rounding.
_ROUNDING = 1e-11


def turning_points(means: Floats, count: int, middle: int) -> list[int]:
    """Return `count` spots that trace a curve: the `middle`, the ends, then each time the farthest from the line."""
    noise = _ROUNDING * np.abs(means).max()
    spots = np.arange(len(means))
    ends = [0, len(means) - 1]
    chosen = np.unique(ends if count == 2 else [middle, *ends][:count])
    while len(chosen) < count:
        after = np.searchsorted(chosen, spots).clip(1)
        left, right = chosen[after - 1], chosen[after]
        line = means[left] + (means[right] - means[left]) * ((spots - left) / (right - left))[:, None]
        distance = np.abs(means - line).max(axis=1)
        if distance.max() > 2 * noise:
            next_spot = np.argmax(distance >= distance.max() - noise)
        else:
            # Once the curve is traced, the widest gap is halved.
            next_spot = np.argmax(np.minimum(spots - left, right - spots))
        chosen = np.sort(np.append(chosen, next_spot))
    return list(chosen.tolist())


def telling_levels(means: Floats, count: int) -> list[int]:
    """Return `count` spots: half are the commonest levels, and the others those whose predictions stand out most."""
    common = (count + 1) // 2
    distance = np.abs(means - np.median(means, axis=0)).max(axis=1) / (np.abs(means).max() or 1)
    outstanding = common + np.argsort(-distance[common:].round(9), kind="stable")
    return sorted([*range(common), *outstanding[: count - common].tolist()])
