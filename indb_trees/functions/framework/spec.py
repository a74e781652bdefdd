"""The declarations of a function's inputs, outputs and arguments.

A declaration is also the key by which a runner reads a call: `call[MAX_DEPTH]` is an int. Keys match by name, so a
function may list a variant, such as `replace(MAX_DEPTH, default=12)`, and its runner still reads `call[MAX_DEPTH]`.
Wherever a function here takes `names`, the first word is the name, and the others are its aliases.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from indb_trees.errors import Error, Span, suggestion
from indb_trees.functions.framework.values import Flag, ValueType, name_key

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Named:
    """Anything that a user can name in a call, and look up in HELP."""

    name: str
    help: str
    aliases: tuple[str, ...] = ()


class InputRole(Named):
    """What an ON clause is to its function."""


class OutputRole(Named):
    """What an OUT TABLE clause is to its function."""


@dataclass(frozen=True, kw_only=True)
class Argument(Named, Generic[T_co]):
    """An argument after USING, whose value in Python is a `T_co`."""

    values: ValueType[Any]
    default: T_co | None = None
    is_required: bool = False
    # The argument that takes any values after the first.
    spills_into: Argument[object] | None = None
    # Giving it turns a function that is a query into a job.
    makes_job: bool = False


Clause = InputRole | OutputRole | Argument[object]


@dataclass(frozen=True, kw_only=True)
class Signature(Named):
    """All that a call is checked against. `Function` adds what runs it."""

    inputs: tuple[InputRole, ...] = ()
    outputs: tuple[OutputRole, ...] = ()
    arguments: tuple[Argument[object], ...] = ()
    # It takes a trainer's name as Function, and that trainer's inputs and arguments.
    wraps_trainer: bool = False

    @property
    def is_job(self) -> bool:
        """Whether it reads its inputs before the statement runs, where a query would only be a part of it."""
        return False

    @cached_property
    def arguments_by_name(self) -> dict[str, Argument[Any]]:
        return {item.name: item for item in self.arguments}

    def takes(self, key: Argument[object]) -> bool:
        return key.name in self.arguments_by_name


def input_role(names: str, help: str) -> InputRole:
    name, *aliases = names.split()
    return InputRole(name, help, tuple(aliases))


def output_role(names: str, help: str) -> OutputRole:
    name, *aliases = names.split()
    return OutputRole(name, help, tuple(aliases))


def argument(names: str, values: ValueType[T], default: T, help: str) -> Argument[T]:
    """Declare an argument that has a default."""
    name, *aliases = names.split()
    return Argument(name, help, tuple(aliases), values=values, default=default)


def optional(names: str, values: ValueType[T], help: str) -> Argument[T | None]:
    """Declare an argument that is None unless the call gives it."""
    name, *aliases = names.split()
    return Argument(name, help, tuple(aliases), values=values)


def required(names: str, values: ValueType[T], help: str) -> Argument[T]:
    """Declare an argument that every call must give."""
    name, *aliases = names.split()
    return Argument(name, help, tuple(aliases), values=values, is_required=True)


def flag(names: str, help: str, default: bool = False) -> Argument[bool]:
    return argument(names, Flag(), default, help)


def merged(arguments: Iterable[Argument[object]], *others: Argument[object]) -> tuple[Argument[object], ...]:
    """Return the arguments with `others` in place of those of the same name, or else at the end."""
    by_name = {item.name: item for item in (*arguments, *others)}
    return tuple(by_name.values())


N = TypeVar("N", bound=Named)


def find(name: str, among: Iterable[N]) -> N | None:
    """Return the item that has this name or alias, ignoring case and underscores."""
    key = name_key(name)
    for item in among:
        if key in map(name_key, (item.name, *item.aliases)):
            return item
    return None


def find_or_refuse(name: str, among: Sequence[N], complaint: str, span: Span | None) -> N:
    """Like `find`, but raise an error that starts with `complaint` and offers the nearest name."""
    if found := find(name, among):
        return found
    names = [item.name for item in among]
    aliases = [alias for item in among for alias in item.aliases]
    advice = suggestion(name, names + aliases)
    if not advice.endswith("?"):
        # Nothing is near, and a list of choices needs no aliases.
        advice = suggestion(name, names)
    raise Error(f"{complaint} {name}. {advice}", span)
