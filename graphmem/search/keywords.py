"""The states and the events that hold a query's words, each kind in its own index's order."""

from dataclasses import dataclass, replace
from itertools import chain

from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.graph import state_text
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import Payload
from graphmem.search.grep import grep
from graphmem.search.query import Query
from graphmem.stores.protocol import Scored

_MARGIN = 200
_SCAN_SECONDS = 2


@dataclass(slots=True)
class Candidate:
    """A node, with the part of its text that matched."""

    node: Event | StateNode
    score: float
    text: Payload
    offset: int = 0
    """Where `text` begins in the node's whole text."""


def event_candidates(view: View, query: Query, selection: Selection, count: int) -> list[Candidate]:
    """The best passage of each of about `count` events, best first."""
    best, exhausted = _best_passages(view, query, selection, count) if query.terms else ({}, False)
    found = _with_text(view, best)
    if query.is_symbolic and not exhausted:
        places = (query.exact(each.text) for each in found)
        if not any(place and place.exactness == 1 for place in places):
            scanned = _with_text(view, _scan(view, query, selection, count))
            ids = {each.node.id for each in scanned}
            found = [each for each in found if each.node.id not in ids] + scanned
    return found


def state_candidates(
    view: View, query: Query, where: StateFilter, selection: Selection, count: int
) -> list[Candidate]:
    """About `count` states, best first."""
    span = selection.where
    ranged = span.first > 1 or any(bound is not None for bound in (span.last, span.since, span.until))
    if ranged:
        steps = {
            event.id for event in view.events(replace(span, kinds=["state_delta"], tools=None, role=None))
        }
        where = replace(where, ids=[state.id for state in view.states(where) if state.step in steps])
    if view.last is not None or not query.terms:
        # The index knows only words, and only each state's present form.
        texts = ((state, state_text(state)) for state in view.states(where, newest_first=True))
        found = [
            Candidate(state, score, text)
            for state, text in texts
            if (score := query.coverage(text) if query.terms else float(query.text in text))
        ]
        return sorted(found, key=lambda each: -each.score)[:count]
    scored = view.reader.match_states(query.terms, where, count)
    if len(scored) == count and where.statuses is None:
        # A long history of one fact must not crowd out its present version.
        scored += view.reader.match_states(query.terms, replace(where, statuses=("current", "stale")), count)
    scores = {each.id: each.score for each in scored}
    states = view.states_by_id(scores)
    return [
        Candidate(states[id], score, state_text(states[id])) for id, score in scores.items() if id in states
    ]


def _best_passages(
    view: View, query: Query, selection: Selection, count: int
) -> tuple[dict[str, Scored], bool]:
    """Also says whether the index has no more."""
    where = view.bound(selection.where)
    if selection.fields:
        where = replace(where, seqs=[event.seq for event in chain.from_iterable(selection.pages(view))])
    asked = 2 * count
    while True:
        passages = view.reader.match_events(query.terms, where, asked)
        best: dict[str, Scored] = {}
        for passage in passages:
            best.setdefault(passage.id, passage)
            if len(best) == count:
                return best, False
        if len(passages) < asked:
            return best, len(passages) == len(best)
        asked *= 8


def _scan(view: View, query: Query, selection: Selection, count: int) -> dict[str, Scored]:
    matches = grep(view, query.text, selection, literal=True, limit=10 * count, timeout=_SCAN_SECONDS)
    return {
        match.id: Scored(match.id, 0, max(0, match.start - _MARGIN), match.end + _MARGIN)
        for match in reversed(matches)
    }


def _with_text(view: View, passages: dict[str, Scored]) -> list[Candidate]:
    events = view.events_by_id(passages)
    found: list[Candidate] = []
    for event, payload in view.payloads(
        events[id] for id in passages if id in events and events[id].is_content
    ):
        _, score, start, end = passages[event.id]
        found.append(Candidate(event, score, payload[start:end], start))
    return found
