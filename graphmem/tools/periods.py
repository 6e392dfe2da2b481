"""Times as a model writes them. They are in UTC, as hits show them."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from graphmem.model.errors import InputError
from graphmem.model.text import one_line, to_time

_MINUTE, _DAY, _INSTANT = timedelta(minutes=1), timedelta(days=1), timedelta(microseconds=1)
_UNITS = {
    "s sec second": timedelta(seconds=1),
    "m min minute": _MINUTE,
    "h hr hour": 60 * _MINUTE,
    "d day": _DAY,
    "w wk week": 7 * _DAY,
    "mo month": 30 * _DAY,
    "y yr year": 365 * _DAY,
}
_LENGTHS = {name: length for names, length in _UNITS.items() for name in names.split()}
_AGO = re.compile(
    r"(?:(?:the )?(?:last|past) |(?:now ?)?- ?)?(?:(\d+(?:\.\d+)?) ?|an? |one )?([a-z]+?)s?(?: ago)?"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = re.compile(r"\d:\d\d(:\d\d)?")


def period(name: str, given: str, now: datetime) -> tuple[datetime, datetime]:
    """The first and last moment of what was written, so that `until` a day includes that day."""
    try:
        start, length = _read(" ".join(given[:100].split()), now)
        return start, start + max(length - _INSTANT, timedelta())
    except (InputError, OverflowError, ValueError):
        raise InputError(
            f"{name}={one_line(given, 40)!r} is not a time; write it like 3d, 2h, yesterday, "
            f"{now:%Y-%m-%d} or {now:%Y-%m-%d %H:%M}"
        ) from None


def _read(given: str, now: datetime) -> tuple[datetime, timedelta]:
    text = given.lower().replace("_", " ")
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = {
        "now": now,
        "this week": today - today.weekday() * _DAY,
        "this month": today.replace(day=1),
        "this year": today.replace(month=1, day=1),
    }
    if text in starts:
        return starts[text], now - starts[text]
    if text in ("today", "yesterday"):
        return today - _DAY * (text == "yesterday"), _DAY
    if (weekday := text.removeprefix("last ")) in _WEEKDAYS:
        days = (today.weekday() - _WEEKDAYS.index(weekday)) % 7
        return today - (days or 7 * (weekday != text)) * _DAY, _DAY
    if (ago := _AGO.fullmatch(text)) and ago[2] in _LENGTHS:
        return now - float(ago[1] or 1) * _LENGTHS[ago[2]], timedelta()
    for spelling in ("%Y-%m", "%B %Y", "%b %Y", "%Y"):
        with suppress(ValueError):
            start = datetime.strptime(text, spelling).replace(tzinfo=UTC)
            year, month = 365 + calendar.isleap(start.year), calendar.monthrange(start.year, start.month)[1]
            return start, (year if spelling == "%Y" else month) * _DAY
    clock = _CLOCK.search(text)
    length = _DAY if clock is None else timedelta(seconds=1) if clock[1] else _MINUTE
    with suppress(InputError):
        return to_time(given), length
    if re.match(r"\d\d?:", text):
        return to_time(f"{today:%Y-%m-%d} {given}"), length
    start = to_time(f"{given} {now.year}")
    return start.replace(year=start.year - (start > now)), length
