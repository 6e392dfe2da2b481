"""Search: states and events in one list, best first."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event
from graphmem.model.states import StateFilter, StateNode, Status
from graphmem.search.keywords import Candidate, event_candidates, state_candidates
from graphmem.search.query import Query, snippet

_FEWEST_CANDIDATES = 50
_MOST_HITS = 100_000
_SUPERSEDED_WEIGHT = 0.8


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A state or an event that matches a query."""

    id: str
    score: float
    """Higher is better. It compares hits of one search only."""
    snippet: str
    start: int
    """With `end`, the match: in an event's payload, or in a state's summary, content and purpose as lines."""
    end: int
    status: Status
    superseded_by: str | None
    kind: str
    """`state`, or the kind of event."""
    session: str


class Hits(list[Hit]):
    """Hits, best first."""


def search(
    view: View,
    text: str,
    limit: int,
    selection: Selection,
    types: Sequence[str] | None = None,
    statuses: Sequence[str] | None = None,
) -> Hits:
    if not isinstance(limit, int) or not 0 <= limit <= _MOST_HITS:
        raise InputError(f"limit must be a whole number from 0 to {_MOST_HITS:,}, not {limit!r}")
    query = Query(text)
    if not query.text or not limit:
        return Hits()
    where = selection.where
    asks_states = types is not None or statuses is not None
    asks_events = bool(selection.fields) or any(
        each is not None for each in (where.kinds, where.tools, where.role)
    )
    count = max(_FEWEST_CANDIDATES, 2 * limit)
    found: list[Candidate] = []
    if asks_states or not asks_events:
        states = StateFilter(session=where.session, types=types, statuses=statuses)
        found += _rescored(state_candidates(view, query, states, selection, count), query)
    if asks_events or not asks_states:
        found += _rescored(event_candidates(view, query, selection, count), query)
    successors = _successors(view, found)
    _demote_superseded(found, successors)
    found.sort(key=lambda each: (-each.score, isinstance(each.node, Event), -each.node.seq))
    return Hits(_hit(each, query, successors.get(each.node.id)) for each in found[:limit])


def _rescored(found: list[Candidate], query: Query) -> list[Candidate]:
    """Put one index's scores on the common scale, and add the boost for the query's exact text.

    Two indexes' scores do not compare, so each one's best is worth the share of the query that it covers.
    """
    if found:
        best = max(found, key=lambda each: each.score)
        scale = query.coverage(best.text) / best.score if best.score > 0 else 0
        for each in found:
            exact = query.exact(each.text)
            each.score = each.score * scale + (exact.exactness if exact else 0)
            if exact and exact.exactness == 1 and query.is_symbolic:
                each.score += 1
    return found


def _successors(view: View, found: list[Candidate]) -> dict[str, str]:
    nodes = [each.node for each in found]
    results = [node.id for node in nodes if isinstance(node, Event) and node.kind == "tool_result"]
    edges = view.edges(results, ["SUPERSEDES"], "in", 4 * len(results))
    return {edge.target: edge.source for edge in edges} | {
        node.id: node.superseded_by for node in nodes if isinstance(node, StateNode) and node.superseded_by
    }


def _demote_superseded(found: list[Candidate], successors: dict[str, str]) -> None:
    """What was superseded counts for less, and a state never outranks the one that replaced it."""
    scores = {each.node.id: each.score for each in found}
    for each in sorted(found, key=lambda each: (-each.node.seq, each.node.id in successors)):
        if successor := successors.get(each.node.id):
            each.score *= _SUPERSEDED_WEIGHT
            if isinstance(each.node, StateNode) and successor in scores:
                each.score = min(each.score, 0.99 * scores[successor])
            scores[each.node.id] = each.score


def _hit(candidate: Candidate, query: Query, successor: str | None) -> Hit:
    node, offset = candidate.node, candidate.offset
    place = query.place(candidate.text)
    line = snippet(candidate.text, place.start)
    return Hit(
        id=node.id,
        score=candidate.score,
        snippet="…" + line.removeprefix("…") if offset else line,
        start=offset + place.start,
        end=offset + place.end,
        status=node.status if isinstance(node, StateNode) else "superseded" if successor else "current",
        superseded_by=successor,
        kind="state" if isinstance(node, StateNode) else node.kind,
        session=node.session,
    )
