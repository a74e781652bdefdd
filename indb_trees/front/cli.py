"""The command line."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from indb_trees.errors import Error
from indb_trees.front.connection import connect
from indb_trees.front.output import run_and_write, write_csv, write_json, write_table


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="indb-trees", description="Train and score tree models with SQL, inside DuckDB, PostgreSQL or Spark."
    )
    parser.add_argument(
        "database",
        nargs="?",
        default=":memory:",
        help="a DuckDB file, a postgresql:// or sc:// URL, or 'demo' to see all four models",
    )
    script = parser.add_mutually_exclusive_group()
    script.add_argument("-c", "--command", metavar="SQL", help="run this SQL")
    script.add_argument("-f", "--file", type=Path, help="run this UTF-8 script")
    script.add_argument("--report", metavar="MODEL", help="describe this model in one page of HTML")
    parser.add_argument("--data", metavar="TABLE", help="for --report: rows to explain, and to measure the model on")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="for --report: where to write the page")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--csv", dest="write", action="store_const", const=write_csv, help="print the last result as CSV")
    form.add_argument("--json", dest="write", action="store_const", const=write_json, help="print it as a JSON array")
    parser.add_argument("--dialect", default="default", help="'teradata' for Teradata's SQL, and not the engine's own")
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
            from indb_trees.front.shell import shell

            with connect(options.database, dialect=options.dialect) as connection:
                shell(connection, options.write or write_table)
            return 0
        sql = _read(options.file) if options.file else options.command if has_script else sys.stdin.read()
        with connect(options.database, dialect=options.dialect) as connection:
            # As BTEQ does, show every query's result. A program that reads CSV or JSON wants only one.
            run_and_write(
                connection.cursor(),
                sql,
                options.write or write_table,
                every_query=lambda: connection.dialect == "teradata" and not options.write,
            )
    except Error as error:
        place = f"{options.file}:{error.span.line}:{error.span.column}: " if options.file and error.span else ""
        print(f"{place}Error: {error}", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:
        print(f"Error: The output's encoding, {error.encoding}, lacks a character. Set PYTHONUTF8=1.", file=sys.stderr)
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
    options: dict[str, Any] = {"read_only": True} if database != ":memory:" and "://" not in database else {}
    with connect(database, **options) as connection:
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
