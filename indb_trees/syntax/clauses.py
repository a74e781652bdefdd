"""Parsing the clauses that hold no SQL: a call's OUT tables, placement and arguments, and HELP."""

from __future__ import annotations

from indb_trees.errors import Error
from indb_trees.syntax.nodes import ArgumentClause, Help, OutClause, Parameter, Value
from indb_trees.syntax.reader import TokenReader
from indb_trees.syntax.tokens import Token

PLACEMENT_WORDS = ("PARTITION", "HASH", "DIMENSION", "LOCAL", "ORDER")


def read_help(reader: TokenReader) -> Help:
    """Read `HELP [FUNCTION | FUNCTIONS] [name]`."""
    reader.expect("HELP")
    reader.accept("FUNCTION", "FUNCTIONS")
    first = reader.at
    name = None
    if reader.next.is_text:
        name = Value(reader.take().value, reader.span_from(first))
    elif reader.next.kind != "end":
        name = Value(reader.qualified_name()[-1], reader.span_from(first))
    if reader.next.kind != "end":
        raise Error("Write HELP, or HELP with a function's name, such as HELP XGBoost.", reader.next.span)
    return Help(name)


def skip_placement(reader: TokenReader) -> None:
    """Pass the clauses that only place an input's rows on Teradata's workers."""
    while reader.next.key in PLACEMENT_WORDS:
        if reader.accept("DIMENSION"):
            continue
        reader.accept("LOCAL")
        reader.take()
        reader.expect("BY")
        is_bracketed = reader.accept("(")
        _skip_sort_key(reader)
        while reader.accept(","):
            _skip_sort_key(reader)
        if is_bracketed:
            reader.expect(")")


def _skip_sort_key(reader: TokenReader) -> None:
    if reader.next.kind in ("number", "string"):
        reader.take()
    else:
        reader.qualified_name()
    reader.accept("ASC", "DESC")
    if reader.accept("NULLS"):
        reader.accept("FIRST", "LAST")


def read_output(reader: TokenReader) -> OutClause:
    """Read `OUT [PERMANENT | VOLATILE] TABLE role (name)`."""
    reader.expect("OUT")
    volatile = reader.next.key == "VOLATILE"
    reader.accept("PERMANENT", "VOLATILE")
    reader.expect("TABLE")
    span = reader.next.span
    role = reader.name("the output's role, such as OutputTable")
    reader.expect("(")
    first = reader.at
    table = reader.qualified_name()
    table_span = reader.span_from(first)
    reader.expect(")")
    return OutClause(role, table, volatile, span, table_span)


def read_argument(reader: TokenReader) -> ArgumentClause:
    """Read `Name (value, ...)`."""
    span = reader.next.span
    if reader.next.key == ",":
        raise Error("Arguments after USING take no commas between them.", span)
    if reader.next.key in ("ON", "OUT"):
        raise Error("ON and OUT TABLE clauses come before USING.", span)
    name = reader.name("an argument or ')'")
    reader.expect("(")
    values = [] if reader.next.key == ")" else [_read_value(reader)]
    while reader.accept(","):
        values.append(_read_value(reader))
    reader.expect(")", "',' or ')'")
    return ArgumentClause(name, tuple(values), span)


def _read_value(reader: TokenReader) -> Value | Parameter:
    """Read a parameter, a name, a text, or a number with any sign."""
    first = reader.at
    if reader.next.kind == "parameter":
        return parameter_of(reader.take())
    if reader.next.is_name:
        reader.qualified_name()
        as_written = "".join(token.text for token in reader.tokens[first : reader.at])
        return Value(as_written, reader.span_from(first))
    sign = reader.previous.key if reader.accept("-", "+") else ""
    if reader.next.kind != "number" and (sign or not reader.next.is_text):
        raise reader.unexpected("a value")
    return Value(sign + reader.take().value, reader.span_from(first))


def parameter_of(token: Token) -> Parameter:
    """Return the parameter that a placeholder such as `$1` or `$name` stands for."""
    label = token.value[1:]
    is_position = label.isdecimal() and len(label) < 10
    return Parameter(int(label) - 1 if is_position else label, token.span)
