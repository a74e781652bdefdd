"""A call's ON inputs, and the columns that its arguments name in them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from indb_trees.engines.base.dialect import Column
from indb_trees.errors import Error, Span, suggestion
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.spec import Argument, InputRole, Signature
from indb_trees.syntax.nodes import Value

_RANGE_END = r'\s*("(?:[^"]|"")*"|\[\s*\d+\s*\]|[^:"\[\]]*?)\s*'
_NAMED_RANGE = re.compile(f"{_RANGE_END}:{_RANGE_END}")
_POSITIONS = re.compile(r"\[\s*(\d*)\s*(:?)\s*(\d*)\s*\]")

_TEXT_FILE = re.compile(r"\.(csv|tsv|txt)(\.\w+)?'", re.IGNORECASE)
_MISREAD = (
    " Every column was read as text. Check that the file starts with its header, and that each line has as many fields;"
    " read_csv can skip lines."
)
_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Relation:
    """An ON input: its SQL, its columns, and where the user wrote it."""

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
        """The input as messages name it."""
        text = " ".join(self.span.text.split())
        return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."

    def from_item(self, inline: bool) -> str:
        return self.inline if inline else self.sql

    def find(self, name: str) -> Column | None:
        """Return the column of this name. Failing that, ignore outer blanks, and then case too."""
        for fold in (str, str.strip, lambda text: text.strip().lower()):
            for column in self.columns:
                if fold(column.name) == fold(name):
                    return column
        return None

    def column(self, item: Value) -> Column:
        """Return the column that an item names, with or without quotes, or raise an error at the item."""
        name = _unquoted(item.text)
        if found := self.find(item.text) or self.find(name):
            return found
        advice = suggestion(name, (column.name for column in self.columns))
        if _TEXT_FILE.search(self.span.text) and all(column.type == "VARCHAR" for column in self.columns):
            advice += _MISREAD
        raise Error(f"{self.shown} has no column {name}. {advice}", item.span)

    def needed(self, name: str) -> Column:
        """Return a column that the input must have although no argument names it."""
        return self.column(Value(name, self.span))

    def one(self, call: BoundCall[Signature], key: Argument[str | None]) -> Column:
        """Return the one column that an argument names. The call must give the argument."""
        first, *others = self.many(call, key)
        if others:
            message = f"{call.span_of(key).text} takes one column, but this range holds {1 + len(others)}."
            raise Error(message, call.items(key)[0].span)
        return first

    def one_if_given(self, call: BoundCall[Signature], key: Argument[str | None]) -> Column | None:
        return self.one(call, key) if key in call else None

    def many(self, call: BoundCall[Signature], key: Argument[str | list[str] | None]) -> list[Column]:
        """Return the columns of an argument's names, ranges and exclusions, or none if the call does not give it."""
        if key not in call:
            return []
        items = call.items(key)
        span = call.span_of(key)
        exclusions = [item for item in items if item.text.lstrip().startswith("-") and not self.find(item.text)]
        chosen: dict[Column, None] = {}
        for item in items:
            if item in exclusions:
                continue
            for column in self._range(item):
                if column in chosen:
                    raise Error(f"{span.text} lists the column {column.name} twice.", item.span)
                chosen[column] = None
        for item in exclusions:
            for column in self._range(Value(item.text.lstrip()[1:], item.span)):
                chosen.pop(column, None)
        if not chosen:
            raise Error(f"{span.text} leaves no column. Exclusions need a range, such as '[:]'.", span)
        return list(chosen)

    def _range(self, item: Value) -> list[Column]:
        """Return the columns of one name, or of a range such as 'a:c' or '[0:2]'."""
        text = item.text.strip()
        ends = None if self.find(text) else self._ends(text, item.span)
        if ends is None:
            return [self.column(item)]
        low, high = ends
        last = len(self.columns) - 1
        if max(low, high) > last:
            raise Error(f"'{text}' is out of range: the columns of {self.shown} count from 0 to {last}.", item.span)
        if low > high:
            raise Error(f"The range '{text}' ends before it starts.", item.span)
        return self.columns[low : high + 1]

    def _ends(self, text: str, span: Span) -> tuple[int, int] | None:
        """Return the first and the last position of a range, or None if `text` is no range."""
        last = len(self.columns) - 1
        if positions := _POSITIONS.fullmatch(text):
            low, colon, high = positions.groups()
            if colon:
                return int(low or 0), int(high or last)
            if low:
                return int(low), int(low)
        if names := _NAMED_RANGE.fullmatch(text):
            low, high = names.groups()
            return self._position(low, span) if low else 0, self._position(high, span) if high else last
        return None

    def _position(self, end: str, span: Span) -> int:
        return self.columns.index(self._range(Value(end, span))[0])


class InputTables:
    """A call's ON inputs, by role."""

    def __init__(self, call: BoundCall[Signature], by_name: Mapping[str, Relation]) -> None:
        self._call = call
        self._by_name = by_name

    def __getitem__(self, role: InputRole) -> Relation:
        """Return an input, or tell the user that the call needs it."""
        if role.name not in self._by_name:
            raise Error(f"{self._call.function.name} needs ON ... AS {role.name}.", self._call.span)
        return self._by_name[role.name]

    def get(self, role: InputRole) -> Relation | None:
        return self._by_name.get(role.name)

    @property
    def all(self) -> list[Relation]:
        return list(self._by_name.values())


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    return text
