"""A call that has been checked against its function, and is read with the function's declarations as keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast, overload

from indb_trees.engines.base.catalog import TableName
from indb_trees.errors import Error, Span
from indb_trees.functions.framework.spec import Argument, Clause, InputRole, OutputRole, Signature
from indb_trees.syntax import nodes
from indb_trees.syntax.nodes import Value

F = TypeVar("F", bound=Signature, covariant=True)
T = TypeVar("T")


@dataclass(frozen=True)
class GivenArgument:
    """An argument that a call gives: its value, and the items and the place in which it was written."""

    value: Any
    items: list[Value]
    span: Span


class GivenOutput(NamedTuple):
    """The table that a call names for an output."""

    table: TableName
    span: Span


@dataclass(frozen=True)
class BoundCall(Generic[F]):
    """A call's clauses, each under the name that its function declares, whatever alias the user wrote."""

    function: F
    span: Span
    inputs: dict[str, nodes.OnClause] = field(default_factory=dict)
    outputs: dict[str, GivenOutput] = field(default_factory=dict)
    arguments: dict[str, GivenArgument] = field(default_factory=dict)

    def __contains__(self, clause: Clause) -> bool:
        """Whether the call gives this input, output or argument."""
        if isinstance(clause, InputRole):
            return clause.name in self.inputs
        if isinstance(clause, OutputRole):
            return clause.name in self.outputs
        return clause.name in self.arguments

    def __getitem__(self, key: Argument[T]) -> T:
        """Return an argument's value, or the function's default. If the function may lack the argument, use `get`."""
        if key in self:
            return cast("T", self.arguments[key.name].value)
        return self.default(key)

    @overload
    def get(self, key: Argument[T]) -> T | None: ...

    @overload
    def get(self, key: Argument[T | None], fallback: T) -> T: ...

    def get(self, key: Argument[Any], fallback: Any = None) -> Any:
        """Return an argument's value, or `fallback` if it has none or the function does not take it."""
        value = self[key] if self.function.takes(key) else None
        return fallback if value is None else value

    def default(self, key: Argument[T]) -> T:
        """Return this function's default for an argument."""
        if not self.function.takes(key):
            raise KeyError(f"{self.function.name} does not declare {key.name}")
        return cast("T", self.function.arguments_by_name[key.name].default)

    def items(self, key: Argument[object]) -> list[Value]:
        """Return an argument's items as they were written, or none if the call does not give it."""
        return self.arguments[key.name].items if key in self else []

    def span_of(self, clause: OutputRole | Argument[object]) -> Span:
        """Return where a clause was written, or else the whole call's place."""
        if clause not in self:
            return self.span
        if isinstance(clause, OutputRole):
            return self.outputs[clause.name].span
        return self.arguments[clause.name].span

    @property
    def given_arguments(self) -> list[Argument[object]]:
        """The arguments that the call gives, in the order in which they were written."""
        return [self.function.arguments_by_name[name] for name in self.arguments]

    @property
    def is_job(self) -> bool:
        return self.function.is_job or any(item.makes_job for item in self.given_arguments)

    def with_values(self, values: Mapping[str, object]) -> Self:
        """Return the call as if it gave these values too. They are keyed by their arguments' names."""
        added = {name: GivenArgument(value, [], self.span) for name, value in values.items()}
        return replace(self, arguments=self.arguments | added)

    def without(self, clause: InputRole | Argument[object]) -> Self:
        """Return the call as if it did not give this input or argument."""
        if isinstance(clause, InputRole):
            return replace(self, inputs={name: item for name, item in self.inputs.items() if name != clause.name})
        return replace(self, arguments={name: item for name, item in self.arguments.items() if name != clause.name})

    def error(self, clause: OutputRole | Argument[object], message: str) -> Error:
        """Return an error that points at a clause."""
        return Error(message, self.span_of(clause))

    def require(self, *keys: Argument[object], reason: str) -> None:
        """Raise "<function> needs <argument> <reason>." unless the call gives them all."""
        for key in keys:
            if key not in self:
                raise Error(f"{self.function.name} needs {key.name} {reason}.", self.span)

    def refuse(self, *keys: Argument[object], reason: str) -> None:
        """Raise "<argument> <reason>." if the call gives any of them."""
        for key in keys:
            if key in self:
                raise self.error(key, f"{key.name} {reason}.")


def parse_argument(argument: Argument[object], items: list[Value], span: Span) -> GivenArgument:
    """Read an argument's items as its type says, or raise an error that points at the wrong one."""
    wanted = f"{argument.name} takes {argument.values.describe()}"
    if not items or (len(items) > 1 and not argument.values.is_list):
        raise Error(f"{wanted}, but has {len(items)} values.", span)
    parsed = []
    for item in items:
        try:
            parsed.append(argument.values.parse(item.text))
        except ValueError as advice:
            raise Error(f"{wanted}, not '{item.text}'. {advice}".rstrip(), item.span) from None
    value = list(chain.from_iterable(parsed)) if argument.values.is_list else parsed[0]
    return GivenArgument(value, items, span)
