"""Checking a parsed call against its function's signature."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error, Span, pointing_at
from indb_trees.functions.framework.call import BoundCall, GivenOutput, parse_argument
from indb_trees.functions.framework.other_names import advice_on_argument
from indb_trees.functions.framework.spec import Argument, Named, OutputRole, Signature, find, find_or_refuse
from indb_trees.syntax.nodes import Call, Fragment, OnClause, Parameter, Value
from indb_trees.syntax.parser import parse_table_name

F = TypeVar("F", bound=Signature)
T = TypeVar("T")

# What Aster's drivers read, while their arguments name the real tables.
_DUMMY_INPUT = re.compile(r"\(\s*sel(ect)?\s+1\s*\)", re.IGNORECASE)


@dataclass(frozen=True)
class FilledArgument:
    """An argument as it was written, with each placeholder replaced by its values."""

    name: str
    items: list[Value]
    span: Span


def fill_arguments(call: Call, parameter: Callable[[Parameter], object]) -> list[FilledArgument]:
    """Return a call's arguments. `parameter` gives a placeholder's value, and a list gives several items."""
    filled = []
    for written in call.arguments:
        items = [item for value in written.values for item in _items(value, parameter)]
        filled.append(FilledArgument(written.name, items, written.span))
    return filled


def bind_to(function: F, call: Call, arguments: Sequence[FilledArgument], dialect: Dialect) -> BoundCall[F]:
    """Match each clause of a call to one that `function` declares, and parse the arguments' values."""
    bound = BoundCall(function, call.span)
    sources = list(call.inputs)
    _bind_outputs(bound, call)
    for written in arguments:
        if declared := find(written.name, function.arguments):
            _bind_argument(bound, declared, written.items, written.span)
            continue
        # An argument may also name the table of an input or an output.
        role, table = _role_and_table(function, written)
        name_span = written.items[0].span
        if isinstance(role, OutputRole):
            _add_once(bound.outputs, role.name, GivenOutput(TableName(table), name_span), written.span)
        else:
            relation = Fragment([dialect.name(*table)], {table[-1].lower()})
            sources = [source for source in sources if source.alias or not _DUMMY_INPUT.fullmatch(source.span.text)]
            sources.append(OnClause(relation, role.name, call.inputs[0].scope, _inside_quotes(name_span), written.span))
    _bind_inputs(bound, sources)
    bound.require(*(item for item in function.arguments if item.is_required), reason="after USING")
    return bound


def _role_and_table(function: Signature, written: FilledArgument) -> tuple[Named, tuple[str, ...]]:
    roles: list[Named] = [*function.outputs, *function.inputs]
    role = find(written.name, roles)
    if not role:
        advice = advice_on_argument(written.name, function.arguments, roles)
        raise Error(f"{function.name} has no argument {written.name}. {advice}", written.span)
    if len(written.items) != 1:
        raise Error(f"{role.name} takes the name of one table.", written.span)
    with pointing_at(written.items[0].span):
        return role, parse_table_name(written.items[0].text)


def _inside_quotes(span: Span) -> Span:
    return replace(span, start=span.start + 1, end=span.end - 1) if span.text.startswith("'") else span


def _bind_inputs(bound: BoundCall[Signature], sources: list[OnClause]) -> None:
    """Give each ON clause its role. Those without an alias take the roles that are left, in order."""
    function = bound.function
    for source in sorted(sources, key=lambda source: source.alias is None):
        free = [role for role in function.inputs if role.name not in bound.inputs]
        if source.alias is None and not free:
            raise Error(f"{function.name} takes at most {len(function.inputs)} ON clauses.", source.span)
        name = source.alias or free[0].name
        role = find_or_refuse(name, function.inputs, f"{function.name} has no input", source.alias_span)
        _add_once(bound.inputs, role.name, source, source.alias_span)


def _bind_outputs(bound: BoundCall[Signature], call: Call) -> None:
    function = bound.function
    for output in call.outputs:
        if not function.outputs:
            raise Error(f"{function.name} writes no table. Use CREATE TABLE ... AS SELECT around it.", output.span)
        if len(call.outputs) == 1:
            # Teradata lets the only OUT clause have any name.
            role = find(output.clause, function.outputs) or function.outputs[0]
        else:
            role = find_or_refuse(output.clause, function.outputs, f"{function.name} has no output table", output.span)
        given = GivenOutput(TableName(output.table, output.volatile), output.table_span)
        _add_once(bound.outputs, role.name, given, output.span)


def _bind_argument(bound: BoundCall[Signature], declared: Argument[object], items: list[Value], span: Span) -> None:
    if len(items) > 1 and declared.spills_into:
        _bind_argument(bound, declared.spills_into, items[1:], span)
        items = items[:1]
    _add_once(bound.arguments, declared.name, parse_argument(declared, items, span), span)


def _add_once(clauses: dict[str, T], name: str, clause: T, span: Span) -> None:
    if name in clauses:
        raise Error(f"{name} is given twice.", span)
    clauses[name] = clause


def _items(value: Value | Parameter, parameter: Callable[[Parameter], object]) -> list[Value]:
    if isinstance(value, Value):
        return [value]
    supplied = parameter(value)
    if supplied is None:
        raise Error("An argument cannot be NULL.", value.span)
    items = supplied if isinstance(supplied, list | tuple) else [supplied]
    return [Value(str(item), value.span) for item in items]
