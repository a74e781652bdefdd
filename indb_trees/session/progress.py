"""A progress bar on a terminal, and nothing in a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from indb_trees.learn.trainers.fit import Progress

if TYPE_CHECKING:
    import rich.progress


class _Bar(Progress):
    is_watched = True

    def __init__(self, display: rich.progress.Progress, name: str) -> None:
        self.display, self.task = display, display.add_task(name, total=None, status="reading")

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        self.display.update(self.task, completed=done, total=total, status=f"{unit} {done}/{total} {remark}")


@contextmanager
def watched(name: str) -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield Progress()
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
