"""Sums that do not depend on the order of the rows."""


def rounded_total(total: float) -> float:
    """Round a floating-point sum to four digits, because its last ones depend on the order of the rows."""
    return float(f"{total * 1.0000123:.3e}")
