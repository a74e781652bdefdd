"""What a client gives a script to run with, apart from its parameters."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from indb_trees.engines.base.statements import Delivery

if TYPE_CHECKING:
    from indb_trees.functions.framework.progress import ProgressDisplay


@dataclass(frozen=True)
class Context:
    """The client's side of one run of a script. By default it shows the script nothing of Python's."""

    # The Python variables among which some engines look for DataFrames.
    variables: dict[str, Any] = field(default_factory=dict)
    # The DataFrames that the script reads, under names from `Engine.fresh_name`.
    frames: Mapping[str, object] = field(default_factory=dict)
    # Given a call's name, it follows the progress of that call's job.
    watch: Callable[[str], AbstractContextManager[ProgressDisplay]] | None = None
    # Each statement is a step of its own. Otherwise an engine may get a script without calls as a whole.
    one_by_one: bool = False
    # Of the last statement's rows.
    delivery: Delivery = Delivery.STREAMED


def callers_variables() -> dict[str, Any]:
    """Return the variables of the code that called this package."""
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("indb_trees", "contextlib"):
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}
