"""The command line."""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from indb_trees.engines.engine import Row
from indb_trees.errors import Error
from indb_trees.front.connection import DIALECTS, connect
from indb_trees.front.cursor import Cursor
from indb_trees.front.locating import in_users_terms

_SHOWN_ROWS = 200


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="indb-trees", description="Train and score tree models with SQL, inside DuckDB."
    )
    parser.add_argument(
        "database", nargs="?", default=":memory:", help="a DuckDB file, or 'demo' to see all four models"
    )
    script = parser.add_mutually_exclusive_group()
    script.add_argument("-c", "--command", metavar="SQL", help="run this SQL")
    script.add_argument("-f", "--file", type=Path, help="run this UTF-8 script")
    script.add_argument("--report", metavar="MODEL", help="describe this model in one page of HTML")
    parser.add_argument("--data", metavar="TABLE", help="for --report: rows to explain, and to measure the model on")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="for --report: where to write the page")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--csv", dest="write", action="store_const", const=_write_csv, help="print the last result as CSV"
    )
    form.add_argument("--json", dest="write", action="store_const", const=_write_json, help="print it as a JSON array")
    parser.add_argument("--dialect", choices=DIALECTS, default=DIALECTS[0], help="whose meaning every statement has")
    parser.add_argument("--version", action="version", version=version("indb-trees"))
    options = parser.parse_args(argv)
    has_script = options.command is not None or options.file is not None
    if bool(options.report) != bool(options.output) or (options.data and not options.report):
        parser.error("--report and -o go together, and --data needs them")
    try:
        if options.report:
            _write_report(options.database, options.report, options.data, options.output)
            return 0
        if options.database == "demo" and not has_script:
            from indb_trees.front.demo import demo

            demo()
            return 0
        if not has_script and sys.stdin.isatty():
            parser.error("give SQL with -c, -f or a pipe, or try: indb-trees demo")
        sql = _read(options.file) if options.file else options.command if has_script else sys.stdin.read()
        with connect(options.database, dialect=options.dialect) as connection:
            # As BTEQ does, show every query's result. A program that reads CSV or JSON wants only one.
            shows_all, cursor = options.dialect == "teradata" and not options.write, connection.cursor()
            with closing(cursor.steps(sql)) as steps:
                for statement, is_last in steps:
                    if (is_last or (shows_all and statement.is_query)) and cursor.description:
                        with in_users_terms(statement.span):
                            (options.write or _write_table)([column[0] for column in cursor.description], _rows(cursor))
    except Error as error:
        place = f"{options.file}:{error.span.line}:{error.span.column}: " if options.file and error.span else ""
        print(f"{place}Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has all it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _write_report(database: str, model: str, table: str | None, path: Path) -> None:
    if path.resolve() == Path(database).resolve():
        raise Error("The report would overwrite the database.")
    with connect(database, read_only=database != ":memory:") as connection:
        page = connection.model(model).report(table)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None


def _rows(result: Cursor) -> Iterator[Row]:
    while rows := result.fetchmany(2048):
        yield from rows


def _write_csv(names: list[str], rows: Iterator[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(rows)


def _write_json(names: list[str], rows: Iterator[Row]) -> None:
    if len(set(names)) < len(names):
        raise Error("JSON needs a different name for each column. Rename the repeated ones with AS.")
    print("[", end="")
    for count, row in enumerate(rows):
        print(",\n " * (count > 0), json.dumps(_plain(dict(zip(names, row, strict=True))), default=str), sep="", end="")
    print("]")


def _plain(value: object) -> object:
    """JSON has no NaN, infinity or decimal."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _write_table(names: list[str], rows: Iterator[Row]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in names))
    for row in islice(rows, _SHOWN_ROWS):
        table.add_row(*(Text("NULL" if value is None else str(value)) for value in row))
    # A pipe has no width to fit.
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    console.print(table)
    if more := sum(1 for _ in rows):
        console.print(f"{more} more rows. Use --csv or --json to get them all.")
