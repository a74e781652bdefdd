"""Parsing one statement, and Teradata's table-function calls inside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile

from indb_trees.errors import Error, Span, is_unicode, wrong_type
from indb_trees.syntax.nodes import (
    Argument,
    Call,
    Comment,
    CommonTable,
    Fragment,
    Help,
    Input,
    Output,
    Parameter,
    Part,
    Statement,
    Target,
    Value,
)
from indb_trees.syntax.tokens import Token, spelt, tokenize

MAX_INPUTS = 16
MAX_NESTING = 200
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_INPUT_FOLLOWERS = {"AS", "ON", "OUT", "USING", "PARTITION", "HASH", "DIMENSION", "LOCAL", "ORDER", ")"}
_QUERIES = {"SELECT", "FROM", "WITH", "VALUES", "TABLE", "SHOW", "SUMMARIZE", "PIVOT", "UNPIVOT", "CALL", "PRAGMA", "("}
_QUERIES |= {"DESC", "EXECUTE"}
_CREATE_MODIFIERS = {"CREATE", "OR", "REPLACE", "TEMP", "TEMPORARY", "RECURSIVE"}
_WRITING_VERBS = {"CREATE", "INSERT", "UPDATE", "DELETE", "MERGE"}
_BEFORE_TARGET = {*_CREATE_MODIFIERS, "TABLE", "IF", "NOT", "EXISTS", "IGNORE", "INTO", "FROM"}

Scope = tuple[CommonTable, ...]


def parse_statement(tokens: Sequence[Token]) -> Statement:
    return _Parser(tokens).statement()


def parse_table_name(text: str) -> tuple[str, ...]:
    """The parts of a name such as `models."loan model"`."""
    if not isinstance(text, str):
        raise wrong_type("A table's name", "text", text)
    tokens = list(tokenize(text)) if is_unicode(text) and "\0" not in text else []
    if len(tokens) % 2 == 0 or not all(t.key == "." if i % 2 else t.is_name for i, t in enumerate(tokens)):
        raise Error(f"{text!r} is not a table name. Put double quotes around a name with special characters.")
    return tuple(token.value for token in tokens[::2])


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        last = max((token.span for token in tokens), key=lambda span: span.end)
        self.tokens = [*tokens, Token("end", Span(last.source, last.end, last.end), ";", "")]
        self.at = 0
        self.depth = 0
        self.parameters: list[Parameter] = []

    def statement(self) -> Statement:
        keys = [token.key for token in self.tokens[:-1]]
        is_help = keys[0] == "HELP"
        body = Fragment([self.help()]) if is_help else self.fragment((), lambda: False)
        modifiers = len(list(takewhile(_CREATE_MODIFIERS.__contains__, keys)))
        is_explain = keys[0] in ("EXPLAIN", "DESCRIBE")
        return Statement(
            body,
            self.span_from(0),
            is_rewritten=is_help or any(body.calls()),
            is_query=is_help or is_explain or keys[0] in _QUERIES,
            is_stored=keys[0] == "PREPARE"
            or (modifiers > 0 and any(key in ("VIEW", "MACRO", "FUNCTION") for key in keys[modifiers : modifiers + 1])),
            is_dry=(is_explain and "ANALYZE" not in keys[1:3]) or keys[-3:] == ["WITH", "NO", "DATA"],
            parameters=tuple(self.parameters),
            mentions=Counter(token.value.lower() for token in self.tokens if token.is_name),
            comment=self.comment(),
            target=self.target(),
        )

    def help(self) -> Help:
        """`HELP [FUNCTION | FUNCTIONS] [name]`."""
        self.expect("HELP")
        self.accept("FUNCTION", "FUNCTIONS")
        first, name = self.at, None
        if self.next.is_text:
            name = Value(self.next.value, self.next.span)
            self.at += 1
        elif self.next.kind != "end":
            name = Value(self.qualified_name()[-1], self.span_from(first))
        if self.next.kind != "end":
            raise Error("Write HELP, or HELP with a function's name, such as HELP XGBoost.", self.next.span)
        return Help(name)

    def comment(self) -> Comment | None:
        """`COMMENT ON TABLE name IS text`. Whatever is wrong with it is for the engine to find."""
        keys = [token.key for token in self.tokens]
        if keys[:3] != ["COMMENT", "ON", "TABLE"] or "IS" not in keys[4:]:
            return None
        link = keys.index("IS", 4)
        table = tuple(token.value for token in self.tokens[3:link:2])
        return Comment(table, "".join(token.value for token in self.tokens[link:] if token.is_text))

    def target(self) -> Target | None:
        """The name after the first verb that writes, outside all brackets."""
        keys = [token.key for token in self.tokens]
        depths = accumulate((key == "(") - (key == ")") for key in keys)
        verbs = [at for at, depth in enumerate(depths) if depth == 0 and keys[at] in _WRITING_VERBS]
        if not verbs or keys[0] not in {*_WRITING_VERBS, "WITH"}:
            return None
        modifiers = list(takewhile(_BEFORE_TARGET.__contains__, keys[verbs[0] + 1 :]))
        start = end = verbs[0] + 1 + len(modifiers)
        while self.tokens[end].is_name and keys[end + 1] == ".":
            end += 2
        table = tuple(token.value for token in self.tokens[start : end + 1 : 2])
        return Target(table, keys[0] == "CREATE", is_temporary=bool({"TEMP", "TEMPORARY"} & set(modifiers)))

    def fragment(self, scope: Scope, done: Callable[[], bool]) -> Fragment:
        """Copy SQL until `done()` holds outside all brackets, or the statement ends."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Error(f"Calls and WITH clauses nest more than {MAX_NESTING} deep.", self.next.span)
        result, first = Fragment(), self.at
        copied = first
        outer_scopes: list[Scope] = []

        def copy(end: int) -> None:
            text = spelt(self.tokens[copied:end])
            result.parts.append(text.removeprefix(self.tokens[first].gap) if copied == first else text)

        def splice(start: int, part: Part) -> None:
            nonlocal copied
            copy(start)
            result.parts += [self.tokens[start].gap * (start > first), part]
            copied = self.at

        in_with = recursive = False
        while self.next.key != ";" and (outer_scopes or not done()):
            token, start = self.next, self.at
            if in_with and self.starts_common_table():
                table = self.common_table(scope, recursive)
                scope = (*scope, table)
                splice(start, table)
                result.names |= table.definition.names
                in_with = self.accept(",")
                continue
            in_with = False
            if self.starts_call():
                splice(start, self.call(scope))
            elif token.kind == "parameter":
                splice(start, self.parameter())
            elif self.accept("WITH"):
                in_with, recursive = True, self.accept("RECURSIVE")
            else:
                self.at += 1
                if token.key in _CLOSERS:
                    outer_scopes.append(scope)
                elif token.key in _CLOSERS.values() and outer_scopes:
                    scope = outer_scopes.pop()
                elif token.is_name:
                    result.names.add(token.value.lower())
        copy(self.at)
        self.depth -= 1
        return result

    def starts_common_table(self) -> bool:
        ahead = 1
        if self.peek(1).key == "(":
            while self.peek(ahead - 1).key not in (")", ";"):
                ahead += 1
        return self.next.is_name and self.peek(ahead).key in ("AS", "USING")

    def common_table(self, scope: Scope, recursive: bool) -> CommonTable:
        name, seen_as = self.next.value, False

        def done() -> bool:
            nonlocal seen_as
            seen_as = seen_as or self.next.key == "AS"
            return seen_as and self.next.key != "AS" and self.peek(-1).key == ")"

        return CommonTable(name.lower(), name, self.fragment(scope, done), recursive)

    def starts_call(self) -> bool:
        """Whether `[db.]Name[@place] ( ON` comes next, which is never valid in plain SQL."""
        if self.peek(-1).key == ".":
            return False
        ahead = 0
        while self.peek(ahead).is_name and self.peek(ahead + 1).key in (".", "@"):
            ahead += 2
        return self.peek(ahead).is_name and self.peek(ahead + 1).key == "(" and self.peek(ahead + 2).key == "ON"

    def call(self, scope: Scope) -> Call:
        first = self.at
        name = self.qualified_name()[-1]
        span = self.span_from(first)
        if self.accept("@"):
            self.expect("COPROCESSOR")
        self.expect("(")
        inputs, outputs, arguments = [], [], []
        while self.next.key in ("ON", "OUT"):
            if self.accept("ON"):
                inputs.append(self.input(scope))
            else:
                outputs.append(self.output())
        if len(inputs) > MAX_INPUTS:
            raise Error(f"A call takes at most {MAX_INPUTS} ON clauses; {name} has {len(inputs)}.", span)
        # Aster's calls have no USING.
        if self.accept("USING") or (self.next.is_name and self.peek(1).key == "("):
            while self.next.key != ")":
                arguments.append(self.argument())
        self.expect(")", "ON, OUT TABLE, USING or ')'")
        return Call(name, tuple(inputs), tuple(outputs), tuple(arguments), span)

    def input(self, scope: Scope) -> Input:
        first = self.at
        if self.next.key == ")" or not (self.next.is_name or self.next.key == "(" or self.next.is_text):
            raise self.unexpected("a table, a file name or a (query) after ON")

        def done() -> bool:
            joined = self.next.key in (".", "(") or self.peek(-1).key == "."
            return self.at > first and not joined

        relation = self.fragment(scope, done)
        span = alias_span = self.span_from(first)
        file = self.peek(-1).value if self.at == first + 1 and self.peek(-1).is_text else None
        alias = None
        if self.accept("AS") or (self.next.key not in _INPUT_FOLLOWERS and self.peek(1).key in _INPUT_FOLLOWERS):
            alias_span = self.next.span
            alias = self.name("the input's role, such as InputTable")
        self.skip_placement()
        return Input(relation, alias, scope, span, alias_span, file)

    def skip_placement(self) -> None:
        """Pass the clauses that only place rows on Teradata's workers."""
        while self.next.key in ("PARTITION", "HASH", "DIMENSION", "LOCAL", "ORDER"):
            if self.accept("DIMENSION"):
                continue
            self.accept("LOCAL")
            self.at += 1
            self.expect("BY")
            bracketed = self.accept("(")
            while True:
                if self.next.kind in ("number", "string"):
                    self.at += 1
                else:
                    self.qualified_name()
                self.accept("ASC", "DESC")
                if self.accept("NULLS"):
                    self.accept("FIRST", "LAST")
                if not self.accept(","):
                    break
            if bracketed:
                self.expect(")")

    def output(self) -> Output:
        self.expect("OUT")
        volatile = self.next.key == "VOLATILE"
        self.accept("PERMANENT", "VOLATILE")
        self.expect("TABLE")
        span = self.next.span
        clause = self.name("the output's role, such as OutputTable")
        self.expect("(")
        first = self.at
        table = self.qualified_name()
        table_span = self.span_from(first)
        self.expect(")")
        return Output(clause, table, volatile, span, table_span)

    def argument(self) -> Argument:
        span = self.next.span
        if self.next.key == ",":
            raise Error("Arguments after USING take no commas between them.", span)
        if self.next.key in ("ON", "OUT"):
            raise Error("ON and OUT TABLE clauses come before USING.", span)
        name = self.name("an argument or ')'")
        self.expect("(")
        values = [] if self.next.key == ")" else [self.value()]
        while self.accept(","):
            values.append(self.value())
        self.expect(")", "',' or ')'")
        return Argument(name, tuple(values), span)

    def value(self) -> Value | Parameter:
        first = self.at
        if self.next.kind == "parameter":
            return self.parameter()
        if self.next.is_name:
            self.qualified_name()
            return Value("".join(token.text for token in self.tokens[first : self.at]), self.span_from(first))
        sign = self.peek(-1).key if self.accept("-", "+") else ""
        if self.next.kind != "number" and (sign or not self.next.is_text):
            raise self.unexpected("a value")
        self.at += 1
        return Value(sign + self.peek(-1).value, self.span_from(first))

    def parameter(self) -> Parameter:
        label = self.next.value[1:]
        key = int(label) - 1 if label.isdecimal() and len(label) < 10 else label
        self.parameters.append(Parameter(key, self.next.span))
        self.at += 1
        return self.parameters[-1]

    def qualified_name(self) -> tuple[str, ...]:
        parts = [self.name("a name")]
        while self.accept("."):
            parts.append(self.name("a name"))
        return tuple(parts)

    def name(self, wanted: str) -> str:
        if not self.next.is_name:
            raise self.unexpected(wanted)
        self.at += 1
        return self.peek(-1).value

    @property
    def next(self) -> Token:
        return self.peek(0)

    def peek(self, ahead: int) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def accept(self, *keys: str) -> bool:
        found = self.next.key in keys and self.next.kind != "end"
        self.at += found
        return found

    def expect(self, key: str, wanted: str | None = None) -> None:
        if not self.accept(key):
            raise self.unexpected(wanted or (key if key.isalpha() else f"'{key}'"))

    def unexpected(self, wanted: str) -> Error:
        found = {"end": "the end of the statement", "unclosed": "a quote that is never closed"}.get(self.next.kind)
        return Error(f"Expected {wanted}, but found {found or self.next.text[:40]}.", self.next.span)

    def span_from(self, first: int) -> Span:
        spans = [token.span for token in self.tokens[first : max(self.at, first + 1)]]
        return Span(spans[0].source, min(span.start for span in spans), max(span.end for span in spans))
