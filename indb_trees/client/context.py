"""The context in which Python code runs its scripts."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from indb_trees.session.context import Context, callers_variables

if TYPE_CHECKING:
    from indb_trees.functions.framework.progress import ProgressDisplay


def callers_context(frames: Mapping[str, object] | None = None) -> Context:
    """Return a context with the variables of the code that called this package, and a progress bar on a terminal."""
    return Context(callers_variables(), frames or {}, _watched)


def _watched(name: str) -> AbstractContextManager[ProgressDisplay]:
    from indb_trees.client.progress import watched  # imports pandas, which plain SQL can do without

    return watched(name)
