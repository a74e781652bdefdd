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
    """A FROM item that reads the columns `as_text` as text. `reader` is a connection that may be left with tables."""
    file = _File(reader, path)
    options = file.layout()
    if texts := sorted({*as_text, *file.ambiguous_dates(options)}):
        options["types"] = "{" + ", ".join(f"{_DIALECT.text(name)}: 'VARCHAR'" for name in texts) + "}"
    if "ignore_errors" in options and (rejected := file.first_rejected(options)) and rejected[0].strip():
        line, cause = (text.strip() for text in rejected)
        raise Error(f"A line of {path} cannot be read: {cause}\nIt is: {line[:200]}")
    return file.call("read_csv", options) if options else _DIALECT.file(path)


class _File:
    def __init__(self, reader: duckdb.DuckDBPyConnection, path: str) -> None:
        self.reader, self.path = reader, path

    def call(self, function: str, options: _Options) -> str:
        arguments = [_DIALECT.text(self.path), *(f"{name} = {value}" for name, value in options.items())]
        return f"{function}({', '.join(arguments)})"

    def rows(self, sql: str) -> list[Any]:
        return self.reader.execute(sql).fetchall()

    def layout(self) -> _Options:
        """The options that the file's lines need. A clean file needs none."""
        try:
            skip = self._title({})
            if not self.first_rejected(skip | {"all_varchar": "true"}):
                return {}
            return skip | {"ignore_errors": "true"}
        except duckdb.InvalidInputException:
            options = {"strict_mode": "false"}
        options |= self._title(options) | {"ignore_errors": "true"}
        self._check_fields(options)
        return options

    def _title(self, options: _Options) -> _Options:
        """An option that skips any lines above the header, which the reader does not look for if it ignores errors."""
        ((count,),) = self.rows(f"SELECT SkipRows FROM {self.call('sniff_csv', options)}")
        return {"skip": str(count)} if count else {}

    def first_rejected(self, options: _Options) -> tuple[str, str] | None:
        """A line that the reader rejects, and the cause. It is blank only if all such lines are."""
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
        names = [
            f"c{position}" for position in range(len(self.rows(f"DESCRIBE FROM {self.call('read_csv', options)}")) + 1)
        ]
        padded = options | {"null_padding": "true", "all_varchar": "true", "parallel": "false", "names": str(names)}
        ((has_surplus, has_odd_ends),) = self.rows(
            f"SELECT count({names[-1]}) > 0, bool_or(ascii(c0) IN (10, 13)) FROM {self.call('read_csv', padded)}"
        )
        if has_surplus:
            raise Error(f"Some lines of {self.path} have more fields than its header.")
        if has_odd_ends:
            raise Error(rf"Some lines of {self.path} end in neither \n nor \r\n, but perhaps in \r\r\n. Save it again.")

    def ambiguous_dates(self, options: _Options) -> list[str]:
        """The columns whose dates, such as 01/02/24, all have another reading than the one that the reader guesses."""
        ((columns, *forms),) = self.rows(
            f"SELECT Columns, DateFormat, TimestampFormat FROM {self.call('sniff_csv', options)}"
        )
        form_of = dict(zip(("DATE", "TIMESTAMP"), forms, strict=True))
        tests = {}
        for column in columns:
            form, name = form_of.get(column["type"]) or "", _DIALECT.name(column["name"])
            if others := _other_orders(form):
                guess, *readings = (f"try_strptime({name}, {_DIALECT.text(own)})" for own in (form, *others))
                fits = (f"count({own}) = count({name}) AND bool_or({own} <> {guess})" for own in readings)
                tests[column["name"]] = " OR ".join(fits)
        if not tests:
            return []
        texts = self.call("read_csv", options | {"all_varchar": "true"})
        (found,) = self.rows(f"SELECT {', '.join(tests.values())} FROM {texts}")
        return [name for name, is_ambiguous in zip(tests, found, strict=True) if is_ambiguous]


def _other_orders(form: str) -> list[str]:
    """A date's format with its parts in the other usual orders. There are none if it starts with a full year."""
    if not (match := _LOCAL_DATE.match(form)):
        return []
    orders = ["dmY", "mdY"] if match[4] == "Y" else ["dmy", "mdy", "ymd"]
    forms = (match[2].join(f"%{part}" for part in order) + form[match.end() :] for order in orders)
    return [own for own in forms if own != form]
