"""Short ways to declare a function's parts. The first of `names` is the usual one."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.framework.spec import Argument, Flag, Named, Text, Values

COLUMN, COLUMNS, LABELS = Text("a column"), Text("columns or ranges", is_list=True), Text("labels", is_list=True)
NAME, ROW_KEY = Text("a name"), Text("'input:column' items", is_list=True)
CLASS_WEIGHTS = Text("'balanced', or 'label:weight' items", is_list=True)


def argument(names: str, values: Values, default: object, help: str, required: bool = False) -> Argument:
    name, *aliases = names.split()
    return Argument(name, help, tuple(aliases), values, default, required)


def flag(names: str, help: str, default: bool | None = False) -> Argument:
    return argument(names, Flag(), default, help)


def table(names: str, help: str) -> Named:
    name, *aliases = names.split()
    return Named(name, help, tuple(aliases))


def changed(arguments: tuple[Argument, ...], *others: Argument, **defaults: object) -> tuple[Argument, ...]:
    """With `others` added, or in place of those of the same name, and with other defaults."""
    merged = {item.name: item for item in (*arguments, *others)}
    return tuple(replace(item, default=defaults[name]) if name in defaults else item for name, item in merged.items())


NO_SEQUENCE = argument("SequenceInputBy UniqueID", ROW_KEY, None, "No effect: nothing here depends on the rows' order.")
