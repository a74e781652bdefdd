"""What Tab offers in the shell: functions, their arguments, tables and columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from indb_trees.client.connection import Connection
from indb_trees.errors import Error
from indb_trees.functions.catalogue import FUNCTIONS, TRAINERS, wrapping
from indb_trees.functions.framework.running import Function
from indb_trees.functions.framework.spec import find
from indb_trees.functions.framework.values import Choice
from indb_trees.syntax.tokens import Token, tokenize

_KEYWORDS = ("SELECT", "FROM", "WHERE", "GROUP BY", "ORDER BY", "CREATE TABLE", "USING", "OUT TABLE", "HELP FUNCTION")


class SqlCompleter(Completer):
    """The completer of the shell's prompt. It lists the tables once, until `forget_tables`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tables: dict[str, list[str]] | None = None

    def forget_tables(self) -> None:
        self._tables = None

    @property
    def tables(self) -> dict[str, list[str]]:
        if self._tables is None:
            self._tables = {}
            with suppress(Error):
                self._tables = self.connection.table_columns()
        return self._tables

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = re.split(r"\W", document.text_before_cursor)[-1]
        before = list(tokenize(document.text_before_cursor.removesuffix(typed)))
        is_quoted = bool(before) and before[-1].kind == "unclosed"
        mentioned = {token.value.lower() for token in tokenize(document.text) if token.is_name}
        for text, kind in self._options(before, mentioned):
            if text.lower().startswith(typed.lower()):
                needs_quotes = kind in ("table", "column") and not is_quoted and not text.isidentifier()
                written = '"' + text.replace('"', '""') + '"' if needs_quotes else text
                yield Completion(written, -len(typed), display_meta=kind)

    def _options(self, before: list[Token], mentioned: set[str]) -> Iterable[tuple[str, str]]:
        """Return what may follow the tokens `before`, each with a word on what it is."""
        columns = {
            name: "column" for table, names in self.tables.items() if table.lower() in mentioned for name in names
        }
        brackets = _open_brackets(before)
        innermost = _function_at(before, brackets[-1]) if brackets else None
        enclosing = _function_at(before, brackets[-2]) if len(brackets) > 1 else None
        if innermost:
            if any(token.key == "USING" for token in before[brackets[-1] :]):
                return [(f"{argument.name}(", argument.help) for argument in innermost.arguments]
            if roles := {"AS": innermost.inputs, "TABLE": innermost.outputs}.get(before[-1].key):
                return [(role.name, role.help) for role in roles]
        elif enclosing:
            argument = find(before[brackets[-1] - 1].value, enclosing.arguments)
            if argument and isinstance(argument.values, Choice):
                return [(option, "value") for option in argument.values.options]
            if argument:
                return columns.items()
        return [
            *columns.items(),
            *((table, "table") for table in self.tables),
            *((function.name, "function") for function in FUNCTIONS),
            *((word, "keyword") for word in _KEYWORDS),
        ]


def _open_brackets(tokens: list[Token]) -> list[int]:
    """Return the positions of the brackets that are not closed, outermost first."""
    positions = []
    for position, token in enumerate(tokens):
        if token.key == "(":
            positions.append(position)
        elif token.key == ")" and positions:
            positions.pop()
    return positions


def _function_at(tokens: list[Token], bracket: int) -> Function | None:
    """Return the function whose call this bracket opens, with the arguments of any trainer that it wraps."""
    function = find(tokens[bracket - 1].value, FUNCTIONS) if bracket else None
    if function and function.wraps_trainer:
        named = (find(token.value, TRAINERS) for token in tokens[bracket:])
        return wrapping(function, next(filter(None, named), TRAINERS[0]))
    return function
