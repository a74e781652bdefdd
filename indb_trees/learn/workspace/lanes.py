"""Exact sums. Each statistic becomes an integer, and several share one 64-bit word, so one SUM adds them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.data.exact import scale_for
from indb_trees.learn.tree.arrays import Integers

_WORD_BITS = 63
_LEAST_BITS_PER_ROW = {False: 18, True: 3}


@dataclass(frozen=True)
class Lane:
    # A bound on the sum of its absolute values within one tree.
    total: float
    is_whole: bool = False
    # Its values are of like size, so it can do with part of a word.
    is_even: bool = False


class Packing:
    """The first lane counts rows. `coarse` squeezes all lanes into one word, for sums over a sample."""

    def __init__(self, lanes: Sequence[Lane], rows: int, coarse: bool = False) -> None:
        self.lanes = lanes
        bits = {i: int(lane.total).bit_length() + 1 for i, lane in enumerate(lanes) if lane.is_whole}
        sharing = [i for i, lane in enumerate(lanes) if i not in bits and (coarse or lane.is_even)]
        share = (_WORD_BITS - sum(bits.values())) // max(len(sharing), 1)
        if share - 2 - math.log2(rows) >= _LEAST_BITS_PER_ROW[coarse]:
            bits |= dict.fromkeys(sharing, share)
        self.bits = [bits.get(i, _WORD_BITS) for i in range(len(lanes))]
        # One bit is the sign, and one leaves room for rounding.
        self.scales = np.array(
            [1.0 if lane.is_whole else scale_for(lane.total, n - 2) for lane, n in zip(lanes, self.bits, strict=True)]
        )
        # The most that rounding one row can bias each lane. Coarse lanes are rounded at random, without bias.
        self.errors = np.array([not (lane.is_whole or coarse) for lane in lanes]) / self.scales
        self.words: list[list[int]] = []
        for i, needed in enumerate(self.bits):
            word = next((w for w in self.words if sum(self.bits[k] for k in w) + needed <= _WORD_BITS), None)
            if word is None:
                self.words.append([i])
            else:
                word.append(i)

    @property
    def columns(self) -> list[str]:
        return [f"s{index}" for index in range(len(self.words))]

    @property
    def widths(self) -> dict[str, int]:
        return {name: sum(self.bits[i] for i in word) for name, word in zip(self.columns, self.words, strict=True)}

    def pack(self, dialect: Dialect, values: Sequence[str], dither: str | None = None) -> list[str]:
        """The SQL of each word. `dither`, uniform on [0, 1), rounds at random and so without bias."""
        words = []
        for word in self.words:
            terms, shift = [], 0
            for i in word:
                scaled = values[i] if self.lanes[i].is_whole else f"({values[i]}) * {dialect.number(self.scales[i])}"
                if dither and values[i] != "1":
                    whole = f"CAST(floor({scaled} + {dither}) AS BIGINT)"
                else:
                    whole = f"CAST({scaled} AS BIGINT)" if self.lanes[i].is_whole else dialect.rounded(scaled)
                terms.append(whole + f" * {1 << shift}" * (shift > 0))
                shift += self.bits[i]
            words.append(" + ".join(terms))
        return words

    def unpack(self, sums: Integers) -> Integers:
        """From a row per word to a row per lane."""
        lanes = np.empty((len(self.lanes), sums.shape[1]), dtype=np.int64)
        for rest, word in zip(sums, self.words, strict=True):
            for i in word[:-1]:
                lanes[i] = (rest << (64 - self.bits[i])) >> (64 - self.bits[i])
                rest = (rest - lanes[i]) >> self.bits[i]
            lanes[word[-1]] = rest
        return lanes
