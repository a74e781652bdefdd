"""Choosing the options of DuckDB's CSV reader for a file in ON.

The reader forgives mixed line ends and lines of blanks only under options that would also drop faulty lines and surplus
fields without a word. So a file gets those options only if it needs them, and has no such line.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import duckdb

from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.errors import Error

_CSV = re.compile(r"\.(csv|tsv)(\.gz|\.zst)?$", re.IGNORECASE)
# The day, the month and the year of a format that leaves their order open.
_LOCAL_DATE = re.compile(r"%([dmy])(.)%([dm])\2%([dyY])")
_DIALECT = DuckDBDialect()
# Each option's value, as SQL.
_Options = dict[str, str]


def is_csv(path: str) -> bool:
    return bool(_CSV.search(path))


def csv_relation(reader: duckdb.DuckDBPyConnection, path: str, as_text: Collection[str]) -> str:
    """Return a FROM item that reads the columns `as_text` as text. The connection `reader` may be left with tables."""
    file = _CsvFile(reader, path)
    options = file.layout()
    if texts := sorted({*as_text, *file.ambiguous_dates(options)}):
        options["types"] = "{" + ", ".join(f"{_DIALECT.text(name)}: 'VARCHAR'" for name in texts) + "}"
    if "ignore_errors" in options:
        file.check_only_blank_lines_are_dropped(options)
    return file.call("read_csv", options) if options else _DIALECT.file(path)


class _CsvFile:
    """A file that the reader is tried on."""

    def __init__(self, reader: duckdb.DuckDBPyConnection, path: str) -> None:
        self.reader = reader
        self.path = path

    def call(self, function: str, options: _Options) -> str:
        arguments = [_DIALECT.text(self.path), *(f"{name} = {value}" for name, value in options.items())]
        return f"{function}({', '.join(arguments)})"

    def rows(self, sql: str) -> list[Any]:
        return self.reader.execute(sql).fetchall()

    def layout(self) -> _Options:
        """Return the options that the file's lines need. A clean file needs none."""
        try:
            skip = self._title({})
            if not self._first_rejected(skip | {"all_varchar": "true"}):
                return {}
            return skip | {"ignore_errors": "true"}
        except duckdb.InvalidInputException:
            options = {"strict_mode": "false"}
        options |= self._title(options) | {"ignore_errors": "true"}
        self._check_fields(options)
        return options

    def _title(self, options: _Options) -> _Options:
        """Return an option that skips any lines above the header, which the reader misses if it ignores errors."""
        ((count,),) = self.rows(f"SELECT SkipRows FROM {self.call('sniff_csv', options)}")
        return {"skip": str(count)} if count else {}

    def check_only_blank_lines_are_dropped(self, options: _Options) -> None:
        line, cause = self._first_rejected(options) or ("", "")
        if line.strip():
            raise Error(f"A line of {self.path} cannot be read: {cause.strip()}\nIt is: {line.strip()[:200]}")

    def _first_rejected(self, options: _Options) -> tuple[str, str] | None:
        """Return a line that the reader rejects, and the cause. It is blank only if all such lines are."""
        self.rows("DROP TABLE IF EXISTS temp.reject_errors; DROP TABLE IF EXISTS temp.reject_scans")
        # Only the columns that are counted are converted.
        self.rows(f"SELECT count(COLUMNS(*)) FROM {self.call('read_csv', options | {'store_rejects': 'true'})}")
        found = self.rows(
            "SELECT csv_line, error_message FROM temp.reject_errors "
            r"ORDER BY regexp_matches(csv_line, '\S') DESC, line ASC, error_type DESC LIMIT 1"
        )
        return found[0] if found else None

    def _check_fields(self, options: _Options) -> None:
        """Refuse what the reader lets pass when it is not strict."""
        width = len(self.rows(f"DESCRIBE FROM {self.call('read_csv', options)}"))
        names = [f"c{position}" for position in range(width + 1)]
        padded = options | {"null_padding": "true", "all_varchar": "true", "parallel": "false", "names": str(names)}
        ((has_surplus, has_odd_ends),) = self.rows(
            f"SELECT count({names[-1]}) > 0, bool_or(ascii(c0) IN (10, 13)) FROM {self.call('read_csv', padded)}"
        )
        if has_surplus:
            raise Error(f"Some lines of {self.path} have more fields than its header.")
        if has_odd_ends:
            raise Error(rf"Some lines of {self.path} end in neither \n nor \r\n, but perhaps in \r\r\n. Save it again.")

    def ambiguous_dates(self, options: _Options) -> list[str]:
        """Return the columns whose dates, such as 01/02/24, all have another reading than the reader's guess."""
        ((columns, *forms),) = self.rows(
            f"SELECT Columns, DateFormat, TimestampFormat FROM {self.call('sniff_csv', options)}"
        )
        form_of = dict(zip(("DATE", "TIMESTAMP"), forms, strict=True))
        tests = {}
        for column in columns:
            form = form_of.get(column["type"]) or ""
            if others := _other_orders(form):
                tests[column["name"]] = " OR ".join(_fits_otherwise(column["name"], form, other) for other in others)
        if not tests:
            return []
        texts = self.call("read_csv", options | {"all_varchar": "true"})
        (found,) = self.rows(f"SELECT {', '.join(tests.values())} FROM {texts}")
        return [name for name, is_ambiguous in zip(tests, found, strict=True) if is_ambiguous]


def _fits_otherwise(column: str, guessed_form: str, other_form: str) -> str:
    """Write the condition that all of a column's texts fit another format too, and that some then mean another date."""
    name = _DIALECT.name(column)
    guess = f"try_strptime({name}, {_DIALECT.text(guessed_form)})"
    reading = f"try_strptime({name}, {_DIALECT.text(other_form)})"
    return f"count({reading}) = count({name}) AND bool_or({reading} <> {guess})"


def _other_orders(form: str) -> list[str]:
    """Return a date's format with its parts in the other usual orders, or none if it starts with a full year."""
    if not (match := _LOCAL_DATE.match(form)):
        return []
    orders = ["dmY", "mdY"] if match[4] == "Y" else ["dmy", "mdy", "ymd"]
    forms = (match[2].join(f"%{part}" for part in order) + form[match.end() :] for order in orders)
    return [other for other in forms if other != form]
