"""How each engine says what Teradata's SQL means. `$0` and so on stand for parts. An empty text: it cannot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from indb_trees.errors import Error, Span

# SAMPLE applies to the query's result, and ORDER BY still holds.
SAMPLE = """SELECT * {without} (indb_place, indb_draw, indb_rank, indb_rows) FROM (
    SELECT *, row_number() OVER (ORDER BY indb_draw) AS indb_rank, count(*) OVER () AS indb_rows
    FROM (SELECT *, {serial} AS indb_place, random() AS indb_draw FROM ($0))
) WHERE indb_rank <= {rows} ORDER BY indb_place"""
SIZES = ("$1", "round($1 * indb_rows)")


@dataclass(frozen=True, kw_only=True)
class Idioms:
    title: str
    types: Mapping[str, str] = field(default_factory=dict)
    has_own_quotes: bool = False
    has_question_operators: bool = False
    # An operator, or a template, that drops the fraction between integers only.
    division: str = "/"
    # What a CAST to an integer starts from.
    whole_part: str = "$0"
    try_cast: str = "TRY_CAST"
    # The same for TRYCAST. `$1` is `whole_part`.
    attempt: str = "$1"
    # `$0` without trailing blanks if it is a text; or else whether it is one.
    trimmed: str = ""
    is_text: str = ""
    # Works `$0` out once, for an expression that reads it as `indb_value`.
    once: str = ""
    ignoring_case: str = ""
    add_months: str = "add_months($0, $1)"
    top_percent: str = ""
    # For a count, and for a fraction.
    samples: tuple[str, ...]
    # The columns and the query of CREATE TABLE, with data and without. `$3` says which.
    sources: tuple[str, str] = ("$1 AS $2 $3", "$1 AS $2 $3")
    unique: str = "UNIQUE"
    analyze: str = "ANALYZE $0"
    describe: str = "DESCRIBE $0"
    use: str = "USE $0"

    def type(self, name: str) -> str:
        return self.types.get(name, name)

    def needed(self, idiom: str, what: str, span: Span) -> str:
        if not idiom:
            raise Error(f"{what} is not supported on {self.title}.", span)
        return idiom
