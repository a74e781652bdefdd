"""Parsing one statement, and Teradata's table-function calls inside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from indb_trees.errors import Error, is_unicode, wrong_type
from indb_trees.syntax import clauses, effects
from indb_trees.syntax.nodes import Call, CommonTable, Fragment, OnClause, Part, Statement
from indb_trees.syntax.reader import TokenReader
from indb_trees.syntax.tokens import Token, text_of, tokenize

MAX_INPUTS = 16
MAX_NESTING = 200
_OPENERS = ("(", "[", "{")
_CLOSERS = (")", "]", "}")
_INPUT_FOLLOWERS = {"AS", "ON", "OUT", "USING", ")", *clauses.PLACEMENT_WORDS}

# The common table expressions that can be seen from some place, outermost first.
Scope = tuple[CommonTable, ...]


def parse_statement(tokens: Sequence[Token]) -> Statement:
    """Parse the tokens of one statement, without its semicolon."""
    parser = _Parser(tokens)
    keys = [token.key for token in tokens]
    is_help = keys[0] == "HELP"
    body = Fragment([clauses.read_help(parser)]) if is_help else parser.fragment((), is_done=lambda: False)
    return Statement(
        body,
        parser.span_from(0),
        is_rewritten=is_help or any(body.calls()),
        is_query=effects.is_query(keys),
        is_stored=effects.is_stored(keys),
        is_dry=effects.is_dry(keys),
        parameters=tuple(clauses.parameter_of(token) for token in tokens if token.kind == "parameter"),
        mentions=Counter(token.value.lower() for token in tokens if token.is_name),
        comment=effects.comment_in(tokens),
        target=effects.written_table(parser.tokens),
    )


def parse_table_name(text: str) -> tuple[str, ...]:
    """Return the parts of a name such as `models."loan model"`."""
    if not isinstance(text, str):
        raise wrong_type("A table's name", "text", text)
    tokens = list(tokenize(text)) if is_unicode(text) and "\0" not in text else []
    names, dots = tokens[::2], tokens[1::2]
    is_name = len(names) == len(dots) + 1 and all(name.is_name for name in names)
    if not is_name or any(dot.key != "." for dot in dots):
        raise Error(f"{text!r} is not a table name. Put double quotes around a name with special characters.")
    return tuple(name.value for name in names)


class _FragmentBuilder:
    """Collects a fragment's parts: those that are parsed, and the text of the tokens between them."""

    def __init__(self, reader: TokenReader) -> None:
        self.fragment = Fragment()
        self._reader = reader
        self._first = reader.at
        self._copied = reader.at

    def add(self, start: int, part: Part) -> None:
        """Add a part that has just been read, from the token at `start` on."""
        self._copy_until(start)
        gap = self._reader.tokens[start].gap if start > self._first else ""
        self.fragment.parts += [gap, part]
        self._copied = self._reader.at

    def finish(self) -> Fragment:
        self._copy_until(self._reader.at)
        return self.fragment

    def _copy_until(self, end: int) -> None:
        tokens = self._reader.tokens
        text = text_of(tokens[self._copied : end])
        if self._copied == self._first:
            text = text.removeprefix(tokens[self._first].gap)
        self.fragment.parts.append(text)


