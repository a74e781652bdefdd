"""Sums that do not depend on the order of the rows."""

import math


def scale_for(total: float, bits: int) -> float:
    """The greatest power of two that keeps `total` below 2 ** bits. It hides the rounding in a measured total."""
    return math.ldexp(1, min(bits - math.frexp(total * 1.001)[1], 1000))
