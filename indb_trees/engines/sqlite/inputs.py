"""Reading a column as a model's input in SQLite, where each value has a type of its own."""

from __future__ import annotations

import math
import unicodedata

import numpy as np

from indb_trees.engines.base.dialect import Clock
from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.sqlite.spelling import SQLITE
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind, levels_by_code
from indb_trees.model.model import Model
from indb_trees.model.times import parsed_time

# Patterns for a text that holds an accent of its own, and one that holds an accented letter.
_HAS_ACCENT = "'*[\u0300-\u036f]*'"
_HAS_ACCENTED = "'*[\u00c0-\u024f\u1e00-\u1fff]*'"


def sqlite_value(model: Model, item: Input) -> str:
    """Write an input's value. It ends the query at a value that cannot be one."""
    column = _column(item)
    trained = model.header.input_type(item.name)
    if item.kind is Kind.INTERVAL or trained.upper().startswith("INTERVAL"):
        raise Error(f"SQLite has no type like INTERVAL, which the input {item.name} has.")
    if item.kind is Kind.TIME or (item.kind is Kind.TEXT and Clock.of(trained)):
        is_time_of_day = Clock.of(trained) is Clock.TIME_OF_DAY
        return SQLITE.as_seconds(column, is_time_of_day, _failure(item, "time values in ISO text"))
    if item.kind is Kind.TEXT:
        return _truth(item) if trained == "BOOLEAN" else _level(item, model.named_levels(item.name))
    number = SQLITE.as_number(column, _failure(item, "number values"))
    return number if item.kind is Kind.CODE else f"CAST({number} AS REAL)"


def _column(item: Input) -> str:
    return f"{TABLE}.{SQLITE.name(item.name)}"


def _failure(item: Input, needed: str) -> str:
    start = SQLITE.text(f"The input {item.name} holds ")
    end = SQLITE.text(f", but the model needs {needed}.")
    return SQLITE.failure(start, f"quote({_column(item)})", end)


def _truth(item: Input) -> str:
    text = f"lower(trim({_column(item)}))"
    return (
        f"CASE WHEN {text} IN ('1', '1.0', 't', 'true', 'y', 'yes') THEN 'true' "
        f"WHEN {text} IN ('0', '0.0', 'f', 'false', 'n', 'no') THEN 'false' "
        f"WHEN {text} <> '' THEN {_failure(item, 'boolean values')} END"
    )


def _level(item: Input, levels: set[str]) -> str:
    """Write a category's level. One that the table holds as a number stays a number."""
    column = _column(item)
    text = f"trim({column})"
    as_number = column if levels_by_code(levels) or not levels else _failure(item, "text values")
    whens = f"WHEN typeof({column}) IN ('integer', 'real') THEN {as_number}"
    accented = sorted(level for level in levels if unicodedata.normalize("NFD", level) != level)
    if accented:
        # SQLite cannot compose accents, and a rule lists only the two usual spellings of a level.
        is_mixed = f"{text} GLOB {_HAS_ACCENT} AND {text} GLOB {_HAS_ACCENTED}"
        listed = SQLITE.texts(spelling for level in accented for spelling in level_spellings(level))
        failure = _failure(item, "accents that are all composed, or none")
        whens += f" WHEN {is_mixed} AND NOT {text} IN ({listed}) THEN {failure}"
    return f"CASE {whens} ELSE {text} END"


def level_numbers(model: Model, item: Input) -> dict[str, float]:
    """Return, for a category's levels, the number that `sqlite_value` may give in place of the level itself."""
    levels = model.named_levels(item.name)
    trained = model.header.input_type(item.name)
    if item.kind is Kind.CODE:
        # SQLite holds a FLOAT as a DOUBLE, which has other digits.
        return {level: float(np.float32(level)) for level in levels if trained == "FLOAT"}
    if not Clock.of(trained):
        return {level: float(code) for code, level in levels_by_code(levels).items()}
    times = {level: parsed_time(level) for level in levels - {"infinity", "-infinity"}}
    unread = [level for level, time in times.items() if time is None]
    if unread:
        raise Error(f"SQLite cannot match the time '{min(unread)}' of the input {item.name}.")
    return {"infinity": math.inf, "-infinity": -math.inf} | {level: time[0] for level, time in times.items() if time}


def level_spellings(level: str) -> list[str]:
    """Return a level with its accents composed, and with them apart."""
    return sorted({level, unicodedata.normalize("NFD", level)})
