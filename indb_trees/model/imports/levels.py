"""Another library's categories and classes, spelt as scoring reads them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from indb_trees.model.inputs import Kind, as_level


class CategoryLevels:
    """The categories of one feature. None stands for a missing value that has a code of its own."""

    def __init__(self, name: str, values: Sequence[object]) -> None:
        self.name = name
        self.values = values
        present = [value for value in values if value is not None]
        odd = [value for value in present if not isinstance(value, str | int | float)]
        if odd:
            raise ValueError(f"the category {odd[0]!r} of {name} is not text, a number or a boolean.")
        self.kind = Kind.TEXT if any(isinstance(value, str | bool) for value in present) else Kind.CODE
        self.is_boolean = bool(present) and all(isinstance(value, bool) for value in present)
        self.spellings = [[] if value is None else spellings(value) for value in values]
        self.codes: dict[str, list[int]] = {}
        for code, levels in enumerate(self.spellings):
            for level in levels:
                self.codes.setdefault(level, []).append(code)

    def listed(self, codes: Collection[int]) -> list[str]:
        """Return the levels of the categories that take one branch. Categories that read alike must all take it."""
        taken = set(codes)
        levels = {level: code for code in sorted(taken) for level in self.spellings[code]}
        for level, code in levels.items():
            others = [other for other in self.codes[level] if other not in taken]
            if others:
                raise ValueError(
                    f"it tells the category {self.values[code]!a} of {self.name} from {self.values[others[0]]!a}, "
                    "which SQL scoring reads as one. Merge or rename them, and train it again."
                )
        return list(levels)


def spellings(value: object) -> list[str]:
    """Return the levels that a column which holds this category can give."""
    levels = [as_level(spelt(value))]
    if isinstance(value, float) and 0 < abs(value) < 2**23 and float(np.float32(value)) == value:
        # A float32 prints with fewer digits in a FLOAT column than in a DOUBLE one.
        levels.append(spelt(float(str(np.float32(value)))))
    return list(dict.fromkeys(levels))


def spelt(value: object) -> str:
    """Return a category or a class as text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).rstrip(" ")
