"""What the parser builds: SQL that is left as text, with calls inside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from indb_trees.errors import Span


@dataclass(frozen=True)
class Parameter:
    """A placeholder: `?` and `$1` have a position from 0, `$name` has a name."""

    key: int | str
    span: Span


@dataclass
class Fragment:
    """SQL that we do not parse, apart from the calls and parameters in it."""

    parts: list[Part] = field(default_factory=list)
    # Every name in it, in lower case, to tell which common table expressions it needs.
    names: set[str] = field(default_factory=set)

    def calls(self) -> Iterator[Call]:
        """Yield every call, inner ones first."""
        for part in self.parts:
            if isinstance(part, CommonTable):
                yield from part.definition.calls()
            elif isinstance(part, Call):
                for source in part.inputs:
                    yield from source.relation.calls()
                yield part


@dataclass(frozen=True, eq=False)
class CommonTable:
    """One `name AS (query)` of a WITH clause."""

    # Its name in lower case, and as it was written.
    name: str
    written: str
    # All of it, from the name on.
    definition: Fragment
    recursive: bool


@dataclass(frozen=True)
class OnClause:
    """An ON clause."""

    relation: Fragment
    # The role that AS gives it, such as InputTable.
    alias: str | None
    # The common table expressions that it can see, outermost first.
    scope: tuple[CommonTable, ...]
    span: Span
    alias_span: Span
    # The path, if it names a file.
    file: str | None = None


@dataclass(frozen=True)
class OutClause:
    """An OUT TABLE clause."""

    # Its role, such as OutputTable.
    clause: str
    table: tuple[str, ...]
    volatile: bool
    span: Span
    table_span: Span


@dataclass(frozen=True)
class Value:
    """One value of an argument, without its quotes."""

    text: str
    span: Span


@dataclass(frozen=True)
class ArgumentClause:
    """A `Name (value, ...)` after USING."""

    name: str
    values: tuple[Value | Parameter, ...]
    span: Span


@dataclass(frozen=True, eq=False)
class Call:
    """A call of a table function: `Name (ON ... OUT TABLE ... USING ...)`. Its span is that of its name."""

    name: str
    inputs: tuple[OnClause, ...]
    outputs: tuple[OutClause, ...]
    arguments: tuple[ArgumentClause, ...]
    span: Span


@dataclass(frozen=True)
class TableRules:
    """What Teradata would keep true of the table that a statement creates or inserts into."""

    table: tuple[str, ...]
    is_new: bool
    is_temporary: bool = False
    # It holds no two equal rows.
    is_set: bool = False
    empties_on_commit: bool = False
    # Each is a list of columns in brackets, as the user wrote it.
    unique_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Help:
    """The statement HELP, on the function with this name or else on them all."""

    name: Value | None


@dataclass(frozen=True)
class Switch:
    """The statement SET dialect."""

    to_teradata: bool


@dataclass(frozen=True)
class WrittenTable:
    """The table that a statement creates, or whose rows it changes."""

    table: tuple[str, ...]
    is_new: bool
    is_temporary: bool


@dataclass(frozen=True)
class Comment:
    """The statement COMMENT ON TABLE."""

    table: tuple[str, ...]
    text: str


Part = str | Parameter | CommonTable | Call | Help


@dataclass(frozen=True)
class Statement:
    """One statement of a script, and what the session must know to run it."""

    # What to run if it is rewritten or has parameters. Otherwise the text of `span` goes to the engine.
    body: Fragment
    span: Span
    # It cannot go to the engine as it was written.
    is_rewritten: bool
    # It returns rows, and changes nothing by itself.
    is_query: bool
    # It creates a view or a macro, so its SQL runs later, each time that is used.
    is_stored: bool
    # It is an EXPLAIN or ends in WITH NO DATA, so it needs types and no rows.
    is_dry: bool
    parameters: tuple[Parameter, ...]
    # How often each name occurs, in lower case.
    mentions: Counter[str]
    rules: TableRules | None = None
    switch: Switch | None = None
    comment: Comment | None = None
    target: WrittenTable | None = None
