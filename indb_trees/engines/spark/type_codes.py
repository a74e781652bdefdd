"""The type codes in the description of a result on Spark. Reading one needs no pyspark."""

import re

# The types that each of PEP 249's type objects is equal to.
TYPE_GROUPS = {
    "STRING": "string|varchar|char",
    "BINARY": "binary",
    "NUMBER": "(tiny|small|big)?int|float|double|decimal|boolean",
    "DATETIME": "date|time.*|interval",
}


def type_name(code: str) -> str:
    """Return the first word of a type such as `decimal(5,2)` or `array<int>`."""
    return re.split(r"\W", code)[0]
