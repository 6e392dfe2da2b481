"""A session in one line, and the search that gives such a line with each session that it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Literal, get_args

from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.text import one_line
from graphmem.search.hybrid import Searcher
from graphmem.search.query import Query
from graphmem.search.ranking import Hit, Hits
from graphmem.search.scope import Scope
from graphmem.search.sessions import search_sessions
from graphmem.summary.entries import session_entries
from graphmem.summary.excerpts import Bounds, excerpt, in_order_of_time
from graphmem.summary.steps import read_work
from graphmem.summary.writing import day

By = Literal["session"]

_BOUNDS = Bounds(latest=12, requests=3, changes=0)
_ASKED_CHARS, _OUTCOME_CHARS = 160, 200


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionHit(Hit):
    """A session's best hit. `session` is the main one, even if the hit is a subagent's."""

    summary: str
    """One line: when the session began, if the log says, what was asked first, and the last reply."""


def search_by(
    by: By | None,
    searcher: Searcher,
    view: View,
    query: Query,
    limit: int,
    scope: Scope,
    weights: Mapping[str, float] | None = None,
    asker: str | None = None,
) -> Hits:
    if by is None:
        return searcher.search(view, query, limit, scope, weights)
    if by not in get_args(By):
        raise InputError(f"by must be 'session' or None, not {one_line(repr(by), 40)}")
    hits = searcher.search(view, query, limit, scope, weights, rank=partial(search_sessions, asker=asker))
    hits[:] = (
        SessionHit(**{f.name: getattr(hit, f.name) for f in fields(hit)}, summary=headline(view, hit.session))
        for hit in hits
    )
    return hits


def headline(view: View, session: str) -> str:
    events = in_order_of_time(excerpt(view, session, _BOUNDS).events)
    messages = [event for event in events if event.kind == "message" and event.role in ("user", "assistant")]
    entries = session_entries(read_work(view, messages or events)).main
    lines = [line for entry in entries for line in next(iter(entry.forms.values()))]
    asked = [f"user: {one_line(line.text, _ASKED_CHARS)}" for kind, line in lines if kind == "requests"]
    told = [f"agent: {one_line(line.text, _OUTCOME_CHARS)}" for kind, line in lines if kind == "findings"]
    when = next((day(event.at) for event in events if event.at), "")
    return f"{when} {' → '.join([*asked[:1], *told[-1:]])}".strip()
