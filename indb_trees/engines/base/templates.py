"""Longer hand-written SQL, which lies in a folder `sql` beside the module that uses it."""

from __future__ import annotations

from functools import cache
from pathlib import Path


def template(module_file: str, name: str, /, **parts: object) -> str:
    """Return the file sql/`name`.sql beside `module_file`, with `parts` in its braces."""
    return _text(Path(module_file).parent / "sql" / f"{name}.sql").format(**parts)


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8").rstrip()
