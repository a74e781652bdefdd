"""Rounding a measured figure, so that it repeats."""


def reported(figure: float) -> float:
    """Round away the digits that depend on the order of a sum."""
    return float(f"{figure:.8g}")
