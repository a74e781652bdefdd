"""DuckDB's types and errors, as ours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from duckdb.sqltypes import DuckDBPyType

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import Error, also_ours

# The ids of the types that each of PEP 249's type objects is equal to.
TYPE_GROUPS = {
    "STRING": "varchar|char|enum|uuid",
    "BINARY": "blob",
    "NUMBER": "u?(tiny|small|big|huge)?int(eger)?|float|double|decimal|bignum|boolean",
    "DATETIME": "date|time.*|interval",
}
_INTEGERS = {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")}
_FAMILIES = {
    **dict.fromkeys([*_INTEGERS, "float", "double", "decimal", "bignum", "null"], Family.NUMBER),
    **dict.fromkeys(["varchar", "enum", "uuid"], Family.TEXT),
    "boolean": Family.BOOLEAN,
    "interval": Family.INTERVAL,
    "date": Family.TIME,
}


def column_of(name: str, type: DuckDBPyType) -> Column:
    """Describe a column. The portable names of types are DuckDB's."""
    family = Family.TIME if type.id.startswith("time") else _FAMILIES.get(type.id, Family.OTHER)
    return Column(name, str(type), family, type.id in _INTEGERS)


@contextmanager
def wrapped_errors() -> Iterator[None]:
    """Raise DuckDB's errors as errors that are both ours and its own."""
    try:
        yield
    except Error:
        raise
    except duckdb.Error as error:
        raise also_ours(error, str(error)) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
