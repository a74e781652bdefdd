"""PostgreSQL's types, results and errors, as ours."""

from __future__ import annotations

import re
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
from indb_trees.engines.postgresql.dialect import FAILURE_MARK
from indb_trees.errors import Error, masked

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
BY_OID = {
    psycopg.postgres.types[own].oid: (name, family) for family, names in _TYPES.items() for own, name in names.items()
}
_FRAME_TYPES = {"boolean": "BOOLEAN", "integer": "BIGINT", "floating": "DOUBLE", "mixed-integer-float": "DOUBLE"}
_FRAME_TYPES |= {"decimal": "NUMERIC", "date": "DATE", "time": "TIME", "datetime": "TIMESTAMP", "timedelta": "INTERVAL"}
_FAILURE = re.compile(f'{FAILURE_MARK}(.*)["»“]', re.DOTALL)


def column_of(own: psycopg.Column, name: str, family: Family) -> Column:
    if name == "NUMERIC" and own.precision and 0 <= (own.scale or 0) <= own.precision <= 38:
        name = f"DECIMAL({own.precision},{own.scale})"
    return Column(own.name, name, family, name in _INTEGERS.values())


def constant(value: object, connection: psycopg.Connection[Any]) -> str:
    """A parameter as SQL, of the type that psycopg would bind it as. Bare digits would choose their own type."""
    if isinstance(value, float | np.floating):
        return f"('{float(value)!r}'::{'float4' if isinstance(value, np.float32) else 'float8'})"
    if isinstance(value, Decimal):
        return f"('{value}'::numeric)"
    return f"({Literal(value).as_string(connection)})"


def loaded_rows(cursor: psycopg.Cursor[Row]) -> Iterator[Row]:
    try:
        yield from cursor
    except NotImplementedError as error:
        raise Error(f"psycopg {error}. SET DateStyle = ISO and IntervalStyle = postgres.") from None


def unpacked(records: bytes) -> list[NDArray[Any]]:
    """The columns of binary records of numbers. A record starts with a count, and a field with its type and length."""
    fields, end = [], 4
    for _ in range(struct.unpack_from(">i", records)[0]):
        oid, size = struct.unpack_from(">ii", records, end)
        fields.append((f"{'f' if BY_OID[oid][0] == 'DOUBLE' else 'i'}{size}", end + 8))
        end += 8 + size
    return [np.ndarray(len(records) // end, f">{own}", records, at, end).astype(own) for own, at in fields]


def message_of(error: psycopg.Error) -> str:
    """With the excerpt of the statement last."""
    facts = error.diag
    if failure := _FAILURE.search(facts.message_primary or ""):
        return failure[1]
    excerpt = re.search(r"\nLINE \d+: .*\n *\^", str(error))
    lines = filter(None, [facts.message_primary or str(error), facts.message_detail, facts.message_hint])
    return masked("\n".join([*lines, *([excerpt[0]] if excerpt else [])]))


def frame_type(values: pd.Series[Any]) -> str:
    from pandas.api.types import infer_dtype

    is_zoned = getattr(values.dtype, "tz", None) is not None
    return "TIMESTAMP WITH TIME ZONE" if is_zoned else _FRAME_TYPES.get(infer_dtype(values).rstrip("64"), "VARCHAR")


def plain(value: object) -> object:
    """A sum of integers is a NUMERIC."""
    return value if not isinstance(value, Decimal) else int(value) if value.as_tuple().exponent == 0 else float(value)
