"""SQL for the text that PostgreSQL gives a value under its default settings, whatever the session's are."""

# For each type: its greatest value, and the exponent from which it is written with one.
_FLOATS = {"real": ("3.4028235e38", 6), "float8": ("1.7976931348623157e308", 15)}


def date_text(sql: str) -> str:
    """Write the text of a date or a timestamp. JSON writes them in ISO 8601 under any DateStyle."""
    return f"replace(to_jsonb({sql}) #>> '{{}}', 'T', ' ')"


def instant_text(sql: str) -> str:
    """Write the text of an instant, in UTC."""
    in_utc = date_text(f"({sql}) AT TIME ZONE 'UTC'")
    return f"regexp_replace({in_utc}, '(?<=[0-9])(?=( BC)?$)', '+00')"


def float_text(sql: str, type: str) -> str:
    """Write the fewest digits that give a float back. Under extra_float_digits below 1, the server gives too few."""
    greatest, exponent = _FLOATS[type]
    roundings = (
        f"SELECT to_char(({sql})::float8, '9.' || repeat('9', indb_digits) || 'EEEE') AS digits, indb_digits AS count "
        "FROM generate_series(1, 16) AS indb_digits OFFSET 0"
    )
    is_exact = f"CASE WHEN abs(digits::numeric) <= {greatest} THEN digits::{type} = indb_value END"
    written = (
        f"CASE WHEN split_part(digits, 'e', 2)::integer BETWEEN -4 AND {exponent - 1} "
        "THEN trim_scale(digits::numeric)::text ELSE regexp_replace(trim(digits), '[.]?0*e', 'e') END"
    )
    shortest = (
        f"SELECT {written} FROM ({roundings}) AS indb_roundings, (SELECT {sql} AS indb_value) AS indb_float "
        f"WHERE {is_exact} ORDER BY count ASC LIMIT 1"
    )
    is_rounded = f"current_setting('extra_float_digits')::integer < 1 AND abs({sql}) > 0 AND abs({sql}) < 'Infinity'"
    return f"CASE WHEN {is_rounded} THEN ({shortest}) ELSE ({sql})::text END"


def interval_text(sql: str) -> str:
    """Write an interval's text as IntervalStyle postgres does, but with a sign on every field after a negative one."""
    fields = []
    is_after_minus = "FALSE"
    for field, word in (("year", "year"), ("month", "mon"), ("day", "day")):
        count = f"extract({field} FROM {sql})"
        plus = f"CASE WHEN {is_after_minus} AND {count} > 0 THEN '+' END"
        plural = f"CASE WHEN {count} <> 1 THEN 's' END"
        fields.append(f"CASE WHEN {count} <> 0 THEN concat({plus}, {count}, ' {word}', {plural}) END")
        is_after_minus = f"({is_after_minus} OR {count} < 0)"
    hours, minutes, seconds = (f"extract({field} FROM {sql})" for field in ("hour", "minute", "second"))
    total = f"({hours} + {minutes} + {seconds})"
    sign = f"CASE WHEN {total} < 0 THEN '-' WHEN {is_after_minus} THEN '+' END"
    clock = (
        f"concat({sign}, to_char(abs({hours}), 'FM999999999900'), ':', to_char(abs({minutes}), 'FM00'), ':', "
        f"rtrim(to_char(abs({seconds}), 'FM00.999999'), '.'))"
    )
    fields.append(f"CASE WHEN {total} <> 0 THEN {clock} END")
    text = f"coalesce(nullif(concat_ws(' ', {', '.join(fields)}), ''), '00:00:00')"
    return f"CASE WHEN isfinite({sql}) THEN {text} ELSE ({sql})::text END"
