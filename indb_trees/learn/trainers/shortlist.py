"""On a large table, a boosting round scans the inputs that have been gaining, and the others in turn."""

from __future__ import annotations

import math

import numpy as np

from indb_trees.learn.tree.draws import Candidates
from indb_trees.learn.tree.trees import Trees

# An input stays listed while recent trees use it. On a wide table only the best do, and those that cover the gain.
_WIDE = 40
_MOST_KEPT_FOR_USE = 16
_RECENT_ROUNDS = 3
_KEPT_SHARE_OF_GAIN = 0.85
_MEMORY = 0.9
# The others wait this many rounds, or up to the longest wait if that would mean more than `_IN_TURN` a round.
_USUAL_WAIT = 4
_LONGEST_WAIT = 16
_IN_TURN = 10


class Shortlist:
    def __init__(self, inputs: int) -> None:
        self.gains, self.waits, self.idle = np.zeros((3, inputs))

    def among(self, allowed: Candidates) -> Candidates:
        if not self.gains[allowed.inputs].any():
            return allowed
        ranked = allowed.inputs[np.argsort(-self.gains[allowed.inputs], kind="stable")]
        so_far = np.cumsum(self.gains[ranked])
        is_kept = (self.idle[ranked] < _RECENT_ROUNDS) & (self.gains[ranked] > 0)
        if allowed.slots > _WIDE:
            is_kept &= np.cumsum(is_kept) <= _MOST_KEPT_FOR_USE
        is_kept[: np.searchsorted(so_far, _KEPT_SHARE_OF_GAIN * so_far[-1]) + 1] = True
        others = ranked[~is_kept][np.argsort(-self.waits[ranked[~is_kept]], kind="stable")]
        in_turn = max(min(math.ceil(len(others) / _USUAL_WAIT), _IN_TURN), len(others) // _LONGEST_WAIT)
        chosen = np.sort(np.append(ranked[is_kept], others[:in_turn]))
        self.waits += 1
        self.waits[chosen] = 0
        self.idle += 1
        self.gains *= _MEMORY
        return Candidates(chosen, allowed.input_count)

    def credit(self, trees: Trees) -> None:
        is_split = trees.input >= 0
        self.gains += np.bincount(trees.input[is_split], trees.gain[is_split], len(self.gains))
        self.idle[trees.input[is_split]] = 0
