"""Checking a parsed call against the catalogue."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error, Span, pointing_at, suggestion
from indb_trees.functions.catalogue import FUNCTIONS, wrapping
from indb_trees.functions.framework.call import BoundCall, parsed
from indb_trees.functions.framework.other_names import advice_on_argument
from indb_trees.functions.framework.spec import Argument, Function, N, Trainer, find
from indb_trees.syntax.nodes import Call, Fragment, Input, Parameter, Value
from indb_trees.syntax.parser import parse_table_name

# What Aster's drivers read, while their arguments name the real tables.
_DUMMY = re.compile(r"\(\s*sel(ect)?\s+1\s*\)", re.IGNORECASE)


def function_named(name: str, span: Span | None) -> Function:
    return _known(re.sub(r"(?i)_mle$", "", name), FUNCTIONS, "There is no table function", span)


def bind(call: Call, dialect: Dialect, parameter: Callable[[Parameter], object]) -> BoundCall[Function]:
    written = [(item, [own for value in item.values for own in _items(value, parameter)]) for item in call.arguments]
    function = function_named(call.name, call.span)
    if function.wraps_trainer:
        names = [items[0] for item, items in written if item.name.lower() == "function" and items]
        if not names:
            raise Error(f"{function.name} needs Function, with a trainer's name, after USING.", call.span)
        trainers = [item for item in FUNCTIONS if isinstance(item, Trainer)]
        function = wrapping(function, _known(names[0].text, trainers, "There is no trainer", names[0].span))
    bound, sources = BoundCall(function, call.span), list(call.inputs)
    _bind_outputs(bound, call)
    tables = (*function.outputs, *function.inputs)
    for item, items in written:
        if argument := find(item.name, function.arguments):
            _bind_argument(bound, argument, items, item.span)
            continue
        if not (table := find(item.name, tables)):
            advice = advice_on_argument(item.name, function.arguments, tables)
            raise Error(f"{function.name} has no argument {item.name}. {advice}", item.span)
        if len(items) != 1:
            raise Error(f"{table.name} takes the name of one table.", item.span)
        with pointing_at(items[0].span):
            parts = parse_table_name(items[0].text)
        if table in function.outputs:
            _add(bound.outputs, table.name, (TableName(parts), items[0].span), item.span)
        else:
            relation = Fragment([dialect.name(*parts)], {parts[-1].lower()})
            span = items[0].span
            span = replace(span, start=span.start + 1, end=span.end - 1) if span.text.startswith("'") else span
            sources = [source for source in sources if source.alias or not _DUMMY.fullmatch(source.span.text)]
            sources.append(Input(relation, table.name, call.inputs[0].scope, span, item.span))
    _bind_inputs(bound, sources)
    bound.require(*(argument.name for argument in function.arguments if argument.is_required), reason="after USING")
    return bound


def _bind_inputs(bound: BoundCall[Function], sources: list[Input]) -> None:
    function = bound.function
    for source in sorted(sources, key=lambda source: source.alias is None):
        free = [role for role in function.inputs if role.name not in bound.inputs]
        if source.alias is None and not free:
            raise Error(f"{function.name} takes at most {len(function.inputs)} ON clauses.", source.span)
        role = _known(source.alias or free[0].name, function.inputs, f"{function.name} has no input", source.alias_span)
        _add(bound.inputs, role.name, source, source.alias_span)


def _bind_outputs(bound: BoundCall[Function], call: Call) -> None:
    function = bound.function
    for output in call.outputs:
        if not function.outputs:
            raise Error(f"{function.name} writes no table. Use CREATE TABLE ... AS SELECT around it.", output.span)
        # Teradata lets the only OUT clause have any name.
        is_free = len(call.outputs) == 1 and not find(output.clause, function.outputs)
        clause = function.outputs[0].name if is_free else output.clause
        role = _known(clause, function.outputs, f"{function.name} has no output table", output.span)
        _add(bound.outputs, role.name, (TableName(output.table, output.volatile), output.table_span), output.span)


def _bind_argument(bound: BoundCall[Function], argument: Argument, items: list[Value], span: Span) -> None:
    if items[1:] and (other := find(argument.spills_into or "", bound.function.arguments)):
        _bind_argument(bound, other, items[1:], span)
        items = items[:1]
    _add(bound.given, argument.name, parsed(argument, items, span), span)


def _known(name: str, among: Sequence[N], complaint: str, span: Span | None) -> N:
    if found := find(name, among):
        return found
    names = [item.name for item in among]
    advice = suggestion(name, [*names, *(alias for item in among for alias in item.aliases)])
    raise Error(f"{complaint} {name}. {advice if advice.endswith('?') else suggestion(name, names)}", span)


def _add(known: dict[str, Any], name: str, value: object, span: Span) -> None:
    if name in known:
        raise Error(f"{name} is given twice.", span)
    known[name] = value


def _items(value: Value | Parameter, parameter: Callable[[Parameter], object]) -> list[Value]:
    if isinstance(value, Value):
        return [value]
    if (bound := parameter(value)) is None:
        raise Error("An argument cannot be NULL.", value.span)
    return [Value(str(item), value.span) for item in (bound if isinstance(bound, list | tuple) else [bound])]
