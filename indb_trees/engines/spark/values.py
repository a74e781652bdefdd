"""Spark's types and errors, as ours."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql.types import DataType

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.spark.type_codes import type_name
from indb_trees.errors import class_of_sqlstate, masked

_INTEGERS = {"tinyint": "TINYINT", "smallint": "SMALLINT", "int": "INTEGER", "bigint": "BIGINT"}
_TYPES = {
    Family.NUMBER: {**_INTEGERS, "float": "FLOAT", "double": "DOUBLE", "void": "DOUBLE"},
    Family.TEXT: dict.fromkeys(["string", "varchar", "char"], "VARCHAR"),
    Family.TIME: {"date": "DATE", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMP WITH TIME ZONE"},
    Family.BOOLEAN: {"boolean": "BOOLEAN"},
}


def column_of(name: str, type: DataType) -> Column:
    """Describe a column, with its type's portable name if it has one."""
    code = type.simpleString()
    word = type_name(code)
    for family, names in _TYPES.items():
        if word in names:
            return Column(name, names[word], family, word in _INTEGERS)
    if word == "decimal":
        return Column(name, code.upper(), Family.NUMBER)
    if word == "interval" and not re.search("year|month", code):
        return Column(name, code, Family.INTERVAL)
    return Column(name, code, Family.TIME if word == "time" else Family.OTHER)


@contextmanager
def wrapped_errors() -> Iterator[None]:
    """Raise Spark's errors as ours. They have none of PEP 249's classes, so their SQLSTATE picks one."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        state = error.getSqlState() if isinstance(error, PySparkException) else None
        raise class_of_sqlstate(state or "")(message_of(error)) from None


def message_of(error: Exception) -> str:
    """Return an error's message, without the plan, the statement and the stack that follow it."""
    text = str(error)
    if raised := re.search(r"\[USER_RAISED_EXCEPTION\] (.*?) SQLSTATE", text, re.DOTALL):
        return raised[1]
    return masked(re.split(r" SQLSTATE|\n\s+at |\n\nJVM stacktrace|\n== SQL", text)[0].strip())
