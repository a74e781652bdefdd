"""PostgreSQL's types and values, as ours."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.sql import Literal

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.results import Row
from indb_trees.errors import Error

if TYPE_CHECKING:
    import pandas as pd

_INTEGERS = {"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT"}
_TYPES = {
    Family.NUMBER: {**_INTEGERS, "float4": "FLOAT", "float8": "DOUBLE", "numeric": "NUMERIC"},
    Family.TEXT: {"text": "VARCHAR", "varchar": "VARCHAR", "bpchar": "VARCHAR", "uuid": "UUID"},
    Family.TIME: {"date": "DATE", "time": "TIME", "timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMP WITH TIME ZONE"},
    Family.BOOLEAN: {"bool": "BOOLEAN"},
    Family.INTERVAL: {"interval": "INTERVAL"},
}
# The portable name and the family of each type that has one.
BY_OID = {
    psycopg.postgres.types[name].oid: (portable, family)
    for family, names in _TYPES.items()
    for name, portable in names.items()
}
# The types that each of PEP 249's type objects is equal to.
TYPE_GROUPS = {
    "STRING": 'varchar|bpchar|"?char"?|text|name|uuid|jsonb?|xml',
    "BINARY": "bytea",
    "NUMBER": r"int\d|float\d|numeric|bool",
    "DATETIME": "date|time.*|interval",
    "ROWID": "oid|tid",
}
# By what pandas infers that a column holds.
_FRAME_TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "floating": "DOUBLE",
    "mixed-integer-float": "DOUBLE",
    "decimal": "NUMERIC",
    "date": "DATE",
    "time": "TIME",
    "datetime": "TIMESTAMP",
    "datetime64": "TIMESTAMP",
    "timedelta": "INTERVAL",
    "timedelta64": "INTERVAL",
}


def type_name(oid: int) -> str:
    """Return the name of a built-in type other than an array, or else an empty text."""
    found = psycopg.postgres.types.get(oid)
    # An array's oid finds the type of its elements.
    return found.name if found and found.oid == oid else ""


def column_of(described: psycopg.Column, type: str, family: Family) -> Column:
    """Describe a column of a result, whose type has this name and family."""
    if type == "NUMERIC" and described.precision and 0 <= (described.scale or 0) <= described.precision <= 38:
        type = f"DECIMAL({described.precision},{described.scale})"
    return Column(described.name, type, family, type in _INTEGERS.values())


def constant(value: object, connection: psycopg.Connection[Any]) -> str:
    """Write a parameter as a constant of the type that psycopg would bind it as. Bare digits would choose theirs."""
    if isinstance(value, float | np.floating):
        type = "float4" if isinstance(value, np.float32) else "float8"
        return f"('{float(value)!r}'::{type})"
    if isinstance(value, Decimal):
        return f"('{value}'::numeric)"
    return f"({Literal(value).as_string(connection)})"


def loaded_rows(cursor: psycopg.Cursor[Row]) -> Iterator[Row]:
    """Yield a cursor's rows, or explain why psycopg cannot read their text."""
    try:
        yield from cursor
    except NotImplementedError as error:
        raise Error(f"psycopg {error}. SET DateStyle = ISO and IntervalStyle = postgres.") from None


def unpacked(records: bytes) -> list[NDArray[Any]]:
    """Return the columns of binary records of numbers, none of them NULL."""
    # A record starts with its count of fields, and a field with its type and length.
    (count,) = struct.unpack_from(">i", records)
    fields = []
    width = 4
    for _ in range(count):
        oid, size = struct.unpack_from(">ii", records, width)
        kind = "f" if BY_OID[oid][0] == "DOUBLE" else "i"
        fields.append((f"{kind}{size}", width + 8))
        width += 8 + size
    rows = len(records) // width
    return [np.ndarray(rows, f">{dtype}", records, offset, width).astype(dtype) for dtype, offset in fields]


def frame_type(values: pd.Series[Any]) -> str:
    """Return the portable type for a column of one of the user's DataFrames."""
    from pandas.api.types import infer_dtype

    if getattr(values.dtype, "tz", None) is not None:
        return "TIMESTAMP WITH TIME ZONE"
    return _FRAME_TYPES.get(infer_dtype(values), "VARCHAR")


def plain(value: object) -> object:
    """Return a NUMERIC, which is what a sum of integers is, as an int or a float, and any other value as it is."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value.as_tuple().exponent == 0 else float(value)
