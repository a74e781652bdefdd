"""The settings of a session that can change what SQL means, each with a value that is not the usual one."""

from contextlib import contextmanager

SETTINGS = {
    "duckdb": {
        "TimeZone": "Asia/Tokyo",
        "Calendar": "japanese",
        "default_collation": "nocase.noaccent",
        "default_order": "desc",
        "default_null_order": "nulls_first",
        "integer_division": "true",
        "preserve_insertion_order": "false",
        "ieee_floating_point_ops": "false",
        "scalar_subquery_error_on_multiple_rows": "false",
    },
    "postgresql": {
        "TimeZone": "America/St_Johns",
        "DateStyle": "SQL, DMY",
        "IntervalStyle": "sql_standard",
        "extra_float_digits": "0",
        "standard_conforming_strings": "off",
        "transform_null_equals": "on",
        "array_nulls": "off",
        "bytea_output": "escape",
    },
    "spark": {
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.caseSensitive": "true",
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
        "spark.sql.decimalOperations.allowPrecisionLoss": "false",
        "spark.sql.datetime.java8API.enabled": "true",
    },
}
ALL = "all settings"


@contextmanager
def unusual(con, engine, name=ALL):
    """Inside, the session has one unusual setting, or all of them."""
    settings = SETTINGS[engine] if name == ALL else {name: SETTINGS[engine][name]}
    quote = "" if engine == "spark" else "'"
    for setting, value in settings.items():
        con.execute(f"SET {setting} = {quote}{value}{quote}")
    try:
        yield
    finally:
        for setting in settings:
            con.execute(f"RESET {setting}")
