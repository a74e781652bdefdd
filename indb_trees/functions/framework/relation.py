"""An ON input, and the columns that arguments name in it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Column
from indb_trees.errors import Error, Span, suggestion
from indb_trees.functions.framework.call import Given
from indb_trees.syntax.nodes import Value

_END = r'\s*("(?:[^"]|"")*"|\[\s*\d+\s*\]|[^:"\[\]]*?)\s*'
_NAMED_RANGE = re.compile(f"{_END}:{_END}")
_POSITIONS = re.compile(r"\[\s*(\d*)\s*(:?)\s*(\d*)\s*\]")

_FILE = re.compile(r"\.(csv|tsv|txt)(\.\w+)?'", re.IGNORECASE)
_MISREAD = (
    " Every column was read as text. Check that the file starts with its header, and that each line has as many fields;"
    " read_csv can skip lines."
)


@dataclass(frozen=True)
class Relation:
    # A FROM item that stands alone.
    sql: str
    # The same for use inside the user's statement, where its common table expressions are in scope.
    inline: str
    columns: list[Column]
    span: Span
    # The path, if it names a file.
    file: str | None = None

    @property
    def shown(self) -> str:
        text = " ".join(self.span.text.split())
        return text if len(text) <= 60 else f"{text[:57]}..."

    def find(self, name: str) -> Column | None:
        for fold in (str, str.strip, lambda text: text.strip().lower()):
            for column in self.columns:
                if fold(column.name) == fold(name):
                    return column
        return None

    def column(self, item: Value) -> Column:
        if found := self.find(item.text) or self.find(_unquoted(item.text)):
            return found
        name = _unquoted(item.text)
        advice = _MISREAD if _FILE.search(self.span.text) and self._seems_misread() else ""
        raise Error(
            f"{self.shown} has no column {name}. {suggestion(name, (c.name for c in self.columns))}{advice}", item.span
        )

    def _seems_misread(self) -> bool:
        return all(column.type == "VARCHAR" for column in self.columns)

    def one(self, given: Given) -> Column:
        first, *others = self.many(given)
        if others:
            raise Error(
                f"{given.span.text} takes one column, but this range holds {1 + len(others)}.", given.items[0].span
            )
        return first

    def many(self, given: Given | None) -> list[Column]:
        """The columns of a list of names, ranges and exclusions."""
        if given is None:
            return []
        chosen: dict[Column, None] = {}
        excluded = [item for item in given.items if item.text.lstrip().startswith("-") and not self.find(item.text)]
        for item in given.items:
            for column in self._range(item) if item not in excluded else []:
                if column in chosen:
                    raise Error(f"{given.span.text} lists the column {column.name} twice.", item.span)
                chosen[column] = None
        for item in excluded:
            for column in self._range(Value(item.text.lstrip()[1:], item.span)):
                chosen.pop(column, None)
        if not chosen:
            raise Error(f"{given.span.text} leaves no column. Exclusions need a range, such as '[:]'.", given.span)
        return list(chosen)

    def _range(self, item: Value) -> list[Column]:
        text, count = item.text.strip(), len(self.columns)
        if self.find(text):
            return [self.column(item)]
        if (match := _POSITIONS.fullmatch(text)) and (match[1] or match[2]):
            low = int(match[1] or 0)
            high = int(match[3] or count - 1) if match[2] else low
        elif match := _NAMED_RANGE.fullmatch(text):
            low, high = (
                self.columns.index(self._range(Value(end, item.span))[0]) if end else default
                for end, default in zip(match.groups(), (0, count - 1), strict=True)
            )
        else:
            return [self.column(item)]
        if max(low, high) >= count:
            raise Error(
                f"'{text}' is out of range: the columns of {self.shown} count from 0 to {count - 1}.", item.span
            )
        if low > high:
            raise Error(f"The range '{text}' ends before it starts.", item.span)
        return self.columns[low : high + 1]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text
