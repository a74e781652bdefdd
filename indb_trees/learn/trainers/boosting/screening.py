"""Screening inputs. On a large table a round scans those that have been gaining, and the others in turn."""

from __future__ import annotations

import math

import numpy as np

from indb_trees.arrays import Flags, Integers
from indb_trees.learn.tree.candidates import Candidates
from indb_trees.learn.tree.trees import Trees

# An input is kept while recent trees use it. On a wide table only the best are, and those that cover the gain.
_WIDE = 40
_MOST_KEPT_FOR_USE = 16
_RECENT_ROUNDS = 3
_KEPT_SHARE_OF_GAIN = 0.85
_GAIN_DECAY = 0.9
# The others wait this many rounds, or up to the longest wait if that would mean more than `_IN_TURN` a round.
_USUAL_WAIT = 4
_LONGEST_WAIT = 16
_IN_TURN = 10


class Screening:
    """Remembers each input's recent gain, and chooses the inputs of each round."""

    def __init__(self, input_count: int) -> None:
        self.gains = np.zeros(input_count)
        self.rounds_unscanned = np.zeros(input_count)
        self.rounds_unused = np.zeros(input_count)

    def choose(self, allowed: Candidates) -> Candidates:
        """Return the inputs that the next round scans, among those `allowed`."""
        if not self.gains[allowed.inputs].any():
            return allowed
        by_gain = allowed.inputs[np.argsort(-self.gains[allowed.inputs], kind="stable")]
        is_kept = self._is_kept(by_gain)
        others = by_gain[~is_kept]
        by_wait = others[np.argsort(-self.rounds_unscanned[others], kind="stable")]
        in_turn = max(min(math.ceil(len(others) / _USUAL_WAIT), _IN_TURN), len(others) // _LONGEST_WAIT)
        chosen = np.sort(np.append(by_gain[is_kept], by_wait[:in_turn]))

        self.rounds_unscanned += 1
        self.rounds_unscanned[chosen] = 0
        self.rounds_unused += 1
        self.gains *= _GAIN_DECAY
        return Candidates(chosen, allowed.input_count)

    def credit(self, trees: Trees) -> None:
        """Credit each input with the gains of its splits."""
        inputs = trees.input[trees.is_split]
        self.gains += np.bincount(inputs, trees.gain[trees.is_split], len(self.gains))
        self.rounds_unused[inputs] = 0

    def _is_kept(self, by_gain: Integers) -> Flags:
        is_kept: Flags = (self.rounds_unused[by_gain] < _RECENT_ROUNDS) & (self.gains[by_gain] > 0)
        if len(by_gain) > _WIDE:
            is_kept &= np.cumsum(is_kept) <= _MOST_KEPT_FOR_USE
        running_gain = np.cumsum(self.gains[by_gain])
        is_kept[: np.searchsorted(running_gain, _KEPT_SHARE_OF_GAIN * running_gain[-1]) + 1] = True
        return is_kept
