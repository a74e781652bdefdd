"""Choosing the options of DuckDB's CSV reader for a file in ON.

The reader forgives mixed line ends and lines of blanks only under options that would also drop faulty lines and surplus
fields without a word. So a file gets those options only if it needs them, and has no such line.
"""

from __future__ import annotations

import re

import duckdb

from indb_trees.errors import Error

_CSV = re.compile(r"\.(csv|tsv)(\.gz|\.zst)?$", re.IGNORECASE)


def is_csv(path: str) -> bool:
    return bool(_CSV.search(path))


def csv_options(reader: duckdb.DuckDBPyConnection, path: str) -> str:
    """The options, each after a comma. `reader` is a connection of its own, as this makes tables and may fail."""
    try:
        if not _rejected_lines(reader, path, ", all_varchar = true"):
            return ""
        options = ", ignore_errors = true"
    except duckdb.InvalidInputException:
        options = ", ignore_errors = true, strict_mode = false"
        if _has_surplus_fields(reader, path, options):
            raise Error(f"Some lines of {path} have more fields than its header.") from None
    for number, line, cause in _rejected_lines(reader, path, options):
        if line.strip():
            raise Error(f"Line {number} of {path} cannot be read: {cause.strip()}\nIt is: {line.strip()[:200]}")
    return options


def _rejected_lines(reader: duckdb.DuckDBPyConnection, path: str, options: str) -> list[tuple[int, str, str]]:
    """The first line that the reader rejects, with the cause. Those that are not blank go first."""
    reader.execute("DROP TABLE IF EXISTS temp.reject_errors; DROP TABLE IF EXISTS temp.reject_scans")
    # Only the columns that are counted are converted.
    reader.execute(f"SELECT count(COLUMNS(*)) FROM read_csv(?, store_rejects = true{options})", [path]).fetchall()
    return reader.execute(
        "SELECT line, csv_line, error_message FROM temp.reject_errors "
        r"ORDER BY regexp_matches(csv_line, '\S') DESC, line ASC, error_type DESC LIMIT 1"
    ).fetchall()


def _has_surplus_fields(reader: duckdb.DuckDBPyConnection, path: str, options: str) -> bool:
    """Whether any line has a value after those that the header names."""
    width = len(reader.execute(f"DESCRIBE FROM read_csv(?{options})", [path]).fetchall())
    names = [f"c{position}" for position in range(width + 1)]
    padded = f"read_csv(?, strict_mode = false, null_padding = true, all_varchar = true, names = {names})"
    return bool(reader.execute(f"SELECT 1 FROM {padded} WHERE {names[-1]} IS NOT NULL LIMIT 1", [path]).fetchall())
