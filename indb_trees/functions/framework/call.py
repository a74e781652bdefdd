"""A call under the catalogue's own names."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from indb_trees.engines.base.catalog import TableName
from indb_trees.errors import Error, Span
from indb_trees.functions.framework.spec import Argument, Function
from indb_trees.syntax import nodes
from indb_trees.syntax.nodes import Value

F = TypeVar("F", bound=Function, covariant=True)


@dataclass(frozen=True)
class Given:
    value: Any
    items: list[Value]
    span: Span


@dataclass
class BoundCall(Generic[F]):
    function: F
    span: Span
    inputs: dict[str, nodes.Input] = field(default_factory=dict)
    outputs: dict[str, tuple[TableName, Span]] = field(default_factory=dict)
    given: dict[str, Given] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def __getitem__(self, name: str) -> Any:
        """An argument's value or its default; None if the function has no such argument."""
        return self.given[name].value if name in self.given else self.default(name)

    def default(self, name: str) -> Any:
        return next((argument.default for argument in self.function.arguments if argument.name == name), None)

    @property
    def is_job(self) -> bool:
        return self.function.is_job or "Reasons" in self

    def error(self, name: str, message: str) -> Error:
        return Error(message, self.given[name].span if name in self.given else self.span)

    def require(self, *names: str, reason: str) -> None:
        if absent := [name for name in names if name not in self]:
            raise Error(f"{self.function.name} needs {absent[0]} {reason}.", self.span)

    def refuse(self, *names: str, reason: str) -> None:
        if present := [name for name in names if name in self]:
            raise self.error(present[0], f"{present[0]} {reason}.")


def parsed(argument: Argument, items: list[Value], span: Span) -> Given:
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
