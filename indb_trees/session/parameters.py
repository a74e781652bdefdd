"""The values that the user binds to a script."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import TypeGuard

from indb_trees.engines.base.statements import Parameters
from indb_trees.errors import DataError, Error, is_unicode, wrong_type
from indb_trees.syntax.nodes import Statement

# By position from 0, or by name.
Values = dict[int | str, object]
# Python refuses to write out so many digits.
_TOO_LARGE = 10**4300


def checked(parameters: object) -> Parameters:
    """Return the parameters as a list or a dictionary, or raise if no engine could take them."""
    if parameters is None:
        return None
    if isinstance(parameters, Mapping):
        for name in parameters:
            if not isinstance(name, str):
                raise wrong_type("A parameter's name", "text", name)
        check_writable(parameters)
        return dict(parameters)
    if isinstance(parameters, str | bytes | Set) or not is_collection(parameters):
        raise wrong_type("The parameters", "a sequence or a mapping", parameters)
    values = list(parameters)
    check_writable(values)
    return values


def is_collection(value: object) -> TypeGuard[Iterable[object]]:
    """Return whether a value has items. A numpy array without dimensions only claims to."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def check_writable(value: object) -> None:
    """Raise if a value, or one inside it, cannot be written as text."""
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise DataError("An integer has more than 4,300 digits.")
    if isinstance(value, str) and not is_unicode(value):
        raise DataError("A text is not Unicode: it holds a lone surrogate.")
    if isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            check_writable(item)


def shared_out(statements: list[Statement], parameters: Parameters) -> list[Values]:
    """Return each statement's values. Statements take positional values in turn."""
    named = {key.lower(): value for key, value in parameters.items()} if isinstance(parameters, Mapping) else {}
    positional = [] if parameters is None or isinstance(parameters, Mapping) else list(parameters)
    shares = []
    taken = 0
    for statement in statements:
        values: Values = {}
        # PREPARE keeps its placeholders for EXECUTE.
        keeps_placeholders = statement.is_stored and not statement.is_rewritten
        for parameter in () if keeps_placeholders else statement.parameters:
            key = parameter.key
            try:
                values[key] = positional[taken + key] if isinstance(key, int) and key >= 0 else named[str(key).lower()]
            except LookupError:
                raise Error("No value is bound to this parameter.", parameter.span) from None
        taken += max((key + 1 for key in values if isinstance(key, int)), default=0)
        shares.append(values)
    if taken < len(positional):
        raise Error(f"The SQL has {taken} parameters, but {len(positional)} values are bound.")
    return shares
