"""The signals of time: a query names a date, asks for the latest, or asks when."""

import re
from collections.abc import Sequence

from graphmem.model.text import as_text
from graphmem.search.dates import Period
from graphmem.search.pool import Pool, Values
from graphmem.search.query import Query

_GOOD_MATCH, _OLDER = 0.5, 0.8
_ASKS_WHEN = re.compile(r"\W*(when|(in |on )?(what|which) (date|day|month|year|time))\b", re.IGNORECASE)
_TELLS_WHEN = re.compile(
    r"\b(yesterday|today|tomorrow|tonight|ago|since|recently|(week(end)?|month|year)s?|(19|20)\d\d"
    r"|(last|next) (night|time|spring|summer|fall|autumn|winter|mon|tues?|wed|thur?s?|fri|sat|sun)"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day)\b",
    re.IGNORECASE,
)
_ASKS_HOW_LONG = re.compile(r"\W*(for )?how long\b", re.IGNORECASE)
_TELLS_HOW_LONG = re.compile(r"\b(ago|since|(second|minute|hour|day|week|month|year)s?)\b", re.IGNORECASE)


def date(pool: Pool, named: Sequence[Period]) -> Values:
    return {
        id: max(period.nearness(event.time.date()) for period in named)
        for id, event in pool.events()
        if named
    }


def recent(pool: Pool, query: Query, matches: Values) -> Values:
    """Of the good matches, each counts for less than the one after it."""
    if not query.asks_for_latest:
        return {}
    by_user = query.is_about_the_user
    good = [
        event
        for id, event in pool.events()
        if (
            event.role == "user"
            if by_user
            else max(matches[id], matches.get(event.call or "", 0)) >= _GOOD_MATCH
        )
    ]
    good.sort(key=lambda event: (event.time, event.seq), reverse=True)
    return {event.id: _OLDER**place for place, event in enumerate(good)}


def when(pool: Pool, query: Query) -> Values:
    """People tell times in words. At work, the log has them."""
    if _ASKS_HOW_LONG.match(query.text):
        tells, working = _TELLS_HOW_LONG, set[str]()
    elif _ASKS_WHEN.match(query.text):
        tells, working = _TELLS_WHEN, pool.working_sessions()
    else:
        return {}
    return {
        id: 1.0
        for id, each in pool.candidates.items()
        if each.node.session not in working and tells.search(as_text(each.text))
    }
