"""Writing a result to standard output."""

from __future__ import annotations

import csv
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import islice

from indb_trees.client.cursor import Cursor
from indb_trees.engines.base.results import Row
from indb_trees.errors import Error
from indb_trees.report.printable import printable
from indb_trees.session.locating import in_users_terms

Writer = Callable[[list[str], Iterator[Row]], None]
_SHOWN_ROWS = 200


def run_and_write(cursor: Cursor, sql: str, write: Writer, every_query: Callable[[], bool]) -> None:
    """Write the last statement's result, or each query's for as long as `every_query()` holds."""
    with closing(cursor.steps(sql)) as steps:
        for step in steps:
            statement = step.statement
            if statement is None or not cursor.description:
                continue
            is_wanted = statement.is_query if every_query() else step.is_last
            if is_wanted:
                with in_users_terms(statement.span):
                    write([column[0] for column in cursor.description], _rows(cursor))


@contextmanager
def writing() -> Iterator[None]:
    """Turn a failure to write the output into our error, unless the reader has merely stopped reading."""
    if sys.stdout is None:
        raise Error("Standard output is closed.")
    try:
        yield
        sys.stdout.flush()
    except UnicodeEncodeError as error:
        raise Error(f"The output's encoding, {error.encoding}, lacks a character. Set PYTHONUTF8=1.") from None
    except OSError as error:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise Error(f"Cannot write {error.filename or 'the output'}: {error.strerror}.") from None


def _rows(result: Cursor) -> Iterator[Row]:
    while rows := result.fetchmany(2048):
        yield from rows


def write_csv(names: list[str], rows: Iterator[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(rows)


def write_json(names: list[str], rows: Iterator[Row]) -> None:
    if len(set(names)) < len(names):
        raise Error("JSON needs a different name for each column. Rename the repeated ones with AS.")
    print("[", end="")
    separator = ""
    for row in rows:
        record = _plain(dict(zip(names, row, strict=True)))
        print(separator + json.dumps(record, default=str), end="")
        separator = ",\n "
    print("]")


def _plain(value: object) -> object:
    """Return a value in types that JSON has, which do not include NaN, infinity or decimals."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_table(names: list[str], rows: Iterator[Row]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(printable(name)), overflow="fold") for name in names))
    for row in islice(rows, _SHOWN_ROWS):
        table.add_row(*(Text("NULL" if value is None else printable(str(value))) for value in row))
    # A pipe has no width to fit.
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    console.print(table)
    if more := sum(1 for _ in rows):
        console.print(f"{more} more rows. Use --csv or --json to get them all.")
