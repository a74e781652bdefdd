"""Writing the seconds that a model reads from a time or an interval as that time or interval."""

from __future__ import annotations

import math
from datetime import date
from decimal import Decimal

from indb_trees.model.inputs import Kind

_DAY = 86_400_000_000
_DAYS_IN_400_YEARS = 146_097
# The usual "until changed". A DOUBLE cannot tell it from the year 10000.
_LAST_MOMENT, _LAST_SECONDS = "9999-12-31 23:59:59.999999", 253_402_300_800


def time_text(seconds: float, kind: Kind, type: str) -> str:
    """`type` is that of the column in training."""
    if math.isinf(seconds):
        return "infinity" if seconds > 0 else "-infinity"
    microseconds, type = round(Decimal(repr(float(seconds))) * 1_000_000), type.upper()
    sign, zone = "-" if microseconds < 0 else "", "+00" if type.endswith("WITH TIME ZONE") else ""
    if kind is Kind.INTERVAL:
        days, rest = divmod(abs(microseconds), _DAY)
        return f"{sign}{days} days {sign}{_clock(rest)}" if days else sign + _clock(rest)
    if type.startswith("TIME") and not type.startswith("TIMESTAMP"):
        return sign + _clock(abs(microseconds)) + zone
    if seconds == _LAST_SECONDS and type != "DATE":
        return _LAST_MOMENT + zone
    days, rest = divmod(microseconds, _DAY)
    return f"{_date(days)} {_clock(rest)}{zone}"


def _date(days: int) -> str:
    """Python's dates span the years 1 to 9999, but the calendar repeats every 400 years."""
    cycles, place = divmod(days + date(1970, 1, 1).toordinal() - 1, _DAYS_IN_400_YEARS)
    day = date.fromordinal(place + 1)
    year = day.year + 400 * cycles
    return f"{year:04}-{day:%m-%d}" if year > 0 else f"{1 - year:04}-{day:%m-%d} (BC)"


def _clock(microseconds: int) -> str:
    seconds, fraction = divmod(microseconds, 1_000_000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:06}" if fraction else clock
