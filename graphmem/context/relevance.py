"""What a query makes relevant to a context: the hits of a search, and the requests that they were part of."""

from dataclasses import dataclass, field

from graphmem.evidence.trace import history
from graphmem.log.isolation import IsolationScope
from graphmem.log.selection import Selection
from graphmem.model.ids import event_id
from graphmem.search.hybrid import Searcher
from graphmem.search.query import Query
from graphmem.search.scope import scope_of
from graphmem.summary.excerpts import Source, view_of

_HITS = 20
_REQUEST_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Relevance:
    scores: dict[str, float] = field(default_factory=dict)
    """From 0 to 1, by id."""
    snippets: dict[str, str] = field(default_factory=dict)
    """Of the hits whose match lies too far in for a preview to show it."""
    sessions: dict[str, float] = field(default_factory=dict)
    """From 0 to 1, by all the hits in each."""
    query: Query | None = None


def relevance_of(searcher: Searcher, query: str, source: Source) -> Relevance:
    """What was superseded passes its score to its successor, so that a query never revives an old value."""
    view, wanted = view_of(source), Query(query)
    whole, request = (source.whole, source.request) if isinstance(source, IsolationScope) else (view, None)
    scope = scope_of(view, Selection.of({}))
    # The query is often the person's last message, which is shown anyway and would dwarf every other hit.
    asked = request and event_id(int(request.removeprefix("req")))
    hits = [hit for hit in searcher.search(whole, wanted, _HITS, scope) if hit.id != asked]
    events = view.events_by_id(hit.id for hit in hits)
    scores: dict[str, float] = {}
    sessions: dict[str, float] = {}
    for hit in hits:
        # Even a poor hit has a third of the best score, and it should not displace a preference.
        score = (hit.score / hits[0].score) ** 2
        sessions[hit.session] = sessions.get(hit.session, 0) + score
        scores.setdefault(history(view, hit.id)[-1].id if hit.superseded_by else hit.id, score)
        if hit.id in events and (request := events[hit.id].request):
            scores.setdefault(request, _REQUEST_SHARE * score)
    snippets = {hit.id: hit.snippet for hit in hits if hit.snippet.startswith("…")}
    best = max(sessions.values(), default=1)
    return Relevance(scores, snippets, {id: total / best for id, total in sessions.items()}, wanted)
