"""A session in one line, and the search that gives such a line with each session that it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Literal, get_args

from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import StateNode
from graphmem.model.text import one_line
from graphmem.search.hybrid import Searcher
from graphmem.search.query import Query
from graphmem.search.ranking import Hit, Hits
from graphmem.search.scope import Scope
from graphmem.search.sessions import search_sessions
from graphmem.summary.entries import is_command, opening
from graphmem.summary.excerpts import in_order_of_time
from graphmem.summary.requests import as_typed
from graphmem.summary.steps import read_work
from graphmem.summary.writing import day

By = Literal["session"]

_FIRST_WORDS, _LAST_WORDS = 8, 4
"""How many messages are read at each end. A host writes several before the user's first."""
_ASKED_CHARS, _OUTCOME_CHARS = 120, 200


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionHit(Hit):
    """A session's best hit. `session` is the main one, even if the hit is a subagent's."""

    summary: str
    """One line: when the session began, if the log says, what was asked, and what came of it."""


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
    for place, hit in enumerate(hits):
        given = {each.name: getattr(hit, each.name) for each in fields(hit)}
        hits[place] = SessionHit(**given, summary=headline(view, hit.session, hit.id))
    return hits


def headline(view: View, session: str, hit: str) -> str:
    """A long session turns to other things, so the request that has the hit is told with its own reply."""
    messages = EventFilter(session=session, kinds=["message"])
    events = [*view.select(messages, _FIRST_WORDS), *view.select(messages, _LAST_WORDS, newest_first=True)]
    asked, told = _exchange(view, events)
    node = view.get(hit)
    of = node.request if isinstance(node, Event | StateNode) else None
    for request in view.requests(1, ids=[of], session=session) if of else ():
        # With no call it is only talk, such as a greeting, and the session's end says more.
        if request.calls:
            where = replace(messages, first=request.seq, last=request.last_seq)
            turn = [*view.select(where, 1), *view.select(where, _LAST_WORDS, newest_first=True)]
            then, reply = _exchange(view, turn)
            asked, told = "; later, ".join(dict.fromkeys(filter(None, (asked, then)))), reply or told
    when = min((day(event.at) for event in events if event.at), default="")
    return f"{when} {' → '.join(filter(None, (asked, told)))}".strip()


def _exchange(view: View, events: Sequence[Event]) -> tuple[str, str]:
    """The first request and the last reply. Either may be empty."""
    said = read_work(view, in_order_of_time(event for event in events if event.kind == "message")).said
    typed = (as_typed(each) for each in said if each.event.role == "user")
    asked = next((text for text in typed if text and not is_command(text)), "")
    replies = (opening(each.text, _OUTCOME_CHARS) for each in said[::-1] if each.event.role == "assistant")
    # What ends in a colon only leads in to code.
    told = next((text for text in replies if text and not text.endswith(":")), "")
    return asked and f"user: {one_line(asked, _ASKED_CHARS)}", told and f"agent: {told}"