class _Parser(TokenReader):
    """Reads the constructs that nest: plain SQL, its common table expressions, calls and their ON clauses."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(tokens)
        self._depth = 0

    def fragment(self, scope: Scope, is_done: Callable[[], bool]) -> Fragment:
        """Read SQL until `is_done()` holds outside all brackets, or the statement ends."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Error(f"Calls and WITH clauses nest more than {MAX_NESTING} deep.", self.next.span)
        builder = _FragmentBuilder(self)
        # One for each open bracket. A WITH clause holds until its bracket closes.
        outer_scopes: list[Scope] = []
        while self.next.key != ";" and (outer_scopes or not is_done()):
            start = self.at
            if self._starts_call():
                builder.add(start, self._call(scope))
            elif self.next.kind == "parameter":
                builder.add(start, clauses.parameter_of(self.take()))
            elif self.accept("WITH"):
                scope = self._with_clause(builder, scope)
            elif self.accept(*_OPENERS):
                outer_scopes.append(scope)
            elif outer_scopes and self.accept(*_CLOSERS):
                scope = outer_scopes.pop()
            elif self.take().is_name:
                builder.fragment.names.add(self.previous.value.lower())
        self._depth -= 1
        return builder.finish()

    def _with_clause(self, builder: _FragmentBuilder, scope: Scope) -> Scope:
        """Read any common table expressions after WITH, and return the scope that has them too."""
        recursive = self.accept("RECURSIVE")
        while self._starts_common_table():
            start = self.at
            name = self.next.value
            table = CommonTable(name.lower(), name, self.fragment(scope, self._end_of_common_table()), recursive)
            scope = (*scope, table)
            builder.add(start, table)
            builder.fragment.names |= table.definition.names
            if not self.accept(","):
                break
        return scope

    def _starts_common_table(self) -> bool:
        """Whether `name [(columns)] AS` comes next, or the same with USING."""
        ahead = 1
        if self.peek(1).key == "(":
            while self.peek(ahead - 1).key not in (")", ";"):
                ahead += 1
        return self.next.is_name and self.peek(ahead).key in ("AS", "USING")

    def _end_of_common_table(self) -> Callable[[], bool]:
        """Return a test for having passed the first brackets after AS."""
        has_seen_as = False

        def is_done() -> bool:
            nonlocal has_seen_as
            if self.next.key == "AS":
                has_seen_as = True
                return False
            return has_seen_as and self.previous.key == ")"

        return is_done

    def _starts_call(self) -> bool:
        """Whether `[db.]Name[@place] ( ON` comes next, which is never valid in plain SQL."""
        if self.previous.key == ".":
            return False
        ahead = 0
        while self.peek(ahead).is_name and self.peek(ahead + 1).key in (".", "@"):
            ahead += 2
        return self.peek(ahead).is_name and self.peek(ahead + 1).key == "(" and self.peek(ahead + 2).key == "ON"

    def _call(self, scope: Scope) -> Call:
        first = self.at
        name = self.qualified_name()[-1]
        span = self.span_from(first)
        if self.accept("@"):
            self.expect("COPROCESSOR")
        self.expect("(")
        inputs = []
        outputs = []
        while self.next.key in ("ON", "OUT"):
            if self.accept("ON"):
                inputs.append(self._input(scope))
            else:
                outputs.append(clauses.read_output(self))
        if len(inputs) > MAX_INPUTS:
            raise Error(f"A call takes at most {MAX_INPUTS} ON clauses; {name} has {len(inputs)}.", span)
        arguments = []
        # Aster's calls have no USING.
        if self.accept("USING") or (self.next.is_name and self.peek(1).key == "("):
            while self.next.key != ")":
                arguments.append(clauses.read_argument(self))
        self.expect(")", "ON, OUT TABLE, USING or ')'")
        return Call(name, tuple(inputs), tuple(outputs), tuple(arguments), span)

    def _input(self, scope: Scope) -> OnClause:
        """Read what follows ON: a table, a file or a query, with any role and placement."""
        first = self.at
        if not (self.next.is_name or self.next.key == "(" or self.next.is_text):
            raise self.unexpected("a table, a file name or a (query) after ON")

        def is_done() -> bool:
            goes_on = self.next.key in (".", "(") or self.previous.key == "."
            return self.at > first and not goes_on

        relation = self.fragment(scope, is_done)
        span = self.span_from(first)
        is_file = self.at == first + 1 and self.previous.is_text
        file = self.previous.value if is_file else None

        alias = None
        alias_span = span
        has_bare_alias = self.next.key not in _INPUT_FOLLOWERS and self.peek(1).key in _INPUT_FOLLOWERS
        if self.accept("AS") or has_bare_alias:
            alias_span = self.next.span
            alias = self.name("the input's role, such as InputTable")
        clauses.skip_placement(self)
        return OnClause(relation, alias, scope, span, alias_span, file)
