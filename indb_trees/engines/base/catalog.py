"""The names of tables."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]
    temporary: bool = False

    def __str__(self) -> str:
        return ".".join(self.parts)
