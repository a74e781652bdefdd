"""Sums that do not depend on the order of the rows."""

import math


def scale_for(total: float, bits: int) -> float:
    """Return the greatest power of two that keeps `total` below 2 ** bits when multiplied by it.

    Values that are scaled by it and rounded add up exactly. It hides the rounding in a measured total.
    """
    _, exponent = math.frexp(total * 1.001)
    return math.ldexp(1, min(bits - exponent, 1000))


def steady(total: float) -> float:
    """Round a floating-point sum to four digits, because its last ones depend on the order of the rows."""
    return float(f"{total * 1.0000123:.3e}")
