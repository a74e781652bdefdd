"""What the parser must know of an engine's SQL, and how the engine says what Teradata's SQL means.

In a template, `$0`, `$1` and so on stand for parts of the user's statement. An empty one means that the engine has no
way to say it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from indb_trees.errors import Error, Span

# The number of rows that `SAMPLE $1` keeps of `indb_rows`, if `$1` is a count and if it is a fraction.
SAMPLE_COUNT = "$1"
SAMPLE_FRACTION = "round($1 * indb_rows)"


def sample_template(size: str, *, without: str, serial: str) -> str:
    """Write a template that draws `size` rows of the query `$0`. The query's ORDER BY still holds.

    `without` is the engine's word for leaving columns out of `*`, and `serial` numbers rows in their order.
    """
    return f"""SELECT * {without} (indb_place, indb_draw, indb_rank, indb_rows) FROM (
    SELECT *, row_number() OVER (ORDER BY indb_draw) AS indb_rank, count(*) OVER () AS indb_rows
    FROM (SELECT *, {serial} AS indb_place, random() AS indb_draw FROM ($0) AS q) AS q
) AS q WHERE indb_rank <= {size} ORDER BY indb_place"""


@dataclass(frozen=True, kw_only=True)
class Idioms:
    """One engine's facts and templates for the `syntax` package."""

    title: str

    # Reading the engine's own SQL

    # What `SET dialect` may call it, beside 'default'.
    dialect_names: tuple[str, ...]
    # Either kind of quotes holds a text, in which a backslash escapes.
    has_backslashed_texts: bool = False
    # A question mark is an operator, unless the statement is given parameters.
    has_question_operators: bool = False
    # Each subquery in a FROM clause must have an alias.
    needs_subquery_aliases: bool = False

    # Teradata's types and expressions

    # The engine's names for those types that it names otherwise.
    types: Mapping[str, str] = field(default_factory=dict)
    # An operator that drops the fraction between integers only; or, if there is none, a template for `$0 / $1`.
    division_operator: str = "/"
    division: str = ""
    # `$0` as a number that a CAST to an integer does not round.
    whole_part: str = "$0"
    # The same for TRYCAST, where `$1` is `whole_part`.
    try_whole_part: str = "$1"
    try_cast: str = "TRY_CAST"
    # `$0` without trailing blanks if it is a text; or, if no expression can keep its type, whether it is a text.
    trimmed: str = ""
    is_text: str = ""
    # The expression `$1`, which reads `$0` as `indb_value`, with `$0` worked out only once.
    evaluate_once: str = ""
    ignoring_case: str = ""
    add_months: str = "add_months($0, $1)"

    # Teradata's clauses and statements

    top_percent: str = ""
    sample_count: str
    sample_fraction: str
    # What follows the name in CREATE TABLE: `$1` is the columns, `$2` the query, and `$3` WITH DATA or WITH NO DATA.
    create_with_data: str = "$1 AS $2 $3"
    create_without_data: str = "$1 AS $2 $3"
    # Whether it can keep a table's rows unique, and empty a table on commit.
    has_table_rules: bool = True
    analyze: str = "ANALYZE $0"
    describe: str = "DESCRIBE $0"
    use: str = "USE $0"

    def type(self, name: str) -> str:
        return self.types.get(name, name)

    def needed(self, idiom: str, what: str, span: Span) -> str:
        """Return one of these idioms, or raise if it is empty."""
        if not idiom:
            raise self.unsupported(what, span)
        return idiom

    def unsupported(self, what: str, span: Span) -> Error:
        return Error(f"{what} is not supported on {self.title}.", span)
