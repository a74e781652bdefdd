"""The hand-written SQL in sql/."""

from functools import cache
from pathlib import Path


def template(name: str, /, **parts: object) -> str:
    return _text(name).format(**parts)


@cache
def _text(name: str) -> str:
    """The folder lies inside an installed package and beside a checked-out one."""
    package = Path(__file__).parents[1]
    folder = package / "sql" if (package / "sql").is_dir() else package.parent / "sql"
    return (folder / f"{name}.sql").read_text(encoding="utf-8").rstrip()
