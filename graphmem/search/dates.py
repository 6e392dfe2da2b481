"""The days that a query names, in English or as ISO dates."""

import math
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_WHEN = r"(?:in|of|during|since|early|mid|late|last)[ -]"
# The most exact first, as each one takes its words away from the rest.
_DATES = [
    re.compile(rf"\b{spelling}\b", re.IGNORECASE | re.ASCII)
    for spelling in (
        rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/]{_DAY})?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        _WHEN + _MONTH,
        _WHEN + _YEAR,
    )
]
_RELATIVE = re.compile(
    rf"\b(?:(today)|(yesterday)|(?:(this|last)|(\d{{1,3}}|{'|'.join(_COUNTS)}))"
    r" (day|week|month|year)s?(?(4) ago))\b",
    re.ASCII | re.IGNORECASE,
)
_LATEST = re.compile(
    r"(?<![^\s(])(?:most recent(?:ly)?(?! call)|latest|newest|last time|right now)\b", re.IGNORECASE
)
# What happened is often told some days later.
_DAYS_AFTER, _DAYS_BEFORE = 7, 1


class Period(NamedTuple):
    """The days from `first` up to `end`. With no year named, it comes round every year."""

    first: date
    end: date
    yearly: bool = False

    def nearness(self, day: date) -> float:
        """1 inside the period, and falling to 0 outside it."""
        if self.yearly:
            day += relativedelta(year=self.first.year)
        early, late = (self.first - day).days, (day - self.end).days + 1
        after = min(_DAYS_AFTER, 2 * (self.end - self.first).days)
        return math.exp2(-max(0, early / _DAYS_BEFORE, late / after))


def periods(text: str, today: date) -> list[Period]:
    found = [*_relative(text, today)]
    for spelling in _DATES:
        found += filter(None, (_period(**match.groupdict()) for match in spelling.finditer(text)))
        text = spelling.sub(" ", text)
    return found


def asks_for_latest(text: str) -> bool:
    return bool(_LATEST.search(text))


def without_times(text: str) -> str:
    """What happened last week did not say "last week" at the time."""
    return _LATEST.sub(" ", _RELATIVE.sub(" ", text))


def _period(year: str | None = None, month: str | None = None, day: str | None = None) -> Period | None:
    number = 1 if month is None else int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    try:
        first = date(int(year or 2000), number, int(day or 1))
    except ValueError:
        return None
    length = relativedelta(days=1) if day else relativedelta(months=1 if month else 12)
    return Period(first, first + length, yearly=not year)


def _relative(text: str, today: date) -> Iterator[Period]:
    for is_today, _, which, count, unit in _RELATIVE.findall(text.casefold()):
        if count:
            back = int(count) if count.isdigit() else _COUNTS.index(count) + 1
        else:
            back = 0 if is_today or which == "this" else 1
        start, step = {
            "week": (today - timedelta(today.weekday()), relativedelta(weeks=1)),
            "month": (today.replace(day=1), relativedelta(months=1)),
            "year": (today.replace(month=1, day=1), relativedelta(years=1)),
        }.get(unit, (today, relativedelta(days=1)))
        yield Period(start - step * back, start - step * (back - 1))
