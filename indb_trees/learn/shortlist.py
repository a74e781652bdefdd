"""On a large, wide table, a boosting round scans the inputs that have been gaining, and the others in turn."""

from __future__ import annotations

import numpy as np

from indb_trees.learn.draws import Candidates
from indb_trees.learn.trees import Trees

_MOST_UNSCREENED = 40
_LEAST_KEPT = 16
_LEAST_IN_TURN = 12
# Every input gets its turn at least this often, in rounds.
_LONGEST_WAIT = 16
_KEPT_SHARE_OF_GAIN = 0.85
_MEMORY = 0.9


class Shortlist:
    def __init__(self, inputs: int) -> None:
        self.gains, self.waits = np.zeros(inputs), np.zeros(inputs)

    def among(self, allowed: Candidates) -> Candidates:
        if allowed.slots <= _MOST_UNSCREENED or not self.gains[allowed.inputs].any():
            return allowed
        ranked = allowed.inputs[np.argsort(-self.gains[allowed.inputs], kind="stable")]
        so_far = np.cumsum(self.gains[ranked])
        kept = max(_LEAST_KEPT, int(np.searchsorted(so_far, _KEPT_SHARE_OF_GAIN * so_far[-1])) + 1)
        others = ranked[kept:][np.argsort(-self.waits[ranked[kept:]], kind="stable")]
        chosen = np.sort(np.append(ranked[:kept], others[: max(_LEAST_IN_TURN, len(others) // _LONGEST_WAIT)]))
        self.waits += 1
        self.waits[chosen] = 0
        self.gains *= _MEMORY
        return Candidates(chosen, allowed.input_count)

    def credit(self, trees: Trees) -> None:
        is_split = trees.input >= 0
        self.gains += np.bincount(trees.input[is_split], trees.gain[is_split], len(self.gains))
