"""The command line."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from indb_trees.cli.output import run_and_write, write_csv, write_json, write_table, writing
from indb_trees.client.connection import connect
from indb_trees.engines.opening import reading_options
from indb_trees.errors import Error, guarded, is_unicode


def _parser() -> argparse.ArgumentParser:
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
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    if bool(options.report) != bool(options.output) or (options.data and not options.report):
        parser.error("--report and -o go together, and --data needs them")
    _write_utf8_to_pipes()
    try:
        _run(options)
    except Error as error:
        place = f"{options.file}:{error.span.line}:{error.span.column}: " if options.file and error.span else ""
        print(f"{place}Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run(options: argparse.Namespace) -> None:
    has_script = options.command is not None or options.file is not None
    with guarded(), writing():
        if options.report:
            _write_report(options.database, options.report, options.data, options.output)
        elif options.database == "demo" and not has_script:
            from indb_trees.cli.demo import demo

            demo()
        elif not has_script and sys.stdin and sys.stdin.isatty():
            from indb_trees.cli.shell import shell

            with connect(options.database, dialect=options.dialect) as connection:
                shell(connection, options.write or write_table)
        else:
            sql = _script(options.command, options.file)
            with connect(options.database, dialect=options.dialect) as connection:
                # As BTEQ does, show every query's result. A program that reads CSV or JSON wants only one.
                run_and_write(
                    connection.cursor(),
                    sql,
                    options.write or write_table,
                    every_query=lambda: connection.dialect == "teradata" and not options.write,
                )


def _write_utf8_to_pipes() -> None:
    """Write UTF-8 to a pipe or a file, unless PYTHONIOENCODING is set. A locale describes only the terminal."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty() and not os.environ.get("PYTHONIOENCODING"):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _write_report(database: str, model: str, table: str | None, path: Path) -> None:
    if os.path.realpath(path) == os.path.realpath(database):
        raise Error("The report would overwrite the database.")
    with connect(database, **reading_options(database)) as connection:
        page = connection.model(model).report(table)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None


def _script(command: str | None, path: Path | None) -> str:
    """Return the SQL of -c, of -f or of the pipe. Bytes are UTF-8 under any locale."""
    if command is not None and is_unicode(command):
        return command
    source = "The command" if command is not None else path or "The piped script"
    try:
        if command is not None:
            # The locale could not decode it.
            return os.fsencode(command).decode("utf-8")
        if path:
            return path.read_text(encoding="utf-8-sig")
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")
        return sys.stdin.read() if sys.stdin else ""
    except UnicodeError:
        raise Error(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Error(f"Cannot read {path or 'the piped script'}: {error.strerror}.") from None
