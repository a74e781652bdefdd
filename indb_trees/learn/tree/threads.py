"""Sharing numpy's work among threads. The database is idle meanwhile, and numpy lets other threads run."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int) -> list[Result]:
    return list(map(work, pieces) if len(pieces) < 2 else _pool(threads, os.getpid()).map(work, pieces))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, because a fork inherits no threads."""
    # Once it has freed a block this large, glibc keeps smaller ones for reuse instead of mapping fresh pages.
    np.empty(30 << 20, dtype=np.uint8)
    return ThreadPoolExecutor(threads, "indb_trees")
