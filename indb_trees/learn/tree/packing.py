"""Exact sums. Each statistic becomes an integer, and several share one 64-bit word, so that one addition sums them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indb_trees.arrays import Integers

_WORD_BITS = 63
# Fractions share a word only if each row keeps so many bits.
_LEAST_BITS_PER_ROW = 18
_LEAST_DITHERED_BITS_PER_ROW = 3


def scale_for(total: float, bits: int) -> float:
    """Return the greatest power of two that keeps `total` below 2 ** bits. It hides the rounding in `total`."""
    return math.ldexp(1, min(bits - math.frexp(total * 1.001)[1], 1000))


@dataclass(frozen=True)
class BitField:
    """What one statistic needs of a word."""

    # A bound on the sum of its absolute values within one tree.
    total: float
    is_whole: bool = False
    # Its values are of like size, so it can do with part of a word.
    has_similar_values: bool = False


class Packing:
    """Where each statistic lies in the words, and what it is multiplied by. The first statistic counts rows.

    If `is_dithered`, values are rounded at random. Then few bits will do, and all share one word where they can.
    """

    def __init__(self, fields: Sequence[BitField], rows: int, is_dithered: bool = False) -> None:
        self.fields = fields
        self.bits = _allotted_bits(fields, rows, is_dithered)
        # The positions of the fields in each word, from its lowest bits up.
        self.words = _first_fit(self.bits)
        self.scales = np.ones(len(fields))
        # The most that rounding one row can bias each statistic.
        self.errors = np.zeros(len(fields))
        for i, field in enumerate(fields):
            if not field.is_whole:
                # One bit is the sign, and one leaves room for rounding.
                self.scales[i] = scale_for(field.total, self.bits[i] - 2)
                self.errors[i] = 0 if is_dithered else 1 / self.scales[i]

    @property
    def word_bits(self) -> list[int]:
        """How many bits of each word are in use."""
        return [sum(self.bits[i] for i in word) for word in self.words]

    def unpack(self, sums: Integers) -> Integers:
        """Turn a row of sums for each word into a row for each statistic."""
        statistics = np.empty((len(self.fields), sums.shape[1]), dtype=np.int64)
        for rest, word in zip(sums, self.words, strict=True):
            for i in word[:-1]:
                # Shifting up and down keeps the low bits, with their sign.
                unused = 64 - self.bits[i]
                statistics[i] = (rest << unused) >> unused
                rest = (rest - statistics[i]) >> self.bits[i]
            statistics[word[-1]] = rest
        return statistics


def _allotted_bits(fields: Sequence[BitField], rows: int, is_dithered: bool) -> list[int]:
    """Give whole numbers the bits that they need, and fractions a share of what is left or else a word each."""
    bits = {i: int(field.total).bit_length() + 1 for i, field in enumerate(fields) if field.is_whole}
    sharing = [i for i, field in enumerate(fields) if not field.is_whole and (is_dithered or field.has_similar_values)]
    share = (_WORD_BITS - sum(bits.values())) // max(len(sharing), 1)
    least = _LEAST_DITHERED_BITS_PER_ROW if is_dithered else _LEAST_BITS_PER_ROW
    if share - 2 - math.log2(rows) >= least:
        bits |= dict.fromkeys(sharing, share)
    return [bits.get(i, _WORD_BITS) for i in range(len(fields))]


def _first_fit(bits: Sequence[int]) -> list[list[int]]:
    """Put each field into the first word that has room for it."""
    words: list[list[int]] = []
    for i, needed in enumerate(bits):
        for word in words:
            if sum(bits[k] for k in word) + needed <= _WORD_BITS:
                word.append(i)
                break
        else:
            words.append([i])
    return words
