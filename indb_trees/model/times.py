"""Between the text of a time or an interval, and the seconds that a model reads from it."""

from __future__ import annotations

import math
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from indb_trees.engines.base.dialect import Clock
from indb_trees.model.inputs import Kind

_DAY = 86_400_000_000
_DAYS_IN_400_YEARS = 146_097
_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mon\w* ?)?(?:([-+]?\d+) days? ?)?(?:([-+]?)(\d+):(\d+):(\d+(?:\.\d+)?))?"
)
# Some engines write an interval as the SQL standard's literal.
_STANDARD_INTERVAL = re.compile(r"INTERVAL '(-?)(\d+) (.*)' DAY TO SECOND")
# The usual "until changed". A DOUBLE cannot tell it from the year 10000.
_LAST_MOMENT = "9999-12-31 23:59:59.999999"
_LAST_SECONDS = 253_402_300_800


def time_text(seconds: float, kind: Kind, type: str) -> str:
    """Return the text of the time or the interval that reads as `seconds`. `type` is its column's in training."""
    if math.isinf(seconds):
        return "infinity" if seconds > 0 else "-infinity"
    microseconds = round(Decimal(repr(float(seconds))) * 1_000_000)
    type = type.upper()
    sign = "-" if microseconds < 0 else ""
    zone = "+00" if "TIME ZONE" in type or "TZ" in type else ""
    if kind is Kind.INTERVAL:
        days, rest = divmod(abs(microseconds), _DAY)
        return f"{sign}{days} days {sign}{_clock(rest)}" if days else sign + _clock(rest)
    if Clock.of(type) is Clock.TIME_OF_DAY:
        return sign + _clock(abs(microseconds)) + zone
    if seconds == _LAST_SECONDS and type != "DATE":
        return _LAST_MOMENT + zone
    days, rest = divmod(microseconds, _DAY)
    return f"{_date(days)} {_clock(rest)}{zone}"


def parsed_time(text: str) -> tuple[float, Clock | None] | None:
    """Return the seconds that an engine's text for a value stands for, and its clock. An interval has no clock."""
    if re.match(r"\d{4}-\d\d-\d\d", text):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return None
        since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
        return since // timedelta(microseconds=1) / 1e6, Clock.INSTANT if moment.tzinfo else Clock.LOCAL
    standard = _STANDARD_INTERVAL.fullmatch(text)
    if standard:
        text = "{0}{1} days {0}{2}".format(*standard.groups())
    parts = _INTERVAL.fullmatch(text)
    if not text or not parts:
        return None
    years, months, days, sign, hours, minutes, seconds = parts.groups("0")
    clock = float(hours) * 3600 + float(minutes) * 60 + float(seconds)
    return (int(years) * 365.25 + int(months) * 30 + int(days)) * 86_400 + (-clock if sign == "-" else clock), None


def _date(days: int) -> str:
    """Return the date so many days after 1970. Python's years are 1 to 9999, but the calendar repeats every 400."""
    cycles, place = divmod(days + date(1970, 1, 1).toordinal() - 1, _DAYS_IN_400_YEARS)
    day = date.fromordinal(place + 1)
    year = day.year + 400 * cycles
    return f"{year:04}-{day:%m-%d}" if year > 0 else f"{1 - year:04}-{day:%m-%d} (BC)"


def _clock(microseconds: int) -> str:
    seconds, fraction = divmod(microseconds, 1_000_000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:06}" if fraction else clock
