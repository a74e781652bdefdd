"""A progress bar on a terminal, and nothing in a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from indb_trees.functions.framework.progress import ProgressDisplay

if TYPE_CHECKING:
    import rich.progress


class _Bar(ProgressDisplay):
    is_watched = True

    def __init__(self, display: rich.progress.Progress, name: str) -> None:
        self.display = display
        self.task = display.add_task(name, total=None, status="reading")

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        self.display.update(self.task, completed=done, total=total, status=f"{unit} {done}/{total} {remark}")


@contextmanager
def watched(name: str) -> Iterator[ProgressDisplay]:
    """Give the block something to report a job's progress to, which shows it under this name."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield ProgressDisplay()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        "{task.fields[status]}",
        progress.TimeRemainingColumn(),
        "left",
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield _Bar(display, name)
