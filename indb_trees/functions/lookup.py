"""Finding a call's function in the catalogue, and binding the call to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error, Span
from indb_trees.functions.catalogue import FUNCTIONS, TRAINERS, wrapping
from indb_trees.functions.framework.binding import FilledArgument, bind_to, fill_arguments
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.running import Function
from indb_trees.functions.framework.spec import find_or_refuse
from indb_trees.functions.train.trainer import Trainer
from indb_trees.functions.tune.arguments import FUNCTION
from indb_trees.syntax.nodes import Call, Parameter


def function_named(name: str, span: Span | None) -> Function:
    """Return the function of this name, which may end in `_MLE`, or raise an error at `span`."""
    return find_or_refuse(re.sub(r"(?i)_mle$", "", name), FUNCTIONS, "There is no table function", span)


def bind(call: Call, dialect: Dialect, parameter: Callable[[Parameter], object]) -> BoundCall[Function]:
    """Check a parsed call against the function that it names. `parameter` gives each placeholder's value."""
    arguments = fill_arguments(call, parameter)
    function = function_named(call.name, call.span)
    if function.wraps_trainer:
        function = wrapping(function, _wrapped_trainer(function, arguments, call.span))
    return bind_to(function, call, arguments, dialect)


def _wrapped_trainer(wrapper: Function, arguments: Sequence[FilledArgument], span: Span) -> Trainer:
    for argument in arguments:
        if argument.name.lower() == FUNCTION.name.lower() and argument.items:
            name = argument.items[0]
            return find_or_refuse(name.text, TRAINERS, "There is no trainer", name.span)
    raise Error(f"{wrapper.name} needs Function, with a trainer's name, after USING.", span)
