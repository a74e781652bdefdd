"""Checking a parsed call against the catalogue."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from indb_trees.engines.engine import TableName
from indb_trees.errors import Error, Span, pointing_at, suggestion
from indb_trees.functions.catalogue import FUNCTIONS
from indb_trees.functions.spec import Argument, Function, N, find
from indb_trees.syntax import nodes
from indb_trees.syntax.nodes import Call, Parameter, Value
from indb_trees.syntax.parser import parse_table_name

F = TypeVar("F", bound=Function, covariant=True)


@dataclass(frozen=True)
class Given:
    value: Any
    items: list[Value]
    span: Span


@dataclass
class BoundCall(Generic[F]):
    """A call under the catalogue's own names."""

    function: F
    span: Span
    inputs: dict[str, nodes.Input] = field(default_factory=dict)
    outputs: dict[str, tuple[TableName, Span]] = field(default_factory=dict)
    given: dict[str, Given] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def __getitem__(self, name: str) -> Any:
        """An argument's value or its default; None if the function has no such argument."""
        if name in self.given:
            return self.given[name].value
        return next((argument.default for argument in self.function.arguments if argument.name == name), None)

    def error(self, name: str, message: str) -> Error:
        return Error(message, self.given[name].span if name in self.given else self.span)

    def require(self, *names: str, reason: str) -> None:
        if absent := [name for name in names if name not in self]:
            raise Error(f"{self.function.name} needs {absent[0]} {reason}.", self.span)

    def refuse(self, *names: str, reason: str) -> None:
        if present := [name for name in names if name in self]:
            raise self.error(present[0], f"{present[0]} {reason}.")


def bind(call: Call, parameter: Callable[[Parameter], object]) -> BoundCall[Function]:
    function = _known(call.name, FUNCTIONS, "There is no table function", call.span)
    bound = BoundCall(function, call.span)
    for source in sorted(call.inputs, key=lambda source: source.alias is None):
        free = [role for role in function.inputs if role.name not in bound.inputs]
        if source.alias is None and not free:
            raise Error(f"{function.name} takes at most {len(function.inputs)} ON clauses.", source.span)
        role = _known(source.alias or free[0].name, function.inputs, f"{function.name} has no input", source.alias_span)
        _add(bound.inputs, role.name, source, source.alias_span)
    for output in call.outputs:
        if not function.outputs:
            raise Error(f"{function.name} writes no table. Use CREATE TABLE ... AS SELECT around it.", output.span)
        # Teradata lets the only OUT clause have any name.
        is_free = len(call.outputs) == 1 and not find(output.clause, function.outputs)
        clause = function.outputs[0].name if is_free else output.clause
        role = _known(clause, function.outputs, f"{function.name} has no output table", output.span)
        _add(bound.outputs, role.name, (TableName(output.table, output.volatile), output.table_span), output.span)
    for written in call.arguments:
        items = [item for value in written.values for item in _items(value, parameter)]
        if (table := find(written.name, function.outputs)) and len(items) == 1:
            with pointing_at(items[0].span):
                name = TableName(parse_table_name(items[0].text))
            _add(bound.outputs, table.name, (name, items[0].span), written.span)
        else:
            argument = _known(written.name, function.arguments, f"{function.name} has no argument", written.span)
            _add(bound.given, argument.name, _parsed(argument, items, written.span), written.span)
    bound.require(*(argument.name for argument in function.arguments if argument.is_required), reason="after USING")
    return bound


def _known(name: str, among: Sequence[N], complaint: str, span: Span) -> N:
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


def _parsed(argument: Argument, items: list[Value], span: Span) -> Given:
    wanted = f"{argument.name} takes {argument.values.describe()}"
    if not items or (len(items) > 1 and not argument.values.is_list):
        raise Error(f"{wanted}, but has {len(items)} values.", span)
    values = []
    for item in items:
        try:
            values.append(argument.values.parse(item.text))
        except ValueError as advice:
            raise Error(f"{wanted}, not '{item.text}'. {advice}".rstrip(), item.span) from None
    return Given(values if argument.values.is_list else values[0], items, span)
