"""What all the plots share. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from indb_trees.errors import Error
from indb_trees.report.printable import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20


@contextmanager
def drawing(width: float, height: float, rows: int = 1, columns: int = 1) -> Iterator[tuple[Figure, Any]]:
    """Make a figure with a grid of axes, and hold our settings while it is drawn."""
    try:
        from matplotlib import pyplot, rc_context
    except ImportError:
        raise Error("Plots need matplotlib: pip install 'indb-trees[plots]'") from None
    with rc_context(
        {"text.parse_math": False, "text.usetex": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure, axes = pyplot.subplots(rows, columns, figsize=(width, height), layout="constrained")
        # A notebook shows the figure that it is given; pyplot would show it again, and never free it.
        pyplot.close(figure)
        yield figure, axes
        # Tick labels are made on the first draw, and must be made under these settings.
        figure.draw_without_rendering()


def shortened(name: object, width: int = 32) -> str:
    """Return a name as printable text of at most `width` characters."""
    text = printable(str(name))
    return text if len(text) <= width else f"{text[: width - 3]}..."


def share_shown(shown: int, count: int, things: str) -> str:
    """Return words that say how many things a plot shows, or none if it shows them all."""
    return f"{shown} of {count:,} {things}" if shown < count else ""
